"""Fitting models on a split and scoring them, with uncertainty."""

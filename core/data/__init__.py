"""Cohorts: reading, simulating, thinning and splitting them."""

"""Simulated cohorts, their Bayes floor, and the mechanisms that make any cohort sparse."""

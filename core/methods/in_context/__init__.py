"""In-context regression: the local polynomial estimator, and transformers that are built or trained to match it.

Equation and definition numbers are those of Ching, Popescu, Smith, Ma, Underwood and Samworth (2026).
"""

"""Simulated cohorts, their Bayes floor, and the mechanisms that make any cohort sparse.

``simulator`` draws a cohort: its curves and outcomes from ``cases``, its visits by a mechanism from ``sparsity``,
and the best possible predictions from ``bayes_floor``. The defaults and allowed ranges are in ``parameters``.
"""

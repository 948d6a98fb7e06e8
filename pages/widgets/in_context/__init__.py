"""The sections of the In-context regression page: fit.py, layers.py, pretraining.py and rates.py.

A transformer's *prompt* is a set of points (x, y), called examples, and its *query* is the x at which it estimates
the curve. Three estimators are compared: *exact* is local polynomial regression, *constructed* is a transformer with
weights set by hand to compute that, and *trained* is one that learned its weights. They are all in
core/methods/in_context/. "The paper" is Ching, Popescu, Smith, Ma, Underwood and Samworth (2026).

The first two sections share setup.py and edits.py. All take their simulation's controls from problem_controls.py.
"""

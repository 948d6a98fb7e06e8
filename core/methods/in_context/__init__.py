"""In-context regression: the local polynomial estimator, and transformers that are built or trained to match it.

A transformer regresses *in context* when the data reach it as its input, and its weights stay fixed. That input is
a *prompt*: n *examples* (x, y), and a *query*, the x at which the regression function is wanted.

There are three estimators, with a folder each:

- ``exact/`` computes the local polynomial estimator directly.
- ``constructed/`` sets a transformer's weights by formula, so that its forward pass computes the same estimate.
- ``trained/`` learns a transformer's weights from simulated prompts.

Data arrive as ``points.Points``. A ``smoother.Smoother`` scales them and runs any of the three. It is used by
``estimators`` for Python, ``smooth_file`` for the command line, and ``scene`` and ``trace`` for the app.

In this package, "the paper" is Ching, Popescu, Smith, Ma, Underwood and Samworth (2026), and the numbers of equations,
definitions and theorems are its. As there, n is the number of examples and d is the number of covariates.
"""

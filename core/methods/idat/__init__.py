"""IDAT, the dual-attention transformer for sparse longitudinal data.

Start at ``method``, whose ``fit`` shows the whole flow. The modules, in the order in which data pass through them:

* ``settings``, ``footprint``: the presets, and whether a fit has the memory that it needs.
* ``tokens``: a cohort as tokens, one for each observed value.
* ``linear_path``: a regression on curve scores, which runs beside the attention.
* ``packing``, ``batches``: tokens as tensors, grouped for each of the two attentions.
* ``network``: the transformer.
* ``training``, ``imbalance``: the training loop, and its remedies for a rare class.
* ``inference``, ``tracing``: predictions, and the attention weights behind them.
* ``estimators``: the public scikit-learn classes.
"""

"""How the network's weights are learned: ``pretraining`` on the ``prior``, and ``tuning``. They share a ``loss``."""

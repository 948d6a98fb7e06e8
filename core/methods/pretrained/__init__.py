"""The pretrained IDAT: attention over visits that was trained once, and attention between subjects that is solved.

A variable's ``series`` is put on a common scale by its ``profile``, and cut into ``tokens``. The ``network`` turns a
subject's tokens into features, and an ``encoder`` does so for any number of subjects. The ``design`` joins all
variables' features with the covariates. The ``head`` regresses the outcome on them, by way of ``ridge``, ``evidence``
and ``relevance``. ``fitted`` holds these together, and ``method`` is what the rest of the lab sees.

In ``training``, the network's weights are learned from made-up cohorts, and fine-tuned on a user's.
"""

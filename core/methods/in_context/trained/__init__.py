"""The transformer that learns to smooth from simulated prompts.

A ``plan`` says what to train. ``pretraining`` builds a ``learner``, gives it ``initial_weights``, and trains it with
``muon`` on prompts from one problem or from the broad ``prior``. ``pretrained`` holds the result, and its file.

The *broad prior* is a mixture of many kinds of function, design and noise. The shipped transformers are trained on it.
"""

"""IDAT as scikit-learn estimators."""

from ...estimator.scikit_learn import Classifier, Estimator, Regressor
from .method import IDAT
from .settings import IDATParameters


class IDATRegressor(IDATParameters, Regressor):
    """The dual-attention transformer for a numeric outcome, with 90% conformal intervals.

    A parameter left at None takes its value from the preset.

    Parameters
    ----------
    preset : "default", "paper" or "paper-large"
    width, hidden, blocks, heads : the sizes of a token and of the feed-forward layers, the number of
        dual-attention blocks, and the heads of each attention.
    inter_sample : whether subjects attend to each other. False gives the time-only variant.
    linear_path : whether curve scores and covariates also reach the head directly, with a regression on them.
    pooling : "mean" or "attention", over a subject's visit tokens.
    unobserved : "mask" skips unobserved grid points; "zero" keeps them, as zeros.
    grid : the most grid points. More distinct times than this are averaged into equal bins.
    epochs, batch_size, learning_rate, weight_decay, dropout : as usual, for AdamW.
    schedule : "one-cycle", peaking at the learning rate, or "constant".
    hide_visits : the share of inputs hidden at random at each training step.
    show_outcome : the share of training subjects that see their own outcome, as in the paper.
    validation_fraction : the share of subjects held out to choose the epoch and calibrate intervals.
    balance : for classes, 0 draws batches in the real shares and 1 in equal ones. By default 0.5 if a class is rare.
    logit_adjustment : whether, if a class is rare, the loss adds the batch's log shares to the logits.
    threshold : for two classes, the probability from which the positive one is predicted.
        By default validation subjects choose it if a class is rare. ``threshold_`` holds it, or None.
    device : "auto" (CUDA, then MPS, then CPU), "cuda", "mps" or "cpu".
    random_state : on a CPU, the same seed gives the same model.

    Attributes
    ----------
    history_ : for each epoch, a dict of ``epoch``, ``training_loss`` and ``validation_loss``.
    """

    _method_class = IDAT


class IDATClassifier(IDATParameters, Classifier):
    """The dual-attention transformer for two or more classes. Parameters are those of ``IDATRegressor``."""

    _method_class = IDAT


ESTIMATORS: dict[str, type[Estimator]] = {"regression": IDATRegressor, "classification": IDATClassifier}
"""By the name of the kind of outcome."""

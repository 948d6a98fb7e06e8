"""IDAT as scikit-learn estimators. Their behaviour is inherited, so this file is mostly what ``help`` shows."""

from ...estimator.scikit_learn import Classifier, Estimator, Regressor
from .method import IDAT
from .settings import IDATParameters

_PARAMETERS = """Parameters
    ----------
    preset : {"default", "paper", "paper-large"}, default="default"
        The source of every setting that is left at None. "default" is tuned to finish in seconds. "paper" has the
        IDAT paper's settings, and "paper-large" is the paper preset with a wider, deeper network and larger batches.
    width : int, default=None
        The length of a token's vector, which must be even and a multiple of ``heads``. The presets have 32, or 128
        in "paper-large".
    hidden : int, default=None
        The size of the hidden layer of each feed-forward network and of the head. The presets have 64.
    blocks : int, default=None
        The number of dual-attention blocks. The presets have 2, or 3 in "paper-large".
    heads : int, default=None
        The number of heads of each attention. The presets have 2.
    inter_sample : bool, default=None
        Whether subjects attend to each other, as they do in the presets. False gives the time-only variant.
    linear_path : bool, default=None
        Whether each variable's curve scores and residuals, and the covariates, also reach the head directly, with a
        regression on them from which training starts. True in the default preset, and False in the paper presets.
    pooling : {"mean", "attention"}, default=None
        How a subject's visit tokens are averaged: equally, as in the presets, or with learned weights.
    unobserved : {"mask", "zero"}, default=None
        "mask", as in the presets, skips the grid points at which a subject was not observed. "zero" keeps them, as
        tokens of value 0.
    grid : int, default=None
        The most grid points. More distinct times than this are averaged into equal bins. The presets keep up to 128
        distinct times, and otherwise use 64 bins.
    epochs : int, default=None
        The number of passes over the training subjects. The one with the lowest validation loss is kept. The default
        preset takes 26, adjusted to make 80 to 600 steps, and at least 3. The paper presets take 500.
    batch_size : int, default=None
        The most subjects in a training step. It is also the number of reference subjects: the training subjects that
        the model stores, and to which new subjects attend. The presets have 128, or 256 in "paper-large".
    learning_rate : float, default=None
        AdamW's step size, at its peak. It is 0.01 in the default preset, and 0.001 in the paper presets.
    schedule : {"one-cycle", "constant"}, default=None
        "one-cycle", as in the default preset, rises to the learning rate and then falls to zero. The paper presets
        keep it constant.
    weight_decay : float, default=None
        AdamW's weight decay. It is 1 in the default preset, and 0 in the paper presets.
    dropout : float, default=None
        The dropout rate after each attention and feed-forward layer. It is 0 in the default preset, and 0.1 in the
        paper presets.
    hide_visits : float, default=None
        The share of visits and covariates that is hidden at random at each training step. It is 0.35 in the default
        preset, and 0 in the paper presets.
    show_outcome : float, default=None
        The share of training subjects that see their own outcome. It is 0 in the default preset, and 0.9 in the paper
        presets. A subject who is predicted never sees it.
    validation_fraction : float, default=None
        The share of subjects, up to 2,000 of them, that is held out to choose the epoch and to calibrate intervals or
        the threshold. It is 0.2 in the default preset, and 2/9 in the paper presets.
    balance : float, default=None
        For classes only: 0 draws batches in the classes' real shares, and 1 in equal shares. The default preset has
        0.5 if a class is rare (under 20% of two classes, or 40%/k of k), and otherwise 0. The paper presets have 0.
    logit_adjustment : bool, default=None
        For classes only: whether, if one is rare or batches are balanced, the loss adds the log of the batch's class
        shares to the logits. True in the default preset, and False in the paper presets.
    threshold : float, default=None
        For two classes only: the probability from which the positive one is predicted. In the default preset, the
        validation subjects choose it if a class is rare. The paper presets have 0.5.
    device : {"auto", "cuda", "mps", "cpu"}, default="auto"
        Where the network runs. "auto" takes a GPU that works if the batches are large, and else the CPU.
    random_state : int, RandomState instance or None, default=0
        The seed of the split, the initial weights and the batches. On one computer's CPU, with the same number of
        threads, the same int gives the same model.
    components : {"predictive", "99%"}, default=None
        How many curve scores of each variable the linear path has. "99%" takes the fewest that explain that share of
        the curves' variance. "predictive", as in the presets, adds more where they clearly lower prediction error."""

_ATTRIBUTES = """history_ : list of dict
        For each epoch, its ``epoch`` (from 1), ``training_loss`` and ``validation_loss``. The loss is the mean squared
        error in the outcome's units, or the log loss for classes.
    n_features_in_ : int
        The number of columns (times) of ``X``. Defined only if ``X`` was an array or a data frame.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. Defined only if ``X`` was a data frame."""


class IDATRegressor(IDATParameters, Regressor):
    __doc__ = f"""The dual-attention transformer (IDAT) for a numeric outcome, with 90% conformal intervals.

    It predicts from a few irregular visits a subject, and from covariates. Each observed value is a token, and tokens
    attend both within a subject and across the subjects seen at the same time.

    {_PARAMETERS}

    Attributes
    ----------
    {_ATTRIBUTES}

    Examples
    --------
    >>> from idatlab.core import IDATRegressor, simulate
    >>> cohort = simulate("I", n=200)
    >>> model = IDATRegressor(epochs=5).fit(cohort[:150])
    >>> model.predict(cohort[150:]).shape
    (50,)
    >>> model.predict_interval(cohort[150:]).shape
    (50, 2)
    """

    _method_class = IDAT


class IDATClassifier(IDATParameters, Classifier):
    __doc__ = f"""The dual-attention transformer (IDAT) for two or more classes, with remedies for a rare one.

    It predicts from a few irregular visits a subject, and from covariates. Each observed value is a token, and tokens
    attend both within a subject and across the subjects seen at the same time.

    {_PARAMETERS}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted. The columns of ``predict_proba`` are in this order.
    threshold_ : float or None
        The probability from which the positive one of two classes is predicted. None if the prediction is simply the
        most probable class.
    {_ATTRIBUTES}

    Examples
    --------
    >>> from idatlab.core import IDATClassifier, simulate
    >>> cohort = simulate("I", n=200, prevalence=0.3)
    >>> model = IDATClassifier(epochs=5).fit(cohort[:150])
    >>> model.classes_.tolist()
    ['0', '1']
    >>> model.predict_proba(cohort[150:]).shape
    (50, 2)
    """

    _method_class = IDAT


ESTIMATORS: dict[str, type[Estimator]] = {"regression": IDATRegressor, "classification": IDATClassifier}
"""IDAT's public estimators, by the name of their kind of outcome."""

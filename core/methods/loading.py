"""Opening a model file, whichever method it holds."""

import warnings
from typing import Any

from ..cohort.descriptions import cautions_on_old_events
from ..estimator.model import Model
from ..estimator.model_file import IN_CONTEXT, LOCAL_POLYNOMIAL, open_model_file, reading_model
from ..estimator.scikit_learn import set_fitted_model
from ..estimator.storage import restore_model
from ..support.errors import IDATLabError
from ..support.files import Source
from ..support.text import quote
from .factory import estimator_of, method_class
from .registry import METHODS


def load_model(source: Source, *, device: str = "auto") -> Any:
    """Open a model that was saved by an estimator's ``save``, by ``idatlab fit`` or by the app.

    Nothing in a model file is executed, so one from another person is safe to open.

    Parameters
    ----------
    source : str, path-like, bytes or file-like
        The model file.
    device : {"auto", "cuda", "mps", "cpu"}, default="auto"
        Where the model predicts, wherever it was trained. "auto" is the CPU, since prediction is light work.

    Returns
    -------
    estimator : fitted scikit-learn estimator
        For IDAT, an ``IDATRegressor`` or ``IDATClassifier``. Any other method for cohorts predicts and scores as
        those do, and ``auto`` has its members' weights in ``weights_``. For a time to an event, it is an estimator
        like that of ``make_estimator(name, kind="survival")``. For a smoother, a
        ``LocalPolynomialRegressor`` or ``InContextRegressor``.

    Raises
    ------
    IDATLabError
        If the file is no model file, is damaged, or needs a newer version.
    """
    loaded = _load(source, device)
    if not isinstance(loaded, Model):
        return loaded
    for caution in cautions_on_old_events(loaded.schema.recipe.task, loaded.kind):
        warnings.warn(str(caution), stacklevel=2)
    estimator = estimator_of(loaded.method, loaded.kind.name)
    set_fitted_model(estimator, loaded)
    return estimator


def load_cohort_model(source: Source, device: str) -> Model:
    """The model in a file, which must be one that predicts cohorts."""
    loaded = _load(source, device)
    if not isinstance(loaded, Model):
        raise IDATLabError(
            "This model smooths points, and cannot predict a cohort. "
            "Use it on the In-context regression page, or with idatlab smooth --weights."
        )
    return loaded


def _load(source: Source, device: str) -> Any:
    """A ``Model``, or the estimator of a smoother."""
    header, arrays = open_model_file(source)
    with reading_model(header):
        name = header["method"]
        if name in (LOCAL_POLYNOMIAL, IN_CONTEXT):
            from .in_context.estimators import restore  # imports torch

            return restore(header, arrays, device)
        if name not in METHODS or METHODS[name].package:
            raise IDATLabError(f"This version has no method {quote(name)}. Upgrade IDAT Lab.")
        return restore_model(method_class(name), header, arrays, device)

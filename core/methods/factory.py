"""From a name in the registry to a method, or to its scikit-learn estimator. A method's module is imported here."""

from importlib import import_module
from typing import Any

from ..estimator.method import Method
from ..estimator.scikit_learn import Classifier, Estimator, Regressor, Survival, estimator_class
from ..support.errors import IDATLabError, check_choice
from ..support.text import listing
from .registry import METHODS, check_suits

_ESTIMATORS: dict[str, type[Estimator]] = {"regression": Regressor, "classification": Classifier, "survival": Survival}


def method_class(name: str) -> type[Method]:
    """The class of a method in the registry."""
    module, _, class_name = METHODS[name].path.rpartition(".")
    return getattr(import_module(f".{module}", __package__), class_name)


def settings_of(name: str) -> set[str]:
    """The names of a method's settings, without the seed, which a run or a sweep sets for all its methods."""
    return set(method_class(name)().settings()) - {"random_state"}


def make_method(name: str, seed: int = 0, settings: dict[str, Any] | None = None, kind: str = "regression") -> Method:
    """An unfitted method, whose name and settings have been checked, and which suits this kind of outcome."""
    check_choice("The model", name, METHODS)
    check_suits(name, kind)
    entry = METHODS[name]
    if not entry.is_installed:
        raise IDATLabError(f"{entry.label} is not installed. In IDAT Lab's folder, run: {entry.install}")

    settings = settings or {}
    known = method_class(name)().settings()
    unknown = [setting for setting in settings if setting not in known]
    if unknown:
        choices = f"Its settings are {listing(known, 30)}." if known else "It has no settings."
        raise IDATLabError(f"The model {name} has no setting {listing(unknown)}. {choices}")

    method = method_class(name).with_seed(seed, **(entry.settings | settings))
    method.check_settings()
    return method


def make_estimator(name: str, *, kind: str = "regression", **settings: Any) -> Estimator:
    """Make an unfitted scikit-learn estimator of any method.

    Parameters
    ----------
    name : str
        The method's name in ``idatlab models``, such as "idat-pretrained", "mixed" or "auto".
    kind : {"regression", "classification", "survival"}, default="regression"
        Whether the outcome is a number, a class, or a time to an event.
    **settings : dict
        The method's settings, such as ``tune=True``. They become the estimator's parameters, which ``get_params``
        lists. A method that draws random numbers has ``random_state``.

    Returns
    -------
    estimator : estimator instance
        It has ``fit``, ``predict``, ``score`` and ``save``, which take the arguments of ``IDATRegressor``'s. A
        regressor also has ``predict_interval``, and a classifier ``predict_proba``, ``classes_`` and ``threshold_``.
        For survival, ``predict`` gives the risk by the horizon, ``predict_risk`` that by earlier times, and ``score``
        the concordance. A method from another library cannot be saved.

    Raises
    ------
    IDATLabError
        If the name, the kind or a setting is unknown, a value is not allowed, or the method is not installed or does
        not suit the kind.

    See Also
    --------
    compare : Test several methods on the same subjects.
    load_model : Open a saved estimator.

    Examples
    --------
    >>> cohort = simulate("II", n=200)
    >>> model = make_estimator("idat-pretrained").fit(cohort[:150])
    >>> intervals = model.predict_interval(cohort[150:])
    """
    return estimator_of(make_method(name, settings=settings, kind=kind), kind)


def estimator_of(method: Method, kind: str) -> Estimator:
    """An unfitted estimator with this method's settings. IDAT has public classes of its own for some kinds."""
    check_choice("kind", kind, _ESTIMATORS)
    if METHODS[method.name].is_idat:
        from .idat.estimators import ESTIMATORS  # imports torch

        if kind in ESTIMATORS:
            return ESTIMATORS[kind](**method.settings())
    return estimator_class(type(method), _ESTIMATORS[kind])(**method.settings())

"""IDAT Lab's Python API.

The names in ``__all__`` are public; every submodule is internal. They are imported on first use, so
that reading a file does not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .support.version import __version__ as __version__

if TYPE_CHECKING:
    from .cohort.cohort import Cohort
    from .evaluation.comparison import compare
    from .evaluation.validation import validate
    from .methods.factory import make_estimator
    from .methods.idat.estimators import IDATClassifier, IDATRegressor
    from .methods.in_context.estimators import InContextRegressor, LocalPolynomialRegressor, pretrain
    from .methods.loading import load_model
    from .reading.reader import read_cohort
    from .simulation.simulator import simulate
    from .support.errors import IDATLabError

__all__ = [
    "Cohort",
    "IDATClassifier",
    "IDATLabError",
    "IDATRegressor",
    "InContextRegressor",
    "LocalPolynomialRegressor",
    "compare",
    "load_model",
    "make_estimator",
    "pretrain",
    "read_cohort",
    "simulate",
    "validate",
]

_MODULES = {
    "Cohort": ".cohort.cohort",
    "IDATClassifier": ".methods.idat.estimators",
    "IDATLabError": ".support.errors",
    "IDATRegressor": ".methods.idat.estimators",
    "InContextRegressor": ".methods.in_context.estimators",
    "LocalPolynomialRegressor": ".methods.in_context.estimators",
    "compare": ".evaluation.comparison",
    "load_model": ".methods.loading",
    "make_estimator": ".methods.factory",
    "pretrain": ".methods.in_context.estimators",
    "read_cohort": ".reading.reader",
    "simulate": ".simulation.simulator",
    "validate": ".evaluation.validation",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return list(__all__)

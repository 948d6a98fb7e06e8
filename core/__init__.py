"""IDAT Lab's Python API.

The names in ``__all__`` are public; every submodule is internal. They are imported on first use, so
that reading a file does not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .data.cohort import Cohort
    from .data.reading import read_cohort
    from .data.simulation import simulate
    from .errors import IDATLabError
    from .experiments.evaluation import compare
    from .icl.estimators import InContextRegressor, LocalPolynomialRegressor, pretrain
    from .idat.estimators import IDATClassifier, IDATRegressor
    from .models.storage import load_model

__version__ = "0.2.0"
__all__ = [
    "Cohort",
    "IDATClassifier",
    "IDATLabError",
    "IDATRegressor",
    "InContextRegressor",
    "LocalPolynomialRegressor",
    "compare",
    "load_model",
    "pretrain",
    "read_cohort",
    "simulate",
]

_MODULES = {
    "Cohort": ".data.cohort",
    "IDATClassifier": ".idat.estimators",
    "IDATLabError": ".errors",
    "IDATRegressor": ".idat.estimators",
    "InContextRegressor": ".icl.estimators",
    "LocalPolynomialRegressor": ".icl.estimators",
    "compare": ".experiments.evaluation",
    "load_model": ".models.storage",
    "pretrain": ".icl.estimators",
    "read_cohort": ".data.reading",
    "simulate": ".data.simulation",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return list(__all__)

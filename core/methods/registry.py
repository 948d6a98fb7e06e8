"""Every model by its name on the command line."""

from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ..support.errors import IDATLabError, check_choice
from ..support.text import listing

if TYPE_CHECKING:
    from ..estimator.base import Model


@dataclass(frozen=True)
class Method:
    label: str
    description: str
    module: str
    """Imported on first use. It holds ``<prefix>Regressor`` and ``<prefix>Classifier``."""
    prefix: str
    settings: dict[str, Any] = field(default_factory=dict)
    seconds: tuple[float, float] = (0.0, 0.02)
    """A fit's rough cost on one core: a fixed part, and a part for each 1,000 subjects."""
    package: str | None = None
    """The other library that it comes from, as imported. Its module then holds one class, ``<prefix>``."""

    @property
    def is_installed(self) -> bool:
        return self.package is None or _is_installed(self.package)

    @property
    def install(self) -> str:
        """Run in the project's folder."""
        return f'pip install ".[{_EXTRAS.get(self.package or "", "baselines")}]"'

    @property
    def note(self) -> str:
        return self.description + " For comparison: it cannot be saved." * bool(self.package)

    def expected_seconds(self, subjects: int) -> float:
        return self.seconds[0] + self.seconds[1] * subjects / 1_000

    def estimator(self, classes: bool) -> "type[Model]":
        module = import_module(f".{self.module}", __package__)
        if self.package:
            return _for_task(getattr(module, self.prefix), classes)
        return getattr(module, self.prefix + ("Classifier" if classes else "Regressor"))

    def cannot_be_saved(self) -> IDATLabError:
        return IDATLabError(
            f"{self.label} comes from another library, so it can be compared but not saved. "
            "Use it in idatlab sweep or on the Train page, or fit one of IDAT Lab's own methods."
        )


_EXTRAS = {"autogluon.tabular": "autogluon", "tabpfn": "tabpfn"}


def _is_installed(package: str) -> bool:
    try:
        return find_spec(package) is not None
    except ImportError:  # its parent is missing
        return False


@cache
def _for_task(method: type, classes: bool) -> "type[Model]":
    from ..estimator.base import Classifier, Regressor

    task = Classifier if classes else Regressor
    return type(method.__name__ + task.__name__, (task, method), {})


def _library(label: str, description: str, where: str, package: str, seconds: tuple[float, float]) -> Method:
    module, prefix = where.split(".")
    return Method(label, description, f"external.{module}", prefix, {}, seconds, package)


METHODS = {
    "idat": Method("IDAT", "Attention over a subject's visits and across subjects.", "idat.estimators", "IDAT"),
    "idat-time-only": Method(
        "IDAT (time only)",
        "IDAT without inter-sample attention.",
        "idat.estimators",
        "IDAT",
        {"inter_sample": False},
    ),
    "idat-paper": Method(
        "IDAT (paper's recipe)",
        "IDAT trained as in the paper.",
        "idat.estimators",
        "IDAT",
        {"preset": "paper"},
    ),
    "auto": Method(
        "Auto", "IDAT and the classical methods, weighted by validation subjects.", "auto", "Auto", {}, (22, 8)
    ),
    "linear": Method(
        "Linear", "Ridge or logistic regression on the imputed grid.", "classical.gridded", "Linear", seconds=(0, 0.05)
    ),
    "boosting": Method(
        "Boosting", "Gradient-boosted trees on the grid.", "classical.gridded", "Boosting", seconds=(1.3, 0.8)
    ),
    "pace-linear": Method(
        "PACE + linear",
        "Regression on functional principal components.",
        "classical.pace",
        "PaceLinear",
        {},
        (0.1, 0.5),
    ),
    "pace-kernel": Method(
        "PACE + kernel", "Kernel regression on those components.", "classical.pace", "PaceKernel", {}, (0.1, 1.3)
    ),
    "pace-nn": Method(
        "PACE + network", "A neural network on those components.", "classical.pace", "PaceNetwork", {}, (0.5, 2.5)
    ),
    "adafnn": Method("AdaFNN", "A network on bases that it learns.", "neural.adafnn", "AdaFNN", {}, (4, 0.1)),
    "vt-nn": Method(
        "VT + network",
        "A network on curves that a transformer fills in.",
        "neural.filled_curves",
        "Vanilla",
        {},
        (6, 3),
    ),
    "sand-nn": Method(
        "SAND + network", "The same, with curves that are integrals.", "neural.filled_curves", "Sand", {}, (12, 3)
    ),
    "xgboost": _library("XGBoost", "Boosted trees on the grid.", "boosters.XGBoost", "xgboost", (1, 1)),
    "lightgbm": _library("LightGBM", "Boosted trees, grown leaf by leaf.", "boosters.LightGBM", "lightgbm", (0.5, 0.5)),
    "catboost": _library("CatBoost", "Boosted symmetric trees.", "boosters.CatBoost", "catboost", (1, 2)),
    "mlp": _library("MLP", "A plain network on the imputed grid.", "tabular.MLP", "deeptab", (4, 6)),
    "resnet": _library("ResNet", "A network with skip connections.", "tabular.ResNet", "deeptab", (4, 6)),
    "saint": _library("SAINT", "Attention over columns and over subjects.", "tabular.SAINT", "deeptab", (6, 15)),
    "ft-transformer": _library(
        "FT-Transformer", "Attention over columns.", "tabular.FTTransformer", "deeptab", (6, 15)
    ),
    "autoint": _library("AutoInt", "Attention for the columns' interactions.", "tabular.AutoInt", "deeptab", (6, 12)),
    "node": _library("NODE", "Differentiable trees.", "tabular.NODE", "deeptab", (6, 15)),
    "tabnet": _library("TabNet", "A network that selects columns.", "tabular.TabNet", "pytorch_tabnet", (3, 8)),
    "xrfm": _library("xRFM", "Kernel regression that learns its metric.", "feature_machines.XRFM", "xrfm", (0.5, 5)),
    "autogluon": _library("AutoGluon", "An automatic ensemble.", "automl.AutoGluon", "autogluon.tabular", (20, 30)),
    "tabpfn": _library(
        "TabPFN",
        "A pretrained transformer. Set its weights to a path, or to hub.",
        "automl.TabPFN",
        "tabpfn",
        (30, 200),
    ),
    "summary": Method("Summary", "Regression on each subject's mean and last value.", "classical.simple", "Summary"),
    "mean": Method("Mean", "The average outcome, or the classes' shares, for everyone.", "classical.simple", "Mean"),
    "bayes": Method(
        "Bayes floor", "The best possible prediction. Simulations only.", "classical.bayes", "Bayes", {}, (0.2, 0.1)
    ),
}
FLOOR = "bayes"
STACKED = ("idat", "pace-linear", "pace-kernel", "pace-nn", "summary", "linear", "boosting")
"""The methods that ``auto`` mixes."""
SIMULATIONS_ONLY = "The method bayes needs the true model, so it works on simulations only. Choose another."
IMPUTATIONS = {"mean": "Mean at each time", "mice": "MICE", "locf": "Last value carried forward"}


def method_label(name: str) -> str:
    return METHODS[name].label if name in METHODS else name


def make_model(name: str, classes: bool, seed: int, settings: dict[str, Any] | None = None) -> "Model":
    """An unfitted model whose settings have been checked."""
    check_choice("The model", name, METHODS)
    method = METHODS[name]
    if not method.is_installed:
        raise IDATLabError(f"{method.label} is not installed. In IDAT Lab's folder, run: {method.install}")
    model = method.estimator(classes)()
    known = model.get_params()
    if unknown := [key for key in settings or {} if key not in known]:
        choices = f"Its settings are {listing(known, 30)}." if known else "It has no settings."
        raise IDATLabError(f"The model {name} has no setting {listing(unknown)}. {choices}")
    seeded = {"random_state": seed} if "random_state" in known else {}
    model.set_params(**{**method.settings, **seeded, **(settings or {})})
    model._check_settings()
    return model


def rebuild_model(name: str, classes: bool, parameters: dict[str, Any], device: str) -> "Model":
    """With a file's parameters and none of today's defaults, on this computer's ``device``."""
    model = METHODS[name].estimator(classes)(**parameters)
    return model.set_params(device=device) if "device" in parameters else model

"""Every method, by its name on the command line. This is plain data, so listing methods imports none of them."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from ..support.errors import IDATLabError
from ..support.text import joined

_IDAT = "idat.method.IDAT"


@dataclass(frozen=True)
class Entry:
    """What is known of a method without importing it."""

    label: str
    description: str
    path: str
    """The method's subclass of ``Method``, as ``module.Class`` from this folder."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The settings in which the method differs from the defaults of its class."""
    seconds: tuple[float, float] = (0.0, 0.02)
    """A fit's rough cost on one core: a fixed part, and a part for each 1,000 subjects."""
    package: str | None = None
    """The import name of the external library that provides the method, or None for this project's own methods."""
    extra: str = "baselines"
    """The name of this project's pip extra that installs that library."""
    for_events: str | None = None
    """The description for a time to an event, or None if the method cannot predict one."""
    is_instant: bool = False
    """Whether it fits in a moment, without training, so that the Sweeps page may do so unasked."""

    @property
    def is_idat(self) -> bool:
        """Whether it is IDAT or a variant of it."""
        return self.path == _IDAT

    def description_for(self, kind: str) -> str:
        """The description for the kind of outcome with this name."""
        return self.for_events if kind == "survival" and self.for_events else self.description

    def suits(self, kind: str) -> bool:
        """Whether it can predict the kind of outcome with this name."""
        return kind != "survival" or self.for_events is not None

    @property
    def is_installed(self) -> bool:
        return self.package is None or _is_installed(self.package)

    @property
    def install(self) -> str:
        """The command that installs its library, when run in the project's folder."""
        return f'pip install ".[{self.extra}]"'

    @property
    def note(self) -> str:
        """The description that ``idatlab models`` prints."""
        if self.package:
            return f"{self.description} For comparison: it cannot be saved."
        return self.description

    def expected_seconds(self, subjects: int) -> float:
        fixed, for_a_thousand = self.seconds
        return fixed + for_a_thousand * subjects / 1_000

    def cannot_be_saved(self) -> IDATLabError:
        return IDATLabError(
            f"{self.label} comes from another library, so it can be compared but not saved. "
            "Use it in idatlab sweep or on the Train page, or fit one of IDAT Lab's own methods."
        )


def _is_installed(package: str) -> bool:
    try:
        return find_spec(package) is not None
    except ImportError:  # its parent is missing
        return False


METHODS = {
    "idat": Entry(
        "IDAT",
        "Attention over a subject's visits and across subjects.",
        _IDAT,
        for_events="Proportional hazards, from attention over a subject's visits and across subjects.",
    ),
    "idat-pretrained": Entry(
        "Pretrained IDAT",
        "IDAT trained once on made-up cohorts. It reads yours as a prompt, at once.",
        "pretrained.method.PretrainedIDAT",
        seconds=(0.05, 0.1),
        for_events="Cox regression on the features of an IDAT that was trained once on made-up cohorts.",
        is_instant=True,
    ),
    "idat-time-only": Entry(
        "IDAT (time only)",
        "IDAT without inter-sample attention.",
        _IDAT,
        settings={"inter_sample": False},
        for_events="IDAT without inter-sample attention.",
    ),
    "idat-paper": Entry(
        "IDAT (paper's recipe)",
        "IDAT trained as in the paper.",
        _IDAT,
        settings={"preset": "paper"},
        for_events="IDAT with the paper's settings.",
    ),
    "auto": Entry(
        "Auto",
        "Both IDATs and the mixed model, weighted by validation subjects.",
        "auto.Auto",
        seconds=(20, 25),
        for_events="The risks of both IDATs and the mixed model, weighted by validation subjects.",
    ),
    "linear": Entry(
        "Linear",
        "Ridge or logistic regression on the imputed grid.",
        "classical.gridded.Linear",
        seconds=(0, 0.05),
        is_instant=True,
    ),
    "boosting": Entry(
        "Boosting", "Gradient-boosted trees on the grid.", "classical.gridded.Boosting", seconds=(1.3, 0.8)
    ),
    "pace-linear": Entry(
        "PACE + linear",
        "Regression on functional principal components.",
        "classical.pace.PaceLinear",
        seconds=(0.03, 0.12),
        for_events="Cox regression on functional principal components.",
        is_instant=True,
    ),
    "pace-kernel": Entry(
        "PACE + kernel",
        "Kernel regression on those components.",
        "classical.pace.PaceKernel",
        seconds=(0.1, 0.9),
        is_instant=True,
    ),
    "pace-nn": Entry(
        "PACE + network", "A neural network on those components.", "classical.pace.PaceNetwork", seconds=(0.5, 2.1)
    ),
    "adafnn": Entry("AdaFNN", "A network on bases that it learns.", "neural.adafnn.AdaFNN", seconds=(4, 0.1)),
    "vt-nn": Entry(
        "VT + network",
        "A network on curves that a transformer fills in.",
        "neural.filled_curves.Vanilla",
        seconds=(6, 3),
    ),
    "sand-nn": Entry(
        "SAND + network", "The same, with curves that are integrals.", "neural.filled_curves.Sand", seconds=(12, 3)
    ),
    "xgboost": Entry(
        "XGBoost", "Boosted trees on the grid.", "external.boosters.XGBoost", seconds=(1, 1), package="xgboost"
    ),
    "lightgbm": Entry(
        "LightGBM",
        "Boosted trees, grown leaf by leaf.",
        "external.boosters.LightGBM",
        seconds=(0.5, 0.5),
        package="lightgbm",
    ),
    "catboost": Entry(
        "CatBoost", "Boosted symmetric trees.", "external.boosters.CatBoost", seconds=(1, 2), package="catboost"
    ),
    "mlp": Entry(
        "MLP", "A plain network on the imputed grid.", "external.tabular.MLP", seconds=(4, 6), package="deeptab"
    ),
    "resnet": Entry(
        "ResNet", "A network with skip connections.", "external.tabular.ResNet", seconds=(4, 6), package="deeptab"
    ),
    "saint": Entry(
        "SAINT",
        "Attention over columns and over subjects.",
        "external.tabular.SAINT",
        seconds=(6, 15),
        package="deeptab",
    ),
    "ft-transformer": Entry(
        "FT-Transformer",
        "Attention over columns.",
        "external.tabular.FTTransformer",
        seconds=(6, 15),
        package="deeptab",
    ),
    "autoint": Entry(
        "AutoInt",
        "Attention for the columns' interactions.",
        "external.tabular.AutoInt",
        seconds=(6, 12),
        package="deeptab",
    ),
    "node": Entry("NODE", "Differentiable trees.", "external.tabular.NODE", seconds=(6, 15), package="deeptab"),
    "tabnet": Entry(
        "TabNet", "A network that selects columns.", "external.tabular.TabNet", seconds=(3, 8), package="pytorch_tabnet"
    ),
    "xrfm": Entry(
        "xRFM",
        "Kernel regression that learns its metric.",
        "external.feature_machines.XRFM",
        seconds=(0.5, 5),
        package="xrfm",
    ),
    "autogluon": Entry(
        "AutoGluon",
        "An automatic ensemble.",
        "external.automl.AutoGluon",
        seconds=(20, 30),
        package="autogluon.tabular",
        extra="autogluon",
    ),
    "tabpfn": Entry(
        "TabPFN",
        "A pretrained transformer. Set its weights to a path, or to hub.",
        "external.automl.TabPFN",
        seconds=(30, 200),
        package="tabpfn",
        extra="tabpfn",
    ),
    "mixed": Entry(
        "Mixed model",
        "Regression on a mixed model's scores, and each subject's mean and last residual.",
        "classical.mixed.Mixed",
        seconds=(0.03, 0.1),
        for_events="Cox regression on a mixed model's scores, and each subject's mean and last residual.",
        is_instant=True,
    ),
    "summary": Entry(
        "Summary",
        "Regression on each subject's mean and last value.",
        "classical.simple.Summary",
        for_events="The landmark Cox model, on each subject's mean and last value.",
        is_instant=True,
    ),
    "mean": Entry(
        "Mean",
        "The average outcome, or the classes' shares, for everyone.",
        "classical.simple.Mean",
        for_events="The Kaplan–Meier risk, for everyone.",
        is_instant=True,
    ),
    "bayes": Entry(
        "Bayes floor",
        "The best possible prediction. Simulations only.",
        "classical.bayes.Bayes",
        seconds=(0.2, 0.1),
        for_events="The true risk, given the visits. Simulations only.",
        is_instant=True,
    ),
}
FLOOR = "bayes"
"""The name of the Bayes floor, which stands among the methods but is no competitor."""
SIMULATIONS_ONLY = "The method bayes needs the true model, so it works on simulations only. Choose another."


NOT_FOR_EVENTS = "no likelihood here that allows for censoring"
"""Why a method cannot predict a time to an event."""


def check_suits(name: str, kind: str) -> None:
    """Refuse a method that cannot predict the kind of outcome with this name."""
    if not METHODS[name].suits(kind):
        usable = [other for other, entry in METHODS.items() if entry.suits(kind) and other != FLOOR]
        raise IDATLabError(
            f"{method_label(name)} cannot predict a time to an event, since it has {NOT_FOR_EVENTS}. "
            f"Choose {joined(usable, 'or')}."
        )


def method_label(name: str) -> str:
    """A method's name in charts and sentences. A name that is not in the registry stands for itself."""
    return METHODS[name].label if name in METHODS else name

"""Every model by its name on the command line."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..errors import IDATLabError, check_choice
from ..text import listing

if TYPE_CHECKING:
    from .base import Model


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

    def estimator(self, classes: bool) -> "type[Model]":
        module = import_module(f"..{self.module}", __package__)
        return getattr(module, self.prefix + ("Classifier" if classes else "Regressor"))


METHODS = {
    "idat": Method("IDAT", "Attention over a subject's visits and across subjects.", "idat.estimators", "IDAT"),
    "idat-time-only": Method(
        "IDAT, time only",
        "IDAT without inter-sample attention.",
        "idat.estimators",
        "IDAT",
        {"inter_sample": False},
    ),
    "idat-paper": Method(
        "IDAT, paper's recipe",
        "IDAT trained as in the paper.",
        "idat.estimators",
        "IDAT",
        {"preset": "paper"},
    ),
    "linear": Method(
        "Linear", "Ridge or logistic regression on the imputed grid.", "baselines.gridded", "Linear", seconds=(0, 0.05)
    ),
    "boosting": Method(
        "Boosting", "Gradient-boosted trees on the grid.", "baselines.gridded", "Boosting", seconds=(1.3, 0.8)
    ),
    "pace-linear": Method(
        "PACE + linear",
        "Regression on functional principal components.",
        "baselines.pace",
        "PaceLinear",
        {},
        (0.1, 0.5),
    ),
    "pace-kernel": Method(
        "PACE + kernel", "Kernel regression on those components.", "baselines.pace", "PaceKernel", {}, (0.1, 1.3)
    ),
    "pace-nn": Method(
        "PACE + network", "A neural network on those components.", "baselines.pace", "PaceNetwork", {}, (0.5, 2.5)
    ),
    "summary": Method("Summary", "Regression on each subject's mean and last value.", "baselines.simple", "Summary"),
    "mean": Method("Mean", "The average outcome, or the classes' shares, for everyone.", "baselines.simple", "Mean"),
    "bayes": Method(
        "Bayes floor", "The best possible prediction. Simulations only.", "baselines.bayes", "Bayes", {}, (0.2, 0.1)
    ),
}
SIMULATIONS_ONLY = "The method bayes needs the true model, so it works on simulations only. Choose another."
IMPUTATIONS = {"mean": "Mean at each time", "mice": "MICE", "locf": "Last value carried forward"}


def make_model(name: str, classes: bool, seed: int, settings: dict[str, Any] | None = None) -> "Model":
    """An unfitted model whose settings have been checked."""
    check_choice("The model", name, METHODS)
    method = METHODS[name]
    model = method.estimator(classes)()
    known = model.get_params()
    if unknown := [key for key in settings or {} if key not in known]:
        choices = f"Its settings are {listing(known, 30)}." if known else "It has no settings."
        raise IDATLabError(f"The model {name} has no setting {listing(unknown)}. {choices}")
    seeded = {"random_state": seed} if "random_state" in known else {}
    model.set_params(**{**method.settings, **seeded, **(settings or {})})
    model._check_settings()
    return model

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
    "summary": Method("Summary", "Regression on each subject's mean and last value.", "baselines.simple", "Summary"),
    "mean": Method("Mean", "The average outcome, or the classes' shares, for everyone.", "baselines.simple", "Mean"),
}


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

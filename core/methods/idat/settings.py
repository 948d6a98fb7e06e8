"""IDAT's settings, their limits and the three presets.

A user gives ``IDATParameters``, most of them None. ``resolve_settings`` fills those in from a *preset* and checks the
rest, which gives the ``IDATSettings`` that the other modules read. ``estimators`` says what each setting means.
"""

import math
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any

import numpy as np

from ...cohort.grid import GRID_SIZES
from ...cohort.outcomes.intervals import FEWEST_FOR_CONFORMAL
from ...features.curve_features import BY_PREDICTION, COMPONENT_RULES
from ...support.errors import IDATLabError, Range, check_choice

_FEWEST_VALIDATION_SUBJECTS = 2
_MOST_VALIDATION_SUBJECTS = 2_000
_USUAL_EPOCHS = 26
_FEWEST_EPOCHS = 3
_FEWEST_STEPS = 80
_MOST_STEPS = 600


@dataclass(eq=False, repr=False)
class IDATParameters:
    """IDAT's parameters as a user gives them, where None follows the preset."""

    preset: str = "default"
    _: KW_ONLY
    width: int | None = None
    hidden: int | None = None
    blocks: int | None = None
    heads: int | None = None
    inter_sample: bool | None = None
    linear_path: bool | None = None
    pooling: str | None = None
    unobserved: str | None = None
    grid: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    schedule: str | None = None
    weight_decay: float | None = None
    dropout: float | None = None
    hide_visits: float | None = None
    show_outcome: float | None = None
    validation_fraction: float | None = None
    balance: float | None = None
    logit_adjustment: bool | None = None
    threshold: float | None = None
    device: str = "auto"
    random_state: int | np.random.RandomState | None = 0
    components: str | None = None


@dataclass(frozen=True)
class IDATSettings:
    """The settings of one fit. The defaults are the default preset. A None is worked out from the data."""

    width: int = 32
    hidden: int = 64
    blocks: int = 2
    heads: int = 2
    inter_sample: bool = True
    linear_path: bool = True
    components: str = BY_PREDICTION
    pooling: str = "mean"
    unobserved: str = "mask"
    grid: int | None = None
    epochs: int | None = None
    batch_size: int = 128
    learning_rate: float = 1e-2
    schedule: str = "one-cycle"
    weight_decay: float = 1.0
    dropout: float = 0.0
    hide_visits: float = 0.35
    show_outcome: float = 0.0
    validation_fraction: float = 0.2
    balance: float | None = None
    logit_adjustment: bool = True
    threshold: float | None = None

    def validation_size(self, n: int) -> int:
        """How many of n subjects are held out for validation.

        It is the set fraction, but enough for conformal intervals where a third of the subjects allows that.
        """
        by_fraction = round(self.validation_fraction * n)
        for_intervals = min(FEWEST_FOR_CONFORMAL, n // 3)
        size = max(by_fraction, for_intervals, _FEWEST_VALIDATION_SUBJECTS)
        return min(size, _MOST_VALIDATION_SUBJECTS)

    def batches_for(self, n_training: int) -> int:
        """The number of batches, and so of steps, in an epoch over this many training subjects."""
        return math.ceil(n_training / self.batch_size)

    def epochs_for(self, n_training: int) -> int:
        """The number of epochs for this many training subjects. Unless it is set, it keeps the steps within bounds."""
        if self.epochs is not None:
            return self.epochs
        batches = self.batches_for(n_training)
        epochs = max(_USUAL_EPOCHS, math.ceil(_FEWEST_STEPS / batches))
        epochs = min(epochs, math.ceil(_MOST_STEPS / batches))
        return max(epochs, _FEWEST_EPOCHS)


_PAPER = IDATSettings(
    linear_path=False,
    epochs=500,
    learning_rate=1e-3,
    schedule="constant",
    weight_decay=0.0,
    dropout=0.1,
    hide_visits=0.0,
    show_outcome=0.9,
    validation_fraction=2 / 9,  # 70/20/10, once the test subjects are set aside
    balance=0.0,
    logit_adjustment=False,
    threshold=0.5,
)
PRESETS = {
    "default": IDATSettings(),
    "paper": _PAPER,
    "paper-large": replace(_PAPER, width=128, blocks=3, batch_size=256),
}

RANGES = {
    "width": Range(2, 1024, whole=True),
    "hidden": Range(1, 4096, whole=True),
    "blocks": Range(1, 12, whole=True),
    "heads": Range(1, 32, whole=True),
    "grid": GRID_SIZES,
    "epochs": Range(1, 100_000, whole=True),
    "batch_size": Range(1, 4096, whole=True),
    "learning_rate": Range(1e-6, 1),
    "weight_decay": Range(0, 10),
    "dropout": Range(0, 0.9),
    "hide_visits": Range(0, 0.9),
    "show_outcome": Range(0, 1),
    "validation_fraction": Range(0.01, 0.5),
    "balance": Range(0, 1),
    "threshold": Range(0, 1),
}
"""The values that each numeric setting may take."""
CHOICES: dict[str, tuple[Any, ...]] = {
    "inter_sample": (True, False),
    "linear_path": (True, False),
    "components": COMPONENT_RULES,
    "logit_adjustment": (True, False),
    "pooling": ("mean", "attention"),
    "unobserved": ("mask", "zero"),
    "schedule": ("one-cycle", "constant"),
}
"""The values that each other setting may take."""


def resolve_settings(parameters: dict[str, Any]) -> IDATSettings:
    """The preset named in ``parameters``, overridden by those that are not None, and checked."""
    preset = parameters.get("preset", "default")
    check_choice("preset", preset, PRESETS)
    given = {}
    for setting in fields(IDATSettings):
        value = parameters.get(setting.name)
        if value is not None:
            given[setting.name] = _checked(setting.name, value)
    settings = replace(PRESETS[preset], **given)
    if settings.width % settings.heads != 0 or settings.width % 2 != 0:
        raise IDATLabError(
            f"width must be even and a multiple of heads, but width is {settings.width} and heads {settings.heads}."
        )
    return settings


def _checked(name: str, value: Any) -> Any:
    """A setting's value as a plain Python one, which JSON can hold, or an error if it is not allowed."""
    if name in RANGES:
        RANGES[name].check(name, value)
        return int(value) if RANGES[name].whole else float(value)
    choices = CHOICES[name]
    check_choice(name, value, choices)
    return choices[choices.index(value)]  # True, say, for 1 or for NumPy's True

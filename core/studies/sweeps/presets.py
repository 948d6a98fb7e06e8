"""The values that the Sweeps page starts with."""

from typing import Any

from ...simulation.sparsity import MECHANISMS
from .plan import Sweep

VALUES: dict[str, list[Any]] = {
    "observed": [0.1, 0.2, 0.5, 0.8, 1.0],
    "grid": [6, 11, 26, 51, 101],
    "batch_size": [16, 32, 64, 128, 256],
    "n": [50, 100, 200, 400, 800],
    "noise": [0.0, 0.15, 0.3, 0.6, 1.0],
    "mechanism": list(MECHANISMS),
}
SECOND_VALUES: dict[str, list[Any]] = {"noise": [0.0, 0.3], "observed": [0.1, 0.2, 0.5], "n": [100, 200, 400]}
METHODS = ["idat", "pace-linear", "pace-kernel", "linear", "summary", "bayes"]
SUBJECTS = 200
QUICK_IDAT = {"epochs": 16, "batch_size": 32}
"""As many steps as the defaults take for so few subjects, on two fifths of the arithmetic."""

FIRST_SWEEP = Sweep(
    {"observed": VALUES["observed"], "noise": SECOND_VALUES["noise"]},
    METHODS,
    fixed={"case": "I", "n": SUBJECTS, **QUICK_IDAT},
)

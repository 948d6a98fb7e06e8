"""The accuracy and speed of ``idat`` and ``auto``, beside their targets.

    python -m benchmarks.idat [accuracy | speed]

Accuracy takes an hour on two cores, and resumes if interrupted. Its seeds start at 0, while the defaults were
tuned on seeds from 100 up. Speed takes ten minutes, and needs the baselines extra and an idle machine. Exits 1 if a
target is missed.
"""

import sys

from benchmarks import accuracy, speed
from benchmarks.harness.output import run_parts

PARTS = {
    "accuracy": (accuracy.sparse, accuracy.dense, accuracy.other_families),
    "speed": (
        speed.against_the_stock_transformer,
        speed.scaling,
        speed.grid_and_prediction,
        speed.against_the_libraries,
    ),
}
"""The functions of each part. Each prints one table, and returns its targets."""


if __name__ == "__main__":
    sys.exit(run_parts(__doc__, PARTS))

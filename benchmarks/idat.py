"""The accuracy and speed of ``idat`` and ``auto``, beside their targets.

    python -m benchmarks.idat [accuracy | speed]

Accuracy takes half an hour on two cores, and resumes if interrupted. The defaults were tuned on seeds from 100
up. Speed takes ten minutes, and needs the baselines extra and an idle machine. Exits 1 if a target is missed.
"""

import argparse
import sys

from benchmarks import accuracy, speed
from benchmarks.harness.output import report

PARTS = {
    "accuracy": (accuracy.sparse, accuracy.dense, accuracy.other_families, accuracy.real_tasks),
    "speed": (speed.against_the_recipe, speed.scaling, speed.grid_and_prediction, speed.against_the_libraries),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", nargs="?", choices=list(PARTS))
    chosen = parser.parse_args().part
    tables = [table for part, own in PARTS.items() if chosen in (None, part) for table in own]
    sys.exit(report({target: met for table in tables for target, met in table().items()}))

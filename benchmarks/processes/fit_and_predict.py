"""Fit a method to a simulated cohort, predict the same subjects, and print the time as JSON.

    python -m benchmarks.processes.fit_and_predict METHOD SUBJECTS

``benchmarks.pretrained`` runs it, and watches its memory.
"""

import json
import sys
import time
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness.scoring import method_on_cpu
from core.evaluation.fold import fit_and_test
from core.simulation.parameters import DEFAULTS
from core.simulation.simulator import draw_cohort

_DRAWN = 2_000


def main(name: str, n: int) -> None:
    # Simulating 200,000 whole curves would take more memory than the fit. So a few are repeated, with new noise.
    drawn = draw_cohort("I", _DRAWN, DEFAULTS.observed, DEFAULTS.noise, mechanism=None, seed=0, with_bayes=False)
    repeated = replace(drawn, curves=None)[np.arange(n) % _DRAWN]
    noise = np.random.default_rng(0).normal(0, 0.1, repeated.values.shape)
    cohort = replace(repeated, ids=np.arange(n).astype(str).astype(object), values=repeated.values + noise)

    with threadpool_limits(1):
        fit_and_test(method_on_cpu(name, seed=0), cohort[:50], cohort[:50])  # pays for the imports
        start = time.perf_counter()
        fit_and_test(method_on_cpu(name, seed=0), cohort, cohort)
    print(json.dumps({"seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))

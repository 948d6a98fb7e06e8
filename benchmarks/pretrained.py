"""The accuracy and speed of the pretrained IDAT and its rivals, beside their targets and an untrained control.

    python -m benchmarks.pretrained [real | sparse | speed]

``real`` and ``sparse`` each take most of an hour on two cores, nearly all of it for ``auto``, and resume if
interrupted. Their seeds start at 0, while designs were chosen on seeds from 100 up. ``speed`` takes five minutes, and
needs an idle machine. Exits 1 if a target is missed.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from statsmodels.regression.mixed_linear_model import MixedLM
from threadpoolctl import threadpool_limits

from benchmarks import accuracy, real_data
from benchmarks.harness.forecasts import forecast_cohort
from benchmarks.harness.output import Targets, print_table, run_parts
from benchmarks.harness.scoring import method_on_cpu
from benchmarks.harness.watch import watch_python
from core import Cohort, simulate
from core.cohort.grid import unit_times
from core.evaluation.fold import fit_and_test
from core.features.shared_fits import forget_shared_fits

SUBJECTS = 300
FITTED = 240
REPEATS = 7
SIZES = (2_000, 20_000, 200_000)
SCALING_TURNS = 3


def speed() -> Targets:
    """Fit to 240 subjects and predict 60, on one core. The methods take turns, and each has its median time."""
    cohorts = {"wages": forecast_cohort("wages", seed=0)[:SUBJECTS], "Case I*, 10%": simulate("I", n=SUBJECTS)}
    rows = []
    targets = {}
    for name, cohort in cohorts.items():
        works: list[Callable[[], object]] = [partial(_ours, method, cohort) for method in ("idat-pretrained", "idat")]
        works.append(partial(_statsmodels, cohort))
        rounds = [[_seconds(work) for work in works] for _ in range(1 + REPEATS)]
        pretrained, idat, mixed_lm = np.median(rounds[1:], axis=0)  # the first round pays for imports

        figures = [f"{seconds:.3f}" for seconds in (pretrained, idat, mixed_lm)]
        rows.append([name, *figures, f"{idat / pretrained:.0f}", f"{mixed_lm / pretrained:.1f}"])
        for rival, seconds, least in (("idat", idat, 30), ("MixedLM", mixed_lm, 10)):
            speed_up = seconds / pretrained
            targets[f"{name}: {speed_up:.1f} times as fast as {rival}; at least {least}"] = speed_up >= least
    header = ["Seconds, 300 subjects", "`idat-pretrained`", "`idat`", "`MixedLM`", "`idat` ÷ it", "`MixedLM` ÷ it"]
    print_table(header, rows)
    return targets


def _seconds(work: Callable[[], object]) -> float:
    forget_shared_fits()
    with threadpool_limits(1):
        start = time.perf_counter()
        work()
        return time.perf_counter() - start


def _ours(method: str, cohort: Cohort) -> None:
    fit_and_test(method_on_cpu(method, seed=0), cohort[:FITTED], cohort[FITTED:])


def _statsmodels(cohort: Cohort) -> np.ndarray:
    """A quadratic mean with a random intercept and slope, and then least squares on the predicted random effects."""
    powers = np.vander(unit_times(cohort.times), 3, increasing=True)
    with warnings.catch_warnings(action="ignore"):  # of a variance on the boundary
        fit = MixedLM(cohort.values[:, 0], powers, cohort.subject_of_visit, exog_re=powers[:, :2]).fit()
    design = np.column_stack([np.ones(len(cohort)), list(fit.random_effects.values())])
    slopes, *_ = np.linalg.lstsq(design[:FITTED], np.asarray(cohort.outcome)[:FITTED])
    return design[FITTED:] @ slopes


def _seconds_and_megabytes(n: int) -> tuple[float, float]:
    """The time to fit and predict ``n`` subjects in a new process, and that process's peak memory."""
    process = watch_python("-m", "benchmarks.processes.fit_and_predict", "idat-pretrained", n)
    process.raise_if_failed()
    return json.loads(process.output)["seconds"], process.megabytes


def scaling() -> Targets:
    """Fit and predict ten and a hundred times as many subjects. The sizes take turns, as a machine's speed drifts."""
    turns = np.array([[_seconds_and_megabytes(n) for n in SIZES] for _ in range(SCALING_TURNS)])
    seconds_by_turn, megabytes_by_turn = np.moveaxis(turns, -1, 0)
    seconds = np.median(seconds_by_turn, axis=0)
    megabytes = megabytes_by_turn.max(axis=0)
    rows = [[f"{n:,}", f"{time:.2f}", f"{peak:,.0f}"] for n, time, peak in zip(SIZES, seconds, megabytes, strict=True)]
    print_table(["Subjects", "Fit and predict, s", "The process's peak, MB"], rows)

    targets = {}
    for n, ratio in zip(SIZES, np.divide(seconds[1:], seconds[:-1]), strict=False):
        targets[f"Ten times {n:,} subjects take {ratio:.1f} times as long; at most 11"] = ratio <= 11
    return targets | {f"They take at most {max(megabytes):,.0f} MB; under 1,500": max(megabytes) < 1_500}


PARTS: dict[str, tuple[Callable[[], Targets], ...]] = {
    "real": (real_data.one_variable, real_data.several_inputs_and_classes, real_data.spectra, real_data.unseen),
    "sparse": (accuracy.sparse,),
    "speed": (speed, scaling),
}

if __name__ == "__main__":
    sys.exit(run_parts(__doc__, PARTS))

"""Computing one cell: its subjects are drawn or split, its method is fitted and tested, and the fit is timed.

Run as a module, this is a local worker, which computes the cells that its parent sends.
"""

import contextlib
import json
import math
import sys
import threading
import traceback
from dataclasses import replace
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ...cohort.cohort import Cohort
from ...cohort.grid import binned, make_grid
from ...cohort.landmarks import at_landmark
from ...cohort.outcomes import HeldOut, OutcomeKind, Target
from ...cohort.scaling import centre_and_scale
from ...cohort.storage import cohort_from_bytes
from ...cohort.wild import clip_wild
from ...estimator.method import Method
from ...evaluation.fold import fit_and_test
from ...evaluation.splits import FEWEST_TESTED, USUAL_TEST_FRACTION, fold_as_test_set, random_test_set, split_stream
from ...methods.factory import make_method
from ...methods.registry import FLOOR, METHODS
from ...simulation.simulator import draw_cohort
from ...simulation.sparsity import thin
from ...support.errors import IDATLabError
from ...support.process import serve_bytes
from ...support.records import from_json
from .plan import CellResult, CohortData, SimulatedData, SweepCell

# Each seed has separate random streams for sampling subjects and for adding noise, besides ``split_stream``.
_SAMPLE_STREAM = 2
_NOISE_STREAM = 3

# Cells run one at a time, because torch's random stream and every library's thread count belong to the whole process.
_one_at_a_time = threading.Lock()


def run_cell(content: dict[str, Any], cohort_bytes: bytes | None) -> CellResult:
    """The result of one cell, whose ``content`` is ``asdict(cell)``. A failure is returned, and never raised."""
    try:
        with _one_at_a_time:
            cell = from_json(SweepCell, content)
            cohort = None if cohort_bytes is None else _cached_cohort(cohort_bytes)
            fitting, test = fitting_and_test_subjects(cell, cohort)
            return _result(cell, fitting, test)
    except IDATLabError as error:
        return {"error": str(error)}
    except Exception as error:
        traceback.print_exc()
        return {"error": f"A fault in IDAT Lab or a library ({error!r}). The terminal has details."}


@lru_cache(maxsize=1)
def _cached_cohort(cohort_bytes: bytes) -> Cohort:
    """The cohort in these bytes. It is cached, since every cell of a sweep has the same cohort."""
    return cohort_from_bytes(cohort_bytes)


# The subjects


def fitting_and_test_subjects(cell: SweepCell, cohort: Cohort | None) -> tuple[Cohort, Cohort]:
    """The subjects that a cell fits, and those that it tests. Within a seed, all methods get the same subjects."""
    if isinstance(cell.data, SimulatedData):
        return _simulate(cell.data, cell.seed, with_bayes=cell.model == FLOOR)
    assert cohort is not None
    if cell.data.landmark is not None:
        cohort = at_landmark(cohort, cell.data.landmark)
    return _split(_degraded(cohort, cell.data, cell.seed), cell)


def _simulate(data: SimulatedData, seed: int, with_bayes: bool) -> tuple[Cohort, Cohort]:
    drawn = draw_cohort(
        case=data.case,
        n=data.tested + data.n,
        observed=data.observed,
        noise=data.noise,
        mechanism=data.mechanism,
        seed=seed,
        mesh=data.mesh,
        with_bayes=with_bayes,
        prevalence=data.prevalence,
        censored=data.censored,
    )
    # The test subjects come first, so that they are the same for every n.
    return drawn[data.tested :], drawn[: data.tested]


def _degraded(cohort: Cohort, data: CohortData, seed: int) -> Cohort:
    """The same subjects with noise added, visits binned and visits dropped, each only if ``data`` asks for it."""
    if data.noise:
        centres_and_scales = [centre_and_scale(clip_wild(values)) for values in cohort.values.T]
        scales = np.array([scale for _centre, scale in centres_and_scales])  # one per variable
        rng = np.random.default_rng([seed, _NOISE_STREAM])
        errors = data.noise * scales * rng.normal(size=cohort.values.shape)  # visits × variables
        cohort = replace(cohort, values=cohort.values + errors)
    if data.mesh:
        cohort = binned(cohort, make_grid(cohort, data.mesh))
    if data.observed < 1:
        cohort = thin(cohort, data.mechanism, data.observed, seed)
    return cohort


def _split(cohort: Cohort, cell: SweepCell) -> tuple[Cohort, Cohort]:
    if cell.folds is not None and cell.fold is not None:
        is_test = fold_as_test_set(cohort, cell.fold, cell.folds, split_stream(cell.seed))
    else:
        n_tested = max(round(USUAL_TEST_FRACTION * len(cohort)), FEWEST_TESTED)
        is_test = random_test_set(cohort, n_tested, cell.seed)
    # Every n takes the start of one shuffle, so a larger sample holds the smaller ones.
    rng = np.random.default_rng([cell.seed, _SAMPLE_STREAM])
    untested = rng.permutation(np.flatnonzero(~is_test))
    return cohort[untested[: cell.data.n]], cohort[is_test]


# The fit and its result


def _result(cell: SweepCell, fitting: Cohort, test: Cohort) -> CellResult:
    method = make_method(cell.model, cell.seed, cell.settings)
    _warm_up(cell.model, may_train=not METHODS[cell.model].is_instant or bool(cell.settings.get("tune")))
    with threadpool_limits(1):  # so that the numbers do not depend on the number of cores
        fold = fit_and_test(method, fitting, test)

    if _uses_gpu(method):
        fit_seconds = fold.fit_time.wall
        prediction_seconds = fold.prediction_time.wall
    else:
        fit_seconds = fold.fit_time.processor
        prediction_seconds = fold.prediction_time.processor
    facts = method.facts()
    result: CellResult = {
        **fold.model.kind.sweep_metrics(fold.test),
        "fit_seconds": round(fit_seconds, 4),
        "prediction_microseconds": round(1e6 * prediction_seconds / len(test), 2),
        "parameters": int(facts["parameters"]),
        "training_steps": facts.get("steps"),
    }
    if cell.detailed:
        result["ids"] = test.ids.tolist()
        result["truth"] = fold.test.target.values.tolist()
        result["outputs"] = fold.test.outputs.tolist()
    return result


def held_out_of(result: CellResult, kind: OutcomeKind) -> HeldOut:
    """The test subjects' outcomes and outputs, from the result of a cell that is ``detailed``."""
    target = Target(np.array(result["ids"], dtype=object), np.array(result["truth"]), kind)
    return HeldOut(target, np.array(result["outputs"]))


def _uses_gpu(method: Method) -> bool:
    """Whether a fitted method ran on a GPU. One that does not say so is taken to have used any that it could."""
    if method.device_name == "cpu":
        return False
    from ...support.device import choose_device  # imports torch

    device = method.facts().get("device", method.device_name)
    if device == "auto":
        device = choose_device(device, step_size=math.inf).type
    return device != "cpu"


@cache
def _warm_up(model: str, may_train: bool) -> None:
    """Import the method's library and, if it may train, use torch's optimiser once. Their seconds must not be timed."""
    package = METHODS[model].package
    if package is not None:
        with contextlib.suppress(Exception):  # the fit will say what is wrong
            import_module("deeptab.models" if package == "deeptab" else package)
    if may_train and "torch" in sys.modules:
        import torch

        torch.optim.AdamW([torch.zeros(1, requires_grad=True)], fused=True).step()


def _answer(cell_json: bytes, cohort_bytes: bytes) -> list[bytes]:
    """A local worker's reply to one message. The cohort's bytes are empty for a simulation."""
    result = run_cell(json.loads(cell_json), cohort_bytes or None)
    return [json.dumps(result).encode()]


if __name__ == "__main__":
    serve_bytes(_answer)

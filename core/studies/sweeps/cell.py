"""Computing one cell. Run as a module, this is a local worker."""

import contextlib
import json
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
from ...cohort.outcomes import HeldOut, OutcomeKind, Target
from ...cohort.scaling import centre_and_scale
from ...cohort.storage import cohort_from_bytes
from ...cohort.wild import pulled_in
from ...estimator.method import Method
from ...evaluation.fold import fit_and_test
from ...evaluation.splits import FEWEST_TESTED, fold_as_test_set, random_test_set, split_stream
from ...methods.factory import make_method
from ...methods.registry import METHODS
from ...simulation.simulator import draw_cohort
from ...simulation.sparsity import thin
from ...support.errors import IDATLabError
from ...support.process import serve_bytes
from .plan import TEST_SHARE, TESTED, Cell

# torch's random stream and every library's thread count belong to the whole process.
_one_at_a_time = threading.Lock()


def run_cell(content: dict[str, Any], cohort: bytes | None) -> dict[str, Any]:
    """The scores and costs, or an ``error``. On one thread, so that the numbers do not depend on the machine's size."""
    try:
        with _one_at_a_time:
            cell = Cell(**content)
            return _score(cell, *(_simulated(cell) if cohort is None else _split(cell, _opened(cohort))))
    except IDATLabError as error:
        return {"error": str(error)}
    except Exception as error:
        traceback.print_exc()
        return {"error": f"A fault in IDAT Lab or a library ({error!r}). The terminal has details."}


def _simulated(cell: Cell) -> tuple[Cohort, Cohort]:
    """The test subjects come first, so that they are the same for every n."""
    settings = cell.data | {"n": TESTED + cell.data["n"]}
    cohort = draw_cohort(**settings, seed=cell.seed, with_bayes=cell.model == "bayes")
    return cohort[TESTED:], cohort[:TESTED]


def _split(cell: Cell, cohort: Cohort) -> tuple[Cohort, Cohort]:
    data, n = cell.data, len(cohort)
    sample = np.random.default_rng([cell.seed, 2])
    noise = np.random.default_rng([cell.seed, 3])
    if data["noise"]:
        scales = np.array([centre_and_scale(pulled_in(values))[1] for values in cohort.values.T])
        cohort = replace(cohort, values=cohort.values + data["noise"] * scales * noise.normal(size=cohort.values.shape))
    if data["mesh"]:
        cohort = binned(cohort, make_grid(cohort, data["mesh"]))
    if data["observed"] < 1:
        cohort = thin(cohort, data["mechanism"], data["observed"], cell.seed)
    if cell.folds and cell.fold is not None:
        is_test = fold_as_test_set(cohort, cell.fold, cell.folds, split_stream(cell.seed))
    else:
        is_test = random_test_set(cohort, max(round(TEST_SHARE * n), FEWEST_TESTED), cell.seed)
    return cohort[sample.permutation(np.flatnonzero(~is_test))[: data["n"]]], cohort[is_test]


def _score(cell: Cell, fitting: Cohort, test: Cohort) -> dict[str, Any]:
    """The cell's metrics and costs, as the JSON that is stored."""
    method = make_method(cell.model, cell.seed, cell.settings)
    _load(cell.model)
    with threadpool_limits(1):
        result = fit_and_test(method, fitting, test)

    if _uses_gpu(method):
        fit_seconds, prediction_seconds = result.fit_time.wall, result.prediction_time.wall
    else:
        fit_seconds, prediction_seconds = result.fit_time.processor, result.prediction_time.processor
    facts = method.facts()
    row: dict[str, Any] = {
        **result.model.kind.sweep_metrics(result.test),
        "fit_seconds": round(fit_seconds, 4),
        "prediction_microseconds": round(1e6 * prediction_seconds / len(test), 2),
        "parameters": int(facts["parameters"]),
        "training_steps": facts.get("steps"),
    }
    if cell.detailed:
        row["ids"] = test.ids.tolist()
        row["truth"] = result.test.target.values.tolist()
        row["outputs"] = result.test.outputs.tolist()
    return row


def held_out_of(row: dict[str, Any], kind: OutcomeKind) -> HeldOut:
    """The test subjects' outcomes and outputs, from the result of a cell that is ``detailed``."""
    target = Target(np.array(row["ids"], dtype=object), np.array(row["truth"]), kind)
    return HeldOut(target, np.array(row["outputs"]))


def _uses_gpu(method: Method) -> bool:
    if method.device_name == "cpu":
        return False
    from ...support.device import choose_device  # imports torch

    return choose_device(method.device_name).type != "cpu"


@cache
def _load(model: str) -> None:
    """A library, and torch's first optimiser, take seconds to import, which must not count as the first cell's fit."""
    if package := METHODS[model].package:
        with contextlib.suppress(Exception):  # the fit will say what is wrong
            import_module(f"{package}.models" if package == "deeptab" else package)
    if "torch" in sys.modules:
        torch = sys.modules["torch"]
        torch.optim.AdamW([torch.zeros(1, requires_grad=True)], fused=True).step()


@lru_cache(maxsize=1)
def _opened(cohort: bytes) -> Cohort:
    return cohort_from_bytes(cohort)


def _answer(cell: bytes, cohort: bytes) -> list[bytes]:
    return [json.dumps(run_cell(json.loads(cell), cohort or None)).encode()]


if __name__ == "__main__":
    serve_bytes(_answer)

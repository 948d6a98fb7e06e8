"""Computing one cell. Run as a module, this is a local worker."""

import contextlib
import json
import sys
import threading
import time
import traceback
from dataclasses import replace
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from ...cohort.cohort import Cohort
from ...cohort.grid import binned, make_grid
from ...cohort.outcomes.losses import subject_losses
from ...cohort.scaling import centre_and_scale
from ...cohort.splits import folds_of, hold_out
from ...cohort.storage import cohort_from_bytes
from ...cohort.wild import pulled_in
from ...methods.registry import METHODS, make_model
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
    split, sample, noise = (np.random.default_rng([cell.seed, stream]) for stream in (1, 2, 3))
    if data["noise"]:
        scales = np.array([centre_and_scale(pulled_in(values))[1] for values in cohort.values.T])
        cohort = replace(cohort, values=cohort.values + data["noise"] * scales * noise.normal(size=cohort.values.shape))
    if data["mesh"]:
        cohort = binned(cohort, make_grid(cohort, data["mesh"]))
    if data["observed"] < 1:
        cohort = thin(cohort, data["mechanism"], data["observed"], cell.seed)
    classes = np.unique(np.asarray(cohort.outcome), return_inverse=True)[1] if cohort.has_classes else None
    if cell.folds:
        is_test = folds_of(n, cell.folds, split, classes) == cell.fold
    else:
        is_test = hold_out(n, max(round(TEST_SHARE * n), 2), split, classes, spare=2)
    return cohort[sample.permutation(np.flatnonzero(~is_test))[: data["n"]]], cohort[is_test]


def _score(cell: Cell, fitting: Cohort, test: Cohort) -> dict[str, Any]:
    truth = np.asarray(test.outcome)
    model = make_model(cell.model, fitting.has_classes, cell.seed, cell.settings)
    _load(cell.model)
    with threadpool_limits(1):
        start = _clocks()
        model.fit(fitting)
        fitted = _clocks()
        outputs = model._outputs(replace(test, outcome=None))
        predicted = _clocks()
    if fitting.has_classes:
        classes = list(getattr(model, "classes_", []))
        if set(truth) != set(classes):
            raise IDATLabError("A class is missing from the fitted or the tested subjects. Use more, or fewer folds.")
        truth = np.array([classes.index(label) for label in truth])
        indicators = np.eye(len(classes))[truth]
        scores = {
            "mse": np.mean((indicators - outputs) ** 2),
            "log_loss": subject_losses(truth, outputs).mean(),
            "auc": roc_auc_score(indicators, outputs),
        }
    else:
        scores = {"mse": subject_losses(truth, outputs).mean()}
    facts = model._summary()
    # Processor time is unmoved by whatever else the machine is doing, but it does not see a GPU's work.
    fit, prediction = np.diff([start, fitted, predicted], axis=0)[:, int(_uses_gpu(model))].tolist()
    details = {"truth": truth.tolist(), "outputs": outputs.tolist()} if cell.detailed else {}
    return {name: float(value) for name, value in scores.items()} | {
        **details,
        "fit_seconds": round(fit, 4),
        "prediction_microseconds": round(1e6 * prediction / len(test), 2),
        "parameters": int(facts["parameters"]),
        "training_steps": facts.get("steps"),
    }


def _uses_gpu(model: Any) -> bool:
    if getattr(model, "device", "cpu") == "cpu":
        return False
    from ...support.device import choose_device

    return choose_device(model.device).type != "cpu"


def _clocks() -> tuple[float, float]:
    return time.process_time(), time.perf_counter()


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

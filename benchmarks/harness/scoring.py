"""Scoring many methods on many cohorts, in parallel and resumably."""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import torch
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks.harness.cache import cached
from core import Cohort
from core.estimator.method import Method
from core.evaluation.fold import fit_and_test
from core.methods.factory import make_method, settings_of
from core.methods.pretrained.method import PretrainedIDAT
from core.methods.pretrained.network import Network
from core.studies.sweeps.workers import local_workers
from core.support.device import seeded

TUNED = "tuned"
WITHOUT_CURVE_SCORES = "no curve scores"
UNTRAINED = "untrained"
"""The control: the pretrained IDAT in all but its weights, which are random."""
WITHOUT_LINEAR_PATH = "no linear path"
_VARIANTS = {
    TUNED: ("idat-pretrained", {"tune": True}),
    WITHOUT_CURVE_SCORES: ("idat-pretrained", {"curve_scores": False}),
    WITHOUT_LINEAR_PATH: ("idat", {"linear_path": False}),
}

Scores = dict[str, float]
"""A method's figures by name, such as its mean test ``loss``, which is the MSE or the log loss."""


class Untrained(PretrainedIDAT):
    """The pretrained IDAT with the weights that pretraining starts from."""

    def first_network(self) -> Network:
        with seeded(self.random_state, torch.device("cpu")):
            return Network().requires_grad_(False)


def method_on_cpu(name: str, seed: int) -> Method:
    """An unfitted method of the registry, or one of the variants above."""
    if name == UNTRAINED:
        return Untrained(device="cpu", random_state=seed)
    method, settings = _VARIANTS.get(name, (name, {}))
    device = {"device": "cpu"} if "device" in settings_of(method) else {}
    return make_method(method, seed, {**settings, **device})


def label(name: str) -> str:
    """A method's or a variant's name in a Markdown table."""
    if name == UNTRAINED:
        return "Untrained control"
    if name in _VARIANTS:
        return f"`{_VARIANTS[name][0]}`, {name}"
    return f"`{name}`"


def scores_of(name: str, fitting: Cohort, test: Cohort, seed: int) -> Scores:
    """Fit a method on one core, and score it."""
    with threadpool_limits(1):
        result = fit_and_test(method_on_cpu(name, seed), fitting, test)
    return {"loss": float(result.test.losses.mean())}


def score_all(score: Callable[..., Scores], methods: list[str], **values: Iterable[Any]) -> pd.DataFrame:
    """Call ``score(method, …)`` for every combination of these values of its other arguments.

    The table has a row for each combination, and its columns are the scores' names × the methods.
    """
    combinations = list(product(methods, *values.values()))
    in_parallel = Parallel(local_workers(), batch_size=1)
    rows = in_parallel(delayed(cached)(score, *arguments) for arguments in combinations)
    index = pd.MultiIndex.from_tuples(combinations, names=["method", *values])
    return pd.DataFrame(rows, index=index).unstack("method")


def geometric_mean(values: Any) -> Any:
    """The geometric mean of a series, or of each column of a data frame."""
    return np.exp(np.log(values).mean())

"""The memory that a fit will need. ``benchmarks.limits`` compares it with measured peaks."""

from functools import cache

import numpy as np
import torch

from ...cohort.cohort import Cohort, covariate_columns
from ...cohort.grid import make_grid, nearest_point
from ...support.device import free_on
from ...support.memory import check_memory
from .inference import TOKENS_AT_ONCE
from .settings import IDATSettings

_SAMPLE = 2_000
_FLOAT = 4
_SCORES, _COPIES = 16, 5


def check_footprint(cohort: Cohort, settings: IDATSettings, device: torch.device) -> None:
    sample = cohort[:: max(len(cohort) // _SAMPLE, 1)]
    shares = cache(lambda grid: _slot_shares(sample, make_grid(cohort, grid), settings))
    points = len(make_grid(cohort, settings.grid))

    def need(batch_size: int, grid: int, blocks: int) -> float:
        return footprint(shares(grid), len(cohort), settings, batch_size, blocks, device)

    levers = {"batch_size": min(settings.batch_size, len(cohort)), "grid": points, "blocks": settings.blocks}
    check_memory(need, levers, free_on(device))
    if settings.linear_path:  # on the host, whatever the device, and before the network is built
        features = _SCORES * len(cohort.variables) + covariate_columns(cohort)
        check_memory(lambda: 8.0 * _COPIES * features * (len(cohort) + min(len(cohort), features)), {})


def footprint(
    shares: np.ndarray, n: int, settings: IDATSettings, batch: int, blocks: int, device: torch.device
) -> float:
    """In bytes. ``shares`` are the shares of the n subjects that have a token in each slot."""
    width, hidden, a_subject = settings.width, settings.hidden, shares.sum()
    tokens, company = batch * a_subject, batch * (shares @ shares) / a_subject * settings.inter_sample
    # The weights, their gradients, Adam's two moments, and the best epoch's copy as it is replaced.
    weights = 6 * blocks * (8 * width**2 + 4 * width * hidden)
    a_token = (27 if settings.inter_sample else 19) * width + 3 * hidden + 6 * width * (settings.dropout > 0)
    training = tokens * (blocks + 0.75) * a_token
    if device.type == "mps":  # elsewhere attention is fused, and its weights are never held
        training += 2 * tokens * blocks * settings.heads * (a_subject + company)
    at_once = min(TOKENS_AT_ONCE + a_subject, n * a_subject)
    predicting = at_once * (a_token + 4 * settings.heads * company) + tokens * (3 * blocks + 4) * width
    data = 40 * n * a_subject * (settings.unobserved == "mask") * (device.type == "cpu")
    return float(_FLOAT * (weights + max(training, predicting) + data))


def _slot_shares(cohort: Cohort, grid: np.ndarray, settings: IDATSettings) -> np.ndarray:
    timeless = np.ones(len(cohort.covariates) + 1)
    if settings.unobserved == "zero":
        return np.r_[np.ones(len(grid) * len(cohort.variables)), timeless]
    cell = cohort.subject_of_visit * len(grid) + nearest_point(grid, cohort.times)
    seen = [np.bincount(np.unique(cell[~np.isnan(v)]) % len(grid), minlength=len(grid)) for v in cohort.values.T]
    return np.r_[np.concatenate(seen) / len(cohort), timeless]

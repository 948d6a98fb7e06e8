"""The memory that a fit will need, estimated before it starts. ``benchmarks.limits`` compares it with measured peaks.

The estimate rests on the *slot shares*: for each slot (see ``tokens``), the share of subjects with a token there.
"""

from functools import cache

import numpy as np
import torch

from ...cohort.cohort import Cohort, covariate_columns
from ...cohort.grid import make_grid, nearest_point
from ...support.device import free_on
from ...support.memory import check_memory
from .inference import TOKENS_AT_ONCE
from .settings import IDATSettings

_SAMPLED_SUBJECTS = 2_000
"""The approximate number of subjects from which the slot shares are estimated."""
_FLOAT32_BYTES = 4
_FLOAT64_BYTES = 8
_COPIES_OF_WEIGHTS = 6
"""The copies are the weights, their gradients, Adam's two moments, and the best epoch's old and new weights."""
_NUMBERS_PER_STORED_TOKEN = 40
"""The memory that a token of the whole cohort takes on the host, with its indices and copies, in float32 numbers."""
_CURVE_SCORES_PER_VARIABLE = 16
_COPIES_OF_FEATURES = 5


def check_footprint(cohort: Cohort, settings: IDATSettings, device: torch.device) -> None:
    """Refuse a fit that would need more memory than is free, naming a batch size, grid or depth that would fit."""
    sample = _sample_of(cohort)

    @cache
    def slot_shares(grid_points: int) -> np.ndarray:
        return _slot_shares(sample, make_grid(cohort, grid_points), settings)

    def network_bytes(batch_size: int, grid: int, blocks: int) -> float:
        return _network_bytes(slot_shares(grid), len(cohort), settings, batch_size, blocks, device)

    may_be_lowered = {
        "batch_size": min(settings.batch_size, len(cohort)),
        "grid": len(make_grid(cohort, settings.grid)),
        "blocks": settings.blocks,
    }
    check_memory(network_bytes, may_be_lowered, free_on(device))
    if settings.linear_path:  # on the host, whatever the device, and before the network is built
        check_memory(lambda: _linear_path_bytes(cohort), {})


def step_size(cohort: Cohort, settings: IDATSettings) -> float:
    """About how many numbers the state of a training batch will hold, which decides whether a GPU pays."""
    slot_shares = _slot_shares(_sample_of(cohort), make_grid(cohort, settings.grid), settings)
    return float(min(settings.batch_size, len(cohort)) * slot_shares.sum() * settings.width)


def _sample_of(cohort: Cohort) -> Cohort:
    stride = max(len(cohort) // _SAMPLED_SUBJECTS, 1)
    return cohort[::stride]


def _network_bytes(
    slot_shares: np.ndarray, n: int, settings: IDATSettings, batch_size: int, blocks: int, device: torch.device
) -> float:
    """The peak on the device, while a network with this many blocks is trained on n subjects and then predicts them."""
    width = settings.width
    tokens_per_subject = slot_shares.sum()
    tokens_per_batch = batch_size * tokens_per_subject
    keys_per_token = 0.0  # how many tokens an average token meets in inter-sample attention
    if settings.inter_sample:
        keys_per_token = batch_size * (slot_shares @ slot_shares) / tokens_per_subject

    # Everything below is a count of float32 numbers. A block has two attentions and two feed-forward layers.
    weights_per_block = 8 * width**2 + 4 * width * settings.hidden
    weights = _COPIES_OF_WEIGHTS * blocks * weights_per_block

    # Training keeps every block's activations for the backward pass. The rest comes to three quarters of a block.
    activations = _activations_per_token(settings)
    training = tokens_per_batch * (blocks + 0.75) * activations
    if device.type == "mps":  # elsewhere attention is fused, and its weights are never held
        training += 2 * tokens_per_batch * blocks * settings.heads * (tokens_per_subject + keys_per_token)

    # Prediction holds one block of one chunk, with its weights on the reference subjects, and those subjects' keys.
    tokens_per_chunk = min(TOKENS_AT_ONCE + tokens_per_subject, n * tokens_per_subject)
    chunk = tokens_per_chunk * (activations + 4 * settings.heads * keys_per_token)
    reference = tokens_per_batch * (3 * blocks + 4) * width
    predicting = chunk + reference

    stored_tokens = 0.0
    if settings.unobserved == "mask" and device.type == "cpu":
        stored_tokens = _NUMBERS_PER_STORED_TOKEN * n * tokens_per_subject
    return float(_FLOAT32_BYTES * (weights + max(training, predicting) + stored_tokens))


def _activations_per_token(settings: IDATSettings) -> int:
    """About how many numbers one block computes and keeps for one token."""
    vectors = 27 if settings.inter_sample else 19
    if settings.dropout > 0:
        vectors += 6
    return vectors * settings.width + 3 * settings.hidden


def _linear_path_bytes(cohort: Cohort) -> float:
    """The peak of the linear path's regression: copies of its subjects × features table, and of a decomposition."""
    features = _CURVE_SCORES_PER_VARIABLE * len(cohort.variables) + covariate_columns(cohort)
    rows = len(cohort) + min(len(cohort), features)
    return float(_FLOAT64_BYTES * _COPIES_OF_FEATURES * features * rows)


def _slot_shares(cohort: Cohort, grid: np.ndarray, settings: IDATSettings) -> np.ndarray:
    """For each slot, the share of the subjects with a token there. All count as having every covariate."""
    covariates_and_outcome = np.ones(len(cohort.covariates) + 1)
    if settings.unobserved == "zero":
        visits = np.ones(len(grid) * len(cohort.variables))
        return np.concatenate([visits, covariates_and_outcome])

    # A cell is one subject at one grid point. However many visits fall in it, they make one token.
    cell_of_visit = cohort.subject_of_visit * len(grid) + nearest_point(grid, cohort.times)
    shares_by_variable = []
    for values in cohort.values.T:
        observed_cells = np.unique(cell_of_visit[~np.isnan(values)])
        subjects_per_point = np.bincount(observed_cells % len(grid), minlength=len(grid))
        shares_by_variable.append(subjects_per_point / len(cohort))
    return np.concatenate([*shares_by_variable, covariates_and_outcome])

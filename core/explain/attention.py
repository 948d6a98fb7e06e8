"""Time-point attention, for one subject and over a cohort."""

from dataclasses import dataclass

import numpy as np

from ..cohort.ragged import group_mean
from .subjects import Inspected, Windows

FINE_WINDOWS = 26


@dataclass(frozen=True, eq=False)
class Attention:
    """In multiples of an even share: a weight times the number of its subject's tokens.

    Every average is over those who have the tokens concerned, and NaN if nobody has. So neither how often a
    time is observed, nor how many visits a subject has, passes for attention.
    """

    windows: Windows
    matrices: np.ndarray
    """Blocks × heads × query columns × key columns."""
    received: np.ndarray
    """Subjects × columns: what each token receives from its subject's visits, over all blocks and heads."""


def cohort_attention(inspected: Inspected, most_windows: int = FINE_WINDOWS) -> Attention:
    windows, settings = Windows.of(inspected.tokenizer, most_windows), inspected.idat.network.settings
    size = windows.columns
    totals, counts = np.zeros((settings.blocks, settings.heads, size * size)), np.zeros(size * size)
    received = np.empty((len(inspected.cohort), size))
    for trace in inspected.traces():
        tokens, layers = trace.tokens, [trace.over_time(block) for block in range(settings.blocks)]
        column, (query, key) = windows.column_of_slot[tokens.slot], (layers[0].query, layers[0].key)
        subject, cell = tokens.subject[query], column[query] * size + column[key]
        shares = np.stack([layer.weight.T for layer in layers]) * np.diff(tokens.offsets)[subject]
        counts += np.bincount(cell, minlength=size * size)
        for layer in np.ndindex(shares.shape[:2]):
            totals[layer] += np.bincount(cell, shares[layer], size * size)
        # Only visit tokens are pooled into the prediction.
        pooled = np.where(column[query] < windows.visit_columns, shares.mean(axis=(0, 1)), np.nan)
        means = group_mean(subject * size + column[key], pooled, tokens.n_subjects * size)
        received[trace.subjects] = means.reshape(-1, size)
    matrices = (totals / np.where(counts > 0, counts, np.nan)).reshape(*totals.shape[:2], size, size)
    return Attention(windows, matrices, received)


def subject_attention(subject: Inspected) -> Attention:
    """Here ``matrices`` holds the weights themselves. Visits that share a window are averaged as queries and
    added as keys, so that each row still sums to one."""
    shares = cohort_attention(subject)
    (trace,) = subject.traces()
    tokens = np.bincount(shares.windows.column_of_slot[trace.tokens.slot], minlength=shares.windows.columns)
    return Attention(shares.windows, shares.matrices * tokens / tokens.sum(), shares.received)

"""Time-point attention, in which a subject's tokens attend to each other: for one subject, and over a cohort.

The token that attends is the *query*, and the one attended to is the *key*. A query's weights sum to one, so they are
smaller in a subject with more tokens. Over a cohort, each weight is therefore multiplied by its subject's number of
tokens. That gives its *share*, which is 1 where attention is even.

Every mean is over only the subjects who have the tokens concerned, and is NaN if nobody has. So the result does not
confuse attention with how often a time is observed, or with how many visits a subject has.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..cohort.ragged import group_mean
from ..methods.idat.tracing import Trace
from .inspected import Inspected
from .windows import Windows

_MOST_WINDOWS = 26


@dataclass(frozen=True, eq=False)
class AttentionMaps:
    """Mean shares of attention, by the columns of ``windows``."""

    windows: Windows
    matrices: np.ndarray
    """The mean shares, as blocks × heads × query columns × key columns."""
    received: np.ndarray
    """The share that a subject's tokens receive from its visits, over all blocks and heads: subjects × key columns."""


@dataclass(frozen=True, eq=False)
class _TokenPairs:
    """Every query and key that meet within a subject. Each array has an entry for each pair."""

    subject: np.ndarray
    query_column: np.ndarray
    key_column: np.ndarray
    shares: np.ndarray
    """The shares of attention, as blocks × heads × pairs."""


def cohort_attention(inspected: Inspected, most_windows: int = _MOST_WINDOWS) -> AttentionMaps:
    """The attention of all the inspected subjects."""
    settings = inspected.idat.network.settings
    windows = Windows.of(inspected.tokenizer, most_windows)
    n_columns = windows.n_columns
    n_entries = n_columns * n_columns  # of one head's matrix, which is held flat until the end

    totals = np.zeros((settings.blocks, settings.heads, n_entries))
    counts = np.zeros(n_entries)
    received = np.empty((len(inspected.cohort), n_columns))
    for trace in inspected.traces():
        pairs = _token_pairs(trace, windows, settings.blocks)
        entry = pairs.query_column * n_columns + pairs.key_column
        counts += np.bincount(entry, minlength=n_entries)
        for block, head in np.ndindex(settings.blocks, settings.heads):
            totals[block, head] += np.bincount(entry, weights=pairs.shares[block, head], minlength=n_entries)
        received[trace.subjects] = _received_from_visits(pairs, windows, trace.tokens.n_subjects)

    means = totals / np.where(counts > 0, counts, np.nan)
    matrices = means.reshape(settings.blocks, settings.heads, n_columns, n_columns)
    return AttentionMaps(windows, matrices, received)


def subject_attention(subject: Inspected) -> AttentionMaps:
    """The attention of a single subject, whose ``matrices`` hold the weights themselves in place of shares.

    Visits in one window are averaged as queries and added as keys, so that each row still sums to one.
    """
    attention = cohort_attention(subject)
    windows = attention.windows
    seen_tokens = subject.idat.network.filled(subject.tokens)
    tokens_in_column = np.bincount(windows.column_of_slot[seen_tokens.slot], minlength=windows.n_columns)
    weights = attention.matrices * tokens_in_column / tokens_in_column.sum()
    return replace(attention, matrices=weights)


def _token_pairs(trace: Trace, windows: Windows, n_blocks: int) -> _TokenPairs:
    tokens = trace.tokens
    by_block = [trace.over_time(block) for block in range(n_blocks)]
    first = by_block[0]  # every block has the same pairs
    subject = tokens.subject[first.query]
    column_of_token = windows.column_of_slot[tokens.slot]

    weights = np.stack([pairs.weight.T for pairs in by_block])  # blocks × heads × pairs
    tokens_of_subject = np.diff(tokens.offsets)
    shares = weights * tokens_of_subject[subject]
    return _TokenPairs(subject, column_of_token[first.query], column_of_token[first.key], shares)


def _received_from_visits(pairs: _TokenPairs, windows: Windows, n_subjects: int) -> np.ndarray:
    """The mean shares, as subjects × key columns. Only visits count as queries, as only they are pooled to predict."""
    is_from_visit = pairs.query_column < windows.n_visit_columns
    shares = np.where(is_from_visit, pairs.shares.mean(axis=(0, 1)), np.nan)
    entry = pairs.subject * windows.n_columns + pairs.key_column
    means = group_mean(entry, shares, n_subjects * windows.n_columns)
    return means.reshape(n_subjects, windows.n_columns)

"""Time-point attention, in which a subject's tokens attend to each other: for one subject, and over a cohort.

The token that attends is the *query*, and the one attended to is the *key*. A query's weights sum to one, so they are
smaller in a subject with more tokens. Over a cohort, each weight is therefore multiplied by its subject's number of
tokens. That gives its *share*, which is 1 where attention is even.

Every mean is over only the subjects who have the tokens concerned, and is NaN if nobody has. So the result does not
confuse attention with how often a time is observed, or with how many visits a subject has.
"""

from dataclasses import dataclass, replace

import numpy as np

from .inspected import MOST_IN_A_HEATMAP, AttentionHead, Inspected, Windows
from .peaks import highest_window


@dataclass(frozen=True, eq=False)
class AttentionMaps:
    """Mean shares of attention, by the columns of ``windows``."""

    windows: Windows
    matrices: np.ndarray
    """The mean shares, as blocks × heads × query columns × key columns."""
    counts: np.ndarray
    """The number of pairs of tokens behind each mean, as query columns × key columns."""
    received: np.ndarray
    """The share that a subject's tokens receive from its visits, over all blocks and heads: subjects × key columns."""
    is_across_inputs: bool
    """Whether visits attend to other variables and to the covariates too."""

    def most_attended(self, head: AttentionHead, variable: int) -> int:
        """The window of this variable to which its own visits attend most, on average over the attending windows."""
        columns = self.windows.of_variable(variable)
        among_visits = self.matrices[head][columns, columns]
        n_attending = np.sum(~np.isnan(among_visits), axis=0)
        means = np.nansum(among_visits, axis=0) / n_attending.clip(min=1)
        n_subjects = np.sum(~np.isnan(self.received[:, columns]), axis=0)
        return highest_window(means, n_subjects)


def cohort_attention(inspected: Inspected, most_windows: int = MOST_IN_A_HEATMAP) -> AttentionMaps:
    """The attention of all the inspected subjects."""
    n_blocks, n_heads = inspected.blocks_and_heads
    windows = inspected.windows(most_windows)
    n_columns = windows.n_columns
    n_entries = n_columns * n_columns  # of one head's matrix, which is held flat until the end

    totals = np.zeros((n_blocks, n_heads, n_entries))
    counts = np.zeros(n_entries)
    received = np.full((len(inspected.cohort), n_columns), np.nan)
    for pairs in inspected.token_pairs(windows):
        entry = pairs.query_column * n_columns + pairs.key_column
        reached = slice(entry.min(), entry.max() + 1)  # one variable of many reaches only a small part
        entry -= reached.start
        counts[reached] += np.bincount(entry, weights=pairs.key_portion)
        for block, head in np.ndindex(n_blocks, n_heads):
            totals[block, head, reached] += np.bincount(entry, weights=pairs.shares[block, head] * pairs.key_portion)
        pairs.note_received(received, windows)

    means = totals / np.where(counts > 0, counts, np.nan)
    matrices = means.reshape(n_blocks, n_heads, n_columns, n_columns)
    count_matrix = counts.reshape(n_columns, n_columns)
    return AttentionMaps(windows, matrices, count_matrix, received, inspected.attends_across_inputs)


def subject_attention(subject: Inspected) -> AttentionMaps:
    """The attention of a single subject, whose ``matrices`` hold the weights themselves in place of shares.

    Visits in one window are averaged as queries and added as keys, so that each row still sums to one.
    """
    attention = cohort_attention(subject)
    pairs_in_row = attention.counts.sum(axis=1, keepdims=True)
    fraction_of_keys = attention.counts / np.where(pairs_in_row > 0, pairs_in_row, np.nan)
    return replace(attention, matrices=attention.matrices * fraction_of_keys)

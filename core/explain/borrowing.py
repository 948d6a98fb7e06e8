"""IDAT's inter-sample attention: whom a subject borrows from.

A fitted model keeps some of its training subjects, the *reference subjects*. Each token of a new subject attends to
itself, and to the reference subjects' tokens of the same variable and grid time. Those who get weight are its
*lenders*.
"""

from dataclasses import dataclass

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.labels import label_order
from ..methods.idat.tracing import SELF
from .idat import InspectedIDAT
from .inspected import AttentionHead


@dataclass(frozen=True, eq=False)
class Borrowing:
    """The weights that one subject's tokens of one variable give to themselves and to the reference subjects."""

    times: np.ndarray
    """The grid time of each of those tokens."""
    weights: np.ndarray
    """The weights, as blocks × heads × times × (1 + reference subjects).

    On the last axis, index 0 is the subject itself. A reference subject who was not seen at that time has NaN.
    """

    @property
    def available(self) -> np.ndarray:
        """How many subjects can be reached at each time, the subject included."""
        return np.sum(~np.isnan(self.weights[0, 0]), axis=1)

    def effective_number(self, head: AttentionHead) -> np.ndarray:
        """The effective number of subjects at each time: 1/Σw², where w are the weights, the subject's own included.

        By Lemma 9 of the IDAT paper, averaging divides the variance of the noise by this number.
        """
        return 1 / np.nansum(self.weights[head] ** 2, axis=1)

    def lenders(self, head: AttentionHead, most: int) -> np.ndarray:
        """The positions of the reference subjects with the most weight over all times, heaviest first."""
        totals = np.nansum(self.weights[head][:, 1:], axis=0)
        heaviest_first = np.argsort(-totals, kind="stable")
        n_lenders = min(most, np.count_nonzero(totals))
        return heaviest_first[:n_lenders]


def borrowing(subject: InspectedIDAT, variable: int) -> Borrowing:
    """The borrowing of a single subject, under a model that has inter-sample attention."""
    network = subject.idat.network
    assert subject.idat.reference is not None
    reference = network.filled(subject.idat.reference)
    (trace,) = subject.traces()

    grid = np.array(subject.tokenizer.grid)
    variable_of_token, point_of_token = np.divmod(trace.tokens.slot, len(grid))
    own_tokens = np.flatnonzero(variable_of_token == variable)

    shape = (network.settings.blocks, network.settings.heads, len(own_tokens), 1 + reference.n_subjects)
    weights = np.full(shape, np.nan)
    for block in range(network.settings.blocks):
        pairs = trace.over_subjects(block)
        is_own = np.isin(pairs.query, own_tokens)
        rows = np.searchsorted(own_tokens, pairs.query[is_own])
        keys = pairs.key[is_own]
        columns = np.where(keys == SELF, 0, 1 + reference.subject[keys])
        weights[block][:, rows, columns] = pairs.weight[is_own].T  # heads × pairs
    return Borrowing(grid[point_of_token[own_tokens]], weights)


def reference_subjects(inspected: InspectedIDAT, fitted: Cohort) -> Cohort:
    """The model's reference subjects, with their ids and outcomes, from the subjects that it was fitted to."""
    in_order_of_id = label_order(fitted.ids)
    return fitted[in_order_of_id[inspected.idat.reference_rows]]

"""Inter-sample attention: whom a subject borrows from."""

from dataclasses import dataclass

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.labels import label_order
from ..methods.idat.tracing import SELF
from .subjects import Inspected


@dataclass(frozen=True, eq=False)
class Borrowing:
    times: np.ndarray
    """The grid times of the subject's tokens of one variable."""
    weights: np.ndarray
    """Blocks × heads × times × (itself, then the reference subjects). NaN for those not seen at that time."""

    def effective_number(self, block: int, head: int) -> np.ndarray:
        """1/Σw² at each time, the subject included: the factor by which Lemma 9 divides the variance."""
        return 1 / np.nansum(self.weights[block, head] ** 2, axis=1)

    @property
    def available(self) -> np.ndarray:
        return np.sum(~np.isnan(self.weights[0, 0]), axis=1)

    def lenders(self, block: int, head: int, most: int) -> np.ndarray:
        """The reference subjects with the most weight in all, heaviest first."""
        totals = np.nansum(self.weights[block, head, :, 1:], axis=0)
        return np.argsort(-totals, kind="stable")[: min(most, np.count_nonzero(totals))]


def borrowing(subject: Inspected, variable: int) -> Borrowing:
    network, grid, (trace,) = subject.idat.network, np.array(subject.tokenizer.grid), subject.traces()
    assert subject.idat.reference is not None
    reference, own = (
        network.filled(subject.idat.reference),
        np.flatnonzero(trace.tokens.slot // len(grid) == variable),
    )
    weights = np.full((network.settings.blocks, network.settings.heads, len(own), 1 + reference.n_subjects), np.nan)
    for block, table in enumerate(weights):
        pairs = trace.over_subjects(block)
        kept, lender = np.isin(pairs.query, own), np.where(pairs.key == SELF, 0, 1 + reference.subject[pairs.key])
        table[:, np.searchsorted(own, pairs.query[kept]), lender[kept]] = pairs.weight[kept].T
    return Borrowing(grid[trace.tokens.slot[own] % len(grid)], weights)


def reference_subjects(inspected: Inspected, fitted: Cohort) -> Cohort:
    """The model's reference subjects, with their ids and outcomes, from the subjects that it was fitted to."""
    return fitted[label_order(fitted.ids)[inspected.idat.reference_rows]]

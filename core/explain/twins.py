"""What borrowing from other subjects gains or costs: two runs that differ only in inter-sample attention."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..cohort.cohort import Cohort
from ..cohort.groups import FEW_TEST_SUBJECTS, by_visits, thirds
from ..cohort.outcomes import Classes, HeldOut
from ..support.estimate import Estimate, mean_with_interval
from ..support.text import joined


def matched_labels(labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The same subjects' ``others`` clusters, renumbered to agree with ``labels`` for as many subjects as can be."""
    size = max(labels.max(), others.max())
    shared = np.zeros((size, size))
    np.add.at(shared, (others - 1, labels - 1), 1)
    partner = linear_sum_assignment(shared, maximize=True)[1]
    return partner[others - 1] + 1


def paired_differences(test: Cohort, with_it: HeldOut, without: HeldOut, labels: np.ndarray) -> dict[str, Estimate]:
    """The test loss with inter-sample attention, minus without: for all, then for groups that are large enough.

    ``labels`` are the clusters of the test subjects.
    """
    differences = with_it.paired_losses(without)
    groups = by_visits(test.visit_counts) | {f"Cluster {label}": labels == label for label in np.unique(labels)}
    if isinstance(test.outcome_kind, Classes):
        groups |= {f"Class {label}": test.outcome == label for label in np.unique(np.asarray(test.outcome))}
    else:
        groups |= thirds(np.asarray(test.outcome), "outcomes")
    parts = {name: differences[mask] for name, mask in groups.items() if FEW_TEST_SUBJECTS <= mask.sum() < len(mask)}
    return {name: mean_with_interval(part) for name, part in ({"All": differences} | parts).items()}


def verdict(differences: dict[str, Estimate], loss: str, too_few: str | None) -> str:
    overall = differences["All"]
    change = overall.describe()
    if too_few:
        return f"Inter-sample attention changes the test {loss} by {change}, on {too_few} to tell if it helps."
    finding = (
        "it helps"
        if overall.is_clearly_below(0)
        else "it hurts"
        if overall.is_clearly_above(0)
        else "no clear difference"
    )
    sentence = f"Inter-sample attention changes the test {loss} by {change}: {finding}."
    if hurt := [
        name.lower() for name, estimate in differences.items() if name != "All" and estimate.is_clearly_above(0)
    ]:
        sentence += f" It may hurt in {'this group' if len(hurt) == 1 else 'these groups'}: {joined(hurt)}."
    return sentence

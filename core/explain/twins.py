"""What a part of a model gains or costs, by comparison with a model that lacks it.

*Twins* are two runs with the same data, split, settings and seed, of which only one has inter-sample attention.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..cohort.cohort import Cohort
from ..cohort.groups import FEW_TEST_SUBJECTS, by_visits, thirds
from ..cohort.outcomes import HeldOut
from ..support.estimate import Estimate
from ..support.text import joined

_EVERYONE = "All"
"""The name of the group of all test subjects."""


def matched_labels(labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Renumber ``others`` to agree with ``labels`` for as many subjects as possible.

    Both are the same subjects' clusters, counted from 1.
    """
    n_clusters = max(labels.max(), others.max())
    overlap = np.zeros((n_clusters, n_clusters))  # the clusters of others × those of labels
    np.add.at(overlap, (others - 1, labels - 1), 1)
    _, partner = linear_sum_assignment(overlap, maximize=True)
    return partner[others - 1] + 1


def paired_differences(test: Cohort, with_it: HeldOut, without: HeldOut, labels: np.ndarray) -> dict[str, Estimate]:
    """The mean test loss with the part, minus that without: for everyone, and then by group.

    The groups are by number of visits, by cluster and by outcome, and small ones are left out. ``test`` has the subject
    of each held-out row, and ``labels`` that subject's cluster.
    """
    by_outcome = test.outcome_kind.pick(regression=_by_third, classification=_by_class, survival=_not_by_events)
    groups = by_visits(test.visit_counts) | _by_cluster(labels) | by_outcome(np.asarray(test.outcome))

    estimates = {_EVERYONE: with_it.loss_minus(without)}
    for name, is_member in groups.items():
        members = with_it[is_member]
        if FEW_TEST_SUBJECTS <= members.n_subjects < with_it.n_subjects and members.can_be_scored:
            estimates[name] = members.loss_minus(without[is_member])
    return estimates


def verdict(differences: dict[str, Estimate], part: str, loss: str, too_few: str | None) -> str:
    """What the ``paired_differences`` show of this ``part``. ``too_few`` says what the test set lacks, if anything."""
    overall = differences[_EVERYONE]
    change = f"{part.capitalize()} changes the test {loss} by {overall.describe()}"
    if too_few:
        return f"{change}, on {too_few} to tell if it helps."

    if overall.is_clearly_below(0):
        sentence = f"{change}: it helps."
    elif overall.is_clearly_above(0):
        sentence = f"{change}: it hurts."
    else:
        sentence = f"{change}: no clear difference."

    groups = [name for name in differences if name != _EVERYONE]
    harmed_groups = [name.lower() for name in groups if differences[name].is_clearly_above(0)]
    if harmed_groups:
        these = "this group" if len(harmed_groups) == 1 else "these groups"
        sentence += f" It may hurt in {these}: {joined(harmed_groups)}."
    return sentence


def _by_cluster(labels: np.ndarray) -> dict[str, np.ndarray]:
    return {f"Cluster {label}": labels == label for label in np.unique(labels)}


def _by_class(outcome: np.ndarray) -> dict[str, np.ndarray]:
    return {f"Class {label}": outcome == label for label in np.unique(outcome)}


def _not_by_events(outcome: np.ndarray) -> dict[str, np.ndarray]:
    """Censoring hides who belongs to such groups."""
    return {}


def _by_third(outcome: np.ndarray) -> dict[str, np.ndarray]:
    return thirds(outcome, "outcomes")

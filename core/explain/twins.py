"""What borrowing from other subjects gains or costs: two runs that differ only in inter-sample attention."""

from dataclasses import asdict

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..cohort.groups import by_visits, thirds
from ..evaluation.report import FEW_TEST_SUBJECTS, describe
from ..jobs.opened_run import OpenedRun
from ..support.estimate import Estimate, mean_with_interval
from ..support.text import joined


def matched_labels(labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The same subjects' ``others`` clusters, renumbered to agree with ``labels`` for as many subjects as can be."""
    size = max(labels.max(), others.max())
    shared = np.zeros((size, size))
    np.add.at(shared, (others - 1, labels - 1), 1)
    partner = linear_sum_assignment(shared, maximize=True)[1]
    return partner[others - 1] + 1


def paired_differences(with_it: OpenedRun, without: OpenedRun, layer: int, k: int | None) -> dict[str, Estimate]:
    """The test loss with it, minus without: for all test subjects, then for groups of them that are large enough.

    The clusters are those of the run with it, at this layer. A ``k`` of None leaves their number to the test.
    """
    differences = with_it.test_losses - without.test_losses
    test = with_it.everyone.only(np.flatnonzero(with_it.predictions["subset"] == "test"))
    visits, labels = test.cohort.visit_counts, with_it.clustering(layer, k).labels(test.embeddings()[layer])
    groups = by_visits(visits) | {f"Cluster {label}": labels == label for label in np.unique(labels)}
    if test.cohort.has_classes:
        groups |= {
            f"Class {label}": test.cohort.outcome == label for label in np.unique(np.asarray(test.cohort.outcome))
        }
    else:
        groups |= thirds(np.asarray(test.cohort.outcome), "outcomes")
    parts = {name: differences[mask] for name, mask in groups.items() if FEW_TEST_SUBJECTS <= mask.sum() < len(mask)}
    return {name: mean_with_interval(part) for name, part in ({"All": differences} | parts).items()}


def verdict(differences: dict[str, Estimate], loss: str, too_few: str | None) -> str:
    overall = differences["All"]
    change = describe(asdict(overall))
    if too_few:
        return f"Inter-sample attention changes the test {loss} by {change}, on {too_few} to tell if it helps."
    finding = "it helps" if overall.high < 0 else "it hurts" if overall.low > 0 else "no clear difference"
    sentence = f"Inter-sample attention changes the test {loss} by {change}: {finding}."
    if hurt := [name.lower() for name, estimate in differences.items() if name != "All" and estimate.low > 0]:
        sentence += f" It may hurt in {'this group' if len(hurt) == 1 else 'these groups'}: {joined(hurt)}."
    return sentence

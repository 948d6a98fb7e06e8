"""The AUC and F1, each with a 95% confidence interval over the test subjects. scikit-learn gives no intervals."""

import numpy as np
import scipy

from ...support.estimate import NORMAL_QUANTILE, UNKNOWN, Estimate, margin_of, proportion


def auc(codes: np.ndarray, probabilities: np.ndarray, clusters: np.ndarray | None = None) -> Estimate:
    """The mean of the classes' one-against-rest AUCs, with DeLong's interval on the logit scale."""
    n_classes = probabilities.shape[1]
    if len(np.unique(codes)) < n_classes:
        return UNKNOWN
    areas = []
    influence = np.zeros(len(codes))  # each subject's influence; the squares sum to the variance of the mean AUC
    for code in range(n_classes):
        is_member = codes == code
        placements = _placements(is_member, probabilities[:, code])
        area = placements[is_member].mean()
        areas.append(area)
        for side in (is_member, ~is_member):
            side_size = side.sum()
            influence[side] += (placements[side] - area) / np.sqrt(side_size * max(side_size - 1, 1)) / n_classes

    mean_area = float(np.mean(areas))
    if not 0 < mean_area < 1:
        # Perfect ranking leaves no variance to estimate. The bound comes from the smallest class: it is the
        # exact 95% lower limit for a proportion, when all of that class's subjects are ranked correctly.
        units = np.arange(len(codes)) if clusters is None else clusters
        bound = 0.025 ** (1 / min(len(np.unique(units[codes == code])) for code in range(n_classes)))
        if mean_area >= 1:
            return Estimate(mean_area, bound, 1.0)
        return Estimate(mean_area, 0.0, 1 - bound)

    log_odds = scipy.special.logit(mean_area)
    margin = NORMAL_QUANTILE * np.linalg.norm(influence) if clusters is None else margin_of(influence, clusters)
    margin /= mean_area * (1 - mean_area)
    low, high = scipy.special.expit([log_odds - margin, log_odds + margin])
    return Estimate(mean_area, float(low), float(high))


def _placements(is_member: np.ndarray, score: np.ndarray) -> np.ndarray:
    """DeLong's placements: for each subject, the share of the opposite class that it is ranked correctly against."""
    rank = scipy.stats.rankdata(score)
    placements = np.empty(len(score))
    others_below = rank[is_member] - scipy.stats.rankdata(score[is_member])
    placements[is_member] = others_below / np.sum(~is_member)
    members_below = rank[~is_member] - scipy.stats.rankdata(score[~is_member])
    placements[~is_member] = 1 - members_below / np.sum(is_member)
    return placements


def f1(is_positive: np.ndarray, is_called: np.ndarray, clusters: np.ndarray | None = None) -> Estimate:
    """F1 is 2J / (1 + J), where J is the share of hits among hits and errors. The interval is Wilson's for J."""
    is_hit = is_positive & is_called
    counts = is_positive | is_called
    share_of_hits = proportion(is_hit[counts], None if clusters is None else clusters[counts])
    return share_of_hits.transformed(lambda j: 2 * j / (1 + j))

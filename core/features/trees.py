"""The tree head: scikit-learn's histogram gradient boosting, with its trees copied into arrays.

The nodes of all trees are numbered in one sequence, and these arrays have an entry for each node:

* ``is_leaf``, and the ``value`` that a leaf adds to a subject's score;
* ``feature_idx`` and ``num_threshold``: a subject goes left if that feature is at most the threshold;
* ``missing_go_to_left``, for a subject whose feature is NaN;
* ``left`` and ``right``, the numbers of the node's children.

``roots`` is rounds × scores, and holds each tree's first node. ``start`` holds the scores before the first round.
``two_classes`` says that the one score is a log odds, and ``held_out_loss`` records the validation subjects' loss.
"""

from typing import TypeAlias

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from ..cohort.outcomes import HeldOut, OutcomeKind, Target
from ..support.archive import Arrays
from .head import Head, HeadFit, validation_mask, with_first_class

Booster: TypeAlias = HistGradientBoostingRegressor | HistGradientBoostingClassifier

_NODE_FIELDS = {
    "value": float,
    "num_threshold": float,
    "feature_idx": np.int64,
    "left": np.int64,
    "right": np.int64,
    "is_leaf": bool,
    "missing_go_to_left": bool,
}
_MOST_ROUNDS = 400
_SUBJECTS_AT_ONCE = 1_000
_GREATEST_DEPTH = 64
"""A depth that no real tree reaches. It ends the descent if a damaged file's nodes form a loop."""


class TreeHead(Head):
    """Gradient-boosted trees of six leaves. They take NaN for a feature that is unobserved."""

    def fit(self, x: np.ndarray, target: Target, seed: int) -> HeadFit:
        """Validation subjects choose the number of rounds, and then all subjects are fitted."""
        is_validation = validation_mask(target, seed)
        trial, columns = fit_booster(x[~is_validation], target[~is_validation], _MOST_ROUNDS, seed)
        staged_outputs = target.kind.pick(
            regression=HistGradientBoostingRegressor.staged_predict,
            classification=HistGradientBoostingClassifier.staged_predict_proba,
        )
        validation = target[is_validation]
        by_round = [HeldOut(validation, outputs) for outputs in staged_outputs(trial, x[is_validation][:, columns])]
        losses = np.array([held_out.losses.mean() for held_out in by_round])
        best = int(losses.argmin())

        booster, columns = fit_booster(x, target, rounds=best + 1, seed=seed)
        arrays = booster_as_arrays(booster, columns, target.kind)
        arrays["held_out_loss"] = np.array([losses[best]])
        return HeadFit(arrays, by_round[best])

    def scores(self, arrays: Arrays, x: np.ndarray) -> np.ndarray:
        parts = []
        for rows in np.split(x, range(_SUBJECTS_AT_ONCE, len(x), _SUBJECTS_AT_ONCE)):
            leaves = _leaves_reached(arrays, rows).reshape(len(rows), *arrays["roots"].shape)
            leaf_values = arrays["value"][leaves]  # subjects × rounds × scores
            parts.append(arrays["start"] + leaf_values.sum(axis=1))
        scores = np.concatenate(parts)
        if arrays["two_classes"][0]:
            return with_first_class(scores, axis=1)
        return scores

    def count_parameters(self, arrays: Arrays) -> int:
        return arrays["value"].size


def leaf_size(n_subjects: int) -> int:
    """The fewest subjects that a leaf may hold: one in fifty, but from 2 to 20."""
    return int(np.clip(n_subjects // 50, 2, 20))


def fit_booster(x: np.ndarray, target: Target, rounds: int, seed: int) -> tuple[Booster, np.ndarray]:
    """scikit-learn's fitted model, and the positions of the columns that it was given: those with any value."""
    columns = np.flatnonzero(~np.isnan(x).all(axis=0))
    booster_class = target.kind.pick(
        regression=HistGradientBoostingRegressor, classification=HistGradientBoostingClassifier
    )
    booster = booster_class(
        learning_rate=0.08,
        max_iter=rounds,
        max_leaf_nodes=6,
        min_samples_leaf=leaf_size(len(x)),
        max_features=0.3,
        max_bins=64,
        l2_regularization=1.0,
        early_stopping=False,
        random_state=seed,
    )
    return booster.fit(x[:, columns], target.values), columns


def booster_as_arrays(booster: Booster, columns: np.ndarray, kind: OutcomeKind) -> Arrays:
    """The arrays that this module's docstring lists, from what ``fit_booster`` returned."""
    # These two fields are private, and scikit-learn has no public way to read these trees. They allow a model file
    # without pickle. GradientBoostingRegressor does show its trees, but it refuses NaN, and on one core 400 rounds
    # on 101 columns take it 1.5 s against 0.5 s for 500 subjects, and 17 s against 1.2 s for 5,000 (version 1.9.1).
    # Saved models do not depend on the fields, and tests/features/test_trees.py fails if their meaning changes.
    trees = [tree.nodes for trees_of_round in booster._predictors for tree in trees_of_round]
    start = booster._baseline_prediction[0]

    nodes = np.concatenate(trees)
    arrays: Arrays = {name: nodes[name].astype(dtype) for name, dtype in _NODE_FIELDS.items()}
    arrays["feature_idx"] = columns[arrays["feature_idx"]]

    # scikit-learn numbers the nodes of each tree from 0.
    sizes = np.array([len(tree) for tree in trees])
    roots = np.cumsum(sizes) - sizes
    root_of_node = np.repeat(roots, sizes)
    arrays["left"] += root_of_node
    arrays["right"] += root_of_node

    arrays["roots"] = roots.reshape(-1, booster.n_trees_per_iteration_)
    arrays["start"] = start
    arrays["two_classes"] = np.array([booster.n_trees_per_iteration_ < kind.n_scores])
    return arrays


def _leaves_reached(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """Subjects × trees: the leaf at which each subject ends. All descend together, one level at a time."""
    node = np.tile(arrays["roots"].ravel(), (len(x), 1))
    for _ in range(_GREATEST_DEPTH):
        is_leaf = arrays["is_leaf"][node]
        if is_leaf.all():
            break
        feature = np.take_along_axis(x, arrays["feature_idx"][node], axis=1)
        is_low = feature <= arrays["num_threshold"][node]
        goes_left = np.where(np.isnan(feature), arrays["missing_go_to_left"][node], is_low)
        child = np.where(goes_left, arrays["left"][node], arrays["right"][node])
        node = np.where(is_leaf, node, child)
    return node

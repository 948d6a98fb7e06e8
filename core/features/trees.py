"""scikit-learn's gradient boosting as a head. Its trees are copied into arrays, since model files hold no pickle."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from ..cohort.outcomes import HeldOut, Target
from ..support.archive import Arrays
from .heads import Fit, Head, against_first_class, validation_mask

_FIELDS = {
    "value": float,
    "num_threshold": float,
    "feature_idx": np.int64,
    "left": np.int64,
    "right": np.int64,
    "is_leaf": bool,
    "missing_go_to_left": bool,
}
_MOST_ROUNDS = 400
_ROWS_AT_ONCE = 1_000


def leaf_size(subjects: int) -> int:
    return int(np.clip(subjects // 50, 2, 20))


def fit_trees(x: np.ndarray, target: Target, rounds: int, seed: int) -> tuple[Any, np.ndarray]:
    """The model, and the columns that it was given: those with a value."""
    columns = ~np.isnan(x).all(axis=0)
    boosting = target.kind.pick(regression=HistGradientBoostingRegressor, classification=HistGradientBoostingClassifier)
    model = boosting(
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
    return model.fit(x[:, columns], target.values), np.flatnonzero(columns)


def _fit(x: np.ndarray, target: Target, seed: int) -> Fit:
    """Validation subjects choose the number of rounds, and then all subjects are fitted."""
    held = validation_mask(target, seed)
    trial, columns = fit_trees(x[~held], target[~held], _MOST_ROUNDS, seed)
    by_round = getattr(trial, target.kind.pick(regression="staged_predict", classification="staged_predict_proba"))
    stages = [HeldOut(target[held], outputs) for outputs in by_round(x[held][:, columns])]
    losses = np.array([stage.losses.mean() for stage in stages])
    best = int(losses.argmin())
    state = as_arrays(*fit_trees(x, target, best + 1, seed)) | {"held_out_loss": losses[[best]]}
    return state, stages[best]


def as_arrays(model: Any, columns: np.ndarray) -> Arrays:
    trees = [tree.nodes for one_round in model._predictors for tree in one_round]
    sizes = np.array([len(nodes) for nodes in trees])
    roots, nodes = np.cumsum(sizes) - sizes, np.concatenate(trees)
    arrays: Arrays = {name: nodes[name].astype(kind) for name, kind in _FIELDS.items()}
    for side in ("left", "right"):
        arrays[side] += np.repeat(roots, sizes)
    return arrays | {
        "feature_idx": columns[arrays["feature_idx"]],
        "roots": roots.reshape(len(model._predictors), -1),
        "start": model._baseline_prediction[0],
        "two_classes": np.array([len(getattr(model, "classes_", [])) == 2]),
    }


def _scores(state: Arrays, x: np.ndarray) -> np.ndarray:
    parts = []
    for rows in np.split(x, range(_ROWS_AT_ONCE, len(x), _ROWS_AT_ONCE)):
        node = np.tile(state["roots"].ravel(), (len(rows), 1))
        for _ in range(64):  # deeper than any tree, and finite for a damaged file
            if (is_leaf := state["is_leaf"][node]).all():
                break
            cell = np.take_along_axis(rows, state["feature_idx"][node], axis=1)
            left = np.where(np.isnan(cell), state["missing_go_to_left"][node], cell <= state["num_threshold"][node])
            node = np.where(is_leaf, node, np.where(left, state["left"][node], state["right"][node]))
        parts.append(state["start"] + state["value"][node].reshape(len(rows), *state["roots"].shape).sum(axis=1))
    return against_first_class(np.concatenate(parts), 1) if state["two_classes"][0] else np.concatenate(parts)


TREES = Head(_fit, _scores, ("value",))

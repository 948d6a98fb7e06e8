"""Gradient-boosted trees from XGBoost, LightGBM and CatBoost. Validation subjects stop them early.

Their trees are shallow, as suits a few hundred noisy subjects.
"""

from dataclasses import dataclass

from ...features.trees import leaf_size
from .library import Library, TrainedModel, TrainingTables

_MOST_ROUNDS = 1_500
_PATIENCE = 50
"""The number of rounds without a lower validation loss after which boosting stops."""
_LEARNING_RATE = 0.06
_BINS = 64
_SHARE_OF_SUBJECTS = 0.7
"""The share of the subjects on which each tree is grown."""
_SHARE_OF_COLUMNS = 0.4
"""The share of the columns among which each split chooses."""
_TOO_FEW_TO_SUBSAMPLE = 20


@dataclass(eq=False, repr=False, kw_only=True)
class _Booster(Library):
    """Boosted trees. They can split on NaN, so the grid's gaps are left unless an imputation is chosen."""

    takes_nan = True

    imputation: str | None = None


class XGBoost(_Booster):
    """Trees of depth 3."""

    name = "xgboost"

    def train(self, tables: TrainingTables) -> TrainedModel:
        import xgboost

        model_class = self.kind.pick(regression=xgboost.XGBRegressor, classification=xgboost.XGBClassifier)
        model = model_class(
            n_estimators=_MOST_ROUNDS,
            early_stopping_rounds=_PATIENCE,
            learning_rate=_LEARNING_RATE,
            max_depth=3,
            # A leaf's weight is a count of subjects only under squared error.
            min_child_weight=self.kind.pick(regression=leaf_size(len(tables.x)) / 2, classification=1),
            subsample=_SHARE_OF_SUBJECTS,
            colsample_bynode=_SHARE_OF_COLUMNS,
            max_bin=_BINS,
            n_jobs=tables.openmp_threads,
            random_state=self.seed,
        )
        model.fit(tables.x, tables.y, eval_set=[(tables.x_validation, tables.y_validation)], verbose=False)
        trees_as_text = model.get_booster()[: model.best_iteration + 1].get_dump()
        n_leaves = sum(tree.count("leaf") for tree in trees_as_text)
        return TrainedModel(self.kind.predictor(model), n_leaves)


class LightGBM(_Booster):
    """Trees of six leaves, grown leaf by leaf."""

    name = "lightgbm"

    def train(self, tables: TrainingTables) -> TrainedModel:
        import lightgbm

        model_class = self.kind.pick(regression=lightgbm.LGBMRegressor, classification=lightgbm.LGBMClassifier)
        model = model_class(
            n_estimators=_MOST_ROUNDS,
            learning_rate=_LEARNING_RATE,
            num_leaves=6,
            min_child_samples=leaf_size(len(tables.x)),
            subsample=_SHARE_OF_SUBJECTS if len(tables.x) > _TOO_FEW_TO_SUBSAMPLE else 1.0,
            subsample_freq=1,
            colsample_bynode=_SHARE_OF_COLUMNS,
            max_bin=_BINS,
            n_jobs=tables.openmp_threads,
            random_state=self.seed % 2**31,  # its seed is a signed 32-bit integer
            verbose=-1,
        )
        stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
        model.fit(tables.x, tables.y, eval_set=[(tables.x_validation, tables.y_validation)], callbacks=[stop])
        n_leaves = sum(tree["num_leaves"] for tree in model.booster_.dump_model()["tree_info"])
        return TrainedModel(self.kind.predictor(model), n_leaves)


class CatBoost(_Booster):
    """Symmetric trees of depth 4."""

    name = "catboost"

    def train(self, tables: TrainingTables) -> TrainedModel:
        import catboost

        model_class = self.kind.pick(regression=catboost.CatBoostRegressor, classification=catboost.CatBoostClassifier)
        model = model_class(
            iterations=_MOST_ROUNDS,
            early_stopping_rounds=_PATIENCE,
            learning_rate=_LEARNING_RATE,
            depth=4,
            border_count=_BINS,
            thread_count=tables.threads,
            random_seed=self.seed,
            verbose=False,
            allow_writing_files=False,
        )
        model.fit(tables.x, tables.y, eval_set=(tables.x_validation, tables.y_validation))
        n_leaves = int(model.get_tree_leaf_counts().sum())
        return TrainedModel(self.kind.predictor(model), n_leaves)

"""XGBoost, LightGBM and CatBoost, on the grid with NaN for unobserved. Validation subjects stop them early."""

from dataclasses import dataclass

from ...features.trees import leaf_size
from .library import Library, Split, Trained

_MOST_ROUNDS, _PATIENCE, _RATE = 1_500, 50, 0.06


@dataclass(eq=False, repr=False, kw_only=True)
class _Booster(Library):
    """Shallow trees on a share of the columns, as suits a few hundred noisy subjects."""

    _takes_nan = True

    imputation: str | None = None
    grid: int | None = None
    random_state: int = 0


class XGBoost(_Booster):
    name = "xgboost"

    def _train(self, split: Split) -> Trained:
        import xgboost

        model = (split.kind.pick(regression=xgboost.XGBRegressor, classification=xgboost.XGBClassifier))(
            n_estimators=_MOST_ROUNDS,
            early_stopping_rounds=_PATIENCE,
            learning_rate=_RATE,
            max_depth=3,
            min_child_weight=split.kind.pick(regression=leaf_size(len(split.x)) / 2, classification=1),
            subsample=0.7,
            colsample_bynode=0.4,
            max_bin=64,
            n_jobs=split.threads,
            random_state=split.seed,
        )
        model.fit(split.x, split.y, eval_set=[(split.x_validation, split.y_validation)], verbose=False)
        leaves = sum(tree.count("leaf") for tree in model.get_booster()[: model.best_iteration + 1].get_dump())
        return Trained(split.predictor(model), leaves)


class LightGBM(_Booster):
    name = "lightgbm"

    def _train(self, split: Split) -> Trained:
        import lightgbm

        model = (split.kind.pick(regression=lightgbm.LGBMRegressor, classification=lightgbm.LGBMClassifier))(
            n_estimators=_MOST_ROUNDS,
            learning_rate=_RATE,
            num_leaves=6,
            min_child_samples=leaf_size(len(split.x)),
            subsample=0.7 if len(split.x) > 20 else 1.0,
            subsample_freq=1,
            colsample_bynode=0.4,
            max_bin=64,
            n_jobs=split.threads,
            random_state=split.seed % 2**31,
            verbose=-1,
        )
        stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
        model.fit(split.x, split.y, eval_set=[(split.x_validation, split.y_validation)], callbacks=[stop])
        leaves = sum(tree["num_leaves"] for tree in model.booster_.dump_model()["tree_info"])
        return Trained(split.predictor(model), leaves)


class CatBoost(_Booster):
    name = "catboost"

    def _train(self, split: Split) -> Trained:
        import catboost

        model = (split.kind.pick(regression=catboost.CatBoostRegressor, classification=catboost.CatBoostClassifier))(
            iterations=_MOST_ROUNDS,
            early_stopping_rounds=_PATIENCE,
            learning_rate=_RATE,
            depth=4,
            border_count=64,
            thread_count=split.threads,
            random_seed=split.seed,
            verbose=False,
            allow_writing_files=False,
        )
        model.fit(split.x, split.y, eval_set=(split.x_validation, split.y_validation))
        return Trained(split.predictor(model), int(model.get_tree_leaf_counts().sum()))

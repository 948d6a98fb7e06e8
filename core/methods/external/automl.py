"""AutoGluon's ensemble, and TabPFN's pretrained transformer."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ...support.errors import IDATLabError, Range
from ...support.text import quote
from .library import Library, Split, Trained, as_frame

_HUB = "hub"
_MOST_CONTEXT = 10_000


class AutoGluon(Library):
    _family, _takes_nan, _grids = "autogluon", True, (16, 3)

    def __init__(
        self, *, imputation: str | None = None, grid: int | None = None, time_limit: int = 60, random_state: int = 0
    ) -> None:
        self.imputation = imputation
        self.grid = grid
        self.time_limit = time_limit
        self.random_state = random_state

    def _check_settings(self) -> None:
        super()._check_settings()
        Range(5, 86_400, whole=True).check("time_limit, in seconds a grid,", self.time_limit)

    def _train(self, split: Split) -> Trained:
        from autogluon.tabular import TabularPredictor

        folder = tempfile.TemporaryDirectory(prefix="idatlab-")
        task = {0: "regression", 2: "binary"}.get(split.n_classes, "multiclass")
        predictor = TabularPredictor(
            "y",
            task,
            "log_loss" if split.n_classes else "mean_squared_error",
            path=str(Path(folder.name, "models")),
            verbosity=0,
            learner_kwargs={"random_state": split.seed, "label_count_threshold": 1},
        )
        predictor.fit(
            as_frame(split.x).assign(y=split.y),
            tuning_data=as_frame(split.x_validation).assign(y=split.y_validation),
            time_limit=self.time_limit,
            # Its default portfolio, less fastai's network, which would pin torch, and with its linear model.
            hyperparameters={
                "GBM": [{"extra_trees": True}, {}],
                **{name: {} for name in ("CAT", "XGB", "LR", "NN_TORCH", "XT", "RF")},
            },
            num_cpus=1 if split.threads == 1 else "auto",
            num_gpus=0,
        )

        def predict(rows: np.ndarray, _keep: Any = folder) -> Any:
            """Its models are files, which go when this function does."""
            return split.predictor(predictor)(as_frame(rows))

        return Trained(predict, 0)


class TabPFN(Library):
    """``weights`` is a checkpoint's path, or "hub" to let the library download version 2."""

    _family, _takes_nan = "tabpfn", True

    def __init__(
        self,
        *,
        weights: str | None = None,
        imputation: str | None = None,
        grid: int | None = None,
        device: str = "auto",
        random_state: int = 0,
    ) -> None:
        self.weights = weights
        self.imputation = imputation
        self.grid = grid
        self.device = device
        self.random_state = random_state

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.weights is None:
            raise IDATLabError(
                "TabPFN needs pretrained weights, and none are downloaded unasked. Set weights to the path of a "
                f"checkpoint, or to {_HUB} to download version 2 from Hugging Face."
            )
        if self.weights != _HUB and not Path(str(self.weights)).is_file():
            raise IDATLabError(f"TabPFN's weights, {quote(self.weights)}, are no file. Give a full path, or {_HUB}.")

    def _train(self, split: Split) -> Trained:
        import tabpfn
        from tabpfn.constants import ModelVersion

        kind = tabpfn.TabPFNClassifier if split.n_classes else tabpfn.TabPFNRegressor
        options = {"device": self.device, "random_state": split.seed, "ignore_pretraining_limits": True}
        if self.weights == _HUB:  # the library's default is a later version, whose licence forbids commercial use
            model = kind.create_default_for_version(ModelVersion.V2, **options)
        else:
            model = kind(model_path=str(Path(str(self.weights)).resolve()), **options)
        context = np.random.default_rng(split.seed).permutation(len(split.y))[:_MOST_CONTEXT]
        model.fit(split.x[context], split.y[context])
        parameters = sum(p.numel() for network in model.models_ for p in network.parameters())
        return Trained(split.predictor(model), parameters)

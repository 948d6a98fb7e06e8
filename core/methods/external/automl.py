"""AutoGluon's ensemble, and TabPFN's pretrained transformer."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...support.errors import IDATLabError, Range
from ...support.text import quote
from .library import Library, Split, Trained, as_frame

_HUB = "hub"
_MOST_CONTEXT = 10_000


@dataclass(eq=False, repr=False, kw_only=True)
class AutoGluon(Library):
    name = "autogluon"
    _takes_nan = True
    _grids = (16, 3)

    imputation: str | None = None
    grid: int | None = None
    time_limit: int = 60
    random_state: int = 0

    def check_settings(self) -> None:
        super().check_settings()
        Range(5, 86_400, whole=True).check("time_limit, in seconds a grid,", self.time_limit)

    def _train(self, split: Split) -> Trained:
        from autogluon.tabular import TabularPredictor

        folder = tempfile.TemporaryDirectory(prefix="idatlab-")
        task = split.kind.pick(
            regression="regression", classification="binary" if split.kind.n_scores == 2 else "multiclass"
        )
        predictor = TabularPredictor(
            "y",
            task,
            split.kind.pick(regression="mean_squared_error", classification="log_loss"),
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


@dataclass(eq=False, repr=False, kw_only=True)
class TabPFN(Library):
    """``weights`` is a checkpoint's path, or "hub" to let the library download version 2."""

    name = "tabpfn"
    _takes_nan = True

    weights: str | None = None
    imputation: str | None = None
    grid: int | None = None
    device: str = "auto"
    random_state: int = 0

    def check_settings(self) -> None:
        super().check_settings()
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

        kind = split.kind.pick(regression=tabpfn.TabPFNRegressor, classification=tabpfn.TabPFNClassifier)
        options = {"device": self.device, "random_state": split.seed, "ignore_pretraining_limits": True}
        if self.weights == _HUB:  # the library's default is a later version, whose licence forbids commercial use
            model = kind.create_default_for_version(ModelVersion.V2, **options)
        else:
            model = kind(model_path=str(Path(str(self.weights)).resolve()), **options)
        context = np.random.default_rng(split.seed).permutation(len(split.y))[:_MOST_CONTEXT]
        model.fit(split.x[context], split.y[context])
        parameters = sum(p.numel() for network in model.models_ for p in network.parameters())
        return Trained(split.predictor(model), parameters)

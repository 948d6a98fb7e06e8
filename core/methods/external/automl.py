"""Two methods that need no tuning: AutoGluon's automatic ensemble, and TabPFN's pretrained transformer."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...support.errors import IDATLabError, Range
from ...support.text import quote
from .library import Library, TrainedModel, TrainingTables, as_frame

_HUB = "hub"
_MOST_CONTEXT_SUBJECTS = 10_000
"""The maximum size of TabPFN's *context*: the training subjects that it reads to predict, in place of training."""
_TABPFN_WIDTH = 192
"""The length of the vector that TabPFN makes of a table's cell, for choosing the device."""


@dataclass(eq=False, repr=False, kw_only=True)
class AutoGluon(Library):
    """A weighted ensemble of boosted trees, forests, a linear model and a network."""

    name = "autogluon"
    takes_nan = True
    grid_sizes = (16, 3)

    imputation: str | None = None
    time_limit: int = 60
    """The time limit in seconds, for each grid that is tried."""

    def check_settings(self) -> None:
        super().check_settings()
        Range(5, 86_400, whole=True).check("time_limit, in seconds a grid,", self.time_limit)

    def train(self, tables: TrainingTables) -> TrainedModel:
        from autogluon.tabular import TabularPredictor

        folder = tempfile.TemporaryDirectory(prefix="idatlab-")
        problem_with_classes = "binary" if self.kind.n_scores == 2 else "multiclass"
        model = TabularPredictor(
            label="y",
            problem_type=self.kind.pick(regression="regression", classification=problem_with_classes),
            eval_metric=self.kind.pick(regression="mean_squared_error", classification="log_loss"),
            path=str(Path(folder.name, "models")),
            verbosity=0,
            learner_kwargs={"random_state": self.seed, "label_count_threshold": 1},
        )
        model.fit(
            as_frame(tables.x).assign(y=tables.y),
            tuning_data=as_frame(tables.x_validation).assign(y=tables.y_validation),
            time_limit=self.time_limit,
            # Its default portfolio, less fastai's network, which would pin torch, and with its linear model.
            hyperparameters={
                "GBM": [{"extra_trees": True}, {}],
                "CAT": {},
                "XGB": {},
                "LR": {},
                "NN_TORCH": {},
                "XT": {},
                "RF": {},
            },
            num_cpus=1 if tables.openmp_threads == 1 else "auto",
            num_gpus=0,
        )
        # AutoGluon does not count its ensemble's parameters.
        return TrainedModel(_PredictorInFolder(self.kind.predictor(model), folder), n_parameters=0)


@dataclass(frozen=True)
class _PredictorInFolder:
    """AutoGluon's models are files. Their temporary folder is deleted once nothing refers to this object."""

    predict: Callable[[pd.DataFrame], ArrayLike]
    folder: tempfile.TemporaryDirectory

    def __call__(self, rows: np.ndarray) -> ArrayLike:
        return self.predict(as_frame(rows))


@dataclass(eq=False, repr=False, kw_only=True)
class TabPFN(Library):
    """A transformer that was pretrained on synthetic tables."""

    name = "tabpfn"
    takes_nan = True

    weights: str | None = None
    """The path of a checkpoint, or "hub" to let the library download version 2."""
    imputation: str | None = None
    device: str = "auto"

    def check_settings(self) -> None:
        from ...support.device import DEVICES, check_device  # imports torch

        super().check_settings()
        if self.device in DEVICES:  # any other, such as cuda:1, goes to TabPFN as it is
            check_device(self.device)
        if self.weights is None:
            raise IDATLabError(
                "TabPFN needs pretrained weights, and none are downloaded unasked. Set weights to the path of a "
                f"checkpoint, or to {_HUB} to download version 2 from Hugging Face."
            )
        if self.weights != _HUB and not Path(str(self.weights)).is_file():
            raise IDATLabError(f"TabPFN's weights, {quote(self.weights)}, are no file. Give a full path, or {_HUB}.")

    def train(self, tables: TrainingTables) -> TrainedModel:
        import tabpfn
        import torch
        from tabpfn.constants import ModelVersion

        from ...support.device import DEVICES, choose_device, releasing

        context = np.random.default_rng(self.seed).permutation(len(tables.y))[:_MOST_CONTEXT_SUBJECTS]
        step_size = tables.x[context].size * _TABPFN_WIDTH
        device = choose_device(self.device, step_size) if self.device in DEVICES else torch.device(self.device)
        model_class = self.kind.pick(regression=tabpfn.TabPFNRegressor, classification=tabpfn.TabPFNClassifier)
        options = {"device": str(device), "random_state": self.seed, "ignore_pretraining_limits": True}
        if self.weights == _HUB:  # the library's default is a later version, whose licence forbids commercial use
            model = model_class.create_default_for_version(ModelVersion.V2, **options)
        else:
            model = model_class(model_path=str(Path(str(self.weights)).resolve()), **options)

        with releasing(device):
            model.fit(tables.x[context], tables.y[context])
        n_weights = sum(weights.numel() for network in model.models_ for weights in network.parameters())
        return TrainedModel(self.kind.predictor(model), n_weights)

"""Neural networks for tables, on the imputed grid: six from the library deeptab, and TabNet."""

import math
import tempfile
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...support.errors import Range
from .library import Library, TrainedModel, TrainingTables, as_frame

_MANY_SUBJECTS = 3_000
"""The number of subjects from which batches hold 256 subjects instead of 64."""
_TARGET_STEPS = 1_200
"""The number of gradient steps that training aims for, from which the number of epochs follows."""
_PATIENCE_STEPS = 120
"""The approximate number of steps without a lower validation loss after which training stops."""
_TYPICAL_WIDTH = 32
"""The typical length of a column's token vector, for choosing the device and the number of threads."""


@dataclass(frozen=True)
class TrainingSchedule:
    """How long a network is trained."""

    batch_size: int
    epochs: int
    patience: int
    """The number of epochs without a lower validation loss after which training stops."""

    @classmethod
    def for_subjects(cls, n: int, max_epochs: int | None) -> "TrainingSchedule":
        """The schedule for ``n`` subjects: about ``_TARGET_STEPS`` in 10 to 100 epochs, or else ``max_epochs``."""
        usual_size = 64 if n < _MANY_SUBJECTS else 256
        batch_size = min(usual_size, n)
        if n % batch_size == 1:  # batch normalisation cannot take a last batch of one
            batch_size += 1
        n_batches = math.ceil(n / batch_size)
        usual_epochs = min(max(_TARGET_STEPS // n_batches, 10), 100)
        patience = min(max(_PATIENCE_STEPS // n_batches, 4), 15)
        return cls(batch_size, max_epochs or usual_epochs, patience)


@dataclass(eq=False, repr=False, kw_only=True)
class TabularNetwork(Library):
    """Another library's torch network. A subclass must supply ``name`` and ``train_network``."""

    # A column that is mostly imputed is mostly noise, and here also costly, so the full grid is not tried.
    grid_sizes = (16, 3)

    max_epochs: int | None = None
    device: str = "auto"

    @abstractmethod
    def train_network(self, tables: TrainingTables, schedule: TrainingSchedule, device: str) -> TrainedModel:
        """As ``train``, on the device "cpu", "cuda" or "mps". Torch has been seeded."""

    def check_settings(self) -> None:
        from ...support.device import check_device  # imports torch

        super().check_settings()
        check_device(self.device)
        if self.max_epochs is not None:
            Range(1, 100_000, whole=True).check("max_epochs", self.max_epochs)

    def train(self, tables: TrainingTables) -> TrainedModel:
        from ...support.device import choose_device, training_on  # imports torch

        n_subjects, n_inputs = tables.x.shape
        schedule = TrainingSchedule.for_subjects(n_subjects, self.max_epochs)
        step_size = schedule.batch_size * n_inputs * _TYPICAL_WIDTH
        device = choose_device(self.device, step_size)
        with training_on(device, self.seed, step_size):
            return self.train_network(tables, schedule, device.type)


class DeepTab(TabularNetwork):
    """A network of deeptab, made smaller and quicker to learn than its default, which suits big tables and a GPU."""

    architecture: ClassVar[str]
    """The prefix of its class names in deeptab: "MLP" for ``MLPRegressor``, ``MLPClassifier`` and ``MLPConfig``."""
    config: ClassVar[dict[str, Any]]
    """The arguments of its config class, such as ``MLPConfig``."""
    learning_rate: ClassVar[float] = 2e-3

    def train_network(self, tables: TrainingTables, schedule: TrainingSchedule, device: str) -> TrainedModel:
        from deeptab import configs, models

        suffix = self.kind.pick(regression="Regressor", classification="Classifier")
        model_class = getattr(models, f"{self.architecture}{suffix}")
        config_class = getattr(configs, f"{self.architecture}Config")
        model = model_class(
            model_config=config_class(**self.config),
            # The inputs are already standardised numbers, and none of them is to be taken for a category.
            preprocessing_config=configs.PreprocessingConfig(
                numerical_method="none", treat_all_integers_as_numerical=True, cat_cutoff=1e-9, output_dim=1
            ),
            trainer_config=configs.TrainerConfig(
                max_epochs=schedule.epochs,
                batch_size=schedule.batch_size,
                patience=schedule.patience,
                lr=self.learning_rate,
                lr_patience=max(schedule.patience // 3, 1),
                lr_factor=0.4,
                weight_decay=0.05,
                optimizer_type="AdamW",
            ),
            random_state=self.seed,
        )
        with tempfile.TemporaryDirectory(prefix="idatlab-") as folder:
            model.fit(
                as_frame(tables.x),
                tables.y,
                X_val=as_frame(tables.x_validation),
                y_val=tables.y_validation,
                checkpoint_path=folder,
                accelerator=device,
                devices=1,
                logger=False,
                enable_progress_bar=False,
                num_sanity_val_steps=0,
            )
        predict = self.kind.predictor(model)
        return TrainedModel(lambda rows: predict(as_frame(rows)), int(model.get_number_of_params()))


_ATTENTION = {"d_model": 32, "n_layers": 2, "n_heads": 4, "attn_dropout": 0.1, "embedding_bias": True}
"""The settings shared by the networks that make a token of each column."""


class MLP(DeepTab):
    """A plain feed-forward network."""

    name = "mlp"
    architecture = "MLP"
    config: ClassVar = {"layer_sizes": [256, 128, 32], "dropout": 0.1}


class ResNet(DeepTab):
    """A feed-forward network with skip connections."""

    name = "resnet"
    architecture = "ResNet"
    config: ClassVar = {"layer_sizes": [128, 128, 32], "dropout": 0.1}


class SAINT(DeepTab):
    """Attention over columns and over subjects. By design, a prediction depends on the others in its batch."""

    name = "saint"
    architecture = "SAINT"
    config = _ATTENTION | {"d_model": 16, "n_layers": 1, "n_heads": 2, "head_dropout": 0.0, "pooling_method": "avg"}


class FTTransformer(DeepTab):
    """A transformer over a subject's columns."""

    name = "ft-transformer"
    architecture = "FTTransformer"
    config = _ATTENTION | {"transformer_dim_feedforward": 64, "head_dropout": 0.0, "norm_first": True}


class AutoInt(DeepTab):
    """Attention that learns interactions between columns."""

    name = "autoint"
    architecture = "AutoInt"
    config = _ATTENTION


class NODE(DeepTab):
    """Neural oblivious decision ensembles: layers of differentiable trees."""

    name = "node"
    architecture = "NODE"
    config: ClassVar = {"num_layers": 2, "layer_dim": 48, "depth": 4, "head_dropout": 0.0}
    learning_rate = 0.02


class TabNet(TabularNetwork):
    """A network that selects a few columns for each subject."""

    name = "tabnet"

    def train_network(self, tables: TrainingTables, schedule: TrainingSchedule, device: str) -> TrainedModel:
        import torch
        from pytorch_tabnet import tab_model

        model_class = self.kind.pick(regression=tab_model.TabNetRegressor, classification=tab_model.TabNetClassifier)
        model = model_class(
            n_d=16,
            n_a=16,
            n_steps=1,
            mask_type="entmax",
            lambda_sparse=1e-4,
            momentum=0.2,
            optimizer_params={"lr": 2e-2, "weight_decay": 1e-4},
            scheduler_fn=torch.optim.lr_scheduler.CosineAnnealingLR,
            scheduler_params={"T_max": schedule.epochs},
            device_name=device,
            seed=self.seed,
            verbose=0,
        )
        y_shape = self.kind.pick(regression=(-1, 1), classification=(-1,))  # its regressor takes a column
        # It sends the outcomes to the device before it rounds them to single precision, and MPS has no double.
        y_type = self.kind.pick(regression=np.float32, classification=np.int64)
        model.fit(
            tables.x,
            tables.y.astype(y_type).reshape(y_shape),
            eval_set=[(tables.x_validation, tables.y_validation.reshape(y_shape))],
            eval_metric=[self.kind.pick(regression="mse", classification="logloss")],
            max_epochs=schedule.epochs,
            patience=2 * schedule.patience,
            batch_size=schedule.batch_size,
            virtual_batch_size=schedule.batch_size,
            pin_memory=False,
            compute_importance=False,
        )
        n_weights = sum(weights.numel() for weights in model.network.parameters())
        return TrainedModel(self.kind.predictor(model), n_weights)

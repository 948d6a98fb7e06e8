"""Networks for tables, on the imputed grid: six from deeptab, and TabNet."""

import math
import tempfile
from dataclasses import dataclass
from typing import Any, ClassVar

from ...support.errors import Range
from .library import Library, Split, Trained, as_frame

_MOST_STEPS, _PATIENT_STEPS = 1_200, 120


@dataclass(eq=False, repr=False, kw_only=True)
class _Network(Library):
    """A column that is mostly imputed is mostly noise, and here also costly, so the full grid is not tried."""

    _grids = (16, 3)

    imputation: str = "mean"
    grid: int | None = None
    max_epochs: int | None = None
    device: str = "auto"
    random_state: int = 0

    def check_settings(self) -> None:
        from ...support.device import choose_device

        super().check_settings()
        choose_device(self.device)
        if self.max_epochs is not None:
            Range(1, 100_000, whole=True).check("max_epochs", self.max_epochs)

    def _train(self, split: Split) -> Trained:
        from ...support.device import choose_device, memory_guard, seeded, threads_for

        device, n = choose_device(self.device), len(split.x)
        batch = min(64 if n < 3_000 else 256, n)
        batch += n % batch == 1  # batch normalisation cannot take a last batch of one
        batches = math.ceil(n / batch)
        epochs = self.max_epochs or max(min(_MOST_STEPS // batches, 100), 10)
        patience = min(max(_PATIENT_STEPS // batches, 4), 15)
        with seeded(split.seed, device), threads_for(32 * batch * split.x.shape[1]), memory_guard():
            return self._train_network(split, device.type, batch, epochs, patience)

    def _train_network(self, split: Split, device: str, batch: int, epochs: int, patience: int) -> Trained:
        raise NotImplementedError


class _DeepTab(_Network):
    """The library's defaults suit many thousands of rows and a GPU. These networks are smaller, and learn faster."""

    _name: ClassVar[str]
    _shape: ClassVar[dict[str, Any]]
    _rate = 2e-3

    def _train_network(self, split: Split, device: str, batch: int, epochs: int, patience: int) -> Trained:
        from deeptab import configs, models

        model = getattr(models, self._name + (split.kind.pick(regression="Regressor", classification="Classifier")))(
            model_config=getattr(configs, f"{self._name}Config")(**self._shape),
            preprocessing_config=configs.PreprocessingConfig(
                numerical_method="none", treat_all_integers_as_numerical=True, cat_cutoff=1e-9, output_dim=1
            ),
            trainer_config=configs.TrainerConfig(
                max_epochs=epochs,
                batch_size=batch,
                patience=patience,
                lr=self._rate,
                lr_patience=max(patience // 3, 1),
                lr_factor=0.4,
                weight_decay=0.05,
                optimizer_type="AdamW",
            ),
            random_state=split.seed,
        )
        with tempfile.TemporaryDirectory(prefix="idatlab-") as folder:
            model.fit(
                as_frame(split.x),
                split.y,
                X_val=as_frame(split.x_validation),
                y_val=split.y_validation,
                checkpoint_path=folder,
                accelerator=device,
                devices=1,
                logger=False,
                enable_progress_bar=False,
                num_sanity_val_steps=0,
            )
        predict = split.predictor(model)
        return Trained(lambda rows: predict(as_frame(rows)), int(model.get_number_of_params()))


_TOKENS = {"d_model": 32, "n_layers": 2, "n_heads": 4, "attn_dropout": 0.1, "embedding_bias": True}


class MLP(_DeepTab):
    name = "mlp"
    _name = "MLP"
    _shape: ClassVar = {"layer_sizes": [256, 128, 32], "dropout": 0.1}


class ResNet(_DeepTab):
    name = "resnet"
    _name = "ResNet"
    _shape: ClassVar = {"layer_sizes": [128, 128, 32], "dropout": 0.1}


class SAINT(_DeepTab):
    name = "saint"
    _name = "SAINT"
    _shape = _TOKENS | {"d_model": 16, "n_layers": 1, "n_heads": 2, "head_dropout": 0.0, "pooling_method": "avg"}


class FTTransformer(_DeepTab):
    name = "ft-transformer"
    _name = "FTTransformer"
    _shape = _TOKENS | {"transformer_dim_feedforward": 64, "head_dropout": 0.0, "norm_first": True}


class AutoInt(_DeepTab):
    name = "autoint"
    _name = "AutoInt"
    _shape = _TOKENS


class NODE(_DeepTab):
    name = "node"
    _name = "NODE"
    _rate = 0.02
    _shape: ClassVar = {"num_layers": 2, "layer_dim": 48, "depth": 4, "head_dropout": 0.0}


class TabNet(_Network):
    name = "tabnet"

    def _train_network(self, split: Split, device: str, batch: int, epochs: int, patience: int) -> Trained:
        import torch
        from pytorch_tabnet import tab_model

        model = (split.kind.pick(regression=tab_model.TabNetRegressor, classification=tab_model.TabNetClassifier))(
            n_d=16,
            n_a=16,
            n_steps=1,
            mask_type="entmax",
            lambda_sparse=1e-4,
            momentum=0.2,
            optimizer_params={"lr": 2e-2, "weight_decay": 1e-4},
            scheduler_fn=torch.optim.lr_scheduler.CosineAnnealingLR,
            scheduler_params={"T_max": epochs},
            device_name=device,
            seed=split.seed,
            verbose=0,
        )
        y, y_validation = (
            split.kind.pick(regression=v[:, None], classification=v) for v in (split.y, split.y_validation)
        )
        model.fit(
            split.x,
            y,
            eval_set=[(split.x_validation, y_validation)],
            eval_metric=[split.kind.pick(regression="mse", classification="logloss")],
            max_epochs=epochs,
            patience=2 * patience,
            batch_size=batch,
            virtual_batch_size=batch,
            pin_memory=False,
            compute_importance=False,
        )
        parameters = sum(p.numel() for p in model.network.parameters())
        return Trained(split.predictor(model), parameters)

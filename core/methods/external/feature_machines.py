"""xRFM, a recursive feature machine: kernel ridge regression that learns its own metric between subjects."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .library import Library, TrainedModel, TrainingTables

_PENALTIES = (0.003, 0.05, 0.8)
"""The ridge penalties that validation chooses among. The library's default interpolates, and so overfits noise."""
_MOST_SUBJECTS_IN_A_LEAF = 2_500
"""The maximum subjects per kernel regression, whose cost is cubic in their number. More are split by a tree."""


class XRFM(Library):
    """xRFM on the imputed grid and the covariates. It runs on the CPU."""

    name = "xrfm"

    def train(self, tables: TrainingTables) -> TrainedModel:
        y_type = self.kind.pick(regression=np.float32, classification=np.int64)
        tables = replace(tables, y=tables.y.astype(y_type), y_validation=tables.y_validation.astype(y_type))

        def validation_loss(predict: Callable[[np.ndarray], np.ndarray]) -> float:
            outputs = np.asarray(predict(tables.x_validation)).reshape(-1, *self.kind.output_shape)
            return float(self.kind.losses(tables.y_validation, outputs).mean())

        predictors = [self._train_with(penalty, tables) for penalty in _PENALTIES]
        best = min(predictors, key=validation_loss)

        n_subjects, n_inputs = tables.x.shape
        n_coefficients = n_subjects * max(self.kind.n_scores - 1, 1)
        entries_of_metric = n_inputs**2
        return TrainedModel(best, n_coefficients + entries_of_metric)

    def _train_with(self, penalty: float, tables: TrainingTables) -> Callable[[np.ndarray], np.ndarray]:
        """The function that gives the outputs of a machine with this ridge penalty."""
        import torch
        from xrfm import xRFM

        from ...support.device import seeded, threads_for

        cpu = torch.device("cpu")
        kernel = {"kernel": "l2", "exponent": 1.2, "bandwidth": 3.0, "bandwidth_mode": "adaptive", "diag": False}
        fitting = {"reg": penalty, "iters": 3, "return_best_params": True, "early_stop_rfm": False, "verbose": False}
        entries_of_kernel = min(len(tables.x), _MOST_SUBJECTS_IN_A_LEAF) ** 2
        with seeded(self.seed, cpu), threads_for(entries_of_kernel / 10):
            model = xRFM(
                {"model": kernel, "fit": fitting},
                max_leaf_size=_MOST_SUBJECTS_IN_A_LEAF,
                device=cpu,
                classification_mode="prevalence",
                use_temperature_tuning=False,
                random_state=self.seed,
                verbose=False,
            )
            model.fit(tables.x, tables.y, tables.x_validation, tables.y_validation)
        return self.kind.predictor(model)

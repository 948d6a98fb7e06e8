"""xRFM: kernel ridge regression that learns its metric, on the imputed grid."""

from dataclasses import dataclass

import numpy as np

from .library import Library, Split, Trained

_LEAF = 2_500
"""More subjects are split by a tree, since a kernel's cost grows as their cube."""


@dataclass(eq=False, repr=False, kw_only=True)
class XRFM(Library):
    name = "xrfm"

    imputation: str = "mean"
    grid: int | None = None
    random_state: int = 0

    def _train(self, split: Split) -> Trained:
        """The library's penalty interpolates, which noisy outcomes punish, so validation subjects choose one."""
        import torch
        from xrfm import xRFM

        from ...support.device import seeded, threads_for

        fits, cpu = [], torch.device("cpu")
        y, y_validation = (
            split.kind.pick(regression=v.astype(np.float32), classification=v) for v in (split.y, split.y_validation)
        )
        for penalty in (0.003, 0.05, 0.8):
            kernel = {"kernel": "l2", "exponent": 1.2, "bandwidth": 3.0, "bandwidth_mode": "adaptive", "diag": False}
            steps = {"reg": penalty, "iters": 3, "return_best_params": True, "early_stop_rfm": False, "verbose": False}
            with seeded(split.seed, cpu), threads_for(min(len(y), _LEAF) ** 2 / 10):
                model = xRFM(
                    {"model": kernel, "fit": steps},
                    max_leaf_size=_LEAF,
                    device=cpu,
                    classification_mode="prevalence",
                    use_temperature_tuning=False,
                    random_state=split.seed,
                    verbose=False,
                )
                model.fit(split.x, y, split.x_validation, y_validation)
            predict = split.predictor(model)
            outputs = np.asarray(predict(split.x_validation))
            fits.append(
                (split.kind.losses(y_validation, outputs.reshape(-1, *split.kind.output_shape)).mean(), predict)
            )
        return Trained(
            min(fits, key=lambda fit: fit[0])[1], len(y) * max(split.kind.n_scores - 1, 1) + split.x.shape[1] ** 2
        )

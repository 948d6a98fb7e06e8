"""Each kind of outcome's training loss in torch, for the methods that are networks."""

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from ..cohort.outcomes import OutcomeKind, Target


def training_values(target: Target) -> np.ndarray:
    """The standardised outcomes, in the number type that ``network_loss`` takes."""
    return target.standardised.astype(target.kind.pick(regression=np.float32, classification=np.int64))


def network_loss(kind: OutcomeKind, scores: Tensor, truth: Tensor) -> Tensor:
    """The mean loss of subjects × scores, where ``truth`` holds the subjects' ``training_values``."""
    loss = kind.pick(regression=_mean_squared_error, classification=_log_loss)
    return loss(scores, truth)


def _mean_squared_error(scores: Tensor, truth: Tensor) -> Tensor:
    return F.mse_loss(scores[:, 0], truth)


def _log_loss(scores: Tensor, truth: Tensor) -> Tensor:
    return F.cross_entropy(scores, truth)

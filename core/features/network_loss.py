"""Each kind of outcome's training loss in torch, for the methods that are networks."""

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from ..cohort.outcomes import OutcomeKind, Target, TimeToEvent
from ..cohort.outcomes.events import risk_sets

_LEAST_EXPOSURE = 1e-10
"""That of a subject who is censored before the first event. It keeps the logarithm finite."""


def training_values(target: Target, scores: np.ndarray | None = None) -> np.ndarray:
    """The standardised outcomes, in the number type that ``network_loss`` takes.

    For a time to an event they are subjects × 2: the log exposure, and 1 for an event. The exposures follow the
    baseline hazard that goes with a first guess at the subjects' ``scores``, or else with equal ones.
    """
    if not isinstance(target.kind, TimeToEvent):
        return target.standardised.astype(target.kind.pick(regression=np.float32, classification=np.int64))
    events = risk_sets(target.values)
    exposures = events.exposures(np.zeros(len(target)) if scores is None else scores)
    return np.column_stack([np.log(np.maximum(exposures, _LEAST_EXPOSURE)), events.is_event]).astype(np.float32)


def network_loss(kind: OutcomeKind, scores: Tensor, truth: Tensor, reduction: str = "mean") -> Tensor:
    """The mean loss of subjects × scores, or with "none" each one's. ``truth`` holds their ``training_values``."""
    loss = kind.pick(regression=_squared_error, classification=_log_loss, survival=_poisson_loss)
    return loss(scores, truth, reduction)


def _squared_error(scores: Tensor, truth: Tensor, reduction: str) -> Tensor:
    return F.mse_loss(scores[:, 0], truth, reduction=reduction)


def _log_loss(scores: Tensor, truth: Tensor, reduction: str) -> Tensor:
    return F.cross_entropy(scores, truth, reduction=reduction)


def _poisson_loss(scores: Tensor, truth: Tensor, reduction: str) -> Tensor:
    """Minus the log likelihood of proportional hazards. Unlike the partial one, it needs no event in a batch."""
    log_exposure, has_event = truth.unbind(dim=1)
    return F.poisson_nll_loss(scores[:, 0] + log_exposure, has_event, reduction=reduction)

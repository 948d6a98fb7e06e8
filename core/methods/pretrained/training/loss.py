"""The loss of pretraining and of fine-tuning: the head's leave-one-out error, as a function of the features.

Every subject is predicted from all the others in closed form, and the gradient passes through that solve. This is done
in float64 on the CPU, since small penalties need the precision and Apple's GPUs lack it.
"""

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from ..evidence import PENALTIES, Spectra

_MOST_LEVERAGE = 0.999
_TAIL = 5
"""The degrees of freedom of the Student's t likelihood, by which the network learns each subject's noise."""
_NOISE_LOSS_WEIGHT = 0.3


def leave_one_out_loss(
    features: Tensor, log_variance: Tensor, scalings: Tensor, outcomes: np.ndarray, rng: np.random.Generator
) -> Tensor:
    """½ log of the leave-one-out MSE, averaged over subjects × outcomes, plus the loss of the subjects' variances."""
    features, log_variance, scalings = (tensor.cpu().double() for tensor in (features, log_variance, scalings))
    n = len(features)
    weights = torch.exp(-log_variance)
    weights = (weights / weights.mean())[:, None]  # subjects × 1

    def whitened(table: Tensor) -> Tensor:
        """The columns centred, and the rows scaled so that every subject's noise is equal."""
        return weights.sqrt() * (table - weights.T @ table / n)

    x = whitened(features)
    y = whitened(torch.from_numpy(outcomes))
    gram = x.T @ x
    moments = x.T @ y
    penalties = _draw_penalties(gram, moments, y, scalings, rng)  # outcomes × features

    solved = x @ torch.linalg.inv(gram + torch.diag_embed(penalties))  # outcomes × subjects × features
    fitted = torch.einsum("osf,fo->so", solved, moments)
    leverage = (solved * x).sum(dim=2).T + weights / n  # subjects × outcomes
    whitened_errors = (y - fitted) / (1 - leverage.clamp(max=_MOST_LEVERAGE))
    errors = whitened_errors / weights.sqrt()

    log_mse = errors.square().mean(dim=0).log().mean()
    return log_mse / 2 + _NOISE_LOSS_WEIGHT * _noise_loss(errors.detach(), weights)


def _draw_penalties(gram: Tensor, moments: Tensor, y: Tensor, scalings: Tensor, rng: np.random.Generator) -> Tensor:
    """Outcomes × features: the penalties of one regression for each outcome, drawn by the regressions' evidence."""
    spectra = Spectra.of(gram.detach().numpy(), scalings.detach().numpy())
    squares = y.detach().square().sum(dim=0).numpy()
    log_evidence = spectra.log_evidence(moments.detach().numpy(), squares, freedom=len(y) - 1)
    by_outcome = softmax(log_evidence.reshape(-1, len(squares)).T, axis=1)
    drawn = [rng.choice(len(chances), p=chances) for chances in by_outcome]
    scaling, penalty = np.divmod(drawn, len(PENALTIES))
    return torch.from_numpy(PENALTIES[penalty, None]) / scalings[torch.from_numpy(scaling)].square()


def _noise_loss(errors: Tensor, weights: Tensor) -> Tensor:
    """−log likelihood of subjects × outcomes of errors, whose variances are in proportion to 1 / ``weights``."""
    weighted_squares = weights * errors.square()
    variances = weighted_squares.mean(dim=0) / weights
    tails = torch.log1p(errors.square() / variances / (_TAIL - 2))
    return (variances.log() / 2 + (_TAIL + 1) / 2 * tails).mean()

"""How much each variable and covariate matters, judged by the evidence (MacKay, 1992).

With equal priors, a few useless variables would add their noise to a useful one. So each *group* of columns gets a
factor on its scalings, its *relevance*.
"""

import numpy as np

from .evidence import PENALTIES, Spectra
from .ridge import Prompt

_ROUNDS = 8
_POOLING = 0.5
"""How strongly a group's prior variance is drawn to that of all groups together, in degrees of freedom."""
_LEAST = 1e-12


def relevance_of_columns(prompt: Prompt, scalings: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Each column's relevance, given its ``group``. Relevance is 1 for the group that has most."""
    if np.ptp(group) == 0:
        return np.ones(len(group))

    # The search starts from the best regression in which all groups are equal, and keeps its scaling.
    log_evidence = prompt.log_evidence(Spectra.of(prompt.gram, scalings))
    best_scaling, best_penalty = np.unravel_index(log_evidence.argmax(), log_evidence.shape)
    scaling = scalings[best_scaling]
    gram = scaling[:, None] * prompt.gram * scaling
    moments = scaling * prompt.moments
    variances = np.full(group.max() + 1, 1 / PENALTIES[best_penalty])  # of each group's slopes, ÷ the noise's

    for _ in range(_ROUNDS):
        penalties = 1 / variances[group]
        inverse = np.linalg.inv(gram + np.diag(penalties))
        slopes = inverse @ moments
        unexplained = max(prompt.squares - slopes @ moments, _LEAST * prompt.squares)
        noise = 1.0 if prompt.freedom is None else unexplained / prompt.freedom

        # MacKay's update: a group's squared slopes, over the number of them that the data determine.
        squares = np.bincount(group, slopes**2) / noise
        determined = np.bincount(group, 1 - penalties * np.diag(inverse)).clip(min=0)
        pooled = squares.sum() / max(determined.sum(), _LEAST)
        variances = (squares + _POOLING * pooled) / (determined + _POOLING)
        variances = variances.clip(1 / PENALTIES[-1] ** 2, 1 / PENALTIES[0])
    return np.sqrt(variances / variances.max())[group]

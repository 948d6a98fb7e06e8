"""A variable's visits as the network's *tokens*: one vector for each visit, free of units and of any outcome."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...cohort.grid import unit_times
from ...cohort.ragged import offsets_of
from ...features.curve_model import spline_basis
from .profile import FACTS, Profile
from .series import Series

MOST_TOKENS = 24
"""The most tokens of a subject. Attention costs their square, so a longer series has neighbouring visits averaged."""
_FREQUENCIES = np.pi * np.array([1, 2, 4, 7])
CURVE_TIMES = np.linspace(0, 1, 12)
"""The rescaled times at which the network is given each subject's curve, as the curve model reconstructs it."""
TOKEN_SIZE = 18 + 2 * len(_FREQUENCIES) + FACTS
_TIME_MARGIN = 0.05
"""How far a time may lie outside the training subjects' span, as a share of it. A later one is read as that far."""


@dataclass(frozen=True, eq=False)
class Tokens:
    """The tokens of some subjects, one subject after another."""

    inputs: Tensor
    """Tokens × ``TOKEN_SIZE``."""
    residuals: Tensor
    """Each token's distance from the mean curve, in sds of all such distances."""
    deviations: Tensor
    """Each residual's distance from its subject's mean residual, in sds of all such distances."""
    curves: Tensor
    """Subjects × ``CURVE_TIMES``: the reconstructed curves, on the scale of ``residuals``. They may be all 0."""
    scores: np.ndarray
    """Subjects × the curve model's scores, on that scale too. They go to the head, and not through the network."""
    subject: Tensor
    rank: Tensor
    """Each token's number among its subject's tokens, from 0."""
    counts: Tensor
    """Each subject's number of tokens."""

    def padded(self, by_token: Tensor, fill: float = 0.0) -> Tensor:
        """Tokens × … rearranged as subjects × ranks × …, with ``fill`` after each subject's last token."""
        shape = (len(self.counts), int(self.counts.max()), *by_token.shape[1:])
        if len(by_token) == shape[0] * shape[1]:  # nobody needs padding
            return by_token.reshape(shape)
        return by_token.new_full(shape, fill).index_put_((self.subject, self.rank), by_token)

    def unpadded(self, padded: Tensor) -> Tensor:
        """The inverse of ``padded``."""
        by_place = padded.flatten(0, 1)
        if len(by_place) == len(self.subject):
            return by_place
        return by_place.index_select(0, self.subject * padded.shape[1] + self.rank)

    def subject_means(self, by_token: Tensor) -> Tensor:
        """Subjects × columns: each subject's mean over its rows of tokens × columns."""
        totals = by_token.new_zeros(len(self.counts), by_token.shape[1]).index_add_(0, self.subject, by_token)
        return totals / self.counts[:, None]

    @property
    def last(self) -> Tensor:
        """The position of each subject's last token."""
        return self.counts.cumsum(dim=0) - 1


def token_of_visit(series: Series) -> np.ndarray:
    """The number of the token that holds each visit. A subject's last visit always has a token to itself."""
    counts = series.visit_counts
    token_counts = counts.clip(max=MOST_TOKENS)
    gaps = (counts - 1).clip(min=1)
    rank = series.ranks * (token_counts - 1)[series.subject] // gaps[series.subject]
    return offsets_of(token_counts)[series.subject] + rank


def make_tokens(series: Series, profile: Profile, device: torch.device) -> Tokens:
    """The tokens of these subjects. They depend on the training subjects only through the ``profile``."""
    centre, scale = profile.scaling
    residual_sd, deviation_sd, change_sd = profile.spreads
    visit_times = unit_times(series.times, profile.span).clip(-_TIME_MARGIN, 1 + _TIME_MARGIN)
    visit_values = (series.values - centre) / scale

    token = token_of_visit(series)
    visits_in_token = np.bincount(token)

    def token_means(by_visit: np.ndarray) -> np.ndarray:
        return np.bincount(token, by_visit) / visits_in_token

    times = token_means(visit_times)
    values = token_means(visit_values)
    means = token_means(profile.mean_at(visit_times))
    reconstruction = _Reconstruction.of(series, profile)
    merged = Series(series.subject[offsets_of(visits_in_token)[:-1]], times, values, series.n_subjects)

    residuals = values - means
    level = merged.subject_means(residuals)[merged.subject]
    deviations = (residuals - level) / deviation_sd
    counts = merged.visit_counts
    ranks = merged.ranks
    is_first = ranks == 0
    is_last = np.roll(is_first, -1)
    change = np.diff(residuals, prepend=0) * ~is_first / change_sd
    gap = np.diff(times, prepend=0) * ~is_first

    # asinh is linear near 0 and logarithmic beyond, so that an outlier cannot swamp the other inputs.
    about_values = np.arcsinh([values, means, residuals / residual_sd, level / residual_sd, deviations])
    about_changes = np.arcsinh([change, np.roll(change, -1)])
    has_curves = np.full(len(times), profile.curve_model is not None)
    on_curve = token_means(reconstruction.on_curve)
    off_curve = token_means(reconstruction.off_curve)
    about_curves = [np.arcsinh(on_curve), np.arcsinh(off_curve), has_curves]
    about_times = [3 * (times - 0.5), 3 * np.sqrt(gap), 3 * np.sqrt(np.roll(gap, -1)), is_first, is_last]
    about_counts = [
        np.log(counts / 4)[merged.subject],
        1 / counts[merged.subject],
        np.log(visits_in_token).clip(max=1.5),
    ]
    angles = _FREQUENCIES[:, None] * times
    facts = np.broadcast_to(profile.facts[:, None], (FACTS, len(times)))
    about_visits = np.vstack([*about_values, *about_changes, *about_curves, *about_times, *about_counts])
    inputs = np.vstack([about_visits, np.sin(angles), np.cos(angles), facts])  # TOKEN_SIZE × tokens

    def as_floats(array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array, dtype=np.float32)).to(device)

    return Tokens(
        inputs=as_floats(inputs.T),
        residuals=as_floats(residuals / residual_sd),
        deviations=as_floats(deviations),
        curves=as_floats(reconstruction.curves),
        scores=reconstruction.scores,
        subject=torch.from_numpy(merged.subject).to(device),
        rank=torch.from_numpy(ranks).to(device),
        counts=torch.from_numpy(counts).to(device),
    )


@dataclass(frozen=True, eq=False)
class _Reconstruction:
    """What the curve model makes of some subjects. Curves are about the mean, and in sds of the residuals."""

    scores: np.ndarray
    curves: np.ndarray
    """Subjects × ``CURVE_TIMES``."""
    on_curve: np.ndarray
    """The subject's curve at each visit."""
    off_curve: np.ndarray
    """Each visit's distance from that curve, in sds of the noise."""

    @classmethod
    def of(cls, series: Series, profile: Profile) -> "_Reconstruction":
        """The reconstruction, which is all zeros if the profile has no curve model."""
        n = series.n_subjects
        model = profile.curve_model
        if model is None:
            by_visit = np.zeros(len(series.times))
            return cls(np.zeros((n, 0)), np.zeros((n, len(CURVE_TIMES))), by_visit, by_visit)

        scores = model.all_scores(series.subject, series.times, series.values, n)
        coefficients = scores @ model.all_components.eigenfunctions.T  # subjects × splines
        curves = coefficients @ spline_basis(CURVE_TIMES, len(model.mean)).T
        on_curve = np.sum(model.basis(series.times) * coefficients[series.subject], axis=1)
        off_curve = model.residuals(series.times, series.values) - on_curve

        sd = profile.spreads[0] * profile.scaling[1] / model.scaling[1]  # of the residuals, on the curve model's scale
        return cls(scores / sd, curves / sd, on_curve / sd, off_curve / np.sqrt(model.noise))

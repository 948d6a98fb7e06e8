"""How many subjects: a method's error against the number that it is fitted to, measured and then extrapolated.

The error is measured by cross-validation, with fits to nested samples of each fold's training subjects. The mean loss
is then taken to fall as a + b n⁻ᶜ. The exponent c is about 1 for a regression with few coefficients, and less for a
flexible one. A pilot says little about it, so it is kept between ½ and 1½.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from ...cohort.cohort import Cohort
from ...cohort.outcomes import OutcomeKind
from ...cohort.ragged import rank_within
from ...cohort.splits import folds_of
from ...evaluation.fold import fit_and_test
from ...evaluation.splits import split_stream
from ...methods.factory import make_method, settings_of
from ...methods.registry import check_suits
from ...support.errors import SEEDS, IDATLabError, Range
from ...support.estimate import Estimate, mean_with_interval
from ...support.progress import Progress, Watcher
from ...support.text import count

FURTHEST = 10
"""The curve is extended to at most this many times the pilot's size."""
FEWEST_FITTED = 15
_FEWEST_OF_A_STRATUM = 3
_FOLDS = 5
_N_SIZES = 5
_SMALLEST_SHARE = 1 / 8
_SUBJECTS_TO_TEST = 600
"""A smaller pilot is cross-validated again, up to three times, since fits to few subjects vary much."""
_MOST_REPEATS = 3
_EXPONENTS = (0.5, 0.75, 1.0, 1.25, 1.5)
_RESAMPLES = 400


@dataclass(frozen=True, eq=False)
class LearningCurve:
    """One method's errors at some numbers of training subjects, and the laws that extend them."""

    model: str
    kind: OutcomeKind
    pilot_size: int
    sizes: np.ndarray
    measured: list[Estimate]
    """The cross-validated error at each of the ``sizes``, by the kind's headline metric."""
    laws: np.ndarray
    """Laws × (a, b, c). The first is fitted to the measurements, and the others to resamples of them."""
    notes: tuple[str, ...]

    def extended(self, n: float) -> Estimate:
        """The error of a fit to n subjects, by the law, with the range of 95% of the resamples' laws."""
        losses = self._losses(n)
        low, high = np.quantile(losses[1:], [0.025, 0.975])
        return Estimate(losses[0], low, high).transformed(self.kind.error_of_loss)

    def gain(self, n: float) -> Estimate:
        """The share by which the error falls between the pilot's size and n subjects."""
        ratios = self._losses(n) / self._losses(self.pilot_size)
        gains = 1 - np.array([self.kind.error_of_loss(ratio) for ratio in ratios])
        return Estimate(float(gains[0]), *np.quantile(gains[1:], [0.025, 0.975]).tolist())

    def _losses(self, n: float) -> np.ndarray:
        floor, excess, exponent = self.laws.T
        return floor + excess * float(n) ** -exponent


def measure_learning_curve(subjects: Cohort, model: str, seed: int = 0, watch: Watcher | None = None) -> LearningCurve:
    """The learning curve of the method with this name, on the subjects that ``pilot_subjects`` gave."""
    SEEDS.check("The seed", seed)
    target = subjects.target()
    check_suits(model, target.kind.name)
    settings = {"device": "cpu"} if "device" in settings_of(model) else {}
    n = len(subjects)
    sizes = _sizes(n, target.kind.scarcest(target.values))
    n_repeats = int(np.clip(_SUBJECTS_TO_TEST // n, 1, _MOST_REPEATS))

    rng = split_stream(seed)
    losses = np.empty((n_repeats, n, len(sizes)))
    losses_without_inputs = np.empty((n_repeats, n))
    of_fits: list[np.ndarray] = []  # each fold's mean loss at each size
    for repeat in range(n_repeats):
        fold_of_subject = folds_of(n, _FOLDS, rng, target.strata)
        for fold in range(_FOLDS):
            if watch is not None:
                watch(Progress(len(of_fits), n_repeats * _FOLDS, [], stage="Fitting to more and more subjects"))
            is_tested = fold_of_subject == fold
            tested = subjects[is_tested]
            order = _shuffled_in_proportion(np.flatnonzero(~is_tested), target.strata, rng)
            for number, size in enumerate(sizes):
                result = fit_and_test(make_method(model, seed, settings), subjects[order[:size]], tested)
                losses[repeat, is_tested, number] = result.test.losses
            without_inputs = fit_and_test(make_method("mean"), subjects[order], tested)
            losses_without_inputs[repeat, is_tested] = without_inputs.test.losses
            of_fits.append(losses[repeat, is_tested].mean(axis=0))

    of_subjects = losses.mean(axis=0)  # subjects × sizes
    _check_beats_the_mean(of_subjects[:, -1] - losses_without_inputs.mean(axis=0))
    mean_losses = [mean_with_interval(column, at_least=0) for column in of_subjects.T]
    measured = [loss.transformed(target.kind.error_of_loss) for loss in mean_losses]
    laws = _laws(sizes, of_subjects, np.array(of_fits))
    return LearningCurve(model, target.kind, n, sizes, measured, laws, subjects.notes)


def check_study_size(n: float, pilot_size: int) -> None:
    """Refuse a size that is not a number of subjects, or that is too far from the pilot's to extrapolate to."""
    if n > FURTHEST * pilot_size:
        raise IDATLabError(
            f"A pilot of {pilot_size:,} cannot speak for {n:,} subjects. "
            f"The curve is extended to {FURTHEST} times its size, which is {FURTHEST * pilot_size:,}."
        )
    Range(FEWEST_FITTED, FURTHEST * pilot_size, whole=True).check("A study's size", n)


def _sizes(n: int, n_scarcest: int) -> np.ndarray:
    """Numbers of training subjects in even ratios, up to a fold's. Each must hold a few of the scarcest stratum."""
    largest = n - int(np.ceil(n / _FOLDS))
    smallest = max(FEWEST_FITTED, _SMALLEST_SHARE * largest, (_FEWEST_OF_A_STRATUM + 1) * n / n_scarcest)
    if largest < 2 * smallest:
        raise IDATLabError(
            f"This pilot is too small for a learning curve. Its fits can have {count(largest, 'subject')}, and the "
            f"least that these outcomes need is {smallest:.0f}. That is too short a stretch to extend."
        )
    return np.geomspace(smallest, largest, _N_SIZES).round().astype(int)


def _shuffled_in_proportion(subjects: np.ndarray, strata: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """These subjects in a random order, any first part of which holds the strata in proportion."""
    codes = np.zeros(len(subjects), dtype=int) if strata is None else strata[subjects]
    place_in_stratum = (rank_within(codes, rng.random(len(subjects))) + 0.5) / np.bincount(codes)[codes]
    return subjects[np.argsort(place_in_stratum, kind="stable")]


def _check_beats_the_mean(differences: np.ndarray) -> None:
    if not mean_with_interval(differences).is_clearly_below(0):
        raise IDATLabError(
            f"In this pilot of {count(len(differences), 'subject')}, the method does not predict the outcome clearly "
            "better than giving everyone the mean. So the pilot cannot say how many subjects would be enough."
        )


def _laws(sizes: np.ndarray, of_subjects: np.ndarray, of_fits: np.ndarray) -> np.ndarray:
    """The ``laws`` of a learning curve, from the losses as subjects × sizes and as folds × sizes.

    The curve's level is uncertain through the subjects who are tested, and its shape through those who are fitted.
    So a resample draws its level from the subjects, and its rise towards the smaller sizes from the folds.
    """
    rng = np.random.default_rng(0)
    rises = of_fits - of_fits[:, [-1]]
    laws = [_law(sizes, of_subjects.mean(axis=0))]
    for _ in range(_RESAMPLES):
        level = rng.choice(of_subjects[:, -1], len(of_subjects)).mean()
        rise = rng.choice(rises, len(rises)).mean(axis=0)
        laws.append(_law(sizes, level + rise))
    return np.array(laws)


def _law(sizes: np.ndarray, losses: np.ndarray) -> list[float]:
    """a, b and c by least squares. Fits to more subjects vary less, and are nearer to the aim, so they weigh more."""
    misfits = {}
    for exponent in _EXPONENTS:
        design = np.column_stack([np.ones(len(sizes)), sizes**-exponent])
        (floor, excess), misfit = nnls(sizes[:, None] * design, sizes * losses)
        misfits[floor, excess, exponent] = misfit
    return list(min(misfits, key=misfits.__getitem__))

"""The *first look* at a cohort: the pretrained IDAT and the quick classical methods, cross-validated.

Nobody asks for it, so it must be cheap. A ``Plan`` bounds the work by sampling a large cohort, and by testing only some
folds of a wide one. It looks at sizes and never at the clock, so one cohort gives the same numbers on any computer.
"""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..cohort.cohort import Cohort, covariate_columns
from ..cohort.outcomes import OutcomeKind, Target
from ..cohort.ragged import rank_within
from ..cohort.storage import cohort_to_bytes
from ..estimator.model import FEWEST_SUBJECTS
from ..methods.registry import FLOOR, method_label
from ..support.errors import IDATLabError
from ..support.estimate import Estimate
from ..support.progress import Parts, Watcher
from ..support.text import count, joined
from .cross_validation import cross_validate
from .design import UNTESTED, USUAL_FOLDS, Design, Folds, usual_folds
from .report import PRETRAINED, too_few_to_compare
from .splits import check_can_be_split

RIVALS = ("mixed", "summary")
_SEED = 0
_LEAST_LOSS = 1e-300  # keeps a difference relative to a perfect fit finite

# The sample of a large cohort
_MOST_SUBJECTS = 1_000
_MOST_VALUES = 12_000
"""The number of measurements that a sample should hold. So it has fewer subjects where each has many."""
_SMALLEST_SAMPLE = 250

# The work that is allowed. Its unit is one fold of one variable, for a sparse cohort with a numeric outcome.
_MOST_WORK = 50
_VALUES_PER_UNIT = 12_000
_COVARIATE_COLUMNS_PER_UNIT = 20


@dataclass(frozen=True, eq=False)
class Plan:
    """Which subjects the first look uses, and in which folds."""

    sample: Cohort
    cohort_size: int
    """The number of subjects with an outcome in the whole cohort."""
    folds: int
    tested_folds: int
    """How many of the folds are tested."""

    @classmethod
    def of(cls, cohort: Cohort) -> "Plan":
        """The plan for a cohort. One that cannot be cross-validated, or not cheaply, is refused with the reason."""
        check_can_be_split(cohort)
        target = cohort.target()
        values_per_subject = np.count_nonzero(~np.isnan(cohort.values)) / len(cohort)
        size = int(np.clip(_MOST_VALUES / values_per_subject, _SMALLEST_SAMPLE, _MOST_SUBJECTS))
        sample = cohort[np.flatnonzero(cohort.has_outcome)[_sampled(target, size)]]
        sample = replace(sample, curves=None, notes=())  # no method reads these, so they must not change the key

        folds = _number_of_folds(sample)
        tested_folds = min(folds, _MOST_WORK // _work_of_a_fold(sample))
        if tested_folds == 0:
            raise IDATLabError(
                "This cohort has too many variables, classes or covariates to cross-validate unasked. "
                "A run of the pretrained model makes the same comparison."
            )
        return cls(sample, len(target), folds, tested_folds)

    @cached_property
    def key(self) -> str:
        """A hash of all that the first look depends on."""
        digest = hashlib.sha256(cohort_to_bytes(self.sample))
        return f"{digest.hexdigest()}-{self.cohort_size}"

    def describe(self) -> str:
        """The design as a phrase, such as "5-fold cross-validation of 165 subjects"."""
        subjects = count(self.cohort_size, "subject")
        if len(self.sample) < self.cohort_size:
            subjects = f"a random {len(self.sample):,} of the {subjects}"
        if self.tested_folds < self.folds:
            return f"{count(self.tested_folds, 'fold')} of a {self.folds}-fold cross-validation of {subjects}"
        return f"{self.folds}-fold cross-validation of {subjects}"


def _sampled(target: Target, size: int) -> np.ndarray:
    """A mask of about ``size`` subjects, or of all. Classes keep their shares, but each has enough for every fold."""
    strata = target.strata
    if strata is None:
        strata = np.zeros(len(target), dtype=np.int64)
    quota = np.rint(np.bincount(strata) * size / len(target)).clip(min=USUAL_FOLDS)
    random_rank = rank_within(strata, np.random.default_rng(_SEED).random(len(target)))
    return random_rank < quota[strata]


def _number_of_folds(sample: Cohort) -> int:
    folds = usual_folds(sample)
    fewest_fitted = len(sample) - math.ceil(len(sample) / folds)
    if fewest_fitted < FEWEST_SUBJECTS:
        raise IDATLabError(f"{count(len(sample), 'subject')} are too few to cross-validate these outcomes.")
    return folds


def _work_of_a_fold(sample: Cohort) -> int:
    """The rough cost of one fold, in the units of ``_MOST_WORK``."""
    n_regressions = max(1, sample.outcome_kind.n_scores - 1)
    n_values = int(np.count_nonzero(~np.isnan(sample.values)))
    of_variables = len(sample.variables) * n_regressions
    of_covariates = covariate_columns(sample) * n_regressions // _COVARIATE_COLUMNS_PER_UNIT
    return of_variables + of_covariates + n_values // _VALUES_PER_UNIT


@dataclass(frozen=True)
class FirstLook:
    """What the first look found."""

    design: str
    """The phrase that ``Plan.describe`` gives."""
    kind: OutcomeKind
    errors: dict[str, Estimate]
    """Each method's error by the headline metric. A simulation has the floor's too, and a weak signal the mean's."""
    differences: dict[str, Estimate]
    """Rival → the pretrained model's mean loss minus that rival's, paired by subject."""
    loss: float
    """The pretrained model's mean loss."""
    beats_the_mean: bool
    """Whether the best method is clearly better than giving every subject the same prediction."""
    too_few: str | None
    """What the tested subjects lack, if they cannot name a winner."""
    doubts: list[str]

    def verdict(self) -> str:
        """Which method predicts best, and whether clearly."""
        if self.too_few:
            return f"There are {self.too_few} to tell the methods apart."
        if not self.beats_the_mean:
            return "No method is clearly better than Mean, which predicts the same for everyone."

        best = min((PRETRAINED, *RIVALS), key=lambda name: self.errors[name].value)
        if best == PRETRAINED:
            close = [rival for rival in RIVALS if not self.differences[rival].is_clearly_below(0)]
            if not close:
                return f"{method_label(best)} is clearly the best here."
            close_labels = joined([method_label(rival) for rival in close])
            return f"{method_label(best)} has the lowest error, but its lead over {close_labels} is not clear."
        if self.differences[best].is_clearly_above(0):
            return f"{method_label(best)} is the best here, and clearly beats {method_label(PRETRAINED)}."
        return f"{method_label(best)} has the lowest error, but its lead over {method_label(PRETRAINED)} is not clear."

    def evidence(self) -> str:
        """The sentences with the numbers behind the verdict."""
        metric = self.kind.headline_in_words
        error = f"In {self.design}, the {metric} of {method_label(PRETRAINED)} is {self.errors[PRETRAINED].describe()}"
        if self.too_few:
            return f"{error}."
        comparisons = []
        for rival, difference in self.differences.items():
            excess = (-difference).transformed(lambda value: value / self.loss)
            comparisons.append(
                f"by {excess.value:+.1%} with {method_label(rival)} ({excess.low:+.1%} to {excess.high:+.1%})"
            )
        return f"{error}. The {self.kind.loss_in_words} changes {joined(comparisons)}."


def take_first_look(plan: Plan, watch: Watcher | None = None) -> FirstLook:
    """Carry out a plan. It runs on the CPU, so that the app claims no memory on a GPU."""
    sample = plan.sample
    shown = [PRETRAINED, *RIVALS]
    if sample.bayes is not None:
        shown.append(FLOOR)
    methods = {name: {"device": "cpu"} if name == PRETRAINED else {} for name in (*shown, "mean")}
    fold_of_subject = Design(plan.folds).apply(sample, _SEED).of_subject
    folds = Folds(np.where(fold_of_subject < plan.tested_folds, fold_of_subject, UNTESTED))
    validation = cross_validate(sample, methods, folds, _SEED, quick=methods, parts=Parts(len(folds), watch))

    held_out = validation.held_out
    pretrained = held_out[PRETRAINED]
    kind = pretrained.target.kind
    mean_losses = {name: max(float(held_out[name].losses.mean()), _LEAST_LOSS) for name in (PRETRAINED, *RIVALS)}
    best = min(mean_losses, key=lambda name: mean_losses[name])
    beats_the_mean = held_out[best].loss_minus(held_out["mean"]).is_clearly_below(0)
    if not beats_the_mean:
        shown.append("mean")  # otherwise it is so far behind that it would squeeze the others together
    return FirstLook(
        design=plan.describe(),
        kind=kind,
        errors={name: held_out[name].metrics()[kind.headline_metric] for name in shown},
        differences={rival: pretrained.loss_minus(held_out[rival]) for rival in RIVALS},
        loss=mean_losses[PRETRAINED],
        beats_the_mean=beats_the_mean,
        too_few=too_few_to_compare(kind, pretrained.target.values),
        doubts=validation.doubts,
    )

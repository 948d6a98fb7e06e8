"""What prediction intervals are learned from: errors of many subjects that the fit has not seen, and their traits.

A regression gives every subject's leave-one-out error at no cost. A network or a forest has only its few validation
subjects, who also chose its epoch or its penalty. Such a method is *cross-fitted*: fitted again without one fold
after another, only to see its errors there.

Subjects of one centre or family resemble each other, so leaving out one of them flatters any method. Where the user
names such groups, every method is cross-fitted, on folds of whole groups.
"""

import math

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.outcomes import HeldOut, Numeric, Target
from ..cohort.outcomes.spread import Traits
from ..cohort.ragged import group_mean
from ..cohort.splits import folds_of
from ..support.progress import Parts, Watcher
from .method import Method
from .schema import Schema

CALIBRATING_STAGE = "Calibrating the intervals"
"""The words with which progress announces the further fits."""
_FOLDS = 4
_ENOUGH_ERRORS = 200
"""Once this many subjects have been held out, the remaining folds are skipped."""
_MANY_VALIDATION_SUBJECTS = 400
"""So many are not flattered by having chosen among a few dozen epochs."""
_FEWEST_TO_CROSS_FIT = 12
_FEWEST_IN_A_FIT = 9


def traits_of(encoded: Cohort, schema: Schema) -> Traits:
    """The number and timing of these subjects' visits, which variables they lack, and their covariates."""
    visits = encoded.visit_counts
    first_time = encoded.times[encoded.offsets[:-1]]
    last_time = encoded.times[encoded.offsets[1:] - 1]
    columns = [1 / visits, np.log(visits), first_time.clip(*schema.time_range), last_time.clip(*schema.time_range)]
    if len(encoded.variables) > 1:
        for values in encoded.values.T:
            columns.append(np.isnan(group_mean(encoded.subject_of_visit, values, len(encoded))))
    return Traits(np.column_stack(columns), schema.covariate_table(encoded))


def traits_of_held_out(held_out: HeldOut, encoded: Cohort, schema: Schema) -> Traits:
    """The traits of those of a cohort's subjects who were held out, in their order."""
    position_of_id = pd.Series(np.arange(len(encoded)), index=encoded.ids)
    position_of_id = position_of_id[~position_of_id.index.duplicated()]  # a bootstrap sample repeats subjects
    return traits_of(encoded, schema).of_subjects(position_of_id[held_out.target.ids].to_numpy())


def calibrating_folds(method: Method, target: Target, held_out: HeldOut, groups: np.ndarray | None) -> list[np.ndarray]:
    """A mask of the subjects that each further fit is to leave out. There is none if ``held_out`` will do."""
    if not isinstance(target.kind, Numeric) or not method.is_cross_fitted or len(target) < _FEWEST_TO_CROSS_FIT:
        return []
    folds_of_groups = [] if groups is None else _folds_of_groups(groups, target)
    if folds_of_groups:
        return folds_of_groups

    covers_everyone = len(held_out) == len(target)
    if covers_everyone or not 0 < len(held_out) < _MANY_VALIDATION_SUBJECTS:
        return []
    fold_of_subject = folds_of(len(target), _FOLDS, np.random.default_rng(0))
    n_needed = min(_FOLDS, math.ceil(_FOLDS * _ENOUGH_ERRORS / len(target)))
    return [fold_of_subject == fold for fold in range(n_needed)]


def _folds_of_groups(groups: np.ndarray, target: Target) -> list[np.ndarray]:
    """Folds of whole groups. There are none if the subjects outside some fold would be too few to fit to."""
    from sklearn.model_selection import GroupKFold  # the app starts without scikit-learn

    n_folds = min(_FOLDS, groups.max() + 1)
    if n_folds < 2:
        return []
    folds = [np.isin(groups, groups[held]) for _fitted, held in GroupKFold(n_folds).split(groups, groups=groups)]
    for is_held in folds:
        fitted = target.values[~is_held]
        if len(fitted) < _FEWEST_IN_A_FIT or np.ptp(fitted) == 0:
            return []
    return folds


def cross_fit(
    method: Method, encoded: Cohort, target: Target, folds: list[np.ndarray], watch: Watcher | None
) -> HeldOut | None:
    """Outputs from fits like this one that each left a fold out, or None if ``watch`` stopped the work."""
    fits = Parts(len(folds), watch)
    held_out = []
    for number, is_held in enumerate(folds, start=1):
        fits.start(f"{CALIBRATING_STAGE}, fit {number} of {len(folds)}")
        copy = type(method)(**method.settings()).bind(method.schema, method.kind)
        copy.fit(encoded[~is_held], target[~is_held], fits)
        if fits.stopped:
            return None
        held_out.append(HeldOut(target[is_held], copy.predict(encoded[is_held])))
    return HeldOut.pooled(held_out)

"""What prediction intervals are learned from: errors of many subjects that the fit has not seen, and their traits.

A regression gives every subject's leave-one-out error at no cost. A network or a forest has only its few validation
subjects, who also chose its epoch or its penalty. Such a method is *cross-fitted*: fitted again without one fold
after another, only to see its errors there.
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

_FOLDS = 4
_ENOUGH_ERRORS = 200
"""Once this many subjects have been held out, the remaining folds are skipped."""
_MANY_VALIDATION_SUBJECTS = 400
"""So many are not flattered by having chosen among a few dozen epochs."""
_FEWEST_TO_CROSS_FIT = 12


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


def needs_cross_fitting(method: Method, target: Target, held_out: HeldOut) -> bool:
    """Whether the fit is to give intervals, and held out only a few validation subjects."""
    has_few = 0 < len(held_out) < min(len(target), _MANY_VALIDATION_SUBJECTS)
    can_be_split = len(target) >= _FEWEST_TO_CROSS_FIT
    return isinstance(target.kind, Numeric) and method.is_cross_fitted and has_few and can_be_split


def cross_fit(method: Method, encoded: Cohort, target: Target, watch: Watcher | None) -> HeldOut | None:
    """Outputs from fits like this one that each left a fold out, or None if ``watch`` stopped the work."""
    fold_of_subject = folds_of(len(target), _FOLDS, np.random.default_rng(0))
    n_folds = min(_FOLDS, math.ceil(_FOLDS * _ENOUGH_ERRORS / len(target)))
    fits = Parts(n_folds, watch)
    folds = []
    for fold in range(n_folds):
        fits.start(f"Calibrating the intervals, fit {fold + 1} of {n_folds}")
        is_held = fold_of_subject == fold
        copy = type(method)(**method.settings()).bind(method.schema, method.kind)
        copy.fit(encoded[~is_held], target[~is_held], fits)
        if fits.stopped:
            return None
        folds.append(HeldOut(target[is_held], copy.predict(encoded[is_held])))
    return HeldOut.pooled(folds)

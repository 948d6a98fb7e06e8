"""``validate``: the validation that the Train page, ``idatlab validate`` and ``idatlab score`` do, from Python."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.outcomes.kind import USUAL_LEVEL
from ..estimator.cautions import far_predictions
from ..estimator.scikit_learn import Estimator, fitted_model
from ..methods.factory import make_method
from ..methods.registry import method_label
from ..reading.task_keywords import as_names
from ..support.errors import Doubt, IDATLabError
from ..support.progress import Parts, Watcher
from .cross_validation import Methods, NamedMethods, cross_validate, with_their_settings
from .design import USUAL_FOLDS, Design
from .external import External, prepared_for
from .report import notes_on_uneven_censoring
from .scores import score_table
from .subgroups import subgroups_by


@dataclass(frozen=True, eq=False)
class Validation:
    """What a validation gives."""

    scores: pd.DataFrame
    predictions: pd.DataFrame
    notes: list[str]


def validate(
    cohort: Cohort,
    models: NamedMethods | Estimator = "idat-pretrained",
    *,
    folds: int = USUAL_FOLDS,
    repeats: int = 1,
    group: str | None = None,
    by: str | Sequence[str] = (),
    level: float = USUAL_LEVEL,
    seed: int = 0,
    test_fraction: float | None = None,
    return_predictions: bool = False,
) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame]:
    """Cross-validate methods on a cohort, or score a fitted model on a cohort that it has not seen.

    Parameters
    ----------
    cohort : Cohort
        From ``read_cohort`` or ``simulate``. Subjects without an outcome are left out.
    models : str, list of str, mapping from str to settings, or fitted estimator, default="idat-pretrained"
        Methods by their names in ``idatlab models``. All get the same folds. A fitted estimator, such as one from
        ``load_model``, is scored as it is, on every subject. That is external validation, which has no folds.
    folds : int, default=5
        The number of folds. Classes, or events and censoring, are in proportion in each.
    repeats : int, default=1
        How often the subjects are dealt into folds. The metrics pool all repeats.
    group : str, optional
        A grouping or covariate of the cohort, such as a centre or a family. Its subjects stay in one fold,
        confidence intervals are over its groups, and prediction intervals are for a subject of a new group.
    by : str or list of str, optional
        Groupings or covariates, or ``"visits"`` for the number of visits. Every metric is also given in their
        subgroups.
    level : float, default=0.9
        The share of outcomes that prediction intervals aim to cover.
    seed : int, default=0
        Decides the folds, and every method's random draws.
    test_fraction : float, optional
        Makes one split that tests this share of the subjects, in place of the folds. It is the split of ``compare``.
    return_predictions : bool, default=False
        Whether to return the held-out predictions too.

    Returns
    -------
    scores : DataFrame
        The columns and metrics of ``compare``, and ``subgroup`` with ``by``. It adds calibration, R² or the Brier
        score, the intervals' coverage and width, and each method's paired difference in loss from the first. For a
        time to an event, it adds the mean and the Kaplan–Meier risk, and the Brier score and the AUC by horizon.
    predictions : DataFrame
        Only with ``return_predictions``: ``id``, ``model``, ``repeat``, ``fold``, ``outcome``, ``prediction``, and
        then ``lower`` and ``upper``, or each class's probability. A time to an event has an ``outcome`` of 1 or 0, the
        risks by horizon, and ``follow_up``. A fitted estimator's has no ``repeat`` or ``fold``.

    Raises
    ------
    IDATLabError
        If the groups, a class or the subjects are too few for the folds or the level, or a method cannot be fitted.

    Examples
    --------
    >>> cohort = simulate("II", n=300)
    >>> scores = validate(cohort[:200], ["idat-pretrained", "mixed"], repeats=2, by="visits")
    >>> external = validate(cohort[200:], make_estimator("mixed").fit(cohort[:200]))
    """
    if not isinstance(cohort, Cohort):
        raise IDATLabError("validate needs a Cohort. Make one with read_cohort or simulate.")
    by = as_names(by)
    design = Design(folds, repeats, group)
    if test_fraction is not None:
        if folds != USUAL_FOLDS:
            raise IDATLabError("test_fraction makes one split, which has no folds. Give one of the two.")
        design = Design(None, repeats, group, test_fraction)

    if isinstance(models, Estimator):
        if design != Design(USUAL_FOLDS):
            raise IDATLabError("A fitted model is scored as it is, without folds. To cross-validate, name its method.")
        model = fitted_model(models)
        external = External.of(model, prepared_for(model, cohort), level)
        validation = Validation(external.scores(by), external.predictions(), external.report.notes)
    else:
        validation = validate_methods(cohort, with_their_settings(models), design, seed, level, by)
    for note in validation.notes:
        if isinstance(note, Doubt):
            warnings.warn(str(note), stacklevel=2)
    if return_predictions:
        return validation.scores, validation.predictions
    return validation.scores


def validate_methods(
    cohort: Cohort,
    methods: Methods,
    design: Design,
    seed: int,
    level: float,
    by: Sequence[str],
    watch: Watcher | None = None,
) -> Validation:
    """Test methods by a design. Bad names, settings and designs are refused before the first fit."""
    if not methods:
        raise IDATLabError("Name at least one method to validate.")
    for name, settings in methods.items():
        make_method(name, seed, dict(settings), cohort.outcome_kind.name)
    folds = design.apply(cohort, seed)
    folds.check_level(level, cohort)
    cohort = cohort[cohort.has_outcome]
    for name in by:
        subgroups_by(cohort, name)

    levels = dict.fromkeys(methods, level)
    tested = cross_validate(cohort, methods, folds, seed, levels=levels, parts=Parts(len(folds), watch))
    notes = [*map(Doubt, folds.notes), *tested.doubts]
    for name, held_out in tested.held_out.items():
        model = tested.first_fits[name].model
        far = far_predictions(model.schema, held_out.target.ids, held_out.outputs)
        notes += [Doubt(f"{method_label(name)}: {note}") for note in far]
    notes += notes_on_uneven_censoring(next(iter(tested.held_out.values())))
    return Validation(
        score_table(tested.held_out, tested.positive, cohort, by), tested.predictions(cohort, levels), notes
    )

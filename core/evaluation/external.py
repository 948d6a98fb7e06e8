"""External validation: a fitted model, scored on another cohort with outcomes, and how that cohort differs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.descriptions import cautions_on_old_events
from ..cohort.download import reading_arguments
from ..cohort.labels import as_classes, holds_labels, plain_label
from ..cohort.outcomes import Classes, HeldOut, OutcomeKind, Target, TimeToEvent
from ..cohort.outcomes.events import RiskCurves
from ..cohort.outcomes.intervals import check_level
from ..cohort.recipe import Recipe
from ..estimator.cautions import far_outcomes, far_predictions, notes_on_inputs
from ..estimator.downloads import read_as_download
from ..estimator.model import Model
from ..estimator.preparation import as_in_version_0_1, prepared_outcome
from ..estimator.profile import OUTCOME, Profile
from ..reading.assembly.cohort_builder import SubjectCount
from ..reading.assembly.second_file import Second
from ..reading.origin import Keywords, Origin, keywords_of
from ..reading.reader import Reading, find_column, new_subjects
from ..reading.table import Table
from ..support.errors import Doubt, IDATLabError
from ..support.files import Source
from ..support.text import count, folded, in_full, listing, quote, range_label
from .cohort_differences import Difference, differences_between, doubts_about
from .cross_validation import outcomes_beside_predictions
from .report import Report, report_of
from .scores import score_table
from .splits import FEWEST_TESTED
from .subgroups import VISITS


@dataclass(frozen=True, eq=False)
class External:
    """A model's results on a cohort that it was not fitted to."""

    cohort: Cohort
    """The scored subjects, in the model's units."""
    report: Report
    """Its one rival, ``mean``, gives everyone the mean outcome of the model's training subjects."""
    training_subjects: int
    """How many subjects the model was fitted to, or 0 if its file does not say."""
    differences: list[Difference]
    """How the two cohorts differ. It is empty for a model file of format 1."""

    @classmethod
    def of(cls, model: Model, cohort: Cohort, level: float) -> "External":
        """Score the model on those subjects of a prepared cohort who have an outcome."""
        check_level(level)
        cohort = _with_models_outcomes(cohort, model)
        tested = model.test_on(cohort, level)
        differences = differences_between(model.profile, Profile.of(cohort, tested.target, model.schema))
        doubts = cautions_on_old_events(model.schema.recipe.task, model.kind)
        if isinstance(model.calibration, RiskCurves):
            tested, on_the_horizon = _at_a_reached_horizon(tested, cohort, model.calibration)
            doubts += on_the_horizon
        is_at_an_earlier_horizon = tested.target.kind != model.kind
        if is_at_an_earlier_horizon:  # the profile has the training subjects' risk only by the model's own
            differences = [difference for difference in differences if difference.training.role != OUTCOME]

        held_out = {model.method.name: tested}
        if model.profile.subjects and not is_at_an_earlier_horizon:
            outputs = np.tile(model.profile.mean_output, len(tested)).reshape(tested.outputs.shape)
            held_out.setdefault("mean", HeldOut(tested.target, outputs))

        doubts += doubts_about(differences) + far_outcomes(model.schema, tested.target)
        doubts += far_predictions(model.schema, cohort.ids, tested.outputs)
        threshold = model.calibration.summary().get("threshold")
        report = report_of(
            model,
            held_out,
            cohort.visit_counts,
            time_name=cohort.time_name,
            level=level,
            thresholds={} if threshold is None else {model.method.name: threshold},
            doubts=doubts,
            notes=notes_on_inputs(model.schema, cohort),
        )
        return cls(cohort, report, model.profile.subjects, differences)

    def verdict(self) -> str:
        """The model's error, and whether it beats the training subjects' mean."""
        fitted_to = f" It was fitted to {count(self.training_subjects, 'subject')}." if self.training_subjects else ""
        return self.report.verdict(f"On {count(self.report.n_tested, 'external subject')}") + fitted_to

    def scores(self, by: Sequence[str] = ()) -> pd.DataFrame:
        """The model's table of scores. With ``by``, also in each subgroup.

        If an event is scored before the model's horizon, every metric's name ends in that time.
        """
        name = self.report.model
        table = score_table({name: self.report.held_out(name)}, self.report.positive, self.cohort, by)
        kind = self.report.kind
        if not isinstance(kind, TimeToEvent) or kind == self.cohort.outcome_kind:
            return table
        lacks_time = ~table["metric"].str.contains("_at_") & (table["metric"] != "subjects")
        table.loc[lacks_time, "metric"] += f"_at_{in_full(kind.horizon)}"
        return table.drop_duplicates(table.columns.intersection(["metric", "subgroup"]), ignore_index=True)

    def predictions(self) -> pd.DataFrame:
        """``id, model, outcome, prediction``, and then the interval, the probabilities, or the risks and follow-up."""
        tested = self.report.held_out(self.report.model)
        who = {"id": self.cohort.ids, "model": self.report.model}
        return pd.DataFrame(who | outcomes_beside_predictions(np.asarray(self.cohort.outcome), tested))


def prepared_for(model: Model, cohort: Cohort) -> Cohort:
    """A cohort from ``read_cohort``, with the model's unit of time, window, logarithms and outcome."""
    outcome = prepared_outcome(cohort, model.schema, model.kind)
    prepared = model.prepare(replace(cohort, outcome=outcome))
    notes = (*cohort.notes, *prepared.notes)
    # The covariates' times have been applied, and are still in the cohort's own unit.
    return replace(prepared.cohort, notes=notes, recipe=model.schema.recipe, covariate_times={})


def _with_models_outcomes(cohort: Cohort, model: Model) -> Cohort:
    """The subjects who have an outcome, with that written as in training."""
    if cohort.outcome is None:
        raise IDATLabError("This cohort has no outcomes to score the model against. Read it with them (--outcome).")
    if isinstance(model.kind, Classes):
        cohort = replace(cohort, outcome=as_in_version_0_1(cohort.outcome, model.schema.recipe.task))
    known = cohort.has_outcome
    if known.sum() < FEWEST_TESTED:
        task = model.schema.recipe.task
        times = range_label(cohort.times.min(), cohort.times.max())
        raise IDATLabError(
            f"Too few subjects have an outcome{task.later_label} to score the model: {known.sum()} of "
            f"{count(len(cohort), 'subject')}. Their inputs lie from {times}, and those in training from "
            f"{range_label(*model.schema.time_range)}. Check that the file holds the outcomes, and that time is in "
            "the training file's unit."
        )
    return replace(cohort[known], outcome=_as_in_training(np.asarray(cohort.outcome)[known], model.kind))


def _at_a_reached_horizon(tested: HeldOut, cohort: Cohort, curves: RiskCurves) -> tuple[HeldOut, list[str]]:
    """The tested subjects, and any doubts. If nobody reaches the model's horizon, they are seen from an earlier one."""
    kind = curves.kind
    subjects = kind.at_horizon(tested.target.values)
    if not subjects.is_case.any():
        task = cohort.recipe.task
        raise IDATLabError(
            f"This cohort has no events{task.later_label}. The model's event is {listing(task.events, word='or')} in "
            f"{quote(task.variable)}. Write the statuses, and the times, as in the training file."
        )
    if subjects.is_control.any():
        return tested, kind.doubts(tested.target.values)

    cause = kind.describe_reach(tested.target.values)
    earlier = kind.latest_reached(tested.target.values)
    if earlier is None:
        raise IDATLabError(f"{cause}, which is too early to score the model. Check the unit of time.")
    target = Target(tested.target.ids, earlier.encode(np.asarray(cohort.outcome)), earlier)
    risks = curves.risks(tested.outputs, earlier.horizons)  # subjects × horizons
    doubt = Doubt(f"{cause}. So all results here are of the risk by {in_full(earlier.horizon)}.")
    return HeldOut(target, risks[:, -1], risks), [doubt, *earlier.doubts(target.values)]


def _as_in_training(outcome: np.ndarray, kind: OutcomeKind) -> np.ndarray:
    """Outcomes as numbers, or as the model's classes, from which they may differ in letter case."""
    if isinstance(kind, TimeToEvent):
        return outcome
    if isinstance(kind, Classes):
        labels = outcome if holds_labels(outcome) else as_classes(outcome)
        spellings = {folded(plain_label(str(label))): label for label in kind.labels}
        known = set(kind.labels)
        written = [label if label in known else spellings.get(folded(str(label)), label) for label in labels]
        return np.array(written, dtype=object)
    try:
        return outcome.astype(float)
    except ValueError:
        raise IDATLabError(
            f"The model predicts a number, but the outcome holds {listing(pd.unique(outcome), 3)}. Write it as numbers."
        ) from None


# Reading the other cohort's file


@dataclass(frozen=True, eq=False)
class ExternalFile:
    """A file's subjects, prepared for a model, with how many each step kept."""

    cohort: Cohort
    counts: list[SubjectCount]
    keywords: Keywords
    """Those with which ``read_cohort`` reads the same subjects, apart from any second file."""


@dataclass(frozen=True, eq=False)
class ScoredFile:
    """An external validation on an uploaded file, as a report and a script need it."""

    external: External
    origin: Origin

    @property
    def notes(self) -> list[str]:
        """Those of reading the file and of scoring it, apart from the report's warnings."""
        return [*self.external.cohort.notes, *self.external.report.other_notes]


def read_external(
    model: Model, source: Source, reading: Reading, by: Sequence[str] = (), categorical: Sequence[str] = ()
) -> ExternalFile:
    """Read a file that is like the model's training file, or is a prepared download.

    ``by`` names further columns to keep for subgroups, and ``categorical`` those of them whose numbers are labels.
    """
    usual = model.schema.recipe.conventions
    table = reading.table(source, usual)
    by = [name for name in by if name != VISITS]
    download = read_as_download(table, model.schema, categorical)
    if download is not None:
        for name in by:
            table.require(name, "subgroups")
        counts = [SubjectCount("In the file", len(download))]
        counts.append(SubjectCount("With an outcome", int(download.has_outcome.sum())))
        return ExternalFile(prepared_for(model, download), counts, reading_arguments(download))

    second = reading.second(usual)
    cohort, counts = new_subjects(table, second, _recipe_with_outcome(model, table, second, by, categorical))
    own = cohort.recipe.conventions
    conventions = replace(own, missing=(*usual.missing, *own.missing), decimal=own.decimal or usual.decimal)
    return ExternalFile(cohort, counts, keywords_of(cohort.recipe, replace(reading, conventions=conventions)))


def _recipe_with_outcome(
    model: Model, table: Table, second: Second | None, by: Sequence[str], categorical: Sequence[str]
) -> Recipe:
    """The training file's recipe, with the outcome's kind fixed, and with those groupings that this file has."""
    recipe = model.schema.recipe_for_new_files
    columns = replace(recipe.columns, categorical=(*recipe.columns.categorical, *categorical))
    is_classes = isinstance(model.kind, Classes)
    if recipe.task.rule == "column":
        outcome = columns.outcome or "outcome"  # a simulation names no column
        with_labels = (*columns.categorical, outcome) if is_classes else columns.categorical
        columns = replace(columns, outcome=outcome, categorical=with_labels)
    groupings = [name for name in columns.groupings if find_column(name, table, second)]
    groupings += by
    task = replace(recipe.task, regression=not is_classes, positive=None)
    return replace(recipe, columns=replace(columns, groupings=tuple(groupings)), task=task)

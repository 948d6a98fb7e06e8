"""A stored run, opened for the Inspect page. Each result is computed when first asked for, and then kept.

A large cohort would take too long, so most results use a fixed sample of its subjects, called the *shown* subjects.
An array over subjects follows that sample, unless its docstring says otherwise.

A ``layer`` is a position in ``Inspected.layers``. ``k`` is the number of clusters, or None to have it chosen. A run's
*twin* differs from it only in whether it has inter-sample attention.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.descriptions import outcomes_to_show
from ..cohort.grid import nearest_point
from ..cohort.outcomes import HeldOut, Target, TimeToEvent
from ..cohort.ragged import group_mean
from ..evaluation.report import Request
from ..explain.attention import AttentionMaps, cohort_attention
from ..explain.clusters import Clustering, cluster, explained_share
from ..explain.coefficients.model import Coefficients, FunctionalRegression
from ..explain.effects import Importance, input_importance, time_importance
from ..explain.members import Member, members_of
from ..explain.projections import principal_components
from ..explain.twins import paired_differences
from ..methods.idat.method import IDAT
from ..methods.loading import load_cohort_model
from ..support.estimate import Estimate
from ..support.progress import Watcher
from .training import Run

_EMBEDDING_DECIMALS = 6


def open_members(run: Run) -> list["OpenedRun"]:
    """The run, opened once for each transformer in its model. The one with the most weight comes first."""
    model = load_cohort_model(run.model_bytes(), "cpu")
    cohort = run.cohort()
    return [OpenedRun(run, member, cohort) for member in members_of(model)]


class OpenedRun:
    """One transformer of a run's model and the run's cohort, with what has been worked out about them so far."""

    def __init__(self, run: Run, member: Member, cohort: Cohort) -> None:
        self.run = run
        self.member = member
        self.key = f"{run.id}_{member.method.name}"
        """A name for the run and the transformer, under which results can be cached."""
        self.everyone = member.inspected(cohort)
        """The transformer with the whole cohort."""
        self.rows = self.everyone.sample()
        """The positions of the shown subjects in the whole cohort."""
        self.shown = self.everyone.only(self.rows)
        """The transformer with the shown subjects."""
        self._by_time: Importance[float] | None = None
        self._by_input: Importance[str] | None = None
        self._coefficients: dict[tuple[int, int | None], Coefficients] = {}
        self._clusterings: dict[tuple[int, int | None], Clustering] = {}

    # What the run stored

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The run's table of predictions, for the whole cohort."""
        return self.run.predictions()

    @cached_property
    def training(self) -> Cohort:
        """The subjects that the transformer was fitted to."""
        return self.member.training_subjects(self.everyone.cohort[self._positions_in("fitting")])

    @cached_property
    def test(self) -> HeldOut:
        """The outputs for the run's tested subjects, from fits that had not seen them. See ``has_test``."""
        if self.member.weight is not None:  # the run stored only Auto's
            return self.everyone.model.test_on(self.everyone.cohort[self._positions_in("test")])
        report = self.run.report()
        return report.held_out(report.model)

    @property
    def has_test(self) -> bool:
        """Whether there are such outputs. A member of a final Auto has none, since it has seen everyone."""
        report = self.run.report()
        return self.member.weight is None or not (report.final_subjects or report.design.folds)

    def _positions_in(self, subset: str) -> np.ndarray:
        """The positions in the whole cohort of the "test" or the "fitting" subjects."""
        return np.flatnonzero(self.predictions["subset"] == subset)

    # Attention and importance

    @cached_property
    def attention(self) -> AttentionMaps:
        """The distribution over time of the shown subjects' attention."""
        return cohort_attention(self.shown)

    @cached_property
    def attention_share(self) -> float | None:
        """The share of the predictions that comes through the blocks, or None if nothing can bypass them."""
        return self.shown.attention_share()

    def importance(self, watch: Watcher | None = None) -> tuple[Importance[float], Importance[str]]:
        """How much each stretch of time matters to the predictions, and how much each variable and covariate does."""
        if self._by_time is None:
            self._by_time = time_importance(self.shown, watch)
        if self._by_input is None:
            self._by_input = input_importance(self.shown, watch)
        return self._by_time, self._by_input

    # The linear model beside the transformer

    @cached_property
    def functional_regression(self) -> FunctionalRegression:
        """The functional linear model of the subjects that the run's model was fitted to."""
        model = self.everyone.model
        fitting = self.everyone.cohort[self._positions_in("fitting")]
        target = Target(fitting.ids, model.kind.encode(np.asarray(fitting.outcome)), model.kind)
        return FunctionalRegression(model.schema, fitting, target)

    def coefficients(self, variable: int, class_code: int | None) -> Coefficients:
        """That model's β(t) for this variable, and its covariates' coefficients. It may raise ``NotEstimable``."""
        if (variable, class_code) not in self._coefficients:
            self._coefficients[variable, class_code] = self.functional_regression.coefficients(variable, class_code)
        return self._coefficients[variable, class_code]

    # Embeddings and their clusters

    @cached_property
    def embeddings(self) -> list[np.ndarray]:
        """The shown subjects' embeddings at each layer, as subjects × width."""
        return self.shown.embeddings()

    def clustering(self, layer: int, k: int | None) -> Clustering:
        """The clusters of this layer's embeddings."""
        if (layer, k) not in self._clusterings:
            self._clusterings[layer, k] = cluster(self.embeddings[layer], k)
        return self._clusterings[layer, k]

    def labels(self, layer: int, k: int | None) -> np.ndarray:
        """Each shown subject's cluster, numbered from 1."""
        return self.clustering(layer, k).labels(self.embeddings[layer])

    def explained_by_components(self, layer: int) -> float:
        """The share of the outputs' variance that this layer's first two principal components account for."""
        components, _ = principal_components(self.embeddings[layer])
        return explained_share(self.shown.outputs, components)

    def explained_by_clusters(self, labels: np.ndarray) -> float:
        """The share of the outputs' variance that lies between these clusters."""
        indicators = labels[:, None] == np.unique(labels)  # subjects × clusters
        return explained_share(self.shown.outputs, indicators)

    def colourings(self, labels: np.ndarray) -> dict[str, np.ndarray]:
        """The values by which a map of the subjects can be coloured, by name: floats, or text for categories."""
        cohort = self.shown.cohort
        errors_of = cohort.outcome_kind.pick(
            regression=_absolute_errors, classification=_right_or_wrong, survival=_errors_of_risks
        )
        colourings = {
            "Cluster": _as_categories(labels),
            "Outcome": outcomes_to_show(cohort),
            "Error": errors_of(cohort, self.predictions.iloc[self.rows]),
            "Number of visits": cohort.visit_counts.astype(float),
        }
        if isinstance(cohort.outcome_kind, TimeToEvent):
            colourings["Predicted risk"] = self.shown.outputs
        if cohort.group is not None and np.ptp(cohort.group) > 0:
            colourings["True group"] = _as_categories(cohort.group)
        for name, values in cohort.covariates.items():
            colourings[f"Covariate: {name}"] = values
        return colourings

    def profiles(self, labels: np.ndarray, variable: int) -> pd.DataFrame:
        """A table by ``cluster`` and ``time``: mean ``attention``, mean ``value`` and number of ``subjects`` seen."""
        cohort = self.shown.cohort
        windows = self.attention.windows
        n_subjects = len(cohort)
        n_windows = len(windows.times)

        # The table has a row for each subject and window of time, one subject after another.
        window_of_visit = nearest_point(windows.times, cohort.times)
        row_of_visit = cohort.subject_of_visit * n_windows + window_of_visit
        received = self.attention.received[:, windows.of_variable(variable)]  # subjects × windows
        table = pd.DataFrame(
            {
                "cluster": labels.repeat(n_windows),
                "time": np.tile(windows.times, n_subjects),
                "attention": received.ravel(),
                "value": group_mean(row_of_visit, cohort.values[:, variable], n_subjects * n_windows),
            }
        )
        grouped = table.groupby(["cluster", "time"], as_index=False)
        return grouped.agg(attention=("attention", "mean"), value=("value", "mean"), subjects=("value", "count"))

    def subject_table(self, layer: int, k: int | None) -> pd.DataFrame:
        """The id, cluster and embedding of every subject in the whole cohort."""
        embeddings = self.everyone.embeddings()[layer]  # subjects × width
        columns = {"id": self.everyone.cohort.ids, "cluster": self.clustering(layer, k).labels(embeddings)}
        rounded = embeddings.astype(float).round(_EMBEDDING_DECIMALS)
        for number, coordinate in enumerate(rounded.T, start=1):
            columns[f"embedding_{number}"] = coordinate
        return pd.DataFrame(columns)

    # Comparison with another model

    @property
    def has_inter_sample_attention(self) -> bool:
        """Whether the transformer is an IDAT that attends to reference subjects."""
        method = self.member.method
        return isinstance(method, IDAT) and method.network.settings.inter_sample

    @property
    def twin_request(self) -> Request:
        """This run's request, with inter-sample attention switched the other way, and without further rivals."""
        model = "idat-time-only" if self.has_inter_sample_attention else "idat"
        return replace(self.run.request, model=model, rivals={})

    def is_twin(self, other: Run) -> bool:
        """Whether the other run is this one's twin, and is finished, waiting or running."""
        if not (other.is_live or other.is_complete):
            return False
        if replace(other.request, rivals={}) != self.twin_request:
            return False
        return other.cohort_bytes() == self.run.cohort_bytes()

    def differences_from(self, other: HeldOut, layer: int, k: int | None) -> dict[str, Estimate]:
        """The test loss minus another model's, overall and by group. The clusters are this run's, at this layer."""
        tested = self.everyone.only(pd.Index(self.everyone.cohort.ids).get_indexer(self.test.target.ids))
        labels = self.clustering(layer, k).labels(tested.embeddings()[layer])
        return paired_differences(tested.cohort, self.test, other, labels)


def _as_categories(numbers: np.ndarray) -> np.ndarray:
    """These numbers as text, so that a chart gives each its own colour in place of a scale."""
    return numbers.astype(str).astype(object)


def _absolute_errors(cohort: Cohort, predictions: pd.DataFrame) -> np.ndarray:
    """The absolute error of each subject's prediction, or NaN for a subject without an outcome."""
    return np.abs(cohort.outcome - predictions["prediction"].to_numpy())


def _errors_of_risks(cohort: Cohort, predictions: pd.DataFrame) -> np.ndarray:
    """How far each subject's risk is from 1 after an event, or from 0 without. It is NaN for a censored subject."""
    endings = outcomes_to_show(cohort)
    return np.where(endings == "censored", np.nan, np.abs((endings == "event") - predictions["prediction"].to_numpy()))


def _right_or_wrong(cohort: Cohort, predictions: pd.DataFrame) -> np.ndarray:
    """The word "right" or "wrong" for each subject's predicted class, or None for a subject without an outcome."""
    is_right = predictions["prediction"] == predictions["observed"]
    verdicts = np.where(is_right, "right", "wrong").astype(object)
    verdicts[~cohort.has_outcome] = None
    return verdicts

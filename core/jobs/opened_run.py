"""A stored run, opened up. Each result is computed when first asked for, and then kept."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.grid import nearest_point
from ..cohort.outcomes import Classes, HeldOut
from ..cohort.ragged import group_mean
from ..evaluation.report import Request
from ..explain.attention import Attention, cohort_attention
from ..explain.borrowing import reference_subjects
from ..explain.clusters import Clustering, cluster
from ..explain.effects import Importance, input_importance, time_importance
from ..explain.subjects import Inspected
from ..explain.twins import paired_differences
from ..methods.loading import load_cohort_model
from ..support.estimate import Estimate
from .training import Run


class OpenedRun:
    """``shown`` is the sample of subjects that is drawn. Arrays over subjects follow it unless they say otherwise."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.everyone = Inspected.of(load_cohort_model(run.model_bytes(), "cpu"), run.cohort())
        self.rows = self.everyone.sample()
        self.shown = self.everyone.only(self.rows)
        self.settings = self.everyone.idat.network.settings
        self._clusterings: dict[tuple[int, int | None], Clustering] = {}

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Of everyone."""
        return self.run.predictions()

    @cached_property
    def attention(self) -> Attention:
        return cohort_attention(self.shown)

    @cached_property
    def embeddings(self) -> np.ndarray:
        return self.shown.embeddings()

    @cached_property
    def attention_share(self) -> float | None:
        return self.shown.attention_share()

    @cached_property
    def by_time(self) -> tuple[np.ndarray, Importance]:
        return time_importance(self.shown)

    @cached_property
    def by_input(self) -> tuple[list[str], Importance]:
        return input_importance(self.shown)

    @cached_property
    def reference(self) -> Cohort:
        fitted = self.everyone.cohort[(self.predictions["subset"] == "fitting").to_numpy()]
        return reference_subjects(self.everyone, fitted)

    def clustering(self, layer: int, k: int | None) -> Clustering:
        if (layer, k) not in self._clusterings:
            self._clusterings[layer, k] = cluster(self.embeddings[layer], k)
        return self._clusterings[layer, k]

    def labels(self, layer: int, k: int | None) -> np.ndarray:
        return self.clustering(layer, k).labels(self.embeddings[layer])

    def colourings(self, labels: np.ndarray) -> dict[str, np.ndarray]:
        """By name: floats, or labels for categories."""
        cohort, table = self.shown.cohort, self.predictions.iloc[self.rows]
        choices = {"Cluster": labels.astype(str).astype(object), "Outcome": np.asarray(cohort.outcome)}
        if isinstance(cohort.outcome_kind, Classes):
            correct = np.where(table["prediction"] == table["observed"], "right", "wrong")
            choices["Error"] = np.where(cohort.has_outcome, correct.astype(object), None)  # type: ignore[call-overload]
        else:
            choices["Error"] = np.abs(cohort.outcome - table["prediction"].to_numpy())
        choices["Number of visits"] = cohort.visit_counts.astype(float)
        if cohort.group is not None and np.ptp(cohort.group) > 0:
            choices["True group"] = cohort.group.astype(str).astype(object)
        return choices | {f"Covariate: {name}": cells for name, cells in cohort.covariates.items()}

    def profiles(self, labels: np.ndarray, variable: int) -> pd.DataFrame:
        """For each cluster and time: the mean ``attention`` and ``value`` of its ``subjects`` seen then."""
        cohort, windows = self.shown.cohort, self.attention.windows
        n, size = len(cohort), len(windows.times)
        cell = cohort.subject_of_visit * size + nearest_point(windows.times, cohort.times)
        table = pd.DataFrame(
            {
                "cluster": labels.repeat(size),
                "time": np.tile(windows.times, n),
                "attention": self.attention.received[:, windows.of_variable(variable)].ravel(),
                "value": group_mean(cell, cohort.values[:, variable], n * size),
            }
        )
        means = {"attention": ("attention", "mean"), "value": ("value", "mean"), "subjects": ("value", "count")}
        return table.groupby(["cluster", "time"], as_index=False).agg(**means)

    def subject_table(self, layer: int, k: int | None) -> pd.DataFrame:
        """Everyone's cluster and embedding, not the sample's alone."""
        embeddings = self.everyone.embeddings()[layer]
        columns = {f"embedding_{j}": values for j, values in enumerate(embeddings.T.astype(float).round(6), 1)}
        labels = self.clustering(layer, k).labels(embeddings)
        return pd.DataFrame({"id": self.everyone.cohort.ids, "cluster": labels, **columns})

    @cached_property
    def test(self) -> HeldOut:
        """The model's outputs for the run's test subjects."""
        report = self.run.report()
        return report.held_out(report.model)

    def differences_from(self, twin: "OpenedRun", layer: int, k: int | None) -> dict[str, Estimate]:
        """This run's test loss minus its twin's, overall and by group. The clusters are this run's, at this layer."""
        tested = self.everyone.only(np.flatnonzero(self.predictions["subset"] == "test"))
        labels = self.clustering(layer, k).labels(tested.embeddings()[layer])
        return paired_differences(tested.cohort, self.test, twin.test, labels)

    @property
    def twin_request(self) -> Request:
        """The same run, with inter-sample attention switched the other way."""
        return replace(self.run.request, model="idat-time-only" if self.settings.inter_sample else "idat", rivals={})

    def is_twin(self, other: Run) -> bool:
        usable = other.is_live or other.is_complete
        same_request = usable and replace(other.request, rivals={}) == self.twin_request
        return same_request and other.cohort_bytes() == self.run.cohort_bytes()

"""Tables of text that the Train page and the HTML report share: the flow of subjects, and the further scores."""

from itertools import pairwise

import pandas as pd

from ..cohort.cohort import Cohort
from ..evaluation.report import Report
from ..evaluation.scores import estimates_in, further_metrics, metric_name
from ..methods.registry import method_label
from ..reading.assembly.cohort_builder import SubjectCount
from ..reading.origin import Origin
from ..support.estimate import Estimate

_IN_A_SUBGROUP = ("AUC", "Coverage", "Interval width", "Mean risk", "Kaplan–Meier risk", "Calibration in the large")
"""The metrics that a table of subgroups shows, where they apply, after the headline one."""


def flow_table(counts: list[SubjectCount]) -> pd.DataFrame:
    """A row for each step, with the subjects that it kept and those that it left out."""
    sizes = [step.subjects for step in counts]
    left_out = ["", *(f"{before - after:,}" for before, after in pairwise(sizes))]
    steps = [step.description for step in counts]
    return pd.DataFrame({"Step": steps, "Subjects": [f"{size:,}" for size in sizes], "Left out": left_out})


def subject_counts(cohort: Cohort, origin: Origin | None) -> list[SubjectCount]:
    """How many subjects each step kept. Without an origin, the steps start from the cohort."""
    if origin is not None:
        return origin.counts
    return [SubjectCount("In the cohort", len(cohort)), SubjectCount("With an outcome", int(cohort.has_outcome.sum()))]


def flow_of_run(cohort: Cohort, report: Report, origin: Origin | None) -> pd.DataFrame:
    """The flow of a run's subjects, through to their use in its fits."""
    n_known = int(cohort.has_outcome.sum())
    table = flow_table(subject_counts(cohort, origin))
    if report.design.folds is None:
        uses = [("Fitted to, in the split", n_known - report.n_tested), ("Tested on", report.n_tested)]
    else:
        uses = [("Tested, by fits to the other folds", report.n_tested)]
    if report.final_subjects:
        uses.append(("In the final model", report.final_subjects))
    used = pd.DataFrame([(use, f"{n:,}", "") for use, n in uses], columns=table.columns)
    return pd.concat([table, used], ignore_index=True)


def further_table(report: Report) -> pd.DataFrame:
    """A row for each of the model's ``further_metrics``."""
    metrics = further_metrics(report.held_out(report.model), report.positive)
    rows = [(metric.replace("R2", "R²"), _in_words(metric, estimate)) for metric, estimate in metrics.items()]
    return pd.DataFrame(rows, columns=["Metric", f"{method_label(report.model)} (95% CI)"])


def subgroup_table(report: Report, scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each subgroup in ``subgroup_scores``, with its size and the model's main metrics."""
    rows = []
    for subgroup, of_subgroup in scores[scores["model"] == report.model].groupby("subgroup", sort=False):
        estimates = dict(zip(of_subgroup["metric"], estimates_in(of_subgroup), strict=True))
        row = {"Subgroup": subgroup, "Subjects": f"{estimates['subjects'].value:,.0f}"}
        for metric in (report.kind.headline_metric, *_IN_A_SUBGROUP):
            if metric_name(metric) in estimates:
                row[metric] = _in_words(metric, estimates[metric_name(metric)])
        rows.append(row)
    return pd.DataFrame(rows).fillna("")


def _in_words(metric: str, estimate: Estimate) -> str:
    is_share = metric in ("Coverage", "Mean risk", "Kaplan–Meier risk")
    return estimate.as_percentages(label="") if is_share else estimate.describe(label="")

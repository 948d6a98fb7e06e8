"""Charts of predicted risks of an event: those of a report, and one subject's risk curve.

A report's all show subjects that the fit had not seen. Of a repeated cross-validation, the Kaplan–Meier curves show
the first repeat, and the other charts pool all.
"""

import numpy as np
import plotly.graph_objects as go

from ..cohort.cohort import Cohort
from ..cohort.groups import by_risk
from ..cohort.outcomes import HeldOut, TimeToEvent
from ..cohort.outcomes.events import RiskCurves
from ..evaluation.calibration_curve import Agreement
from ..evaluation.report import Report
from ..methods.registry import method_label
from ..support.estimate import Estimate
from ..support.text import in_full
from .kaplan_meier import Group, kaplan_meier
from .style import (
    BLUE,
    GREEN,
    GREY,
    GUIDE,
    ORANGE,
    VERMILION,
    TitledChart,
    add_guide,
    band,
    error_bars,
    method_colour,
    new_figure,
)
from .validation import add_calibration_curve, decision_curve, describe_calibration

_HEIGHT = 360
_RISK_COLOURS = {"Low": GREEN, "Middle": ORANGE, "High": VERMILION}
_RISK_NAMES = {1: ["Middle"], 2: ["Low", "High"], 3: ["Low", "Middle", "High"]}
"""By the number of groups. Equal risks stay together, which can leave fewer than three."""
_SUBJECTS_PER_DOT = 40
_MOST_DOTS = 10
_MOST_STEPS = 400


def all_charts(report: Report) -> list[TitledChart]:
    """The charts of a report with their titles and captions, for the Train page and the downloaded report."""
    tested = report.held_out(report.model)
    agreement = Agreement.of(tested)
    repeat = " From the first repeat." if report.design.repeats > 1 else ""
    by_risk_caption = (
        "Thirds of the subjects, by their predicted risk at the horizon. Circles are each third's mean predicted risk, "
        f"and lie on its curve if the model is calibrated.{repeat}"
    )
    calibration_caption = (
        f"Dots are Kaplan–Meier's risk by {in_full(_kind(report).horizon)}, in groups of similar predictions. "
        f"{describe_calibration(agreement.line())} Intercepts are in log cumulative hazards."
    )
    dots = _calibration_groups(report)
    for group, observed in dots:
        if np.isnan(observed.value):
            calibration_caption += (
                f" The group with a mean risk of {group.outputs.mean():.0%} has no dot, since its follow-up ends "
                "before the horizon."
            )
    auc_caption = "How often a subject who has the event by then has a higher risk than one who does not."
    brier_caption = "The mean squared error of the risks. It grows with the horizon as events become common."
    return [
        TitledChart("Kaplan–Meier by predicted risk", by_predicted_risk(report), by_risk_caption),
        TitledChart("Calibration", _calibration(report, agreement, dots), calibration_caption),
        TitledChart("AUC by horizon", by_horizon(report, "AUC"), auc_caption),
        TitledChart("Brier score by horizon", by_horizon(report, "Brier score"), brier_caption),
        decision_curve(
            report, agreement.observed, {name: np.array(risks) for name, risks in report.test_outputs.items()}
        ),
    ]


def _kind(report: Report) -> TimeToEvent:
    assert isinstance(report.kind, TimeToEvent)
    return report.kind


def by_predicted_risk(report: Report) -> go.Figure:
    """Kaplan–Meier's curves of the subjects with low, middle and high risks, beside the risks that they were given."""
    kind = _kind(report)
    tested = report.first_repeat(report.model)
    subjects = kind.at_horizon(tested.target.values)
    masks = by_risk(tested.outputs, len(_RISK_COLOURS))
    groups = [
        Group(name, _RISK_COLOURS[name], subjects.time[mask], subjects.is_event[mask])
        for name, mask in zip(_RISK_NAMES[len(masks)], masks, strict=True)
    ]
    figure = kaplan_meier(groups, kind, report.time_name)
    for group, mask in zip(groups, masks, strict=True):
        figure.add_scatter(
            x=kind.horizons,
            y=np.asarray(tested.decisions)[mask].mean(axis=0),
            mode="markers",
            name=f"{group.label}, predicted",
            legendgroup=group.label,
            showlegend=False,
            marker={"symbol": "circle-open", "size": 10, "color": group.colour, "line": {"width": 2}},
            hovertemplate="%{y:.1%} by %{x}",
        )
    return figure


def _calibration(report: Report, agreement: Agreement, dots: list[tuple[HeldOut, Estimate]]) -> go.Figure:
    """The observed risk by the horizon against the predicted one: in groups of subjects, and as a smooth curve."""
    name = method_label(report.model)
    colour = method_colour(report.model)
    figure = new_figure("predicted risk", "observed risk, with 95% CI", _HEIGHT)
    add_guide(figure, [0, 1], [0, 1], "Calibrated")
    add_calibration_curve(figure, agreement, f"{name}, smooth", colour)

    groups, observed = zip(*dots, strict=True)
    figure.add_scatter(
        x=[group.outputs.mean() for group in groups],
        y=[risk.value for risk in observed],
        error_y=error_bars(list(observed)),
        customdata=[group.n_subjects for group in groups],
        mode="markers",
        name=name,
        marker={"size": 10, "color": colour},
        hovertemplate="%{customdata} subjects: predicted %{x:.1%}, Kaplan–Meier %{y:.1%}<extra></extra>",
    )
    return figure.update_xaxes(tickformat=".0%").update_yaxes(tickformat=".0%")


def _calibration_groups(report: Report) -> list[tuple[HeldOut, Estimate]]:
    """Groups of subjects with similar predicted risks, each with its Kaplan–Meier risk by the horizon."""
    tested = report.held_out(report.model)
    n_groups = int(np.clip(report.n_tested // _SUBJECTS_PER_DOT, 1, _MOST_DOTS))
    groups = [tested[mask] for mask in by_risk(tested.outputs, n_groups)]
    return [(group, _kind(report).at_horizon(group.target.values).risk(group.clusters)) for group in groups]


def by_horizon(report: Report, metric: str) -> go.Figure:
    """Each method's AUC or Brier score at each horizon. The model's has a band."""
    horizons = _kind(report).horizons
    figure = new_figure(f"horizon: {report.time_name}", f"{metric}, with the model's 95% CI", _HEIGHT)
    for method, metrics in report.by_horizon.items():
        if method == "mean" and metric == "AUC":  # it ranks nobody
            continue
        is_known = np.array([not np.isnan(estimate.value) for estimate in metrics[metric]])
        values, lows, highs = np.array([(each.value, each.low, each.high) for each in metrics[metric]])[is_known].T
        look = {"color": method_colour(method), "width": 2.5}
        if method == report.model:
            figure.add_trace(band(horizons[is_known], lows, highs, method_colour(method), method_label(method)))
        figure.add_scatter(x=horizons[is_known], y=values, mode="lines+markers", name=method_label(method), line=look)
    return figure.update_xaxes(tickvals=horizons).update_layout(showlegend=True)


def risk_curve(curves: RiskCurves, risks: dict[str, float], subject: Cohort) -> go.Figure:
    """One subject's risk after the landmark. ``risks`` has that by the horizon, as recorded and perhaps as edited."""
    kind = curves.kind
    times = np.unique([kind.landmark, *curves.times, kind.horizon])
    if len(times) > _MOST_STEPS:
        times = np.linspace(kind.landmark, kind.horizon, _MOST_STEPS)
    figure = new_figure(subject.time_name, "risk of the event")
    *_earlier, latest = risks
    for label, risk in risks.items():
        (curve,) = curves.risks(np.array([risk]), times)
        line = {"color": BLUE if label == latest else GREY, "width": 2.5, "shape": "hv"}
        figure.add_scatter(x=times, y=curve, mode="lines", name=label, line=line, hovertemplate="%{y:.1%} by %{x}")

    is_event, end = np.asarray(subject.outcome)[0].item()
    if end <= kind.horizon:
        figure.add_vline(end, line=GUIDE, annotation_text="event" if is_event else "censored")
    figure.update_yaxes(tickformat=".0%", range=[0, 1.02])
    return figure.update_layout(showlegend=True)

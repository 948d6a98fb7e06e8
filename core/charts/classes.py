"""Charts of a report whose outcome is classes. All of them show subjects that the fit had not seen.

ROC, precision and calibration ask a yes-or-no question. With two classes it is whether a subject is of the positive
one. With more, each class in turn is set against the rest. Of a repeated cross-validation, calibration and the
decision curve pool all repeats, and the other charts show the first.
"""

from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go
from sklearn.metrics import precision_recall_curve, roc_curve

from ..cohort.outcomes.classes import DecisionRule
from ..evaluation.calibration_curve import Agreement
from ..evaluation.operating_point import OperatingPoint, calibration_bins
from ..evaluation.report import Report
from ..methods.registry import method_label
from ..support.text import for_plotly
from .style import BLUE, TitledChart, add_guide, colour, error_bars, method_colour, new_figure
from .validation import add_calibration_curve, decision_curve, describe_calibration

_HEIGHT = 360
_PALE_BLUE = "#EAF3F9"
_MOST_CLASSES_IN_LARGE_TYPE = 6


@dataclass(frozen=True)
class _Series:
    """One method's probabilities of one class, which make one curve of a chart."""

    name: str
    colour: str
    is_member: np.ndarray
    """Whether each test subject is of that class."""
    probability: np.ndarray

    @property
    def has_both_sides(self) -> bool:
        """Whether some subjects are of the class and some are not, as an external cohort's need not be."""
        return bool(self.is_member.any() and not self.is_member.all())


def all_charts(report: Report, explored_threshold: float | None = None) -> list[TitledChart]:
    """The charts of this module with their titles and captions, for the Train page and the downloaded report.

    With two classes, an ``explored_threshold`` takes the place of the model's own, and is marked on the curve of
    precision and recall.
    """
    if explored_threshold is None:
        threshold = report.thresholds.get(report.model)
        point = None
    else:
        threshold = explored_threshold
        point = operating_point(report, threshold)

    if len(report.classes) == 2:
        question = f"The positive class is {report.classes[report.positive]}."
    else:
        question = "Each class against the rest."
    rule = "its most probable class" if threshold is None else f"its class by a threshold of {threshold:.3g}"
    repeat = " From the first repeat." if report.design.repeats > 1 else ""
    question += repeat
    charts = [
        TitledChart("Precision and recall", precision_recall(report, point), question),
        TitledChart("Confusion matrix", confusion(report, threshold), f"Each test subject gets {rule}.{repeat}"),
        TitledChart("ROC", roc(report), question),
        TitledChart("Calibration", calibration(report), _describe_calibration(report)),
    ]
    if len(report.classes) == 2:
        is_positive = np.array(report.test_truth) == report.positive
        probabilities = {name: np.array(outputs)[:, report.positive] for name, outputs in report.test_outputs.items()}
        charts.append(decision_curve(report, is_positive, probabilities))
    return charts


def operating_point(report: Report, threshold: float) -> OperatingPoint:
    """The model's hits and errors, for two classes, if it predicts the positive one at this probability or above."""
    is_positive, probability = report.against_the_rest(report.model, report.positive)
    return OperatingPoint.at(is_positive, probability, threshold)


def roc(report: Report) -> go.Figure:
    """The ROC curves, above the diagonal that guessing would give."""
    figure = new_figure("false positive rate", "true positive rate", _HEIGHT)
    add_guide(figure, [0, 1], [0, 1], "Chance")
    for series in _series_of_curves(report):
        false_positive_rate, true_positive_rate, _ = roc_curve(series.is_member, series.probability)
        line = {"color": series.colour, "width": 2.5}
        figure.add_scatter(x=false_positive_rate, y=true_positive_rate, mode="lines", name=series.name, line=line)
    return figure


def precision_recall(report: Report, point: OperatingPoint | None = None) -> go.Figure:
    """Precision against recall. A ``point`` is marked on it, above the precision that guessing would give."""
    figure = new_figure("recall: the share of positives found", "precision: the share of calls that are right", _HEIGHT)
    for series in _series_of_curves(report):
        precision, recall, _ = precision_recall_curve(series.is_member, series.probability, drop_intermediate=True)
        # scikit-learn ends at no recall with a precision of 1, which no threshold gives. The curve ends level instead.
        precision[-1] = precision[-2]
        line = {"color": series.colour, "width": 2.5, "shape": "hv"}
        figure.add_scatter(x=recall, y=precision, mode="lines", name=series.name, line=line)
    if point is not None:
        prevalence = (point.hits + point.misses) / point.subjects
        add_guide(figure, [0, 1], [prevalence, prevalence], "Chance")
        marker = {"size": 14, "color": method_colour(report.model), "line": {"width": 2, "color": "white"}}
        figure.add_scatter(x=[point.recall], y=[point.precision], mode="markers", marker=marker, name="Threshold")
    return figure.update_yaxes(range=[0, 1.04])


def calibration(report: Report) -> go.Figure:
    """The observed share against the model's probability: in bins of similar subjects, and as a smooth curve."""
    figure = new_figure("predicted probability", "observed share, with 95% CI", _HEIGHT)
    add_guide(figure, [0, 1], [0, 1], "Calibrated")
    tested = report.held_out(report.model)
    if len(report.classes) == 2:
        looks = {report.positive: (method_label(report.model), method_colour(report.model))}
    else:
        looks = {code: (for_plotly(label), colour(code)) for code, label in enumerate(report.classes)}
    for code, (name, series_colour) in looks.items():
        add_calibration_curve(figure, Agreement.of(tested, code), f"{name}, smooth", series_colour)
        bins = calibration_bins(tested.target.values == code, tested.outputs[:, code], tested.clusters)
        mean_probabilities, observed_shares, sizes = zip(*bins, strict=True)
        figure.add_scatter(
            x=mean_probabilities,
            y=[share.value for share in observed_shares],
            error_y=error_bars(list(observed_shares)),
            customdata=sizes,
            mode="markers",
            name=name,
            marker={"size": 10, "color": series_colour},
            hovertemplate="%{customdata} predictions: predicted %{x:.3f}, observed %{y:.3f}<extra></extra>",
        )
    return figure


def _describe_calibration(report: Report) -> str:
    if len(report.classes) > 2:
        return "Each class against the rest. Dots are groups of subjects with similar probabilities."
    agreement = Agreement.of(report.held_out(report.model), report.positive)
    return (
        f"The mean probability is {agreement.predicted.mean():.1%}, and {agreement.observed.mean():.1%} of the "
        f"subjects are positive. {describe_calibration(agreement.line())} Intercepts are in log odds."
    )


def confusion(report: Report, threshold: float | None = None) -> go.Figure:
    """The model's confusion matrix. Without a threshold, each subject gets its most probable class."""
    test = report.first_repeat(report.model)
    rule = DecisionRule(np.array(report.classes), report.positive, threshold)
    n_classes = len(report.classes)
    counts = np.zeros((n_classes, n_classes), dtype=int)  # observed × predicted
    np.add.at(counts, (test.target.values, rule.codes(test.outputs)), 1)

    labels = [for_plotly(label) for label in report.classes]
    figure = new_figure("predicted class", "observed class", _HEIGHT)
    figure.add_heatmap(
        z=counts.tolist(),
        x=labels,
        y=labels,
        zmin=0,
        colorscale=[[0, _PALE_BLUE], [1, BLUE]],
        showscale=False,
        texttemplate="%{z}",
        textfont={"size": 18 if n_classes <= _MOST_CLASSES_IN_LARGE_TYPE else 11},
        xgap=2,
        ygap=2,
        hovertemplate="Observed %{y}, predicted %{x}: %{z}<extra></extra>",
    )
    figure.update_xaxes(type="category")
    return figure.update_yaxes(type="category", autorange="reversed", showgrid=False)


def _series_of_curves(report: Report) -> list[_Series]:
    """With two classes, a series for each method. With more, one for each class."""
    if len(report.classes) != 2:
        return _series_by_class(report)
    # The method "mean" gives every subject the same probability, so it has no curve.
    series = [_series_of_method(report, method) for method in report.test_outputs if method != "mean"]
    return [each for each in series if each.has_both_sides]


def _series_of_method(report: Report, method: str) -> _Series:
    """A method's probabilities of the positive class, when there are two classes."""
    is_positive, probability = report.against_the_rest(method, report.positive)
    return _Series(method_label(method), method_colour(method), is_positive, probability)


def _series_by_class(report: Report) -> list[_Series]:
    """The model's probabilities of each class."""
    series = []
    for code, label in enumerate(report.classes):
        is_member, probability = report.against_the_rest(report.model, code)
        series.append(_Series(for_plotly(label), colour(code), is_member, probability))
    return [each for each in series if each.has_both_sides]

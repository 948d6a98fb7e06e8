"""Charts of a training run that every kind of outcome has.

Those that belong to one kind are in numeric.py, classes.py and events.py.
"""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..cohort.cohort import Cohort
from ..cohort.outcomes import OutcomeKind, TimeToEvent
from ..evaluation.first_look import FirstLook
from ..evaluation.report import PRETRAINED, Report
from ..methods.registry import FLOOR, METHODS, method_label
from ..studies.what_if import WhatIf
from ..support.estimate import Estimate
from ..support.text import for_plotly
from .style import (
    BLUE,
    GREY,
    GUIDE,
    VERMILION,
    TitledChart,
    interval_rows,
    method_colour,
    new_figure,
    range_with_margin,
)

_MOST_RIVALS_DESCRIBED = 6
_MOST_EPOCHS_TICKED = 7
"""The maximum number of epochs at which each gets a tick. Plotly would otherwise put ticks between whole numbers."""
_FIRST_LOOK_HEIGHT = 230
_DIFFERENCES_CAPTION = "Right of zero, that rival has a higher loss than the pretrained model."


# The model against its rivals


def comparison(report: Report) -> TitledChart:
    """Each method's test error with its interval, best first."""
    errors = {method: report.headline(method) for method in report.scores}
    tested = "test" if report.design.folds is None else "cross-validated"
    figure = _errors(errors, f"{tested} {report.kind.headline_in_words}", height=max(280, 70 + 22 * len(errors)))
    return TitledChart("Test error", figure, _describe_rivals(report))


def first_look_charts(look: FirstLook) -> list[TitledChart]:
    """Each method's cross-validated error, and each rival's paired difference from the pretrained model."""
    errors = _errors(look.errors, look.kind.headline_in_words, _FIRST_LOOK_HEIGHT)
    errors_caption = "Intervals are over the subjects, for these folds and fits."
    differences = _differences(look.differences, look.kind, _FIRST_LOOK_HEIGHT)
    return [
        TitledChart("Cross-validated error", errors, errors_caption),
        TitledChart("Each rival minus Pretrained IDAT", differences, _DIFFERENCES_CAPTION),
    ]


def what_if_errors(what_if: WhatIf, height: int) -> go.Figure:
    """Each method's RMSE, in rows that keep their order, on an axis that holds still while the sliders move."""
    figure = new_figure("test RMSE with 95% CI (lower is better)", "", height)
    interval_rows(figure, [(method_label(name), error, method_colour(name)) for name, error in what_if.errors.items()])
    largest = max(error.high for error in what_if.errors.values())
    return figure.update_xaxes(range=[0, 1.1 * max(what_if.outcome_sd, largest)], showgrid=True)


def _errors(errors: dict[str, Estimate], metric: str, height: int) -> go.Figure:
    """A row for each method's error by this metric, best first."""
    ranked = sorted(errors, key=lambda method: errors[method].value)
    figure = new_figure(f"{metric} with 95% CI (lower is better)", "", height)
    interval_rows(figure, [(method_label(method), errors[method], method_colour(method)) for method in ranked])
    figure.update_xaxes(rangemode="tozero", showgrid=True)
    return figure.update_yaxes(dtick=1)  # so that no method's label is skipped


def _differences(differences: dict[str, Estimate], kind: OutcomeKind, height: int) -> go.Figure:
    """A row for each rival: its loss minus the pretrained model's. ``differences`` have the opposite sign."""
    rows = [(method_label(rival), -difference, method_colour(rival)) for rival, difference in differences.items()]
    figure = new_figure(f"paired difference in {kind.loss_in_words}, with 95% CI", "", height)
    interval_rows(figure, rows)
    figure.add_vline(0, line=GUIDE)
    ends = [end for _, excess, _ in rows for end in (excess.low, excess.high)]
    figure.update_xaxes(range=range_with_margin(np.array([0.0, *ends]), share=0.08), showgrid=True)
    return figure.update_yaxes(dtick=1)


def _describe_rivals(report: Report) -> str:
    """A sentence on each rival, or nothing if they are too many for a caption."""
    if len(report.differences) > _MOST_RIVALS_DESCRIBED:
        return ""
    rivals = [METHODS[name] for name in report.differences if name != FLOOR]
    return " ".join(f"{rival.label}: {rival.description_for(report.kind.name)}" for rival in rivals)


# How the model was fitted


def fitting(report: Report) -> TitledChart:
    """For Auto, the weights that it gave to its methods. For a network that was trained, its losses by epoch.

    The pretrained model, as it is, has neither. Its paired differences from its rivals take their place.
    """
    of_which = "Of the final model. " if report.final_subjects else ""
    if report.model == "auto":
        caption = (
            f"{of_which}Similar methods share their weight, so a small one does not mean that a method predicts badly."
        )
        return TitledChart("Weights", _weights(report.facts["weights"]), caption)

    if report.model == PRETRAINED and report.history:
        caption = (
            of_which
            + "Epoch 0 is the pretrained network. A better epoch replaces it only if its gain is beyond chance."
        )
        return TitledChart("Fine-tuning", loss_curves(report.history, report.kind, PRETRAINED), caption)
    if report.model == PRETRAINED:
        # The mean is so far behind that it would squeeze the others together.
        rivals = {name: difference for name, difference in report.differences.items() if name not in ("mean", FLOOR)}
        figure = _differences(rivals, report.kind, height=max(280, 70 + 22 * len(rivals)))
        return TitledChart("Paired differences", figure, _DIFFERENCES_CAPTION)

    caption = of_which + "Training loss is measured with some inputs hidden, so it can lie above validation loss."
    if report.model in report.thresholds:
        caption += " It also sees more of the rare class."
    if report.facts.get("settings", {}).get("linear_path"):
        caption += " IDAT starts from a regression on curve scores, so a flat curve means that attention adds little."
    return TitledChart("Learning", loss_curves(report.history, report.kind), caption)


def loss_curves(history: list[dict[str, float]], kind: OutcomeKind, model: str = "idat") -> go.Figure:
    """The training and validation losses by epoch, with the best epoch marked."""
    is_likelihood = isinstance(kind, TimeToEvent) and model != PRETRAINED
    figure = new_figure("epoch", "minus the log likelihood" if is_likelihood else kind.loss_in_full)
    epochs = [entry["epoch"] for entry in history]
    training_losses = [entry["training_loss"] for entry in history]
    validation_losses = [entry["validation_loss"] for entry in history]
    mode = "lines" if len(history) > 1 else "markers"
    figure.add_scatter(x=epochs, y=training_losses, mode=mode, name="Training", line={"color": GREY})
    figure.add_scatter(x=epochs, y=validation_losses, mode=mode, name="Validation", line={"color": BLUE})
    if history:
        best = min(history, key=lambda entry: entry["validation_loss"])
        marker = {"size": 11, "color": VERMILION, "symbol": "diamond"}
        figure.add_scatter(x=[best["epoch"]], y=[best["validation_loss"]], mode="markers", name="Best", marker=marker)
    if len(history) <= _MOST_EPOCHS_TICKED:
        figure.update_xaxes(dtick=1)
    return figure.update_yaxes(rangemode="tozero")


def _weights(weight_by_method: dict[str, float]) -> go.Figure:
    """A bar for each of Auto's methods, heaviest first."""
    names = sorted(weight_by_method, key=lambda name: -weight_by_method[name])
    figure = new_figure("weight in the prediction", "")
    figure.add_bar(
        x=[weight_by_method[name] for name in names],
        y=[method_label(name) for name in names],
        orientation="h",
        marker_color=[method_colour(name) for name in names],
        texttemplate="%{x:.0%}",
        textposition="outside",
        cliponaxis=False,
        hovertemplate="%{y}: %{x:.1%}<extra></extra>",
    )
    figure.update_xaxes(tickformat=".0%", range=[0, 1.1])
    return figure.update_yaxes(autorange="reversed")


# For the Inspect page


def paired_differences_chart(differences: dict[str, Estimate], part: str, loss: str) -> go.Figure:
    """What a ``part`` of the model does to the test loss in each group of subjects. ``loss`` is that loss's name."""
    axis = f"test {loss} with {part}, minus without (left of zero, it helps)"
    figure = new_figure(axis, "", height=110 + 32 * len(differences))
    rows = [(for_plotly(group), estimate, BLUE) for group, estimate in differences.items()]
    interval_rows(figure, rows)
    figure.add_vline(0, line=GUIDE)
    return figure.update_xaxes(showgrid=True, exponentformat="power")


def predictions_chart(tables: dict[str, pd.DataFrame], subject: Cohort) -> go.Figure:
    """One or two predictions for one subject, such as "As recorded" and "As edited". The last is drawn in blue.

    ``tables`` holds a ``prediction_table`` of one row under each of those labels.
    """
    predictions = {label: table.iloc[0] for label, table in tables.items()}
    colours = dict(zip(reversed(tables), (BLUE, GREY), strict=False))
    draw = subject.outcome_kind.pick(regression=_predicted_intervals, classification=_predicted_probabilities)
    return draw(predictions, colours, subject)


def _predicted_intervals(predictions: dict[str, pd.Series], colours: dict[str, str], subject: Cohort) -> go.Figure:
    rows = []
    for label, predicted in predictions.items():
        interval = Estimate(predicted["prediction"], predicted["lower"], predicted["upper"])
        rows.append((label, interval, colours[label]))
    figure = new_figure(f"{subject.outcome_name}, with its 90% interval", "", height=170)
    interval_rows(figure, rows)
    if subject.has_outcome[0]:
        observed = np.asarray(subject.outcome)[0]
        figure.add_vline(observed, line=GUIDE, annotation_text="observed")
    return figure.update_xaxes(showgrid=True)


def _predicted_probabilities(predictions: dict[str, pd.Series], colours: dict[str, str], subject: Cohort) -> go.Figure:
    figure = new_figure("class", "probability", height=220)
    for label, predicted in predictions.items():
        probabilities = predicted.drop(["id", "prediction"])
        classes = [for_plotly(column.removeprefix("p_")) for column in probabilities.index]
        figure.add_bar(x=classes, y=probabilities.tolist(), name=label, marker_color=colours[label])
    figure.update_xaxes(type="category")
    return figure.update_yaxes(range=[0, 1])

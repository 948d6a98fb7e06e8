"""Charts of how well in-context estimators do, and of how large the constructed transformer must be.

The *excess risk* is an estimator's mean squared distance from the true function. It is drawn against the training
step, against n, the number of examples in a prompt, and against Γ, the number of prompts in pretraining.
The *rows* are those of a study in studies/rates.py. The method "own" is the transformer that was trained here.
"""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from ...methods.in_context.constructed.construction import SOLVERS
from ...methods.in_context.risk import LABELS
from ...studies.rates import RateSettings, Row, rows_of_part, slope
from ...support.estimate import Estimate
from ..style import GREY, GUIDE, add_guide, band, interval_rows, log_axes, log_axis, method_colour, new_figure

_RISK_AXIS = "excess risk"
_SIZE_AXIS = "examples in the prompt, n"

# Every study is drawn on much the same axes, so that a steeper slope looks steeper. Plotly takes their logarithms.
_MINIMUM_RISK_RANGE = np.log10([4e-4, 0.05])
_SIZE_RANGE = np.log10([28, 4_700])
_RISK_MARGIN = 0.1

_FEWEST_FOR_A_SLOPE = 3
_MOST_WITH_MINOR_TICKS = 3_000
"""The largest count of blocks or parameters whose axis has ticks between the powers of ten."""


# Pretraining


def learning(history: list[dict[str, float]], baselines: dict[str, float], steps: int) -> go.Figure:
    """A transformer's risk as it trains, out of ``steps`` in all, beside a horizontal line for each baseline's risk."""
    figure = new_figure("training step", _RISK_AXIS, height=380)
    for name, risk in baselines.items():
        line = GUIDE | {"color": method_colour(name)}
        figure.add_scatter(x=[0, steps], y=[risk, risk], mode="lines", line=line, name=LABELS[name])

    def add_curve(key: str, label: str, dash: str) -> None:
        line = {"color": method_colour("own"), "dash": dash}
        figure.add_scatter(x=_column(history, "step"), y=_column(history, key), mode="lines", name=label, line=line)

    if history:
        add_curve("held_out", "Yours, on new prompts", "solid")
        add_curve("training", "On its own prompts", "dot")
    figure.update_xaxes(type="linear")
    return figure.update_yaxes(log_axis(figure, "y"))


def comparison(risks: dict[str, Estimate]) -> go.Figure:
    """Each estimator's risk with its interval, best first."""
    ranked = sorted(risks, key=lambda name: risks[name].value)
    rows = [(LABELS[name], risks[name], method_colour(name)) for name in ranked]
    figure = new_figure(f"{_RISK_AXIS} with 95% CI (lower is better)", "", height=260)
    interval_rows(figure, rows)
    return figure.update_xaxes(log_axis(figure, "x"), showgrid=True)


# A study's risks


def risk_by_size(rows: list[Row], study: RateSettings) -> go.Figure:
    """Each estimator's risk against n, on logarithmic axes, beside the slope that theory gives."""
    figure = new_figure(_SIZE_AXIS, _RISK_AXIS, height=400)
    rows_by_method = rows_of_part(rows, "risk")
    risks = []
    for method, method_rows in rows_by_method.items():
        label = LABELS[method]
        if len(method_rows) >= _FEWEST_FOR_A_SLOPE:
            label += f", slope {slope(method_rows).value:.2f}"
        _add_risks(figure, method_rows, method, label)
        risks += _column(method_rows, "value")

    if "exact" in rows_by_method:
        _add_minimax_slope(figure, rows_by_method["exact"], study)
    if risks:
        log_risks = np.log10(risks)
        bottom = min(log_risks.min() - _RISK_MARGIN, _MINIMUM_RISK_RANGE[0])
        top = max(log_risks.max() + _RISK_MARGIN, _MINIMUM_RISK_RANGE[1])
        figure.update_yaxes(range=[bottom, top])
    log_axes(figure, study.sizes)
    return figure.update_xaxes(range=_SIZE_RANGE)


def _add_minimax_slope(figure: go.Figure, rows: list[Row], study: RateSettings) -> None:
    """Draw a line of the minimax slope through the centre of these rows. Theory gives only its slope."""
    log_sizes = np.log(_column(rows, "size"))
    log_risks = np.log(_column(rows, "value"))
    log_line = log_risks.mean() + study.minimax_slope * (log_sizes - log_sizes.mean())
    add_guide(figure, np.exp(log_sizes), np.exp(log_line), f"Minimax slope {study.minimax_slope:.2f}")


def risk_by_prompts(rows: list[Row]) -> go.Figure:
    """A trained transformer's risk against Γ, beside the estimators that need no pretraining."""
    figure = new_figure("pretraining prompts, Γ", _RISK_AXIS)
    rows_by_method = rows_of_part(rows, "prompts")
    for method, method_rows in rows_by_method.items():
        label = "Trained on Γ prompts" if method == "own" else LABELS[method]
        _add_risks(figure, method_rows, method, label)
    prompt_counts = _column(rows_by_method["own"], "size")
    return log_axes(figure, prompt_counts)


def _add_risks(figure: go.Figure, rows: list[Row], method: str, label: str) -> None:
    """Draw one method's risks as a line, in the band of their intervals."""
    sizes = _column(rows, "size")
    risks = _column(rows, "value")
    colour = method_colour(method)
    if method == "constructed":  # it lies on the exact estimator's line and shares its band, so rings mark it
        ring = {"symbol": "circle-open", "size": 12, "color": colour, "line": {"width": 2}}
        figure.add_scatter(x=sizes, y=risks, mode="markers", marker=ring, name=label)
        return
    figure.add_trace(band(sizes, _column(rows, "low"), _column(rows, "high"), colour, label))
    figure.add_scatter(x=sizes, y=risks, mode="lines+markers", name=label, line={"color": colour})


# The size of the constructed transformer


def size_needed(rows: list[Row], study: RateSettings, parameters: bool) -> go.Figure:
    """The blocks, or the ``parameters``, that each solver needs for an error of 1/n, against n."""
    key = "parameters" if parameters else "value"
    figure = new_figure(_SIZE_AXIS, "parameters" if parameters else "blocks", height=360)
    rows_by_solver = rows_of_part(rows, "depth")
    all_needed = []
    for solver, solver_rows in rows_by_solver.items():
        needed = _column(solver_rows, key)
        figure.add_scatter(
            x=_column(solver_rows, "size"),
            y=needed,
            mode="lines+markers",
            name=SOLVERS[solver],
            line_color=method_colour(solver),
        )
        all_needed += needed
    if parameters and "whitening" in rows_by_solver:
        _add_published_orders(figure, study, start=rows_by_solver["whitening"][0]["parameters"])
    return log_axes(figure, study.sizes, decades=max(all_needed) > _MOST_WITH_MINOR_TICKS)


def _add_published_orders(figure: go.Figure, study: RateSettings, start: float) -> None:
    """Draw how three papers' parameter counts grow with n. Only the rates are known, so all begin at ``start``."""
    n = np.array(study.sizes, dtype=float)
    power = study.d / (2 * study.alpha + study.d)  # d is the number of covariates, and alpha the smoothness

    def add_order(name: str, growth: np.ndarray, dash: str) -> None:
        line = {"color": GREY, "dash": dash, "width": 1.5}
        figure.add_scatter(x=n, y=start * growth / growth[0], mode="lines", name=name, line=line, hoverinfo="skip")

    add_order("log n (Ching et al.)", np.log(n), "solid")
    add_order(f"n<sup>{power:.2f}</sup> (Kim et al.)", n**power, "dash")
    add_order("n (Shen et al.)", n, "dot")


def _column(rows: list[Row], key: str) -> list[Any]:
    return [row[key] for row in rows]

"""Charts of excess risk, in training and against n and Γ, and of the constructed transformer's size."""

import numpy as np
import plotly.graph_objects as go

from ..methods.in_context.constructed.construction import SOLVERS
from ..methods.in_context.risk import LABELS
from ..studies.rates import Row, Study, select, slope
from ..support.estimate import Estimate
from .style import GREY, GUIDE, LOG_AXIS, band, interval_rows, log_axes, method_colour, new_figure

_RISK = "excess risk"
_RISKS, _SIZES = np.log10([4e-4, 0.05]), np.log10([28, 4_700])
"""The least span of the risks, and the span of n, so that a steeper slope looks steeper under other settings."""


def learning(history: list[dict[str, float]], baselines: dict[str, float], steps: int) -> go.Figure:
    figure = new_figure("training step", _RISK, height=380)
    for name, risk in baselines.items():
        line = GUIDE | {"color": method_colour(name)}
        figure.add_scatter(x=[0, steps], y=[risk] * 2, mode="lines", line=line, name=LABELS[name])
    for key, label, dash in (("held_out", "Yours, on new prompts", "solid"), ("training", "On its own prompts", "dot")):
        if history:
            x, y = ([entry[name] for entry in history] for name in ("step", key))
            figure.add_scatter(x=x, y=y, mode="lines", name=label, line={"color": method_colour("own"), "dash": dash})
    return log_axes(figure).update_xaxes(type="linear", dtick=None)


def comparison(risks: dict[str, Estimate]) -> go.Figure:
    ranked = sorted(risks, key=lambda name: risks[name].value)
    rows = [(LABELS[name], risks[name], method_colour(name)) for name in ranked]
    figure = interval_rows(new_figure(f"{_RISK} with 95% CI (lower is better)", "", height=260), rows)
    return figure.update_xaxes(LOG_AXIS, showgrid=True)


def risk_by_size(rows: list[Row], study: Study) -> go.Figure:
    figure, methods = new_figure("examples in the prompt, n", _RISK, height=400), select(rows, "risk")
    for method, own in methods.items():
        _add_band(figure, own, method, LABELS[method] + (f", slope {slope(own).value:.2f}" if len(own) > 2 else ""))
    if exact := methods.get("exact"):
        sizes, risks = (np.log([row[key] for row in exact]) for key in ("size", "value"))
        line = np.exp(risks.mean() + study.minimax_slope * (sizes - sizes.mean()))
        name = f"Minimax slope {study.minimax_slope:.2f}"
        figure.add_scatter(x=np.exp(sizes), y=line, mode="lines", line=GUIDE, name=name, hoverinfo="skip")
    if methods:
        risks = np.log10([row["value"] for own in methods.values() for row in own])
        figure.update_yaxes(range=[min(risks.min() - 0.1, _RISKS[0]), max(risks.max() + 0.1, _RISKS[1])])
    return log_axes(figure, study.sizes).update_xaxes(range=_SIZES)


def risk_by_prompts(rows: list[Row]) -> go.Figure:
    figure, methods = new_figure("pretraining prompts, Γ", _RISK), select(rows, "prompts")
    for method, own in methods.items():
        _add_band(figure, own, method, "Trained on Γ prompts" if method == "own" else LABELS[method])
    return log_axes(figure, [row["size"] for row in methods["own"]])


def size_needed(rows: list[Row], study: Study, parameters: bool) -> go.Figure:
    """The quoted orders have no constants, so they are drawn from whitening's first point."""
    figure = new_figure("examples in the prompt, n", "parameters" if parameters else "blocks", height=360)
    solvers, key = select(rows, "depth"), "parameters" if parameters else "value"
    for solver, own in solvers.items():
        x, y = ([row[name] for row in own] for name in ("size", key))
        figure.add_scatter(x=x, y=y, mode="lines+markers", name=SOLVERS[solver], line_color=method_colour(solver))
    if parameters and "whitening" in solvers:
        n, power = np.array(study.sizes, dtype=float), study.d / (2 * study.alpha + study.d)
        orders = {
            "log n (Ching et al.)": (np.log(n), "solid"),
            f"n<sup>{power:.2f}</sup> (Kim et al.)": (n**power, "dash"),
            "n (Shen et al.)": (n, "dot"),
        }
        for name, (growth, dash) in orders.items():
            line, y = {"color": GREY, "dash": dash, "width": 1.5}, solvers["whitening"][0][key] * growth / growth[0]
            figure.add_scatter(x=n, y=y, mode="lines", name=name, line=line, hoverinfo="skip")
    return log_axes(figure, study.sizes, decades=max(row[key] for own in solvers.values() for row in own) > 3_000)


def _add_band(figure: go.Figure, rows: list[Row], method: str, label: str) -> None:
    size, value, low, high = ([row[key] for row in rows] for key in ("size", "value", "low", "high"))
    shade = method_colour(method)
    if method == "constructed":  # it lies on the exact curve, and has its band
        ring = {"symbol": "circle-open", "size": 12, "color": shade, "line": {"width": 2}}
        figure.add_scatter(x=size, y=value, mode="markers", marker=ring, name=label)
        return
    figure.add_trace(band(size, low, high, shade, label))
    figure.add_scatter(x=size, y=value, mode="lines+markers", name=label, line={"color": shade})

"""Charts of attention. Where there is no token the cell is empty, and the grey behind it shows."""

import numpy as np
import plotly.graph_objects as go

from ..cohort.cohort import Cohort
from ..cohort.outcomes import Classes
from ..explain.attention import Attention
from ..explain.borrowing import Borrowing
from ..support.text import for_plotly, on_scale
from .style import BLUE, GREY, GUIDE, new_figure

_EMPTY = "rgba(138, 143, 152, 0.22)"
_MOST_ROWS = 300


def _scale(values: np.ndarray, title: str) -> dict[str, object]:
    """From zero, which is dark. The highest hundredth does not set the top."""
    top = float(np.nanquantile(values, 0.99)) if np.isfinite(values).any() else 1.0
    bar = {"title": {"text": title, "side": "right"}, "thickness": 12}
    return {"colorscale": "Viridis", "cmin": 0, "cmax": top or 1.0, "colorbar": bar}


def _finish(figure: go.Figure, values: np.ndarray, title: str) -> go.Figure:
    figure.update_traces(coloraxis="coloraxis", hoverongaps=False, selector={"type": "heatmap"})
    figure.update_xaxes(showgrid=False, zeroline=False).update_yaxes(showgrid=False, zeroline=False)
    return figure.update_layout(coloraxis=_scale(values, title), plot_bgcolor=_EMPTY).update_annotations(font_size=12)


def overview(attention: Attention, variable: int, chosen: tuple[int, int]) -> go.Figure:
    """Every block and head, without axes. The chosen one is named in bold."""
    own, times = attention.windows.of_variable(variable), attention.windows.times
    matrices = attention.matrices[..., own, own]
    blocks, heads = matrices.shape[:2]
    layers = list(np.ndindex(blocks, heads))
    names = [f"block {b + 1}, head {h + 1}" if heads <= 2 else f"{b + 1}.{h + 1}" for b, h in layers]
    titles = [f"<b>▸ {name}</b>" if layer == chosen else name for layer, name in zip(layers, names, strict=True)]
    figure = new_figure("", "", height=max(340, 70 * blocks)).set_subplots(
        blocks, heads, subplot_titles=titles, horizontal_spacing=0.14 / heads, vertical_spacing=0.25 / blocks
    )
    for (b, h), name in zip(layers, names, strict=True):
        figure.add_heatmap(
            x=times, y=times, z=matrices[b, h], name=name, hovertemplate=f"{name}<extra></extra>", row=b + 1, col=h + 1
        )
    figure.update_xaxes(visible=False).update_yaxes(visible=False)
    return _finish(figure, matrices, "").update_layout(coloraxis_showscale=False, margin_t=24)


def focus(attention: Attention, cohort: Cohort, variable: int, layer: tuple[int, int], is_subject: bool) -> go.Figure:
    """Visits against visits and, to their right, what else a visit attends to."""
    windows, own = attention.windows, attention.windows.of_variable(variable)
    rows = attention.matrices[layer][own]
    others = {}
    for number, name in enumerate(cohort.variables):
        if number != variable:
            cells = rows[:, windows.of_variable(number)]
            known = np.sum(~np.isnan(cells), axis=1)
            others[name] = np.nansum(cells, axis=1) / np.where(known, 1 if is_subject else known, np.nan)
    others |= dict(zip([*cohort.covariates, "outcome token"], rows[:, windows.visit_columns :].T, strict=True))
    share = min(0.05 * len(others), 0.4)
    figure = new_figure("", f"visit that attends: {cohort.time_name}", height=380).set_subplots(
        1, 2, shared_yaxes=True, column_widths=[1 - share, share], horizontal_spacing=0.05
    )
    hover = "From %{y} to %{x}: %{z:.3~r}<extra></extra>"
    times, names = windows.times, [for_plotly(name) for name in others]
    figure.add_heatmap(x=times, y=times, z=rows[:, own], hovertemplate=hover, row=1, col=1)
    figure.add_heatmap(x=names, y=times, z=np.array(list(others.values())).T, hovertemplate=hover, row=1, col=2)
    figure.update_xaxes(title_text=for_plotly(f"visit attended to: {cohort.time_name}"), col=1)
    figure.update_xaxes(type="category", dtick=1, side="top", tickangle=-45, col=2)
    return _finish(figure, rows[:, own], "weight" if is_subject else "× an even share")


def by_subject(attention: Attention, cohort: Cohort, variable: int, labels: np.ndarray) -> go.Figure:
    """Subjects × time, cluster after cluster, and within each by outcome."""
    chosen = np.random.default_rng(0).permutation(len(labels))[:_MOST_ROWS]
    outcome = np.asarray(cohort.outcome)[chosen]
    order = chosen[
        np.lexsort((outcome.astype(str) if isinstance(cohort.outcome_kind, Classes) else outcome, labels[chosen]))
    ]
    values, times = attention.received[order, attention.windows.of_variable(variable)], attention.windows.times
    ids = np.array([for_plotly(name) for name in cohort.ids[order]])[:, None].repeat(len(times), axis=1)
    figure = new_figure(cohort.time_name, f"{len(order)} subjects, by outcome", height=380)
    figure.add_heatmap(x=times, z=values, text=ids, hovertemplate="Subject %{text} at %{x}: %{z:.2f}<extra></extra>")
    clusters, starts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
    for start in starts[1:]:
        figure.add_hline(start - 0.5, line={"color": "#D55E00", "width": 2})
    figure.update_yaxes(tickvals=starts + sizes / 2, ticktext=[f"cluster {c}" for c in clusters], autorange="reversed")
    return _finish(figure, values, "× an even share")


def lenders(
    found: Borrowing, layer: tuple[int, int], chosen: np.ndarray, names: list[str], time_name: str
) -> go.Figure:
    weights = found.weights[layer][:, 1:]
    table = np.c_[found.weights[layer][:, 0], weights[:, chosen]].T
    labels = ["its own token", *map(for_plotly, names)]
    figure = new_figure(f"its visits: {time_name}", "borrows from", height=380)
    figure.add_heatmap(
        z=table,
        y=labels,
        meta={"x": found.times.tolist()},
        xgap=1,
        ygap=1,
        hovertemplate="%{y}: %{z:.3f}<extra></extra>",
    )
    every = slice(None, None, -(-len(found.times) // 12))
    ticks = [on_scale(time, np.ptp(found.times) or abs(time)) for time in found.times[every]]
    figure.update_xaxes(tickvals=np.arange(len(found.times))[every], ticktext=ticks)
    return _finish(figure.update_yaxes(type="category", autorange="reversed", dtick=1), table, "weight")


def effective_numbers(found: Borrowing, layer: tuple[int, int], time_name: str) -> go.Figure:
    figure = new_figure(time_name, "subjects")
    line = GUIDE | {"color": GREY}
    figure.add_scatter(x=found.times, y=found.available, mode="lines+markers", line=line, name="Seen at that time")
    effective = found.effective_number(*layer)
    figure.add_scatter(x=found.times, y=effective, mode="lines+markers", line={"color": BLUE}, name="Effective, 1/Σw²")
    return figure.update_yaxes(rangemode="tozero")

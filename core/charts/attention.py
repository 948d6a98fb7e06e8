"""Heatmaps of attention, and the chart of how many subjects one borrows from.

A *token* is what IDAT holds for one measured value, covariate or outcome. Where there is none, a heatmap has a gap
through which its grey background shows. Over a cohort, attention is given as a *share*: a multiple of the weight that
each token would get if attention were even. See ``core.explain.attention``.
"""

import math

import numpy as np
import plotly.graph_objects as go

from ..cohort.cohort import Cohort
from ..cohort.descriptions import outcomes_to_show
from ..explain.attention import AttentionMaps
from ..explain.borrowing import Borrowing
from ..explain.inspected import AttentionHead
from ..support.text import for_plotly, on_scale
from .style import BLUE, GUIDE, VERMILION, new_figure

_BACKGROUND = "rgba(138, 143, 152, 0.22)"
_TOP_QUANTILE = 0.99
"""The quantile at which the colour scale ends, so that a few large values do not darken all the rest."""
_SHARE_TITLE = "× an even share"
_HEIGHT = 380

_MAX_HEADS_WITH_LONG_TITLES = 2
_WIDTH_PER_OTHER_INPUT = 0.05  # as a share of the figure's width
_MOST_WIDTH_OF_OTHER_INPUTS = 0.4
_MOST_SUBJECTS = 300
_MOST_TICKS = 12


def overview(attention: AttentionMaps, variable: int, chosen: AttentionHead) -> go.Figure:
    """A small heatmap of one variable's visits for every block and head. The chosen head is named in bold."""
    times = attention.windows.times
    columns = attention.windows.of_variable(variable)
    matrices = attention.matrices[..., columns, columns]  # blocks × heads × times × times
    n_blocks, n_heads = matrices.shape[:2]
    heads = [AttentionHead(block, number) for block, number in np.ndindex(n_blocks, n_heads)]
    names = {head: _head_name(head, n_heads) for head in heads}

    figure = new_figure("", "", height=max(340, 70 * n_blocks))
    figure.set_subplots(
        n_blocks,
        n_heads,
        subplot_titles=[f"<b>▸ {name}</b>" if head == chosen else name for head, name in names.items()],
        horizontal_spacing=0.14 / n_heads,
        vertical_spacing=0.25 / n_blocks,
    )
    for head, name in names.items():
        figure.add_heatmap(
            x=times,
            y=times,
            z=matrices[head],
            name=name,
            hovertemplate=f"{name}<extra></extra>",
            row=head.block + 1,
            col=head.number + 1,
        )
    figure.update_xaxes(visible=False)
    figure.update_yaxes(visible=False)
    _style_heatmaps(figure, matrices, title="")
    figure.update_layout(coloraxis_showscale=False, margin_t=24)
    return figure


def _head_name(head: AttentionHead, n_heads: int) -> str:
    if n_heads <= _MAX_HEADS_WITH_LONG_TITLES:
        return f"block {head.block + 1}, head {head.number + 1}"
    return f"{head.block + 1}.{head.number + 1}"


def focus(
    attention: AttentionMaps, cohort: Cohort, variable: int, head: AttentionHead, is_one_subject: bool
) -> go.Figure:
    """One head's attention among a variable's visits and, to the right, any from those visits to other inputs."""
    times = attention.windows.times
    columns = attention.windows.of_variable(variable)
    among_visits = attention.matrices[head][columns, columns]
    hover = "From %{y} to %{x}: %{z:.3~r}<extra></extra>"

    figure = new_figure(f"visit attended to: {cohort.time_name}", f"visit that attends: {cohort.time_name}", _HEIGHT)
    figure.add_heatmap(x=times, y=times, z=among_visits, hovertemplate=hover)
    if attention.is_across_inputs:
        to_others = _attention_to_other_inputs(attention, cohort, variable, head, is_one_subject)
        right_width = min(_WIDTH_PER_OTHER_INPUT * len(to_others), _MOST_WIDTH_OF_OTHER_INPUTS)
        widths = [1 - right_width, right_width]
        figure.set_subplots(1, 2, shared_yaxes=True, column_widths=widths, horizontal_spacing=0.05)
        figure.add_heatmap(
            x=[for_plotly(name) for name in to_others],
            y=times,
            z=np.column_stack(list(to_others.values())),
            hovertemplate=hover,
            row=1,
            col=2,
        )
        figure.update_xaxes(type="category", dtick=1, side="top", tickangle=-45, col=2)
    _style_heatmaps(figure, among_visits, title="weight" if is_one_subject else _SHARE_TITLE)
    return figure


def _attention_to_other_inputs(
    attention: AttentionMaps, cohort: Cohort, variable: int, head: AttentionHead, is_one_subject: bool
) -> dict[str, np.ndarray]:
    """The attention from this variable's visits, by time, to each other variable, covariate and the outcome token.

    Over another variable's windows, one subject's weights are added, and a cohort's shares are averaged.
    """
    windows = attention.windows
    from_visits = attention.matrices[head][windows.of_variable(variable)]  # times × columns
    to_others = {}
    for other, name in enumerate(cohort.variables):
        if other == variable:
            continue
        to_windows = from_visits[:, windows.of_variable(other)]
        n_seen = np.sum(~np.isnan(to_windows), axis=1)
        divisor = 1 if is_one_subject else n_seen
        to_others[name] = np.nansum(to_windows, axis=1) / np.where(n_seen > 0, divisor, np.nan)
    for column, name in enumerate([*cohort.covariates, "outcome token"], start=windows.n_visit_columns):
        to_others[name] = from_visits[:, column]
    return to_others


def by_subject(attention: AttentionMaps, cohort: Cohort, variable: int, labels: np.ndarray) -> go.Figure:
    """A heatmap of the attention received, as subjects × times. Subjects are sorted by cluster, then by outcome."""
    drawn = np.random.default_rng(0).permutation(len(labels))[:_MOST_SUBJECTS]
    outcome_type: type = cohort.outcome_kind.pick(regression=float, classification=str, survival=str)
    outcome: np.ndarray = outcomes_to_show(cohort)[drawn].astype(outcome_type)
    drawn = drawn[np.lexsort((outcome, labels[drawn]))]

    times = attention.windows.times
    received = attention.received[drawn, attention.windows.of_variable(variable)]
    ids = np.array([for_plotly(subject) for subject in cohort.ids[drawn]])
    figure = new_figure(cohort.time_name, f"{len(drawn)} subjects, by outcome", height=_HEIGHT)
    figure.add_heatmap(
        x=times,
        z=received,
        text=ids[:, None].repeat(len(times), axis=1),
        hovertemplate="Subject %{text} at %{x}: %{z:.2f}<extra></extra>",
    )

    clusters, first_rows, sizes = np.unique(labels[drawn], return_index=True, return_counts=True)
    for row in first_rows[1:]:
        figure.add_hline(row - 0.5, line={"color": VERMILION, "width": 2})
    figure.update_yaxes(
        tickvals=first_rows + sizes / 2, ticktext=[f"cluster {label}" for label in clusters], autorange="reversed"
    )
    _style_heatmaps(figure, received, title=_SHARE_TITLE)
    return figure


def lenders(
    borrowing: Borrowing, head: AttentionHead, chosen: np.ndarray, names: list[str], time_name: str
) -> go.Figure:
    """The weight that a subject gives at each visit to itself, and to the reference subjects at ``chosen``."""
    times = borrowing.times
    to_itself = borrowing.weights[head][:, 0]  # column 0 is the subject's own token
    to_reference = borrowing.weights[head][:, 1:]
    weights = np.vstack([to_itself, to_reference[:, chosen].T])  # (1 + chosen) × times

    # Visits are drawn side by side, however far apart they are. The chart's CSV takes their times from ``meta``.
    figure = new_figure(f"its visits: {time_name}", "borrows from", height=_HEIGHT)
    figure.add_heatmap(
        z=weights,
        y=["its own token", *map(for_plotly, names)],
        meta={"x": times.tolist()},
        xgap=1,
        ygap=1,
        hovertemplate="%{y}: %{z:.3f}<extra></extra>",
    )
    ticks = np.arange(0, len(times), math.ceil(len(times) / _MOST_TICKS))
    span = np.ptp(times) if len(times) > 1 else abs(times[0])
    figure.update_xaxes(tickvals=ticks, ticktext=[on_scale(time, span) for time in times[ticks]])
    figure.update_yaxes(type="category", autorange="reversed", dtick=1)
    _style_heatmaps(figure, weights, title="weight")
    return figure


def effective_numbers(borrowing: Borrowing, head: AttentionHead, time_name: str) -> go.Figure:
    """The number of subjects that one subject can attend to at each visit, and the effective number, 1/Σw²."""
    figure = new_figure(time_name, "subjects")
    figure.add_scatter(
        x=borrowing.times, y=borrowing.available, mode="lines+markers", line=GUIDE, name="Seen at that time"
    )
    figure.add_scatter(
        x=borrowing.times,
        y=borrowing.effective_number(head),
        mode="lines+markers",
        line={"color": BLUE},
        name="Effective, 1/Σw²",
    )
    figure.update_yaxes(rangemode="tozero")
    return figure


def _style_heatmaps(figure: go.Figure, values: np.ndarray, title: str) -> None:
    """Give all of a figure's heatmaps one titled scale of colours, which starts dark at zero and suits these values."""
    colour_axis = {
        "colorscale": "Viridis",
        "cmin": 0,
        "cmax": _top_of_scale(values),
        "colorbar": {"title": {"text": title, "side": "right"}, "thickness": 12},
    }
    figure.update_traces(coloraxis="coloraxis", hoverongaps=False, selector={"type": "heatmap"})
    figure.update_layout(coloraxis=colour_axis, plot_bgcolor=_BACKGROUND)
    figure.update_xaxes(showgrid=False, zeroline=False)
    figure.update_yaxes(showgrid=False, zeroline=False)
    figure.update_annotations(font_size=12)


def _top_of_scale(values: np.ndarray) -> float:
    if not np.isfinite(values).any():
        return 1.0
    top = float(np.nanquantile(values, _TOP_QUANTILE))
    return top if top > 0 else 1.0

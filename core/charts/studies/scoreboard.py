"""The scoreboard's charts: every method's error on several tasks, and on one task with intervals."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ...methods.registry import FLOOR, method_label
from ...studies.scoreboard.board import Board
from ...studies.scoreboard.tasks import TASKS
from ...support import text
from ..style import ORANGE, interval_rows, method_colour, new_figure

_MOST_DOUBLINGS = 3
"""The top of the colour scale, as log2 of the ratio to the best error. So it ends at eight times the best."""


def errors(table: pd.DataFrame, narrow: bool = False) -> go.Figure:
    """A heatmap of methods × tasks. The colour is the error as a multiple of the best method's on that task.

    A ``narrow`` one has shorter labels and no colour bar, so that two fit side by side.
    """
    best_errors = table.drop(index=method_label(FLOOR), errors="ignore").min()
    ratios = table / best_errors
    task_labels = [label.replace(": ", ":<br>") for label in table.columns]
    if narrow:
        task_labels = [label.removeprefix("Case ") for label in task_labels]

    figure = new_figure("", "", height=70 + 25 * len(table))
    figure.add_heatmap(
        z=np.log2(ratios).clip(0, _MOST_DOUBLINGS).to_numpy(),
        x=task_labels,
        y=list(table.index),
        text=table.map(_error_text, narrow=narrow).to_numpy(),
        customdata=table.to_numpy(),
        hovertext=ratios.map("{:.2f}".format).to_numpy(),
        texttemplate="%{text}",
        textfont={"color": "#222", "size": 11 if narrow else 13},
        colorscale=[[0, "#FFFFFF"], [0.1, "#FCF0D4"], [1, ORANGE]],
        showscale=not narrow,
        zmin=0,
        zmax=_MOST_DOUBLINGS,
        colorbar={"title": "× the best", "tickvals": [0, 1, 2, 3], "ticktext": ["1", "2", "4", "8+"], "len": 0.5},
        xgap=2,
        ygap=2,
        hovertemplate="%{y}, %{x}: %{text}, %{hovertext} times the best<extra></extra>",
    )
    figure.update_xaxes(side="top", tickangle=0)
    return figure.update_yaxes(autorange="reversed", showgrid=False, dtick=1)


def _error_text(error: float, narrow: bool) -> str:
    if np.isnan(error):
        return ""
    if narrow:
        return f"{error:.4f}".lstrip("0")
    return text.rounded(error)


def one_task(board: Board, task: str) -> go.Figure:
    """Each method's test error with its interval, best first."""
    metric = TASKS[task].metric
    rows = [(method_label(model), row.scores[metric], method_colour(model)) for model, row in board.of(task).items()]
    figure = new_figure(f"test {metric} with 95% CI, on a log scale (lower is better)", "", height=70 + 22 * len(rows))
    interval_rows(figure, rows)
    figure.update_xaxes(type="log", tickformat="~g", showgrid=True)
    return figure.update_yaxes(dtick=1)

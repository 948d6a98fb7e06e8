"""The scoreboard's charts."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..methods.registry import FLOOR, method_label
from ..studies.scoreboard.board import Board
from ..studies.scoreboard.tasks import TASKS
from ..support.text import figure as digits
from .style import ORANGE, interval_rows, method_colour, new_figure


def errors(table: pd.DataFrame, narrow: bool = False) -> go.Figure:
    """Methods × tasks. The colour is the error as a multiple of the best method's on that task."""
    ratios = table / table.drop(index=method_label(FLOOR), errors="ignore").min()
    written = table.map(lambda v: "" if np.isnan(v) else f"{v:.4f}".lstrip("0") if narrow else digits(v))
    figure = new_figure("", "", height=70 + 25 * len(table)).add_heatmap(
        z=np.log2(ratios).clip(0, 3).to_numpy(),
        x=[name.replace(": ", ":<br>").removeprefix("Case " * narrow) for name in table.columns],
        y=list(table.index),
        text=written.to_numpy(),
        customdata=table.to_numpy(),
        hovertext=ratios.map("{:.2f}".format).to_numpy(),
        texttemplate="%{text}",
        textfont={"color": "#222", "size": 11 if narrow else 13},
        colorscale=[[0, "#FFFFFF"], [0.1, "#FCF0D4"], [1, ORANGE]],
        showscale=not narrow,
        zmin=0,
        zmax=3,
        colorbar={"title": "× the best", "tickvals": [0, 1, 2, 3], "ticktext": ["1", "2", "4", "8+"], "len": 0.5},
        xgap=2,
        ygap=2,
        hovertemplate="%{y}, %{x}: %{text}, %{hovertext} times the best<extra></extra>",
    )
    return figure.update_xaxes(side="top", tickangle=0).update_yaxes(autorange="reversed", showgrid=False, dtick=1)


def one_task(board: Board, task: str) -> go.Figure:
    metric, ranked = TASKS[task].metric, board.of(task)
    rows = [(method_label(model), row.scores[metric], method_colour(model)) for model, row in ranked.items()]
    figure = new_figure(f"test {metric} with 95% CI, on a log scale (lower is better)", "", 70 + 22 * len(rows))
    return interval_rows(figure, rows).update_xaxes(type="log", tickformat="~g", showgrid=True).update_yaxes(dtick=1)

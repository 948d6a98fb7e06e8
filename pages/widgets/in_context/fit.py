"""The section named "Fit" on the In-context regression page.

It compares the exact, constructed and trained estimators on one set of points, which the user can edit by clicking
on the chart. The *query* is the x at which the estimates are shown as numbers.

It draws two results of core/methods/in_context/scene.py. The *scene* is every estimator over a grid, as curves for
one covariate or surfaces for more. The *local fit* is the polynomial and the estimates at the query.
"""

from functools import partial

import numpy as np
import streamlit as st

from core.charts.in_context import smoothing as charts
from core.methods.in_context.risk import LABELS
from core.methods.in_context.scene import LocalFit, Scene, drawn_columns, local_fit, make_scene
from core.methods.in_context.smoother import Smoother
from core.support.text import count, five_digits, for_markdown

from ..shell import lessons
from ..shell.display import Click, download_table, edit_numbers, on_demand, show_chart
from ..shell.links import linked
from ..shell.memory import kept, recall
from ..shell.messages import show_notes
from . import edits
from .setup import NUMBER_WIDTH, Setup, controls, query_controls

_CLICK_ACTIONS: dict[charts.Action, str] = {
    "query": "Moves the query",
    "add": "Adds a point",
    "remove": "Removes a point",
}
_INTRODUCTION = (
    "**Exact** is local polynomial regression. **Constructed** is a transformer with weights set by hand to compute "
    "it from the points, its prompt. **Trained** learned its weights."
)
_TILE_WIDTH = 150
_MAX_EDITABLE_POINTS = 5_000


def show() -> None:
    """Draw the section and its sidebar."""
    setup = controls(st.sidebar.container())
    if setup is None:
        return
    smoother = setup.smoother
    undrawn_query_values = tuple(np.delete(setup.query, drawn_columns(smoother)))
    scene = _scene(setup.cache_key, undrawn_query_values, setup)
    fit = local_fit(smoother, setup.query, setup.pretrained, list(scene.curves))

    introduction = "" if lessons.is_open() else _INTRODUCTION
    st.markdown(f"{introduction} {for_markdown(scene.sentence)}")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        action = _toolbar(setup)
        surface = "exact" if _draws_curves(smoother) else _surface_control(scene)
    with st.container():  # so that the table below keeps its position and focus when this content changes
        with st.container(horizontal=True, wrap=False, gap="medium"):
            with st.container():
                if _draws_curves(smoother):
                    figure = charts.curves(smoother, scene, fit, action)
                    show_chart(figure, "The fit, and the query's window", on_click=partial(_on_click, setup, action))
                else:
                    _show_surfaces(setup, scene, fit, action, surface)
            _show_tiles(smoother, scene, fit)
        show_notes([*fit.notes, *scene.notes, *_chart_notes(smoother, fit), *setup.reading_notes])
    _show_editable_table(setup)
    make_table = partial(charts.curve_table, smoother, scene, setup.query)
    download_table("Download the curves", make_table, file="in-context-curves.csv")


@st.cache_resource(scope="session", max_entries=4, show_spinner="Running the transformers")
def _scene(cache_key: str, undrawn_query_values: tuple[float, ...], _setup: Setup) -> Scene:
    """The scene for this setup. The first two arguments are only the cache's key, since ``_setup`` is not hashed.

    Of the query, a scene depends only on ``undrawn_query_values``, for the covariates that are not drawn.
    """
    return make_scene(_setup.smoother, _setup.query, _setup.pretrained)


def _draws_curves(smoother: Smoother) -> bool:
    """Whether the chart plots the response against one covariate. If not, it is a map of two covariates."""
    return len(drawn_columns(smoother)) == 1


def _toolbar(setup: Setup) -> charts.Action:
    """Draw the controls that move the query and edit the points, and return what a click on the chart does."""
    original = setup.unedited.points
    action = st.segmented_control(
        "A click on the chart",
        list(_CLICK_ACTIONS),
        default="query",
        format_func=lambda action: _CLICK_ACTIONS[action],
        required=True,
        **kept("icl_action"),
    )
    query_controls(setup)
    if action == "add" and not _draws_curves(setup.smoother):  # a click on the map gives no response
        st.number_input(
            f"New point's {for_markdown(setup.smoother.points.y_name)}",
            value=float(original.y.max()),
            width=NUMBER_WIDTH,
            **kept(_new_response_control_name(setup)),
        )
    if edits.is_edited(original):
        st.button("Undo my edits", icon=":material/undo:", on_click=edits.undo, args=(original,))
    return action


def _surface_control(scene: Scene) -> str:
    names = list(scene.curves)
    return st.selectbox(
        "Surface",
        names,
        index=names.index("exact"),
        format_func=lambda name: LABELS[name],
        width=_TILE_WIDTH,
        **linked("icl_surface", parameter="surface"),
    )


def _show_surfaces(setup: Setup, scene: Scene, fit: LocalFit, action: charts.Action, estimator: str) -> None:
    """Draw the map of the points, which takes clicks, beside the surface of the chosen estimator."""
    left, right = st.columns(2)
    with left:
        figure = charts.window_map(setup.smoother, fit, action)
        show_chart(figure, "The points, and the window", on_click=partial(_on_click, setup, action))
    with right:
        curve = scene.curves[estimator]
        if estimator in ("exact", "constructed"):
            show_chart(charts.surface(setup.smoother, curve, fit), f"{LABELS[estimator]}, with the local fit")
        else:
            show_chart(charts.surface(setup.smoother, curve, fit=None), LABELS[estimator])


def _show_tiles(smoother: Smoother, scene: Scene, fit: LocalFit) -> None:
    """Draw a column of each estimate at the query, and the checksum of the constructed transformer's weights."""
    with st.container(width=_TILE_WIDTH, gap="xxsmall", key="tiles"):
        for name, estimate in fit.estimates.items():
            st.metric(LABELS[name], "none" if np.isnan(estimate) else five_digits(estimate))
        if "constructed" in scene.curves:
            explanation = (
                "A checksum of every weight. The weights follow n, d, the degree and h, and never the points: "
                f"these serve any prompt of up to {smoother.capacity:,}. Edit the points, and it stays, unless CV "
                "then chooses another h."
            )
            st.metric("Constructed weights", smoother.construction().fingerprint, help=explanation)


def _chart_notes(smoother: Smoother, fit: LocalFit) -> list[str]:
    """Sentences on how to read the chart and the tiles."""
    n_points = len(smoother.x)
    n_in_window = np.count_nonzero(fit.weights)
    notes = [
        f"Beside the chart are the estimates at the query. Its window has {n_in_window:,} of "
        f"{count(n_points, 'point')}, drawn larger the more they weigh. "
        f"{smoother.describe_window(digits=3)} A bandwidth is a share of the range."
    ]
    if smoother.d > 2:
        notes.append("The surfaces hold the third covariate at the query's value.")
    if n_points > charts.MOST_POINTS:
        notes.append(f"{charts.MOST_POINTS:,} points are drawn, and all are used.")
    return notes


def _show_editable_table(setup: Setup) -> None:
    section = on_demand("Edit the points as a table", key="icl_table_open")
    if section is None:
        return
    original = setup.unedited.points
    rows = edits.rows_of(original)
    with section:
        if len(rows) > _MAX_EDITABLE_POINTS:
            st.caption(f"The table takes up to {_MAX_EDITABLE_POINTS:,} points. Click on the chart, or edit the file.")
        else:
            edit_numbers(original.digest, rows, original.names, on_change=partial(edits.set_rows, original))


# Clicks on the chart


def _on_click(setup: Setup, action: charts.Action, click: Click) -> None:
    """Move the query to the click, add a point there, or remove the point that was clicked."""
    if action == "query":
        setup.move_query(_clicked_covariates(setup.smoother, click))
        return

    drawn_points = setup.smoother.points
    rows = np.column_stack([drawn_points.x, drawn_points.y])
    if action == "remove":
        clicked_row = charts.drawn_rows(setup.smoother)[click["point_index"]]
        rows = np.delete(rows, clicked_row, axis=0)
    else:
        rows = np.vstack([rows, _new_row(setup, click)])
    edits.set_rows(setup.unedited.points, rows)


def _clicked_covariates(smoother: Smoother, click: Click) -> dict[int, float]:
    """The click's value of each drawn covariate, by the covariate's index."""
    if _draws_curves(smoother):
        (horizontal,) = drawn_columns(smoother)
        return {horizontal: click["x"]}
    horizontal, vertical = drawn_columns(smoother)
    return {horizontal: click["x"], vertical: click["y"]}


def _new_row(setup: Setup, click: Click) -> list[float]:
    """The x and y of a point that a click adds. A covariate that is not drawn takes the query's value."""
    x = list(setup.query)
    for covariate, value in _clicked_covariates(setup.smoother, click).items():
        x[covariate] = value
    y = click["y"] if _draws_curves(setup.smoother) else recall(_new_response_control_name(setup))
    return [*x, y]


def _new_response_control_name(setup: Setup) -> str:
    """The name under which the control for a new point's response keeps its value."""
    return f"icl_new_y_{setup.unedited.points.digest}"

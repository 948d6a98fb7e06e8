"""Fit: the three estimators on one data set, which the user can click and edit."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from core.charts import smoothing as charts
from core.methods.in_context.risk import LABELS
from core.methods.in_context.scene import LocalFit, Scene, drawn_columns, grid_points, local_fit, make_scene
from core.support.text import count, five_digits, for_markdown

from ..shell.display import Click, download_table, edit_numbers, on_demand, show_chart
from ..shell.links import linked
from ..shell.memory import kept, recall
from ..shell.messages import show_notes
from . import edits
from .setup import Setup, controls, query_controls

_ACTIONS: dict[charts.Action, str] = {"query": "Moves the query", "add": "Adds a point", "remove": "Removes a point"}
_IDEA = (
    "A transformer reads the points as its prompt, and estimates the curve with no weight changed. **Exact** is local "
    "polynomial regression, **constructed** has weights set by hand to compute it, and **trained** learned its own."
)
_MOST_EDITABLE = 5_000


def show() -> None:
    setup = controls()
    if setup is None:
        return
    smoother, columns = setup.smoother, drawn_columns(setup.smoother)
    scene = _scene(setup.key, tuple(np.delete(setup.query, columns)), setup)
    fit = local_fit(smoother, setup.query, setup.pretrained, list(scene.curves))
    st.markdown(f"{_IDEA * (recall('lesson') is None)} {for_markdown(scene.sentence)}")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        action = st.segmented_control(
            "A click on the chart",
            list(_ACTIONS),
            default="query",
            format_func=lambda key: _ACTIONS[key],
            required=True,
            **kept("icl_action"),
        )
        query_controls(setup)
        if action == "add" and len(columns) == 2:
            label = f"New point's {for_markdown(smoother.points.y_name)}"
            st.number_input(label, value=float(setup.base.points.y.max()), width=190, **kept(_new_y(setup)))
        if edits.is_edited(setup.base.points):
            st.button("Undo my edits", icon=":material/undo:", on_click=edits.undo, args=(setup.base.points,))

    with st.container():  # whatever it holds, the table below keeps its place, and so its focus
        if len(columns) == 1:
            figure, on_click = charts.curves(smoother, scene, fit, action), partial(_clicked, setup, action)
            show_chart(figure, "The fit, and the query's window", on_click=on_click)
        else:
            _show_surfaces(setup, scene, fit, action)
        _show_query(setup, scene, fit)
    _show_table(setup)
    download_table("Download the curves", partial(_curve_table, setup, scene), "in-context-curves.csv")


def _show_surfaces(setup: Setup, scene: Scene, fit: LocalFit, action: charts.Action) -> None:
    left, right = st.columns([4, 5], gap="medium")
    with left:
        figure = charts.window_map(setup.smoother, fit, action)
        show_chart(figure, "The points, and the query's window", on_click=partial(_clicked, setup, action))
    with right:
        name = st.segmented_control(
            "Surface",
            list(scene.curves),
            default="exact",
            format_func=lambda key: LABELS[key],
            required=True,
            label_visibility="collapsed",
            **linked("icl_surface", "surface"),
        )
    is_local = name in ("exact", "constructed")
    title = LABELS[name] + ", with the local polynomial in red" * is_local
    with right:
        show_chart(charts.surface(setup.smoother, scene.curves[name], fit if is_local else None), title)


def _show_query(setup: Setup, scene: Scene, fit: LocalFit) -> None:
    smoother = setup.smoother
    with st.container(horizontal=True):
        for name, value in fit.estimates.items():
            st.metric(LABELS[name], "none" if np.isnan(value) else five_digits(value), border=True)
        if "constructed" in scene.curves:
            why = (
                "A checksum of every weight. The weights follow n, d, the degree and h, and never the points: "
                f"these serve any prompt of up to {smoother.capacity:,}. Edit the points, and it stays, unless CV "
                "then chooses another h."
            )
            st.metric("Constructed weights", smoother.construction().fingerprint, help=why, border=True)
    notes = [
        f"The tiles hold the estimates at the query. Its window has {np.count_nonzero(fit.weights):,} of "
        f"{count(len(smoother.x), 'point')}, drawn larger the more they weigh. "
        f"Degree {smoother.degree}, bandwidth {smoother.bandwidth:.3g}."
    ]
    if smoother.d > 2:
        notes.append("The surfaces hold the third covariate at the query's value.")
    if len(smoother.x) > charts.MOST_POINTS:
        notes.append(f"{charts.MOST_POINTS:,} points are drawn, and all are used.")
    show_notes([*notes, *fit.notes, *scene.notes])


def _show_table(setup: Setup) -> None:
    if not (section := on_demand("Edit the points as a table", "icl_table_open")):
        return
    points = setup.base.points
    with section:
        if len(rows := edits.rows_of(points)) > _MOST_EDITABLE:
            st.caption(f"The table takes up to {_MOST_EDITABLE:,} points. Click on the chart, or edit the file.")
        else:
            edit_numbers(points.digest, rows, points.names, partial(edits.set_rows, points))


def _clicked(setup: Setup, action: charts.Action, click: Click) -> None:
    columns = drawn_columns(setup.smoother)
    place = dict(zip(columns, (click["x"], click["y"]), strict=False))
    if action == "query":
        setup.set_query(place)
        return
    points = setup.smoother.points
    rows = np.c_[points.x, points.y]
    if action == "remove":
        rows = np.delete(rows, charts.drawn_rows(setup.smoother)[click["point_index"]], axis=0)
    else:
        x = [place.get(j, value) for j, value in enumerate(setup.query)]
        rows = np.r_[rows, [[*x, click["y"] if len(columns) == 1 else recall(_new_y(setup))]]]
    edits.set_rows(setup.base.points, rows)


def _new_y(setup: Setup) -> str:
    return f"icl_new_y_{setup.base.points.digest}"


def _curve_table(setup: Setup, scene: Scene) -> pd.DataFrame:
    tables = []
    for name, curve in scene.curves.items():
        cells = np.c_[grid_points(setup.smoother, curve.axes, setup.query), curve.values.ravel()]
        table = pd.DataFrame(cells, columns=setup.smoother.points.names)
        tables.append(table.set_axis([LABELS[name]] * len(table)).reset_index(names="curve", allow_duplicates=True))
    return pd.concat(tables)


@st.cache_resource(max_entries=16, show_spinner="Running the transformers")
def _scene(key: str, held: tuple[float, ...], _setup: Setup) -> Scene:
    return make_scene(_setup.smoother, _setup.query, _setup.pretrained)

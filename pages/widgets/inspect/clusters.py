"""Clusters: the embeddings, selected subjects' curves, and what each cluster looks like."""

import numpy as np
import pandas as pd
import streamlit as st

from core.charts import embeddings as charts
from core.charts.attention import by_subject
from core.explain.clusters import LEVEL, MOST_CLUSTERS, Clustering
from core.jobs.opened_run import OpenedRun
from core.support.text import count, joined

from ..shell.display import Click, download_table, show_chart
from ..shell.memory import kept, recall, remember
from .choices import sample_note, variable_control
from .maps import Map, map_controls, map_of, swap_when_ready


def count_control() -> int | None:
    why = "Automatic reports several only where subjects clearly thin out between them, so it can answer one."
    k = st.sidebar.selectbox("Clusters", ["Automatic", *range(1, MOST_CLUSTERS + 1)], help=why, **kept("clusters"))
    return k if isinstance(k, int) else None


def describe(clustering: Clustering, labels: np.ndarray) -> str:
    sizes = joined([f"{size:,}" for size in np.unique(labels, return_counts=True)[1]])
    if clustering.found != len(clustering.centres):
        return f"You chose **{count(len(clustering.centres), 'cluster')}**, where the test supports {clustering.found}."
    if clustering.found == 1:
        return "There is **one cluster**: the subjects do not clearly thin out between any two groups."
    return f"There are **{clustering.found} clusters**, of {sizes} subjects, with clear gaps between (p < {LEVEL})."


def show(opened: OpenedRun) -> None:
    top, k, variable, settings = st.sidebar.container(), count_control(), variable_control(opened), map_controls(opened)
    cohort, labels, picture = opened.shown.cohort, opened.labels(settings.layer, k), map_of(opened, settings)
    colourings, selection = opened.colourings(labels), f"selected_{opened.run.id}"
    name = top.selectbox("Colour by", list(colourings), **kept("colour_by"))
    st.markdown(
        f"{describe(opened.clustering(settings.layer, k), labels)} Clusters are found in the "
        f"{opened.settings.width} dimensions of the embeddings, not in the picture.{sample_note(opened)}"
    )

    def select(points: list[Click]) -> None:
        remember(selection, sorted({int(np.ravel(point["customdata"])[0]) for point in points}))

    left, right = st.columns(2, gap="medium")
    with left:
        figure = charts.scatter(picture.points, picture.axes, cohort.ids, name, colourings[name])
        show_chart(figure, f"Embeddings, by {picture.method}", picture.note, on_select=select)
    with right:
        if selected := recall(selection):
            drawn = np.random.default_rng(0).permutation(selected)
            caption = f"A random {charts.MOST_CURVES} of them." * (len(drawn) > charts.MOST_CURVES)
            show_chart(charts.curves(cohort[drawn], variable), f"The curves of {len(drawn):,} selected", caption)
        else:
            st.info("Draw a loop around some points to see their curves.", icon=":material/lasso_select:")
    _show_profiles(opened, labels, variable)
    _show_downloads(opened, settings.layer, k, picture)
    if picture.waiting:
        swap_when_ready([opened], settings)


def _show_profiles(opened: OpenedRun, labels: np.ndarray, variable: int) -> None:
    cohort, profiles = opened.shown.cohort, opened.profiles(labels, variable)
    caption = "What each visit receives, over all blocks and heads. Grey: not observed."
    show_chart(by_subject(opened.attention, cohort, variable, labels), "Attention, subject by subject", caption)
    left, middle, right = st.columns(3)
    with left:
        show_chart(charts.profiles(profiles, "attention", cohort, variable), "Mean attention")
    with middle:
        show_chart(charts.profiles(profiles, "value", cohort, variable), "Mean trajectory")
    with right:
        show_chart(charts.outcomes(cohort, labels), "Outcomes")
    st.caption(
        "The embeddings were trained to predict the outcome, so clusters differ in it by design. "
        "They can also reflect a category, or the number of visits: colour by those to check."
    )


def _show_downloads(opened: OpenedRun, layer: int, k: int | None, picture: Map) -> None:
    def embeddings() -> pd.DataFrame:
        places = pd.DataFrame(picture.points, opened.rows, [f"{picture.method.lower()}_{j}" for j in (1, 2)])
        return opened.subject_table(layer, k).join(places)

    def profiles() -> pd.DataFrame:
        variables, labels = opened.shown.cohort.variables, opened.labels(layer, k)
        return pd.concat(opened.profiles(labels, v).assign(variable=name) for v, name in enumerate(variables))

    tables = {
        "clusters": (lambda: embeddings()[["id", "cluster"]], "Of everyone."),
        "embeddings": (embeddings, "With the drawn subjects' places."),
        "profiles": (profiles, "Each cluster's means at each time."),
    }
    with st.container(horizontal=True):
        for content, (table, why) in tables.items():
            download_table(f"Download {content}", table, opened.run.file_name("csv", content), why)

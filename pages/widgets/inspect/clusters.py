"""The Clusters section: the embeddings, the curves of subjects selected among them, and each cluster's profile.

``k`` is the number of clusters that the user chose, or None to let the test in core/explain/clusters.py decide.
``labels`` are the shown subjects' clusters, counted from 1.
"""

import numpy as np
import pandas as pd
import streamlit as st

from core.charts import embeddings as charts
from core.charts.attention import by_subject
from core.cohort.cohort import Cohort
from core.cohort.outcomes import TimeToEvent
from core.explain.clusters import MOST_CLUSTERS, SIGNIFICANCE_LEVEL, Clustering
from core.explain.pretrained import InspectedPretrained
from core.jobs.opened_run import OpenedRun
from core.support.text import count, joined, percentage

from ..shell.display import Click, download_table, show_chart
from ..shell.memory import kept, recall, remember
from .controls import sample_note, variable_control
from .projection import Projection, projection_controls, projection_of, redraw_when_ready
from .shares import share_of_pretrained, show_share_under_attention

_AUTOMATIC = "Automatic"


def show(opened: OpenedRun) -> None:
    top_of_sidebar = st.sidebar.container()  # reserved for "Colour by", whose options need the clusters
    k = cluster_count_control()
    variable = variable_control(opened)
    settings = projection_controls(opened)

    cohort = opened.shown.cohort
    labels = opened.labels(settings.layer, k)
    projection = projection_of(opened, settings)
    colourings = opened.colourings(labels)
    colour_by = top_of_sidebar.selectbox("Colour by", list(colourings), **kept("colour_by"))
    n_dimensions = opened.embeddings[settings.layer].shape[1]
    st.markdown(
        f"{describe_clusters(opened.clustering(settings.layer, k), labels)} Clusters are found in the "
        f"{n_dimensions} dimensions of the embeddings, not in the picture.{sample_note(opened)}"
    )
    st.caption(_describe_relevance(opened, settings.layer, labels))

    selection_name = f"selected_{opened.run.id}"
    left, right = st.columns(2, gap="medium")
    with left:
        show_chart(
            charts.scatter(projection.points, projection.axes, cohort.ids, colour_by, colourings[colour_by]),
            f"Embeddings, by {projection.method}",
            projection.note,
            on_select=lambda points: remember(selection_name, _subject_positions(points)),
        )
    with right:
        _show_selected(cohort, recall(selection_name), variable)
    _show_profiles(opened, labels, variable)
    _show_downloads(opened, settings.layer, k, projection)
    if projection.awaits_umap:
        redraw_when_ready([opened], settings)


def cluster_count_control() -> int | None:
    """The number of clusters that the user chose, or None to let the significance test decide."""
    choice = st.sidebar.selectbox(
        "Clusters",
        [_AUTOMATIC, *range(1, MOST_CLUSTERS + 1)],
        help="Automatic reports several only where subjects clearly thin out between them, so it can answer one.",
        **kept("clusters"),
    )
    return choice if isinstance(choice, int) else None


def describe_clusters(clustering: Clustering, labels: np.ndarray) -> str:
    """A sentence in Markdown on how many clusters there are, and whether the test supports that number."""
    n_clusters = len(clustering.centres)
    if n_clusters != clustering.found:
        return f"You chose **{count(n_clusters, 'cluster')}**, where the test supports {clustering.found}."
    if n_clusters == 1:
        return "There is **one cluster**: the subjects do not clearly thin out between any two groups."
    _, sizes = np.unique(labels, return_counts=True)
    sizes_in_words = joined([f"{size:,}" for size in sizes])
    return (
        f"There are **{n_clusters} clusters**, of {sizes_in_words} subjects, "
        f"with clear gaps between (p < {SIGNIFICANCE_LEVEL})."
    )


def _describe_relevance(opened: OpenedRun, layer: int, labels: np.ndarray) -> str:
    """Sentences in Markdown on how much these embeddings and their clusters have to do with the predictions."""
    by_components = percentage(opened.explained_by_components(layer))
    sentence = f"Their first two principal components explain **{by_components}** of the predictions' variance"
    if labels.max() > 1:
        sentence += f", and the clusters **{percentage(opened.explained_by_clusters(labels))}**"
    if not isinstance(opened.everyone, InspectedPretrained):
        return f"{sentence}."
    if layer == len(opened.everyone.layers) - 1:
        return f"The embeddings are all that the prediction is made from: each feature times its slope. {sentence}."
    return f"The embeddings are each subject's mean token. {sentence}. {share_of_pretrained(opened)}"


def _subject_positions(points: list[Click]) -> list[int]:
    """The positions that the chart's selected points carry, each as a number or as a list of one."""
    positions = {int(np.ravel(point["customdata"])[0]) for point in points}
    return sorted(positions)


def _show_selected(cohort: Cohort, selected: list[int] | None, variable: int) -> None:
    if not selected:
        st.info("Draw a loop around some points to see their curves.", icon=":material/lasso_select:")
        return
    shuffled = np.random.default_rng(0).permutation(selected)  # the chart draws only the first few
    caption = f"A random {charts.MOST_CURVES} of them." if len(selected) > charts.MOST_CURVES else ""
    show_chart(charts.curves(cohort[shuffled], variable), f"The curves of {len(selected):,} selected", caption)


def _show_profiles(opened: OpenedRun, labels: np.ndarray, variable: int) -> None:
    """Draw each cluster's attention, trajectory and outcomes."""
    cohort = opened.shown.cohort
    show_chart(
        by_subject(opened.attention, cohort, variable, labels),
        "Attention, subject by subject",
        "What each visit receives, over all blocks and heads. Grey: not observed.",
    )
    profiles = opened.profiles(labels, variable)
    is_event = isinstance(cohort.outcome_kind, TimeToEvent)
    if is_event:
        left, middle = st.columns(2)
        last = st.container()  # the numbers at risk need the whole width
    else:
        left, middle, last = st.columns(3)
    with left:
        show_chart(charts.profiles(profiles, "attention", cohort, variable), "Mean attention")
    with middle:
        show_chart(charts.profiles(profiles, "value", cohort, variable), "Mean trajectory")
    with last:
        show_chart(charts.outcomes(cohort, labels), "Kaplan–Meier by cluster" if is_event else "Outcomes")
    st.caption(
        "The embeddings are made to predict the outcome, so clusters differ in it by design. "
        "They can also reflect a category, or the number of visits: colour by those to check."
    )
    show_share_under_attention(opened)


def _show_downloads(opened: OpenedRun, layer: int, k: int | None, projection: Projection) -> None:
    def clusters() -> pd.DataFrame:
        return opened.subject_table(layer, k)[["id", "cluster"]]

    def embeddings() -> pd.DataFrame:
        method = projection.method.lower()
        points = pd.DataFrame(projection.points, index=opened.rows, columns=[f"{method}_1", f"{method}_2"])
        return opened.subject_table(layer, k).join(points)

    def profiles() -> pd.DataFrame:
        labels = opened.labels(layer, k)
        names = opened.shown.cohort.variables
        tables = [opened.profiles(labels, variable).assign(variable=name) for variable, name in enumerate(names)]
        return pd.concat(tables)

    downloads = [
        ("clusters", clusters, "Of everyone."),
        ("embeddings", embeddings, "With the drawn subjects' places."),
        ("profiles", profiles, "Each cluster's means at each time."),
    ]
    with st.container(horizontal=True):
        for content, make_table, help_text in downloads:
            download_table(f"Download {content}", make_table, opened.run.file_name("csv", content), help_text)

"""The embeddings' projection onto two dimensions, and its controls: PCA at once, and UMAP when that is ready."""

from dataclasses import dataclass

import numpy as np
import streamlit as st

from core.explain.projections import FEWEST_FOR_UMAP, BackgroundUMAP, principal_components, suits_umap
from core.jobs.opened_run import OpenedRun
from core.support.errors import IDATLabError

from ..shell.memory import kept

_UMAP = BackgroundUMAP()
_POLL_SECONDS = 1.5


@dataclass(frozen=True)
class ProjectionSettings:
    """Which embeddings to project, and UMAP's two settings."""

    layer: int
    """The place at which the embeddings are taken, as a position in ``Inspected.layers``."""
    neighbours: int
    distance: float


@dataclass(frozen=True)
class Projection:
    """The shown subjects' points, with the axis titles and the caption."""

    points: np.ndarray
    """The coordinates, as subjects × 2."""
    axes: list[str]
    method: str
    """The name of the projection: "PCA" or "UMAP"."""
    note: str
    awaits_umap: bool = False


def projection_controls(opened: OpenedRun) -> ProjectionSettings:
    names = opened.everyone.layers
    with st.sidebar:
        layer = st.selectbox(
            "Layer",
            range(len(names)),
            index=len(names) - 1,
            format_func=lambda layer: names[layer],
            help="Where a subject's embedding is taken. The prediction is made from the last.",
            **kept(f"layer_{names[-1]}"),
        )
        with st.expander("UMAP"):
            neighbours = st.select_slider(
                "Neighbours",
                [5, 10, 15, 30, 50, 100],
                value=15,
                help="Few show local detail, and many the overall shape.",
                **kept("neighbours"),
            )
            distance = st.select_slider(
                "Distance",
                [0.0, 0.1, 0.25, 0.5, 0.9],
                value=0.25,
                help="How tightly points may pack.",
                **kept("distance"),
            )
    return ProjectionSettings(layer, neighbours, distance)


def projection_of(opened: OpenedRun, settings: ProjectionSettings) -> Projection:
    """UMAP's projection if it is ready, and otherwise PCA's, with a note that says why."""
    embeddings = opened.embeddings[settings.layer]
    if not suits_umap(embeddings):
        return _by_pca(embeddings, f"UMAP needs {FEWEST_FOR_UMAP} different subjects, so this stays PCA.")
    try:
        points = _UMAP.project(opened.run.folder, embeddings, settings.neighbours, settings.distance)
    except IDATLabError as error:
        return _by_pca(embeddings, str(error))
    if points is None:
        note = "This is PCA, until UMAP is ready. Its first use compiles for a minute or so."
        return _by_pca(embeddings, note, awaits_umap=True)
    return Projection(points, ["UMAP 1", "UMAP 2"], "UMAP", "UMAP can tear one cloud into islands.")


@st.fragment(run_every=_POLL_SECONDS)
def redraw_when_ready(runs: list[OpenedRun], settings: ProjectionSettings) -> None:
    """Poll until none of these runs awaits UMAP, and then draw the page again."""
    if not any(projection_of(opened, settings).awaits_umap for opened in runs):
        st.rerun()  # the whole page, which also ends the polling


def _by_pca(embeddings: np.ndarray, note: str, awaits_umap: bool = False) -> Projection:
    points, shares = principal_components(embeddings)
    axes = [f"principal component {number} ({share:.0%})" for number, share in enumerate(shares, start=1)]
    return Projection(points, axes, "PCA", note, awaits_umap)

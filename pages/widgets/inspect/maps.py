"""The picture of the embeddings: PCA at once, and UMAP when it is ready."""

from dataclasses import dataclass

import numpy as np
import streamlit as st

from core.explain.layouts import FEWEST_FOR_UMAP, Layouts, principal_components, suits_umap
from core.jobs.opened_run import OpenedRun
from core.support.errors import IDATLabError

from ..shell.memory import kept

_LAYOUTS = Layouts()


@dataclass(frozen=True)
class MapSettings:
    layer: int
    neighbours: int
    distance: float


@dataclass(frozen=True)
class Map:
    points: np.ndarray
    axes: list[str]
    method: str
    note: str = ""
    waiting: bool = False


def map_controls(opened: OpenedRun) -> MapSettings:
    blocks = opened.settings.blocks
    with st.sidebar:
        layer = st.selectbox(
            "Layer",
            range(blocks + 1),
            blocks,
            lambda number: f"After block {number}" if number else "The input tokens",
            help="A subject's embedding is its pooled visit tokens. The prediction is made from the last.",
            **kept(f"layer_{blocks}"),
        )
        with st.expander("UMAP"):
            why = "Few show local detail, and many the overall shape."
            neighbours = st.select_slider("Neighbours", [5, 10, 15, 30, 50, 100], 15, help=why, **kept("neighbours"))
            why = "How tightly points may pack."
            distance = st.select_slider("Distance", [0.0, 0.1, 0.25, 0.5, 0.9], 0.25, help=why, **kept("distance"))
    return MapSettings(layer, neighbours, distance)


def map_of(opened: OpenedRun, settings: MapSettings) -> Map:
    embeddings, waiting = opened.embeddings[settings.layer], False
    note = f"UMAP needs {FEWEST_FOR_UMAP} different subjects, so this stays PCA."
    if suits_umap(embeddings):
        try:
            points = _LAYOUTS.umap(opened.run.folder, embeddings, settings.neighbours, settings.distance)
        except IDATLabError as error:
            note = str(error)
        else:
            if points is not None:
                return Map(points, ["UMAP 1", "UMAP 2"], "UMAP", "UMAP can tear one cloud into islands.")
            note, waiting = "This is PCA, until UMAP is ready. Its first use compiles for a minute or so.", True
    points, shares = principal_components(embeddings)
    axes = [f"principal component {k} ({share:.0%})" for k, share in enumerate(shares, 1)]
    return Map(points, axes, "PCA", note, waiting)


@st.fragment(run_every=1.5)
def swap_when_ready(runs: list[OpenedRun], settings: MapSettings) -> None:
    if not any(map_of(opened, settings).waiting for opened in runs):
        st.rerun()  # the whole page, which also ends the polling

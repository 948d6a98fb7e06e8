"""What Fit and Step through the layers share: the data, the settings and the query."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.jobs.in_context import Pretraining
from core.methods.in_context.points import EXAMPLES, Points, simulated_points, table_points
from core.methods.in_context.problems import Problem
from core.methods.in_context.smoother import ROOM, Smoother, SmootherSettings
from core.methods.in_context.trained.pretrained import Pretrained, load_pretrained
from core.reading.role_guesses import measurement_candidates
from core.reading.table import Table
from core.support.text import for_markdown

from ..data.file_reader import FORMATS, Reader
from ..shell.controls import seed_control
from ..shell.jobs import numbered, store
from ..shell.links import incoming, linked, withhold
from ..shell.memory import forget, kept, recall, remember
from ..shell.uploads import WHERE_IT_STAYS, kept_upload
from . import edits, problem

_RULES = {"theorem": "Theorem", "cv": "CV", "mine": "Mine"}
_SHIPPED, _FROM_FILE = "The shipped one", "From a model file"


@dataclass(frozen=True)
class Setup:
    base: Smoother
    """Of the points before any edit."""
    smoother: Smoother
    query: np.ndarray
    pretrained: Pretrained | None
    """None is the shipped one."""
    key: str
    """Equal for equal points, settings and weights."""

    def set_query(self, values: dict[int, float]) -> None:
        for j, value in values.items():
            remember(_query_name(self.base.points, j), float(value))


def controls() -> Setup | None:
    """None while an upload is awaited."""
    with st.sidebar:
        source = st.selectbox("Data", ["Simulated", "Real example", "Upload"], **linked("icl_source", "data"))
        data, smoothing, advanced = st.container(), st.container(), st.expander("Advanced")
    with smoothing:
        alpha = problem.smoothness("icl", 2.0) if source == "Simulated" else problem.smoothness("icl_real", 1.0)
        why = "The theorem's is n^(−1/(2α+d)). CV is leave-one-out cross-validation. Each x is scaled to [0, 1]."
        rule = st.segmented_control(
            "Bandwidth",
            list(_RULES),
            default="theorem" if source == "Simulated" else "cv",
            format_func=lambda key: _RULES[key],
            required=True,
            help=why,
            **linked(f"icl_rule_{source}", "rule"),
        )
    with advanced:
        why = "Of the local polynomial."
        degree = st.selectbox("Degree", ["α, rounded up", 0, 1, 2, 3], help=why, **linked("icl_degree", "degree"))
        choice, weights = _weights_control()
    if source == "Upload" or choice != _SHIPPED:
        withhold("A link holds only simulated and example data, and the shipped transformer.")
    with data:
        points = _simulated(alpha, advanced) if source == "Simulated" else _real(source)
    if points is None:
        st.info("Upload a file in the sidebar, with one row a point: one to three covariates and a response.")
        return None
    if choice == _FROM_FILE and weights is None:
        st.info(f"Upload a transformer file under Advanced in the sidebar, or choose *{_SHIPPED}* there.")
        return None

    linked("icl_bandwidth", "bandwidth")
    for j in range(len(points.x_names)):
        linked(_query_name(points, j), f"query{j + 1}")
    if incoming() is not None and not 0.001 <= recall("icl_bandwidth", 0.2) <= 100:
        forget("icl_bandwidth")
    bandwidth = recall("icl_bandwidth", 0.2) if rule == "mine" else rule
    settings = SmootherSettings(alpha, degree if isinstance(degree, int) else None, bandwidth)
    base = _smoother(points.digest, settings, points)
    smoother = edits.applied(base, settings)
    with smoothing:
        ends = min(0.01, smoother.bandwidth), max(1.0, smoother.bandwidth)
        remember("icl_bandwidth", smoother.bandwidth)
        mine = {"on_change": remember, "args": (f"icl_rule_{source}", "mine"), **kept("icl_bandwidth")}
        st.slider("Bandwidth, h", *ends, step=0.005, format="h = %.3f", label_visibility="collapsed", **mine)
    middle = (smoother.low + smoother.high) / 2
    query = np.array([recall(_query_name(points, j), centre) for j, centre in enumerate(middle)], dtype=float)
    key = repr((points.digest, smoother.points.digest, settings, hash(weights)))
    return Setup(
        base, smoother, query.clip(smoother.low, smoother.high), None if weights is None else _load(weights), key
    )


def query_controls(setup: Setup, width: int | Literal["stretch"] = 190) -> None:
    setup.set_query(dict(enumerate(setup.query)))
    for j, name in enumerate(setup.smoother.points.x_names):
        low, high = float(setup.smoother.low[j]), float(setup.smoother.high[j])
        label, state = f"Query: {for_markdown(name)}", kept(_query_name(setup.base.points, j))
        st.number_input(label, low, high, step=(high - low) / 50 or 1.0, format="%.8g", width=width, **state)


def _query_name(points: Points, j: int) -> str:
    return f"icl_query_{j}_{points.digest if points.truth is None else len(points.x_names)}"


def _simulated(alpha: float, advanced: DeltaGenerator) -> Points:
    d, n, noise = problem.dimension("icl"), problem.size("icl", 128), problem.noise("icl", 0.1)
    with advanced:
        family, law = problem.family("icl"), problem.noise_law("icl")
        seed = seed_control("icl_seed", "Decides the function and the points.", "seed")
    return simulated_points(Problem(d, family, alpha, n, noise, law), seed)


def _real(source: str) -> Points | None:
    if source == "Upload":
        return _upload()
    name = st.selectbox(
        "Example", list(EXAMPLES), format_func=lambda key: EXAMPLES[key].label, **linked("icl_example", "example")
    )
    st.caption(EXAMPLES[name].source)
    return _example_points(name)


def _upload() -> Points | None:
    upload = kept_upload("Data file", "icl_file", f"{FORMATS} {WHERE_IT_STAYS}")
    if upload is None:
        return None
    reader = Reader("icl", upload)
    with reader.asking():
        choice_of_columns = st.container()
        table = reader.open(of_subjects=False).table
        with choice_of_columns:
            return _chosen_points(table)


def _chosen_points(table: Table) -> Points:
    names, form = list(dict.fromkeys(table.names)), f"icl_{hash(tuple(table.names))}"
    numeric = measurement_candidates(table) or names
    x = st.multiselect("Covariates", names, numeric[:1], help="One to three numeric columns.", **kept(f"{form}_x"))
    y = st.selectbox("Response", names, names.index(numeric[-1]), help="What is smoothed.", **kept(f"{form}_y"))
    return table_points(table, x, y)


def _weights_control() -> tuple[str, bytes | None]:
    """The choice, and its model file. That is None for the shipped one, and while an upload is awaited."""
    stored = store().runs(Pretraining)
    runs, numbers = {run.id: run for run in stored if run.has_result}, numbered(stored)
    labels = {run_id: f"{numbers[run_id]}: {run.description}" for run_id, run in runs.items()}
    why = "The shipped ones were trained on a broad prior. Yours have their numbers in Stored transformers."
    options = [_SHIPPED, *runs, _FROM_FILE]
    if incoming() is not None:
        remember("icl_weights", _SHIPPED)
    choice = st.selectbox(
        "Trained transformer", options, 0, lambda o: labels.get(o, o), help=why, **kept("icl_weights")
    )
    if choice == _FROM_FILE:
        upload = kept_upload("Transformer file", "icl_model_file", "One downloaded from Train your own.")
        return choice, upload.data if upload else None
    if choice in runs:
        st.caption(for_markdown(labels[choice]))  # which is too long for the control
    return choice, runs[choice].model_bytes() if choice in runs else None


@st.cache_resource(max_entries=8, show_spinner="Choosing the bandwidth")
def _smoother(digest: str, settings: SmootherSettings, _points: Points) -> Smoother:
    return Smoother(_points, settings, room=ROOM)


@st.cache_resource(show_spinner="Loading the example")
def _example_points(name: str) -> Points:
    return EXAMPLES[name].points()


@st.cache_resource(max_entries=4, show_spinner=False)
def _load(weights: bytes) -> Pretrained:
    return load_pretrained(weights)

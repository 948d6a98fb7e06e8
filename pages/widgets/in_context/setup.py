"""The controls that the sections "Fit" and "Step through the layers" share: the data, the settings and the query.

``controls`` draws them and returns a ``Setup``, from which either section draws its charts. Its *smoother*
holds the points, the degree and the bandwidth, and runs all three estimators.
"""

from dataclasses import dataclass, replace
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
from core.support.errors import Doubt
from core.support.text import for_markdown

from ..data.file_reader import FORMATS, Reader
from ..shell import jobs
from ..shell.controls import seed_control
from ..shell.links import incoming, linked, withhold
from ..shell.memory import forget, kept, recall, remember
from ..shell.messages import Answer, show_doubts
from ..shell.uploads import WHERE_IT_STAYS, kept_upload
from . import edits, problem_controls

_SIMULATED = "Simulated"
_EXAMPLE = "Real example"
_UPLOAD = "Upload"

_SHIPPED = "The shipped one"
_FROM_FILE = "From a model file"

_BANDWIDTH_RULES = {
    "theorem": "The theorem's",
    "cv": "Cross-validated",
    "cv-each": "CV for each covariate",
    "mine": "Mine",
}
_BANDWIDTH = "icl_bandwidth"
"""The name under which the slider's bandwidth is kept."""
_DEFAULT_BANDWIDTH = 0.2
_MIN_LINKED_BANDWIDTH = 0.001
_MAX_LINKED_BANDWIDTH = 100

_QUERY_STEPS = 50
"""The number of presses of + that take the query across a covariate's range."""
NUMBER_WIDTH = 180
"""The width in pixels of a number's control, in the row above the chart."""


@dataclass(frozen=True)
class Setup:
    """Everything that the visitor has chosen, ready to be fitted and drawn."""

    unedited: Smoother
    """The smoother of the points before any edit."""
    smoother: Smoother
    """The smoother of the points as edited, which is the one that is drawn."""
    query: np.ndarray
    """The point at which to estimate the curve: a value for each covariate, in the data's units."""
    pretrained: Pretrained | None
    """The trained transformer. None stands for the shipped one."""
    cache_key: str
    """A string that identifies the points, the settings and the weights. It leaves out the query."""
    reading_notes: list[str]
    """The notes on how the points were read, without the doubts, which ``controls`` has shown."""

    def move_query(self, values: dict[int, float]) -> None:
        """Set the query's controls to these values, which are keyed by the covariate's index."""
        for covariate, value in values.items():
            remember(_query_name(self.unedited.points, covariate), float(value))


def controls(place: DeltaGenerator, where: str = "in the sidebar") -> Setup | None:
    """Draw the controls in ``place``, and any doubts. Return the setup, or None while an upload is awaited.

    ``where`` tells the visitor where that place is.
    """
    # The controls must be computed in a different order from that on screen, so the three areas are laid out first.
    with place:
        source = st.selectbox("Data", [_SIMULATED, _EXAMPLE, _UPLOAD], **linked("icl_source", parameter="data"))
        data_area = st.container()
        smoothing_area = st.container(gap="xsmall")
        advanced_area = st.expander("Advanced")

    with advanced_area:
        alpha = _smoothness_control(source)
        degree = _degree_control()
        transformer, model_file = _transformer_control()
    if source == _UPLOAD or transformer != _SHIPPED:
        withhold("A link holds only simulated and example data, and the shipped transformer.")
    with data_area:
        points, answer = _points_controls(source, alpha, advanced_area)

    if points is None:
        st.info(f"Upload a file {where}, with one row a point: one to three covariates and a response.")
        return None
    with st.container():  # so that what follows keeps its position when a doubt is settled
        show_doubts(points.notes, answer)
    if transformer == _FROM_FILE and model_file is None:
        st.info(f"Open *Advanced* {where}, and upload a transformer file or choose *{_SHIPPED}*.")
        return None

    with smoothing_area:
        rule = _bandwidth_rule_control(source, points)
    _link_bandwidth_and_query(points)
    bandwidth = recall(_BANDWIDTH, _DEFAULT_BANDWIDTH) if rule == "mine" else rule
    settings = SmootherSettings(alpha=alpha, degree=degree, bandwidth=bandwidth)
    unedited = _smoother(points.digest, settings, points)
    smoother = edits.apply_to(unedited, settings)
    with smoothing_area:
        _bandwidth_slider(smoother.bandwidth, _rule_name(source, points))

    return Setup(
        unedited=unedited,
        smoother=smoother,
        query=_kept_query(points, smoother),
        pretrained=None if model_file is None else _load_transformer(model_file),
        cache_key=repr((points.digest, smoother.points.digest, settings, hash(model_file))),
        reading_notes=[note for note in points.notes if not isinstance(note, Doubt)],
    )


def _link_bandwidth_and_query(points: Points) -> None:
    """Put the bandwidth and the query in the page's link. Their values are needed before their controls are drawn."""
    linked(_BANDWIDTH, parameter="bandwidth")
    for covariate in range(len(points.x_names)):
        linked(_query_name(points, covariate), f"query{covariate + 1}")
    if incoming() is not None:
        bandwidth = recall(_BANDWIDTH, _DEFAULT_BANDWIDTH)
        if not _MIN_LINKED_BANDWIDTH <= bandwidth <= _MAX_LINKED_BANDWIDTH:
            forget(_BANDWIDTH)


# The points


def _points_controls(source: str, alpha: float, advanced_area: DeltaGenerator) -> tuple[Points | None, Answer | None]:
    """Draw this source's controls. Return its points, and for a file the callback of the buttons under its doubts.

    The points are None while an upload is awaited.
    """
    if source == _SIMULATED:
        return _simulation_controls(alpha, advanced_area), None
    if source == _UPLOAD:
        return _upload_controls()
    return _example_control(), None


def _simulation_controls(alpha: float, advanced_area: DeltaGenerator) -> Points:
    d = problem_controls.dimension("icl")
    n = problem_controls.sample_size("icl", default=128)
    noise = problem_controls.noise("icl", default=0.1)
    with advanced_area:
        family = problem_controls.family("icl")
        noise_law = problem_controls.noise_law("icl")
        seed = seed_control("icl_seed", help="Decides the function and the points.", parameter="seed")
    problem = Problem(d=d, family=family, alpha=alpha, n=n, noise=noise, noise_law=noise_law)
    return simulated_points(problem, seed)


def _example_control() -> Points:
    name = st.selectbox(
        "Example",
        list(EXAMPLES),
        format_func=lambda name: EXAMPLES[name].label,
        **linked("icl_example", parameter="example"),
    )
    st.caption(EXAMPLES[name].source)
    return _example_points(name)


def _upload_controls() -> tuple[Points | None, Answer | None]:
    upload = kept_upload("Data file", "icl_file", help=f"{FORMATS} {WHERE_IT_STAYS}")
    if upload is None:
        return None, None
    reader = Reader("icl", upload)
    with reader.asking():
        columns_area = st.container()  # above the reading options, which opening the file draws
        table = reader.open(of_subjects=False).table
        with columns_area:
            return _column_controls(table), reader.answer


def _column_controls(table: Table) -> Points:
    """Draw the choice of the covariates and the response, and return those columns as points."""
    names = list(dict.fromkeys(table.names))  # each once, in order
    numeric = measurement_candidates(table)
    if len(numeric) < 2:
        numeric = names  # a refusal then points at the cell that is not a number, and offers what to do with it
    prefix = f"icl_{hash(tuple(table.names))}"  # so that a file with other columns has its own choices
    covariates = st.multiselect(
        "Covariates", names, default=numeric[:1], help="One to three numeric columns.", **kept(f"{prefix}_x")
    )
    response = st.selectbox(
        "Response", names, index=names.index(numeric[-1]), help="What is smoothed.", **kept(f"{prefix}_y")
    )
    return table_points(table, covariates, response)


@st.cache_resource(show_spinner="Loading the example")
def _example_points(name: str) -> Points:
    return EXAMPLES[name].points()


# The local polynomial's settings


def _smoothness_control(source: str) -> float:
    if source == _SIMULATED:
        return problem_controls.smoothness("icl", default=2.0)
    return problem_controls.smoothness("icl_real", default=1.0)


def _degree_control() -> int | None:
    """Draw the choice of the degree. None leaves it to follow the smoothness."""
    degree = st.selectbox(
        "Degree",
        ["α, rounded up", 0, 1, 2, 3],
        help="Of the local polynomial.",
        **linked("icl_degree", parameter="degree"),
    )
    return degree if isinstance(degree, int) else None


def _bandwidth_rule_control(source: str, points: Points) -> str:
    rules = list(_BANDWIDTH_RULES)
    start = "cv-each"
    if len(points.x_names) == 1:
        rules.remove("cv-each")
        start = "cv"
    if source == _SIMULATED:
        start = "theorem"
    return st.selectbox(
        "Bandwidth",
        rules,
        index=rules.index(start),
        format_func=lambda rule: _BANDWIDTH_RULES[rule],
        help="The theorem's is n^(−1/(2α+d)), where each x is scaled to [0, 1]. Cross-validation (CV) leaves one point "
        "out. The slider shows the narrowest bandwidth, and moving it sets one for all covariates.",
        **linked(_rule_name(source, points), parameter="rule"),
    )


def _bandwidth_slider(bandwidth: float, rule_name: str) -> None:
    """Draw the slider at the bandwidth in use, whichever rule chose it. Moving it changes the rule to Mine."""
    remember(_BANDWIDTH, bandwidth)
    st.slider(
        "Bandwidth, h",
        min_value=min(0.01, bandwidth),
        max_value=max(1.0, bandwidth),
        step=0.005,
        format="h = %.3f",
        label_visibility="collapsed",
        on_change=remember,
        args=(rule_name, "mine"),
        **kept(_BANDWIDTH),
    )


def _rule_name(source: str, points: Points) -> str:
    """The name under which the rule is kept. One covariate and several differ in the rules that they offer."""
    return f"icl_rule_{source}" if len(points.x_names) == 1 else f"icl_rule_{source}_several"


@st.cache_resource(scope="session", max_entries=4, show_spinner="Choosing the bandwidth")
def _smoother(digest: str, settings: SmootherSettings, _points: Points) -> Smoother:
    """The points' smoother. In the cache's key, ``digest`` stands for ``_points``, which is not hashed.

    It gets none of their notes, which can change while the digest does not.
    """
    return Smoother(replace(_points, notes=()), settings, room=ROOM)


# The trained transformer


def _transformer_control() -> tuple[str, bytes | None]:
    """Draw the choice of the trained transformer, and return the choice and its model file.

    The file is None for the shipped transformer, and while an upload is awaited.
    """
    stored_runs = jobs.store().runs(Pretraining)
    numbered_names = jobs.numbered(stored_runs)
    finished_runs = {run.id: run for run in stored_runs if run.has_result}
    labels = {run.id: f"{numbered_names[run.id]}: {run.description}" for run in finished_runs.values()}

    if incoming() is not None:  # every link means the shipped transformer
        remember("icl_weights", _SHIPPED)
    choice = st.selectbox(
        "Trained transformer",
        [_SHIPPED, *finished_runs, _FROM_FILE],
        format_func=lambda option: labels.get(option, option),
        help="The shipped ones were trained on a broad prior. Yours have their numbers in Stored transformers.",
        **kept("icl_weights"),
    )

    if choice == _FROM_FILE:
        upload = kept_upload("Transformer file", "icl_model_file", help="One downloaded from Train your own.")
        if upload is not None:
            return choice, upload.data
    elif choice in finished_runs:
        st.caption(for_markdown(labels[choice]))  # the label is too long for the control to show
        return choice, finished_runs[choice].model_bytes()
    return choice, None


@st.cache_resource(scope="session", max_entries=2, show_spinner=False)
def _load_transformer(model_file: bytes) -> Pretrained:
    return load_pretrained(model_file)


# The query


def query_controls(setup: Setup, width: int | Literal["stretch"] = NUMBER_WIDTH) -> None:
    """Draw a control for the query's value of each covariate. Each section chooses where they go."""
    # A kept value may lie outside its control's range. The setup's query has been moved inside it.
    setup.move_query(dict(enumerate(setup.query)))
    smoother = setup.smoother
    for covariate, name in enumerate(smoother.points.x_names):
        low = float(smoother.low[covariate])
        high = float(smoother.high[covariate])
        step = (high - low) / _QUERY_STEPS
        unit = ", as a year" if name in smoother.points.date_names else ""
        st.number_input(
            f"Query: {for_markdown(name)}{unit}",
            min_value=low,
            max_value=high,
            step=step if step > 0 else 1.0,
            format="%.8g",
            width=width,
            **kept(_query_name(setup.unedited.points, covariate)),
        )


def _kept_query(unedited_points: Points, smoother: Smoother) -> np.ndarray:
    """The query that the visitor set, by default the middle of the data, clipped to the data's range."""
    middle = (smoother.low + smoother.high) / 2
    values = []
    for covariate, centre in enumerate(middle):
        values.append(recall(_query_name(unedited_points, covariate), default=centre))
    return np.array(values, dtype=float).clip(smoother.low, smoother.high)


def _query_name(unedited_points: Points, covariate: int) -> str:
    """The name under which the query's value of this covariate is kept.

    Each real data set has its own query. Simulations all run from 0 to 1, so those of equal dimension share a query.
    """
    is_simulated = unedited_points.truth is not None
    data_key = len(unedited_points.x_names) if is_simulated else unedited_points.digest
    return f"icl_query_{covariate}_{data_key}"

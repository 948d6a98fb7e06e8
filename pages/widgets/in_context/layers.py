"""The section named "Step through the layers": one query's forward pass, a block at a time.

A *trace* (core/methods/in_context/trace.py) records the pass as *frames*: the prompt, and then the matrix Z after a
block. Z has a row for each example and one for the query. Of gradient descent's many blocks, only a few have a frame.
Consecutive blocks with one purpose form a *stage*. The player shows one frame, whose index is its *position*.
"""

import time
from dataclasses import dataclass

import numpy as np
import streamlit as st

from core.charts.in_context import layers as charts
from core.methods.in_context.constructed.construction import SOLVERS
from core.methods.in_context.exact.gaps import is_gap, notes_on_flags
from core.methods.in_context.smoother import Smoother
from core.methods.in_context.trace import Frame, LayerTrace, constructed_trace, trained_trace
from core.support.errors import IDATLabError
from core.support.text import for_markdown, roughly

from ..shell import lessons
from ..shell.display import show_chart
from ..shell.links import linked, withhold
from ..shell.memory import recall, remember
from ..shell.messages import show_notes
from .setup import Setup, controls, query_controls

_NETWORKS = {"whitening": "Constructed, whitening", "gradient-descent": "Constructed, descent", "trained": "Trained"}
_DATA_PANEL = "Data and bandwidth"

_SECONDS_PER_FRAME = 1.2
_MIN_SECONDS_PER_FRAME = 0.7 * _SECONDS_PER_FRAME
"""The minimum time between frames. An earlier rerun was not started by the timer, and stays on the same frame."""

_POSITION = "icl_position"
"""The name under which the player's position is kept."""
_LAST_TICK = "icl_playing"
"""The key, in the session's state, of the time when the player started or last moved on. It is None while paused."""


@dataclass(frozen=True, eq=False)
class _Playback:
    """The data that the player draws."""

    smoother: Smoother
    network: str
    trace: LayerTrace
    """The forward pass of the chosen network."""
    solver_traces: dict[str, LayerTrace]
    """The constructed transformer's pass with each solver. There are none if the query has no exact estimate."""
    exact: float
    """The exact estimate at the query."""


def show() -> None:
    """Draw the section and its sidebar."""
    top_of_sidebar = st.sidebar.container()
    setup = controls(st.sidebar.expander(_DATA_PANEL), where=f"under *{_DATA_PANEL}* in the sidebar")
    if setup is None:
        return
    with top_of_sidebar:
        network = _network_control()
        descent_steps = _descent_steps_control()
        query_controls(setup, width="stretch")

    trace = _trace_of(setup, network, descent_steps)
    estimates, flags = setup.smoother.exact(setup.query[np.newaxis])  # each of shape (1,)
    show_notes(notes_on_flags(flags))
    solver_traces = {}
    if not is_gap(flags[0]):
        solver_traces = {solver: _trace_of(setup, solver, descent_steps) for solver in SOLVERS}
    playback = _Playback(setup.smoother, network, trace, solver_traces, exact=estimates[0])

    linked(_POSITION, parameter="step")
    # The player is a Streamlit fragment only while it plays. A manual step reruns the page, which updates the URL.
    if _is_playing():
        withhold("Pause first, at the block that you want it to show.")
        show_on_every_tick = st.fragment(_show_player, run_every=_SECONDS_PER_FRAME)
        show_on_every_tick(playback)
    else:
        _show_player(playback)


def _network_control() -> str:
    return st.selectbox(
        "Transformer",
        list(_NETWORKS),
        format_func=lambda network: _NETWORKS[network],
        help="The constructed ones differ in how they solve the least-squares problem.",
        on_change=_go_to,
        args=(0,),
        **linked("icl_network", parameter="transformer"),
    )


def _descent_steps_control() -> int:
    return st.select_slider(
        "Gradient descent steps",
        [10, 100, 1_000, 10_000],
        value=1_000,
        help="Each is a block. Error against depth uses this too.",
        **linked("icl_depth", parameter="depth"),
    )


def _trace_of(setup: Setup, network: str, descent_steps: int) -> LayerTrace:
    """This network's forward pass at the query."""
    # The other networks have no use for the steps, so one cached trace serves any number.
    depth = descent_steps if network == "gradient-descent" else 1
    return _cached_trace(setup.cache_key, tuple(setup.query), network, depth, setup)


@st.cache_resource(scope="session", max_entries=4, show_spinner="Running the forward pass")
def _cached_trace(cache_key: str, query: tuple[float, ...], network: str, depth: int, _setup: Setup) -> LayerTrace:
    """The forward pass. In the cache's key, the first two arguments stand for ``_setup``, which is not hashed."""
    if network != "trained":
        return constructed_trace(_setup.smoother, _setup.query, network, depth)
    pretrained = _setup.smoother.transformer_for(_setup.pretrained)
    if pretrained.plan.architecture.attention != "linear":
        raise IDATLabError("Only linear attention can be stepped through. Choose another transformer under Advanced.")
    return trained_trace(_setup.smoother, _setup.query, pretrained)


# The player


def _show_player(playback: _Playback) -> None:
    """Draw the buttons, and the words and charts of the current frame."""
    trace = playback.trace
    last_position = len(trace.frames) - 1
    position = _update_position(last_position)
    play_or_pause_pressed = _show_buttons(trace, position)

    # Only a run of the whole page starts or stops the timer.
    at_end = position == last_position
    if _is_playing():
        if play_or_pause_pressed or at_end:
            st.session_state[_LAST_TICK] = None
            st.rerun()
    elif play_or_pause_pressed:
        st.session_state[_LAST_TICK] = time.monotonic()
        if at_end:
            _go_to(0)
        st.rerun()

    frame = trace.frames[position]
    upper, lower = st.container(), st.container()
    with lower if lessons.is_open() else upper:  # a lesson is about how the estimate converges
        _show_explanation(trace, frame)
        _show_matrices(playback, position)
    if playback.solver_traces:
        with upper if lessons.is_open() else lower:
            _show_convergence(playback, frame)


def _is_playing() -> bool:
    return st.session_state.get(_LAST_TICK) is not None


def _go_to(position: int) -> None:
    remember(_POSITION, position)


def _update_position(last_position: int) -> int:
    """Bring the kept position inside this trace, move it on by a frame if one is due, and return it."""
    position = int(np.clip(recall(_POSITION, 0), 0, last_position))
    if _is_playing() and time.monotonic() - st.session_state[_LAST_TICK] > _MIN_SECONDS_PER_FRAME:
        position = min(position + 1, last_position)
        st.session_state[_LAST_TICK] = time.monotonic()
    _go_to(position)
    return position


def _show_buttons(trace: LayerTrace, position: int) -> bool:
    """Draw the player's buttons and one for each stage, and return whether Play or Pause was pressed."""
    at_start = position == 0
    at_end = position == len(trace.frames) - 1
    current_stage = trace.frames[position].stage
    with st.container(horizontal=True, vertical_alignment="center"):
        if _is_playing():
            pressed = st.button("Pause", type="primary", icon=":material/pause:")
        else:
            pressed = st.button("Play", type="primary", icon=":material/play_arrow:")
        st.button("Back", icon=":material/skip_previous:", disabled=at_start, on_click=_go_to, args=(position - 1,))
        st.button("Step", icon=":material/skip_next:", disabled=at_end, on_click=_go_to, args=(position + 1,))
        st.button("Reset", icon=":material/replay:", on_click=_go_to, args=(0,))
        for stage, start in _stage_starts(trace).items():
            label = f":primary-background[**{stage}**]" if stage == current_stage else stage
            st.button(label, type="tertiary", key=f"icl_stage_{stage}", on_click=_go_to, args=(start,))
    return pressed


def _stage_starts(trace: LayerTrace) -> dict[str, int]:
    """The position of each stage's first frame. The prompt is left out, since the Reset button goes there."""
    starts: dict[str, int] = {}
    for position, frame in enumerate(trace.frames[1:], start=1):
        starts.setdefault(frame.stage, position)
    return starts


# One frame


def _show_explanation(trace: LayerTrace, frame: Frame) -> None:
    """Say what the frame's block does, in words and as a formula, and give any estimate so far."""
    heading = frame.stage
    if frame.block > 0:
        heading = f"Block {frame.block:,} of {trace.frames[-1].block:,}: {frame.stage}"
    text = f"**{heading}.** {for_markdown(frame.words)}"
    if frame.estimate is not None:
        text += f" **Estimate: {frame.estimate:.7g}.**"
    # The height is fixed, so that the charts do not jump between frames.
    with st.container(height=122, border=False, gap=None):
        st.markdown(text)
        st.latex(frame.formula)


def _show_matrices(playback: _Playback, position: int) -> None:
    """Draw the matrix Z after the frame's block, beside that block's attention."""
    trace = playback.trace
    frame = trace.frames[position]
    n_shown = len(trace.rows) - 1  # the last row is the query's
    caption = (
        f"{n_shown} of the {len(playback.smoother.x):,} examples, on the network's scale. Orange is "
        "positive and blue negative. Outlined columns have just changed."
    )
    if frame.magnified:
        caption += " The query's tiny entries are divided by ε."
    left, right = st.columns([3, 2], gap="medium")
    with left:
        show_chart(charts.matrix(trace, position), "The matrix Z", caption)
    with right:
        show_chart(charts.attention(trace, frame), "Attention", "ZQ(ZK)ᵀ. It is linear, so it can be negative.")


def _show_convergence(playback: _Playback, frame: Frame) -> None:
    """Draw the chosen network's estimates up to this frame, beside each solver's error against its depth."""
    smoother = playback.smoother
    exact = playback.exact
    left, right = st.columns(2, gap="medium")
    with left:
        figure = charts.approach(playback.trace, frame, exact, smoother.points.y_name, playback.network)
        show_chart(figure, "Closing on the exact estimate", f"The exact estimate is {exact:.7g}.")
    with right:
        sentences = []
        for solver, trace in playback.solver_traces.items():
            final_error = abs(trace.estimates[-1] - exact)
            n_blocks = len(trace.estimates) - 1  # the read-out is not counted
            sentences.append(f"{SOLVERS[solver]} ends {roughly(final_error)} away, after {n_blocks:,} blocks.")
        response_scale = smoother.scale or 1.0  # a constant response has the scale 0
        figure = charts.error_by_depth(playback.solver_traces, exact, response_scale)
        show_chart(figure, "Error against depth", " ".join(sentences))

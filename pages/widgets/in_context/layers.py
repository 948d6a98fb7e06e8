"""Step through the layers: one query's forward pass, a block at a time."""

import time

import numpy as np
import streamlit as st

from core.charts import layers as charts
from core.methods.in_context.constructed.construction import SOLVERS
from core.methods.in_context.exact.gaps import explain, is_gap
from core.methods.in_context.trace import Trace, constructed_trace, trained_trace
from core.support.errors import IDATLabError
from core.support.text import for_markdown, roughly

from ..shell.display import show_chart
from ..shell.links import linked, withhold
from ..shell.memory import recall, remember
from ..shell.messages import show_notes
from .setup import Setup, controls, query_controls

_NETWORKS = {"whitening": "Constructed, whitening", "gradient-descent": "Constructed, descent", "trained": "Trained"}
_SECONDS_A_FRAME = 1.2
_POSITION, _PLAYING = "icl_position", "icl_playing"


def show() -> None:
    top = st.sidebar.container()
    setup = controls()
    if setup is None:
        return
    with top:
        network = st.selectbox(
            "Transformer",
            list(_NETWORKS),
            format_func=lambda key: _NETWORKS[key],
            help="The constructed ones differ in how they solve the least-squares problem.",
            on_change=_go_to,
            args=(0,),
            **linked("icl_network", "transformer"),
        )
        why = "Each is a block. Error against depth uses this too."
        depth = st.select_slider(
            "Gradient descent steps", [10, 100, 1_000, 10_000], 1_000, help=why, **linked("icl_depth", "depth")
        )
        query_controls(setup, "stretch")
    trace = _trace(setup.key, tuple(setup.query), network, depth if network == "gradient-descent" else 1, setup)
    (exact,), flags = setup.smoother.exact(setup.query[None])
    show_notes(explain(flags))
    depths = {
        solver: _trace(setup.key, tuple(setup.query), solver, 1 if solver == "whitening" else depth, setup)
        for solver in SOLVERS
        if not is_gap(flags[0])
    }
    linked(_POSITION, "step")
    if st.session_state.get(_PLAYING):
        withhold("Pause first, at the block that you want it to show.")
    # Only playing is a fragment. A step by hand runs the whole page, so that the link follows it.
    player = st.fragment(_player, run_every=_SECONDS_A_FRAME) if st.session_state.get(_PLAYING) else _player
    player(setup, network, trace, depths, exact)


def _player(setup: Setup, network: str, trace: Trace, depths: dict[str, Trace], exact: float) -> None:
    last, playing = len(trace.frames) - 1, st.session_state.get(_PLAYING)
    position = int(np.clip(recall(_POSITION, 0), 0, last))
    if playing and time.monotonic() - playing > 0.7 * _SECONDS_A_FRAME:
        position, st.session_state[_PLAYING] = min(position + 1, last), time.monotonic()
    remember(_POSITION, position)
    frame = trace.frames[position]
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button(
            "Pause" if playing else "Play", type="primary", icon=f":material/{'pause' if playing else 'play_arrow'}:"
        )
        st.button("Back", icon=":material/skip_previous:", disabled=not position, on_click=_go_to, args=(position - 1,))
        st.button("Step", icon=":material/skip_next:", disabled=position == last, on_click=_go_to, args=(position + 1,))
        st.button("Reset", icon=":material/replay:", on_click=_go_to, args=(0,))
        for stage in dict.fromkeys(f.stage for f in trace.frames[1:]):
            first = next(number for number, f in enumerate(trace.frames) if f.stage == stage)
            label = f":primary-background[**{stage}**]" if stage == frame.stage else stage
            st.button(label, type="tertiary", key=f"icl_stage_{stage}", on_click=_go_to, args=(first,))
    if pressed or (playing and position == last):
        st.session_state[_PLAYING] = None if playing else time.monotonic()
        if not playing and position == last:
            _go_to(0)
        st.rerun()  # the whole page, which starts or ends the clock

    # Of one height, so that the charts do not jump between frames.
    with st.container(height=122, border=False, gap=None):
        where = f"Block {frame.block:,} of {trace.frames[-1].block:,}: " if frame.block else ""
        so_far = "" if frame.estimate is None else f" **Estimate: {frame.estimate:.7g}.**"
        st.markdown(f"**{where}{frame.stage}.** {for_markdown(frame.words)}{so_far}")
        st.latex(frame.formula)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        caption = (
            f"{len(trace.rows) - 1} of the {len(setup.smoother.x):,} examples, on the network's scale. Orange is "
            "positive and blue negative. Outlined columns have just changed."
        )
        caption += " The query's tiny entries are divided by ε." * frame.magnified
        show_chart(charts.matrix(trace, position), "The matrix Z", caption)
    with right:
        show_chart(charts.attention(trace, frame), "Attention", "ZQ(ZK)ᵀ. It is linear, so it can be negative.")
    if depths:
        _show_convergence(setup, network, trace, position, depths, exact)


def _show_convergence(
    setup: Setup, network: str, trace: Trace, position: int, depths: dict[str, Trace], exact: float
) -> None:
    frame, (left, right) = trace.frames[position], st.columns(2, gap="medium")
    with left:
        figure = charts.approach(trace, frame, exact, setup.smoother.points.y_name, network)
        show_chart(figure, "Closing on the exact estimate", f"The exact estimate is {exact:.7g}.")
    with right:
        caption = " ".join(
            f"{SOLVERS[solver]} ends {roughly(abs(t.estimates[-1] - exact))} away, "
            f"after {len(t.estimates) - 1:,} blocks."
            for solver, t in depths.items()
        )
        show_chart(charts.error_by_depth(depths, exact, setup.smoother.scale or 1.0), "Error against depth", caption)


def _go_to(position: int) -> None:
    remember(_POSITION, position)


@st.cache_resource(max_entries=12, show_spinner="Running the forward pass")
def _trace(key: str, query: tuple[float, ...], network: str, depth: int, _setup: Setup) -> Trace:
    if network != "trained":
        return constructed_trace(_setup.smoother, _setup.query, network, depth)
    pretrained = _setup.smoother.transformer_for(_setup.pretrained)
    if pretrained.plan.architecture.attention != "linear":
        raise IDATLabError("Only linear attention can be stepped through. Choose another transformer under Advanced.")
    return trained_trace(_setup.smoother, _setup.query, pretrained)

"""Train your own: pretraining in the background, and testing the result on other problems."""

from dataclasses import replace

import streamlit as st

from core.charts import rates as charts
from core.jobs.in_context import Pretraining
from core.methods.in_context.problems import Problem
from core.methods.in_context.risk import TEST_PROMPTS, baseline_losses, compare
from core.methods.in_context.trained.plan import ATTENTIONS, RANGES, Architecture, Plan
from core.methods.in_context.trained.pretrained import load_pretrained
from core.support.estimate import Estimate
from core.support.text import figure, for_markdown

from ..shell import jobs
from ..shell.controls import device_control, seed_control
from ..shell.display import download_model, show_chart
from ..shell.links import linked
from ..shell.messages import errors_shown
from ..shell.stored_runs import show_stored
from . import problem

_MOST_EXAMPLES = 512
_FRESH = "Always fresh"
_NUMBERS = {
    "steps": ("Steps", "Each takes 16 prompts."),
    "queries": ("Queries a prompt", "More give a less noisy loss. The paper has one."),
    "blocks": ("Blocks", "Each is attention, then a feed-forward layer."),
    "width": ("Width", "The columns of Z."),
    "hidden": ("Hidden units", "In each feed-forward layer."),
}


def show() -> None:
    plan = _plan_controls()
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        pressed = st.button("Train", type="primary", icon=":material/play_arrow:")
        st.markdown(f"From random weights, on: {for_markdown(plan.describe())}.")
    with st.container(), errors_shown():
        if pressed:
            jobs.start(Pretraining.order(plan))
    run = jobs.current(Pretraining)
    with st.container():
        if run is None:
            _show_learning(plan, [], "The lines to beat")
        elif run.has_result:
            _show_result(run)
        else:
            jobs.show_heading(run)
            jobs.show_unfinished(
                run,
                lambda progress: f"Training, step {progress['step']:,}",
                lambda history: _show_learning(run.plan, history, "Risk so far"),
                "the weights",
            )
    with st.expander("Stored transformers", key="stored_transformers"):
        show_stored(Pretraining, lambda run: f"Excess risk {figure(run.history()[-1]['held_out'])}")


def _plan_controls() -> Plan:
    with st.sidebar:
        d, family = problem.dimension("own"), problem.family("own")
        n = problem.size("own", 64, _MOST_EXAMPLES)
        why = "A fixed set of prompts can be memorised. A fresh stream cannot."
        counts = [4, 16, 64, 256, 1_024, 4_096, _FRESH]
        prompts = st.select_slider(
            "Pretraining prompts, Γ", counts, _FRESH, help=why, **linked("own_prompts", "prompts")
        )
        why = "The paper's is linear. The other two cost n² a prompt."
        attention = st.selectbox(
            "Attention", list(ATTENTIONS), 0, ATTENTIONS.__getitem__, help=why, **linked("own_attention", "attention")
        )
        with st.expander("Advanced"):
            source = Problem(d, family, problem.smoothness("own"), n, problem.noise("own"), problem.noise_law("own"))
            starts, chosen = vars(Plan()) | vars(Architecture()), {}
            for name, (label, why) in _NUMBERS.items():
                low, high = int(RANGES[name].low), int(RANGES[name].high)
                chosen[name] = st.number_input(label, low, high, starts[name], help=why, **linked(f"own_{name}", name))
            limits, why = RANGES["learning_rate"], "Muon's, at its peak."
            rate = st.number_input(
                "Learning rate",
                limits.low,
                limits.high,
                starts["learning_rate"],
                0.005,
                "%g",
                help=why,
                **linked("own_rate", "learning_rate"),
            )
            seed, device = seed_control("own_seed", "Decides the start and the prompts.", "seed"), device_control()
    architecture = Architecture(chosen["width"], chosen["hidden"], chosen["blocks"], attention)
    fixed = prompts if isinstance(prompts, int) else None
    return Plan(source, architecture, chosen["steps"], fixed, chosen["queries"], rate, seed, device)


def _show_learning(plan: Plan, history: jobs.History, title: str) -> None:
    baselines = {name: float(loss.mean()) for name, loss in baseline_losses(plan.problem, plan.seed).items()}
    caption = (
        f"Excess risk is the mean squared distance from the true function, here on {TEST_PROMPTS} new prompts. "
        "A transformer can beat methods that suit every smooth function by learning this family."
    )
    if plan.problem.family == "holder":
        caption += " This one is narrow: its frequencies are fixed, and can be learned."
    show_chart(charts.learning(history, baselines, plan.steps), title, caption)


def _show_result(run: Pretraining) -> None:
    plan, history = run.plan, run.history()
    jobs.show_heading(run)
    st.markdown(for_markdown(_compare(run.id, plan.problem, run)[1]))
    if run.state == "stopped":
        st.warning(f"Stopped at step {history[-1]['step']:,} of {plan.steps:,}, with the weights as they were.")
    _show_learning(plan, history, "Learning")
    why = "It opens under Advanced in Fit, in idatlab smooth --weights, and with load_model."
    download_model(run.model_bytes, run.file_name("idat", "transformer"), why)

    st.subheader("Test it on something else", anchor=False)
    name, seen = problem.OF_A_RUN + run.id, plan.problem
    cells = st.columns(4, gap="medium")
    with cells[0]:
        family = problem.family(name, "gp" if seen.family == "holder" else "holder", "Test family")
    with cells[1]:
        law = problem.noise_law(name, seen.noise_law, "Test noise law")
    with cells[2]:
        noise = problem.noise(name, seen.noise, "Test noise")
    with cells[3]:
        n = problem.size(name, seen.n, _MOST_EXAMPLES, "Test n")
    risks, sentence = _compare(run.id, replace(seen, family=family, noise_law=law, noise=noise, n=n), run)
    st.markdown(for_markdown(sentence))
    caption = "The weights are frozen. The classical methods are tuned again for the new problem."
    show_chart(charts.comparison(risks), "On the test problem", caption)


@st.cache_resource(max_entries=32, show_spinner="Testing on new prompts")
def _compare(run_id: str, test: Problem, _run: Pretraining) -> tuple[dict[str, Estimate], str]:
    return compare(load_pretrained(_run.model_bytes()).predict, test, _run.plan.seed)

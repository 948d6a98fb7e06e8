"""The section named "Train your own": pretraining a transformer in the background, and testing it on other problems.

The sidebar makes a ``PretrainingPlan``: the problem that prompts are drawn from, the architecture and the training's
settings. Results are given as *excess risk*, the mean squared distance from the true function.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from core.charts.in_context import rates as charts
from core.jobs.in_context import Pretraining
from core.methods.in_context.problems import Problem
from core.methods.in_context.risk import TEST_PROMPTS, baseline_losses, compare_with_baselines
from core.methods.in_context.trained.plan import ATTENTIONS, RANGES, Architecture, PretrainingPlan
from core.methods.in_context.trained.pretrained import load_pretrained
from core.support.estimate import Estimate
from core.support.text import for_markdown, rounded

from ..shell import jobs
from ..shell.controls import device_control, seed_control
from ..shell.display import download_model, show_chart
from ..shell.links import linked
from ..shell.messages import errors_shown
from ..shell.stored_runs import show_stored
from . import problem_controls

_MAX_EXAMPLES = 512
_ALWAYS_FRESH = "Always fresh"


def show() -> None:
    """Draw the section and its sidebar."""
    with st.sidebar:
        plan = _plan_controls()
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        train_pressed = st.button("Train", type="primary", icon=":material/play_arrow:")
        st.markdown(f"From random weights, on: {for_markdown(plan.describe())}.")
    with st.container(), errors_shown():
        if train_pressed:
            jobs.start(Pretraining.order(plan))

    run = jobs.current(Pretraining)
    with st.container():
        if run is None:
            _show_learning_curve(plan, history=[], title="The lines to beat")
        elif run.has_result:
            _show_result(run)
            _show_test_on_another_problem(run)
        else:
            jobs.show_heading(run)
            jobs.show_unfinished(run, _progress_text, partial(_show_risk_so_far, run), stop_keeps="the weights")
    with st.expander("Stored transformers", key="stored_transformers"):
        show_stored(Pretraining, _result_text)


# The plan


def _plan_controls() -> PretrainingPlan:
    """Draw the controls of the problem, the architecture and the training, and return the plan that they make."""
    d = problem_controls.dimension("own")
    family = problem_controls.family("own")
    n = problem_controls.sample_size("own", default=64, maximum=_MAX_EXAMPLES)
    prompts = _prompts_control()
    attention = _attention_control()

    defaults = PretrainingPlan()
    with st.expander("Advanced"):
        alpha = problem_controls.smoothness("own")
        noise = problem_controls.noise("own")
        noise_law = problem_controls.noise_law("own")
        problem = Problem(d=d, family=family, alpha=alpha, n=n, noise=noise, noise_law=noise_law)

        steps = _count_control("steps", "Steps", defaults.steps, help="Each takes 16 prompts.")
        queries = _count_control(
            "queries", "Queries a prompt", defaults.queries, help="More give a less noisy loss. The paper has one."
        )
        blocks = _count_control(
            "blocks", "Blocks", defaults.architecture.blocks, help="Each is attention, then a feed-forward layer."
        )
        width = _count_control("width", "Width", defaults.architecture.width, help="The columns of Z.")
        hidden = _count_control(
            "hidden", "Hidden units", defaults.architecture.hidden, help="In each feed-forward layer."
        )
        learning_rate = _learning_rate_control(defaults.learning_rate)
        seed = seed_control("own_seed", help="Decides the start and the prompts.", parameter="seed")
        device = device_control()

    return PretrainingPlan(
        problem=problem,
        architecture=Architecture(width=width, hidden=hidden, blocks=blocks, attention=attention),
        steps=steps,
        prompts=prompts,
        queries=queries,
        learning_rate=learning_rate,
        seed=seed,
        device=device,
    )


def _prompts_control() -> int | None:
    """Draw the choice of Γ, the number of fixed prompts to train on. None means fresh ones at every step."""
    choice = st.select_slider(
        "Pretraining prompts, Γ",
        [4, 16, 64, 256, 1_024, 4_096, _ALWAYS_FRESH],
        value=_ALWAYS_FRESH,
        help="A fixed set of prompts can be memorised. A fresh stream cannot.",
        **linked("own_prompts", parameter="prompts"),
    )
    return choice if isinstance(choice, int) else None


def _attention_control() -> str:
    return st.selectbox(
        "Attention",
        list(ATTENTIONS),
        format_func=lambda name: ATTENTIONS[name],
        help="The paper's is linear. The other two cost n² a prompt.",
        **linked("own_attention", parameter="attention"),
    )


def _count_control(setting: str, label: str, default: int, help: str) -> int:
    """Draw the control of a whole-number setting. ``setting`` is its key in ``RANGES``, and its URL parameter."""
    return st.number_input(
        label,
        min_value=int(RANGES[setting].low),
        max_value=int(RANGES[setting].high),
        value=default,
        help=help,
        **linked(f"own_{setting}", setting),
    )


def _learning_rate_control(default: float) -> float:
    return st.number_input(
        "Learning rate",
        min_value=RANGES["learning_rate"].low,
        max_value=RANGES["learning_rate"].high,
        value=default,
        step=0.005,
        format="%g",
        help="Muon's, at its peak.",
        **linked("own_rate", parameter="learning_rate"),
    )


# The run


def _progress_text(progress: dict[str, Any]) -> str:
    return f"Training, step {progress['step']:,}"


def _result_text(run: Pretraining) -> str:
    final_risk = run.history()[-1]["held_out"]
    return f"Excess risk {rounded(final_risk)}"


def _show_risk_so_far(run: Pretraining, history: jobs.History) -> None:
    _show_learning_curve(run.plan, history, title="Risk so far")


def _show_learning_curve(plan: PretrainingPlan, history: jobs.History, title: str) -> None:
    """Draw the excess risk against the training step, with a horizontal line for each classical method."""
    losses_by_method = baseline_losses(plan.problem, plan.seed)
    baseline_risks = {method: float(losses.mean()) for method, losses in losses_by_method.items()}
    caption = (
        f"Excess risk is the mean squared distance from the true function, here on {TEST_PROMPTS} new prompts. "
        "A transformer can beat methods that suit every smooth function by learning this family."
    )
    if plan.problem.family == "holder":
        caption += " This one is narrow: its frequencies are fixed, and can be learned."
    show_chart(charts.learning(history, baseline_risks, plan.steps), title, caption)


def _show_result(run: Pretraining) -> None:
    """Draw how the transformer does on the problem that it was trained on, and offer its model file."""
    plan = run.plan
    history = run.history()
    jobs.show_heading(run)
    _, verdict = _compare(run.id, plan.problem, run)
    st.markdown(for_markdown(verdict))
    if run.state == "stopped":
        st.warning(f"Stopped at step {history[-1]['step']:,} of {plan.steps:,}, with the weights as they were.")
    _show_learning_curve(plan, history, title="Learning")
    download_model(
        run.model_bytes,
        file=run.file_name("idat", "transformer"),
        help="It opens under Advanced in Fit, in idatlab smooth --weights, and with load_model.",
    )


def _show_test_on_another_problem(run: Pretraining) -> None:
    """Draw how the transformer does on a problem that the visitor chooses."""
    st.subheader("Test it on something else", anchor=False)
    test_problem = _test_problem_controls(run)
    risks, verdict = _compare(run.id, test_problem, run)
    st.markdown(for_markdown(verdict))
    caption = "The weights are frozen. The classical methods are tuned again for the new problem."
    show_chart(charts.comparison(risks), "On the test problem", caption)


def _test_problem_controls(run: Pretraining) -> Problem:
    """Draw the controls of the test problem. It starts as the training problem, with another family of functions."""
    # Each stored run has its own controls. They stay out of the page's link, since they belong to that run.
    prefix = f"test_{run.id}"
    trained_on = run.plan.problem
    other_family = "gp" if trained_on.family == "holder" else "holder"
    columns = st.columns(4, gap="medium")
    with columns[0]:
        family = problem_controls.family(prefix, default=other_family, label="Test family", in_link=False)
    with columns[1]:
        noise_law = problem_controls.noise_law(
            prefix, default=trained_on.noise_law, label="Test noise law", in_link=False
        )
    with columns[2]:
        noise = problem_controls.noise(prefix, default=trained_on.noise, label="Test noise", in_link=False)
    with columns[3]:
        n = problem_controls.sample_size(
            prefix, default=trained_on.n, maximum=_MAX_EXAMPLES, label="Test n", in_link=False
        )
    return replace(trained_on, family=family, noise_law=noise_law, noise=noise, n=n)


@st.cache_resource(scope="session", max_entries=8, show_spinner="Testing on new prompts")
def _compare(run_id: str, problem: Problem, _run: Pretraining) -> tuple[dict[str, Estimate], str]:
    """Each method's excess risk on the problem, and a sentence on how the run's transformer compares.

    In the cache's key, ``run_id`` stands for ``_run``, which is not hashed.
    """
    transformer = load_pretrained(_run.model_bytes())
    return compare_with_baselines(transformer.predict, problem, _run.plan.seed)

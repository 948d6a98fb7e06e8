"""Lesson: a transformer as a local polynomial. Its answers run the in-context estimators on the page's simulation."""

from typing import TYPE_CHECKING

import numpy as np

from ..support.text import roughly
from .steps import FIT_SECTION, Answer, Controls, Lesson, LessonStep, option_for

if TYPE_CHECKING:
    from ..methods.in_context.smoother import Smoother

_LAYERS_SECTION = FIT_SECTION.but(section="Step through the layers", transformer="gradient-descent", depth=100)

_TRAINED_AGAIN = "They must be trained again"
_UNCHANGED = "They stay as they are"
_WEIGHT_OPTIONS = (_TRAINED_AGAIN, _UNCHANGED)


def _smoother(controls: Controls) -> "Smoother":
    """Make the smoother that the page makes from these controls."""
    from ..methods.in_context.points import simulated_points
    from ..methods.in_context.problems import Problem
    from ..methods.in_context.smoother import ROOM, Smoother, SmootherSettings

    problem = Problem(
        d=controls["d"],
        family=controls["family"],
        alpha=controls["alpha"],
        n=controls["n"],
        noise=controls["noise"],
        noise_law=controls["law"],
    )
    settings = SmootherSettings(alpha=controls["alpha"], degree=controls["degree"], bandwidth=controls["bandwidth"])
    return Smoother(simulated_points(problem, controls["seed"]), settings, room=ROOM)


def _exact_rmse(controls: Controls) -> float:
    """Return the exact estimator's RMSE from the true curve, as the page shows it."""
    from ..methods.in_context.scene import errors_from_truth, make_scene

    any_query = np.zeros(1)  # with one covariate, the curves do not depend on it
    scene = make_scene(_smoother(controls), any_query, pretrained=None)
    return errors_from_truth(scene.curves)["exact"]


def _effect_of_wider_window(before: Controls, after: Controls) -> Answer:
    narrow_rmse = _exact_rmse(before)
    wide_rmse = _exact_rmse(after)
    words = (
        f"The RMSE goes from {narrow_rmse:#.3g} to {wide_rmse:#.3g}. A wide window averages away more noise, but a "
        "line cannot follow the curve across it. Constructed's rings stay on the exact curve either way."
    )
    return Answer(option_for(wide_rmse / narrow_rmse, cutoffs=(0.8, 1.25)), words)


def _effect_of_new_function(before: Controls, after: Controls) -> Answer:
    old_checksum = _smoother(before).construction().fingerprint
    new_checksum = _smoother(after).construction().fingerprint
    right_option = _UNCHANGED if new_checksum == old_checksum else _TRAINED_AGAIN
    words = (
        f"The weights' checksum was {old_checksum}, and is {new_checksum}. The data enter only as the prompt, and the "
        "forward pass solves the least-squares problem. That is what *in context* means."
    )
    return Answer(_WEIGHT_OPTIONS.index(right_option), words)


def _nearer_solver(_before: Controls, after: Controls) -> Answer:
    """Say which solver ends nearer the exact estimate: gradient descent (option 0) or whitening (option 1)."""
    from ..methods.in_context.trace import constructed_trace

    smoother = _smoother(after)
    query = np.array([after["query1"]])
    exact = smoother.exact(query[None]).values[0]
    descent = constructed_trace(smoother, query, "gradient-descent", depth=after["depth"])
    whitening = constructed_trace(smoother, query, "whitening", depth=1)  # whitening ignores the depth

    descent_error = abs(descent.estimates[-1] - exact)
    whitening_error = abs(whitening.estimates[-1] - exact)
    whitening_blocks = len(whitening.estimates) - 1  # not counting the block that reads out the estimate
    words = (
        f"Descent ends {roughly(descent_error)} from the exact estimate, and whitening {roughly(whitening_error)}, "
        f"after {whitening_blocks} blocks. Descent's steps must be small, so it crawls. Press Play to watch it."
    )
    return Answer(int(np.argmin([descent_error, whitening_error])), words)


LESSON = Lesson(
    title="A transformer as a local polynomial",
    summary="Fixed weights, and yet a new fit for every data set.",
    steps=(
        LessonStep(
            lead_in="*Exact* fits a line to the points in the shaded window. *Constructed* is a transformer whose "
            "weights are set by formula to do the same. *Trained* learned its weights, and picks its own window.",
            question="If the bandwidth grows from 0.1 to 0.6, what happens to Exact's error from the true curve?",
            options=("It falls", "It stays about the same", "It rises"),
            before=FIT_SECTION,
            after=FIT_SECTION.but(bandwidth=0.6),
            work_out=_effect_of_wider_window,
        ),
        LessonStep(
            lead_in="Back at 0.1. Now we draw another function, with other points.",
            question="To fit it, must Constructed's weights change?",
            options=_WEIGHT_OPTIONS,
            before=FIT_SECTION,
            after=FIT_SECTION.but(seed=1),
            work_out=_effect_of_new_function,
        ),
        LessonStep(
            lead_in="Inside, each block can take one step of gradient descent on the least-squares problem. Or it can "
            "take one step of whitening, which makes the polynomial's terms uncorrelated, so that the solution is a "
            "sum.",
            question="Which ends nearer the exact estimate?",
            options=("A hundred blocks of descent", "Far fewer blocks of whitening"),
            before=FIT_SECTION,
            after=_LAYERS_SECTION,
            work_out=_nearer_solver,
        ),
    ),
    recap="A transformer can be an estimator: its weights hold the algorithm, and its prompt holds the data.",
)

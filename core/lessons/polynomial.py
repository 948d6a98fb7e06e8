"""Lesson: a transformer as a local polynomial."""

from typing import TYPE_CHECKING

import numpy as np

from ..support.text import roughly
from .steps import Answer, Controls, Lesson, LessonStep, PageSetup, band_of

if TYPE_CHECKING:
    from ..methods.in_context.smoother import Smoother

_FIT = PageSetup(
    "in_context",
    {
        **{"section": "Fit", "data": "Simulated", "d": 1, "family": "holder", "alpha": 2.0, "n": 128, "noise": 0.1},
        **{"law": "uniform", "seed": 0, "degree": 1, "rule": "mine", "bandwidth": 0.1, "query1": 0.5},
    },
)
_LAYERS = _FIT.but(section="Step through the layers", transformer="gradient-descent", depth=100)


def _smoother(controls: Controls) -> "Smoother":
    from ..methods.in_context.points import simulated_points
    from ..methods.in_context.problems import Problem
    from ..methods.in_context.smoother import ROOM, Smoother, SmootherSettings

    problem = Problem(*(controls[name] for name in ("d", "family", "alpha", "n", "noise", "law")))
    settings = SmootherSettings(controls["alpha"], controls["degree"], controls["bandwidth"])
    return Smoother(simulated_points(problem, controls["seed"]), settings, room=ROOM)


def _wider_window(*both: Controls) -> Answer:
    from ..methods.in_context.scene import errors_from_truth, make_scene

    narrow, wide = (errors_from_truth(make_scene(_smoother(c), np.zeros(1), None).curves)["exact"] for c in both)
    return Answer(
        band_of(wide / narrow, 0.8, 1.25),
        f"The RMSE goes from {narrow:#.3g} to {wide:#.3g}. A wide window averages away more noise, but a line cannot "
        "follow the curve across it. Constructed's rings stay on the exact curve either way.",
    )


def _new_function(*both: Controls) -> Answer:
    before, after = (_smoother(controls).construction().fingerprint for controls in both)
    return Answer(
        int(before == after),
        f"The weights' checksum was {before}, and is {after}. The data enter only as the prompt, and the forward "
        "pass solves the least-squares problem. That is what *in context* means.",
    )


def _descent(_: Controls, controls: Controls) -> Answer:
    from ..methods.in_context.trace import constructed_trace

    smoother, query = _smoother(controls), np.array([controls["query1"]])
    exact = smoother.exact(query[None])[0][0]
    descent, whitening = (
        constructed_trace(smoother, query, solver, depth).estimates
        for solver, depth in (("gradient-descent", controls["depth"]), ("whitening", 1))
    )
    gaps = [abs(estimates[-1] - exact) for estimates in (descent, whitening)]
    return Answer(
        int(np.argmin(gaps)),
        f"Descent ends {roughly(gaps[0])} from the exact estimate, and whitening {roughly(gaps[1])}, after "
        f"{len(whitening) - 1} blocks. Descent's steps must be small, so it crawls. Press Play to watch it.",
    )


LESSON = Lesson(
    "A transformer as a local polynomial",
    "Fixed weights, and yet a new fit for every data set.",
    (
        LessonStep(
            "*Exact* fits a line to the points in the shaded window. *Constructed* is a transformer whose weights are "
            "set by formula to do the same. *Trained* learned its weights, and picks its own window.",
            "If the bandwidth grows from 0.1 to 0.6, what happens to Exact's error from the true curve?",
            ("It falls", "It stays about the same", "It rises"),
            _FIT,
            _FIT.but(bandwidth=0.6),
            _wider_window,
        ),
        LessonStep(
            "Back at 0.1. Now we draw another function, with other points.",
            "To fit it, must Constructed's weights change?",
            ("They must be trained again", "They stay as they are"),
            _FIT,
            _FIT.but(seed=1),
            _new_function,
        ),
        LessonStep(
            "Inside, each block can take one step of gradient descent on the least-squares problem. Or it can take one "
            "step of whitening, which makes the polynomial's terms uncorrelated, so that the solution is a sum.",
            "Which ends nearer the exact estimate?",
            ("A hundred blocks of descent", "Far fewer blocks of whitening"),
            _FIT,
            _LAYERS,
            _descent,
        ),
    ),
    "A transformer can be an estimator: its weights hold the algorithm, and its prompt holds the data.",
)

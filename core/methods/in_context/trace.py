"""One query's forward pass, block by block."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ...support import limits
from ...support.device import threads_for
from .constructed import solver_blocks
from .constructed.construction import Construction
from .constructed.layout import QUERY, WEIGHTED_Y, ExplainedBlock, Y
from .exact.windows import root_kernel
from .scene import MOST_CONSTRUCTED_POINTS, drawn_columns
from .smoother import Smoother
from .trained import learner
from .trained.pretrained import Pretrained
from .transformer import embed

_INSIDE, _OUTSIDE = 12, 3
"""The most examples shown from inside the window, and from outside it."""


@dataclass(frozen=True, eq=False)
class Frame:
    block: int
    """0 is the prompt."""
    stage: str
    words: str
    formula: str
    z: np.ndarray
    """The shown rows after the block, with the query's last."""
    scores: np.ndarray | None
    """ZQ(ZK)ᵀ among the shown rows; None where the block's attention does nothing."""
    estimate: float | None
    """So far, in the data's units."""
    magnified: bool
    """Whether the query's tiny entries have been divided by its weight, to be seen."""


@dataclass(frozen=True, eq=False)
class Trace:
    columns: list[str]
    row_name: str
    rows: list[str]
    frames: list[Frame]
    estimates: np.ndarray
    """After each solver block, the read-out included."""


def constructed_trace(smoother: Smoother, query: np.ndarray, solver: str, depth: int) -> Trace:
    """Of gradient descent's many blocks, a few make a frame."""
    is_uniform = smoother.points.truth is not None
    step_size = solver_blocks.safe_step_size(smoother.capacity, smoother.d, smoother.bandwidth, is_uniform)
    built = smoother.construction(solver, depth, step_size) if solver != "whitening" else smoother.construction()
    at, layout, first = smoother.scaled(query[None]), built.layout, len(built.features)
    shown, inside = _shown_rows(smoother, at)
    rows = np.r_[shown, np.setdiff1d(inside, shown)]
    states, scores = _run(built.steps, smoother.x[rows], smoother.y[rows], at, len(shown))

    estimates = smoother.in_units(_running_estimates(built, states))
    light = [layout.columns.index(name) for name in (*layout.basis, WEIGHTED_Y, *layout.work)]
    kept = {first + k for k in np.geomspace(1, depth, 14).round().astype(int)} | {len(built.steps)}
    frames = [_prompt_frame(states[0])]
    for block, step in enumerate(built.steps, 1):
        if block <= first or solver == "whitening" or block in kept:
            gain = built.solver.gain if block > first else 1.0
            estimate = float(estimates[block - first - 1]) if block > first else None
            frames.append(_frame(block, step, states[block], scores[block - 1], estimate, gain, light))
    return Trace(layout.columns, *_row_names(smoother, shown), frames, estimates)


def trained_trace(smoother: Smoother, query: np.ndarray, pretrained: Pretrained) -> Trace:
    """For linear attention, in the form of Definition 2.3."""
    at, (centre, scale), d = smoother.scaled(query[None]), smoother.scaling_for(pretrained), smoother.d
    shown, _ = _shown_rows(smoother, at)
    rows = np.r_[shown, np.setdiff1d(np.arange(len(smoother.x)), shown)]
    first, *middle, last = pretrained.learner.in_class(len(rows)).requires_grad_(False).blocks
    learned = "Nobody chose these weights, and the columns have no names. See whom the query attends to."
    layers = r"Z \leftarrow Z + ZQ(ZK)^\top ZV, \quad z_i \leftarrow z_i + W_2\,\mathrm{ReLU}(W_1 z_i + b_1) + b_2"
    shrink = "The query's row is shrunk, so that the examples do not take it for one of them."
    steps = [
        ExplainedBlock("Shrink", shrink, r"z_{\text{query}} \leftarrow \varepsilon\, z_{\text{query}}", first),
        *(ExplainedBlock("Learned blocks", learned, layers, block) for block in middle),
        ExplainedBlock(
            "Read out", "The query's y, over ε, is the estimate.", r"\hat m = y_{\text{query}} / \varepsilon", last
        ),
    ]
    states, scores = _run(steps, smoother.x[rows], (smoother.y[rows] - centre) / scale, at, len(shown))
    estimate, width = float(smoother.in_units(centre + scale * states[-1][-1, d])), states[0].shape[1]
    frames = [_prompt_frame(states[0])]
    for block, step in enumerate(steps, 1):
        is_last = block == len(steps)
        light = [j for j in range(width) if not (is_last and j == d)]
        result = estimate if is_last else None
        frames.append(_frame(block, step, states[block], scores[block - 1], result, 1 / learner.FEATHER, light))
    columns = [*(["x"] if d == 1 else ["x₁", "x₂"]), Y, *map(str, range(d + 2, width - 1)), "scale", QUERY]
    return Trace(columns, *_row_names(smoother, shown), frames, np.array([estimate]))


def _shown_rows(smoother: Smoother, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The examples to show, in order of the first covariate, and all those in the window."""
    limits.check_size(len(smoother.x), MOST_CONSTRUCTED_POINTS, "points", "Step through a sample of them.")
    order = np.argsort(smoother.x[:, 0], kind="stable")
    is_inside = root_kernel(smoother.x[order], at, smoother.bandwidth)[0] > 0
    chosen = [
        part[np.unique(np.linspace(0, len(part) - 1, min(len(part), most)).round().astype(int))]
        for part, most in ((np.flatnonzero(is_inside), _INSIDE), (np.flatnonzero(~is_inside), _OUTSIDE))
    ]
    return order[np.sort(np.concatenate(chosen))], order[is_inside]


def _run(
    steps: Sequence[ExplainedBlock], x: np.ndarray, y: np.ndarray, at: np.ndarray, shown: int
) -> tuple[list[np.ndarray], list[np.ndarray | None]]:
    """The first ``shown`` rows and the query's, before and after every block, and their attention in each."""
    z = embed(torch.tensor(x[None]), torch.tensor(y[None]), torch.tensor(at[None]), len(steps[0].block.b2))
    rows = torch.tensor([*range(shown), len(x)])
    states, scores = [z[0, rows]], []
    with threads_for(z.numel()):
        for step in steps:
            scores.append(step.block.scores(states[-1]).numpy() if step.block.V.any() else None)
            z = step.block(z)
            states.append(z[0, rows])
    return [state.numpy() for state in states], scores


def _running_estimates(built: Construction, states: list[np.ndarray]) -> np.ndarray:
    columns, query_rows = built.layout.columns, np.array(states[len(built.features) + 1 :])[:, -1]
    so_far = query_rows[:-1, columns.index(built.solver.estimate_column)] * built.solver.gain
    return np.r_[so_far, query_rows[-1, columns.index(Y)]]


def _prompt_frame(z: np.ndarray) -> Frame:
    words = (
        "The prompt is a matrix Z: a row for each example, and one for the query, whose y is to be filled in. "
        "The local polynomial estimate is the intercept of a least-squares fit that weighs nearby examples most."
    )
    formula = (
        r"\min_w \sum_i K(u_i)\,\big(y_i - w^\top P(u_i)\big)^2, \quad u_i = (x_i - x_{\text{query}})/h, "
        r"\quad P(u) = (1, u, u^2/2, \dots)"
    )
    return Frame(0, "Prompt", words, formula, z, None, None, False)


def _frame(
    block: int,
    step: ExplainedBlock,
    z: np.ndarray,
    scores: np.ndarray | None,
    estimate: float | None,
    gain: float,
    light: list[int],
) -> Frame:
    z = z.copy()
    z[-1, light] *= gain
    if scores is not None:
        scores[-1] *= gain
    return Frame(block, step.stage, step.words, step.formula, z, scores, estimate, gain != 1)


def _row_names(smoother: Smoother, shown: np.ndarray) -> tuple[str, list[str]]:
    j = drawn_columns(smoother)[0]
    digits = max(0, 2 - int(np.floor(np.log10(smoother.high[j] - smoother.low[j] or 1))))
    return smoother.points.x_names[j], [*(f"{x:.{digits}f}" for x in smoother.points.x[shown, j]), "query"]

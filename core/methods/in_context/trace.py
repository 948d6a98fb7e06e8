"""One query's forward pass, recorded block by block for the in-context page's "Step through the layers".

A transformer works on a matrix Z, with a row for each example and a last row for the query. A ``LayerTrace`` follows a
few of those rows, the *shown* ones, and has a ``Frame`` for the prompt and for the blocks. Both transformers shrink
the query's row by a tiny factor ε, so that it cannot disturb the examples. Frames magnify it again, to make it visible.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ...support import limits
from ...support.device import threads_for
from .constructed import solver_blocks
from .constructed.construction import Construction
from .constructed.layout import QUERY, WEIGHTED_Y, ExplainedBlock, Y
from .scene import MOST_CONSTRUCTED_POINTS, drawn_columns
from .smoother import Smoother
from .trained import learner
from .trained.pretrained import Pretrained
from .transformer import embed

# The maximum numbers of examples shown from inside the query's window, and from outside it.
_MAX_SHOWN_INSIDE = 12
_MAX_SHOWN_OUTSIDE = 3
_MAX_DESCENT_FRAMES = 14
_QUERY_ROW = -1


@dataclass(frozen=True, eq=False)
class Frame:
    """The shown rows after one block, and the explanation of that block."""

    block: int
    """The block's number, counted from 1. The prompt has the number 0."""
    stage: str
    words: str
    formula: str
    """The formula of what the block does, in LaTeX."""
    z: np.ndarray
    """The shown rows after the block, with the query's last."""
    scores: np.ndarray | None
    """The attention ZQ(ZK)ᵀ among the shown rows; None where the block's attention does nothing."""
    estimate: float | None
    """The estimate so far, in the data's units; None before there is one."""
    magnified: bool
    """Whether the query's tiny entries have been divided by its weight ε, to make them visible."""


@dataclass(frozen=True, eq=False)
class LayerTrace:
    """The frames of one forward pass, with labels for Z."""

    columns: list[str]
    row_name: str
    """The covariate whose values label the examples."""
    rows: list[str]
    frames: list[Frame]
    estimates: np.ndarray
    """The estimate after each solver block, the read-out included. A trained transformer has only the last."""


@dataclass(frozen=True, eq=False)
class _Recording:
    """The shown rows throughout a forward pass. Both lists are indexed by block, where 0 is the prompt."""

    states: list[np.ndarray]
    """Z after each block."""
    scores: list[np.ndarray | None]
    """The attention in each block, or None where it does nothing."""


def constructed_trace(smoother: Smoother, query: np.ndarray, solver: str, depth: int) -> LayerTrace:
    """Trace the constructed transformer. Of gradient descent's ``depth`` blocks, only a few get a frame."""
    construction = _construction_for(smoother, solver, depth)
    narrowed_query = smoother.narrowed(query[None])
    shown, in_window = _choose_shown_rows(smoother, query)
    rows = _with_shown_first(shown, in_window)  # the other rows would only become zeros
    recording = _record(
        construction.steps, smoother.narrowed_x[rows], smoother.y[rows], narrowed_query, n_shown=len(shown)
    )
    estimates = smoother.in_units(_running_estimates(construction, recording))

    frames = [_prompt_frame(recording)]
    for block, step in enumerate(construction.features, start=1):
        frames.append(_block_frame(recording, block, step))

    layout = construction.layout
    tiny_columns = [layout.columns.index(name) for name in (*layout.basis, WEIGHTED_Y, *layout.work)]
    solver_steps = construction.solver.steps
    descent_frames = set(np.geomspace(1, depth, _MAX_DESCENT_FRAMES).round().astype(int))
    for number, step in enumerate(solver_steps, start=1):
        is_read_out = number == len(solver_steps)
        if solver == "whitening" or number in descent_frames or is_read_out:
            block = len(construction.features) + number
            estimate = float(estimates[number - 1])
            frames.append(_block_frame(recording, block, step, estimate, construction.solver.gain, tiny_columns))

    row_name, row_labels = _label_rows(smoother, shown)
    return LayerTrace(layout.columns, row_name, row_labels, frames, estimates)


def _construction_for(smoother: Smoother, solver: str, depth: int) -> Construction:
    """Build the constructed transformer. Gradient descent can take longer steps on a simulation's uniform design."""
    if solver == "whitening":
        return smoother.construction()
    is_uniform = smoother.points.truth is not None and smoother.has_one_bandwidth  # on the whole unit cube
    step_size = solver_blocks.safe_step_size(smoother.capacity, smoother.d, smoother.bandwidth, is_uniform)
    return smoother.construction(solver, depth, step_size)


def _running_estimates(construction: Construction, recording: _Recording) -> np.ndarray:
    """Return the scaled estimate after each solver block. The last block, the read-out, writes it into y."""
    columns = construction.layout.columns
    first_solver_block = len(construction.features) + 1
    query_rows = np.array([z[_QUERY_ROW] for z in recording.states[first_solver_block:]])  # (solver blocks, columns)
    before_read_out = query_rows[:-1, columns.index(construction.solver.estimate_column)] * construction.solver.gain
    read_out = query_rows[-1, columns.index(Y)]
    return np.append(before_read_out, read_out)


def trained_trace(smoother: Smoother, query: np.ndarray, pretrained: Pretrained) -> LayerTrace:
    """Trace a trained transformer with linear attention, in the form of the paper's Definition 2.3."""
    scaled_query = smoother.scaled(query[None])
    centre, scale = smoother.scaling_for(pretrained)
    shown, _in_window = _choose_shown_rows(smoother, query)
    rows = _with_shown_first(shown, np.arange(len(smoother.x)))
    steps = _explain_trained_blocks(pretrained, n=len(rows))
    standardised_y = (smoother.y[rows] - centre) / scale
    recording = _record(steps, smoother.x[rows], standardised_y, scaled_query, n_shown=len(shown))

    y_column = smoother.d
    final_query_row = recording.states[-1][_QUERY_ROW]
    estimate = float(smoother.in_units(centre + scale * final_query_row[y_column]))

    width = len(final_query_row)
    gain = 1 / learner.QUERY_SCALE
    *earlier_steps, read_out = steps
    frames = [_prompt_frame(recording)]
    for block, step in enumerate(earlier_steps, start=1):
        frames.append(_block_frame(recording, block, step, gain=gain, tiny_columns=range(width)))
    all_but_y = [column for column in range(width) if column != y_column]  # the read-out restores y itself
    frames.append(_block_frame(recording, len(steps), read_out, estimate, gain, tiny_columns=all_but_y))

    row_name, row_labels = _label_rows(smoother, shown)
    return LayerTrace(_label_trained_columns(smoother.d, width), row_name, row_labels, frames, np.array([estimate]))


def _explain_trained_blocks(pretrained: Pretrained, n: int) -> list[ExplainedBlock]:
    """Return the transformer's blocks for n examples, each with the words and the formula to show."""
    transformer = pretrained.learner.in_class(n).requires_grad_(False)
    first, *learned_blocks, last = transformer.blocks

    words = "The query's row is shrunk, so that the examples do not take it for one of them."
    formula = r"z_{\text{query}} \leftarrow \varepsilon\, z_{\text{query}}"
    shrink = ExplainedBlock("Shrink", words, formula, first)

    words = "Nobody chose these weights, and the columns have no names. See whom the query attends to."
    formula = r"Z \leftarrow Z + ZQ(ZK)^\top ZV, \quad z_i \leftarrow z_i + W_2\,\mathrm{ReLU}(W_1 z_i + b_1) + b_2"
    learned = [ExplainedBlock("Learned blocks", words, formula, block) for block in learned_blocks]

    words = "The query's y, over ε, is the estimate."
    formula = r"\hat m = y_{\text{query}} / \varepsilon"
    read_out = ExplainedBlock("Read out", words, formula, last)
    return [shrink, *learned, read_out]


def _label_trained_columns(d: int, width: int) -> list[str]:
    """Label a trained transformer's columns. Those with no fixed meaning go by their number, counted from 1."""
    covariates = ["x"] if d == 1 else ["x₁", "x₂"]
    # The first d + 1 columns are x and y, and the last two are the row's scale and the query's mark.
    unnamed = [str(number) for number in range(d + 2, width - 1)]
    return [*covariates, Y, *unnamed, "scale", QUERY]


def _choose_shown_rows(smoother: Smoother, query: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the examples to show, and all those in the query's window, both in order of the first covariate."""
    limits.check_size(len(smoother.x), MOST_CONSTRUCTED_POINTS, "points", "Step through a sample of them.")
    order = np.argsort(smoother.x[:, 0], kind="stable")
    is_inside = smoother.root_weights(query)[order] > 0
    ranks_inside = _evenly_spaced(np.flatnonzero(is_inside), _MAX_SHOWN_INSIDE)
    ranks_outside = _evenly_spaced(np.flatnonzero(~is_inside), _MAX_SHOWN_OUTSIDE)
    shown_ranks = np.sort(np.concatenate([ranks_inside, ranks_outside]))
    return order[shown_ranks], order[is_inside]


def _evenly_spaced(items: np.ndarray, max_count: int) -> np.ndarray:
    """Return at most ``max_count`` of the items, spread from the first to the last."""
    positions = np.linspace(0, len(items) - 1, min(len(items), max_count)).round().astype(int)
    return items[np.unique(positions)]


def _with_shown_first(shown: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """Return the rows of the prompt: the shown examples, then the others that the estimate needs."""
    return np.concatenate([shown, np.setdiff1d(needed, shown)])


def _label_rows(smoother: Smoother, shown: np.ndarray) -> tuple[str, list[str]]:
    """Return the first drawn covariate's name, and a label for each shown row: its value of that, or "query"."""
    column = drawn_columns(smoother)[0]
    span = smoother.high[column] - smoother.low[column]
    magnitude = int(np.floor(np.log10(span))) if span > 0 else 0
    decimals = max(0, 2 - magnitude)  # three significant digits of the span
    labels = [f"{value:.{decimals}f}" for value in smoother.points.x[shown, column]]
    return smoother.points.x_names[column], [*labels, "query"]


def _record(
    steps: Sequence[ExplainedBlock], x: np.ndarray, y: np.ndarray, scaled_query: np.ndarray, n_shown: int
) -> _Recording:
    """Run the whole prompt through the blocks, and keep its first ``n_shown`` rows and the query's."""
    width = len(steps[0].block.b2)
    # A batch of one prompt: (1, examples + 1, width).
    z = embed(torch.tensor(x[None]), torch.tensor(y[None]), torch.tensor(scaled_query[None]), width)
    kept_rows = torch.tensor([*range(n_shown), len(x)])
    states = [z[0, kept_rows]]
    scores: list[np.ndarray | None] = [None]
    with threads_for(z.numel()):
        for step in steps:
            if step.block.V.any():
                scores.append(step.block.scores(states[-1]).numpy())
            else:
                scores.append(None)
            z = step.block(z)
            states.append(z[0, kept_rows])
    return _Recording([state.numpy() for state in states], scores)


def _prompt_frame(recording: _Recording) -> Frame:
    words = (
        "The prompt is a matrix Z: a row for each example, and one for the query, whose y is to be filled in. "
        "The local polynomial estimate is the intercept of a least-squares fit that weighs nearby examples most."
    )
    formula = (
        r"\min_w \sum_i K(u_i)\,\big(y_i - w^\top P(u_i)\big)^2, \quad u_i = (x_i - x_{\text{query}})/h, "
        r"\quad P(u) = (1, u, u^2/2, \dots)"
    )
    return Frame(
        block=0,
        stage="Prompt",
        words=words,
        formula=formula,
        z=recording.states[0],
        scores=None,
        estimate=None,
        magnified=False,
    )


def _block_frame(
    recording: _Recording,
    block: int,
    step: ExplainedBlock,
    estimate: float | None = None,
    gain: float = 1.0,
    tiny_columns: Sequence[int] = (),
) -> Frame:
    """Make a block's frame, with the query's attention and its entries in ``tiny_columns`` multiplied by ``gain``."""
    z = recording.states[block].copy()
    z[_QUERY_ROW, list(tiny_columns)] *= gain
    scores = recording.scores[block]
    if scores is not None:
        scores = scores.copy()
        scores[_QUERY_ROW] *= gain
    return Frame(block, step.stage, step.words, step.formula, z, scores, estimate, magnified=gain != 1)

"""The convergence rates of in-context regression, measured by simulation for that page's Rates tab.

The theory is that of Ching, Popescu, Smith, Ma, Underwood and Samworth (2026). *Excess risk* is the mean squared
distance of an estimate from the true function. A study has three parts:

- "risk": each estimator's excess risk against n, the number of examples in a prompt.
- "prompts": a trained transformer's excess risk against Γ, the number of prompts that it was trained on.
- "depth": the blocks that the constructed transformer needs, with each solver, for an error of 1/n.

Its results are plain rows, since they are stored as JSON. Those of the usual settings ship in assets/.
"""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from ..methods.in_context.constructed.construction import construct
from ..methods.in_context.constructed.solver_blocks import descent_progress, safe_step_size, whitening_progress
from ..methods.in_context.exact.bandwidth import theorem_bandwidth
from ..methods.in_context.exact.polynomial import RESOLVED, local_polynomial, solve_at
from ..methods.in_context.problems import Problem, Prompt
from ..methods.in_context.risk import Predictor, baseline_losses, prompt_losses, validation_prompts
from ..methods.in_context.trained.plan import PretrainingPlan
from ..methods.in_context.trained.pretrained import shipped
from ..methods.in_context.trained.pretraining import pretrain_on
from ..methods.in_context.trained.prior import SIZES
from ..support.errors import SEEDS, Range
from ..support.estimate import Estimate, mean_with_interval
from ..support.files import ROOT
from ..support.progress import Progress, Watcher

Row = dict[str, Any]
"""One point of a chart: ``part``, ``method``, ``size`` (n or Γ) and ``value``.

A risk also has its ``Estimate``'s ``low`` and ``high``. A depth also has the network's number of ``parameters``.
"""

SHIPPED = ROOT / "assets/in-context-rates.json"
PROMPT_COUNTS = (4, 16, 64, 256, 1024, 4096)
"""The values of Γ. A transformer is trained for each, with the n and the steps below."""
TRAINING_SIZE = 64
TRAINING_STEPS = 1_000

_REPETITIONS = Range(10, 5_000, whole=True)
_QUERIES_PER_PROMPT = 8
_MARGIN_IN_2D = 0.25
"""The minimum distance of a query from the boundary of the unit square."""
_RANDOM_STREAM = 4
"""The number of the seed's random stream that draws a study's prompts. Training, testing and tuning use 0 to 3."""

_SHARE_CONVERGED = 0.99
"""The share of queries that must be within the tolerance for a solver to count as converged."""
_DESCENT_DEPTHS = np.geomspace(1, 1e14, 500).round()
"""The numbers of gradient descent blocks that are tried."""
_WHITENING_FLOORS = np.geomspace(RESOLVED, 0.5, 40)
"""The floors that whitening is tried with. A floor is the smallest singular value of the design that it resolves.

A higher floor needs fewer blocks, but converges only if the design's singular values are large enough.
"""


@dataclass(frozen=True)
class RateSettings:
    """The settings of a study, whose functions are of the Hölder family and whose noise is uniform.

    With two covariates, the study avoids small samples and queries near the boundary. Their risk is too far from its
    asymptotic behaviour to show the theoretical slope.
    """

    d: int = 1
    alpha: float = 1.0
    noise: float = 0.2
    repetitions: int = 150
    """The number of prompts at each n."""
    seed: int = 0

    def __post_init__(self) -> None:
        self.problem(TRAINING_SIZE)  # checks d, alpha and the noise
        _REPETITIONS.check("The number of prompts", self.repetitions)
        SEEDS.check("The seed", self.seed)

    @property
    def sizes(self) -> list[int]:
        """The values of n."""
        if self.d == 1:
            return [32, 64, 128, 256, 512, 1024, 2048, 4096]
        return [128, 256, 512, 1024, 2048, 4096]

    @property
    def minimax_slope(self) -> float:
        """The slope of log risk on log n that theory gives for the hardest functions."""
        return -2 * self.alpha / (2 * self.alpha + self.d)

    def problem(self, n: int) -> Problem:
        return Problem(d=self.d, family="holder", alpha=self.alpha, n=n, noise=self.noise)

    def prompts(self, n: int) -> list[Prompt]:
        """Draw the prompts of n examples on which every method is scored."""
        rng = np.random.default_rng([self.seed, _RANDOM_STREAM, n])
        problem = self.problem(n)
        margin = 0.0 if self.d == 1 else _MARGIN_IN_2D
        return [problem.prompt(rng, _QUERIES_PER_PROMPT, margin) for _ in range(self.repetitions)]

    def polynomial(self, n: int) -> tuple[int, float]:
        """Return the degree and the bandwidth that the theorem sets for n examples."""
        return math.ceil(self.alpha), theorem_bandwidth(n, self.d, self.alpha)


# Running a study


def shipped_rows(study: RateSettings) -> list[Row] | None:
    """Return the study's results if they ship with the app, and otherwise None."""
    for stored in json.loads(SHIPPED.read_bytes()):
        if stored["study"] == asdict(study):
            return stored["rows"]
    return None


def run_study(study: RateSettings, watch: Watcher | None = None) -> list[Row]:
    """Compute the study's rows. If ``watch`` stops it, return those that are done."""
    rows: list[Row] = []
    measurements = _measurements(study)
    for number, measure in enumerate(measurements, start=1):
        rows += measure()
        if watch is not None and watch(Progress(number, len(measurements), rows)):
            break
    return rows


def _measurements(study: RateSettings) -> list[Callable[[], list[Row]]]:
    """List the study's work, cheapest part first, as calls that each give the rows of one n or Γ."""
    largest_trained_size = SIZES[1]
    return [
        *(partial(risk_rows, study, "exact", n) for n in study.sizes),
        *(partial(risk_rows, study, "trained", n) for n in study.sizes if n <= largest_trained_size),
        *(partial(_depth_rows, study, n) for n in study.sizes),
        *(partial(risk_rows, study, "constructed", n) for n in study.sizes),
        *(partial(_pretraining_rows, study, prompt_count) for prompt_count in PROMPT_COUNTS),
    ]


# Risk against n and against Γ


def risk_rows(study: RateSettings, method: str, n: int) -> list[Row]:
    """Measure the excess risk of "exact", "constructed" or "trained" with n examples, as a list of one row."""
    degree, bandwidth = study.polynomial(n)

    def exact(x: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
        estimates, _flags = local_polynomial(x, y, queries, degree, bandwidth)
        return estimates

    def constructed(x: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
        construction = construct(n, study.d, degree, bandwidth)
        largest_y = np.abs(y).max()  # the construction needs |y| ≤ 1
        return largest_y * construction.predict(x, y / largest_y, queries)

    def trained(x: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
        return shipped(study.d).predict(x, y, queries)

    predictors: dict[str, Predictor] = {"exact": exact, "constructed": constructed, "trained": trained}
    losses = prompt_losses(predictors[method], study.prompts(n), study.problem(n).bound)
    return [_risk_row(part="risk", method=method, size=n, losses=losses)]


def _pretraining_rows(study: RateSettings, prompt_count: int) -> list[Row]:
    """Train a transformer on Γ prompts, and measure its excess risk and two baselines' on new ones."""
    problem = study.problem(TRAINING_SIZE)
    plan = PretrainingPlan(problem, steps=TRAINING_STEPS, prompts=prompt_count, seed=study.seed)
    pretrained, _history = pretrain_on(plan)
    losses = prompt_losses(pretrained.predict, validation_prompts(problem, study.seed), problem.bound)
    baselines = baseline_losses(problem, study.seed)
    return [
        _risk_row(part="prompts", method="own", size=prompt_count, losses=losses),
        _risk_row(part="prompts", method="theorem", size=prompt_count, losses=baselines["theorem"]),
        _risk_row(part="prompts", method="local-linear", size=prompt_count, losses=baselines["local-linear"]),
    ]


def _risk_row(part: str, method: str, size: int, losses: np.ndarray) -> Row:
    risk = mean_with_interval(losses, at_least=losses.min())
    return {"part": part, "method": method, "size": size, **asdict(risk)}


# Depth against n


@dataclass(frozen=True, eq=False)
class _Spectra:
    """Many queries' least-squares problems, each split along the singular vectors of its design.

    Millions of blocks cannot be run. But the share of each component that a solver has found after any number of
    blocks depends only on the singular value, so its estimate can be worked out.
    """

    singular_values: np.ndarray
    """The designs' singular values, as queries × components."""
    contributions: np.ndarray
    """Each component's part of the estimate, as queries × components. A query's parts sum to its exact estimate."""
    bound: float
    """The absolute value at which estimates are truncated."""
    tolerance: float
    """The largest distance from the exact estimate that counts as converged."""

    def has_converged(self, shares_found: np.ndarray) -> bool:
        """Whether a solver that has found these shares of the components is within tolerance at 99% of queries."""
        exact = self.contributions.sum(axis=1).clip(-self.bound, self.bound)
        so_far = (shares_found * self.contributions).sum(axis=1).clip(-self.bound, self.bound)
        is_close = np.abs(so_far - exact) <= self.tolerance
        return bool(is_close.mean() >= _SHARE_CONVERGED)


def _depth_rows(study: RateSettings, n: int) -> list[Row]:
    """Count, for each solver, the blocks after which 99% of queries are within 1/n of the exact estimate.

    A solver that never gets there has no row.
    """
    degree, bandwidth = study.polynomial(n)
    solutions = [solve_at(prompt.x, prompt.y, prompt.queries, degree, bandwidth, n) for prompt in study.prompts(n)]
    spectra = _Spectra(
        singular_values=np.concatenate([solution.singular_values for solution in solutions]),
        contributions=np.concatenate([solution.components[..., 0] for solution in solutions]),  # to the intercept
        bound=study.problem(n).bound,
        tolerance=1 / n,
    )
    step_size = safe_step_size(n, study.d, bandwidth, uniform=True)
    depths = {"gradient-descent": _descent_depth(spectra, step_size), "whitening": _whitening_depth(spectra)}

    construction = construct(n, study.d, degree, bandwidth)
    other_blocks = len(construction.features) + 1  # those that build the design, and the read-out
    rows = []
    for solver, depth in depths.items():
        if depth is None:
            continue
        blocks = other_blocks + depth
        parameters = blocks * construction.layout.parameters_per_block
        rows.append({"part": "depth", "method": solver, "size": n, "value": float(blocks), "parameters": parameters})
    return rows


def _descent_depth(spectra: _Spectra, step_size: float) -> float | None:
    """Return the least of the tried depths at which gradient descent has converged, or None."""
    for depth in _DESCENT_DEPTHS:
        if spectra.has_converged(descent_progress(spectra.singular_values, step_size, depth)):
            return depth
    return None


def _whitening_depth(spectra: _Spectra) -> int | None:
    """Return the fewest blocks with which whitening converges, at the floor that suits it best, or None."""
    depths = []
    for floor in _WHITENING_FLOORS:
        shares_by_step = whitening_progress(spectra.singular_values, floor)
        for steps, shares_found in enumerate(shares_by_step, start=1):
            if spectra.has_converged(shares_found):
                depths.append(steps + 1)  # one more block gives the query's row its tiny weight
                break
    return min(depths, default=None)


# Reading the rows


def rows_of_part(rows: list[Row], part: str) -> dict[str, list[Row]]:
    """Return the rows of one part of the study, by method."""
    by_method: dict[str, list[Row]] = {}
    for row in rows:
        if row["part"] == part:
            by_method.setdefault(row["method"], []).append(row)
    return by_method


def slope(rows: list[Row]) -> Estimate:
    """Fit the slope of log risk on log n by least squares. Its interval covers the Monte Carlo error alone."""
    log_sizes = np.log([row["size"] for row in rows])
    log_risks = np.log([row["value"] for row in rows])
    log_widths = np.log([row["high"] for row in rows]) - np.log([row["low"] for row in rows])

    # The slope is a weighted sum of the log risks. They are independent, so their margins add in squares.
    centred = log_sizes - log_sizes.mean()
    weights = centred / np.sum(centred**2)
    value = float(weights @ log_risks)
    margin = float(np.linalg.norm(weights * log_widths / 2))
    return Estimate(value, value - margin, value + margin)

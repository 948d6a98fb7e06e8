"""The paper's rates, measured: risk against n and against Γ, and the depth that an error of 1/n takes."""

import json
import math
from collections.abc import Callable, Iterator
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
from ..methods.in_context.trained.plan import Plan
from ..methods.in_context.trained.pretrained import shipped
from ..methods.in_context.trained.pretraining import pretrain_on
from ..methods.in_context.trained.prior import SIZES
from ..support.errors import SEEDS, Range
from ..support.estimate import Estimate, mean_with_interval
from ..support.files import ROOT
from ..support.progress import Progress, Watcher

Row = dict[str, Any]
"""``part`` (risk, prompts or depth), ``method``, ``size`` (n or Γ) and ``value``; for a risk, ``low`` and ``high``."""

SHIPPED = ROOT / "assets/in-context-rates.json"
PROMPT_COUNTS = (4, 16, 64, 256, 1024, 4096)
TRAINING_SIZE, TRAINING_STEPS = 64, 1_000
_QUERIES = 8


@dataclass(frozen=True)
class Study:
    """On the Hölder family, with uniform noise."""

    d: int = 1
    alpha: float = 1.0
    noise: float = 0.2
    repetitions: int = 150
    seed: int = 0

    def __post_init__(self) -> None:
        self.problem(TRAINING_SIZE)
        Range(10, 5_000, whole=True).check("The number of prompts", self.repetitions)
        SEEDS.check("The seed", self.seed)

    @property
    def sizes(self) -> list[int]:
        """In two dimensions, smaller samples and the boundary are too far from the limit to show its slope."""
        return [2**k for k in range(5 if self.d == 1 else 7, 13)]

    @property
    def minimax_slope(self) -> float:
        return -2 * self.alpha / (2 * self.alpha + self.d)

    def problem(self, n: int) -> Problem:
        return Problem(self.d, "holder", self.alpha, n, self.noise)

    def prompts(self, n: int) -> list[Prompt]:
        rng = np.random.default_rng([self.seed, 4, n])
        return [self.problem(n).prompt(rng, _QUERIES, 0.25 * (self.d - 1)) for _ in range(self.repetitions)]

    def polynomial(self, n: int) -> tuple[int, float]:
        return math.ceil(self.alpha), theorem_bandwidth(n, self.d, self.alpha)


def shipped_rows(study: Study) -> list[Row] | None:
    return next((s["rows"] for s in json.loads(SHIPPED.read_bytes()) if s["study"] == asdict(study)), None)


def run_study(study: Study, watch: Watcher | None = None) -> list[Row]:
    """Cheap parts first. Stopping keeps the rows that are done."""
    rows: list[Row] = []
    cells = list(_cells(study))
    for number, cell in enumerate(cells, 1):
        rows += cell()
        if watch and watch(Progress(number, len(cells), rows)):
            break
    return rows


def _cells(study: Study) -> Iterator[Callable[[], list[Row]]]:
    yield from (partial(risk_rows, study, "exact", n) for n in study.sizes)
    yield from (partial(risk_rows, study, "trained", n) for n in study.sizes if n <= SIZES[1])
    yield from (partial(_depth_rows, study, n) for n in study.sizes)
    yield from (partial(risk_rows, study, "constructed", n) for n in study.sizes)
    yield from (partial(_prompt_rows, study, count) for count in PROMPT_COUNTS)


def risk_rows(study: Study, method: str, n: int) -> list[Row]:
    degree, h = study.polynomial(n)

    def constructed(x: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
        largest = np.abs(y).max()
        return largest * construct(n, study.d, degree, h).predict(x, y / largest, queries)

    predictors: dict[str, Predictor] = {
        "exact": lambda x, y, queries: local_polynomial(x, y, queries, degree, h)[0],
        "constructed": constructed,
        "trained": lambda x, y, queries: shipped(study.d).predict(x, y, queries),
    }
    return [_row("risk", method, n, prompt_losses(predictors[method], study.prompts(n), study.problem(n).bound))]


def _prompt_rows(study: Study, count: int) -> list[Row]:
    problem = study.problem(TRAINING_SIZE)
    trained, _ = pretrain_on(Plan(problem, steps=TRAINING_STEPS, prompts=count, seed=study.seed))
    losses = {"own": prompt_losses(trained.predict, validation_prompts(problem, study.seed), problem.bound)}
    losses |= {name: baseline_losses(problem, study.seed)[name] for name in ("theorem", "local-linear")}
    return [_row("prompts", method, count, loss) for method, loss in losses.items()]


def _row(part: str, method: str, size: int, losses: np.ndarray) -> Row:
    return {"part": part, "method": method, "size": size, **asdict(mean_with_interval(losses, losses.min()))}


def _depth_rows(study: Study, n: int) -> list[Row]:
    """The blocks after which 99% of queries are within 1/n of the exact estimate.

    Millions of blocks cannot be run, so this follows each solver along the design's singular vectors.
    """
    (degree, h), bound = study.polynomial(n), study.problem(n).bound
    solutions = [solve_at(p.x, p.y, p.queries, degree, h, n) for p in study.prompts(n)]
    sigma = np.concatenate([s.singular_values for s in solutions])
    parts = np.concatenate([s.components[..., 0] for s in solutions])

    def close(progress: np.ndarray) -> bool:
        error = (progress * parts).sum(axis=1).clip(-bound, bound) - parts.sum(axis=1).clip(-bound, bound)
        return bool(np.mean(np.abs(error) <= 1 / n) >= 0.99)

    step_size = safe_step_size(n, study.d, h, uniform=True)
    depths = {
        "gradient-descent": (
            t for t in np.geomspace(1, 1e14, 500).round() if close(descent_progress(sigma, step_size, t))
        ),
        "whitening": (
            2 + t  # one more block enters the query
            for floor in np.geomspace(RESOLVED, 0.5, 40)
            for t, progress in enumerate(whitening_progress(sigma, floor))
            if close(progress)
        ),
    }
    built = construct(n, study.d, degree, h)
    blocks = {solver: len(built.features) + 1 + min(found, default=math.inf) for solver, found in depths.items()}
    return [
        {"part": "depth", "method": solver, "size": n, "value": float(count), "parameters": count * each}
        for solver, count in blocks.items()
        if math.isfinite(count) and (each := built.layout.parameters_a_block)
    ]


def select(rows: list[Row], part: str) -> dict[str, list[Row]]:
    """One part's rows, by method."""
    methods = dict.fromkeys(row["method"] for row in rows if row["part"] == part)
    return {method: [row for row in rows if (row["part"], row["method"]) == (part, method)] for method in methods}


def slope(rows: list[Row]) -> Estimate:
    """Of log risk on log n, by least squares, with a 95% interval for the Monte Carlo error alone."""
    size, value, low, high = (np.log([row[key] for row in rows]) for key in ("size", "value", "low", "high"))
    weights = (size - size.mean()) / np.sum((size - size.mean()) ** 2)
    fitted, margin = float(weights @ value), float(np.linalg.norm(weights * (high - low) / 2))
    return Estimate(fitted, fitted - margin, fitted + margin)

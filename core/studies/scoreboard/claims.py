"""The IDAT paper's claims about its Table 3, each checked against the scoreboard's results.

Only the methods in that table are compared. A star, as in "I*", marks a case with noise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ...methods.registry import method_label
from ...support.estimate import Estimate
from ...support.text import joined
from . import paper
from .board import IDAT, TIME_ONLY, TIME_ONLY_SEEDS, Board

_CLEAN_CASES = ("I", "II", "III")
_NOISY_CASES = ("I*", "II*", "III*")
_CLASSICAL_AND_BOOSTING = {"linear", "pace-linear", "pace-nn", "xgboost", "lightgbm", "catboost"}
_IMPUTERS = ("vt-nn", "sand-nn")
_NOISE_SENSITIVITY_RATIO = 1.25
"""The threshold for "suffers more from noise".

Noise multiplies each method's MSE by some factor. A method suffers more if its factor ÷ IDAT's exceeds this ratio.
"""


@dataclass(frozen=True)
class _Finding:
    """What the scoreboard says of one claim."""

    holds: list[bool | None]
    """For each of the claim's parts, such as its cases: whether it holds, or None if there is no clear difference."""
    evidence: str

    @property
    def verdict(self) -> str:
        if not self.holds:
            return "Not tested"
        if all(self.holds):
            return "Holds"
        if True in self.holds:
            return f"Holds in {self.holds.count(True)} of {len(self.holds)}"
        if False in self.holds:
            return "Does not hold"
        return "No clear difference"


def _ranking(board: Board, case: str) -> list[str]:
    """The paper's methods in one case, best first."""
    return [model for model in board.of(case) if model in paper.TABLE_3]


def _is_above(estimate: Estimate, level: float) -> bool | None:
    """True if the estimate is clearly above the level, False if it is clearly below, and otherwise None."""
    if estimate.clearly_differs_from(level):
        return estimate.is_clearly_above(level)
    return None


def _idat_is_best(board: Board) -> _Finding:
    holds = []
    ratios = []
    for case in _CLEAN_CASES:
        rows = board.of(case)
        best_baseline = next(row for row in rows.values() if row.model in paper.BASELINES)
        holds.append(_is_above(best_baseline.minus_idat, 0))
        ratio = best_baseline.error / rows[IDAT].error
        ratios.append(f"{ratio:.2f} in {case} ({method_label(best_baseline.model)})")
    return _Finding(holds, f"Best baseline ÷ IDAT: {joined(ratios)}.")


def _idat_stays_near_the_top(board: Board) -> _Finding:
    holds: list[bool | None] = []
    places = []
    for case in _NOISY_CASES:
        ranked = [model for model in _ranking(board, case) if model != TIME_ONLY]
        place = 1 + ranked.index(IDAT)
        holds.append(place <= 3)
        places.append(f"{place} in {case}")
    return _Finding(holds, f"IDAT's place: {joined(places)}.")


def _inter_sample_attention(board: Board, cases: tuple[str, ...], is_said_to_help: bool) -> _Finding:
    holds = []
    ratios = []
    for case in cases:
        ratio = board.time_only_ratios[case]
        helps = _is_above(ratio, 1)
        holds.append(None if helps is None else helps == is_said_to_help)
        ratios.append(f"{ratio.value:.2f} ({ratio.low:.2f} to {ratio.high:.2f}) in {case}")
    return _Finding(holds, f"Time only ÷ IDAT, over {TIME_ONLY_SEEDS} seeds: {joined(ratios)}.")


def _imputers_suffer_from_noise(board: Board) -> _Finding:
    growth = {model: _growth_with_noise(board, model) for model in (*_IMPUTERS, IDAT)}
    holds: list[bool | None] = [growth[model] > _NOISE_SENSITIVITY_RATIO * growth[IDAT] for model in _IMPUTERS]
    factors = [f"{factor:.2f} for {method_label(model)}" for model, factor in growth.items()]
    return _Finding(holds, f"Noise multiplies the MSE by {joined(factors)}.")


def _growth_with_noise(board: Board, model: str) -> float:
    """The factor by which noise multiplies a method's MSE, as a geometric mean over the cases."""
    clean = np.array([board.of(case)[model].error for case in _CLEAN_CASES])
    noisy = np.array([board.of(case)[model].error for case in _NOISY_CASES])
    return float(np.exp(np.log(noisy / clean).mean()))


def _classical_methods_trail(board: Board) -> _Finding:
    exceptions = []
    for case in paper.CASES:
        top_three = _ranking(board, case)[:3]
        if _CLASSICAL_AND_BOOSTING.intersection(top_three):
            exceptions.append(case)
    evidence = f"One is in the top three in {len(exceptions)} of {len(paper.CASES)} cases"
    if exceptions:
        evidence += f": {joined(exceptions)}"
    is_rare = len(exceptions) <= 1
    return _Finding([is_rare], f"{evidence}.")


def _tabpfn_leads(board: Board) -> _Finding:
    ranked = _ranking(board, "I*")
    if "tabpfn" not in ranked:
        return _Finding([], "TabPFN was not run.")
    place = 1 + ranked.index("tabpfn")
    return _Finding([place == 1], f"TabPFN's place: {place}.")


_CLAIMS: dict[str, Callable[[Board], _Finding]] = {
    "Without noise, IDAT beats every baseline": _idat_is_best,
    "With noise, IDAT stays in the top three": _idat_stays_near_the_top,
    "Without noise, inter-sample attention helps": partial(
        _inter_sample_attention, cases=_CLEAN_CASES, is_said_to_help=True
    ),
    "With noise and no groups, it hurts": partial(_inter_sample_attention, cases=("I*", "II*"), is_said_to_help=False),
    "With noise and groups, it helps": partial(_inter_sample_attention, cases=("III*",), is_said_to_help=True),
    "VT and SAND suffer more from noise than IDAT": _imputers_suffer_from_noise,
    "Classical methods and boosting rarely reach the top three": _classical_methods_trail,
    "TabPFN leads in Case I*": _tabpfn_leads,
}


def judge_claims(board: Board) -> pd.DataFrame:
    """A row for each claim, with whether it holds here and the evidence."""
    rows = []
    for claim, judge in _CLAIMS.items():
        finding = judge(board)
        rows.append({"The paper's claim": claim, "Here": finding.verdict, "Evidence": finding.evidence})
    return pd.DataFrame(rows)

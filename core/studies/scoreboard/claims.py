"""The paper's claims about its Table 3, each judged by the scoreboard's rows."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ...methods.registry import method_label
from ...support.text import joined
from . import paper
from .board import REFERENCE, TIME_ONLY, TWIN_SEEDS, Board, Row, error

_CLEAN, _NOISY = paper.CASES[:3], paper.CASES[3:]
_CLASSICAL = ("linear", "pace-linear", "pace-nn", "xgboost", "lightgbm", "catboost")

Finding = tuple[list[bool | None], str]
"""For each case, whether the claim holds, or None if the difference is not clear; and the evidence in words."""


def _field(board: Board, case: str) -> dict[str, Row]:
    """The paper's methods alone, best first."""
    return {model: row for model, row in board.of(case).items() if model in paper.TABLE_3}


def _is_worse_than_idat(row: Row) -> bool | None:
    return True if row.minus_idat.is_clearly_above(0) else False if row.minus_idat.is_clearly_below(0) else None


def _idat_is_best(board: Board) -> Finding:
    rivals = {case: next(r for m, r in _field(board, case).items() if m in paper.BASELINES) for case in _CLEAN}
    ratios = [
        f"{error(row) / error(board.of(case)[REFERENCE]):.2f} in {case} ({method_label(row.model)})"
        for case, row in rivals.items()
    ]
    return [_is_worse_than_idat(row) for row in rivals.values()], f"Best baseline ÷ IDAT: {joined(ratios)}."


def _idat_stays_near_the_top(board: Board) -> Finding:
    places = [1 + [m for m in _field(board, case) if m != TIME_ONLY].index(REFERENCE) for case in _NOISY]
    said = [f"{place} in {case}" for place, case in zip(places, _NOISY, strict=True)]
    return [place <= 3 for place in places], f"IDAT's place: {joined(said)}."


def _borrowing(cases: tuple[str, ...], helps: bool) -> Callable[[Board], Finding]:
    def judge(board: Board) -> Finding:
        ratios = {case: board.time_only_ratios[case] for case in cases}
        found = [
            helps if r.is_clearly_above(1) else not helps if r.is_clearly_below(1) else None for r in ratios.values()
        ]
        said = [f"{r.value:.2f} ({r.low:.2f} to {r.high:.2f}) in {case}" for case, r in ratios.items()]
        return found, f"Time only ÷ IDAT, over {TWIN_SEEDS} seeds: {joined(said)}."

    return judge


def _imputers_suffer_from_noise(board: Board) -> Finding:
    def growth(model: str) -> float:
        pairs = zip(_CLEAN, _NOISY, strict=True)
        return float(np.exp(np.mean([np.log(error(board.of(b)[model]) / error(board.of(a)[model])) for a, b in pairs])))

    factors = {model: growth(model) for model in ("vt-nn", "sand-nn", REFERENCE)}
    said = joined([f"{factor:.2f} for {method_label(model)}" for model, factor in factors.items()])
    return [
        factors[m] > 1.25 * factors[REFERENCE] for m in ("vt-nn", "sand-nn")
    ], f"Noise multiplies the MSE by {said}."


def _classical_methods_trail(board: Board) -> Finding:
    near = [case for case in paper.CASES if set(list(_field(board, case))[:3]) & set(_CLASSICAL)]
    where = f": {joined(near)}" if near else ""
    return [len(near) <= 1], f"One is in the top three in {len(near)} of 6 cases{where}."


def _tabpfn_leads(board: Board) -> Finding:
    field = list(_field(board, "I*"))
    if "tabpfn" not in field:
        return [], "TabPFN was not run."
    return [field[0] == "tabpfn"], f"TabPFN's place: {1 + field.index('tabpfn')}."


_CLAIMS: dict[str, Callable[[Board], Finding]] = {
    "Without noise, IDAT beats every baseline": _idat_is_best,
    "With noise, IDAT stays in the top three": _idat_stays_near_the_top,
    "Without noise, inter-sample attention helps": _borrowing(_CLEAN, helps=True),
    "With noise and no groups, it hurts": _borrowing(_NOISY[:2], helps=False),
    "With noise and groups, it helps": _borrowing(_NOISY[2:], helps=True),
    "VT and SAND suffer more from noise than IDAT": _imputers_suffer_from_noise,
    "Classical methods and boosting rarely reach the top three": _classical_methods_trail,
    "TabPFN leads in Case I*": _tabpfn_leads,
}


def judge_claims(board: Board) -> pd.DataFrame:
    findings = {claim: judge(board) for claim, judge in _CLAIMS.items()}
    rows = [(claim, _verdict(cases), evidence) for claim, (cases, evidence) in findings.items()]
    return pd.DataFrame(rows, columns=["The paper's claim", "Here", "Evidence"])


def _verdict(cases: list[bool | None]) -> str:
    if not cases:
        return "Not tested"
    if True in cases:
        return "Holds" if all(cases) else f"Holds in {cases.count(True)} of {len(cases)}"
    return "Does not hold" if False in cases else "No clear difference"

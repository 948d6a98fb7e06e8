import numpy as np
import pytest

from core.studies.scoreboard import board, make, paper
from core.studies.scoreboard.claims import judge_claims
from core.studies.scoreboard.tasks import TASKS


def papers_own_board():
    """Its Table 3, with every difference over 5% counted as clear."""
    rows = []
    for model, (_, *errors) in paper.TABLE_3.items():
        for case, error, idat in zip(paper.CASES, errors, paper.TABLE_3["idat"][1:], strict=True):
            gap = {"low": error - 1.05 * idat, "high": error - 0.95 * idat}
            rows.append({"task": case, "model": model, "scores": {"MSE": {"value": error}}, "minus_idat": gap})
    ratios = np.divide(paper.TABLE_3["idat-time-only"][1:], paper.TABLE_3["idat"][1:])
    intervals = [{"value": ratio, "low": ratio / 1.05, "high": ratio * 1.05} for ratio in ratios]
    return board.Board("", rows, dict(zip(paper.CASES, intervals, strict=True)))


def test_the_papers_claims_hold_on_its_own_table_and_fail_on_its_reverse():
    own = papers_own_board()
    assert list(judge_claims(own)["Here"]) == ["Holds", "Holds", "Holds", "Holds in 1 of 2", *["Holds"] * 4]
    assert own.verdict("II*") == "IDAT is number 2 of 21. IDAT (time only) is clearly better, and 19 are clearly worse."
    for row in own.rows:
        row["scores"]["MSE"]["value"] **= -1
        row["minus_idat"] = {"low": -row["minus_idat"]["high"], "high": -row["minus_idat"]["low"]}
    for ratio in own.time_only_ratios.values():
        ratio |= {"low": 1 / ratio["high"], "high": 1 / ratio["low"]}
    assert list(judge_claims(own)["Here"]) == ["Does not hold"] * 8


def test_the_shipped_scoreboard_has_every_task_for_all_of_the_papers_baselines_but_one():
    scores = board.load()
    assert len(paper.BASELINES) == 19 and len(scores.unmeasured()) <= 1
    for task in TASKS:
        assert len(set(scores.of(task)) & set(paper.BASELINES)) >= 18
        assert len({row["tested"] for row in scores.of(task).values()}) == 1


@pytest.mark.parametrize("task", ["II*", "liver-event"])
def test_shipped_rows_are_what_the_command_computes(rdata, task):
    results = make.results_of(task, ["mean", "summary"], {}, workers=1)
    found, shipped = make.summarise(task, "summary", results["summary"], results["mean"]), board.load().of(task)
    assert board.error(found) == pytest.approx(board.error(shipped["summary"]), rel=1e-3)
    gap = np.subtract(*(shipped[model]["minus_idat"]["value"] for model in ("summary", "mean")))
    assert found["minus_idat"]["value"] == pytest.approx(gap, rel=1e-3)

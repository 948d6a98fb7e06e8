"""The scoreboard: the judging of the paper's claims, and the results in assets/."""

import pytest

from core.methods.registry import METHODS
from core.studies.scoreboard import board, make, paper
from core.studies.scoreboard.claims import judge_claims
from core.studies.scoreboard.tasks import TASKS
from core.support.estimate import Estimate

NO_COSTS = {"tested": 0, "fit_seconds": 0, "prediction_microseconds": 0, "parameters": 0, "library": None}


def papers_board(power):
    """The paper's own table as a scoreboard, where a difference over 5% is clear. A power of -1 reverses it."""
    rows = []
    ratios = {}
    for column, case in enumerate(paper.CASES):
        errors = {model: row.errors[column] ** power for model, row in paper.TABLE_3.items()}
        for model, error in errors.items():
            gap = error - errors["idat"]
            minus_idat = Estimate(gap, gap - 0.05 * errors["idat"], gap + 0.05 * errors["idat"])
            scores = {"MSE": Estimate(error, error, error)}
            rows.append(board.BoardRow(case, model, scores, minus_idat, **NO_COSTS))
        ratio = errors["idat-time-only"] / errors["idat"]
        ratios[case] = Estimate(ratio, ratio / 1.05, ratio * 1.05)
    return board.Board("", rows, ratios)


def test_the_papers_claims_hold_on_its_own_table_and_fail_on_its_reverse():
    own = papers_board(power=1)
    assert list(judge_claims(own)["Here"]) == ["Holds", "Holds", "Holds", "Holds in 1 of 2", *["Holds"] * 4]
    assert own.verdict("II*") == "IDAT is number 2 of 21. IDAT (time only) is clearly better, and 19 are clearly worse."
    assert list(judge_claims(papers_board(power=-1))["Here"]) == ["Does not hold"] * 8


def test_the_shipped_scoreboard_has_every_task_for_all_of_the_papers_baselines_but_one():
    scores = board.load()
    assert len(paper.BASELINES) == 19
    assert len(scores.unmeasured()) <= 1
    for task in TASKS:
        kind = "survival" if task == "liver-event" else "regression"
        lacking = [name for name in paper.BASELINES if METHODS[name].suits(kind) and name not in scores.of(task)]
        assert lacking in ([], ["tabpfn"])
        assert len({row.tested for row in scores.of(task).values()}) == 1


@pytest.mark.parametrize("task", [name for name, task in TASKS.items() if task.is_simulated])
def test_every_shipped_row_is_paired_with_the_idat_that_is_shown(task):
    rows = board.load().of(task)
    paired_with = {model: row.error - row.minus_idat.value for model, row in rows.items()}
    assert paired_with == pytest.approx(dict.fromkeys(rows, rows["idat"].error), abs=2e-5)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["II*", "liver-event"])
@pytest.mark.usefixtures("cells_in_this_process")
def test_shipped_rows_are_what_the_command_computes(rdata, task):
    results = make.results_of(task, ["mean", "summary"], {}, workers=1)
    found = make.summarise(task, "summary", results["summary"], results["mean"])  # Mean stands in for IDAT
    shipped = board.load().of(task)
    assert found.error == pytest.approx(shipped["summary"].error, rel=1e-3)
    gap = shipped["summary"].minus_idat.value - shipped["mean"].minus_idat.value
    assert found.minus_idat.value == pytest.approx(gap, rel=1e-3)

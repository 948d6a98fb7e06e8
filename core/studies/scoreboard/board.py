"""The scoreboard's precomputed results, and the tables and the sentence that are made from them."""

import json
from collections import Counter
from dataclasses import asdict, dataclass

import pandas as pd

from ...methods.registry import FLOOR, method_label
from ...support.estimate import Estimate
from ...support.files import ROOT
from ...support.records import from_json
from ...support.text import joined, rounded
from . import paper
from .tasks import TASKS

PATH = ROOT / "assets/scoreboard.json"

IDAT = "idat"
"""The method with which every other is compared."""
TIME_ONLY = "idat-time-only"
"""The name of IDAT without inter-sample attention."""
TIME_ONLY_SEEDS = 5
"""The number of training sets from which each of ``Board.time_only_ratios`` is estimated."""


@dataclass(frozen=True)
class BoardRow:
    """One method's results on one task. assets/scoreboard.json stores these field names."""

    task: str
    model: str
    scores: dict[str, Estimate]
    """The task's metric and any AUC, by name."""
    minus_idat: Estimate
    """The method's mean loss minus IDAT's, paired by test subject."""
    tested: int
    """The number of test subjects, over all folds."""
    fit_seconds: float
    prediction_microseconds: float
    parameters: int
    library: str | None
    """The name and version of the library that the method comes from."""

    @property
    def error(self) -> float:
        """The value of the metric by which its task is ranked."""
        return self.scores[TASKS[self.task].metric].value


@dataclass(frozen=True)
class Board:
    """The content of assets/scoreboard.json."""

    machine: str
    rows: list[BoardRow]
    time_only_ratios: dict[str, Estimate]
    """For each case, the MSE without inter-sample attention ÷ the MSE with it, over several training sets."""

    def of(self, task: str) -> dict[str, BoardRow]:
        """One task's rows by method, best first."""
        rows = [row for row in self.rows if row.task == task]
        return {row.model: row for row in sorted(rows, key=lambda row: row.error)}

    def overview(self, tasks: list[str]) -> pd.DataFrame:
        """A table of errors (methods × tasks), with the methods in order of their mean rank."""
        columns = {}
        for task in tasks:
            columns[TASKS[task].label] = {model: row.error for model, row in self.of(task).items()}
        errors = pd.DataFrame(columns)
        mean_ranks = errors.rank(pct=True).mean(axis=1)
        best_first = mean_ranks.sort_values(kind="stable").index
        return errors.loc[best_first].rename(index=method_label)

    def details(self, task: str) -> pd.DataFrame:
        """One task's scores and costs as text, best method first."""
        return pd.DataFrame([_as_text(row) for row in self.of(task).values()])

    def verdict(self, task: str) -> str:
        """Sentences on IDAT's rank in one task, and on which methods are clearly better or worse."""
        ranked = [row for row in self.of(task).values() if row.model != FLOOR]
        place = 1 + [row.model for row in ranked].index(IDAT)
        better = [method_label(row.model) for row in ranked if row.minus_idat.is_clearly_below(0)]
        n_worse = sum(row.minus_idat.is_clearly_above(0) for row in ranked)
        names = joined(better) if better else "no method"
        capitalised = names[0].upper() + names[1:]
        verb = "are" if len(better) > 1 else "is"
        return (
            f"IDAT is number {place} of {len(ranked)}. "
            f"{capitalised} {verb} clearly better, and {n_worse} are clearly worse."
        )

    def winners(self) -> str:
        """A sentence on which methods have the lowest error, and on how many tasks each."""
        best = [next(model for model in self.of(task) if model != FLOOR) for task in TASKS]
        wins = [f"{method_label(model)} on {n_tasks}" for model, n_tasks in Counter(best).most_common()]
        return f"Of the {len(TASKS)} tasks, the lowest error is that of {joined(wins)}."

    def unmeasured(self) -> list[str]:
        """The labels of the IDAT paper's baselines that have no results on the scoreboard."""
        measured = {row.model for row in self.rows}
        return [method_label(model) for model in paper.BASELINES if model not in measured]

    def tidy(self) -> pd.DataFrame:
        """The table that users download: every row, with a column for each value and each end of an interval."""
        table = pd.json_normalize([asdict(row) for row in self.rows])
        return table.rename(columns=lambda name: name.removeprefix("scores."))


def _as_text(row: BoardRow) -> dict[str, str]:
    """One line of ``Board.details``."""
    line = {"Method": method_label(row.model)}
    for metric, estimate in row.scores.items():
        line[f"{metric} (95% CI)"] = estimate.describe(label="")
    minus_idat = "" if row.model == IDAT else row.minus_idat.describe(label="")
    line[f"{TASKS[row.task].loss} minus IDAT's, paired"] = minus_idat
    line["Fit, s"] = f"{row.fit_seconds:.1f}"
    line["Prediction, µs"] = rounded(row.prediction_microseconds)
    line["Parameters"] = f"{row.parameters:,}" if row.parameters else ""
    return line


def paper_table() -> pd.DataFrame:
    """A table (methods × cases) of the errors that the IDAT paper reports, under its names for the methods."""
    rows = paper.TABLE_3.values()
    return pd.DataFrame(
        [row.errors for row in rows],
        index=pd.Index([row.label for row in rows], name=""),
        columns=[TASKS[case].label for case in paper.CASES],
    )


def load() -> Board:
    """The scoreboard that comes with the app."""
    return from_json(Board, json.loads(PATH.read_bytes()))

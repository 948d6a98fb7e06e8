"""The shipped scoreboard, as tables."""

import json
from dataclasses import asdict, dataclass

import pandas as pd

from ...methods.registry import FLOOR, method_label
from ...support.estimate import Estimate
from ...support.files import ROOT
from ...support.records import from_json
from ...support.text import figure, joined
from . import paper
from .tasks import TASKS

COMMAND = "python -m core.studies.scoreboard.make"
PATH = ROOT / "assets/scoreboard.json"
REFERENCE, TIME_ONLY = "idat", "idat-time-only"
TWIN_SEEDS = 5


@dataclass(frozen=True)
class Row:
    """One method's results on one task."""

    task: str
    model: str
    scores: dict[str, Estimate]
    minus_idat: Estimate
    """Its mean loss minus IDAT's, paired by test subject."""
    tested: int
    fit_seconds: float
    prediction_microseconds: float
    parameters: int
    library: str | None
    """The name and version of the library that the method comes from."""


@dataclass(frozen=True)
class Board:
    machine: str
    rows: list[Row]
    time_only_ratios: dict[str, Estimate]
    """By case: the MSE without inter-sample attention ÷ that with it, over several training sets."""

    def of(self, task: str) -> dict[str, Row]:
        """By method, best first."""
        rows = sorted((row for row in self.rows if row.task == task), key=error)
        return {row.model: row for row in rows}

    def overview(self, tasks: list[str]) -> pd.DataFrame:
        """Methods × tasks of errors, in order of mean rank."""
        table = pd.DataFrame({TASKS[task].label: {m: error(row) for m, row in self.of(task).items()} for task in tasks})
        return table.loc[table.rank().mean(axis=1).sort_values(kind="stable").index].rename(index=method_label)

    def details(self, task: str) -> pd.DataFrame:
        loss = "Log loss" if TASKS[task].metric == "Log loss" else "MSE"
        return pd.DataFrame(
            {
                "Method": method_label(model),
                **{f"{metric} (95% CI)": estimate.describe(label="") for metric, estimate in row.scores.items()},
                f"{loss} minus IDAT's, paired": "" if model == REFERENCE else row.minus_idat.describe(label=""),
                "Fit, s": f"{row.fit_seconds:.1f}",
                "Prediction, µs": figure(row.prediction_microseconds),
                "Parameters": f"{row.parameters:,}" if row.parameters else "",
            }
            for model, row in self.of(task).items()
        )

    def verdict(self, task: str) -> str:
        ranked = {model: row for model, row in self.of(task).items() if model != FLOOR}
        better = [method_label(model) for model, row in ranked.items() if row.minus_idat.is_clearly_below(0)]
        worse = sum(row.minus_idat.is_clearly_above(0) for row in ranked.values())
        ahead = "No method is clearly better"
        if better:
            ahead = f"{joined(better)} {'is' if len(better) == 1 else 'are'} clearly better"
        place = list(ranked).index(REFERENCE) + 1
        return f"IDAT is number {place} of {len(ranked)}. {ahead[0].upper()}{ahead[1:]}, and {worse} are clearly worse."

    def unmeasured(self) -> list[str]:
        """Among the paper's baselines."""
        return [method_label(m) for m in paper.BASELINES if all(row.model != m for row in self.rows)]

    def tidy(self) -> pd.DataFrame:
        return pd.json_normalize([asdict(row) for row in self.rows]).rename(
            columns=lambda name: name.removeprefix("scores.")
        )


def error(row: Row) -> float:
    return float(row.scores[TASKS[row.task].metric].value)


def paper_table() -> pd.DataFrame:
    return pd.DataFrame(paper.TABLE_3.values(), columns=["", *(TASKS[case].label for case in paper.CASES)]).set_index(
        ""
    )


def load() -> Board:
    return from_json(Board, json.loads(PATH.read_bytes()))

"""The shipped scoreboard, as tables."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...evaluation.report import Interval, describe
from ...methods.registry import FLOOR, method_label
from ...support.files import ROOT
from ...support.text import figure, joined
from . import paper
from .tasks import TASKS

COMMAND = "python -m core.studies.scoreboard.make"
PATH = ROOT / "assets/scoreboard.json"
REFERENCE, TIME_ONLY = "idat", "idat-time-only"
TWIN_SEEDS = 5

Row = dict[str, Any]


@dataclass(frozen=True)
class Board:
    machine: str
    rows: list[Row]
    time_only_ratios: dict[str, Interval]
    """By case: the MSE without inter-sample attention ÷ that with it, over several training sets."""

    def of(self, task: str) -> dict[str, Row]:
        """By method, best first."""
        rows = sorted((row for row in self.rows if row["task"] == task), key=error)
        return {row["model"]: row for row in rows}

    def overview(self, tasks: list[str]) -> pd.DataFrame:
        """Methods × tasks of errors, in order of mean rank."""
        table = pd.DataFrame({TASKS[task].label: {m: error(row) for m, row in self.of(task).items()} for task in tasks})
        return table.loc[table.rank().mean(axis=1).sort_values(kind="stable").index].rename(index=method_label)

    def details(self, task: str) -> pd.DataFrame:
        loss = "Log loss" if TASKS[task].metric == "Log loss" else "MSE"
        return pd.DataFrame(
            {
                "Method": method_label(model),
                **{f"{metric} (95% CI)": describe(estimate, "") for metric, estimate in row["scores"].items()},
                f"{loss} minus IDAT's, paired": "" if model == REFERENCE else describe(row["minus_idat"], ""),
                "Fit, s": f"{row['fit_seconds']:.1f}",
                "Prediction, µs": figure(row["prediction_microseconds"]),
                "Parameters": f"{row['parameters']:,}" if row["parameters"] else "",
            }
            for model, row in self.of(task).items()
        )

    def verdict(self, task: str) -> str:
        ranked = {model: row for model, row in self.of(task).items() if model != FLOOR}
        better = [method_label(model) for model, row in ranked.items() if row["minus_idat"]["high"] < 0]
        worse = sum(row["minus_idat"]["low"] > 0 for row in ranked.values())
        ahead = "No method is clearly better"
        if better:
            ahead = f"{joined(better)} {'is' if len(better) == 1 else 'are'} clearly better"
        place = list(ranked).index(REFERENCE) + 1
        return f"IDAT is number {place} of {len(ranked)}. {ahead[0].upper()}{ahead[1:]}, and {worse} are clearly worse."

    def unmeasured(self) -> list[str]:
        """Among the paper's baselines."""
        return [method_label(m) for m in paper.BASELINES if all(row["model"] != m for row in self.rows)]

    def tidy(self) -> pd.DataFrame:
        return pd.json_normalize(self.rows).rename(columns=lambda name: name.removeprefix("scores."))


def error(row: Row) -> float:
    return float(row["scores"][TASKS[row["task"]].metric]["value"])


def paper_table() -> pd.DataFrame:
    return pd.DataFrame(paper.TABLE_3.values(), columns=["", *(TASKS[case].label for case in paper.CASES)]).set_index(
        ""
    )


def load() -> Board:
    return Board(**json.loads(PATH.read_bytes()))

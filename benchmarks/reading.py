"""The time and memory of reading a CSV of 535,000 rows and 15 columns, and the Data page's speed on it.

    python -m benchmarks.reading

It takes about a minute, on an otherwise idle machine. Exits 1 if a target is missed.
"""

import json
import sys
import tempfile
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness.output import Targets, print_table, report
from benchmarks.harness.page_script import app_about_to_show, labelled, seconds_to_draw
from benchmarks.harness.watch import watch_python

ROWS = 535_000
VISITS_PER_SUBJECT = 60
REPEATS = 3
VARIABLES = ["VL", "CD4", "Rel CD4"]
COVARIATES = [f"category {number}" for number in range(7)]
MEASURED_FLAGS = {name: f"{name} (M)" for name in VARIABLES[:2]}
"""For two of the variables, a column that says whether a row's value was measured."""
EVERY_COLUMN = {
    "id": "PatientID",
    "time": "Timestep",
    "value": VARIABLES,
    "covariate": COVARIATES,
    "measured": MEASURED_FLAGS,
}
"""The options of ``read_cohort`` that give each column a role."""


def made_up_table(rows: int) -> pd.DataFrame:
    """A table laid out like Health Gym's HIV data. No two measurements are equal, which is the slowest case."""
    rng = np.random.default_rng(0)
    subject_of_row, visit_of_row = np.divmod(np.arange(rows), VISITS_PER_SUBJECT)
    subjects = subject_of_row[-1] + 1

    columns: dict[str, np.ndarray] = {}
    for name in VARIABLES:
        columns[name] = rng.lognormal(5, 1, rows)
    for name in COVARIATES:
        columns[name] = rng.choice(["first", "second", "third"], subjects)[subject_of_row]
    for name in MEASURED_FLAGS.values():
        columns[name] = (rng.random(rows) < 0.3).astype(int)
    columns["outcome"] = rng.normal(size=subjects)[subject_of_row]
    columns["PatientID"] = subject_of_row
    columns["Timestep"] = visit_of_row
    return pd.DataFrame(columns)


@dataclass(frozen=True)
class ReadingCost:
    """The cost of a whole process that reads a file, and the part of it that remains without the imports."""

    process_seconds: float
    process_megabytes: float
    reading_seconds: float
    reading_megabytes: float


def reading(whole_file: Path, tenth_file: Path) -> Targets:
    """Read the file, and one of a tenth of its rows, to see that the cost grows no faster than the size."""
    tenth, tenth_row = _measure_reading(tenth_file)
    whole, whole_row = _measure_reading(whole_file)
    ratios = np.divide(astuple(whole), astuple(tenth))
    ratio_row = ["Ratio", "", *(f"{ratio:.1f}" for ratio in ratios)]
    header = ["Rows", "File, MB", "Process, s", "Its peak, MB", "Reading alone, s", "Its share, MB"]
    print_table(header, [tenth_row, whole_row, ratio_row])
    return {
        "read in 5 s and 1 GB": whole.process_seconds <= 5 and whole.process_megabytes <= 1_000,
        "at most 12 times the time and memory of a tenth": bool(ratios.max() <= 12),
    }


def _measure_reading(file: Path) -> tuple[ReadingCost, list[str]]:
    """The cost of the fastest of a few processes that read this file, and its row of the table."""
    arguments = ["-m", "benchmarks.processes.read_file", file, json.dumps(EVERY_COLUMN)]
    processes = [watch_python(*arguments) for _ in range(REPEATS)]
    fastest = min(processes, key=lambda process: process.seconds)
    measured = json.loads(fastest.output)
    cost = ReadingCost(
        process_seconds=fastest.seconds,
        process_megabytes=fastest.megabytes,
        reading_seconds=measured["seconds"],
        reading_megabytes=fastest.megabytes - measured["megabytes_before"],
    )
    row = [
        f"{measured['visits']:,}",
        f"{file.stat().st_size / 1e6:.0f}",
        f"{cost.process_seconds:.1f}",
        f"{cost.process_megabytes:.0f}",
        f"{cost.reading_seconds:.2f}",
        f"{cost.reading_megabytes:.0f}",
    ]
    return cost, row


def data_page(file: Path) -> Targets:
    """Upload the file to the Data page, and change some choices, timing the page's script after each step."""
    app = app_about_to_show("data").run()
    app.segmented_control[0].set_value("Upload").run()
    seconds: dict[str, float] = {}

    def time_step(step: str, control: Any, value: Any) -> None:
        control.set_value(value)
        seconds[step] = seconds_to_draw(app, step)

    upload = (file.name, file.read_bytes(), "text/csv")
    time_step("Upload, to the first charts", labelled(app.file_uploader, "Cohort file"), upload)
    time_step("Draw other subjects", labelled(app.number_input, "Subjects drawn"), 9)
    time_step("Add a variable", labelled(app.multiselect, "Measured variables"), VARIABLES[:2])
    time_step("Add a covariate", labelled(app.multiselect, "Baseline covariates"), COVARIATES[:1])
    time_step("Take the outcome from a later window", labelled(app.selectbox, "The outcome is"), "mean")
    time_step("Move that window", labelled(app.number_input, "Outcome after"), 40.0)

    print_table(["On the Data page", "Seconds"], [[step, f"{taken:.1f}"] for step, taken in seconds.items()])
    upload_seconds, *change_seconds = seconds.values()
    is_fast = upload_seconds <= 5 and max(change_seconds) <= 1.5
    return {"charts within 5 s of the upload, and within 1.5 s of a change": is_fast}


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        whole_file = Path(folder, "whole.csv")
        tenth_file = Path(folder, "tenth.csv")
        made_up_table(ROWS).to_csv(whole_file, index=False)
        made_up_table(ROWS // 10).to_csv(tenth_file, index=False)
        return report(reading(whole_file, tenth_file) | data_page(whole_file))


if __name__ == "__main__":
    sys.exit(main())

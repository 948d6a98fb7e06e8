"""Reading a CSV of 535,000 rows and 15 columns, and the Data page on it.

    python -m benchmarks.reading

It takes about a minute, on an otherwise idle machine. Exits 1 if a target is missed.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness.output import print_table, report
from benchmarks.harness.watch import watch_python

ROWS, VISITS = 535_000, 60
VARIABLES = ["VL", "CD4", "Rel CD4"]
CATEGORIES = [f"category {number}" for number in range(7)]
FLAGS = {name: f"{name} (M)" for name in VARIABLES[:2]}

_READ = """
import json, sys, time, psutil
from core import read_cohort
before, start = psutil.Process().memory_info().rss, time.perf_counter()
cohort = read_cohort(sys.argv[1], **json.loads(sys.argv[2]))
print(json.dumps([len(cohort.times), time.perf_counter() - start, before / 1e6]))
"""


def made_up_table(rows: int) -> pd.DataFrame:
    """Laid out like Health Gym's HIV table. No two measurements are equal, which is the slowest case."""
    rng, subject = np.random.default_rng(0), np.arange(rows) // VISITS
    columns: dict[str, np.ndarray] = {name: rng.lognormal(5, 1, rows) for name in VARIABLES}
    columns |= {name: rng.choice(["first", "second", "third"], subject[-1] + 1)[subject] for name in CATEGORIES}
    columns |= {flag: 1 * (rng.random(rows) < 0.3) for flag in FLAGS.values()}
    outcome = rng.normal(size=subject[-1] + 1)[subject]
    return pd.DataFrame({**columns, "outcome": outcome, "PatientID": subject, "Timestep": np.arange(rows) % VISITS})


def reading(whole: Path, tenth: Path) -> dict[str, bool]:
    """Every column is used."""
    roles = {"id": "PatientID", "time": "Timestep", "value": VARIABLES, "covariate": CATEGORIES, "measured": FLAGS}
    rows, results = [], []
    for path in (tenth, whole):
        run = min((watch_python("-c", _READ, path, json.dumps(roles)) for _ in range(3)), key=lambda r: r.seconds)
        visits, seconds, before = json.loads(run.output)
        results.append((run.seconds, run.megabytes, seconds, run.megabytes - before))
        rows.append([f"{visits:,}", f"{path.stat().st_size / 1e6:.0f}", *map(str.format, _FORMATS, results[-1])])
    ratios = np.divide(results[1], results[0])
    rows.append(["Ratio", "", *(f"{ratio:.1f}" for ratio in ratios)])
    print_table(["Rows", "File, MB", "Process, s", "Its peak, MB", "Reading alone, s", "Its share, MB"], rows)
    return {
        "read in 5 s and 1 GB": results[1][0] <= 5 and results[1][1] <= 1_000,
        "at most 12 times the time and memory of a tenth": bool(ratios.max() <= 12),
    }


_FORMATS = ("{:.1f}", "{:.0f}", "{:.2f}", "{:.0f}")


def _script() -> None:
    import app

    app.main()


def data_page(path: Path) -> dict[str, bool]:
    """The page's script, without a browser."""
    from streamlit.testing.v1 import AppTest

    from core.support.files import ROOT

    test = AppTest.from_function(_script, default_timeout=120).run()
    test.switch_page(str(ROOT / "pages/data.py")).run().segmented_control[0].set_value("Upload").run()
    steps = {
        "Upload, to the first charts": ("file_uploader", "Cohort file", (path.name, path.read_bytes(), "text/csv")),
        "Draw other subjects": ("number_input", "Subjects drawn", 9),
        "Add a variable": ("multiselect", "Measured variables", VARIABLES[:2]),
        "Add a covariate": ("multiselect", "Baseline covariates", CATEGORIES[:1]),
        "Take the outcome from a later window": ("selectbox", "The outcome is", "mean"),
        "Move that window": ("number_input", "Outcome after", 40.0),
    }
    seconds = {}
    for step, (kind, label, value) in steps.items():
        next(control for control in getattr(test, kind) if control.label == label).set_value(value)
        start = time.perf_counter()
        if test.run().exception or test.error or not test.get("plotly_chart"):
            sys.exit(f"{step}: no charts were drawn")
        seconds[step] = time.perf_counter() - start
    print_table(["On the Data page", "Seconds"], [[step, f"{s:.1f}"] for step, s in seconds.items()])
    upload, *changes = seconds.values()
    return {"charts within 5 s of the upload, and within 1.5 s of a change": upload <= 5 and max(changes) <= 1.5}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        whole, tenth = Path(folder, "whole.csv"), Path(folder, "tenth.csv")
        made_up_table(ROWS).to_csv(whole, index=False)
        made_up_table(ROWS // 10).to_csv(tenth, index=False)
        sys.exit(report(reading(whole, tenth) | data_page(whole)))

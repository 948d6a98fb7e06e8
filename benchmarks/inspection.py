"""What Inspect finds where the truth is known, and how fast it opens a large cohort.

    python -m benchmarks.inspection

It takes about four minutes, on an otherwise idle machine. Exits 1 if a target is missed.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness.output import print_table, report

SEEDS = range(5)

# The page is timed in a new process that runs this module, so torch is imported late here.


def truth() -> dict[str, bool]:
    from sklearn.metrics import adjusted_rand_score

    from core import IDATRegressor, simulate
    from core.explain.summary import explain_file
    from core.support.tables import to_csv

    found: dict[str, list[float]] = {"I": [], "II": [], "III": []}
    for case, values in found.items():
        for seed in SEEDS:
            cohort = simulate(case, n=900, observed=0.2, seed=seed)
            model = IDATRegressor(device="cpu", random_state=seed).fit(cohort)
            result, _ = explain_file(model, to_csv(cohort.to_frame()).encode())
            effect = np.array(result["effect"])
            measures = {
                "I": result["n_clusters"],
                "II": effect[np.array(result["time"]) > 0.75].sum() / effect.sum(),
                "III": adjusted_rand_score(cohort.group, list(result["cluster"].values())),
            }
            values.append(measures[case])
    rows = [
        ["I", "Clusters reported", ", ".join(map(str, found["I"])), "1"],
        ["II", "Share of the effect in the last quarter", ", ".join(f"{v:.1%}" for v in found["II"]), "under 10%"],
        ["III", "Adjusted Rand index with the true groups", ", ".join(f"{v:.2f}" for v in found["III"]), "0.9"],
    ]
    print_table(["Case", "Measure", "Seeds 0 to 4", "Target"], rows)
    return {
        "Case I: one cluster, for every seed": set(found["I"]) == {1},
        "Case II: under 10% of the effect in the last quarter, for every seed": max(found["II"]) < 0.1,
        "Case III: adjusted Rand index at least 0.9, for every seed": min(found["III"]) >= 0.9,
    }


def large_cohort() -> dict[str, bool]:
    from core.evaluation.report import Request
    from core.jobs.store import RunStore
    from core.jobs.training import Run
    from core.reading.assembly.cohort_builder import build_cohort
    from core.reading.examples import EXAMPLES, example_table

    cohort = build_cohort(example_table("cholesterol"), EXAMPLES["cholesterol"].recipe)[0]
    with tempfile.TemporaryDirectory() as home:
        run, _ = RunStore(Path(home)).find_or_create(Run.order(cohort, Request(settings={"device": "cpu"}), "HDL"))
        run.finish(run.execute(lambda _: False), stopped=False)
        command = [sys.executable, "-m", "benchmarks.inspection", "page"]
        measured = json.loads(subprocess.check_output(command, env=os.environ | {"IDATLAB_HOME": home}))
    megabytes = measured.pop("megabytes")
    print_table(["View", "Seconds"], [[view, f"{seconds:.1f}"] for view, seconds in measured.items()])
    print(f"The app's peak memory: {megabytes:,.0f} MB.\n")
    return {"first view within 5 s": next(iter(measured.values())) <= 5, "under 1.5 GB": megabytes < 1_500}


def _script() -> None:
    import app

    app.main()


def time_the_page() -> None:
    """The page's script, without a browser, in an app that has shown only its Home page."""
    from streamlit.testing.v1 import AppTest

    from core.support.files import ROOT

    test = AppTest.from_function(_script, default_timeout=120).run()
    measured: dict[str, float] = {}
    test.switch_page(str(ROOT / "pages/inspection.py"))
    for view in ("First view", "Another head", "What matters", "Clusters, with PCA"):
        if view == "Another head":
            next(box for box in test.selectbox if box.label == "Head").set_value(2)
        elif measured:
            test.segmented_control[0].set_value(view.split(",")[0])
        start = time.perf_counter()
        if test.run().exception or not test.get("plotly_chart"):
            sys.exit(f"{view} was not drawn")
        measured[view] = time.perf_counter() - start
    # On Linux this can start at the parent's size, so it is an upper bound.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(json.dumps(measured | {"megabytes": peak}))


if __name__ == "__main__":
    if sys.argv[1:] == ["page"]:
        time_the_page()
    else:
        sys.exit(report(large_cohort() | truth()))

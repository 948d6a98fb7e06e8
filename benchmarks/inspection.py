"""What Inspect finds where the truth is known, how fast it opens a large cohort, and how its time grows.

    python -m benchmarks.inspection [large | truths | variables]

It takes about seven minutes, on an otherwise idle machine. Exits 1 if a target is missed.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness.output import Targets, print_table, run_parts
from core import Cohort, read_cohort, simulate
from core.estimator.model import fit_model
from core.evaluation.report import Request
from core.explain.summary import explain_file
from core.jobs.store import RunStore
from core.jobs.training import Run
from core.methods.factory import make_method
from core.reading.examples import cohort_of_visits_alone
from core.support.tables import to_csv

SEEDS = range(5)
SUBJECTS = 900
VARIABLE_COUNTS = (10, 30, 100)
NEAR_LINEAR = 15
"""The most that ten times as many variables may multiply the time by."""


def known_truths() -> Targets:
    """Each simulated case has something that an explanation should find.

    Case I has no groups. In Case II, the last quarter of the time hardly matters. Case III has two groups.
    """
    cluster_counts = [_clusters_in_case_1(seed) for seed in SEEDS]
    late_shares = [_late_share_of_effect_in_case_2(seed) for seed in SEEDS]
    agreements = [_agreement_with_groups_in_case_3(seed) for seed in SEEDS]
    rows = [
        ["I", "Clusters reported", _listed(cluster_counts, "d"), "1"],
        ["II", "Share of the effect in the last quarter", _listed(late_shares, ".1%"), "under 10%"],
        ["III", "Adjusted Rand index with the true groups", _listed(agreements, ".2f"), "0.9"],
    ]
    print_table(["Case", "Measure", "Seeds 0 to 4", "Target"], rows)
    return {
        "Case I: one cluster, for every seed": set(cluster_counts) == {1},
        "Case II: under 10% of the effect in the last quarter, for every seed": max(late_shares) < 0.1,
        "Case III: adjusted Rand index at least 0.9, for every seed": min(agreements) >= 0.9,
    }


def _clusters_in_case_1(seed: int) -> int:
    _, explanation = _simulate_and_explain("I", seed)
    return explanation["n_clusters"]


def _late_share_of_effect_in_case_2(seed: int) -> float:
    _, explanation = _simulate_and_explain("II", seed)
    effect = np.array(explanation["effect"])
    is_late = np.array(explanation["time"]) > 0.75
    return effect[is_late].sum() / effect.sum()


def _agreement_with_groups_in_case_3(seed: int) -> float:
    cohort, explanation = _simulate_and_explain("III", seed)
    clusters = list(explanation["cluster"].values())
    return adjusted_rand_score(cohort.group, clusters)


def _simulate_and_explain(case: str, seed: int) -> tuple[Cohort, dict[str, Any]]:
    """A cohort, and what ``idatlab explain`` prints for it, from an IDAT fitted to all its subjects."""
    cohort = simulate(case, n=SUBJECTS, observed=0.2, seed=seed)
    model = fit_model(make_method("idat", seed, {"device": "cpu"}), cohort)
    explanation, _ = explain_file(model, to_csv(cohort.to_frame()).encode())
    return cohort, explanation


def _listed(values: list[Any], number_format: str) -> str:
    return ", ".join(format(value, number_format) for value in values)


def large_cohort() -> Targets:
    """Store a run on the cholesterol example, and time the Inspect page on it, in a new process."""
    cohort = cohort_of_visits_alone("cholesterol")
    with tempfile.TemporaryDirectory() as home:
        order = Run.order(cohort, Request(settings={"device": "cpu"}), "HDL")
        run, _ = RunStore(Path(home)).find_or_create(order)
        result = run.execute(lambda progress: False)
        run.finish(result, stopped=False)
        command = [sys.executable, "-m", "benchmarks.processes.inspect_page"]
        measured = json.loads(subprocess.check_output(command, env=os.environ | {"IDATLAB_HOME": home}))

    seconds = measured["seconds"]
    megabytes = measured["megabytes"]
    print_table(["View", "Seconds"], [[view, f"{taken:.1f}"] for view, taken in seconds.items()])
    print(f"The app's peak memory: {megabytes:,.0f} MB.\n")
    return {"first view within 5 s": seconds["First view"] <= 5, "under 1.5 GB": megabytes < 1_500}


def many_variables() -> Targets:
    """The processor time of ``idatlab explain``, after its imports, for 300 subjects with 5 visits each."""
    rows = []
    targets = {}
    for method, settings in {"idat-pretrained": {}, "idat": {"epochs": 1}}.items():  # more epochs explain no slower
        seconds = [_seconds_to_explain(method, settings, n_variables) for n_variables in VARIABLE_COUNTS]
        ratio = seconds[-1] / seconds[0]
        rows.append([method, *(f"{taken:.1f} s" for taken in seconds), f"{ratio:.1f}"])
        targets[f"{method}: 100 variables take at most {NEAR_LINEAR} times as long as 10"] = ratio <= NEAR_LINEAR
    print_table(["Method", *(f"{n} variables" for n in VARIABLE_COUNTS), "100 ÷ 10"], rows)
    return targets


def _seconds_to_explain(method: str, settings: dict[str, Any], n_variables: int) -> float:
    """Case I's variable, beside others that are a subject's level plus noise. All are measured at every visit."""
    simulated = simulate("I", n=300, observed=0.05)
    rng = np.random.default_rng(0)
    levels = rng.normal(size=(len(simulated), n_variables - 1))[simulated.subject_of_visit]
    others = pd.DataFrame(levels + rng.normal(size=levels.shape)).add_prefix("other_")
    frame = simulated.to_frame().join(others)
    cohort = read_cohort(frame, value=["value", *others.columns])
    model = fit_model(make_method(method, 0, {"device": "cpu", **settings}), cohort, for_intervals=False)
    file = to_csv(frame).encode()

    start = time.process_time()
    explain_file(model, file)
    return time.process_time() - start


if __name__ == "__main__":
    sys.exit(run_parts(__doc__, {"large": [large_cohort], "truths": [known_truths], "variables": [many_variables]}))

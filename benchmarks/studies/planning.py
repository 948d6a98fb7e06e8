"""Whether a planned study turns out as its plan said.

    python -m benchmarks.studies.planning [when | how-many]

Each plan is made from a simulated pilot. The study is then carried out on new subjects. It takes about five minutes.
Exits 1 if a target is missed.
"""

import sys

import numpy as np
from sklearn.linear_model import LinearRegression

from benchmarks.harness.output import Targets, print_table, run_parts
from core.evaluation.fold import fit_and_test
from core.evaluation.report import PRETRAINED
from core.methods.factory import make_method
from core.simulation.cases import TIMES
from core.simulation.simulator import draw_cohort, simulate
from core.studies.planning.learning_curve import measure_learning_curve
from core.studies.planning.pilot import pilot_subjects, tabulate
from core.studies.planning.visit_plan import Planner
from core.support.errors import IDATLabError

SEEDS = range(10)
NEW_SEEDS = 10_000
"""What is added to a pilot's seed to draw the study's subjects."""
TESTED = 10_000
NOISE = 0.3
TOLERANCE = 0.15

PILOTS = [
    ("I", 1_000, 1.0),
    ("I", 200, 1.0),
    ("I", 1_000, 0.1),
    ("I", 200, 0.1),
    ("I", 1_000, 0.03),
    ("II", 1_000, 1.0),
    ("II", 1_000, 0.1),
    ("III", 1_000, 1.0),
    ("III", 1_000, 0.1),
]
"""The case, the number of subjects and the observed fraction."""
VISITS = (3, 8)


def _errors_when_sampled(case: str, n: int, seed: int, schedules: list[list[float]]) -> list[float]:
    """For each schedule, the test RMSE of least squares in a new study of n subjects who are seen at its times."""
    study = draw_cohort(case, n + TESTED, 1.0, NOISE, "uniform", NEW_SEEDS + seed, with_bayes=False)
    assert study.outcome is not None
    errors = []
    for times in schedules:
        visits = study.values.reshape(len(study), -1)[:, np.isin(TIMES, times)]
        regression = LinearRegression().fit(visits[:n], study.outcome[:n])
        errors.append(float(np.sqrt(np.mean((regression.predict(visits[n:]) - study.outcome[n:]) ** 2))))
    return errors


def when() -> Targets:
    rows = []
    targets = {}
    for case, n, observed in PILOTS:
        found: dict[int, list[list[float]]] = {n_visits: [] for n_visits in VISITS}
        for seed in SEEDS:
            try:
                planner = Planner(tabulate(pilot_subjects(simulate(case, n=n, observed=observed, seed=seed))))
            except IDATLabError:
                continue
            for n_visits in VISITS:
                plan = planner.plan(n_visits)
                sampled = _errors_when_sampled(case, n, seed, [plan.planned.times, plan.even.times])
                found[n_visits].append([plan.planned.error.value, *sampled])

        for n_visits in VISITS:
            predicted, sampled, even = np.array(found[n_visits]).T
            misses = np.abs(predicted / sampled - 1)
            name = f"Case {case}, {n:,} subjects, {observed:.0%} observed"
            means = [f"{errors.mean():.3f}" for errors in (predicted, sampled, even)]
            n_within = f"{np.sum(misses <= TOLERANCE)} of {len(misses)}"
            rows.append([name, str(n_visits), *means, f"{misses.mean():.0%}", n_within])
            targets[f"{name}, {n_visits} visits: within 15% on average"] = misses.mean() <= TOLERANCE
    print_table(["Pilot", "Visits", "Predicted", "Sampled", "Even, sampled", "Mean miss", "Within 15%"], rows)
    return targets


LEARNING_PILOTS = [("I", 100, "mixed"), ("I", 300, "mixed"), ("II", 200, PRETRAINED), ("III", 200, PRETRAINED)]
"""The case, the number of subjects and the method. Each is 10% observed."""
GROWTH = 4


def how_many() -> Targets:
    """Extend each pilot's learning curve to four times its size, and then fit a study of that size."""
    rows = []
    for case, n, model in LEARNING_PILOTS:
        extended = []
        found = []
        for seed in SEEDS:
            try:
                curve = measure_learning_curve(pilot_subjects(simulate(case, n=n, seed=seed)), model)
            except IDATLabError:
                continue
            extended.append(curve.extended(GROWTH * n))
            study = simulate(case, n=GROWTH * n + TESTED // 2, seed=NEW_SEEDS + seed)
            result = fit_and_test(make_method(model), study[: GROWTH * n], study[GROWTH * n :])
            found.append(float(np.sqrt(result.test.losses.mean())))

        values = np.array([error.value for error in extended])
        n_held = sum(not error.clearly_differs_from(truth) for error, truth in zip(extended, found, strict=True))
        figures = [f"{values.mean():.3f}", f"{np.mean(found):.3f}", f"{np.mean(np.abs(values / found - 1)):.0%}"]
        rows.append([f"Case {case}, {n} subjects", f"`{model}`", *figures, f"{n_held} of {len(found)}"])
    print_table(["Pilot", "Method", "Extrapolated", "Found", "Mean miss", "In the band"], rows)
    return {}


if __name__ == "__main__":
    sys.exit(run_parts(__doc__, {"when": [when], "how-many": [how_many]}))

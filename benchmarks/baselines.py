"""How IDAT does on a rare outcome, and a check that no installed method is broken.

    python -m benchmarks.baselines

It takes about ten minutes with every extra. Exits 1 if a target is missed.
"""

import sys
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline

from benchmarks.harness.output import Targets, print_table, report
from core import Cohort, simulate
from core.cohort.grid import on_grid
from core.cohort.outcomes import HeldOut, Target
from core.estimator.method import Method, State
from core.evaluation.fold import FoldResult, fit_and_test
from core.methods.factory import make_method
from core.methods.registry import METHODS
from core.simulation.cases import CASES, TIMES
from core.studies.sweeps.plan import Sweep
from core.studies.sweeps.run import SweepRun
from core.support.archive import Arrays
from core.support.progress import Watcher

# A rare outcome

PREVALENCE = 0.06
SEEDS = range(5)
FITTED = 900
TESTED = 5_000

_NO_REMEDIES = {"balance": 0, "logit_adjustment": False, "threshold": 0.5}
"""The settings that turn off all that IDAT does about a rare class."""


class BalancedLogistic(Method):
    """The usual answer to a rare outcome: logistic regression with balanced class weights, its penalty tuned for F1.

    It sees each subject's values at all the times, with the mean in place of those not observed. It is never saved.
    """

    name = "balanced-logistic"

    def fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> HeldOut:
        logistic = LogisticRegressionCV(class_weight="balanced", scoring="f1", max_iter=1_000)
        self._pipeline = make_pipeline(SimpleImputer(), logistic).fit(on_grid(cohort, TIMES), target.values)
        # With nobody held out, no threshold is tuned, and the more probable class is called.
        return HeldOut.of_nobody(target)

    def predict(self, cohort: Cohort) -> np.ndarray:
        return self._pipeline.predict_proba(on_grid(cohort, TIMES))

    def facts(self) -> dict[str, Any]:
        return {"parameters": len(TIMES) + 1}

    def export(self) -> tuple[State, Arrays]:
        raise NotImplementedError

    def restore(self, state: State, arrays: Arrays) -> None:
        raise NotImplementedError


def rare_outcomes() -> Targets:
    """Each method's mean F1 over the seeds, and whether IDAT's probabilities average about the prevalence."""
    labels = list(_classifiers(seed=0))
    rows = []
    targets = {}
    for case in CASES:
        by_seed = [_fit_classifiers(case, seed) for seed in SEEDS]
        f1 = {}
        for label in labels:
            f1[label] = np.mean([results[label].metrics()["F1"].value for results in by_seed])
        # The second column of the outputs is the probability of the rare class, "1".
        probabilities = np.array([results["IDAT"].test.outputs[:, 1].mean() for results in by_seed])

        spread = f"{probabilities.mean():.1%} ({probabilities.min():.1%}–{probabilities.max():.1%})"
        rows.append([case, *(f"{f1[label]:.2f}" for label in labels), spread])
        is_as_good = f1["IDAT"] >= f1["Balanced logistic"]
        is_calibrated = abs(probabilities.mean() / PREVALENCE - 1) <= 0.25
        targets[f"Case {case}: IDAT's F1 is at least balanced logistic regression's"] = bool(is_as_good)
        targets[f"Case {case}: its mean probability is within 25% of the prevalence"] = bool(is_calibrated)
    print_table(["Case", *labels, "IDAT's mean probability (range)"], rows)
    return targets


def _classifiers(seed: int) -> dict[str, Method]:
    """The methods that are compared, by their columns' headings."""
    return {
        "IDAT": make_method("idat", seed, {"device": "cpu"}),
        "IDAT without remedies": make_method("idat", seed, {"device": "cpu", **_NO_REMEDIES}),
        "Balanced logistic": BalancedLogistic(),
        "`linear`": make_method("linear", seed),
        "`pace-linear`": make_method("pace-linear", seed),
        "`bayes`": make_method("bayes", seed),
    }


def _fit_classifiers(case: str, seed: int) -> dict[str, FoldResult]:
    cohort = simulate(case, n=FITTED + TESTED, prevalence=PREVALENCE, seed=seed)
    fitting = cohort[:FITTED]
    test = cohort[FITTED:]
    return {label: fit_and_test(method, fitting, test) for label, method in _classifiers(seed).items()}


# Easy data


def easy_data() -> Targets:
    """On densely observed linear data, any method that works has far less error than a constant prediction.

    TabPFN is left out, because its weights are not installed with it. IDAT with the ``paper`` preset, which is the
    method ``idat-paper``, gets a tenth of its epochs.
    """
    installed = [name for name, entry in METHODS.items() if entry.is_installed]
    errors = _errors_on_easy_data([name for name in installed if name not in ("tabpfn", "idat-paper")])
    errors |= _errors_on_easy_data(["idat-paper"], epochs=50)

    error_of_mean = errors.pop("mean")
    ratios = {name: error / error_of_mean for name, error in errors.items()}
    best_first = sorted(ratios, key=lambda name: ratios[name])
    print_table(["Method", "MSE ÷ that of `mean`"], [[f"`{name}`", f"{ratios[name]:.3f}"] for name in best_first])
    all_work = all(ratio < 0.5 for ratio in ratios.values())
    return {f"each of {len(ratios)} methods has under half the mean's error": all_work}


def _errors_on_easy_data(names: list[str], **settings: Any) -> dict[str, float]:
    """Each method's test MSE, or NaN if its fit failed. A sweep runs the fits in parallel, and stores them."""
    sweep = Sweep({"observed": [0.8]}, names, seeds=1, fixed={"device": "cpu", **settings})
    rows = SweepRun(sweep, cohort=None).run()
    return {row["model"]: row.get("mse", np.nan) for row in rows}


if __name__ == "__main__":
    sys.exit(report(rare_outcomes() | easy_data()))

"""That no installed method is broken, and how IDAT does on a rare outcome.

    python -m benchmarks.baselines

It takes about ten minutes with every extra. Exits 1 if a target is missed.
"""

import sys

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline

from benchmarks.harness.output import print_table, report
from core import simulate
from core.cohort.grid import on_grid
from core.methods.factory import make_estimator
from core.methods.registry import METHODS
from core.simulation.cases import TIMES
from core.studies.sweeps.plan import Sweep
from core.studies.sweeps.running import SweepRun

PREVALENCE, SEEDS, FITTED, TESTED = 0.06, range(5), 900, 5_000


def easy_data() -> dict[str, bool]:
    """TabPFN is left out for want of weights, and the paper's recipe gets a tenth of its epochs."""
    models = [name for name, method in METHODS.items() if method.is_installed and name not in ("tabpfn", "idat-paper")]
    rows = SweepRun(Sweep({"observed": [0.8]}, models, 1, {"device": "cpu"}), None).run()
    rows += SweepRun(Sweep({"observed": [0.8]}, ["idat-paper"], 1, {"device": "cpu", "epochs": 50}), None).run()
    errors = {row["model"]: row.get("mse", np.nan) for row in rows}
    shares = {model: error / errors["mean"] for model, error in errors.items() if model != "mean"}
    print_table(
        ["Method", "MSE ÷ that of `mean`"],
        [[f"`{m}`", f"{shares[m]:.3f}"] for m in sorted(shares, key=shares.__getitem__)],
    )
    return {f"each of {len(shares)} methods has under half the mean's error": all(s < 0.5 for s in shares.values())}


def rare_outcome(case: str) -> dict[str, list[float]]:
    """For each seed: the F1 of each method, and IDAT's mean probability."""
    found: dict[str, list[float]] = {}
    for seed in SEEDS:
        cohort = simulate(case, n=FITTED + TESTED, prevalence=PREVALENCE, seed=seed)
        fitting, test = cohort[:FITTED], cohort[FITTED:]
        models = {
            "IDAT": make_estimator("idat", kind="classification", random_state=seed, device="cpu"),
            "IDAT without remedies": make_estimator(
                "idat", kind="classification", random_state=seed, device="cpu", **_NO_REMEDIES
            ),
            "Balanced logistic": None,
            "`linear`": make_estimator("linear", kind="classification"),
            "`pace-linear`": make_estimator("pace-linear", kind="classification", random_state=seed),
            "`bayes`": make_estimator("bayes", kind="classification"),
        }
        for name, model in models.items():
            if model is None:
                logistic = LogisticRegressionCV(class_weight="balanced", scoring="f1", max_iter=1_000)
                rival = make_pipeline(SimpleImputer(), logistic).fit(on_grid(fitting, TIMES), fitting.outcome == "1")
                called = rival.predict(on_grid(test, TIMES))
            else:
                called = model.fit(fitting).predict(test) == "1"
            found.setdefault(name, []).append(f1_score(test.outcome == "1", called))
        found.setdefault("probability", []).append(models["IDAT"].predict_proba(test)[:, 1].mean())  # type: ignore[union-attr]
    return found


_NO_REMEDIES = {"balance": 0, "logit_adjustment": False, "threshold": 0.5}


def rare_outcomes() -> dict[str, bool]:
    found, rows, targets = {case: rare_outcome(case) for case in ("I", "II", "III")}, [], {}
    for case, scores in found.items():
        probability = scores.pop("probability")
        spread = f"{np.mean(probability):.1%} ({min(probability):.1%}–{max(probability):.1%})"
        rows.append([case, *(f"{np.mean(values):.2f}" for values in scores.values()), spread])
        targets[f"Case {case}: IDAT's F1 is at least balanced logistic regression's"] = bool(
            np.mean(scores["IDAT"]) >= np.mean(scores["Balanced logistic"])
        )
        targets[f"Case {case}: its mean probability is within 25% of the prevalence"] = bool(
            abs(np.mean(probability) / PREVALENCE - 1) <= 0.25
        )
    print_table(["Case", *found["I"], "IDAT's mean probability (range)"], rows)
    return targets


if __name__ == "__main__":
    sys.exit(report(rare_outcomes() | easy_data()))

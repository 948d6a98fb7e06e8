"""Writes a sample of every stored format, with what each model predicts.

    PYTHONPATH=. python tests/make_samples.py

Run it once, when a format version is new. The samples of a released version must never be made again.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from clinic_data import COLUMNS, EVENT, clinic_visits, with_follow_up

from core import InContextRegressor, LocalPolynomialRegressor, pretrain, read_cohort, simulate
from core.estimator.model_file import FORMAT_VERSION
from core.estimator.predictions import predict_file
from core.estimator.scikit_learn import fitted_model
from core.evaluation.report import Request
from core.jobs.in_context import Pretraining, RateStudy
from core.jobs.store import RunStore
from core.jobs.sweeping import SweepJob
from core.jobs.training import Run
from core.methods.factory import make_estimator
from core.methods.in_context.trained.plan import Architecture, PretrainingPlan
from core.studies.rates import RateSettings
from core.studies.sweeps.plan import Sweep

SMALL = {"width": 8, "hidden": 8, "epochs": 3, "batch_size": 16}
MODELS = {
    "idat-outcome": ("idat", SMALL),
    "idat-rare": ("idat", SMALL),
    "idat-three": ("idat", SMALL | {"preset": "paper", "pooling": "attention"}),
    "auto-outcome": ("auto", {"epochs": 2}),
    "summary-outcome": ("summary", {}),
    "mean-two": ("mean", {}),
    "linear-outcome": ("linear", {"imputation": "mice", "grid": 6}),
    "boosting-three": ("boosting", {}),
    "pace-linear-rare": ("pace-linear", {}),
    "pace-kernel-outcome": ("pace-kernel", {}),
    "pace-nn-two": ("pace-nn", {}),
    "adafnn-three": ("adafnn", {"steps": 30}),
    "vt-nn-two": ("vt-nn", {"steps": 20, "grid": 8}),
    "sand-nn-outcome": ("sand-nn", {"steps": 20, "grid": 8}),
    "mixed-two": ("mixed", {}),
    "pretrained-outcome": ("idat-pretrained", {}),
    "pretrained-three": ("idat-pretrained", {}),
    "idat-event": ("idat", SMALL),
    "summary-event": ("summary", {}),
}
"""By file name, which ends in the outcome."""


def cohort_with(outcome, visits):
    if outcome == "event":
        return read_cohort(with_follow_up(visits), **COLUMNS, **EVENT)
    return read_cohort(visits, outcome=outcome, **COLUMNS)


def cohort_models(folder, visits):
    visits.loc[visits["id"] >= "230", ["id", "time", *COLUMNS["value"], *COLUMNS["covariate"]]].round(2).to_csv(
        folder / "new.csv", index=False
    )
    for name, (method, settings) in MODELS.items():
        cohort = cohort_with(name.rpartition("-")[2], visits)[:80]
        model = make_estimator(method, kind=cohort.outcome_kind.name, **settings).fit(cohort)
        model.save(folder / f"{name}.idat")
        predict_file(fitted_model(model), folder / "new.csv")[0].to_csv(folder / f"{name}.csv", index=False)


def smoothers(folder):
    x = pd.DataFrame({"dose": np.linspace(0, 6, 40)})
    table = pd.DataFrame({"dose": [1.0, 3.0, 5.0]})
    for name, model in {
        "exact": LocalPolynomialRegressor(alpha=1, bandwidth="cv"),
        "constructed": InContextRegressor(alpha=1),
        "trained": pretrain(n=40, steps=20, device="cpu"),
    }.items():
        model.fit(x, np.sin(x["dose"] / 2)).save(folder / f"{name}.idat")
        table[name] = model.predict(table[["dose"]])
    table.to_csv(folder / "smoothed.csv", index=False)

    two_covariates = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["dose", "age"])
    model = LocalPolynomialRegressor(alpha=1, bandwidth="cv-each")
    model.fit(two_covariates, np.sin(9 * two_covariates["dose"]) + two_covariates["age"]).save(folder / "surface.idat")
    queries = two_covariates[:5] * 0.9
    queries.assign(surface=model.predict(queries)).to_csv(folder / "surface.csv", index=False)


def runs(folder, visits):
    request = Request(settings=SMALL | {"device": "cpu"})
    cross_validated = Request("idat-pretrained", {"device": "cpu"}, folds=3, repeats=2)
    simulation = {"case": "II", "n": 60}
    rare = read_cohort(visits, outcome="rare", **COLUMNS)
    with tempfile.TemporaryDirectory() as home:
        store = RunStore(Path(home))
        for order in (
            Run.order(simulate(**simulation), request, "numbers", simulation),
            Run.order(rare, request, "classes"),
            Run.order(cohort_with("event", visits), cross_validated, "events"),
            SweepJob.order(Sweep({"observed": [0.5, 1.0]}, ["summary", "mean"], 2), rare, "sweep", None),
            Pretraining.order(PretrainingPlan(architecture=Architecture(blocks=2), steps=5, device="cpu")),
            RateStudy.order(RateSettings(repetitions=10)),
        ):
            run = store.find_or_create(order)[0]
            stopped = order.job_type is RateStudy
            run.finish(run.execute(lambda progress, stopped=stopped: stopped and progress.step > 2), stopped)
        shutil.copytree(store.folder, folder / "runs", ignore=shutil.ignore_patterns(".lock"))


if __name__ == "__main__":
    samples = Path(__file__).parent / f"fixtures/format-{FORMAT_VERSION}"
    samples.mkdir()
    cohort_models(samples, clinic_visits())
    smoothers(samples)
    runs(samples, clinic_visits())

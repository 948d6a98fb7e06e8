"""The clicks of docs/papers-tasks.md, on made-up files of the same layout."""

import numpy as np
import pandas as pd
import pytest

from core.jobs.store import RunStore
from core.jobs.training import Run

pytestmark = pytest.mark.slow

BMI_COLUMNS = [f"bmi_{age}" for age in (7, 11, 16, 23, 33, 42, 44, 50, 55, 62)]


def ncds_file(n=60):
    """A row a person, with a column of BMI for each age. After the first age, a quarter are missing, written -1."""
    rng = np.random.default_rng(0)
    shape = (n, len(BMI_COLUMNS))
    bmi = pd.DataFrame(rng.normal(25, 3, shape).round(2), columns=BMI_COLUMNS)
    is_missing = rng.random(shape) < 0.25
    is_missing[:, 0] = False
    return bmi.mask(is_missing, -1).assign(
        ncdsid=[f"N{number:05}" for number in range(n)],
        sex=["male", "female"] * (n // 2),
        birth_bmi=rng.normal(13, 1, n),
        stress=rng.random(n),
    )


def health_gym_file(n=80, months=60):
    """A row for each patient and month. Every cell is filled, and a column "(M)" marks the real measurements."""
    rng = np.random.default_rng(1)
    n_rows = n * months
    file = pd.DataFrame({name: rng.lognormal(6.2, 0.55, n_rows) for name in ("VL", "CD4", "Rel CD4")})
    file["Gender"] = np.repeat(rng.integers(1, 3, n), months)
    for flag in ("VL (M)", "CD4 (M)"):
        file[flag] = (rng.random(n_rows) < 0.25).astype(int)
    file["PatientID"] = np.repeat(np.arange(n), months)
    file["Timestep"] = np.tile(np.arange(1, months + 1), n)
    return file


def upload(lab, file, name):
    lab.open("data").set("Source", "Upload").upload("Cohort file", file.to_csv(index=False).encode(), name)


def trained_cohort(lab, verdict):
    """Train until the page shows this verdict, and return the cohort that the run stored."""
    lab.open("train").set("Epochs", 1).set("Design", "split").press("Train").wait_for(verdict)
    return RunStore().runs(Run)[0].cohort()


def test_ncds_bmi_at_62_for_one_sex(lab):
    file = ncds_file()
    upload(lab, file, "ncds.csv")
    lab.set("Codes for missing", ["-1"]).set("Baseline covariates", ["birth_bmi", "stress"])
    lab.set("Outcome column", "bmi_62").set("Only where", "sex").set("equals", "female")
    cohort = trained_cohort(lab, "the RMSE of IDAT")

    women = file.query("sex == 'female'").replace(-1, np.nan)
    earlier_bmi = women[BMI_COLUMNS[:-1]].stack().dropna()
    assert list(cohort.ids) == list(women["ncdsid"])
    assert list(cohort.covariates) == ["birth_bmi", "stress"]
    np.testing.assert_array_equal(cohort.outcome, women["bmi_62"])
    np.testing.assert_array_equal(cohort.values[:, 0], earlier_bmi)


@pytest.mark.parametrize(("variable", "until", "end"), [("CD4", 40, 60), ("VL", 20, 40)])
def test_health_gym(lab, variable, until, end):
    file = health_gym_file()
    upload(lab, file, "hiv.csv")
    lab.set("Measured variables", [variable]).set("Baseline covariates", ["Gender"])
    lab.set("Numbers that are categories", ["Gender"]).set("The outcome is", "below").set("Inputs until", float(until))
    lab.set("Outcome after", float(until)).set("Outcome until", float(end)).set("Threshold", 200.0)
    cohort = trained_cohort(lab, "the log loss of IDAT")

    measured = file[file[f"{variable} (M)"] == 1]
    early = measured.query(f"Timestep <= {until}")
    late = measured.query(f"{until} < Timestep <= {end}")
    falls_below = late.groupby("PatientID")[variable].min() < 200
    expected = falls_below.map({True: "yes", False: "no"}).reindex(early["PatientID"].unique())
    assert list(pd.Series(cohort.outcome).fillna("")) == list(expected.fillna(""))
    np.testing.assert_array_equal(cohort.values[:, 0], early[variable])

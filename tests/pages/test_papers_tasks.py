"""The clicks of docs/papers-tasks.md, on made-up files of the same layout."""

import numpy as np
import pandas as pd
import pytest

from core.jobs.store import RunStore
from core.jobs.training import Run


def trained_cohort(lab, verdict):
    lab.open("train").set("Epochs", 1).press("Train").wait_for(verdict)
    return RunStore().runs(Run)[0].cohort()


def test_ncds_bmi_at_62_for_one_sex(lab):
    rng, ages = np.random.default_rng(0), [7, 11, 16, 23, 33, 42, 44, 50, 55, 62]
    bmi = pd.DataFrame(rng.normal(25, 3, (60, 10)).round(2), columns=[f"bmi_{age}" for age in ages])
    file = bmi.mask((rng.random((60, 10)) < 0.25) & (np.arange(10) > 0), -1).assign(
        ncdsid=[f"N{n:05}" for n in range(60)],
        sex=["male", "female"] * 30,
        birth_bmi=rng.normal(13, 1, 60),
        stress=rng.random(60),
    )
    lab.open("data").set("Source", "Upload").upload("Cohort file", file.to_csv(index=False).encode(), "ncds.csv")
    lab.set("Codes for missing", ["-1"]).set("Baseline covariates", ["birth_bmi", "stress"])
    lab.set("Outcome column", "bmi_62").set("Only where", "sex").set("equals", "female")
    cohort, women = trained_cohort(lab, "the RMSE of IDAT"), file.query("sex == 'female'").replace(-1, np.nan)
    assert list(cohort.ids) == list(women["ncdsid"]) and list(cohort.covariates) == ["birth_bmi", "stress"]
    np.testing.assert_array_equal(cohort.outcome, women["bmi_62"])
    np.testing.assert_array_equal(cohort.values[:, 0], women.iloc[:, :9].stack().dropna())


@pytest.mark.parametrize(("variable", "until", "end"), [("CD4", 40, 60), ("VL", 20, 40)])
def test_health_gym(lab, variable, until, end):
    rng, n = np.random.default_rng(1), 80 * 60
    file = pd.DataFrame({name: rng.lognormal(6.2, 0.55, n) for name in ("VL", "CD4", "Rel CD4")}).assign(
        Gender=np.repeat(rng.integers(1, 3, 80), 60),
        **{flag: 1 * (rng.random(n) < 0.25) for flag in ("VL (M)", "CD4 (M)")},
        PatientID=np.repeat(np.arange(80), 60),
        Timestep=np.tile(np.arange(1, 61), 80),
    )
    lab.open("data").set("Source", "Upload").upload("Cohort file", file.to_csv(index=False).encode(), "hiv.csv")
    lab.set("Measured variables", [variable]).set("Baseline covariates", ["Gender"])
    lab.set("Numbers that are categories", ["Gender"]).set("The outcome is", "below").set("Inputs until", float(until))
    lab.set("Outcome after", float(until)).set("Outcome until", float(end)).set("Threshold", 200.0)
    cohort, real = trained_cohort(lab, "the log loss of IDAT"), file[file[f"{variable} (M)"] == 1]
    early, late = real.query(f"Timestep <= {until}"), real.query(f"{until} < Timestep <= {end}")
    expected = (late.groupby("PatientID")[variable].min() < 200).map({True: "yes", False: "no"})
    assert list(pd.Series(cohort.outcome).fillna("")) == list(expected.reindex(early["PatientID"].unique()).fillna(""))
    np.testing.assert_array_equal(cohort.values[:, 0], early[variable])

"""What a paper needs, from an upload to the report."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from core import load_model, read_cohort

pytestmark = pytest.mark.slow


def test_upload_cross_validate_by_centre_score_another_file_and_read_the_report(tab, clinic_frame, tmp_path):
    number = clinic_frame["id"].astype(int)
    visits = clinic_frame[["id", "time", "weight", "outcome"]].assign(centre="site " + (number % 8).astype(str))
    visits[number < 160].to_csv(tmp_path / "development.csv", index=False)
    other = visits[number >= 160]
    other.to_csv(tmp_path / "other hospital.csv", index=False)
    other.drop(columns="outcome").to_csv(tmp_path / "no outcomes.csv", index=False)

    tab.open("/data")
    tab.click("Upload")
    tab.upload("Cohort file", tmp_path / "development.csv")
    tab.choose("Groupings", "centre")
    tab.click("The same from the command line, or in Python")
    tab.shows("idatlab read development.csv --id id --time time --value weight --outcome outcome --grouping centre")

    tab.go("Train")
    tab.click("Pretrained, as it is")
    tab.click("Validation")
    tab.choose("Group the folds by", "centre")
    tab.type("Folds", 9)
    tab.button("Train").click()
    tab.shows("Too few groups: 'centre' has 8 groups")
    tab.type("Folds", 4)
    tab.button("Train").click()
    tab.shows("The final model was then fitted to all 160 subjects")

    held_out = pd.read_csv(tab.download("Download held-out predictions")).query("model == 'idat-pretrained'")
    assert (held_out.groupby(held_out["id"] % 8)["fold"].nunique() == 1).all()
    rmse = np.sqrt(np.mean((held_out["outcome"] - held_out["prediction"]) ** 2))
    verdict = f"in 4-fold cross-validation, grouped by centre, the RMSE of Pretrained IDAT is {rmse:#.3g}"
    tab.shows(verdict)

    external = read_cohort(other, value="weight")
    errors = external.outcome - load_model(tab.download("Download the model")).predict(external)
    external_verdict = f"On 80 external subjects, the RMSE of Pretrained IDAT is {np.sqrt(np.mean(errors**2)):#.3g}"
    tab.click("External validation")
    tab.upload("External cohort", tmp_path / "no outcomes.csv")
    tab.shows("This file has no outcomes")
    tab.upload("External cohort", tmp_path / "other hospital.csv")
    tab.shows(external_verdict)
    tab.shows("How the cohorts differ")

    tab.page.reload()
    tab.shows(verdict)
    report = tmp_path / "report.html"
    report.write_bytes(tab.download("Download a report").read_bytes())
    tab.page.goto(report.as_uri())
    for words in (verdict, external_verdict, "Each of its 8 groups lay wholly in one fold", "By centre", "In the file"):
        tab.shows(words)
    expect(tab.page.locator(".js-plotly-plot")).to_have_count(tab.page.locator("figure").count())

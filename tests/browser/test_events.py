"""From the liver trial as a CSV file to one patient's risk curve."""

import numpy as np
import pandas as pd
import pytest

from core import load_model, read_cohort

pytestmark = pytest.mark.slow


def test_upload_define_an_event_train_and_edit_a_patients_visit(tab, rdata, tmp_path):
    file = tmp_path / "pbcseq.csv"
    rdata("survival", "pbcseq").to_csv(file, index=False)
    tab.open("/data")
    tab.click("Upload")
    tab.upload("Cohort file", file)
    tab.shows("312 subjects")
    tab.page.get_by_test_id("stMultiSelect").filter(has_text="Measured variables").get_by_label("Clear all").click()
    tab.settle()
    tab.choose("Measured variables", "bili")
    tab.choose("Convert time", "days to years")
    tab.choose("The outcome is", "Time to an event")
    tab.choose("Log-transform", "bili")
    tab.choose("Statuses that are events", "2")
    tab.type("Inputs until", 2)
    tab.type("Landmark", 2)
    tab.type("Horizon", 7)
    tab.shows("If one of them is a competing event")
    tab.choose("Statuses that are events", "1")
    tab.shows("278 subjects")
    tab.shows("The Kaplan–Meier risk by the horizon is 38.8%")

    tab.go("Train")
    tab.button("Keep the pretrained model").click()
    tab.shows("Kaplan–Meier by predicted risk")
    model = load_model(tab.download("Download the model"))
    patients = read_cohort(file, time="day", value="bili")

    tab.go("Inspect")
    tab.page.get_by_test_id("stMain").get_by_text("One subject", exact=True).click()
    tab.choose("Subject", "4 (fitting)")
    patient = patients[patients.ids == "4"]
    tab.shows(f"the risk by 7 (years) is {model.predict(patient)[0]:.1%}. The subject had the event at 5.27.")
    curve = pd.read_csv(tab.download_chart("Its risk curve"))
    np.testing.assert_allclose(curve["risk of the event"], model.predict_risk(patient, curve["years"])[0], atol=1e-5)

    tab.edit_first_row(3)
    tab.shows("As edited, the risk by 7 (years) is")
    tab.settle()
    ends = pd.read_csv(tab.download_chart("Its risk curve")).groupby("series")["risk of the event"].last()
    assert abs(ends["As edited"] - ends["As recorded"]) > 0.01

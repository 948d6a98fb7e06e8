"""The positive class: its default, and choosing it."""

import json

import numpy as np
import pytest
from sklearn.metrics import f1_score

from core import IDATLabError, load_model, read_cohort
from core.cohort.positive import positive_code
from core.estimator.scikit_learn import fitted_model
from core.evaluation.comparison import evaluate
from core.evaluation.report import Request
from core.methods.factory import make_estimator


@pytest.mark.parametrize(
    ("classes", "first_share", "positive"),
    [
        (["case", "control"], 0.5, "case"),
        (["Case", "Control"], 0.9, "Case"),
        (["AD", "control"], 0.5, "AD"),
        (["dead", "survived"], 0.5, "dead"),
        (["diabetic", "non-diabetic"], 0.5, "diabetic"),
        (["Yes", "no"], 0.5, "Yes"),
        (["HIV+", "HIV-"], 0.5, "HIV+"),
        (["AD", "CN"], 0.5, "AD"),
        (["high", "low"], 0.9, "low"),
        (["0", "1"], 0.5, "1"),
        (["a", "b"], 0.1, "a"),
        (["a", "b"], 0.5, "b"),
    ],
)
def test_the_default(classes, first_share, positive):
    assert classes[positive_code(classes, np.array([first_share, 1 - first_share]))] == positive


@pytest.fixture(scope="module")
def study(clinic_frame):
    return clinic_frame.assign(outcome=clinic_frame["rare"].map({"event": "case", "none": "control"}))


@pytest.mark.slow
def test_the_choice_decides_whose_f1_is_given_and_changes_no_prediction(study):
    called = {}
    for chosen, positive in ((None, "case"), ("Control", "control")):
        result = evaluate(read_cohort(study, value="weight", covariate="age", positive=chosen), Request("summary"))
        test = result.held_out_predictions.query("model == 'summary'")
        expected = f1_score(test["outcome"], test["prediction"], pos_label=positive)
        assert result.report.scores["summary"]["F1"].value == pytest.approx(expected)
        called[positive] = list(test["prediction"])
    assert called["case"] == called["control"]


@pytest.mark.slow
def test_a_barely_rare_class_stays_positive_in_every_split(study):
    ids = study["id"].unique()[:106]
    frame = study[study["id"].isin(ids)]
    frame = frame.assign(outcome=np.where(frame["id"].isin(ids[:21]), "a", "b"))  # 19.8%, and 17 of 85 is 20%
    assert (
        evaluate(read_cohort(frame, value="weight"), Request("summary")).model.calibration.summary()["positive"] == "a"
    )


def test_a_score_against_other_classes_is_refused(study):
    cohort = read_cohort(study, value="weight")
    model = make_estimator("summary", kind="classification").fit(cohort)
    with pytest.raises(IDATLabError, match="predicts the classes 'case', 'control'"):
        model.score(cohort, np.linspace(0, 1, len(cohort)))


def test_the_command_saves_the_choice(idatlab, study, tmp_path):
    study.to_csv(tmp_path / "study.csv", index=False)
    fit = ("fit", tmp_path / "study.csv", "--value=weight", "--model=summary", "--out", tmp_path / "model")
    assert json.loads(idatlab(*fit)[1])["positive"] == "case"
    assert json.loads(idatlab(*fit, "--positive=control")[1])["positive"] == "control"
    assert fitted_model(load_model(tmp_path / "model")).calibration.summary()["positive"] == "control"


@pytest.mark.parametrize(("outcome", "message"), [("outcome", "Choose 'case' or 'control'"), ("three", "two classes")])
def test_a_class_that_cannot_be_positive_is_refused(study, outcome, message):
    with pytest.raises(IDATLabError, match=message):
        read_cohort(study, value="weight", outcome=outcome, positive="high")

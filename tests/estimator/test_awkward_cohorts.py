"""No method is wrecked by a scarce input, a rare or unknown category, or one wild cell."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core import load_model, read_cohort
from core.estimator.predictions import predict_file
from core.estimator.scikit_learn import fitted_model
from core.estimator.storage import model_to_bytes
from core.evaluation.comparison import evaluate
from core.evaluation.report import Request
from core.explain.summary import explain_file
from core.methods.factory import make_estimator

QUICK = {
    "idat": {"epochs": 8, "device": "cpu"},
    "auto": {"epochs": 2, "device": "cpu"},
    "linear": {"grid": 3},
    "boosting": {"grid": 2},
    **{name: {"grid": 3, "steps": 60, "device": "cpu"} for name in ("adafnn", "vt-nn", "sand-nn")},
    **{name: {} for name in ("summary", "mixed", "pace-linear", "pace-kernel", "pace-nn")},
}
SINGLE = [name for name in QUICK if name != "auto"]


def visits(n, seed, each=5):
    """The outcome is the subject's level, which the visits show, plus noise of sd 0.5."""
    rng = np.random.default_rng(seed)
    level = rng.normal(20, 3, n)
    subject = np.repeat(np.arange(n), each)
    return pd.DataFrame(
        {
            "id": subject,
            "time": rng.uniform(0, 365, n * each).round(1),
            "value": (level[subject] + rng.normal(0, 0.5, n * each)).round(2),
            "outcome": (level + rng.normal(0, 0.5, n))[subject],
        }
    )


def fitted(name, frame, **columns):
    cohort = read_cohort(frame, **columns)
    return make_estimator(name, kind=cohort.outcome_kind.name, **QUICK[name]).fit(cohort)


def rmse(model, frame, **columns):
    cohort = read_cohort(frame, **columns)
    return np.sqrt(np.mean((model.predict(cohort) - cohort.outcome) ** 2))


def with_lab(frame, subjects, spread, rng):
    """A second variable, of no use, measured once in each of the first subjects."""
    is_measured = (frame["id"] < subjects) & ~frame["id"].duplicated()
    return frame.assign(lab=np.where(is_measured, 100 + spread * rng.normal(size=len(frame)), np.nan))


@pytest.mark.slow
@pytest.mark.parametrize("name", QUICK)
def test_a_variable_measured_in_two_subjects_costs_nothing(name, without_cross_fitting):
    rng = np.random.default_rng(0)
    training = visits(80, 0)
    new = visits(60, 1)
    model = fitted(name, with_lab(training, 2, 12, rng), value=["value", "lab"])
    error = rmse(model, with_lab(new, 60, 12, rng), value=["value", "lab"])
    assert error < 1.3 * rmse(fitted(name, training), new)
    assert "too few training subjects have a value, or differ: 'lab'" in " ".join(fitted_model(model).notes)


def test_a_subject_with_nothing_but_a_scarce_variable_is_predicted_as_typical():
    training = with_lab(visits(80, 0), 2, 12, np.random.default_rng(0))
    table, _ = predict_file(
        fitted_model(fitted("summary", training, value=["value", "lab"])), b"id,time,value,lab\na,9,,95\n"
    )
    assert table["prediction"][0] == pytest.approx(training["outcome"].median(), abs=0.5)


def awkward_fit(name, seed, n, measured, spread, rare):
    """A model of a cohort with scarce, constant and rare inputs, and new subjects who differ in all of them."""
    rng = np.random.default_rng(seed)
    training = with_lab(visits(n, seed), measured, spread, rng)
    new = with_lab(visits(20, seed + 1), 20, 12, rng)
    training["site"] = np.where(training["id"] >= n - rare, "rare", "usual")
    training["dose"] = np.where(training["id"] >= rare, 5.0, np.nan)  # the same wherever it is known
    training["score"] = np.where(training["id"] < rare, 50 + 0.01 * training["id"], np.nan)
    new = new.assign(site=rng.choice(["rare", "usual", "unseen", ""], 20)[new["id"]], dose=40.0, score=70.0)
    columns = {"value": ["value", "lab"], "covariate": ["site", "dose", "score"]}
    return fitted(name, training, **columns), read_cohort(new, **columns)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["idat", "summary", "mixed", "linear", "boosting", "pace-linear", "pace-kernel"])
@pytest.mark.usefixtures("without_cross_fitting", "few_trees")
@settings(max_examples=12)
@given(
    seed=st.integers(0, 2**31),
    n=st.sampled_from([8, 20, 60]),
    measured=st.sampled_from([0, 1, 2, 3, 4, 6, 10, 12]),
    spread=st.sampled_from([0.0, 12.0]),
    rare=st.integers(1, 3),
)
def test_predictions_for_awkward_cohorts_stay_near_the_outcomes(name, seed, n, measured, spread, rare):
    model, new = awkward_fit(name, seed, n, measured, spread, rare)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # eight subjects may not span the outcomes
        predictions = model.predict(new)
    assert np.abs(predictions - 20).max() < 5 * 3


def test_a_fit_that_strays_despite_the_safeguards_warns():
    """Ten subjects are just enough for a variable to be used, and too few for a coefficient at each of its times."""
    model, new = awkward_fit("linear", seed=707, n=20, measured=10, spread=12.0, rare=2)
    with pytest.warns(UserWarning, match="far outside the training outcomes"):
        model.predict(new)


@pytest.mark.parametrize(("rare", "usual"), [("rare", "usual"), (1, 0)])
def test_one_subject_of_a_category_does_not_make_a_class_certain(rare, usual):
    training = visits(200, 0).assign(outcome=lambda frame: np.where(frame["outcome"] > 20, "high", "low"))
    borderline = (training.groupby("id")["value"].mean() - 20).abs().idxmin()
    training["site"] = np.where(training["id"] == borderline, rare, usual)
    table, _ = predict_file(
        fitted_model(fitted("summary", training, covariate="site")),
        f"id,time,value,site\na,9,20,{rare}\nb,9,20,{usual}\n".encode(),
    )
    assert table["p_high"][0] == pytest.approx(table["p_high"][1])


def with_diabetes(frame, share, blank=0.0):
    """Diabetes adds 6 to the outcome."""
    has_it = frame["id"] % 100 < 100 * share
    labels = np.where(frame["id"] % 7 < 7 * blank, None, np.where(has_it, "yes", "no"))
    return frame.assign(diabetes=labels, outcome=frame["outcome"] + 6 * has_it)


@pytest.mark.slow
@pytest.mark.parametrize("name", SINGLE)
@pytest.mark.parametrize("share", [0.06, 0.4])
def test_an_unknown_category_is_the_mix_of_the_known_ones(name, share, without_cross_fitting):
    model = fitted(name, with_diabetes(visits(100, 0), share), covariate="diabetes")
    new = visits(10, 1)

    def predicted(label):
        return predict_file(fitted_model(model), new.assign(diabetes=label))[0]["prediction"]

    mix = share * predicted("yes") + (1 - share) * predicted("no")
    np.testing.assert_allclose(predicted(None), mix, atol=1e-4)
    np.testing.assert_allclose(predicted("unheard of"), mix, atol=1e-4)


def test_two_unknown_categories_mix_the_probabilities_and_leave_other_subjects_alone(clinic_frame):
    frame = clinic_frame.assign(sex=np.where(clinic_frame["id"] < "060", "f", "m"))
    model = fitted("summary", frame, value="weight", outcome="three", covariate=["arm", "sex"])
    subjects = frame.groupby("id").first()
    shares = pd.crosstab(subjects["arm"], subjects["sex"], margins=True, normalize=True)
    known = [(arm, sex) for arm in "abc" for sex in "fm"]
    new = pd.DataFrame([*known, (None, None)], columns=["arm", "sex"]).assign(id=range(7), time=5, weight=70)
    probabilities = predict_file(fitted_model(model), new)[0].iloc[:, 2:].to_numpy()
    weights = [shares.loc[arm, "All"] * shares.loc["All", sex] for arm, sex in known]
    np.testing.assert_allclose(probabilities[6], weights @ probabilities[:6])
    np.testing.assert_allclose(probabilities[:6], predict_file(fitted_model(model), new[:6])[0].iloc[:, 2:])


@pytest.mark.parametrize("name", ["idat", "summary"])
def test_a_blank_that_training_often_had_is_a_category_of_its_own(name, without_cross_fitting):
    training = with_diabetes(visits(200, 0), 0.0, blank=0.25)
    training["outcome"] += 4 * training["diabetes"].isna()
    model = fitted(name, training, covariate="diabetes")
    new = visits(10, 1)
    blank, no, absent = (
        predict_file(fitted_model(model), frame)[0]["prediction"].mean()
        for frame in (new.assign(diabetes=None), new.assign(diabetes="no"), new)
    )
    assert blank - no == pytest.approx(4, abs=0.4)
    assert absent - no == pytest.approx(4 * 2 / 7, abs=0.2)


def test_a_dozen_blanks_that_say_nothing_are_still_the_mix():
    training = with_diabetes(visits(200, 0), 0.3)
    training.loc[training["id"] % 17 == 0, "diabetes"] = None
    model = fitted("summary", training, covariate="diabetes")
    new = visits(10, 1)
    share = (training["diabetes"].dropna() == "yes").mean()
    blank, yes, no = (
        predict_file(fitted_model(model), new.assign(diabetes=cell))[0]["prediction"] for cell in (None, "yes", "no")
    )
    np.testing.assert_allclose(blank, share * yes + (1 - share) * no)


@pytest.mark.slow
@pytest.mark.parametrize("linear_path", [True, False])
def test_a_category_has_the_same_effect_as_words_and_as_numbers(linear_path, without_cross_fitting):
    words = with_diabetes(visits(300, 0), 0.06)
    effects = []
    for frame in (words, words.assign(diabetes=1 * (words["diabetes"] == "yes"))):
        model = make_estimator("idat", linear_path=linear_path, device="cpu")
        model.fit(read_cohort(frame, covariate="diabetes"))
        effects.append(explain_file(fitted_model(model), frame)[0]["input_effect"]["diabetes"])
    # The mean distance of a 0 or 1 from its mean p is 2p(1 − p).
    np.testing.assert_allclose(effects, 6 * 2 * 0.06 * 0.94, atol=0.3)


def with_age_and_trend(n, seed):
    frame = visits(n, seed)
    age = np.random.default_rng(seed + 9).normal(50, 8, n)[frame["id"]]
    # A trend, so that it matters when a visit was.
    return frame.assign(value=frame["value"] + frame["time"] / 30, age=age, outcome=frame["outcome"] + age / 4)


@cache
def error_without_a_wild_cell(name):
    model = fitted(name, with_age_and_trend(100, 0), covariate="age")
    return rmse(model, with_age_and_trend(100, 1), covariate="age")


@pytest.mark.slow
@pytest.mark.parametrize("name", SINGLE)
@pytest.mark.parametrize("column", ["time", "value", "age"])
def test_one_wild_cell_costs_next_to_nothing(name, column, without_cross_fitting):
    slipped = with_age_and_trend(100, 0)
    slipped.loc[slipped["id"] == 3 if column == "age" else 17, column] *= 100
    model = fitted(name, slipped, covariate="age")
    assert rmse(model, with_age_and_trend(100, 1), covariate="age") < 1.25 * error_without_a_wild_cell(name)
    assert "wild" in fitted_model(model).notes[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", SINGLE)
def test_a_wild_outcome_is_fitted_as_the_highest_of_the_others(name, without_cross_fitting):
    clean = visits(100, 0)
    new = read_cohort(visits(20, 1))
    is_slip = clean["id"] == 3
    slipped = fitted(name, clean.assign(outcome=clean["outcome"].mask(is_slip, 100 * clean["outcome"])))
    at_the_edge = fitted(name, clean.assign(outcome=clean["outcome"].mask(is_slip, clean["outcome"][~is_slip].max())))
    np.testing.assert_allclose(slipped.predict(new), at_the_edge.predict(new))
    assert "the outcome was wild for '3'" in fitted_model(slipped).notes[0]


def test_a_slip_in_a_new_subject_is_pulled_in_and_other_units_are_not():
    training = visits(100, 0)
    model = load_model(model_to_bytes(fitted_model(fitted("summary", training))))
    highest = training["value"].max()
    file = f"id,time,value\nslip,1,20\nslip,2,2000\nedge,1,20\nedge,2,{highest}\nunits,1,2000\nunits,2,2000\n"
    table, notes = predict_file(fitted_model(model), file.encode())
    predicted = table.set_index("id")["prediction"]
    assert predicted["slip"] == predicted["edge"]
    assert predicted["units"] == pytest.approx(2000, rel=0.1)
    assert "The prediction for 1 subject ('units') is far outside the training outcomes" in " ".join(notes)
    assert "'value' is wild for subject 'slip'" in " ".join(notes)
    with (
        pytest.warns(UserWarning, match="'units'.* far outside"),
        pytest.warns(UserWarning, match="wild for subject 'slip'"),
    ):
        model.predict(read_cohort(file.encode()))


def test_a_slip_in_a_new_subjects_covariate_or_only_visit_is_pulled_in():
    training = visits(100, 0).assign(age=lambda frame: 30 + frame["id"] % 41)
    model = fitted("summary", training.assign(outcome=training["outcome"] + training["age"] / 4), covariate="age")
    highest = training["value"].max()
    file = f"id,time,value,age\na,1,20,5500\nb,1,20,70\nc,1,2000,50\nd,1,{highest},50\n"
    table, notes = predict_file(fitted_model(model), file.encode())
    a, b, c, d = table["prediction"]
    assert (a, c) == (b, d)
    assert "'age' is wild for subject 'a'" in " ".join(notes)


def test_a_small_group_on_a_far_higher_dose_is_taken_as_real():
    def cohort(seed):
        frame = visits(200, seed)
        dose = np.where(frame["id"] < 8, 100, frame["id"] % 3)
        return frame.assign(dose=dose, outcome=frame["outcome"] + dose)

    assert rmse(fitted("summary", cohort(0), covariate="dose"), cohort(1), covariate="dose") < 0.7


def test_a_wild_outcome_among_the_test_subjects_is_named_beside_the_result():
    frame = visits(100, 0)
    request = Request("summary")
    tested = evaluate(read_cohort(frame), request).report.test_ids[0]
    frame.loc[frame["id"] == int(tested), "outcome"] *= 100
    warnings = evaluate(read_cohort(frame), request).report.facts["warnings"]
    assert f"The outcome of 1 test subject ('{tested}') is far from all training outcomes" in " ".join(warnings)


def test_an_input_that_is_not_used_is_left_out_of_the_effects(without_cross_fitting):
    frame = with_diabetes(with_lab(visits(100, 0), 2, 12, np.random.default_rng(0)), 0.4)
    model = fitted("idat", frame, value=["value", "lab"], covariate="diabetes")
    effects = explain_file(fitted_model(model), frame)[0]["input_effect"]
    assert effects == {"diabetes": pytest.approx(6 * 2 * 0.4 * 0.6, abs=0.4)}


def test_an_older_model_says_that_it_mistreats_an_unknown_category(root):
    model = load_model(root / "tests/fixtures/format-1/summary-outcome.idat")
    notes = predict_file(fitted_model(model), b"id,time,weight,pressure,age,arm\na,1,70,120,50,\n")[1]
    assert "can be biased where 'arm' is unknown" in notes[-1]

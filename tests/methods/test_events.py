"""What every method for a time to an event must do, through its estimator and through the commands."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from clinic_data import COLUMNS, EVENT
from sklearn.model_selection import cross_val_score
from sksurv.metrics import concordance_index_censored
from sksurv.nonparametric import nelson_aalen_estimator
from statsmodels.duration.survfunc import SurvfuncRight

from core import IDATLabError, IDATRegressor, load_model, make_estimator, read_cohort, simulate
from core.methods.pretrained.head import link_of
from core.methods.pretrained.training import tuning
from core.methods.registry import METHODS

SETTINGS = {"idat": {"epochs": 3}, "idat-time-only": {"epochs": 3}, "idat-paper": {"epochs": 15}, "auto": {"epochs": 2}}
SUITED = ["mean", "summary", "mixed", "pace-linear", "idat-pretrained", *SETTINGS]
FLAGS = ["--value=weight", "--covariate=age", "--inputs=0:200", "--rule=event", "--of=status", "--event=died"]
FLAGS += ["--follow-up=end", "--later=200:500"]


def kaplan_meier(cohort, times):
    curve = SurvfuncRight(cohort.outcome["time"], cohort.outcome["event"])
    return np.array([1 - curve.surv_prob[curve.surv_times <= time].min(initial=1) for time in times])


@pytest.fixture(
    scope="module", params=[pytest.param(name, marks=[pytest.mark.slow] * (name in SETTINGS)) for name in SUITED]
)
def fitted(request, events):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuning, "_EPOCHS", 1)  # Auto fine-tunes in each of five folds
        patch.setattr(tuning, "_STEPS_PER_EPOCH", 3)
        return make_estimator(request.param, kind="survival", **SETTINGS.get(request.param, {})).fit(events)


def test_risk_curves_rise_from_zero_to_the_prediction_and_average_about_kaplan_meiers(fitted, events):
    times = np.linspace(200, 500, 13)
    curves = fitted.predict_risk(events, at=times)
    assert (curves[:, 0] == 0).all()
    assert (np.diff(curves) >= 0).all()
    np.testing.assert_allclose(curves[:, -1], fitted.predict(events))
    np.testing.assert_allclose(curves.mean(axis=0), kaplan_meier(events, times), atol=0.04)


def test_a_saved_model_gives_the_same_curves_whoever_else_is_predicted(fitted, events, tmp_path):
    fitted.save(tmp_path / "model.idat")
    curves = load_model(tmp_path / "model.idat").predict_risk(events[::-7], at=[310, 500])
    np.testing.assert_allclose(curves, fitted.predict_risk(events, at=[310, 500])[::-7], atol=1e-5)


def test_the_score_is_harrells_concordance_up_to_the_horizon(fitted, events):
    time = events.outcome["time"]
    is_event = events.outcome["event"] & (time <= 500)
    expected = concordance_index_censored(is_event, time.clip(max=500), fitted.predict(events), tied_tol=0)[0]
    assert fitted.score(events) == pytest.approx(expected)


def test_mean_is_kaplan_meier_at_any_time(events):
    times = [200, 209.9, 210, 333, 500]
    curves = make_estimator("mean", kind="survival").fit(events).predict_risk(events[:2], at=times)
    np.testing.assert_allclose(curves, [kaplan_meier(events, times)] * 2)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["summary", "mixed", "pace-linear", "idat-pretrained", "idat"])
def test_risks_are_near_the_truth_where_censoring_depends_on_the_inputs(name):
    """Kaplan–Meier is then biased, and so would be any model that was made to agree with it."""
    cohort = simulate("I", n=1_500, observed=0.2, censored=0)
    level = np.add.reduceat(cohort.values[:, 0], cohort.offsets[:-1]) / cohort.visit_counts
    leaving = 1 + np.random.default_rng(0).exponential(np.where(level > np.median(level), 0.3, 30))
    outcome = cohort.outcome.copy()
    outcome["event"] = outcome["time"] <= leaving
    outcome["time"] = np.minimum(outcome["time"], leaving)
    censored = replace(cohort, outcome=outcome)
    settings = {"epochs": 10} if name == "idat" else {}
    risks = make_estimator(name, kind="survival", **settings).fit(censored).predict(censored)
    assert kaplan_meier(censored, [2])[0] < cohort.bayes.mean() - 0.07
    assert risks.mean() == pytest.approx(cohort.bayes.mean(), abs=0.035)
    assert np.corrcoef(risks, cohort.bayes)[0, 1] > 0.9


@pytest.mark.slow
def test_fine_tuning_judges_its_epochs_by_the_brier_score(monkeypatch):
    monkeypatch.setattr(tuning, "_STEPS_PER_EPOCH", 2)
    cohort = simulate("II", n=200, censored=0.3)
    model = make_estimator("idat-pretrained", kind="survival", tune=True).fit(cohort)
    losses = [epoch["validation_loss"] for epoch in model._model.method.loss_history()]
    assert len(set(losses)) == 9
    assert 0.1 < min(losses) < 0.3


def test_fine_tuning_aims_at_the_martingale_residuals():
    target = simulate(n=200, censored=0.3).target()  # without ties, the baseline is Nelson and Aalen's
    time, event = target.values.T
    times, hazards = nelson_aalen_estimator(event == 1, time)
    expected = event - hazards[np.searchsorted(times, time)]
    np.testing.assert_allclose(link_of(target.kind).as_numbers(target)[:, 0], expected, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["idat", "idat-paper"])
def test_a_network_expects_as_many_events_as_its_subjects_had(name):
    cohort = simulate(n=200, censored=0.3)
    time, event = cohort.target().values.T
    risks = make_estimator(name, kind="survival", epochs=3).fit(cohort).predict_risk(cohort, at=time)
    assert -np.log1p(-np.diag(risks)).sum() == pytest.approx(event.sum(), rel=1e-3)


def test_a_score_needs_outcomes_of_the_models_kind(events):
    model = make_estimator("mean", kind="survival").fit(events)
    unknown = events.outcome.copy()
    unknown["time"] = np.nan
    with pytest.raises(IDATLabError, match="outcome"):
        model.score(events, unknown)
    with pytest.raises(IDATLabError, match="This outcome is a time to an event"):
        make_estimator("mean").fit(events, events.outcome["time"]).score(events, events.outcome)


def test_scikit_learn_can_cross_validate_it(events):
    assert cross_val_score(make_estimator("summary", kind="survival"), events, events.outcome, cv=3).mean() > 0.65


def test_a_model_converts_a_cohorts_times_and_skips_those_who_are_not_at_risk(events_frame):
    weeks = EVENT | {"convert": "days-to-weeks", "inputs": (0, 30), "later": (30, 70)}
    in_weeks = read_cohort(events_frame, **COLUMNS, **weeks)
    model = make_estimator("summary", kind="survival").fit(in_weeks)
    earlier = read_cohort(events_frame, **COLUMNS, **(EVENT | {"inputs": (0, 100), "later": (100, 490)}))
    with pytest.warns(UserWarning, match="whose follow-up had ended by the landmark, 30"):
        risks = model.predict(earlier)
    np.testing.assert_array_equal(np.isnan(risks), earlier.outcome["time"] <= 210)

    in_days = read_cohort(events_frame, **COLUMNS, **(EVENT | {"inputs": (0, 210), "later": (210, 490)}))
    assert model.score(in_days) == pytest.approx(model.score(in_weeks))


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {*SUITED, "bayes"}))
def test_every_other_method_is_refused_with_the_reason(name):
    with pytest.raises(IDATLabError, match=r"cannot predict a time to an event, since .* censoring"):
        make_estimator(name, kind="survival")


def test_an_estimator_of_the_wrong_kind_is_refused(events):
    with pytest.raises(IDATLabError, match='kind="survival"'):
        IDATRegressor().fit(events)
    with pytest.raises(IDATLabError, match="no time to an event"):
        make_estimator("mean", kind="survival").fit(simulate(n=20))


# The commands


@pytest.fixture
def file(events_frame, tmp_path):
    events_frame.to_csv(tmp_path / "visits.csv", index=False)
    return tmp_path / "visits.csv"


@pytest.fixture
def saved(idatlab, file, tmp_path):
    status, _, _ = idatlab("fit", file, *FLAGS, "--model=summary", "--out", tmp_path / "model.idat")
    assert status == 0
    return tmp_path / "model.idat"


def table(out):
    return pd.read_csv(io.StringIO(out), dtype={"id": str})


def test_predict_gives_the_risks_of_those_at_risk(idatlab, saved, file, events):
    risks = table(idatlab("predict", saved, file, "--at", "300,450.5")[1])
    assert list(risks) == ["id", "time", "risk"]
    assert risks["id"].tolist() == events.ids.repeat(2).tolist()
    np.testing.assert_allclose(risks["risk"], load_model(saved).predict_risk(events, at=[300, 450.5]).ravel())
    assert set(table(idatlab("predict", saved, file)[1])["time"]) == {500}


def test_new_subjects_need_no_follow_up(idatlab, saved, tmp_path):
    (tmp_path / "new.csv").write_text("id,time,weight,age\na,0,70,50\n")
    _, without_column, notes = idatlab("predict", saved, tmp_path / "new.csv")
    assert "every subject is taken to be at risk at the landmark, 200" in notes

    (tmp_path / "new.csv").write_text("id,time,weight,age,end\na,0,70,50,\nb,0,70,50,120\n")
    _, with_blank, notes = idatlab("predict", saved, tmp_path / "new.csv")
    assert with_blank == without_column
    assert "ended by the landmark, 200: 1 subject ('b')" in notes


def test_the_output_of_read_is_predicted_and_scored_as_its_file_is(idatlab, saved, file, tmp_path):
    (tmp_path / "read.csv").write_text(idatlab("read", file, *FLAGS)[1])
    for command in ("predict", "score"):
        pd.testing.assert_frame_equal(
            table(idatlab(command, saved, tmp_path / "read.csv")[1]), table(idatlab(command, saved, file)[1])
        )


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ("100", "from its landmark, 200, to its horizon, 500"),
        ("501", "501 is outside"),
        ("soon", "as numbers"),
        ("nan", "outside"),
    ],
)
def test_a_bad_time_is_refused(idatlab, saved, file, times, message):
    status, out, notes = idatlab("predict", saved, file, "--at", times)
    assert (status, out) == (2, "")
    assert message in notes


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--later=200:2000", "The horizon, 2000, is past the last follow-up, 870"),
        ("--later=200:205", "no events in (200, 205]"),
        ("--model=boosting", "Boosting cannot predict a time to an event"),
    ],
)
def test_what_cannot_be_fitted_is_refused_and_saves_nothing(idatlab, file, tmp_path, flag, message):
    status, _, notes = idatlab("fit", file, *FLAGS, "--model=summary", flag, "--out", tmp_path / "model.idat")
    assert status == 2
    assert message in notes.splitlines()[-1]
    assert not (tmp_path / "model.idat").exists()

"""Planned visits, against exhaustive search, scikit-learn, and cohorts whose best schedule is known."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict

from core import IDATLabError, simulate
from core.cohort.cohort import cohort_from_array, with_values
from core.reading.assembly.cohort_builder import build_cohort
from core.reading.examples import EXAMPLES, example_table
from core.simulation.cases import TIMES
from core.studies.planning import sentences
from core.studies.planning.pilot import candidate_times, pilot_subjects, tabulate
from core.studies.planning.schedules import Regression, even_schedule
from core.studies.planning.visit_plan import Planner


def walks(n=400, n_times=12, seed=0):
    """Subjects × times of random walks, and a source of further random numbers."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, n_times)).cumsum(axis=1), rng


def with_outcome(values, outcome, **others):
    return replace(cohort_from_array(values), outcome=outcome, **others)


def planner_of(cohort):
    return Planner(tabulate(pilot_subjects(cohort)))


@pytest.fixture(scope="module")
def two_times():
    """A complete pilot whose outcome is the change from time 3 to time 8, with noise of sd 0.5."""
    values, rng = walks()
    return values, values[:, 8] - values[:, 3] + 0.5 * rng.normal(size=len(values))


def test_the_times_that_decide_the_outcome_are_found_and_judged_as_scikit_learn_would(two_times):
    values, outcome = two_times
    plan = planner_of(with_outcome(values, outcome)).plan(2, own_times=[1, 6.2, 10])
    assert plan.planned.times == [3, 8]
    assert plan.times_by_fold == [[3, 8]] * 5
    assert plan.even.times == [0, 11]
    assert plan.own.times == [1, 6, 10]
    assert "moved to the nearest candidates: 1, 6, 10" in plan.notes[0]
    for judged in (plan.planned, plan.even, plan.own, plan.all_visits):
        predicted = cross_val_predict(LinearRegression(), values[:, np.array(judged.times, int)], outcome, cv=5)
        assert judged.error.value == pytest.approx(np.sqrt(np.mean((predicted - outcome) ** 2)), rel=0.02)
    assert "clearly better than even spacing" in sentences.headline(plan, "time")
    assert "With 2 planned visits" in sentences.evidence(plan)
    assert sentences.cautions(plan) == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_search_comes_close_to_the_best_of_all_schedules(seed):
    values, rng = walks(seed=seed)
    outcome = values @ rng.normal(size=12) + 0.01 * rng.normal(size=400)
    regression = Regression.fit(tabulate(with_outcome(values, outcome)), np.ones(400, dtype=bool))

    def explained(schedule):
        return LinearRegression().fit(values[:, schedule], outcome).score(values[:, schedule], outcome)

    best = max(explained(list(schedule)) for schedule in combinations(range(12), 3))
    assert explained(regression.best_schedule(3)) > 0.97 * best


@pytest.mark.slow
def test_the_search_does_not_flatter_the_error():
    """Among 60 useless times, some fit the pilot's noise. Judged on other subjects, they must not help."""
    rng = np.random.default_rng(0)
    ratios = []
    for _ in range(5):
        values = rng.normal(size=(80, 61))
        plan = planner_of(with_outcome(values, 3 * values[:, 0] + rng.normal(size=80))).plan(10)
        ratios.append(plan.planned.error.value / plan.planned_by_count[1].error.value)
    assert np.mean(ratios) > 1


def test_what_a_covariate_already_tells_needs_no_visit(two_times):
    values, outcome = two_times
    plan = planner_of(with_outcome(values, outcome, covariates={"at three": values[:, 3]})).plan(1)
    assert plan.planned.times == [8]
    assert plan.planned.error.value == pytest.approx(0.5, rel=0.1)


def test_a_visit_measures_every_variable():
    first, rng = walks()
    second, _ = walks(seed=1)
    cohort = with_outcome(first, first[:, 2] + second[:, 9] + 0.1 * rng.normal(size=400))
    both = replace(cohort, values=np.column_stack([first.ravel(), 1_000 * second.ravel()]), variables=("a", "b"))
    assert planner_of(both).plan(2).planned.times == [2, 9]


def test_classes_are_planned_by_the_brier_score(two_times):
    values, outcome = two_times
    plan = planner_of(with_outcome(values, np.where(outcome > 1, "high", "low").astype(object))).plan(2)
    share = np.mean(outcome > 1)
    assert plan.metric == "Brier score"
    assert plan.planned.times == [3, 8]
    assert plan.no_visits.error.value == pytest.approx(share * (1 - share), rel=0.01)


def test_an_events_brier_score_is_not_inflated_by_censoring():
    cohort = simulate(n=1_500, observed=1, censored=0.6, seed=2)
    risk = cohort.bayes.mean()
    assert planner_of(cohort).plan(2).no_visits.error.value == pytest.approx(risk * (1 - risk), rel=0.04)


@pytest.mark.slow
def test_a_sparse_pilot_predicts_the_error_of_a_study_that_follows_its_plan():
    plan = planner_of(simulate(n=600, seed=3)).plan(3)
    study = simulate(n=3_000, observed=1, seed=4)
    visits = study.values.reshape(3_000, -1)[:, np.isin(TIMES, plan.planned.times)]
    predicted = cross_val_predict(LinearRegression(), visits, study.outcome)
    assert plan.planned.error.value == pytest.approx(np.sqrt(np.mean((predicted - study.outcome) ** 2)), rel=0.15)
    assert "10.0 visits a subject for 101 candidate times" in sentences.cautions(plan)[0]
    assert "rests on the curve model" in sentences.cautions(plan)[0]
    assert "0.00" not in sentences.evidence(plan)


def test_a_value_that_was_measured_is_kept_when_others_are_missing(two_times):
    values, outcome = two_times
    cohort = with_outcome(values, outcome)
    is_missed = np.random.default_rng(1).random(cohort.values.shape) < 0.05
    pilot = tabulate(with_values(cohort, np.where(is_missed, np.nan, cohort.values)))
    is_seen = ~is_missed.reshape(values.shape)[:, 5]
    assert pilot.measured_share == pytest.approx(1 - is_missed.mean())
    assert np.corrcoef(pilot.inputs[is_seen, 5], values[is_seen, 5])[0, 1] == pytest.approx(1)


def test_irregular_visits_get_round_candidate_times():
    cohort = simulate(n=100)
    jitter = np.random.default_rng(0).uniform(0, 0.009, len(cohort.times))
    assert candidate_times(replace(cohort, times=3 * (cohort.times + jitter))).tolist() == [
        k / 10 for k in range(1, 31)
    ]


def test_even_spacing_takes_distinct_times_from_uneven_candidates():
    times = np.array([0, 1, 2, 3, 52.0])
    assert even_schedule(times, 4) == [0, 2, 3, 4]
    assert even_schedule(times, 1) == [3]


@pytest.mark.parametrize(
    ("n_visits", "own", "message"),
    [(13, [], "only 12 times to choose from"), (0, [], "from 1 to 12"), (2, [3, 40], "nothing of the time 40")],
)
def test_visits_that_the_pilot_cannot_give_are_refused(two_times, n_visits, own, message):
    with pytest.raises(IDATLabError, match=message):
        planner_of(with_outcome(*two_times)).plan(n_visits, own)


def test_a_small_pilot_is_refused(two_times):
    with pytest.raises(IDATLabError, match="too small to plan from: it has 29 subjects"):
        pilot_subjects(with_outcome(*two_times)[:29])


@pytest.mark.parametrize("seed", range(5))
def test_an_outcome_that_the_curves_do_not_predict_gets_no_schedule(seed):
    values, rng = walks(seed=seed)
    with pytest.raises(IDATLabError, match="no schedule can be recommended"):
        planner_of(with_outcome(values, rng.normal(size=400)))


def test_an_outcome_that_only_a_covariate_predicts_gets_no_schedule():
    values, rng = walks()
    age = rng.normal(size=400)
    with pytest.raises(IDATLabError, match="better than the covariates alone"):
        planner_of(with_outcome(values, age + 0.3 * rng.normal(size=400), covariates={"age": age}))


def test_a_variable_counts_only_at_times_when_the_pilot_measured_it():
    rng = np.random.default_rng(0)
    level = rng.normal(size=(300, 1))
    marker = np.where(np.arange(6) < 3, level + rng.normal(size=(300, 6)), np.nan)
    cohort = with_outcome(rng.normal(size=(300, 6)), level[:, 0] + 0.1 * rng.normal(size=300))
    both = replace(cohort, values=np.column_stack([cohort.values, marker.ravel()]), variables=("other", "marker"))
    plan = planner_of(both).plan(3)
    assert plan.planned.times == [0, 1, 2]
    assert plan.all_visits.error.value == pytest.approx(np.sqrt(1 / 4 + 0.01), rel=0.1)
    assert "never measured 'marker' near 3 candidate times" in plan.notes[0]


def test_schedules_that_tell_the_same_are_not_ranked():
    rng = np.random.default_rng(0)
    level = rng.normal(size=(200, 1))
    is_seen = rng.random((200, 20)).argsort(axis=1) < 4
    plan = planner_of(with_outcome(np.where(is_seen, level, np.nan), level[:, 0] + rng.normal(size=200))).plan(2)
    assert "practically the same as even spacing" in sentences.headline(plan, "time")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bilirubin", "wages"])
def test_on_irregular_real_visits_more_of_them_never_predict_much_worse(rdata, name):
    planner = planner_of(build_cohort(example_table(name), EXAMPLES[name].recipe)[0])
    plan = planner.plan(3)
    schedules = [plan.no_visits, *plan.planned_by_count.values(), plan.all_visits]
    errors = np.array([judged.error.value for judged in schedules])
    assert (errors[1:] < 1.03 * errors[:-1]).all()
    assert errors[-1] > 0.7 * plan.pilot_error.value


def test_planned_visits_are_no_closer_than_the_pilots_were():
    """The outcome is each line's last value, and the pilot's visits are at least 0.8 apart."""
    rng = np.random.default_rng(0)
    times = np.arange(5) + rng.uniform(0, 0.2, (300, 5)) + rng.uniform(0, 0.8, (300, 1))
    level, slope = rng.normal(size=(2, 300, 1))
    cohort = with_outcome(level + slope * times + rng.normal(size=(300, 5)), (level + 5 * slope)[:, 0])
    planned = planner_of(replace(cohort, times=times.ravel())).plan(3).planned.times
    assert planned[-1] > 4.5
    assert np.diff(planned).min() >= 0.8

"""A fitted model on another cohort: by ``idatlab score``, and by ``validate``."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from clinic_data import COLUMNS
from sklearn import metrics

from core import IDATLabError, make_estimator, read_cohort, simulate, validate
from core.evaluation.external import External
from core.methods.loading import load_cohort_model


@pytest.fixture
def halves(clinic_frame):
    is_first = clinic_frame["id"].isin(clinic_frame["id"].unique()[:160])
    return clinic_frame[is_first], clinic_frame[~is_first]


@pytest.fixture
def score(halves, idatlab, tmp_path):
    """Fits a model to the first half, and returns it with what ``idatlab score`` gives for a table."""

    def run(table, *flags, outcome="outcome", **task):
        cohort = read_cohort(halves[0], outcome=outcome, **COLUMNS, **task)
        model = make_estimator("summary", kind=cohort.outcome_kind.name).fit(cohort)
        model.save(tmp_path / "model.idat")
        table.to_csv(tmp_path / "other.csv", index=False)
        status, out, notes = idatlab("score", tmp_path / "model.idat", tmp_path / "other.csv", *flags)
        return model, pd.read_csv(io.StringIO(out)) if status == 0 else None, notes

    return run


def test_the_command_and_python_give_scikit_learns_scores(halves, score):
    model, scores, notes = score(halves[1], "--level=0.8", "--by=arm")
    other = read_cohort(halves[1], **COLUMNS)
    lower, upper = model.predict_interval(other, level=0.8).T
    overall = scores.query("subgroup == 'all'").set_index("metric")["value"]
    assert overall["mse"] == pytest.approx(metrics.mean_squared_error(other.outcome, model.predict(other)))
    assert overall["coverage"] == pytest.approx(np.mean((lower <= other.outcome) & (other.outcome <= upper)))
    pd.testing.assert_frame_equal(validate(other, model, level=0.8, by="arm"), scores, check_dtype=False)
    assert "other units" not in notes


def test_the_models_own_task_defines_the_outcome_also_in_python_and_in_a_download(halves, score):
    task = {"convert": "months-to-years", "rule": "last", "of": "weight"}
    middle = halves[0]["time"].median() / 12
    task |= {"inputs": (0, middle), "later": (middle, 1e6)}
    model, scores, _ = score(halves[1], outcome=None, **task)
    prepared = read_cohort(halves[1], **COLUMNS, **task)
    pd.testing.assert_frame_equal(validate(prepared, model), scores, check_dtype=False)
    pd.testing.assert_frame_equal(validate(read_cohort(halves[1], **COLUMNS), model), scores, check_dtype=False)
    pd.testing.assert_frame_equal(score(prepared.to_frame(), outcome=None, **task)[1], scores)


@pytest.mark.slow
def test_a_download_with_a_grouping_of_its_own_is_still_a_download(halves, score):
    task = {"convert": "days-to-years"}
    other = halves[1].assign(centre=halves[1]["id"].astype(int) % 15)
    _, expected, _ = score(other, "--by=centre", "--categorical=centre", **task)
    assert set(expected["subgroup"]) == {"all", *map(str, range(15))}
    download = read_cohort(other, **COLUMNS, **task, grouping="centre").to_frame()
    pd.testing.assert_frame_equal(score(download, "--by=centre", "--categorical=centre", **task)[1], expected)
    assert "no column 'ward' for subgroups" in score(download, "--by=ward", **task)[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("in_months", "own_task"),
    [(False, {"log": "weight"}), (False, {"convert": "days-to-years"}), (True, {"convert": "months-to-years"})],
)
def test_a_cohort_that_has_part_of_the_models_task_gets_the_rest(halves, in_months, own_task):
    first, other = (half.assign(outcome=half["outcome"] + 10) for half in halves)
    task = {"convert": "days-to-years", "log": "weight", "log_outcome": True}
    model = make_estimator("mixed").fit(read_cohort(first, **COLUMNS, **task))
    prepared = read_cohort(other, **COLUMNS, **task)
    expected = metrics.mean_squared_error(prepared.outcome, model.predict(prepared))
    if in_months:
        other = other.assign(time=other["time"] * 12 / 365.25)
    scores = validate(read_cohort(other, **COLUMNS, **own_task), model).set_index("metric")
    assert scores.loc["mse", "value"] == pytest.approx(expected)


def test_an_outcome_from_another_rule_is_refused(halves):
    task = {"rule": "mean", "of": "weight", "inputs": (0, 200), "later": (200, 400)}
    model = make_estimator("summary").fit(read_cohort(halves[0], **COLUMNS, **task))
    other = read_cohort(halves[1], **COLUMNS, **task | {"rule": "last", "later": (250, 400)})
    with pytest.raises(IDATLabError, match=r"is not the model's.*'rule' and 'later'"):
        validate(other, model)


@pytest.mark.slow
def test_classes_may_differ_in_letter_case_and_one_may_be_absent(halves, score):
    _, expected, _ = score(halves[1], outcome="two")
    pd.testing.assert_frame_equal(score(halves[1].assign(two=halves[1]["two"].str.upper()), outcome="two")[1], expected)
    _, of_one_class, _ = score(halves[1].query("two == 'low'"), outcome="two")
    assert set(expected["metric"]) - set(of_one_class["metric"]) >= {"auc", "calibration_slope"}
    assert "log_loss" in set(of_one_class["metric"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "outcome", "message"),
    [
        (
            lambda table: table.drop(columns="outcome"),
            "outcome",
            "no outcomes to score the model against: it lacks 'outcome'",
        ),
        (
            lambda table: table.assign(outcome=np.nan),
            "outcome",
            "Too few subjects have an outcome to score the model: 0 of",
        ),
        (lambda table: table.replace({"two": {"low": "lo"}}), "two", "has 'lo', but the model was fitted only to"),
    ],
)
def test_a_file_without_usable_outcomes_is_refused(halves, score, change, outcome, message):
    _, scores, notes = score(change(halves[1]), outcome=outcome)
    assert scores is None
    assert message in notes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "factor", "name"),
    [
        ("weight", 2.2, "'weight'"),
        ("time", 7, "Time"),
        ("time", 1 / 12, "Time"),
        ("age", 12, "'age'"),
        ("outcome", 10, "'outcome'"),
    ],
)
def test_another_unit_is_named(halves, score, column, factor, name):
    *_, notes = score(halves[1].assign(**{column: factor * halves[1][column]}))
    assert f"{name} may be in other units" in notes
    assert notes.count("may be in other units") == 1


def test_a_recoded_covariate_is_the_largest_difference_and_is_named_once(halves, score):
    notes = score(halves[1].assign(arm="arm " + halves[1]["arm"]))[2]
    largest = notes.partition("in standard deviations: ")[2]
    assert largest.startswith("arm: ")
    assert largest.count("arm: ") == 1


def test_the_training_cohort_itself_is_recognised(halves, score):
    assert "the subjects that the model was fitted to" in score(halves[0])[2]


def test_the_standardised_difference_by_hand(tmp_path):
    first = replace(simulate(n=60), covariates={"age": np.arange(60.0)})
    second = replace(simulate(n=30, seed=1), covariates={"age": 20 + 2 * np.arange(30.0)})
    make_estimator("mean").fit(first).save(tmp_path / "model.idat")
    external = External.of(load_cohort_model(tmp_path / "model.idat", "cpu"), second, level=0.9)
    (age,) = [difference for difference in external.differences if difference.label == "age"]
    assert age.standardised == pytest.approx((49 - 29.5) / np.sqrt(((60**2 - 1) / 12 + 4 * (30**2 - 1) / 12) / 2))


def test_a_model_of_format_1_is_scored_with_its_own_intervals(root, clinic_frame, idatlab, tmp_path):
    clinic_frame.to_csv(tmp_path / "clinic.csv", index=False)
    status, out, notes = idatlab(
        "score", root / "tests/fixtures/format-1/summary-outcome.idat", tmp_path / "clinic.csv"
    )
    width = pd.read_csv(io.StringIO(out)).set_index("metric").loc["interval_width", "value"]
    saved = pd.read_csv(root / "tests/fixtures/format-1/summary-outcome.csv")
    assert status == 0
    assert width == pytest.approx((saved["upper"] - saved["lower"]).mean())
    assert "does not describe its training cohort" in notes


def test_a_fitted_model_takes_no_folds():
    cohort = simulate(n=20)
    with pytest.raises(IDATLabError, match="scored as it is"):
        validate(cohort, make_estimator("mean").fit(cohort), folds=3)

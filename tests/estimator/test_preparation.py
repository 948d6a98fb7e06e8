"""A model applies its own task, in Python as on the command line, and only once."""

import io

import numpy as np
import pandas as pd
import pytest
from reading_steps import read_table
from sklearn.metrics import r2_score

from core import IDATLabError, load_model, read_cohort
from core.cohort.recipe import Columns, Recipe, Task
from core.estimator.scikit_learn import fitted_model
from core.methods.factory import make_estimator
from core.reading.assembly.cohort_builder import build_cohort

LATER = {"time_conversion": "days to years", "window": (0, 1), "variable": "bili", "later": (1, 3)}
TASKS = {
    "converted": Task(time_conversion="days to years"),
    "window": Task(window=(0, 400)),
    "logged outcome": Task(log_outcome=True),
    "logged": Task(window=(0, 400), log_inputs=("bili",), log_outcome=True),
    "later mean": Task(**LATER, rule="mean"),
    "later logged": Task(**LATER, rule="last", log_inputs=("bili",), log_outcome=True),
    "later classes": Task(**LATER, rule="above", threshold=3.0),
}
COLUMNS = {"time": "day", "value": "bili", "covariate": "age"}


@pytest.fixture(scope="module")
def frame():
    """Subject 0's age is first recorded after every window."""
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(80), 6)
    day = np.tile([0, 150, 300, 500, 750, 1000], 80) + rng.integers(0, 40, len(subject))
    level = rng.normal(1, 0.4, 80)[subject]
    slope = rng.normal(0, 0.4, 80)[subject]
    age = rng.normal(50, 5, 80)[subject]
    bili = np.exp(level + slope * day / 1000 + rng.normal(0, 0.1, len(subject)))
    age = np.where((subject == 0) & (day < 450), np.nan, age)
    return pd.DataFrame({"id": subject, "day": day, "bili": bili, "age": age, "outcome": np.exp(level)})


def saved(frame, task, path, name="pace-linear", time="day"):
    columns = Columns("id", time, ("bili",), "outcome" if task.rule == "column" else None, ("age",))
    cohort = build_cohort(read_table(frame), Recipe(columns, task))[0]
    make_estimator(name, kind=cohort.outcome_kind.name, **({"epochs": 2} if name == "idat" else {})).fit(cohort).save(
        path
    )
    return load_model(path), cohort


def numbers(model, cohort):
    return model.predict_proba(cohort)[:, -1] if hasattr(model, "classes_") else model.predict_interval(cohort)[:, -1]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "time"), [("idat", "day"), ("pace-linear", "day"), ("pace-linear", "time")])
@pytest.mark.parametrize("task", TASKS)
def test_a_raw_a_prepared_and_a_downloaded_cohort_give_what_the_command_gives(
    idatlab, frame, tmp_path, task, name, time
):
    def by_command(file):
        return pd.read_csv(io.StringIO(idatlab("predict", tmp_path / "model", tmp_path / file)[1])).iloc[:, -1]

    frame = frame.rename(columns={"day": time})
    model, prepared = saved(frame, TASKS[task], tmp_path / "model", name, time)
    frame.to_csv(tmp_path / "raw.csv", index=False)
    prepared.to_frame().to_csv(tmp_path / "download.csv", index=False)
    expected = by_command("raw.csv")
    np.testing.assert_allclose(by_command("download.csv"), expected, rtol=1e-6)

    raw = read_cohort(tmp_path / "raw.csv", **COLUMNS | {"time": time})
    download = read_cohort(tmp_path / "download.csv", value=prepared.variables, covariate="age")
    predicted = model.predict(prepared)
    score = (
        np.mean(predicted == prepared.outcome)
        if prepared.outcome_kind.name == "classification"
        else r2_score(prepared.outcome, predicted)
    )
    for cohort in (raw, prepared, download):
        np.testing.assert_allclose(numbers(model, cohort), expected, rtol=1e-6)
        assert model.score(cohort) == pytest.approx(score)
    assert model.score(raw, prepared.outcome) == pytest.approx(score)


def test_the_download_of_a_wide_file_is_not_converted_again(frame):
    wide = frame.assign(visit="bili_" + (frame.index % 6 * 200).astype(str))
    wide = wide.pivot(index=["id", "outcome"], columns="visit", values="bili").reset_index()
    recipe = Recipe(Columns("id", None, ("bili",), "outcome", wide=True), TASKS["converted"])
    prepared = build_cohort(read_table(wide), recipe)[0]
    model = make_estimator("pace-linear").fit(prepared)
    np.testing.assert_allclose(model.predict(read_cohort(prepared.to_frame(), value="bili")), model.predict(prepared))


def test_a_new_subjects_first_months_are_not_taken_for_years(idatlab, frame, tmp_path):
    frame = frame.assign(day=frame["day"] / 30).rename(columns={"day": "time"})
    model, _ = saved(frame, Task(time_conversion="months to years"), tmp_path / "model", time="time")
    new = pd.DataFrame({"id": "a", "time": [0, 3], "bili": [2, 4], "age": 50, "outcome": None})
    new.to_csv(tmp_path / "new.csv", index=False)
    converted = build_cohort(read_table(new), fitted_model(model).schema.recipe.inputs_only())[0]
    assert list(converted.times) == [0, 0.25]
    by_command = pd.read_csv(io.StringIO(idatlab("predict", tmp_path / "model", tmp_path / "new.csv")[1]))
    np.testing.assert_allclose(by_command["prediction"], model.predict(converted))
    np.testing.assert_allclose(model.predict(read_cohort(new, value="bili", covariate="age")), model.predict(converted))


def test_a_cohort_that_was_read_without_the_models_covariate_is_pointed_out(frame, tmp_path):
    model, _ = saved(frame, TASKS["window"], tmp_path / "model")
    with pytest.warns(UserWarning, match=r"pass covariate=\['age'\]"):
        model.predict(read_cohort(frame, time="day", value="bili"))


@pytest.mark.parametrize("task", ["later mean", "later classes"])
def test_a_subject_with_no_visit_in_the_window_is_named_and_not_predicted(frame, tmp_path, task):
    model, prepared = saved(frame, TASKS[task], tmp_path / "model")
    raw = read_cohort(frame[(frame["id"] != 5) | (frame["day"] > 400)], **COLUMNS)
    with pytest.warns(UserWarning, match=r"No prediction for 1 subject with no measured visit in \[0, 1\]: '5'"):
        predicted = model.predict(raw)
        score = model.score(raw)
    assert list(raw.ids[pd.isna(predicted)]) == ["5"]
    assert score == pytest.approx(model.score(prepared[prepared.ids != "5"]))
    with pytest.raises(IDATLabError, match="No subject has a measured visit"):
        model.predict(read_cohort(frame[frame["day"] > 400], **COLUMNS))


def test_a_zero_in_a_logged_variable_is_named_and_the_rest_is_predicted(idatlab, frame, tmp_path):
    model, _ = saved(frame, TASKS["later logged"], tmp_path / "model")
    zeros = frame.copy()
    zeros.loc[[7, 10], "bili"] = 0  # the second lies after the window
    zeros.to_csv(tmp_path / "zeros.csv", index=False)
    status, output, notes = idatlab("predict", tmp_path / "model", tmp_path / "zeros.csv")
    assert status == 0
    assert "1 value of zero or less: '0.0' in 'bili', row 9." in notes
    expected = model.predict(read_cohort(frame.drop(index=7), **COLUMNS))
    np.testing.assert_allclose(pd.read_csv(io.StringIO(output))["prediction"], expected)
    with pytest.warns(UserWarning, match="1 value of zero or less, of '1'"):
        np.testing.assert_allclose(model.predict(read_cohort(zeros, **COLUMNS)), expected)


def test_in_training_a_zero_without_a_logarithm_is_refused_with_its_row_and_a_choice(frame, tmp_path):
    zeros = frame.copy()
    zeros.loc[7, "bili"] = 0
    with pytest.raises(IDATLabError, match="'0' in 'bili', row 8") as refusal:
        saved(zeros, TASKS["logged"], tmp_path / "model")
    assert [choice.value for choice in refusal.value.choices] == ["bili=0"]


def test_the_training_files_codes_for_missing_apply_and_its_choice_of_rows_is_pointed_out(frame):
    coded = frame.assign(bili=frame["bili"].mask(frame.index % 5 == 0, -9), site="a")
    training = read_cohort(coded, missing=-9, only="site=a", **COLUMNS)
    model = make_estimator("summary").fit(training)
    with pytest.warns(UserWarning, match="was read with 'only'"):
        np.testing.assert_allclose(model.predict(read_cohort(coded, **COLUMNS)), model.predict(training))

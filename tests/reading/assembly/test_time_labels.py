"""Any label of a visit can be a time, and a model reads new files by the same times."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from reading_steps import read_new_subjects

from core import IDATLabError, make_estimator, read_cohort
from core.cohort.recipe import Recipe
from core.estimator.predictions import predict_file
from core.methods.loading import load_cohort_model
from core.reading.reader import Reading
from core.support.errors import Doubt, Undecided
from core.support.records import from_json

pytestmark = pytest.mark.reader


def visits(*labels, **columns):
    """One subject, whose values count the labels from 0."""
    return pd.DataFrame({"id": 1, "time": labels, "value": range(len(labels)), **columns})


def times_by_row(cohort):
    return dict(zip(cohort.values[:, 0].astype(int).tolist(), cohort.times.tolist(), strict=True))


def stored_recipe(frame, **options):
    return from_json(Recipe, read_cohort(frame, **options).recipe.to_json())


def doubts(cohort):
    return " ".join(note for note in cohort.notes if isinstance(note, Doubt))


@pytest.mark.parametrize(
    ("labels", "time_of", "times"),
    [
        (["baseline_arm_1", "3_months_arm_1", "12_months_arm_2"], {}, {0: 0, 1: 3, 2: 12}),
        (["Baseline (Arm 1: Drug)", "Month 3 (Arm 1: Drug)"], {}, {0: 0, 1: 3}),
        (["Screening", "Week 4", "End"], {"screening": -2, "End": 52.5}, {0: -2, 1: 4, 2: 52.5}),
        (["Screening", "Week 4", "Unscheduled"], {"Screening": -2, "Unscheduled": None}, {0: -2, 1: 4}),
        (
            ["screening_arm_1", "screening_arm_2 ", "week_4_arm_1"],
            ["screening_arm_1=-3", "screening=-1"],
            {0: -3, 1: -1, 2: 4},
        ),
        ([1, 2, 3], {1: 0, 2: 6, 3.0: 12}, {0: 0, 1: 6, 2: 12}),
        (["0", "7,5", "Final"], "Final=30", {0: 0, 1: 7.5, 2: 30}),
        (["Week 2", "Week 4", "Month 3", "Month 6"], ["Month 3=13", "Month 6=26"], {0: 2, 1: 4, 2: 13, 3: 26}),
        (["dose=1", "dose=2"], ["dose=1=5", "dose=2=9"], {0: 5, 1: 9}),
        (["pre", "post"], ["pre=9", "post=1", "PRE=0"], {0: 0, 1: 1}),
    ],
)
def test_a_label_has_the_time_that_it_shows_or_is_given(labels, time_of, times):
    assert times_by_row(read_cohort(visits(*labels), time_of=time_of)) == times


@pytest.mark.parametrize(
    ("labels", "time_of", "message"),
    [
        (["Week 4", "Screening", "End"], {}, "'time', row 2: the time of 'Screening' is not known, nor that of 'End'"),
        (["Cycle 1 Day 1", "Cycle 1 Day 8"], {}, "row 1: the time of 'Cycle 1 Day 1'"),
        ([1, 2, 3], {1: 0, 2: 6}, "row 3: the time of '3' is not known, since labels like it were given other"),
        (["0", "1", "1O"], {}, "row 3: '1O' is not a number"),
    ],
)
def test_an_unsure_label_is_asked_about(labels, time_of, message):
    with pytest.raises(Undecided, match=f"{message}.*--time-of") as refusal:
        read_cohort(visits(*labels), time_of=time_of)
    assert refusal.value.choices


def test_mixed_units_can_be_counted_in_either():
    frame = visits("Baseline", "Month 6", "Month 9", "Year 2")
    with pytest.raises(Undecided, match="mix units") as refusal:
        read_cohort(frame)
    entries = {choice.label: choice.value for choice in refusal.value.choices}
    assert read_cohort(frame, time_of=entries["Count all in months"]).times.tolist() == [0, 6, 9, 24]
    assert read_cohort(frame, time_of=entries["Count all in years"]).times.tolist() == [0, 0.5, 0.75, 2]


@pytest.mark.parametrize("entry", ["Screening", "Screening=soon", "=3", "Screening=1e999", "Screening=nan"])
def test_a_time_must_be_a_number(entry):
    with pytest.raises(IDATLabError, match="gives no label a time"):
        read_cohort(visits("Screening"), time_of=entry)


def test_a_mistyped_label_and_a_lone_change_of_unit_are_pointed_out():
    assert "no label of a visit in this file: 'Wek 4'" in doubts(read_cohort(visits("Week 4"), time_of="Wek 4=28"))
    assert "still the time of 'Week 8'" in doubts(read_cohort(visits("Week 4", "Week 8"), time_of="Week 4=28"))


def test_a_follow_up_time_keeps_its_number_though_a_visit_has_that_label():
    frame = visits(1, 2, 3, status="dead", end=3)
    task = {"inputs": (0, 1), "rule": "event", "of": "status", "event": "dead", "follow_up": "end", "later": (1, 5)}
    assert read_cohort(frame, time_of={1: 0, 2: 0.5, 3: 1}, **task).outcome.tolist() == [(True, 3)]


def test_a_model_remembers_the_times_and_takes_more():
    recipe = stored_recipe(visits("Screening", "Week 4"), time_of={"Screening": -2})
    new = read_new_subjects(visits("SCREENING", "Week 8", "End"), recipe, Reading.of(time_of="End=52"))
    assert new.times.tolist() == [-2, 8, 52]
    assert not doubts(read_new_subjects(visits("Week 8"), recipe))


def test_a_model_asks_about_a_new_visit_number_if_the_numbers_were_no_times():
    recipe = stored_recipe(visits("V1", "V2"), time_of={"V1": 0, "V2": 6})
    with pytest.raises(Undecided, match="the time of 'V3' is not known"):
        read_new_subjects(visits("V3"), recipe)


@pytest.mark.parametrize(
    ("training", "new", "time"),
    [(["Week 4"], "Day 14", 2), (["Day 1"], "36:00", 1.5), (["04:00"], "Day 2", 48), (["2021-01-01"], "Week 2", 14)],
)
def test_a_model_converts_new_times_to_its_own_unit(training, new, time):
    assert read_new_subjects(visits(new), stored_recipe(visits(*training))).times.tolist() == [time]


@pytest.fixture
def coded(tmp_path):
    """A maker of Stata files whose times are the codes 1 to 3, with these value labels."""

    def write(*labels):
        path = tmp_path / "coded.dta"
        pyreadstat.write_dta(visits(1, 2, 3), path, variable_value_labels={"time": dict(enumerate(labels, start=1))})
        return path.read_bytes()

    return write


def test_value_labels_give_the_times_that_they_would_as_text(coded):
    assert read_cohort(coded("Baseline", "Month 6", "Month 24")).times.tolist() == [0, 6, 24]
    with_screening = coded("Screening", "Month 6", "Month 24")
    assert read_cohort(with_screening, time_of="Screening=-1").times.tolist() == [-1, 6, 24]
    assert "read by its codes" in doubts(read_cohort(with_screening))


def test_a_model_reads_value_labels_as_it_did_in_training(coded):
    labelled = coded("Visit 2", "Visit 4", "Visit 9")
    assert read_new_subjects(labelled, stored_recipe(labelled)).times.tolist() == [2, 4, 9]
    assert read_new_subjects(labelled, stored_recipe(visits(1, 2, 3))).times.tolist() == [1, 2, 3]


# A date beside the time

DAYS = ["2021-01-04", "2021-01-04", "2021-01-06"]
CLOCKS = ["06:00", "18:00", "00:00"]


@pytest.mark.parametrize(("time", "other"), [("time", "date"), ("date", "time")])
def test_a_date_and_a_clock_are_joined(time, other):
    frame = visits(*CLOCKS, date=DAYS)
    cohort = read_cohort(frame, time=time, time_with=other)
    assert cohort.times.tolist() == [0, 0.5, 1.75]
    assert "Not used" not in " ".join(cohort.notes)
    assert read_new_subjects(frame[1:], cohort.recipe).times.tolist() == [0, 1.25]


def test_a_time_of_day_can_stand_alone():
    assert read_cohort(visits(*CLOCKS, date=DAYS), time_with="none").times.tolist() == [0, 6, 18]


def test_hours_since_a_dose_need_no_date():
    cohort = read_cohort(visits("00:00", "12:00", "48:00", date=DAYS))
    assert cohort.times.tolist() == [0, 12, 48]
    assert "and not the dates in 'date'" in " ".join(cohort.notes)


def test_a_clock_that_parts_a_days_visits_is_pointed_out():
    assert "'time' tells apart rows of the same date" in doubts(read_cohort(visits(*CLOCKS, date=DAYS), time="date"))


def test_dates_beside_a_count_of_visits_are_pointed_out_unless_they_describe_subjects():
    notes = " ".join(read_cohort(visits(1, 2, 3, seen=DAYS, born="1980-05-01")).notes)
    assert "and not the dates in 'seen'. " in notes


def test_a_blank_clock_is_the_start_of_its_day():
    cohort = read_cohort(visits("06:00", "18:00", None, date=DAYS), time_with="date")
    np.testing.assert_allclose(cohort.times, [0, 0.5, 1.75])
    assert "the start of the day: 1 cell of 'time' (row 3)" in " ".join(cohort.notes)


def test_only_a_date_and_a_clock_can_be_joined():
    with pytest.raises(IDATLabError, match="not a day and a time of day"):
        read_cohort(visits(1, 2, 3.5, date=DAYS), time_with="date")


@pytest.mark.parametrize(("hours", "times"), [([0, 4, 36], [0, 4, 36]), ([0, 36, 252], [0, 1.5, 10.5])])
def test_lengths_of_time_are_in_one_unit_in_a_data_frame_and_in_its_csv(hours, times):
    frame = visits(*pd.to_timedelta(hours, unit="h"))
    assert read_cohort(frame).times.tolist() == times
    assert read_cohort(frame.to_csv(index=False).encode()).times.tolist() == times


@pytest.mark.parametrize(
    ("labels", "time_of", "times"),
    [
        (["6 weeks before", "2 weeks before", "Baseline"], {}, [-6, -2, 0]),
        (["Baseline", "3-month follow-up"], {}, [0, 3]),
        (["2008-09", "2009-10"], {"2008-09": 0, "2009-10": 1}, [0, 1]),
        (["23:00", "00:30"], {"23:00": 23, "00:30": 24.5}, [23, 24.5]),
    ],
)
def test_labels_that_look_like_something_else(labels, time_of, times):
    assert read_cohort(visits(*labels), time_of=time_of).times.tolist() == times


def test_school_years_are_no_months():
    with pytest.raises(Undecided, match="the time of '2008-09' is not known"):
        read_cohort(visits("2008-09", "2009-10"))


def test_a_clock_that_passes_midnight_is_pointed_out():
    assert "row 2: '00:30' was read as earlier" in doubts(read_cohort(visits("23:00", "00:30")))


@pytest.mark.parametrize(
    ("clocks", "days", "times"), [(CLOCKS, [1, 1, 3], [30, 42, 72]), (["0600", "1800", "0000"], DAYS, [0, 0.5, 1.75])]
)
def test_a_numbered_day_or_a_clock_without_its_colon_is_joined_too(clocks, days, times):
    with pytest.raises(Undecided, match="--time-with"):
        read_cohort(visits(*clocks, day=days))
    assert read_cohort(visits(*clocks, day=days), time_with="day").times.tolist() == times


def test_a_model_converts_only_the_times_that_were_not_given():
    recipe = stored_recipe(visits("Screening", "Week 4"), time_of="Screening=-2")
    assert read_new_subjects(visits("Screening", "D28"), recipe).times.tolist() == [-2, 4]


@pytest.mark.parametrize("label", ["Visit 2", "2", "Month 3"])
def test_a_model_whose_numbers_were_no_times_asks_about_any_new_label(label):
    recipe = stored_recipe(visits("V1", "V2"), time_of={"V1": 0, "V2": 6})
    with pytest.raises(Undecided, match=f"the time of '{label}' is not known"):
        read_new_subjects(visits(label), recipe)


def test_a_model_still_takes_the_numbers_of_a_form_that_kept_them():
    recipe = stored_recipe(visits("Week 2", "Month 3", "Month 6"), time_of=["Month 3=13", "Month 6=26"])
    assert read_new_subjects(visits("Week 8", "Month 3"), recipe).times.tolist() == [8, 13]


def test_a_model_that_read_value_labels_knows_their_codes(coded):
    recipe = stored_recipe(coded("Baseline", "Month 6", "Month 24"))
    assert read_new_subjects(visits(1, 2, 3), recipe).times.tolist() == [0, 6, 24]


@pytest.mark.parametrize("time_column", ["time", "visit"])
def test_a_model_predicts_its_cohorts_download_as_it_does_the_file(time_column, tmp_path):
    values = np.random.default_rng(0).normal(size=(30, 3))
    rows = [(i, visit + 1, values[i, visit], values[i, 0]) for i in range(30) for visit in range(3)]
    frame = pd.DataFrame(rows, columns=["id", time_column, "value", "outcome"])
    cohort = read_cohort(frame, time=time_column, time_of={1: 0, 2: 1, 3: 6})
    make_estimator("linear").fit(cohort).save(tmp_path / "model.idat")
    model = load_cohort_model(tmp_path / "model.idat", "cpu")
    from_file, from_download = (predict_file(model, each)[0] for each in (frame, cohort.to_frame()))
    pd.testing.assert_frame_equal(from_download, from_file)

"""Any header of a wide table can be a time, and none that shares a variable's stem is passed over."""

import numpy as np
import pandas as pd
import pytest
from reading_steps import read_new_subjects, read_table

from core import IDATLabError, read_cohort
from core.cohort.recipe import ROW_NUMBER, Columns
from core.reading.role_guesses import guess_columns
from core.reading.time_table import entries_for, time_rows
from core.support.errors import Doubt, Undecided

pytestmark = pytest.mark.reader


def wide(headers):
    """One subject, whose cells count these headers from 0."""
    names = headers.split(",")
    return pd.DataFrame([range(len(names))], columns=names).assign(id="a")


def read(headers, **options):
    return read_cohort(wide(headers), wide=True, **options)


def series(cohort):
    """Variable → time → value."""
    return {
        name: {time: value for time, value in zip(cohort.times, values, strict=True) if not np.isnan(value)}
        for name, values in zip(cohort.variables, cohort.values.T, strict=True)
    }


def doubt_about(cohort, words):
    return next(note for note in cohort.notes if isinstance(note, Doubt) and words in note)


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ("bmi_bl,bmi_m6,bmi_m12", {"bmi_m": {0: 0, 6: 1, 12: 2}}),
        ("Baseline,Week 4,Week 8", {"value": {0: 0, 4: 1, 8: 2}}),
        ("bmi,bmi_6", {"bmi": {0: 0, 6: 1}}),
        ("bmi,bmi_0,bmi_6", {"bmi": {0: 1, 6: 2}}),
        ("X,X6,X12", {"X": {6: 1, 12: 2}}),
        ("day-7,day0,day7", {"value": {-7: 0, 0: 1, 7: 2}}),
        ("bmi_.6,bmi_0,bmi_6", {"bmi": {-6: 0, 0: 1, 6: 2}}),
        ("X12,X0,X.3", {"X": {12: 0, 0: 1, -3: 2}}),
        ("X.0,X.6", {"X": {0: 0, 6: 1}}),
        ("a_m_1m,a_m_2m,a_y_1m,a_y_2m,glu_1h_x,glu_2h_x", {"a_m": {1: 0, 2: 1}, "a_y": {1: 2, 2: 3}}),
        ("X.6,X.3", {"X": {-6: 0, -3: 1}}),
        ("bmi.1,bmi2,bmi3", {"bmi": {1: 0, 2: 1, 3: 2}}),
        ("f.4080.0.0,f.4080.0.1,f.4080.2.0,f.31.0.0", {"f.4080": {0: 0.5, 2: 2}}),
        ("4080-0.0,4080-0.1,4080-2.0", {"4080": {0: 0.5, 2: 2}}),
        ("sbp_f4080_0_0,sbp_f4080_0_1,sbp_f4080_2_0", {"sbp_f4080": {0: 0.5, 2: 2}}),
        ("sbp_visit1_rep1,sbp_visit1_rep2,sbp_visit2_rep1", {"sbp": {1: 0.5, 2: 2}}),
        ("w1_phq9,w2_phq9,w1_y,w2_y", {"phq9": {1: 0, 2: 1}, "y": {1: 2, 2: 3}}),
        ("3m_bmi,6m_bmi,3m_sbp,6m_sbp", {"bmi": {3: 0, 6: 1}, "sbp": {3: 2, 6: 3}}),
        ("bp_t1_mean,bp_t2_mean,bp_t1_sd,bp_t2_sd", {"bp_mean": {1: 0, 2: 1}, "bp_sd": {1: 2, 2: 3}}),
        ("sbp.baseline_arm_1,sbp.month_3_arm_1,sbp.month_6_arm_1", {"sbp.month": {0: 0, 3: 1, 6: 2}}),
        ("sbp_arm_1,sbp_arm_2", {"sbp_arm": {1: 0, 2: 1}}),
        ("t3_0,t4_0,t3_6,t4_6", {"t3": {0: 0, 6: 2}, "t4": {0: 1, 6: 3}}),
        ("t3_week0,t4_week0,t3_week6,t4_week6", {"t3_week": {0: 0, 6: 2}, "t4_week": {0: 1, 6: 3}}),
        ("bmi_0,bmi_6,death_30d,death_1y,q1a,q1b,q2a", {"bmi": {0: 0, 6: 1}}),
    ],
)
def test_the_headers_propose_their_times(headers, expected):
    assert series(read(headers)) == expected


@pytest.mark.parametrize(
    ("headers", "time_of", "expected"),
    [
        ("a_pre,a_post,b_pre,b_post", "pre=0 post=9", {"a": {0: 0, 9: 1}, "b": {0: 2, 9: 3}}),
        ("a_pre,a_post,b_pre,b_post", "a_pre=0 a_post=9 b_pre=0 b_post=9", {"a": {0: 0, 9: 1}, "b": {0: 2, 9: 3}}),
        ("preBmi,postBmi,age", "preBmi=0 postBmi=9", {"Bmi": {0: 0, 9: 1}}),
        ("pre,post", "pre=0 post=9", {"value": {0: 0, 9: 1}}),
        ("bmi_1,bmi_2,bmi_3", "1=0 2=6 3=24", {"bmi": {0: 0, 6: 1, 24: 2}}),
        ("bmi_1,bmi_2,bmi_3", "bmi_2=none", {"bmi": {1: 0, 3: 2}}),
        ("t1_a,t2_a,t1_b,t2_b", "t1=0 t2=9", {"a": {0: 0, 9: 1}, "b": {0: 2, 9: 3}}),
        ("sbp_i0_a0,sbp_i0_a1,sbp_i1_a0", "i0=0 i1=4", {"sbp": {0: 0.5, 4: 2}}),
        ("X.6,X.3,X0", "X.6=6 X.3=3", {"X": {6: 0, 3: 1, 0: 2}}),
        ("bmi_m3,bmi_m6,bmi_final", "bmi_final=24", {"bmi_m": {3: 0, 6: 1, 24: 2}}),
        ("Screening,week4,month3", "Screening=-1 month3=13", {"value": {-1: 0, 4: 1, 13: 2}}),
        ("bmi_0,bmi_6,sbp_pre", "pre=0", {"bmi": {0: 0, 6: 1}}),
    ],
)
def test_a_header_or_a_part_of_it_can_be_given_a_time(headers, time_of, expected):
    cohort = read(headers, time_of=time_of.split())
    assert series(cohort) == expected
    assert series(read_new_subjects(wide(headers), cohort.recipe)) == expected


def test_a_dated_header_is_given_a_time_under_its_own_name():
    time_of = {"b 2021-01-01": 1, "b 2021-02-01": 2}
    assert series(read("b 2021-01-01,b 2021-02-01", time_of=time_of)) == {"b": {1: 0, 2: 1}}


@pytest.mark.parametrize(("headers", "value"), [("t1_bmi,t2_bmi", "bmi"), ("bmi_m1,bmi_m2", "bmi")])
def test_a_variable_can_be_named_without_its_word_for_time(headers, value):
    assert series(read(headers, value=value)) == {"bmi": {1: 0, 2: 1}}


def test_a_named_stem_keeps_its_last_number_as_the_time():
    assert series(read("sbp_i0_a0,sbp_i0_a1,sbp_i1_a0", value="sbp_i0_a")) == {"sbp_i0_a": {0: 0, 1: 1}}


@pytest.mark.parametrize(
    ("headers", "words", "expected"),
    [
        ("sbp_1_1,sbp_1_2,sbp_2_1,sbp_2_2", "hold two numbers", {"sbp": {1: 0.5, 2: 2.5}}),
        ("w1_phq1,w1_phq2,w2_phq1,w2_phq2", "hold two", {"phq1": {1: 0, 2: 2}, "phq2": {1: 1, 2: 3}}),
        ("day14,day-7", "minus sign", {"value": {14: 0, -7: 1}}),
        ("bmi_m3,bmi_m6,bmi_y1,bmi_y2", "different units", {"bmi": {3: 0, 6: 1, 12: 2, 24: 3}}),
    ],
)
def test_headers_with_a_second_reading_get_a_warning_whose_button_takes_it(headers, words, expected):
    choice = doubt_about(read(headers), words).choices[0]
    assert series(read(headers, time_of=choice.value)) == expected


@pytest.mark.parametrize("sibling", ["bmi", "bmi_final", "BMI_18", "final bmi"])
def test_a_header_that_shares_a_stem_is_never_passed_over(sibling):
    headers = f"bmi_6,bmi_12,{sibling}"
    doubt = doubt_about(read(headers), f"columns of 'bmi': '{sibling}'")
    cohort = read(headers, time_of=doubt.choices[-1].value)
    assert f"Not used: 1 column ('{sibling}')." in cohort.notes
    assert not any(isinstance(note, Doubt) for note in cohort.notes)


@pytest.mark.parametrize("role", ["outcome", "covariate"])
def test_a_bare_name_with_another_role_is_no_baseline(role):
    assert series(read("bmi,bmi_m6,bmi_m12", **{role: "bmi"})) == {"bmi_m": {6: 1, 12: 2}}


def test_a_model_remembers_a_baseline_and_a_minus_sign_but_assumes_no_new_baseline():
    assert series(read_new_subjects(wide("bmi"), read("bmi,bmi_6").recipe)) == {"bmi": {0: 0}}
    assert read_new_subjects(wide("day-7"), read("day-7,day0").recipe).times.tolist() == [-7]
    assert series(read_new_subjects(wide("bmi,bmi_6"), read("bmi_6,bmi_12").recipe)) == {"bmi": {6: 1}}


def test_an_outcome_that_was_given_a_time_ends_the_inputs():
    time_of = {"pre": 0, "mid": 6, "post": 12}
    assert read("bmi_pre,bmi_mid,bmi_post,sbp_mid", time_of=time_of, outcome="sbp_mid").times.tolist() == [0]
    assert read("t1_bmi,t2_bmi,t1_sbp,t2_sbp", value="bmi", outcome="t2_sbp").times.tolist() == [1]


def test_a_header_without_a_time_is_asked_about_once_others_were_rescaled():
    with pytest.raises(Undecided, match="the time of 'bmi_3' is not known"):
        read("bmi_1,bmi_2,bmi_3", time_of={1: 0, 2: 6})


def test_a_code_for_missing_can_be_declared_for_a_variable_that_follows_its_time():
    assert series(read("t1_a,t2_a,t1_b,t2_b", missing="b=3")) == {"a": {1: 0, 2: 1}, "b": {1: 2}}


def test_rows_are_not_numbered_unasked_beside_likely_ids():
    frame = pd.DataFrame({"patient": [7, 9], "y_0": [1, 2], "y_1": [3, 4]})
    with pytest.raises(IDATLabError, match=r"--id.*row-number"):
        read_cohort(frame, wide=True)
    cohort = read_cohort(frame, wide=True, id="row-number")
    assert cohort.ids.tolist() == ["1", "2"]
    assert read_new_subjects(frame.rename(columns={"patient": "id"}), cohort.recipe).ids.tolist() == ["7", "9"]


def test_a_table_that_starts_with_its_series_is_guessed_to_have_no_ids():
    guess = guess_columns(read_table(b"y_0,y_6,outcome\n1,2,3\n1,5,6\n"))
    assert guess == Columns(id=ROW_NUMBER, values=("y",), outcome="outcome", wide=True)


def test_the_table_of_times_lists_every_header_and_keeps_the_others_as_one_is_edited():
    table = read_table(wide("bmi,bmi_1,bmi_2,bmi_end,sbp_1,sbp_2"))
    rows = time_rows(table, Columns(id="id", values=("bmi", "sbp"), wide=True))
    assert [row.source for row in rows] == ["Assumed", "Proposed", "Proposed", "Not used", "Proposed", "Proposed"]
    assert entries_for(rows, {2: 6.0}) == ("bmi_1=1", "bmi_2=6")
    assert entries_for(rows, {0: None, 3: 24.0}) == ("bmi=none", "bmi_end=24")


@pytest.mark.parametrize(
    ("headers", "options", "expected"),
    [
        ("hb_1,hb_2,hba1c_1,hba1c_2", {"value": "hb", "time_of": {1: 0, 2: 9}}, {"hb": {0: 0, 9: 1}}),
        ("hb_pre,hb_post,hb_sd_pre", {"value": "hb", "time_of": {"pre": 0, "post": 9}}, {"hb": {0: 0, 9: 1}}),
        ("a_1,a_2,a_sd_1,a_sd_2", {"value": "a", "time_of": {"a_sd_1": 0, "a_sd_2": 9}}, {"a": {1: 0, 2: 1}}),
        ("cd4_pre,cd4_post", {"time_of": {"pre": 0, "post": 9}}, {"cd4": {0: 0, 9: 1}}),
        ("sbp_1,sbp_2,sbp_min_1,sbp_min_2,t1_sbp", {"value": "sbp"}, {"sbp": {1: 0, 2: 1}}),
        ("a_m_1,a_m_2,a_d_1,a_d_2", {"time_of": {"a_m_1": 0}}, {"a_m": {0: 0, 2: 1}, "a_d": {1: 2, 2: 3}}),
        ("week_4,week_8,age_baseline", {"time_of": {"baseline": 0}}, {"value": {4: 0, 8: 1}}),
        ("bmi_0,bmi_6,sbp_24h_mean,sbp_48h_mean", {}, {"bmi": {0: 0, 6: 1}}),
        ("weight,weight_2010,weight_2012", {}, {"weight": {2010: 1, 2012: 2}}),
        ("bmi_12,bmi0,bmi6", {}, {"bmi": {12: 0, 0: 1, 6: 2}}),
        ("sbp_v01,sbp_v02", {"time_of": {"v01": 0, "v02": 9}}, {"sbp_v": {0: 0, 9: 1}}),
    ],
)
def test_no_variable_takes_in_the_columns_of_another(headers, options, expected):
    assert series(read(headers, **options)) == expected


def test_an_outcome_among_rescaled_headers_is_on_their_scale():
    headers = "bmi_1,bmi_2,bmi_3,bmi_4,sbp_3"
    time_of = {"bmi_1": 0, "bmi_2": 0.5, "bmi_4": 2}
    with pytest.raises(Undecided, match="the time of 'bmi_3' is not known"):
        read(headers, outcome="bmi_3", time_of=time_of)
    for outcome in ("bmi_3", "sbp_3"):
        assert read(headers, outcome=outcome, time_of=time_of | {"bmi_3": 1}).times.tolist() == [0, 0.5]


def test_an_outcome_ends_the_inputs_though_its_visit_is_left_out():
    assert read("bmi_0,bmi_3,bmi_6,bmi_12", outcome="bmi_6", time_of={6: None}).times.tolist() == [0, 3]


@pytest.mark.parametrize(
    ("training", "time_of", "new", "message"),
    [
        ("bmi_1,bmi_2", {1: 0, 2: 6}, "bmi_4,bmi_5", "the time of 'bmi_4' is not known"),
        ("bmi_1,bmi_2", {"bmi_1": 0, "bmi_2": 6}, "bmi_4", "the time of 'bmi_4' is not known"),
        ("bmi_0m,bmi_6m", {}, "bmi_1y", "counts time in months.*'bmi_1y=12'"),
    ],
)
def test_a_model_asks_about_new_headers_whose_numbers_are_not_its_times(training, time_of, new, message):
    with pytest.raises(Undecided, match=message):
        read_new_subjects(wide(new), read(training, time_of=time_of).recipe)


@pytest.mark.parametrize(
    ("headers", "options", "expected"),
    [
        ("bmi_0,bmi_6,bmi_6_imputed", {"value": "bmi"}, {"bmi": {0: 0, 6: 1}}),
        ("bp_1_sys,bp_1_dia,bp_2_sys,bp_2_dia", {}, {"bp_sys": {1: 0, 2: 2}, "bp_dia": {1: 1, 2: 3}}),
        ("BP | Instance 0 | Array 0,BP | Instance 0 | Array 1,BP | Instance 1 | Array 0", {}, {"BP": {0: 0.5, 1: 2}}),
        ("bmi_1,bmi_2,race___1,race___2", {}, {"bmi": {1: 0, 2: 1}}),
        ("w_neg2,w_neg1,w_0", {"value": "w", "time_of": {"w_neg2": -2, "w_neg1": -1}}, {"w": {-2: 0, -1: 1, 0: 2}}),
    ],
)
def test_a_word_in_a_header_is_read_for_what_it_names(headers, options, expected):
    assert series(read(headers, **options)) == expected


@pytest.mark.parametrize(
    ("headers", "time_of", "words", "expected"),
    [
        ("a_0m,a_6m,b_0y,b_1y", (), "different units", {"a": {0: 0, 6: 1}, "b": {0: 2, 12: 3}}),
        ("bmi98,bmi00", (), "If the numbers are years", {"bmi": {1998: 0, 2000: 1}}),
        ("bmi_0,bmi_6,bmi_12_change", (), "something else", {"bmi": {0: 0, 6: 1}}),
        ("a_1,a_2,b_1,b_2", ("a_2=6",), "still the times of 'b_2'", {"a": {1: 0, 6: 1}, "b": {1: 2, 6: 3}}),
    ],
)
def test_an_odd_header_gets_a_warning_whose_button_mends_it(headers, time_of, words, expected):
    choice = doubt_about(read(headers, time_of=time_of), words).choices[0]
    assert series(read(headers, time_of=time_of + choice.value)) == expected


def test_numbered_fields_that_share_no_time_with_the_rest_are_pointed_out():
    assert "'p'" in doubt_about(read("p21_i0,p21_i1,p31,p34"), "No other variable is measured")


def test_columns_of_dates_are_offered_as_the_time():
    data = b"id,sbp_v1,sbp_v1_date,sbp_v2,sbp_v2_date\n1,120,2020-01-01,130,2020-01-31\n"
    assert "'sbp_date' hold dates" in " ".join(read_cohort(data, wide=True).notes)
    assert read_cohort(data, wide=True, time="sbp_date").times.tolist() == [0, 30]


@pytest.mark.parametrize(
    ("headers", "time_of"),
    [("a_1,a_2,b_3,b_6", {"a_1": 0, 3: 9}), ("a_0m,a_6m,b_0y,b_1y", {}), ("y,y_1,y_2,y_w3,y_w9", {})],
)
def test_a_model_reads_its_training_file_as_it_was_read(headers, time_of):
    cohort = read(headers, time_of=time_of)
    assert series(read_new_subjects(wide(headers), cohort.recipe)) == series(cohort)

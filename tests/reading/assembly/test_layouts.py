"""Tables of other shapes give the cohort of the clean one."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading_steps import read_new_subjects, read_table

from core import IDATLabError, read_cohort
from core.cohort.recipe import Columns, Recipe, Task
from core.reading.assembly.cohort_builder import build_cohort
from core.reading.formats.splitting import split_cells
from core.reading.reader import Reading
from core.support.records import from_json

pytestmark = pytest.mark.reader


def said(cohort):
    """All the cohort's notes, as one text."""
    return " ".join(cohort.notes)


@pytest.mark.parametrize(
    ("edit", "options", "note"),
    [
        (lambda lines: ["sep=,", *lines], {}, "row 2"),
        (lambda lines: ["Study:,ABC,2021", *lines], {}, "row 2"),
        (lambda lines: ["Study,ABC,wave,two", "", *lines], {}, "row 3"),
        (lambda lines: ["time,b,c,d", *lines], {"header_row": 2}, "row 2"),
        (lambda lines: [lines[0], ",days,kg,kg", *lines[1:]], {"skip_row": 2}, "Skipped as asked: 1 row (2)"),
        (lambda lines: [*lines[:3], "1,2,3,4,5,6,7", *lines[3:]], {"skip_row": [4]}, "Skipped as asked"),
        (lambda lines: [*lines[:9], lines[0], *lines[9:]], {}, "repeats of the column names: 1 row, from row 10"),
        (lambda lines: [*lines, "", "Source: the clinic"], {}, "footnotes: 1 row, from row 28"),
        (lambda lines: [lines[0], *(f"{line}," for line in lines[1:])], {}, ""),
        (lambda lines: [*lines, "\x1a"], {}, ""),
        (lambda lines: [lines[0], *(f'="{line[:3]}"{line[3:]}' for line in lines[1:])], {}, ""),
        (lambda lines: ["  " + line.replace(",", "   ") + " " for line in lines], {}, "separated by spaces"),
    ],
)
def test_the_table_is_found_among_other_rows(inputs, is_clean, edit, options, note):
    lines = (inputs / "clean.csv").read_text().splitlines()
    cohort = read_cohort("\n".join(edit(lines)).encode(), **options)
    assert is_clean(cohort)
    assert note in said(cohort)


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_rs_write_table(clean, is_clean, separator):
    data = clean.to_csv(sep=separator, index_label=False, quoting=csv.QUOTE_NONNUMERIC).encode()
    assert is_clean(read_cohort(data))


def test_a_gap_among_spaces_shifts_no_cell():
    with pytest.raises(IDATLabError, match="Row 3 has too few cells"):
        read_cohort(b"id time value outcome\n1 0 5 9\n1 1   9\n")


def test_a_quotation_mark_inside_a_cell_is_text():
    data = b'id,time,value,remark\n1,0,1,said "fine\n' + b"1,1,1,a long and unremarkable remark\n" * 5_000
    assert list(read_cohort(data).times) == [0, 1]


def test_a_row_that_runs_over_is_refused_wherever_a_chunk_starts(monkeypatch):
    monkeypatch.setattr("core.reading.formats.splitting._CELLS_AT_ONCE", 4 * 300)
    for row in (600, 601, 602):
        with pytest.raises(IDATLabError, match=f"Row {row + 1} has more cells"):
            read_cohort(b"id,time,value\n" + b"1,0,1\n" * (row - 1) + b"1,0,23,8,9\n1,0,1")


@settings(max_examples=100)
@given(st.lists(st.lists(st.text('a1 ,"\n', max_size=3), max_size=2), min_size=1, max_size=5), st.sampled_from([0, 1]))
def test_cells_are_split_as_python_writes_them(rows, quoting):
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n", quoting=quoting).writerows([["a\nb", "c"][len(rows) % 2 :], *rows, "yz"])
    found = split_cells(buffer.getvalue().encode(), ",", 2, np.array([0]))
    expected = [tuple(cell.strip() for cell in [*row, "", ""][:2]) for row in [*rows, "yz"]]
    assert list(zip(*(column.to_pylist() for column in found[:2]), strict=True)) == expected


def test_an_encoding_can_be_named():
    data = "id,time,value\nŁódź,0,1\n".encode("cp1250")
    assert read_cohort(data, encoding="cp1250").ids[0] == "Łódź"
    for encoding, message in (("utf-8", "Row 2 is not text in the encoding"), ("hex", "not an encoding")):
        with pytest.raises(IDATLabError, match=message):
            read_cohort(data, encoding=encoding)


def test_a_subject_written_once(clean, is_clean):
    first_ids_only = clean["id"].mask(clean["id"].duplicated())
    data = clean.assign(id=first_ids_only).to_csv(index=False).encode()
    with pytest.raises(IDATLabError, match=r"row 3: the subject is blank.*--fill-ids"):
        read_cohort(data)
    assert is_clean(read_cohort(data, fill_ids=True))


@pytest.fixture
def stacked(clean):
    frame = clean.assign(sbp=clean["value"] + 100, smoker="no").rename(columns={"value": "bmi"})
    return frame.melt(["id", "time"], var_name="test", value_name="result").sample(frac=1, random_state=0)


def test_a_column_may_name_the_variables(stacked, clean, is_clean):
    options = {"names_from": "test", "values_from": "result"}
    assert is_clean(read_cohort(stacked, value="bmi", **options))
    cohort = read_cohort(stacked, covariate="smoker", **options)
    assert cohort.variables == ("bmi", "sbp")
    assert "no value" not in said(cohort)
    assert "averaged" not in said(cohort)
    np.testing.assert_array_equal(cohort.values, np.column_stack([clean["value"], clean["value"] + 100]))
    new = read_new_subjects(b"id,time,test,result\n9,0,sbp,120\n", cohort.recipe)
    np.testing.assert_array_equal(new.values, [[np.nan, 120]])


@pytest.mark.parametrize(("name", "shift"), [("what", 0), ("test", 1)])
def test_stacked_variables_are_never_pooled_unasked(stacked, name, shift):
    frame = stacked[stacked["test"].isin(["bmi", "sbp"])].rename(columns={"result": "value"})
    frame = frame.assign(time=frame["time"] + shift * (frame["test"] == "sbp")).rename(columns={"test": name})
    with pytest.raises(IDATLabError, match=f"'{name}', row .*--names-from.*--pool"):
        read_cohort(frame)
    assert len(read_cohort(frame, pool=True).times) == 25 * (1 + shift)


@pytest.mark.parametrize(("real", "filled"), [(1, 0), (1.0, None), ("TRUE", "FALSE"), ("Yes", "no"), ("x", "")])
def test_flags_mark_what_was_really_measured(clean, is_clean, real, filled):
    measured_rows = clean.assign(flag=real)
    imputed_rows = clean.assign(time=clean["time"] + 1, value="<LOD", flag=filled)
    frame = pd.concat([measured_rows, imputed_rows])
    cohort = read_cohort(frame, measured="flag")
    assert is_clean(cohort)
    assert "flagged as not measured: 25 cells of 'value'" in said(cohort)
    with_flags_reversed = frame.assign(flag=[filled] * 25 + [real] * 25)
    assert is_clean(read_cohort(with_flags_reversed, imputed={"value": "flag"}))
    assert "no flag 'flag'" in said(read_new_subjects(clean, cohort.recipe))


def test_each_variable_has_its_own_flag_also_for_a_later_outcome():
    data = b"id,time,VL,CD4,VL (M),CD4 (M)\n1,0,5,300,1,0\n1,1,6,310,0,1\n1,2,7,100,1,0\n1,3,8,250,0,1\n"
    columns = Columns(values=("VL", "CD4"), measured=(("VL", "VL (M)"), ("CD4", "CD4 (M)")))
    task = Task(window=(0, 1), rule="below", variable="CD4", later=(1, 3), threshold=200)
    cohort = build_cohort(read_table(data), Recipe(columns, task))[0]
    np.testing.assert_array_equal(cohort.values, [[5, np.nan], [np.nan, 310]])
    assert list(cohort.outcome) == ["no"]
    assert "If 'VL (M)' marks" in said(read_cohort(data, value="VL"))
    with pytest.raises(IDATLabError, match="'CD4', row 2: '300' is not a flag"):
        read_cohort(data, value="VL", measured="CD4")


@pytest.mark.parametrize("dated", [False, True])
def test_a_wide_file_may_give_each_visit_its_own_time(clean, is_clean, dated):
    frame = clean.assign(wave=clean.groupby("id").cumcount() + 1)
    if dated:
        frame["time"] = pd.to_datetime(frame["time"], unit="D", origin="2021-01-20").dt.strftime("%d/%m/%Y")
    wide = frame.pivot(index=["id", "outcome"], columns="wave", values=["time", "value"])
    wide.columns = [f"{stem}_{wave}" for stem, wave in wide.columns]
    assert is_clean(read_cohort(wide, wide=True, time="time"))


@pytest.mark.parametrize(
    "headers", ["2021-01-30,2021-02-02", "bmi 30/01/2021,bmi 02/02/2021", "X2021.01.30,X2021.02.02"]
)
def test_wide_headers_may_be_dates(headers):
    assert list(read_cohort(f"id,{headers}\n1,5,6\n".encode(), wide=True).times) == [0, 3]


@pytest.mark.parametrize(("headers", "times"), [("2020-12,2021-01", [0, 31]), ("08:00,08:30", [8, 8.5])])
def test_wide_headers_may_be_months_or_times_of_day(headers, times):
    assert list(read_cohort(f"id,{headers}\n1,5,6\n".encode(), wide=True).times) == times


def test_a_model_remembers_what_time_meant():
    wide = read_cohort(b"id,b 2021-01-01,b 2021-02-01,b 2021-03-01\n1,1,2,3\n", wide=True).recipe
    assert list(read_new_subjects(b"id,b 2021-03-01\n2,3\n", wide).times) == [59]
    dates = b"id,time,value\n1,2021-01-01,1\n"
    numbers = b"id,time,value\n1,44200,1.234\n1,44231,2.125\n"
    assert list(read_new_subjects(numbers, read_cohort(dates).recipe).times) == [0, 31]
    recipe = read_cohort(b"id;time;value\n1;0;1.234\n", decimal="comma").recipe
    assert "Check that their unit was days" in said(read_new_subjects(dates, recipe))
    assert list(read_new_subjects(numbers, recipe).values[:, 0]) == [1.234, 2.125]


def test_an_events_follow_up_may_be_a_date():
    data = b"id,time,value,status,end\n1,2020-01-01,1,dead,2020-01-21\n2,2020-06-01,1,dead,2020-07-21\n"
    task = Task(window=(0, 10), rule="event", variable="status", later=(10, 30), follow_up="end", events=("dead",))
    assert build_cohort(read_table(data), Recipe(task=task))[0].outcome.tolist() == [(True, 20), (True, 50)]


def test_a_second_file_is_joined_as_pandas_merges_it(clean):
    second = b"Patient;outcome;age;value\n3;1,5;40;1\n1;2,5;50;2\n2.0;3,5;;3\n99;4,5;70;4\n"
    cohort = read_cohort(clean.drop(columns="outcome"), join=second, join_id="patient", covariate="age")
    subjects = pd.DataFrame({"id": ["003", "001", "002"], "age": [40, 50, None], "outcome": [1.5, 2.5, 3.5]})
    expected = clean.drop(columns="outcome").merge(subjects, how="left")
    pd.testing.assert_frame_equal(cohort.to_frame(), expected, check_dtype=False)
    for phrase in (
        "3 ids matched only apart from zeros",
        "Not in the second file: 5 subjects ('004',",
        "Only in the second file: 1 subject ('99')",
        "'value (second file)'",
    ):
        assert phrase in said(cohort)
    new = read_new_subjects(b"id,time,value\n1,0,5\n", cohort.recipe, Reading.of(join=b"id,age\n1,33\n"))
    assert list(new.covariates["age"]) == [33]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (b"id,y\n001,1\n001,2\n", "row 3 of the second file: subject '001' is also in row 2"),
        (b"id,y\na,1\nb,2\n", "No id is in both files"),
        (b"who,y\n001,1\n", "no column 'id' for the subject in the second file.*--join-id"),
        (b"id,y\n003,1\n002,2\n001,many\n", "'y', row 4 of the second file: 'many'"),
        (b"", "In the second file: The file is empty"),
    ],
)
def test_a_bad_second_file_is_refused_by_its_own_rows(clean, second, message):
    with pytest.raises(IDATLabError, match=message):
        read_cohort(clean, join=second, outcome="y")


def test_a_model_reads_new_files_by_its_training_files_conventions():
    training = b"id,time,value\n1,15/01/2021,<4\n1,20/01/2021,-99\n1,25/01/2021,5\n"
    recipe = from_json(Recipe, read_cohort(training, missing=-99, detection_limit="half").recipe.to_json())
    new = read_new_subjects(b"id,time,value\n2,01/02/2021,<4\n2,01/03/2021,7\n2,01/04/2021,-99\n", recipe)
    assert list(new.times) == [0, 28]
    assert list(new.values[:, 0]) == [2, 7]
    assert list(read_new_subjects(b"id,time,value\n2,01/02/2021,1\n2,01/13/2021,1\n", recipe).times) == [0, 11]


def test_a_data_frame_may_hold_any_type():
    frame = pd.DataFrame(
        {
            "id": [2**60 + 1, 2**60 + 1, 2**60 + 2],
            "time": pd.to_timedelta([0, 36, 0], unit="h"),
            "value": [1.234, "2,5", pd.NA],
            "seen": pd.to_datetime(["2021-03-27", "2021-03-29", None]).tz_localize("Europe/Berlin"),
            "outcome": pd.array([True, None, False], dtype="boolean"),
            "other": [[1], {"a": 2}, b"\xff"],
            "month": pd.period_range("2021-01", periods=3, freq="M"),
        }
    )
    assert read_cohort(frame).to_frame().to_numpy().tolist() == [
        [str(2**60 + 1), 0, 1.234, "TRUE"],
        [str(2**60 + 1), 36, 2.5, "TRUE"],
    ]
    assert list(read_cohort(frame, time="seen").times) == [0, 47 / 24]
    assert list(read_cohort(frame, time="month").times) == [0, 31]


def test_a_group_is_kept_whole_though_it_is_named_on_one_row():
    data = b"id,time,value,sex\n1,0,1,F\n1,1,2,\n2,0,3,M\n3,0,4,\n"
    cohort = read_cohort(data, only="sex=f")
    assert list(cohort.values[:, 0]) == [1, 2]
    assert "as 'sex' is not 'f': 2 subjects ('2', '3')" in said(cohort)

import inspect
import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading_steps import read_new_subjects, read_table

from core import IDATLabError, read_cohort
from core.cohort.recipe import Columns
from core.cohort.storage import cohort_from_bytes, cohort_to_bytes
from core.reading.option_table import CELLS, OPTIONS, SUBJECTS
from core.reading.reader import Reading
from core.reading.role_guesses import guess_columns
from core.reading.wide.series import WideHeaders
from core.support import limits
from core.support.errors import FLAG_MARK, flag_of, reword_flags
from core.support.tables import to_csv, to_spreadsheet_csv

pytestmark = pytest.mark.reader

ROOT = Path(__file__).parents[2]


def rows(cohort):
    return cohort.to_frame().to_numpy().tolist()


def test_a_clean_file_is_read_as_pandas_reads_it(inputs):
    expected = pd.read_csv(inputs / "clean.csv", dtype={"id": str})
    cohort = read_cohort(inputs / "clean.csv")
    assert rows(cohort) == expected.to_numpy().tolist()
    assert len(cohort) == 8
    assert cohort.ids[2] == "003"
    assert cohort.visit_counts[2] == 1
    assert cohort.notes == ("Read 25 rows of text separated by commas: 8 subjects with 25 visits.",)


@pytest.mark.parametrize(
    ("name", "columns", "note"),
    [
        ("semicolon-cp1252.csv", {"id": "Patientin", "time": "Tag", "value": "Größe", "outcome": "Ergebnis"}, "comma"),
        ("utf16-tabs.txt", {}, ""),
        ("title-and-blank-rows.csv", {}, "row 3"),
        ("shuffled-with-r-row-names.csv", {}, ""),
        ("outcome-on-last-row.csv", {}, ""),
        ("missing-markers.csv", {}, "5 rows had no value"),
        ("repeated-visit.csv", {}, "averaged"),
        ("wide.csv", {"wide": True}, ""),
        ("dates-day-first.csv", {}, "days since each subject's first visit"),
    ],
)
def test_other_ways_to_save_it_give_the_same_cohort(inputs, name, columns, note):
    cohort = read_cohort(inputs / name, **columns)
    expected = (inputs / "clean.csv").read_text().replace(".0,", ",").replace(".0\n", "\n")
    assert to_csv(cohort.to_frame()).splitlines()[1:] == expected.splitlines()[1:]
    assert note in " ".join(cohort.notes)


finite = st.floats(-1e6, 1e6, allow_nan=False)
subjects = st.dictionaries(
    st.text("0123456789abé", min_size=1, max_size=4),
    st.dictionaries(st.integers(-50, 50), finite, min_size=1, max_size=5),
    min_size=1,
    max_size=8,
)


@given(subjects, st.sampled_from([",", ";", "\t", "|"]), st.integers(0, 99))
def test_any_cohort_reads_back_exactly_in_any_row_order(visits, separator, seed):
    written = []
    for name, value_at in visits.items():
        written += [(name, time, value) for time, value in value_at.items()]
    frame = pd.DataFrame(written, columns=["ID", "Time", "VALUE"]).sample(frac=1, random_state=seed)
    cohort = read_cohort(frame.to_csv(index=False, sep=separator).encode())
    assert sorted(tuple(row[:3]) for row in rows(cohort)) == sorted(written)


def test_ids_sort_by_number_and_keep_their_spelling():
    cohort = read_cohort(b"id,time,value\n10,0,1\nb,0,1\n007,0,1\n2,0,1\n7,0,1\nNA,0,1\n")
    assert list(cohort.ids) == ["2", "007", "7", "10", "NA", "b"]


def test_only_named_columns_are_used_and_covariates_keep_their_type():
    data = b"id,time,value,age,sex,site,outcome\n1,5,1,41,f,3,7\n1,0,2,40,f,3,7\n2,0,3,,m,4.0,8\n3,0,3,9,NA,4,9\n"
    assert read_cohort(data).covariates == {}
    cohort = read_cohort(data, covariate=["age", "sex", "site"], categorical="site")
    np.testing.assert_array_equal(cohort.covariates["age"], [40, np.nan, 9])
    assert list(cohort.covariates["sex"]) == ["f", "m", None]
    assert list(cohort.covariates["site"]) == ["3", "4", "4"]
    assert "earliest value" in cohort.notes[1]


@pytest.mark.parametrize(
    ("cells", "categorical", "expected"),
    [
        ("0 1 1.0", (), ["0", "1", "1"]),
        ("no yes no", (), ["no", "yes", "no"]),
        ("1 2 3", (), [1.0, 2.0, 3.0]),
        ("1 2 3", "outcome", ["1", "2", "3"]),
    ],
)
def test_the_outcome_is_classes_if_text_two_valued_or_declared(cells, categorical, expected):
    data = "id,time,value,outcome\n" + "".join(f"{i},0,1,{cell}\n" for i, cell in enumerate(cells.split()))
    assert list(read_cohort(data.encode(), categorical=categorical).outcome) == expected


def test_a_wide_file_may_hold_several_variables_at_their_own_times():
    cohort = read_cohort(b"id,bmi_11,bmi_7,sbp_7,sbp_16,x1\nA,19,16,100,,5\n", wide=True)
    assert cohort.variables == ("bmi", "sbp")
    np.testing.assert_array_equal(cohort.times, [7, 11])
    np.testing.assert_array_equal(cohort.values, [[16, 100], [19, np.nan]])


@pytest.mark.parametrize(
    ("headers", "stem", "times"),
    [
        (["day_-7", "day_0"], "day", [-7, 0]),
        (["bmi-7", "bmi-11"], "bmi", [7, 11]),
        (["0.5", "0.25"], "value", [0.25, 0.5]),
        (["cd4_12", "cd4_6"], "cd4", [6, 12]),
        (["X0.01", "X0.1"], "X", [0.01, 0.1]),
        (["cd4.0", "cd4.12", "cd4.3"], "cd4", [0, 3, 12]),
        (["wt1", "wt1.5", "wt0.5"], "wt", [0.5, 1, 1.5]),
        (["bmi_0", "bmi_6", "q1a", "q1b"], "bmi", [0, 6]),
        (["bili.1", "bili.2"], "bili", [1, 2]),
        (["weight 3m", "weight 12m"], "weight", [3, 12]),
    ],
)
def test_times_are_read_from_headers(headers, stem, times):
    series = WideHeaders.of(read_table(pd.DataFrame([range(len(headers))], columns=headers))).series()
    assert {name: list(found) for name, found in series.items()} == {stem: times}


@pytest.mark.parametrize(
    ("data", "columns", "message"),
    [
        (b"", {}, "empty"),
        (b"id,time,value\n", {}, "no rows"),
        (b"words\nonly\n", {}, "No columns"),
        (b"PK\x03\x04\x00\x00", {}, "damaged or cut short"),
        (b"%PDF-1.7", {}, "not a table in a format"),
        (b"who,time,value\n1,0,1\n", {}, "no column 'id'.*'who'.*--id"),
        (b"id,time,value\n1,0,1\n", {"outcome": "y"}, "no column 'y'"),
        (b"id,time,value,value\n1,0,1,2\n", {}, "2 columns are called 'value'"),
        (b"id,time,value\n1,0,1\n1,1,2,3\n", {}, "Row 3 has more cells than the 3"),
        (b'id,time,value\n1,0,1\n1,1,"2\n', {}, "quotation mark"),
        (b"id,time,value\n1,0,1\n\n,1,2\n", {}, "row 4: the subject is blank"),
        (b"id,time,value\n1,0,inf\n", {}, "row 2: 'inf' is not a number"),
        (b"id,time,value\n1,0,1e999\n", {}, "'1e999' is not a number"),
        (b"id,time,value\n1,spring,3\n", {}, "the time of 'spring' is not known.*--time-of"),
        (b"id,time,value\n1,0,NA\n", {}, "No row has both"),
        (b"id,time,value,outcome\n1,0,1,2\n2,0,1,3\n3,0,1,>9\n", {}, "row 4: '>9'"),
        (b"id,time,value,outcome\n1,0,1,2\n", {"covariate": "outcome"}, "Leakage"),
        (b"id,time,value\n1,0,1\n", {"covariate": "time"}, "chosen twice"),
        (b"id,time,value\n1,0,1\n", {"wide": True}, "No two headers carry a time"),
        (b"id,w_3m,w_1y\n1,0,1\n", {"wide": True}, "mix units"),
    ],
)
def test_bad_files_are_refused_by_cause(data, columns, message):
    with pytest.raises(IDATLabError, match=message):
        read_cohort(data, **columns)


@pytest.mark.parametrize(
    ("name", "message"),
    [("conflicting-outcome.csv", "'001'.*'24.7' and '27.7'"), ("below-detection-limit.csv", "row 6: '<0.5'")],
)
def test_ambiguous_cells_are_named(inputs, name, message):
    with pytest.raises(IDATLabError, match=message):
        read_cohort(inputs / name)


@pytest.mark.parametrize(("limit", "message"), [("FILE_BYTES", "larger"), ("ROWS", "25 rows"), ("SUBJECTS", "8 subj")])
def test_limits_are_refused_by_name(inputs, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(IDATLabError, match=message):
        read_cohort(inputs / "clean.csv")


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (
            b"age,PatientID,visit_day,sbp,Response\n50,1,0,120,y\n50,1,9,125,y\n61,2,0,130,n\n",
            Columns("PatientID", "visit_day", ("sbp",), "Response"),
        ),
        (b"who,lnw,exper\n1,2.1,0\n1,1.9,1\n1,2.2,2\n", Columns("who", "exper", ("lnw",))),
        (b"id,visit,seen,bmi\n1,1,2020-01-05,22\n1,2,2020-09-01,21\n", Columns("id", "seen", ("bmi",))),
        (b"id,visit,born,bmi\n1,1,1990-01-05,22\n1,2,1990-01-05,21\n", Columns("id", "visit", ("bmi",))),
        (b"id,visit,day,bmi\n1,1,0,22\n1,2,90,21\n", Columns("id", "day", ("bmi",))),
        (b"id,outcome,day_0,day_7\n1,3,4,5\n2,3,4,5\n", Columns("id", None, ("day",), "outcome", wide=True)),
    ],
)
def test_columns_are_guessed(data, expected):
    assert guess_columns(read_table(data)) == expected


def test_downloads_hold_no_formula_and_keep_negative_numbers():
    table = pd.DataFrame({"id": ["=1+1", "-3", "@x"], "+v": [-1.5, 2.0, np.nan]})
    written = pd.read_csv(io.BytesIO(to_spreadsheet_csv(table)), dtype=str, keep_default_na=False)
    assert written.to_dict("list") == {"id": ["'=1+1", "-3", "'@x"], "'+v": ["-1.5", "2", ""]}


@pytest.mark.parametrize("outcome", ["outcome", "three"])
def test_a_stored_cohort_comes_back_whole(clinic, outcome):
    cohort = clinic(outcome)
    restored = cohort_from_bytes(cohort_to_bytes(cohort))
    pd.testing.assert_frame_equal(restored.to_frame(), cohort.to_frame())
    assert restored.recipe == cohort.recipe
    assert restored.outcome_name == outcome


@pytest.mark.parametrize("label", ["Total", "MEAN", "Grand total:"])
def test_a_spreadsheets_summary_row_is_not_taken_for_a_subject(inputs, label):
    with pytest.raises(IDATLabError, match=f"row 27: '{label}' looks like a summary"):
        read_cohort((inputs / "clean.csv").read_bytes() + f"{label},784,609.6,623.5\n".encode())


def test_the_subject_is_guessed_from_its_runs_when_no_name_gives_it_away():
    data = "weight,Time,Chick,Diet\n"
    for chick in range(4):
        for time in range(3):
            data += f"{40 + 3 * time + chick},{time},{chick},{chick // 2}\n"
    assert guess_columns(read_table(data.encode())) == Columns("Chick", "Time", ("weight",))


@pytest.mark.parametrize(("outcome", "times"), [("w_4", [0, 2]), ("w_6", [0, 2, 4])])
def test_a_wide_outcome_is_predicted_from_earlier_times_only(outcome, times):
    data = b"id,w_0,w_2,w_4,w_6\na,1,2,3,4\n"
    cohort = read_cohort(data, wide=True, outcome=outcome)
    assert list(cohort.times) == times
    assert ("'w_6'" in " ".join(cohort.notes)) == (outcome == "w_4")
    assert list(read_new_subjects(data, cohort.recipe).times) == times
    assert list(read_new_subjects(b"id,w_0\nb,1\n", cohort.recipe).times) == [0]


@pytest.mark.parametrize("roles", [{"outcome": "w_0"}, {"outcome": "w_4", "covariate": "w_6"}])
def test_wide_columns_from_the_future_are_refused(roles):
    with pytest.raises(IDATLabError, match="Leakage"):
        read_cohort(b"id,w_0,w_2,w_4,w_6\na,1,2,3,4\n", wide=True, **roles)


def test_read_cohort_has_an_argument_for_each_option_and_no_other():
    assert inspect.signature(read_cohort).parameters.keys() == {"source", *OPTIONS}


def test_read_cohort_describes_each_argument_in_order():
    described = re.findall(r"^(\w+) : ", inspect.getdoc(read_cohort), re.MULTILINE)
    assert described == list(inspect.signature(read_cohort).parameters)


@pytest.mark.parametrize("name", CELLS | SUBJECTS)
def test_each_option_has_a_field_whose_default_is_that_of_read_cohort(name):
    default = inspect.signature(read_cohort).parameters[name].default
    assert Reading.of(**{name: default}) == Reading()


@pytest.mark.parametrize("option", OPTIONS.values(), ids=OPTIONS)
def test_the_signature_agrees_with_each_options_type(option):
    parameter = inspect.signature(read_cohort).parameters[option.name]
    assert (parameter.default is False) == (option.value_type is bool)
    assert (parameter.default == ()) == option.repeats


@pytest.mark.parametrize("name", [name for name, option in OPTIONS.items() if option.choices])
def test_the_help_of_an_option_names_all_its_choices(name):
    option = OPTIONS[name]
    for choice in option.choices:
        assert choice in f"{option.placeholder} {option.help}"
        assert f'"{choice}"' in read_cohort.__doc__


def test_the_table_of_options_needs_no_pandas():
    code = "import sys, core.reading.option_table; sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_every_flag_mark_in_the_reader_names_an_option():
    marks = set()
    for path in (ROOT / "core" / "reading").rglob("*.py"):
        marks.update(mark[0] for mark in FLAG_MARK.finditer(path.read_text(encoding="utf-8")))
    assert marks
    assert marks <= {f"({flag_of(name)})" for name in OPTIONS}


def test_only_the_marks_of_the_given_options_are_reworded():
    message = "Skip it (--skip-row), not --skip-row, or choose one (--sheet)."
    assert reword_flags(message, {"skip_row": "by hand"}) == "Skip it by hand, not --skip-row, or choose one (--sheet)."


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"join": b"id,y\n1,2\n", "join_sheet": "Subjects"}, r"Name none \(--join-sheet\)\.$"),
        ({"join": b"id,y\n1,2\n2,3\n3,4,5\n"}, r"skip the row in the file itself\.$"),
    ],
)
def test_an_error_in_the_second_file_points_to_that_files_remedy(options, remedy):
    with pytest.raises(IDATLabError, match=f"^In the second file: .*{remedy}"):
        read_cohort(b"id,time,value\n1,0,1\n", **options)

"""R's files. The expected values are those in make_functional.R, which wrote the files in packages/functional."""

import gzip

import numpy as np
import pandas as pd
import pytest

from core import IDATLabError, read_cohort
from core.reading.formats.opening import open_sheet
from core.reading.options import TableLocation
from core.support.errors import Undecided

pytestmark = pytest.mark.reader

VISITS = [["1", 0, 3], ["1", 6, 4], ["1", 12, 5], ["2", 0, 6], ["2", 6, 7], ["2", 12, 9]]


@pytest.fixture
def files(root):
    return root / "tests/fixtures/packages/functional"


def rows(cohort):
    """The cohort's visits, with an outcome only if there is one."""
    return cohort.to_frame().dropna(axis="columns", how="all").to_numpy().tolist()


def notes(result):
    return " ".join(result.notes)


def sheet_of(file, name=None):
    return open_sheet(file, TableLocation(sheet=name))


def cells(sheet):
    return {name: column.to_pylist() for name, column in zip(sheet.names, sheet.columns, strict=True)}


# Objects that are no tables


def test_a_function_beside_the_table_is_listed(inputs):
    cohort = read_cohort(inputs / "workspace-with-function.RData")
    assert len(cohort.ids) == 3
    assert len(cohort.values) == 9
    assert "no tables: 'half'" in notes(cohort)


def test_the_one_data_frame_is_read_whatever_else_the_workspace_holds(files):
    cohort = read_cohort(files / "workspace.RData")
    assert rows(cohort) == VISITS
    assert "other tables, 'fit$model', 'bmi'" in notes(cohort)
    assert "no tables: 'compiled', 'bytes', 'loop', 'formal', 'huge'" in notes(cohort)


def test_a_workspace_may_hold_over_a_thousand_objects(files):
    assert rows(read_cohort(files / "many.RData")) == VISITS


@pytest.mark.parametrize("name", ["table", "grouped", "readr", "nlme", "deferred"])
def test_a_data_frames_attributes_do_not_matter(files, name):
    assert rows(read_cohort(files / "frames.rds", sheet=name)) == VISITS


def test_na_stays_missing_in_text_that_r_still_holds_as_numbers(files):
    assert cells(sheet_of(files / "frames.rds", "deferred"))["site"] == ["1", "1", "1", "", "", ""]


@pytest.mark.parametrize(("name", "cause"), [("no-table.RData", "only 'compiled', 'bytes'"), ("ascii.RData", "ascii")])
def test_a_sound_file_is_refused_with_its_cause(files, name, cause):
    with pytest.raises(IDATLabError, match=cause) as refusal:
        read_cohort(files / name)
    assert "damaged" not in str(refusal.value)


def test_a_file_that_is_cut_short_is_damaged(files):
    data = gzip.decompress((files / "workspace.RData").read_bytes())
    with pytest.raises(IDATLabError, match="damaged or cut short"):
        read_cohort(data[:-40])


# Matrices


def test_a_matrix_has_ids_from_its_rows_and_times_from_its_columns(files):
    cohort = read_cohort(files / "matrices.RData", sheet="bmi", wide=True)
    assert rows(cohort) == [["ann", -6, 3], ["ann", 0.0001, 4], ["ann", 1.5, 5], ["bob", -6, 6], ["bob", 1.5, 9]]


@pytest.mark.parametrize(
    ("name", "headers", "note"),
    [
        ("bare", ["bare_1", "bare_2", "bare_3"], "numbered 1 to 3"),
        ("with_attribute", ["with_attribute_0", "with_attribute_0.5", "with_attribute_1"], "from 'argvals'"),
        ("with_neighbours$x", ["x_2", "x_4", "x_8", "outcome"], "a cell for each curve: 'outcome'"),
    ],
)
def test_a_matrix_without_names_takes_its_times_from_elsewhere(files, name, headers, note):
    sheet = sheet_of(files / "matrices.RData", name)
    assert sheet.names == headers
    assert sheet.is_wide
    assert note in notes(sheet)


def test_a_matrix_whose_rows_seem_to_be_times_asks_which_way_it_runs(files):
    with pytest.raises(Undecided, match="its curves may be its columns") as question:
        sheet_of(files / "matrices.RData", "heights")
    by_row, by_column = (sheet_of(files / "matrices.RData", choice.value) for choice in question.value.choices)
    assert cells(by_row) == {"id": ["1", "1.5", "2"], "heights_boy1": ["3", "4", "5"], "heights_boy2": ["6", "7", "9"]}
    assert cells(by_column)["id"] == ["boy1", "boy2"]
    assert cells(by_column)["heights_1.5"] == ["4", "7"]
    assert "heights by column" in by_column.choices


def test_times_beside_a_matrix_show_that_its_columns_are_the_curves(files):
    cohort = read_cohort(files / "matrices.RData", sheet="growth$heights", wide=True)
    assert rows(cohort)[:4] == [["boy1", 1, 3], ["boy1", 1.5, 4], ["boy1", 2, 5], ["boy2", 1, 6]]
    assert "Each column of 'growth$heights' was read as one curve" in notes(cohort)


def test_a_matrix_with_a_column_of_times_is_a_long_table(files):
    assert rows(read_cohort(files / "matrices.RData", sheet="long")) == VISITS


def test_a_matrix_column_is_read_beside_the_plain_columns(inputs):
    cohort = read_cohort(inputs / "matrix-column.rds", wide=True)
    assert rows(cohort)[2:] == [["1", 12, 5, 4], ["2", 0, 4, 7], ["2", 12, 6, 7], ["3", 0, 5, 9], ["3", 6, 6, 9]]


@pytest.mark.parametrize(
    ("file", "name", "headers"),
    [
        ("scans.rds", None, ["cca_1", "cca_2", "rcst_baseline", "rcst_12"]),
        ("scans.rds", "cca", ["cca_1", "cca_2"]),
        ("matrices.RData", "scans$rcst", ["rcst_baseline", "rcst_12"]),
    ],
)
def test_one_of_a_frames_matrices_can_be_chosen(files, file, name, headers):
    assert sheet_of(files / file, name).names == ["id", "outcome", *headers]


# fdapace's lists


def test_lists_without_ids_are_numbered(inputs):
    cohort = read_cohort(inputs / "ly-lt.rds")
    assert rows(cohort) == [["1", 0, 3], ["1", 6, 4], ["2", 1, 5], ["2", 5, 6], ["2", 9, 7], ["3", 3, 2]]
    assert "numbered 1 to 3" in notes(cohort)


@pytest.mark.parametrize("name", ["inputs$Ly", "named$Ly", "tibble"])
def test_lists_keep_their_ids(files, name):
    frame = read_cohort(files / "lists.rds", sheet=name).to_frame()
    expected = [["ann", 0, 3], ["ann", 6, 4], ["bob", 1, 5], ["bob", 5, 6], ["bob", 9, 7]]
    assert frame[["id", "time", "value"]].to_numpy().tolist() == expected


@pytest.mark.parametrize(("file", "name"), [("lists.RData", None), ("lists.rds", "inputs$Ly"), ("lists.rds", "tibble")])
def test_a_vector_beside_the_lists_is_a_column(files, file, name):
    cohort = read_cohort(files / file, sheet=name, regression=True)
    assert cohort.to_frame()["outcome"].tolist() == [10, 10, 20, 20, 20]


def test_the_lists_times_may_be_dates(files):
    assert [row[1] for row in rows(read_cohort(files / "lists.rds", sheet="dated$Ly"))] == [0, 6, 0, 4, 8]


def test_unequal_lists_name_the_curve(files):
    with pytest.raises(IDATLabError, match=r"'bob' \(element 2\) has 3 times in 'Lt', but 2 values in 'Ly'"):
        read_cohort(files / "lists.rds", sheet="unequal$Ly")


# Classes of column


def test_labels_and_missing_codes_of_text_are_read_as_from_spss(inputs):
    from_r, from_spss = (read_cohort(inputs / f"text-missing-code.{kind}", covariate="sex") for kind in ("rds", "sav"))
    assert list(from_r.covariates["sex"]) == ["male", "female", None]
    assert from_r.to_frame().equals(from_spss.to_frame())
    assert from_r.notes[1:] == from_spss.notes[1:]


def test_a_tagged_na_is_missing_whatever_its_label(files):
    cohort = read_cohort(files / "classes.rds", time="idate", covariate="tagged")
    assert list(cohort.covariates["tagged"]) == ["yes", None]


def test_clock_times_are_read_as_from_csv(inputs):
    assert read_cohort(inputs / "clock.rds").to_frame().equals(read_cohort(inputs / "clock.csv").to_frame())


@pytest.mark.parametrize(
    ("columns", "times"),
    [
        (["hms", "itime", "mins", "clock_period", "chron_times"], [0, 6, 12]),
        (["before"], [-0.5, 5.5, 11.5]),
        (["yearmon", "yearqtr"], [0, 181, 365]),
        (["idate", "chron", "period", "duration"], [0, 60, 120]),
    ],
)
def test_rs_classes_of_time(files, columns, times):
    for column in columns:
        cohort = read_cohort(files / "classes.rds", time=column, time_with="none")
        np.testing.assert_allclose([row[1] for row in rows(cohort)], times * 2, err_msg=column)


def test_a_length_of_time_can_be_the_measurement(files):
    cohort = read_cohort(files / "classes.rds", time="idate", value="mins")
    assert cohort.values[:3, 0].tolist() == [0, 6, 12]


def test_a_span_over_a_clock_change_is_the_time_that_passed(files):
    as_r_writes_it = pd.read_csv(files / "berlin.csv", parse_dates=["berlin"])
    with_zone = as_r_writes_it.assign(berlin=as_r_writes_it["berlin"].dt.tz_localize("Europe/Berlin"))
    assert rows(read_cohort(files / "classes.rds", time="berlin")) == rows(read_cohort(with_zone, time="berlin"))


def test_a_class_that_is_not_known_or_not_as_promised_is_noted(files):
    sheet = sheet_of(files / "classes.rds")
    assert "without the R class 'fortnights': 'unknown'" in notes(sheet)
    assert "other R objects: the columns 'broken'" in notes(sheet)

"""Files written by other libraries and by R give the cohort of the clean CSV."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from datetime import date, datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from reading_steps import read_new_subjects

from core import IDATLabError, read_cohort
from core.cohort.recipe import Recipe
from core.reading.formats import reader_process
from core.support import limits
from core.support.records import from_json

pytestmark = pytest.mark.reader


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


def workbook(sheets, edit=lambda book: None):
    book = openpyxl.Workbook()
    buffer = io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(buffer)
    return buffer.getvalue()


def grid(frame):
    return [list(frame.columns), *frame.to_numpy().tolist()]


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv.gz": lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv(sep="\t").encode(), mtime=0)),
    "bz2": lambda frame, path: path.write_bytes(bz2.compress(frame.to_csv().encode())),
    "xz": lambda frame, path: path.write_bytes(lzma.compress(frame.to_csv().encode())),
    "zip": lambda frame, path: path.write_bytes(zipped({"a/b.csv": frame.to_csv(), "__MACOSX/._b.csv": "x"})),
    "xlsx": lambda frame, path: path.write_bytes(workbook({"Visits": grid(frame)})),
    "parquet": lambda frame, path: (
        frame.astype({"id": "category", "value": "float32"}).set_index("id").to_parquet(path)
    ),
    "dta-114": lambda frame, path: frame.astype({"value": "float32"}).to_stata(path, write_index=False, version=114),
    "dta": lambda frame, path: pyreadstat.write_dta(frame, path),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, path),
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "por": lambda frame, path: pyreadstat.write_por(frame.rename(columns=str.upper), path),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame, path),
}


@pytest.fixture(scope="module")
def packages(root):
    return root / "tests/fixtures/packages"


@pytest.mark.slow
@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize("kind", WRITERS)
def test_each_format_is_known_by_its_content(clean, tmp_path, kind, dated):
    frame = clean.copy()
    if dated:
        frame["time"] = pd.to_datetime(clean["time"] + 17 * clean["id"].astype(int), unit="D", origin="2021-01-01")
    WRITERS[kind](frame, tmp_path / "misnamed.txt")
    # Portable files and SAS's hold numbers in bases 30 and 16.
    exact = kind not in ("por", "xpt")
    found = read_cohort(tmp_path / "misnamed.txt").to_frame().set_axis(clean.columns, axis=1)
    pd.testing.assert_frame_equal(found, clean, check_dtype=False, check_exact=exact)


@pytest.mark.parametrize(
    ("name", "time"),
    [("visits.rds", time) for time in ("time", "date", "moment", "listed", "elapsed")]
    + [("visits.sas7bdat.gz", time) for time in ("time", "date", "moment")],
)
def test_what_r_wrote(packages, is_clean, name, time):
    assert is_clean(read_cohort(packages / name, time=time))


def test_rs_kinds_of_column(packages):
    cohort = read_cohort(packages / "visits.rds", covariate=["arm", "coded", "count", "smokes", "scaled"])
    arm, coded, count, smokes, scaled = (list(cells[:3]) for cells in cohort.covariates.values())
    assert arm == ["größer", None, "placebo"]
    assert coded == arm
    assert smokes == ["FALSE", None, "TRUE"]
    np.testing.assert_allclose([count[:2], scaled[:2]], [[np.nan, 5], [1.9, 3.45]])
    assert "lists or other R objects: the columns 'nested'" in " ".join(cohort.notes)


def test_an_rdata_file_offers_its_data_frames(packages, is_clean):
    file = packages / "study.RData"
    with pytest.raises(IDATLabError, match=r"2 data frames: 'visits', 'subjects'.*--sheet"):
        read_cohort(file)
    assert is_clean(read_cohort(file, sheet="visits", join=file, join_sheet="subjects"))


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels_name_categories_but_not_ids_or_measurements(tmp_path, write):
    frame = pd.DataFrame({"id": [12345678901.0, 2, 3], "time": 0, "value": [1.234, -9, 2], "outcome": [2, 1, 2]})
    labels = {"outcome": {1: "well", 2: "ill"}, "value": {-9: "refused"}, "id": {2: "Ann"}}
    write(frame, tmp_path / "file", variable_value_labels=labels)
    cohort = read_cohort(tmp_path / "file")
    assert cohort.to_frame().to_numpy().tolist() == [
        ["2", 0, -9, "well"],
        ["3", 0, 2, "ill"],
        ["12345678901", 0, 1.234, "ill"],
    ]
    assert "'-9 = refused'" in " ".join(cohort.notes)
    assert list(read_cohort(tmp_path / "file", missing="Refused").ids) == ["3", "12345678901"]


def test_a_new_files_codes_get_the_training_files_labels(tmp_path):
    frame = pd.DataFrame({"id": [1, 2], "time": 0, "value": 1, "sex": [1, 2]})
    pyreadstat.write_dta(frame, tmp_path / "file", variable_value_labels={"sex": {1: "male", 2: "female"}})
    recipe = from_json(Recipe, read_cohort(tmp_path / "file", covariate="sex").recipe.to_json())
    assert list(read_new_subjects(frame, recipe).covariates["sex"]) == ["male", "female"]


def test_spss_durations_do_not_wrap_at_midnight(tmp_path):
    frame = pd.DataFrame({"id": 1, "time": [0, 43_200, 172_800], "value": 1})
    pyreadstat.write_sav(frame, tmp_path / "file", variable_format={"time": "TIME8"})
    assert list(read_cohort(tmp_path / "file").times) == [0, 12, 48]


def test_a_files_own_missing_codes_apply(tmp_path):
    frame = pd.DataFrame({"id": 1, "time": [0, 1, 2], "value": [5, 998, 6]})
    pyreadstat.write_sav(frame, tmp_path / "sav", missing_ranges={"value": [{"lo": 997, "hi": 999}]})
    frame["value"] = [5, "a", 6]
    pyreadstat.write_dta(frame, tmp_path / "dta", missing_user_values={"value": ["a"]})
    assert [list(read_cohort(tmp_path / name).times) for name in ("sav", "dta")] == [[0, 2], [0, 2]]
    assert "own missing-value codes were applied to 'value'" in " ".join(read_cohort(tmp_path / "sav").notes)


def test_a_workbook_asks_only_between_tables(clean, is_clean):
    titled = [["Study 12"], [], *([None, *row] for row in grid(clean)), [], [None, "Source: the clinic"]]
    assert is_clean(read_cohort(workbook({"About": [["Made up"]], "Visits": titled, "Empty": []})))
    two = workbook({"Old": grid(clean[:5]), "New": grid(clean)})
    for sheet, message in ((None, "2 sheets: 'Old', 'New'"), ("Newer", "no sheet 'Newer'")):
        with pytest.raises(IDATLabError, match=message):
            read_cohort(two, sheet=sheet)
    assert is_clean(read_cohort(two, sheet="new"))


def test_a_workbooks_rows_keep_their_numbers_and_merged_cells_their_value():
    rows = [[], ["id", "time", "value"], [7, 0, 1.234], [None, 1, "2.5"], [8, 0, "high"]]
    data = workbook({"Visits": rows}, lambda book: book["Visits"].merge_cells("A3:A4"))
    with pytest.raises(IDATLabError, match="'value', row 5: 'high'"):
        read_cohort(data)
    assert read_cohort(data, skip_row=5).to_frame().iloc[:, :3].to_numpy().tolist() == [["7", 0, 1.234], ["7", 1, 2.5]]


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([date(2021, 2, 27), datetime(2021, 3, 1, 12)], [0, 2.5]),
        ([time(8, 30), time(10, 15)], [8.5, 10.25]),
        ([timedelta(hours=2), timedelta(hours=36, minutes=30)], [2, 36.5]),
    ],
)
def test_a_workbooks_kinds_of_time(times, expected):
    data = workbook({"Visits": [["id", "time", "value"], *([1, when, 1] for when in times)]})
    assert list(read_cohort(data).times) == expected


def test_a_zip_of_several_files_offers_them(clean, is_clean):
    data = zipped({"notes.txt": "Made up", "visits.csv": clean.to_csv()})
    with pytest.raises(IDATLabError, match=r"2 files: 'notes\.txt', 'visits\.csv'"):
        read_cohort(data)
    assert is_clean(read_cohort(data, sheet="visits.csv"))


ROWS = b"id,time,value\n" + b"1,0,1\n" * 50_000


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda data: zipped({"a.csv": data}),
        lambda data: zipped({"xl/workbook.xml": "", "xl/worksheets/sheet1.xml": data}),
    ],
)
def test_the_size_limit_holds_once_unpacked(monkeypatch, pack):
    monkeypatch.setattr(limits, "FILE_BYTES", 100_000)
    with pytest.raises(IDATLabError, match="unpacks to more than the limit"):
        read_cohort(pack(ROWS))


@pytest.mark.slow
def test_tiny_files_that_claim_huge_tables_are_refused(tmp_path, monkeypatch, clean, is_clean):
    pd.DataFrame({"id": np.zeros(limits.ROWS + 1, dtype=np.int8)}).to_parquet(tmp_path / "long")
    with pytest.raises(IDATLabError, match="5,000,001 rows are more than the limit"):
        read_cohort(tmp_path / "long")
    with pytest.raises(IDATLabError, match="cells are more than the limit"):
        read_cohort(b"a," * 9_999 + b"a\n" + b"\n" * 20_000 + b"1,2")
    with pytest.raises(IDATLabError, match="columns are more than the limit"):
        read_cohort(b"a," * 20_000 + b"a\n1,2")
    monkeypatch.setattr(reader_process, "MOST_MEMORY", 2**29)
    stray = workbook({"Visits": grid(clean)}, lambda book: book["Visits"].cell(1_000_000, 100, "stray"))
    with pytest.raises(IDATLabError, match="delete stray cells"):
        read_cohort(stray)
    assert is_clean(read_cohort(workbook({"Visits": grid(clean)})))


STAMPED = ("xlsx", "dta-114", "dta", "sav", "zsav", "por", "xpt")
"""The writers that put the time of writing into the file. The fixtures' ``clean.zip`` holds one file from each."""
TEXT_FILES = ("utf16-tabs.txt", "dates-day-first.csv", "wide.csv")


@pytest.fixture(scope="module")
def samples(inputs, packages, tmp_path_factory):
    """A file of each kind, with the same bytes on every run.

    They are unpacked where they can be, since a checksum would catch most damage before a parser met it.
    """
    files = {name: (inputs / name).read_bytes() for name in TEXT_FILES}
    for kind in ("rds", "sas7bdat.gz"):
        files[kind] = gzip.decompress((packages / f"visits.{kind}").read_bytes())
    with zipfile.ZipFile(packages / "clean.zip") as archive:
        files |= {kind: archive.read(f"clean.{kind}") for kind in STAMPED}
    frame = pd.read_csv(inputs / "clean.csv", dtype={"id": str})
    path = tmp_path_factory.mktemp("samples") / "file"
    for kind in WRITERS.keys() - STAMPED:
        WRITERS[kind](frame, path)
        files[kind] = path.read_bytes()
    return files


@pytest.mark.parametrize("kind", STAMPED)
def test_the_stored_samples_hold_the_clean_table(samples, clean, kind):
    np.testing.assert_allclose(read_cohort(samples[kind]).values[:, 0], clean["value"])


CAUSES_OF_REFUSAL = (
    "damaged",
    "not a table in a format",  # text with zero bytes in it cannot be told from an unknown format
    r"[Rr]ows? \d",  # it points at the row
    "encoding",
    "quotation mark",
    "There is no column",
    "no rows of data",
    "No row has",
    "No two headers",
    r"holds \d+ files",  # a workbook that has lost its index is a plain zip
)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("kind", [*WRITERS, "rds", "sas7bdat.gz", *TEXT_FILES])
def test_damaged_bytes_give_a_cohort_or_our_own_error(samples, damage, kind, seed):
    try:
        cohort = read_cohort(damage(samples[kind], seed), wide=kind == "wide.csv")
    except IDATLabError as error:
        assert re.search("|".join(CAUSES_OF_REFUSAL), str(error))
    else:
        assert np.isfinite(cohort.values).all()
        assert cohort.notes[0].startswith("Read ")


def test_a_sas_file_takes_its_labels_from_a_catalogue_zipped_with_it(packages):
    members = {"visits.sas7bdat": gzip.decompress((packages / "visits.sas7bdat.gz").read_bytes())}
    assert list(read_cohort(zipped(members), covariate="arm").covariates["arm"][:2]) == [1, 0]
    members["formats.sas7bcat"] = (packages / "formats.sas7bcat").read_bytes()
    assert list(read_cohort(zipped(members), covariate="arm").covariates["arm"][:2]) == ["drug", "placebo"]

"""The data sets in a SAS transport file, and the text of Stata, SPSS and SAS in any encoding."""

import pandas as pd
import pyreadstat
import pytest

from core import IDATLabError, read_cohort
from core.reading.formats.opening import open_sheet
from core.reading.options import TableLocation
from core.support.errors import Undecided

pytestmark = pytest.mark.reader

LIBRARY_BYTES = 240
"""The length of the header that comes before a transport file's first data set."""


def test_a_transport_file_asks_which_data_set(inputs):
    with pytest.raises(Undecided, match=r"2 data sets: 'VISITS', 'PEOPLE'.*\(--sheet\)") as refusal:
        read_cohort(inputs / "two-datasets.xpt")
    assert [choice.value for choice in refusal.value.choices] == ["VISITS", "PEOPLE"]


def test_one_data_set_can_be_joined_to_another(inputs):
    file = inputs / "two-datasets.xpt"
    cohort = read_cohort(file, sheet="visits", join=file, join_sheet="PEOPLE", covariate="age")
    assert list(cohort.ids) == ["1", "2", "3"]
    assert list(cohort.times) == [0, 6, 12] * 3
    assert list(cohort.covariates["age"]) == [40, 50, 60]


def transport(path, numbers, name, version=8):
    pyreadstat.write_xport(pd.DataFrame({"x": numbers}), path, table_name=name, file_format_version=version)
    return path.read_bytes()


@pytest.mark.parametrize(("version", "name"), [(5, "LAB"), (8, "LABORATORY_RESULTS_2020")])
@pytest.mark.parametrize("n_rows", [1, 9, 10, 11])  # ten rows fill a record
def test_the_padding_after_a_data_set_is_no_rows(tmp_path, version, name, n_rows):
    numbers = list(range(n_rows))
    first = transport(tmp_path / "file", numbers, "FIRST", version)
    second = transport(tmp_path / "file", numbers[::-1], name, version)
    for sheet, expected in (("FIRST", numbers), (name, numbers[::-1])):
        cells = open_sheet(first + second[LIBRARY_BYTES:], TableLocation(sheet)).columns[0]
        assert [int(cell) for cell in cells.to_pylist()] == expected


def test_transport_files_joined_end_to_end_are_told_apart(tmp_path):
    data = transport(tmp_path / "file", [1], "LAB") + transport(tmp_path / "file", [2], "LAB")
    assert open_sheet(data, TableLocation("LAB")).columns[0].to_pylist() == ["1"]
    assert open_sheet(data, TableLocation("LAB 2")).columns[0].to_pylist() == ["2"]


def test_a_transport_file_that_is_cut_short_is_pointed_out(tmp_path):
    assert "cut short" in " ".join(open_sheet(transport(tmp_path / "file", range(20), "LAB")[:-12]).notes)


WRITERS = {
    "dta-114": lambda frame, path: frame.to_stata(path, write_index=False, version=114),
    "dta-117": lambda frame, path: frame.to_stata(path, write_index=False, version=117),
    "dta-118": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "sav": pyreadstat.write_sav,
    "xpt": pyreadstat.write_xport,
}
UNDECLARED = ("dta-114", "dta-117", "xpt")


@pytest.fixture
def encoded(tmp_path):
    """A function that gives a file whose one id is this word, in an encoding that its writer knows nothing of."""

    def write(kind, word, encoding):
        stored = word.encode(encoding)
        stand_in = "Z" * len(stored)
        WRITERS[kind](pd.DataFrame({"id": [stand_in], "time": 0.0, "value": 1.0}), tmp_path / "file")
        return (tmp_path / "file").read_bytes().replace(stand_in.encode(), stored)

    return write


@pytest.mark.slow
@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize(
    ("word", "names"),
    [
        ("guéri à", "latin-1 latin1 L1 cp1252 windows-1252 mac_roman utf8 utf_8"),
        ("Иванов", "cp1251 koi8_r UTF-8"),
        ("山田太郎", "shift_jis sjis euc_jp"),
    ],
)
def test_any_of_pythons_names_for_an_encoding_works(encoded, kind, word, names):
    for name in names.split():
        assert list(read_cohort(encoded(kind, word, name), encoding=name).ids) == [word], name


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("word", ["voilà", "Иванов"])
def test_utf8_needs_no_option(encoded, kind, word):
    assert list(read_cohort(encoded(kind, word, "utf-8")).ids) == [word]


@pytest.mark.parametrize("kind", UNDECLARED)
def test_a_file_that_names_no_encoding_is_western_with_a_note(encoded, kind):
    cohort = read_cohort(encoded(kind, "cœur guéri", "cp1252"))
    assert list(cohort.ids) == ["cœur guéri"]
    assert "(--encoding)" in " ".join(cohort.notes)


@pytest.mark.parametrize(
    ("kind", "word", "encoding"),
    [
        *((kind, "Иванов", "cp1251") for kind in WRITERS),
        *((kind, "山田太郎", "cp932") for kind in WRITERS),
        ("sav", "guéri", "cp1252"),
        ("dta-118", "guéri", "cp1252"),
    ],
)
def test_an_unexpected_encoding_is_asked_for(encoded, kind, word, encoding):
    with pytest.raises(Undecided, match=r"\(--encoding\)") as refusal:
        read_cohort(encoded(kind, word, encoding))
    assert (f"{encoding}: '{word}'", "encoding", encoding) in refusal.value.choices


def test_a_wrong_encoding_is_named(encoded):
    with pytest.raises(IDATLabError, match=r"not in the encoding 'utf8'.*\(--encoding\)"):
        read_cohort(encoded("sav", "guéri", "cp1252"), encoding="utf8")


def test_a_last_letter_is_not_dropped_in_silence(encoded):
    assert "(--encoding)" in " ".join(read_cohort(encoded("sav", "fatigué", "cp1252")).notes)


def test_names_labels_and_missing_codes_of_text_are_decoded(tmp_path):
    frame = pd.DataFrame({"id": [1, 2, 3], "time": 0, "value": 1, "größe": ["é", "k", "ü"]})
    labels = {"größe": {"é": "élevé", "k": "klein"}}
    pyreadstat.write_sav(frame, tmp_path / "file", variable_value_labels=labels, missing_ranges={"größe": ["ü"]})
    cohort = read_cohort(tmp_path / "file", covariate="größe")
    assert list(cohort.covariates["größe"]) == ["élevé", "klein", None]
    assert "codes were applied to 'größe'" in " ".join(cohort.notes)


def test_a_label_in_an_unexpected_encoding_is_no_damage(tmp_path):
    frame = pd.DataFrame({"id": [1, 2], "time": 0, "value": 1, "outcome": [1, 2]})
    pyreadstat.write_sav(frame, tmp_path / "file", variable_value_labels={"outcome": {1: "guZri", 2: "malade"}})
    data = (tmp_path / "file").read_bytes().replace(b"guZri", "guéri".encode("cp1252"))
    with pytest.raises(IDATLabError, match=r"\(--encoding\)"):
        read_cohort(data)
    assert list(read_cohort(data, encoding="latin-1").outcome) == ["guéri", "malade"]


@pytest.mark.parametrize("encoding", [None, "utf8"])
@pytest.mark.parametrize("word", ["guéri", "Ж" * 1_000])
@pytest.mark.parametrize("as_strl", [[], ["id"]])
def test_statas_long_texts(tmp_path, encoding, word, as_strl):
    frame = pd.DataFrame({"id": [word], "time": 0, "value": 1})
    frame.to_stata(tmp_path / "file", write_index=False, version=118, convert_strl=as_strl)
    assert list(read_cohort(tmp_path / "file", encoding=encoding).ids) == [word]


def test_a_long_text_that_is_not_utf8_gets_its_own_remedy(tmp_path):
    frame = pd.DataFrame({"id": ["guZri"], "time": 0, "value": 1})
    frame.to_stata(tmp_path / "file", write_index=False, version=117, convert_strl=["id"])
    with pytest.raises(IDATLabError, match="unicode translate"):
        read_cohort((tmp_path / "file").read_bytes().replace(b"guZri", "guéri".encode("cp1252")))


def test_letters_that_a_portable_file_loses_are_pointed_out(tmp_path):
    pyreadstat.write_por(pd.DataFrame({"ID": ["guZri"], "TIME": 0, "VALUE": 1}), tmp_path / "file")
    data = (tmp_path / "file").read_bytes().replace(b"guZri", "guéri".encode("cp1252"))
    assert "letters are not among a portable file's" in " ".join(read_cohort(data).notes)

"""Small files of the kinds that trials, REDCap, UK Biobank and R's functional-data packages produce."""

import pandas as pd
import pyreadstat
import pytest

from core import IDATLabError, read_cohort
from core.support.errors import Undecided

pytestmark = pytest.mark.reader


def first_subject(cohort):
    """Its visits, each as the time and the values."""
    visits = range(cohort.offsets[1])
    return [(cohort.times[visit], *cohort.values[visit]) for visit in visits]


@pytest.mark.parametrize(
    ("name", "options", "size", "visits", "note"),
    [
        ("two-datasets.xpt", {"sheet": "VISITS"}, (3, 9), [(0, 5.1), (6, 5.5), (12, 6.2)], "SAS transport"),
        (
            "date-and-time.csv",
            {"time_with": "date"},
            (3, 6),
            [(0, 5), (29 + 50 / 1_440, 6), (58 - 40 / 1_440, 7)],
            "its date in 'date' with its time of day in 'time'",
        ),
        ("months.dta", {}, (3, 9), [(0, 5.1), (182, 5.5), (366, 6.2)], "days since"),
        ("partial-dates.csv", {}, (3, 6), [(0, 6), (14, 5), (63, 7)], "row 3"),
        ("wide-baseline-bare.csv", {"wide": True}, (3, 9), [(0, 20), (6, 21), (12, 22)], "at time 0: 'bmi'"),
        ("r-negative-times.csv", {"wide": True}, (3, 12), [(-6, 10), (-3, 20), (0, 30), (12, 40)], "'X.6' is -6"),
        ("wide-visit-then-repeat.csv", {"wide": True}, (3, 7), [(0, 120.5), (1, 130.5), (2, 140.5)], "averaged"),
        ("minus-one.csv", {}, (20, 100), [(0, 62), (1, 65), (2, 68), (3, 71), (4, 74)], "'-1' may be a code"),
        ("workspace-with-function.RData", {}, (3, 9), [(0, 5.1), (6, 5.5), (12, 6.2)], "no tables: 'half'"),
        ("matrix-column.rds", {}, (3, 7), [(0, 3), (6, 4), (12, 5)], "'score' at the times 0, 6, 12"),
        ("ly-lt.rds", {}, (3, 6), [(0, 3), (6, 4)], "numbered 1 to 3"),
        ("wide-no-id.csv", {"wide": True}, (3, 9), [(0, 20), (6, 21), (12, 22)], "numbered from 1"),
        ("event-names.csv", {}, (2, 5), [(0, 5), (3, 6), (12, 7)], "'month_12_arm_1' is 12"),
        ("wide-wave-first.csv", {"wide": True}, (3, 9), [(1, 20, 120), (2, 21, 121), (3, 22, 122)], "'bmi', 'sbp'"),
        ("yes-no-measure.csv", {}, (3, 5), [(0, 0), (6, 1)], "Yes was read as 1, and no as 0"),
        ("flag-y-or-blank.csv", {"blank": "outcome=N"}, (12, 24), [(0, 5), (1, 6)], "classes: 'N', 'Y'"),
        ("carried-forward.csv", {"imputed": "dtype"}, (3, 6), [(29, 4), (57, 5)], "not measured: 3 cells"),
        ("carried-forward.csv", {}, (3, 6), [(29, 4), (57, 5)], "row 4: 'LOCF' may mark a value that was derived"),
    ],
)
def test_a_file_is_read_with_a_note(inputs, name, options, size, visits, note):
    cohort = read_cohort(inputs / name, **options)
    assert (len(cohort), len(cohort.times)) == size
    assert first_subject(cohort) == [pytest.approx(visit) for visit in visits]
    assert note in " ".join(cohort.notes)


@pytest.mark.parametrize(
    ("name", "message", "option"),
    [
        ("two-datasets.xpt", "'VISITS'.*--sheet", "sheet"),
        ("date-and-time.csv", "'date', row 3: the date changes.*--time-with", "time_with"),
        ("flag-y-or-blank.csv", "'outcome', row 4 is blank.*whether blank means no.*--blank", "blank"),
    ],
)
def test_an_ambiguous_file_gets_a_question_whose_every_button_settles_it(inputs, name, message, option):
    with pytest.raises(Undecided, match=message) as question:
        read_cohort(inputs / name)
    choices = question.value.choices
    assert {choice.option for choice in choices} == {option}
    assert len(read_cohort(inputs / name, **{option: choices[0].value})) > 0


@pytest.mark.parametrize(
    ("name", "twin", "options"),
    [
        ("clock.rds", "clock.csv", {}),
        ("months.dta", "months.csv", {"regression": True}),
        ("text-missing-code.rds", "text-missing-code.sav", {"covariate": "sex"}),
    ],
)
def test_the_same_data_give_the_same_cohort_in_two_formats(inputs, name, twin, options):
    cohort, expected = (read_cohort(inputs / each, **options).to_frame() for each in (name, twin))
    in_both = cohort.merge(expected[["id", "time"]])  # months.csv has only some of the visits
    pd.testing.assert_frame_equal(in_both, expected)


@pytest.mark.parametrize("rounded", ["2.00123E+11", "2,00123E+11", "2E+11", "2.00123e+11", "1.2E+07"])
def test_ids_that_a_spreadsheet_has_rounded_are_refused(inputs, rounded):
    data = (inputs / "excel-rounded-ids.csv").read_text().replace("2.00123E+11", f'"{rounded}"')
    with pytest.raises(IDATLabError, match="'id', row 2: a spreadsheet has rounded the id"):
        read_cohort(data.encode())


def test_an_exact_id_with_an_exponent_stays():
    assert read_cohort(b"id,time,value\n99999,0,1\n1e+05,0,2\n").ids.tolist() == ["99999", "1e+05"]


@pytest.mark.parametrize("values", [[-3, -2, -1, -4, 1, 2, 3], [-1, 0, 1, 2, 3, 4]])
def test_minus_one_on_a_scale_with_negative_values_is_no_code(values):
    frame = pd.DataFrame({"id": 1, "time": range(-1, len(values) - 1), "value": values})
    assert "code for missing" not in " ".join(read_cohort(frame).notes)


@pytest.mark.parametrize("encoding", ["latin-1", "latin1"])
def test_a_file_in_an_unexpected_encoding_is_not_called_damaged(tmp_path, encoding):
    pyreadstat.write_sav(pd.DataFrame({"id": ["Zo#"], "time": [0], "value": [1]}), tmp_path / "visits.sav")
    data = (tmp_path / "visits.sav").read_bytes().replace(b"Zo#", "Zéa".encode("latin-1"))
    with pytest.raises(IDATLabError, match="--encoding"):
        read_cohort(data)
    assert read_cohort(data, encoding=encoding).ids.tolist() == ["Zéa"]


def test_a_length_of_time_as_a_measurement_is_in_hours():
    assert read_cohort(b"id,time,value\n1,0,07:30\n").values.tolist() == [[7.5]]

import io
import itertools

import pandas as pd
import pytest

from core.reading.option_table import OPTIONS


def upload(lab, content, name="cohort.csv"):
    return lab.open("data").set("Source", "Upload").upload("Cohort file", content, name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "question", "answer", "control", "value", "note"),
    [
        ("dates-ambiguous.csv", "Order of dates", "Month first", "Order of dates", "month-first", "read month first"),
        ("below-detection-limit.csv", "row 6: '<0.5'", "Zero", "Beyond a detection limit", "zero", "read as zero"),
    ],
)
def test_a_question_is_answered_by_a_button_that_sets_its_control(
    lab, inputs, name, question, answer, control, value, note
):
    upload(lab, (inputs / name).read_bytes(), name)
    assert question in lab.errors
    assert "--" not in lab.errors
    lab.press(answer)
    assert note in lab.text
    assert lab.control(control).value == value
    assert lab.charts


def test_every_option_with_a_position_has_a_control(lab, inputs):
    upload(lab, (inputs / "clean.csv").read_bytes()).set("Variables are named in", "id")
    for option in OPTIONS.values():
        if option.control.position is not None:
            assert lab.control(option.control.label).help == option.control.help


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["long", "wide", "stacked", "second file"])
def test_a_likely_code_for_missing_is_a_warning_until_a_button_settles_it(lab, layout):
    visits = itertools.product(range(6), range(3))
    frame = pd.DataFrame([(i, t, 20 + i + t, i) for i, t in visits], columns=["id", "t", "bmi", "y"])
    frame.loc[4, "bmi"] = 25 if layout == "second file" else -99
    if layout == "wide":
        frame = frame.pivot(index=["id", "y"], columns="t", values="bmi").add_prefix("bmi_").reset_index()
    elif layout == "stacked":
        frame = frame.assign(hdl=frame["t"] + 1).melt(["id", "t", "y"], var_name="test")
    elif layout == "second file":
        frame = frame.drop(columns="y")
    upload(lab, frame.to_csv(index=False).encode())
    if layout == "stacked":
        lab.press("'test' names the variables")
    elif layout == "second file":
        lab.upload("Second file", b"id,y\n0,1\n1,2\n2,-99\n3,4\n4,5\n5,3\n")
    assert "may be a code for missing" in lab.open("train").test.warning[0].value
    (button,) = (button for button in lab.open("data").test.button if "as missing" in button.label)
    button.click()
    assert "Read as missing, by a declared code: 1 cell" in lab.run().text
    assert not lab.test.warning
    assert not lab.open("train").test.warning


def test_windows_follow_the_times_once_they_can_be_read(lab, inputs):
    upload(lab, (inputs / "dates-ambiguous.csv").read_bytes()).set("The outcome is", "mean").press("Day first")
    assert lab.control("Outcome until").value == 63
    assert not lab.errors


def test_answers_add_up_and_a_corrected_file_skips_no_row(lab, inputs):
    data = (inputs / "clean.csv").read_bytes().replace(b"27.1", b"BLQ")
    upload(lab, data + b"Total,1,2,3\n").press("Skip row 27").press("Read 'BLQ' as missing")
    assert "8 subjects with 24 visits" in lab.text
    assert "9 subjects with 25 visits" in lab.upload("Cohort file", data + b"009,1,2,3\n").text


@pytest.mark.slow
def test_a_workbook_with_stacked_variables_and_a_sheet_of_outcomes(lab, clinic_frame):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as book:
        visits = clinic_frame[:80].melt(["id", "time"], ["weight", "pressure"], "test", "result")
        visits.to_excel(book, sheet_name="Visits", index=False)
        clinic_frame.groupby("id")[["arm", "outcome"]].first()[1:].to_excel(book, sheet_name="Subjects")
    upload(lab, buffer.getvalue(), "study.xlsx").press("Visits").press("'test' names the variables")
    assert lab.control("Measured variables").value == ["pressure", "weight"]
    lab.set("Second sheet", "Subjects").set("Baseline covariates", ["arm"])
    assert "Not in the second file: 1 subject ('000')" in lab.text
    assert "the-outcome" in lab.charts


def test_flags_are_guessed_and_a_second_file_is_joined(lab):
    upload(lab, b"id,time,CD4,CD4 (M)\n1,0,5,1\n1,1,6,0\n2,0,7,1\n2,1,8,1\n")
    assert "2 subjects with 3 visits" in lab.text
    assert "2 subjects with 4 visits" in lab.set("Flag of CD4", "(none)").text
    assert "No id is in both" in lab.upload("Second file", b"patient,y\n8,1\n9,2\n").errors
    assert lab.upload("Second file", b"patient,y\n1,1\n2,2\n").control("Outcome column").value == "y"


def test_the_smoothing_page_has_the_same_reader(lab):
    rows = "".join(f"{x};{x % 7},5\n" for x in range(30))
    lab.open("in_context").set("Data", "Upload").upload("Data file", f"x;y\n{rows}30;<1\n".encode())
    assert "row 32: '<1'" in lab.errors
    assert lab.press("Half the limit").charts
    assert not lab.errors


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "question", "answer", "note"),
    [
        ("flag-y-or-blank.csv", "Blanks stand for", "Blank means no", "classes: 'N', 'Y'"),
        ("two-datasets.xpt", "Sheet", "VISITS", "3 subjects with 9 visits"),
    ],
)
def test_a_file_from_the_field_is_settled_by_a_button(lab, inputs, name, question, answer, note):
    upload(lab, (inputs / name).read_bytes(), name)
    assert question in lab.errors
    assert note in lab.press(answer).text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("event-names.csv", "'month_12_arm_1' is 12"),
        ("wide-no-id.csv", "numbered from 1"),
        ("wide-wave-first.csv", "'bmi', 'sbp' at the times 1, 2, 3"),
        ("yes-no-measure.csv", "Yes was read as 1"),
        ("carried-forward.csv", "3 subjects with 6 visits"),
        ("matrix-column.rds", "The headers give"),
    ],
)
def test_a_file_from_the_field_opens_without_a_click(lab, inputs, name, note):
    assert note in upload(lab, (inputs / name).read_bytes(), name).text


@pytest.mark.slow
def test_buttons_give_labels_their_times_and_a_clock_its_date(lab, inputs):
    upload(lab, b"id,visit,value\n1,Screening,4\n1,Month 6,5\n1,Month 9,5\n1,Year 1,6\n").press("Count all in months")
    assert "the time of 'Screening' is not known" in lab.errors
    assert "'Screening' is 0, 'Month 6' is 6, 'Month 9' is 9, 'Year 1' is 12" in lab.press("'Screening' is time 0").text
    upload(lab, (inputs / "date-and-time.csv").read_bytes(), "dated.csv").set("Time", "time")
    assert "with its time of day in 'time'" in lab.press("Join it with 'date'").text

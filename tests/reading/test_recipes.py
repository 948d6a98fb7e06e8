"""The recipes for REDCap and CDISC in the manual, run as they are written on made-up files."""

import io
import re
import shlex

import pandas as pd
import pyreadstat
import pytest

pytestmark = pytest.mark.reader


@pytest.fixture
def follow(root, tmp_path, monkeypatch, idatlab):
    """A function that runs the manual's command for a file in the temporary folder, and returns its table."""
    manual = (root / "docs" / "reading.md").read_text(encoding="utf-8").replace("\\\n", "")
    monkeypatch.chdir(tmp_path)

    def run(file):
        (command,) = re.findall(rf"^idatlab (read {file} .*)$", manual, re.MULTILINE)
        status, output, notes = idatlab(*shlex.split(command))
        assert not status, notes
        return pd.read_csv(io.StringIO(output)).fillna("").to_numpy().tolist()

    return run


def test_redcap(follow, tmp_path):
    (tmp_path / "export.csv").write_text(
        "record_id,redcap_event_name,sex,weight,responder\n"
        "1,enrollment_arm_1,F,60,\n1,month_3_arm_1,,61,\n1,final_visit_arm_1,,62,yes\n"
        "2,enrollment_arm_2,M,,\n2,month_3_arm_2,,80,\n2,final_visit_arm_2,,,no\n"
    )
    expected = [[1, 0, 60, "F", "yes"], [1, 3, 61, "F", "yes"], [1, 24, 62, "F", "yes"], [2, 3, 80, "M", "no"]]
    assert follow("export.csv") == expected


def test_adam(follow, tmp_path):
    results = [
        ("A", 1, "ALT", 20, "", "Y"),
        ("A", 1, "AST", 30, "", "Y"),
        ("A", 1, "BILI", 9, "", "Y"),
        ("A", 15, "ALT", 99, "", ""),
        ("A", 29, "ALT", 20, "LOCF", "Y"),
        ("B", -3, "AST", 35, "", "Y"),
    ]
    adlb = pd.DataFrame(results, columns=["USUBJID", "ADY", "PARAMCD", "AVAL", "DTYPE", "ANL01FL"])
    adsl = pd.DataFrame({"USUBJID": ["A", "B"], "AGE": [50, 60], "DTHFL": ["Y", ""]})
    for name, frame in (("adlb", adlb), ("adsl", adsl)):
        pyreadstat.write_xport(frame, tmp_path / f"{name}.xpt", file_format_version=5)
    assert follow("adlb.xpt") == [["A", 1, 20, 30, 50, "Y"], ["B", -3, "", 35, 60, "N"]]

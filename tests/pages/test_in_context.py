"""The In-context regression page, without a browser."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from core.methods.in_context.points import Points


def tiles(lab):
    """The value of each of the page's metrics, by its label."""
    return {metric.label: metric.value for metric in lab.test.metric}


def test_it_opens_with_a_fit_and_the_sliders_move_it(lab):
    before = tiles(lab.open("in_context"))
    assert lab.charts == ["the-fit-and-the-query-s-window"]
    assert f"bandwidth {128**-0.2:.3g}" in lab.text
    assert before["Exact"] == before["Constructed"]
    assert before["Constructed"] != before["Trained"]

    lab.set("Examples, n", 64).set("Smoothness, α", 0.75)
    assert f"Degree 1, bandwidth {64 ** (-1 / 2.5):.3g}" in lab.text

    lab.set("Bandwidth, h", 0.01)
    assert "No estimate at" in lab.text
    assert lab.control("Bandwidth").value == "mine"


@pytest.mark.slow
@pytest.mark.parametrize(("example", "charts"), [("mcycle", 1), ("ethanol", 2)])
def test_the_examples_are_fitted_by_all_three(lab, rdata, example, charts):
    lab.open("in_context").set("Data", "Real example").set("Example", example)
    estimates = tiles(lab)
    assert len(lab.charts) == charts
    assert estimates["Exact"] == estimates["Constructed"]
    assert "Trained" in estimates


@pytest.mark.slow
def test_an_upload_with_three_covariates_and_then_four(lab):
    x = np.random.default_rng(0).random((150, 4)).round(3)
    complete_rows = [f"{a},{b},{c},{e},{a + 2 * b - c}\n" for a, b, c, e in x]
    data = "".join(["a,b,c,e,y\n", *complete_rows, "NA,1,1,1,1\n"])
    lab.open("in_context").set("Data", "Upload").upload("Data file", data.encode()).set("Covariates", ["a", "b", "c"])
    lab.set("Query: a", 0.5).set("Query: b", 0.25).set("Query: c", 0.75)
    assert tiles(lab)["Constructed"] == "0.25000"
    assert "No trained curve" in lab.text
    assert "1 row of 151" in lab.text
    assert "limit of 3" in lab.set("Covariates", ["a", "b", "c", "e"]).errors


@pytest.mark.slow
@pytest.mark.parametrize("data", [b"x,y\n1,2\n", b"x,y\n1,2\n1,5\n", b"x,y\n1,2\n2,2\n9,2\n"])
def test_degenerate_data_draw_in_both_sections(lab, data):
    lab.open("in_context").set("Data", "Upload").upload("Data file", data)
    assert tiles(lab)["Exact"] == tiles(lab)["Constructed"]
    assert "the-matrix-z" in lab.set("Section", "Step through the layers").press("Read out").charts


@pytest.mark.slow
@pytest.mark.parametrize("network", ["whitening", "trained"])
@pytest.mark.parametrize("d", [1, 2])
def test_the_last_block_holds_the_estimate_that_fit_shows(lab, network, d):
    lab.open("in_context").set("Covariates, d", d)
    tile = "Trained" if network == "trained" else "Exact"
    expected = float(tiles(lab)[tile])

    lab.set("Section", "Step through the layers").set("Transformer", network).press("Read out")
    estimate = lab.text.split("Estimate: ")[1].split(".**")[0]
    assert float(estimate) == pytest.approx(expected, abs=2e-5)
    assert lab.control("Step").disabled
    assert "**Prompt.**" in lab.press("Reset").text


@pytest.mark.slow
def test_a_transformer_is_trained_tested_elsewhere_and_used_in_fit(lab):
    shipped = tiles(lab.open("in_context"))["Trained"]
    lab.set("Section", "Train your own").set("Steps", 20).press("Train").wait_for("Test it on something else")
    assert lab.charts == ["learning", "on-the-test-problem"]
    assert "clearly above" in lab.set("Test n", 20).text
    lab.set("Section", "Fit").control("Trained transformer").select_index(1)
    assert tiles(lab.run())["Trained"] != shipped


@pytest.mark.slow
def test_rates_are_shipped_and_other_settings_can_be_computed_and_stopped(lab):
    lab.open("in_context").set("Section", "Rates")
    assert "minimax slope, −2α/(2α + d), is **-0.67**" in lab.text
    assert len(lab.charts) == 4
    lab.set("Smoothness, α", 1.5).press("Compute").wait_for("**-0.75**")
    lab.press("Stop").wait_for("not been computed")
    assert lab.charts[0] == "risk-against-n"


@pytest.mark.slow
def test_transformers_have_their_stored_numbers_and_a_missing_file_draws_none(lab):
    lab.open("in_context").set("Section", "Train your own")
    for steps in (21, 22):
        lab.set("Steps", steps).press("Train").wait_for("Test it on something else")
    stored = lab.test.table[0].value
    options = lab.set("Section", "Fit").control("Trained transformer").options
    for steps in ("21 steps", "22 steps"):
        (number,) = stored.index[stored["Details"].str.contains(steps)]
        assert [option.split(".")[0] for option in options if steps in option] == [number]
    lab.set("Trained transformer", "From a model file")
    assert "upload a transformer file" in lab.text
    assert lab.charts == []


@pytest.mark.slow
@pytest.mark.parametrize("column", [0, 1])
def test_edited_points_are_fitted_as_the_same_points_in_a_file_are(lab, another, column):
    rng = np.random.default_rng(0)
    x = rng.random(80)
    y = np.sin(9 * x) + rng.normal(0, 0.1, 80)
    clean = np.column_stack([x, y]).round(3)
    coded = np.vstack([clean, [0.5, 0.5]])
    coded[-1, column] = -999
    other = another()
    for visitor, rows in ((lab, coded), (other, clean)):
        file = pd.DataFrame(rows, columns=["x", "y"]).to_csv(index=False).encode()
        visitor.open("in_context").set("Data", "Upload").upload("Data file", file)

    # The first visitor deletes the row with the code for a missing value.
    uploaded = Points(coded[:, :1], coded[:, 1], ("x",))
    lab.test.session_state["kept_icl_edits"] = {uploaded.digest: clean.tobytes()}
    bandwidth = lab.run().control("Bandwidth, h").value
    assert bandwidth == other.control("Bandwidth, h").value
    assert bandwidth < 0.5
    assert tiles(lab.set("Query: x", 0.4))["Exact"] == tiles(other.set("Query: x", 0.4))["Exact"]


# Ambiguous and faulty files of points

POINTS = "x,y\n" + "".join(f"{x},{2 + x % 5 / 2}\n" for x in range(1, 31))


def two_sheets():
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as book:
        for name in ("First", "Second"):
            pd.read_csv(io.StringIO(POINTS)).to_excel(book, sheet_name=name, index=False)
    return buffer.getvalue()


def upload(lab, data):
    content = data.encode() if isinstance(data, str) else data
    return lab.open("in_context").set("Data", "Upload").upload("Data file", content)


def speaks_of_cohorts(text):
    return re.search(r"\b(visit|subject)s?\b", text) is not None


REFUSALS = {
    "Second": two_sheets(),
    "Day first": "x,y\n01/02/2021,1\n03/04/2021,2\n05/06/2021,4\n",
    "Read 'abc' as missing": POINTS + "31,abc\n",
    "Read 'high' as missing": "x,y\n1,high\n2,high\n3,high\n4,1\n5,2\n",
    "Skip row 32": POINTS + "1,2,3\n",
}


@pytest.mark.parametrize("button", REFUSALS)
def test_a_refusal_is_settled_by_its_button(lab, button):
    upload(lab, REFUSALS[button])
    assert lab.errors
    assert not speaks_of_cohorts(lab.errors)
    assert "(--" not in lab.errors
    assert lab.press(button).charts
    assert not lab.errors


@pytest.mark.parametrize("section", ["Fit", "Step through the layers"])
@pytest.mark.parametrize(("value", "label"), [(-99, "-99"), (4100, "'4100'")])
def test_a_doubt_is_settled_by_its_button(lab, section, value, label):
    upload(lab, f"{POINTS}31,{value}\n").set("Section", section)
    assert len(lab.test.warning) == 1
    assert "(--" not in lab.text
    lab.press(f"Read {label} in 'y' as missing")
    assert not lab.test.warning
    assert "Left out for a missing value: 1 row of 31" in lab.set("Section", "Fit").text


@pytest.mark.parametrize("data", ["\n", "x,y\n", "%PDF-1.7"])
def test_a_file_without_points_is_refused_in_words_that_suit_points(lab, data):
    assert upload(lab, data).errors
    assert not speaks_of_cohorts(lab.errors)


def test_a_matrix_from_r_is_asked_about_after_it_is_chosen(lab, root):
    upload(lab, (root / "tests/fixtures/packages/functional/matrices.RData").read_bytes()).set("Sheet", "heights")
    assert "its curves may be its columns" in lab.errors
    lab.press("Each row is a curve")
    assert lab.control("Response").value == "heights_boy2"

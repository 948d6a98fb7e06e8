"""``idatlab curves`` and ``idatlab plan``, on a file whose right answers are known."""

import io
import json

import numpy as np
import pandas as pd
import pytest

TASK = ("--convert", "days-to-weeks", "--inputs", "0:7", "--rule", "last", "--of", "value", "--later", "7:8")


@pytest.fixture
def pilot(tmp_path):
    """Random walks, seen weekly for eight weeks. The last input is all that predicts the next value."""
    walks = np.random.default_rng(0).normal(size=(150, 9)).cumsum(axis=1)
    ids = np.repeat([f"p{number:03}" for number in range(150)], 9)
    path = tmp_path / "pilot.csv"
    pd.DataFrame({"id": ids, "time": np.tile(7 * np.arange(9), 150), "value": walks.ravel()}).to_csv(path, index=False)
    return path, walks


def test_curves_are_in_the_converted_unit_and_follow_each_subject(idatlab, pilot, tmp_path):
    path, walks = pilot
    scores = tmp_path / "scores.csv"
    status, out, err = idatlab("curves", path, *TASK, "--at", "5,8", "--scores", scores)
    table = pd.read_csv(io.StringIO(out))
    assert status == 0
    assert list(table) == ["id", "variable", "time", "estimate", "lower", "upper"]
    assert table["time"].tolist() == [5, 8] * 150
    assert np.corrcoef(table["estimate"][::2], walks[:, 5])[0, 1] > 0.97
    assert "assumed to go on changing" in err
    assert abs(np.corrcoef(pd.read_csv(scores)["score_1"], walks[:, :8].mean(axis=1))[0, 1]) > 0.97


@pytest.mark.slow
def test_plan_finds_the_last_week(idatlab, pilot):
    status, out, _ = idatlab("plan", pilot[0], *TASK, "--visits", 1, "--at", 0, "--subjects", 600, "--model", "summary")
    plan = json.loads(out)
    assert status == 0
    assert plan["times"] == [7]
    assert plan["all_visits"]["times"] == list(range(8))
    # A walk's error is the root of the number of steps ahead.
    errors = [plan["error"], plan["all_visits"]["error"], plan["own"]["error"], plan["no_visits"]["error"]]
    assert errors == pytest.approx([1, 1, np.sqrt(8), 3], rel=0.15)
    assert plan["even"]["error"] > 1.5
    assert plan["by_subjects"]["errors"][-1]["source"] == "extrapolated"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("curves", "--at", "1,,2"), "--at takes numbers"),
        (("curves", "--at", "nan"), "--at takes numbers"),
        (("curves", "--at", "1", "--level", 90), "The level must be"),
        (("plan", "--visits", 2), "needs a pilot with an outcome"),
        (("plan", *TASK, "--visits", 9), "only 8 times"),
        (("plan", *TASK, "--visits", 2, "--subjects", 5_000), "cannot speak for"),
    ],
)
def test_bad_input_is_refused(idatlab, pilot, arguments, message):
    command, *flags = arguments
    status, out, err = idatlab(command, pilot[0], *flags)
    assert (status, out) == (2, "")
    assert message in err

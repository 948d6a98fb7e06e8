"""The command ``idatlab explain``."""

import json

import pytest

from core.methods.factory import make_estimator
from core.support.tables import to_csv


@pytest.fixture
def visits(inspected):
    return inspected.cohort.to_frame().drop(columns="outcome")


@pytest.mark.parametrize(
    ("n_rows", "note"), [(None, "a sample of 100 of the 240"), (1, "could not be measured in 10 windows")]
)
def test_the_command_prints_strict_json_for_every_subject_and_window(
    regressor, visits, idatlab, tmp_path, monkeypatch, n_rows, note
):
    monkeypatch.setattr("core.explain.inspected._MOST_SAMPLED", 100)
    rows = visits[:n_rows]
    regressor.save(tmp_path / "model")
    (tmp_path / "data.csv").write_text(to_csv(rows))

    status, out, err = idatlab("explain", tmp_path / "model", tmp_path / "data.csv")
    assert status == 0
    assert note in err
    result = json.loads(out, parse_constant=pytest.fail)
    for key in ("time", "attention", "effect"):
        assert len(result[key]) == 10
    assert min(result["effect"]) >= 0
    assert list(result["cluster"]) == list(rows["id"].unique())
    assert len(set(result["cluster"].values())) == result["n_clusters"]


def test_the_command_refuses_another_method(visits, idatlab, root, tmp_path):
    (tmp_path / "data.csv").write_text(to_csv(visits[:1]))
    status, _, err = idatlab("explain", root / "tests/fixtures/format-1/summary-outcome.idat", tmp_path / "data.csv")
    assert status == 2
    assert "Use an IDAT model" in err


def test_the_command_explains_the_pretrained_idat(clinic, visits, idatlab, tmp_path):
    make_estimator("idat-pretrained", device="cpu").fit(clinic()).save(tmp_path / "model")
    (tmp_path / "data.csv").write_text(to_csv(visits))
    status, out, err = idatlab("explain", tmp_path / "model", tmp_path / "data.csv")
    assert status == 0
    result = json.loads(out, parse_constant=pytest.fail)
    assert "Hiding each input" in err
    assert len(result["effect"]) == 12
    assert list(result["input_effect"]) == ["weight", "pressure", "age", "arm"]
    assert 0 < result["attention_share"] < 1
    assert len(result["cluster"]) == 240

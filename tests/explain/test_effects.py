import json
from dataclasses import replace

import numpy as np
import pytest

from core import IDATLabError, read_cohort, simulate
from core.explain.editing import with_visits
from core.explain.effects import clear_peak, input_importance, time_importance, with_interval
from core.simulation import cases
from core.support.tables import to_csv


def test_a_windows_effect_is_the_change_on_deleting_its_rows_from_the_file(fitted, clinic, clinic_frame):
    times, found = time_importance(fitted)
    window = np.abs(clinic_frame["time"].to_numpy()[:, None] - times).argmin(axis=1)
    for k in (0, 6):
        rest = clinic(frame=clinic_frame[window != k])
        rest = rest[np.isin(rest.ids, clinic_frame["id"][window == k])]
        before = fitted.model.predict(fitted.cohort[np.isin(fitted.cohort.ids, rest.ids)])
        assert found.subjects[k] == len(rest)
        assert found.effect[k, 0] == pytest.approx(np.abs(fitted.model.predict(rest) - before).mean(), rel=1e-3)


def test_a_covariates_effect_is_the_change_on_leaving_it_out(fitted):
    names, found = input_importance(fitted)
    without = replace(fitted.cohort, covariates={"arm": fitted.cohort.covariates["arm"]})
    assert names == ["weight", "pressure", "age", "arm"] and np.isfinite(found.attention).all()
    assert found.effect[2, 0] == pytest.approx(np.abs(fitted.model.predict(without) - fitted.outputs).mean(), rel=1e-3)


def test_the_bootstrap_band_is_near_the_normal_one():
    values = np.random.default_rng(0).normal(size=900)
    expected = values.mean() + np.array([0, -1.96, 1.96]) * values.std() / 30
    np.testing.assert_allclose(with_interval(np.r_[values, np.nan]), expected, atol=0.008)


def test_the_true_beta_of_case_ii_is_the_outcomes_numerical_derivative():
    curves, step = simulate("II", n=50).curves, 1e-6

    def outcome(x):
        return cases.expected_outcome("II", np.ones(50), (x - cases.MEAN_CURVE) @ cases.FUNCTIONALS)

    slopes = [np.abs(outcome(curves + step * bump) - outcome(curves)).mean() / step for bump in np.eye(101)]
    np.testing.assert_allclose(cases.sensitivity("II", curves), slopes / cases.TRAPEZOID, atol=1e-4)


def test_edited_visits_equal_the_same_rows_in_a_file():
    rows = np.array([[5, 2, np.nan], [1, 7, 3], [5, 4, 9], [np.nan, 1, 1], [8, np.nan, np.nan]])
    expected = read_cohort(b"id,time,a,b\n1,1,7,3\n1,5,3,9\n", value=["a", "b"])
    assert with_visits(expected, rows).to_frame().equals(expected.to_frame())
    with pytest.raises(IDATLabError, match="needs a visit"):
        with_visits(expected, rows[3:])


def test_the_command(fitted, idatlab, root, tmp_path, monkeypatch):
    monkeypatch.setattr("core.explain.subjects._MOST", 100)
    model, data = tmp_path / "model", tmp_path / "data.csv"
    fitted.model.save(model)
    frame = fitted.cohort.to_frame().drop(columns="outcome")
    for rows, note in ((frame, "a sample of 100 of the 240"), (frame[:1], "could not be measured in 10 windows")):
        data.write_text(to_csv(rows))
        status, out, err = idatlab("explain", model, data)
        result = json.loads(out, parse_constant=pytest.fail)
        assert status == 0 and note in err and list(result["cluster"]) == list(rows["id"].unique())
        assert len(result["time"]) == len(result["attention"]) == len(result["effect"]) == 10
        assert min(result["effect"]) >= 0 and len(set(result["cluster"].values())) == result["n_clusters"]
    status, _, err = idatlab("explain", root / "tests/fixtures/format-1/summary-outcome.idat", data)
    assert status == 2 and "Use an IDAT model" in err


def test_a_peak_is_named_only_where_the_bands_support_it():
    def rows(margin):
        return np.array(
            [*([mean, mean - margin, mean + margin] for mean in (1, 2, 1.1)), with_interval(np.array([9.0]))]
        )

    assert (clear_peak(rows(0.1)), clear_peak(rows(0.6))) == (1, None)

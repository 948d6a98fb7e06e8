import numpy as np
import pytest

from core.studies import rates
from core.studies.in_context_assets import STUDIES


def test_the_slope_of_a_power_law():
    rows = [{"size": n, "value": 3 * n**-0.7, "low": 2.7 * n**-0.7, "high": 3.3 * n**-0.7} for n in (10, 100, 1000)]
    fitted = rates.slope(rows)
    assert fitted.value == pytest.approx(-0.7)
    assert fitted.high - fitted.value == pytest.approx(np.log(3.3 / 2.7) / 2 * np.sqrt(2) / np.log(100))


@pytest.mark.slow
@pytest.mark.parametrize("study", STUDIES, ids=str)
def test_the_shipped_results_are_what_the_code_gives(study):
    shipped = rates.rows_of_part(rates.shipped_rows(study), "risk")
    for method in ("exact", "trained"):
        (smallest_n,) = rates.risk_rows(study, method, study.sizes[0])
        assert smallest_n["value"] == pytest.approx(shipped[method][0]["value"], rel=1e-3)
    for exact, constructed in zip(shipped["exact"], shipped["constructed"], strict=True):
        assert constructed["value"] == pytest.approx(exact["value"], rel=1e-6)


@pytest.mark.slow
def test_a_study_has_every_part_and_stops_where_told(monkeypatch):
    monkeypatch.setattr(rates.RateSettings, "sizes", [32, 64])
    monkeypatch.setattr(rates, "PROMPT_COUNTS", (2,))
    monkeypatch.setattr(rates, "TRAINING_STEPS", 3)
    study = rates.RateSettings(repetitions=10)
    rows = rates.run_study(study)
    assert list(rates.rows_of_part(rows, "risk")) == ["exact", "trained", "constructed"]
    assert list(rates.rows_of_part(rows, "prompts")) == ["own", "theorem", "local-linear"]
    depth = rates.rows_of_part(rows, "depth")
    assert depth["whitening"][0]["value"] < 30
    assert depth["gradient-descent"][0]["value"] > 30
    assert rates.run_study(study, lambda progress: progress.step == 3) == rows[:3]

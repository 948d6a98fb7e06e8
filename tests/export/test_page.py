from dataclasses import replace

import numpy as np
import pytest

from core import simulate
from core.evaluation.report import Request
from core.export.page import run_page

MARKUP = "</script><img src=x>"


@pytest.mark.slow
@pytest.mark.parametrize(("outcome", "n_charts"), [("outcome", 9), ("three", 10)])
def test_the_report_has_its_parts_and_keeps_users_text_as_text(clinic, finished_run, outcome, n_charts):
    cohort = replace(clinic(outcome), variables=(MARKUP, "b"), outcome_name=MARKUP)
    page = run_page(finished_run(cohort, name=MARKUP)).decode()
    _, _, body = page.partition("<body>")
    assert "<img" not in body
    assert body.count("<figure>") == n_charts
    for part in ("240 subjects", "On 72 test subjects", "hide_visits", np.__version__, "import compare"):
        assert part in body


@pytest.mark.slow
@pytest.mark.parametrize(("tune", "chart"), [(False, "Paired differences"), (True, "Fine-tuning")])
def test_the_report_of_the_pretrained_model_says_whether_it_was_fine_tuned(finished_run, tune, chart):
    request = Request("idat-pretrained", {"tune": tune, "device": "cpu"})
    _, _, body = run_page(finished_run(simulate(n=125, observed=0.03), request=request)).decode().partition("<body>")
    assert f"<figcaption>{chart}</figcaption>" in body
    assert ("were kept" in body) == tune
    assert "curve_scores" in body

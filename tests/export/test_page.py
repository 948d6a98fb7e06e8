import re
from dataclasses import replace

import numpy as np
import pytest

from core import simulate
from core.evaluation.report import Request
from core.export.page import run_page

MARKUP = "</script><img src=x>"


@pytest.mark.slow
@pytest.mark.parametrize(("outcome", "n_charts"), [("outcome", 16), ("three", 13)])
def test_the_report_has_its_parts_and_keeps_users_text_as_text(clinic, finished_run, outcome, n_charts):
    cohort = replace(clinic(outcome), variables=(MARKUP, "b"), outcome_name=MARKUP)
    page = run_page(finished_run(cohort, name=MARKUP)).decode()
    _, _, body = page.partition("<body>")
    assert "<img" not in body
    assert body.count("<figure>") == n_charts
    for part in ("240 subjects", "On 72 test subjects", "hide_visits", np.__version__, "= validate("):
        assert part in body


@pytest.mark.slow
@pytest.mark.parametrize(("tune", "chart"), [(False, "Paired differences"), (True, "Fine-tuning")])
def test_the_report_of_the_pretrained_model_says_whether_it_was_fine_tuned(finished_run, brief_tuning, tune, chart):
    request = Request("idat-pretrained", {"tune": tune, "device": "cpu"})
    _, _, body = run_page(finished_run(simulate(n=125, observed=0.03), request=request)).decode().partition("<body>")
    assert f"<figcaption>{chart}</figcaption>" in body
    assert ("were kept" in body) == tune
    assert "curve_scores" in body


@pytest.mark.slow
def test_the_flow_and_the_methods_paragraph_are_the_runs_own(clinic, clinic_frame, finished_run):
    frame = clinic_frame.assign(outcome=clinic_frame["outcome"].mask(clinic_frame["id"] < "015"))
    request = Request("idat-pretrained", seed=4, folds=3, repeats=2, group="arm", level=0.8)
    _, _, body = run_page(finished_run(clinic(frame=frame), request=request)).decode().partition("<body>")
    steps = re.findall(r"<td>(In the cohort|With an outcome|In the final model)</td>\s*<td>(\d+)</td>", body)
    assert steps == [("In the cohort", "240"), ("With an outcome", "225"), ("In the final model", "225")]
    for words in (
        f"They had {frame['outcome'].count()} visits",
        "Of 240 subjects in the data, the analysis kept the 225 with an outcome.",
        "2 repeats of 3-fold cross-validation, grouped by arm (seed 4)",
        "Each of its 3 groups lay wholly in one fold",
        "the jackknife and Student&#x27;s t, over the groups of arm",
        "There are too few groups to tell the methods apart",
        "The 80% prediction intervals are conformal",
    ):
        assert words in body

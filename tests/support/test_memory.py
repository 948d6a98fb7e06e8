import re

import pytest

from core import IDATLabError, pretrain, simulate
from core.evaluation.report import Request
from core.jobs.training import Run
from core.methods.factory import make_estimator
from core.support.memory import check_memory


@pytest.fixture
def free(monkeypatch):
    def set_to(megabytes):
        for module in ("memory", "device"):
            monkeypatch.setattr(f"core.support.{module}.free_memory", lambda: megabytes * 2**20)

    return set_to


@pytest.mark.parametrize(
    ("need", "remedy"),
    [
        (lambda a, b: a * b, "With a=8, it"),
        (lambda a, b: 10 * b + a // 64, "With b=4, it"),
        (lambda a, b: 2 * a + 16 * b, "With a=16 and b=2, it"),
        (lambda a, b: 200 + a, "fewer subjects"),
    ],
)
def test_the_first_setting_that_suffices_is_halved_until_it_fits(need, remedy):
    with pytest.raises(IDATLabError, match=remedy):
        check_memory(need, {"a": 128, "b": 8}, free=80)


@pytest.mark.parametrize(
    ("name", "settings", "megabytes"),
    [("idat", {"epochs": 1, "device": "cpu", "unobserved": "zero"}, 40), ("linear", {}, 1)],
)
def test_the_setting_that_a_refusal_suggests_is_accepted(free, name, settings, megabytes):
    cohort = simulate(n=200)
    free(megabytes)
    with pytest.raises(IDATLabError, match=r"needs about .* is free\. With") as refusal:
        make_estimator(name, **settings).fit(cohort)
    lower = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", str(refusal.value))}
    assert len(make_estimator(name, **(settings | lower)).fit(cohort).predict(cohort)) == 200


def test_settings_that_no_computer_could_hold_are_refused_before_a_run_is_stored():
    settings = {"width": 1024, "hidden": 4096, "blocks": 12, "batch_size": 4096, "unobserved": "zero", "device": "cpu"}
    with pytest.raises(IDATLabError, match=r"needs about [\d,]+\.\d GB"):
        Run.order(simulate(n=5_000, observed=0.02), Request(settings=settings), "huge")


def test_pretraining_is_refused_too(free):
    free(50)
    with pytest.raises(IDATLabError, match=r"With n=\d+"):
        pretrain(n=1000, attention="softmax", device="cpu")

"""What the adapters add to other libraries. The contract suite fits the real ones."""

import random
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from core import IDATLabError, simulate
from core.methods.external.boosters import XGBoost
from core.methods.external.library import Trained
from core.methods.factory import make_estimator


@pytest.fixture(autouse=True)
def all_count_as_installed(monkeypatch):
    monkeypatch.setattr("core.methods.registry._is_installed", lambda _: True)


def test_a_library_stops_on_subjects_that_it_is_not_fitted_to_and_leaves_no_trace(monkeypatch, capsys):
    splits, cohort = [], simulate(n=100)

    def train(_, split):
        print("chatter")
        random.seed(1)
        splits.append(split)
        return Trained(lambda rows: np.ones(len(rows)), 1)

    monkeypatch.setattr(XGBoost, "_train", train)
    before, model = random.getstate(), make_estimator("xgboost").fit(cohort)
    assert [split.x.shape for split in splits] == [(80, 101), (80, 12), (80, 3)]
    everyone = np.sort(np.r_[splits[0].y, splits[0].y_validation])
    np.testing.assert_allclose(everyone * cohort.outcome.std() + cohort.outcome.mean(), np.sort(cohort.outcome))
    np.testing.assert_allclose(model.predict(cohort), cohort.outcome.mean() + cohort.outcome.std())
    assert random.getstate() == before and capsys.readouterr().out == ""


def test_a_librarys_own_error_becomes_ours(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(IDATLabError, match=r"XGBoost failed \(ModuleNotFoundError.*\[baselines\]"):
        make_estimator("xgboost").fit(simulate(n=20))


def test_tabpfn_downloads_only_when_asked(monkeypatch, tmp_path):
    """With a stand-in, since CI does not download its weights."""
    asked = []

    class Regressor:
        models_ = ()

        def __init__(self, model_path, **_):
            asked.append(model_path)

        @classmethod
        def create_default_for_version(cls, version, **options):
            return cls(version, **options)

        def fit(self, x, y):
            self.predict = lambda rows: np.zeros(len(rows))

    monkeypatch.setitem(sys.modules, "tabpfn", SimpleNamespace(TabPFNRegressor=Regressor, TabPFNClassifier=None))
    monkeypatch.setitem(sys.modules, "tabpfn.constants", SimpleNamespace(ModelVersion=SimpleNamespace(V2="v2")))
    for weights, message in ((None, "none are downloaded unasked"), (str(tmp_path / "absent"), "no file")):
        with pytest.raises(IDATLabError, match=message):
            make_estimator("tabpfn", weights=weights)
    (tmp_path / "own.ckpt").touch()
    for weights in ("hub", str(tmp_path / "own.ckpt")):
        make_estimator("tabpfn", weights=weights, grid=3).fit(simulate(n=20))
    assert asked == ["v2", str(tmp_path / "own.ckpt")]

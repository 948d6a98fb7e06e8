"""What the adapters add to other libraries. The contract suite fits the real ones."""

import random
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from core import IDATLabError, simulate
from core.methods.external import library
from core.methods.external.boosters import XGBoost
from core.methods.external.library import TrainedModel
from core.methods.factory import make_estimator


@pytest.fixture(autouse=True)
def all_count_as_installed(monkeypatch):
    monkeypatch.setattr("core.methods.registry._is_installed", lambda _: True)


@pytest.fixture
def tables_given(monkeypatch):
    """Puts a library that prints, seeds and always predicts 1 in XGBoost's place, and lists what it is trained on."""
    given = []

    def train(_, tables):
        print("chatter")
        random.seed(1)
        given.append(tables)
        return TrainedModel(lambda rows: np.ones(len(rows)), n_parameters=1)

    monkeypatch.setattr(XGBoost, "train", train)
    return given


def test_a_library_is_trained_on_each_grid_without_its_validation_subjects(tables_given):
    cohort = simulate(n=100)
    make_estimator("xgboost").fit(cohort)
    assert [tables.x.shape for tables in tables_given] == [(80, 101), (80, 12), (80, 3)]
    standardised = np.concatenate([tables_given[0].y, tables_given[0].y_validation])
    everyone = cohort.outcome.mean() + cohort.outcome.std() * standardised
    np.testing.assert_allclose(np.sort(everyone), np.sort(cohort.outcome))


def test_a_librarys_predictions_are_brought_back_to_the_outcomes_units(tables_given):
    cohort = simulate(n=100)
    model = make_estimator("xgboost").fit(cohort)
    np.testing.assert_allclose(model.predict(cohort), cohort.outcome.mean() + cohort.outcome.std())


def test_a_library_leaves_no_trace(tables_given, capsys):
    stream_before = random.getstate()
    make_estimator("xgboost").fit(simulate(n=100))
    assert random.getstate() == stream_before
    assert capsys.readouterr().out == ""


def test_a_librarys_own_error_becomes_ours(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(IDATLabError, match=r"XGBoost failed \(ModuleNotFoundError.*\[baselines\]"):
        make_estimator("xgboost").fit(simulate(n=20))


@pytest.mark.parametrize(
    ("platform", "loaders_words", "remedy"),
    [
        ("darwin", "dlopen(lib_lightgbm.dylib): Library not loaded: @rpath/libomp.dylib", "brew install libomp$"),
        ("linux", "libgomp.so.1: cannot open shared object file", "package libgomp1"),
        ("darwin", "Permission denied", "Try another method"),
    ],
)
def test_a_missing_openmp_runtime_is_named_with_its_remedy(monkeypatch, tmp_path, platform, loaders_words, remedy):
    (tmp_path / "lightgbm.py").write_text(f"raise OSError({loaders_words!r})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.setattr(library, "sys", SimpleNamespace(platform=platform))
    with pytest.raises(IDATLabError, match=remedy):
        make_estimator("lightgbm").fit(simulate(n=20))


@pytest.mark.parametrize(("platform", "threads"), [("darwin", 1), ("linux", -1)])
@pytest.mark.parametrize(("name", "model_class"), [("lightgbm", "LGBMRegressor"), ("xgboost", "XGBRegressor")])
def test_on_a_mac_a_second_openmp_runtime_gets_one_thread(monkeypatch, name, model_class, platform, threads):
    package = Mock()
    constructor = getattr(package, model_class)
    constructor.side_effect = RuntimeError("far enough")
    monkeypatch.setitem(sys.modules, name, package)
    monkeypatch.setattr(library, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(library, "_MANY_CELLS", 0)
    with pytest.raises(IDATLabError, match="far enough"):
        make_estimator(name).fit(simulate(n=20))
    assert constructor.call_args.kwargs["n_jobs"] == threads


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

"""The recipes in docs/architecture.md, followed step by step."""

import re
import sys
from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import mean_poisson_deviance

from core import IDATLabError, compare, load_model, simulate
from core.charts.style import method_colour, method_symbol
from core.cohort import outcomes
from core.cohort.outcomes import HeldOut, Numeric
from core.cohort.outcomes.intervals import ConstantIntervals
from core.estimator.model_file import open_model_file
from core.estimator.storage import model_to_bytes, restore_model
from core.evaluation.fold import fit_and_test
from core.evaluation.splits import choose_test_subjects
from core.methods import registry
from core.methods.classical.simple import Mean
from core.methods.factory import make_estimator, make_method
from core.support.estimate import mean_with_interval

# A method


@pytest.fixture
def with_peak(root, monkeypatch):
    """The file and the entry that the docs give for the method ``peak``."""
    recipe = (root / "docs/architecture.md").read_text("utf-8")
    file, entry = re.findall(r"```py\n(.*?)```", recipe, re.S)
    module = ModuleType("core.methods.classical.peak")
    module.__package__ = "core.methods.classical"
    exec(file, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    names = {"Entry": registry.Entry}
    exec(entry, names)
    monkeypatch.setitem(registry.METHODS, "peak", names["METHODS"]["peak"])


@pytest.fixture(scope="module")
def peaked():
    """A cohort whose outcome is a line in each subject's highest value."""
    cohort = simulate(n=100)
    peaks = cohort.to_frame().groupby("id", sort=False)["value"].max().to_numpy()
    return replace(cohort, outcome=3 * peaks + 1)


def test_a_new_method_is_compared_with_the_others(with_peak, peaked):
    rmse = compare(peaked, "peak").query("metric == 'rmse'").set_index("model")["value"]
    assert rmse["peak"] < 0.01
    assert rmse["summary"] > 0.5


def test_a_new_method_is_cloned_saved_and_loaded(with_peak, peaked, tmp_path):
    clone(make_estimator("peak")).fit(peaked).save(tmp_path / "peak.idat")
    np.testing.assert_allclose(load_model(tmp_path / "peak.idat").predict(peaked), peaked.outcome, atol=1e-3)


def test_a_new_method_is_listed_and_drawn(with_peak, idatlab):
    _status, listed, _notes = idatlab("models")
    assert re.search("^peak,.*highest value", listed, re.M)
    looks = [(method_colour(name), method_symbol(name)) for name in registry.METHODS]
    assert looks.count((method_colour("peak"), method_symbol("peak"))) == 1


# A kind of outcome


@dataclass(frozen=True)
class Counts(Numeric):
    """Whole numbers, judged by the Poisson deviance. The rest is borrowed from ``Numeric``, to keep this short."""

    name = "counts"
    headline_metric = "Deviance"

    @classmethod
    def of_outcome(cls, outcome, later):
        return cls() if outcome.dtype.kind == "i" else None

    @classmethod
    def in_record(cls, entries):
        return cls() if entries.get("counts") else None

    def losses(self, values, outputs):
        return 2 * (values * np.log(values / outputs) - values + outputs)

    def metrics(self, held_out, positive=1):
        return {"Deviance": mean_with_interval(held_out.losses)}

    def calibrate(self, fitted, held_out, traits, positive, threshold):
        return CountIntervals(half_width=2.0), []


class CountIntervals(ConstantIntervals):
    def to_header(self):
        return super().to_header() | {"counts": True}


class MeanCount(Mean):
    """``mean``, with an option for the new kind."""

    def fit(self, cohort, target, watch):
        self.restore({}, {"level": np.array([target.values.mean()])})
        return HeldOut.of_nobody(target)


@pytest.fixture
def counted(monkeypatch):
    """The fitting and the test subjects of a cohort of the new kind."""
    monkeypatch.setattr(outcomes, "KINDS", [Counts, *outcomes.KINDS])
    cohort = replace(simulate(n=100), outcome=1 + np.random.default_rng(0).poisson(3, 100))
    is_test = choose_test_subjects(cohort)
    return cohort[~is_test], cohort[is_test]


def test_a_new_kind_is_split_fitted_and_scored_by_its_own_metric(counted):
    fitting, test = counted
    metrics = fit_and_test(MeanCount(), fitting, test).metrics()
    expected = mean_poisson_deviance(test.outcome, np.full(len(test), fitting.outcome.mean()))
    assert list(metrics) == ["Deviance"]
    assert metrics["Deviance"].value == pytest.approx(expected)


def test_a_new_kind_comes_back_from_a_model_file(counted):
    fitting, test = counted
    header, arrays = open_model_file(model_to_bytes(fit_and_test(MeanCount(), fitting, test).model))
    model = restore_model(MeanCount, header, arrays, "cpu")
    assert model.kind == Counts()
    np.testing.assert_allclose(model.outputs(test), fitting.outcome.mean())


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in registry.METHODS if not registry.METHODS[name].package])
def test_a_method_that_has_not_been_taught_a_kind_refuses_it(counted, name):
    brief = {"steps": 1} if name in ("vt-nn", "sand-nn") else {}  # they learn their curves before they see an outcome
    with pytest.raises(IDATLabError, match="not for counts"):
        fit_and_test(make_method(name, settings=brief), *counted)

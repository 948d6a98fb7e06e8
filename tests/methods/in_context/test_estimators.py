import doctest
import inspect
import io

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

from core import IDATLabError, InContextRegressor, LocalPolynomialRegressor, load_model, pretrain
from core.estimator.model_file import open_model_file
from core.methods.in_context.exact.gaps import EstimateFlag

MODELS = {
    "exact": LocalPolynomialRegressor(alpha=1),
    "constructed": InContextRegressor(alpha=1),
    "trained": InContextRegressor("trained", device="cpu"),
}
every_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
quietly = pytest.mark.filterwarnings("ignore::UserWarning", "ignore:invalid value")


def column(values):
    return np.asarray(values)[:, None]


def with_constant_column(x):
    return np.column_stack([x, np.full(len(x), 3)])


class TwoColumns:
    """Many of scikit-learn's checks pass more covariates than we take. This fits the two most relevant."""

    def _fit(self, X, y, settings):
        products = (X - np.nanmean(X, axis=0)) * (y - y.mean())[:, None]
        relevance = np.abs(np.nansum(products, axis=0))
        self._chosen = np.sort(np.argsort(-relevance.round(6), kind="stable")[:2])
        names = self.__dict__.pop("feature_names_in_", None)
        notes = super()._fit(X[:, self._chosen], y, settings)
        if names is not None:
            self.feature_names_in_ = names
        return notes

    def _estimate(self, X):
        return super()._estimate(X[:, self._chosen])


class NarrowPolynomial(TwoColumns, LocalPolynomialRegressor):
    pass


class NarrowTransformer(TwoColumns, InContextRegressor):
    pass


def failures(model):
    """Run scikit-learn's checks, and return the error behind each that fails, by the check's name."""
    results = check_estimator(model, on_fail=None, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 20
    errors = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    return {name: error.__cause__ or error for name, error in errors.items()}


@pytest.mark.slow
@quietly
@every_model
def test_scikit_learns_checks_pass_within_the_limit_on_covariates(model):
    narrow = NarrowTransformer if isinstance(model, InContextRegressor) else NarrowPolynomial
    assert failures(narrow(**model.get_params())) == {}
    assert {name: error for name, error in failures(model).items() if "covariates" not in str(error)} == {}


@pytest.mark.slow
@pytest.mark.parametrize("public", [LocalPolynomialRegressor, InContextRegressor, pretrain])
def test_help_describes_every_parameter_and_has_an_example_that_works(public):
    text = inspect.getdoc(public)
    for name in inspect.signature(public).parameters:
        assert f"\n{name} : " in text
    example = doctest.DocTestParser().get_doctest(text.replace("idatlab.core", "core"), {}, public.__name__, None, 0)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted > 0
    assert results.failed == 0


@pytest.fixture(scope="module")
def data():
    """A noisy sine curve on [0, 1], as x and y, and some queries."""
    rng = np.random.default_rng(0)
    x = column([0, 1, *rng.random(98)])
    y = np.sin(5 * x[:, 0]) + 0.1 * rng.normal(size=100)
    return x, y, column(np.linspace(0, 1, 9))


@every_model
def test_units_do_not_matter(model, data):
    x, y, at = data
    expected = clone(model).fit(x, y).predict(at)
    np.testing.assert_allclose(expected, np.sin(5 * at[:, 0]), atol=0.25)
    rescaled = clone(model).fit(2020 + 7 * x, 1e6 + 1e3 * y).predict(2020 + 7 * at)
    np.testing.assert_allclose((rescaled - 1e6) / 1e3, expected, atol=1e-4)
    np.testing.assert_array_equal(clone(model).fit(x, 0 * y + 5).predict(at), 5)


@every_model
def test_a_constant_column_and_missing_rows_change_nothing(model, data):
    x, y, at = data
    untidy_x = with_constant_column(np.append(x, [np.nan, 0.5]))
    untidy_y = np.append(y, [9, np.nan])
    with pytest.warns(UserWarning) as warned:
        fitted = clone(model).fit(untidy_x, untidy_y)
    assert [str(w.message) for w in warned] == [
        "Left out for a missing value: 2 rows of 102.",
        "Constant, so of no use in the fit: 'x1'.",
    ]
    expected = clone(model).fit(x, y).predict(at)
    np.testing.assert_allclose(fitted.predict(with_constant_column(at)), expected, atol=1e-9)
    with pytest.warns(UserWarning, match="too far outside"):
        assert np.isnan(fitted.predict([[0.5, 4]])).all()


@every_model
def test_odd_queries_are_flagged_with_their_reason(model, data):
    values, flags = clone(model).fit(*data[:2])._estimate(column([0.5, 1.02, 3, -1e300, np.nan]))
    assert list(flags) == [
        EstimateFlag.FINE,
        EstimateFlag.OUTSIDE,
        EstimateFlag.TOO_FAR,
        EstimateFlag.TOO_FAR,
        EstimateFlag.MISSING,
    ]
    assert list(np.isnan(values)) == [False, False, True, True, True]


@pytest.mark.parametrize("name", ["exact", "constructed"])
def test_ties_an_empty_window_and_too_few_points(name):
    model = clone(MODELS[name]).set_params(bandwidth=0.2).fit(column([0, 0, 0, 10]), [1, 2, 6, -6])
    with pytest.warns(UserWarning) as warned:
        predicted = model.predict(column([0, 5, 1]))
    # At 1, u = −½, and the least-norm line through one point has intercept y/(1 + u²).
    np.testing.assert_allclose(predicted, [3, np.nan, 3 / 1.25], atol=1e-6)
    assert "too few distinct points" in str(warned[0].message)
    assert "no point lies" in str(warned[1].message)


@every_model
def test_a_saved_estimator_predicts_the_same(model, data, tmp_path):
    x, y, at = data
    fitted = clone(model).fit(pd.DataFrame({"dose": x[:, 0]}), y)
    fitted.save(tmp_path / "m")
    at = pd.DataFrame({"dose": at[:, 0]})
    np.testing.assert_array_equal(load_model(tmp_path / "m", device="cpu").predict(at), fitted.predict(at))


@quietly
def test_a_file_holds_the_fit_and_not_what_was_set_since(data, tmp_path, monkeypatch):
    x, y, at = data
    fitted = LocalPolynomialRegressor(bandwidth="cv").fit(x, y)
    fitted.set_params(bandwidth=0.9).save(tmp_path / "m")
    monkeypatch.setattr("core.methods.in_context.smoother.cross_validated_bandwidth", lambda *_: 0.77)
    loaded = load_model(tmp_path / "m")
    np.testing.assert_array_equal(loaded.predict(at), fitted.predict(at))
    assert loaded.bandwidth == "cv"
    assert loaded.bandwidth_ == fitted.bandwidth_


@quietly
def test_the_weights_of_a_loaded_transformer_hold_no_points(data, tmp_path):
    pretrain(n=np.int64(8), steps=2, device="cpu").fit(*data[:2]).save(tmp_path / "m")
    assert "points.x" in open_model_file(tmp_path / "m")[1]
    assert "points.x" not in open_model_file(load_model(tmp_path / "m", device="cpu").weights)[1]


def test_a_failed_fit_leaves_the_estimator_unfitted(data):
    model = InContextRegressor().fit(*data[:2]).set_params(method="trained", weights=b"no model")
    with pytest.raises(IDATLabError):
        model.fit(*data[:2])
    with pytest.raises(NotFittedError):
        model.predict(data[2])


@quietly
@pytest.mark.parametrize("name", MODELS)
def test_format_1_files_still_predict_the_same(root, name):
    expected = pd.read_csv(root / "tests/fixtures/format-1/smoothed.csv")
    model = load_model(root / f"tests/fixtures/format-1/{name}.idat", device="cpu")
    np.testing.assert_allclose(model.predict(expected[["dose"]]), expected[name], atol=1e-4)


@pytest.fixture
def smooth(idatlab, data, tmp_path):
    x, y, _ = data
    frame = pd.DataFrame({"Dose": 10 * x[:, 0], "b": y[::-1], "c": np.roll(y, 1), "e": np.roll(y, 2), "y": y})
    frame.to_csv(tmp_path / "data.csv", index=False)

    def run(queries, *flags):
        (tmp_path / "at.csv").write_bytes(queries.encode())
        return idatlab("smooth", tmp_path / "data.csv", "--x=dose", "--y=y", "--at", tmp_path / "at.csv", *flags)

    return run


@pytest.mark.parametrize("method", MODELS)
def test_the_command_equals_the_api_and_keeps_every_query(smooth, data, method):
    status, out, err = smooth("dose\n2.5\nNA\n\n99\n7\n", "--method", method, "--alpha=1", "--bandwidth=0.3")
    table = pd.read_csv(io.StringIO(out))
    expected = clone(MODELS[method]).set_params(bandwidth=0.3).fit(*data[:2]).predict([[0.25], [0.7]])
    assert status == 0
    assert list(table) == ["Dose", "prediction"]
    np.testing.assert_allclose(table["prediction"], [expected[0], np.nan, np.nan, np.nan, expected[1]], atol=1e-5)
    assert "1 of 5 queries (row 5): too far" in err
    assert "(the first is row 3): a covariate is missing" in err


@pytest.mark.parametrize("queries", ["dose\n2,5\n7\n", "\ufeffdose\r\n2.5\r\n7\r\n\r\n", "note;dose\na;2,5\nb;7\n"])
def test_query_files_are_read_as_saved(smooth, queries):
    expected = smooth("dose\n2.5\n7\n")[1]
    assert expected != ""
    assert smooth(queries)[1] == expected


@pytest.mark.parametrize(
    ("queries", "flags", "message"),
    [
        ("dose\n1\n", "--x=b --x=c --x=e", "4 covariates are more than the limit of 3"),
        ("dose,b,c\n1,0,0\n", "--x=b --x=c --method=trained", "one or two covariates"),
        ("dose\n1\n", "--x=y", "chosen twice"),
        ("other\n1\n", "", "queries (--at): There is no column 'Dose'"),
        ("dose\nhigh\n", "", "row 2: 'high' is not a number"),
        ("dose\nhigh\n", "", "--skip-row is only for the points"),
        ("dose\n1\n", "--at-sheet=A", "Name none (--at-sheet)"),
        ("dose\n1\n", "--alpha=4", "from 0.01 to 3"),
        ("dose\n1\n", "--bandwidth=0", "bandwidth must be a number"),
        ("dose\n1\n", "--bandwidth=wide", "'cv'"),
        ("dose\n1\n", "--method=spline", "'exact'"),
    ],
)
def test_bad_input_exits_2_with_its_cause(smooth, queries, flags, message):
    status, out, err = smooth(queries, *flags.split())
    assert status == 2
    assert out == ""
    assert message in err


def test_the_points_and_the_queries_may_be_sheets_of_one_workbook(idatlab, tmp_path):
    book = tmp_path / "book.xlsx"
    with pd.ExcelWriter(book) as writer:
        pd.DataFrame({"x": range(20), "y": range(0, 40, 2)}).to_excel(writer, sheet_name="points", index=False)
        pd.DataFrame({"x": [7.5]}).to_excel(writer, sheet_name="queries", index=False)
    command = ("smooth", book, "--sheet=points", "--x=x", "--y=y", "--at", book)
    assert "Choose one (--at-sheet)" in idatlab(*command)[2]
    out = idatlab(*command, "--at-sheet=queries")[1]
    np.testing.assert_allclose(pd.read_csv(io.StringIO(out)), [[7.5, 15]])


def test_the_stated_order_of_dates_holds_for_the_queries(idatlab, tmp_path):
    (tmp_path / "data.csv").write_text("x,y\n" + "".join(f"2021-02-{day:02},{day}\n" for day in range(1, 21)))
    (tmp_path / "at.csv").write_text("x\n07/02/2021\n")
    command = ("smooth", tmp_path / "data.csv", "--x=x", "--y=y", "--at", tmp_path / "at.csv")
    out = idatlab(*command, "--dates=day-first")[1]
    assert pd.read_csv(io.StringIO(out))["prediction"][0] == pytest.approx(7, abs=1e-4)


def test_a_model_of_the_other_kind_is_told_where_it_belongs(smooth, idatlab, root, inputs):
    err = smooth("dose\n1\n", "--method=trained", "--weights", root / "tests/fixtures/format-1/idat-three.idat")[2]
    assert "holds no in-context transformer" in err
    assert "idatlab smooth" in idatlab("predict", root / "assets/in-context-1d.idat", inputs / "clean.csv")[2]
    with pytest.raises(IDATLabError, match="trained for d = 2"):
        InContextRegressor("trained", weights=root / "assets/in-context-2d.idat").fit([[0], [1]], [0, 1])


@every_model
def test_a_query_in_a_hole_gets_a_caution(model):
    x = np.concatenate([np.linspace(0, 3, 60), np.linspace(7, 10, 60)])
    fitted = clone(model).set_params(bandwidth=0.5).fit(column(x), np.sin(x))
    flags = fitted._estimate(column([2.0, 5.0])).flags
    assert list(flags) == [EstimateFlag.FINE, EstimateFlag.ISOLATED]


def test_a_transformer_that_cannot_follow_the_data_says_so(data):
    months = np.arange(480.0)
    with pytest.warns(UserWarning, match="misses a pattern"):
        InContextRegressor("trained").fit(column(months), np.sin(2 * np.pi * months / 12))
    with pytest.warns(UserWarning, match="has not converged"):
        InContextRegressor(solver="gradient-descent", depth=5).fit(*data[:2]).predict([[0.3]])


def test_labels_can_be_a_covariate_and_yes_or_no_the_response(idatlab, tmp_path):
    (tmp_path / "points.csv").write_text("x,y\nearly,no\nearly,no\nlate,yes\nlate,no\n")
    (tmp_path / "queries.csv").write_text("x\nlate\n")
    times = ["--time-of", "early=0", "--time-of", "late=8"]
    settings = ["--x", "x", "--y", "y", "--degree", 0, "--bandwidth", 0.5]
    _, output, _ = idatlab("smooth", tmp_path / "points.csv", "--at", tmp_path / "queries.csv", *times, *settings)
    assert [float(cell) for cell in output.split()[1].split(",")] == pytest.approx([8, 0.5])

"""The three estimators for scikit-learn."""

import os
import warnings
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from ...estimator.model_file import IN_CONTEXT, LOCAL_POLYNOMIAL, pack_model
from ...support.archive import Arrays
from ...support.errors import check_choice
from ...support.files import write_bytes
from .exact.gaps import explain
from .points import complete_points
from .problems import Problem
from .smoother import Estimates, Smoother, SmootherSettings
from .trained.plan import Architecture, Plan

if TYPE_CHECKING:
    from .trained.pretrained import Pretrained


class _Regressor(RegressorMixin, BaseEstimator):
    _family: ClassVar[str]
    alpha: float
    degree: int | None
    bandwidth: float | str

    def fit(self, X: Any, y: Any) -> Self:
        """Keep the data, as the context of later predictions. Rows with NaN are left out, with a warning."""
        self.__dict__.pop("_fitted_with", None)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        y = column_or_1d(y, dtype=np.float64, warn=True)
        check_consistent_length(X, y)
        notes = self._fit(X, y, SmootherSettings(self.alpha, self.degree, self.bandwidth))
        self._fitted_with = self.get_params()
        _warn(notes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """NaN where there is no estimate. A warning gives the reason for those, and for doubtful ones."""
        check_is_fitted(self)
        values, flags = self._estimate(
            validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        )
        _warn(explain(flags))
        return values

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the settings, any trained weights and, once fitted, the data to a file that ``load_model`` reads."""
        header, arrays = self._export()
        given = getattr(self, "_fitted_with", self.get_params())
        parameters = {name: value for name, value in given.items() if name not in ("weights", "device")}
        header |= {"method": self._family, "parameters": parameters}
        if self.__sklearn_is_fitted__():
            header["fit"] = {"degree": self.degree_, "bandwidth": self.bandwidth_}
            header["array_names"] = list(getattr(self, "feature_names_in_", []))
            arrays |= {"points.x": self._smoother.points.x, "points.y": self._smoother.points.y}
        write_bytes(path, pack_model(header, arrays))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted_with")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, X: np.ndarray, y: np.ndarray, settings: SmootherSettings) -> list[str]:
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(X.shape[1])])
        self._smoother = Smoother(complete_points(X, y, names), settings)
        self.degree_, self.bandwidth_ = self._smoother.degree, self._smoother.bandwidth
        return self._smoother.notes

    def _estimate(self, X: np.ndarray) -> Estimates:
        return self._smoother.exact(X)

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        return {}, {}


class LocalPolynomialRegressor(_Regressor):
    """The truncated local polynomial estimator, for one to three covariates, each scaled to [0, 1] by its range.

    Parameters
    ----------
    alpha : the smoothness assumed, up to 3.
    degree : 0 to 3. None is ⌈alpha⌉.
    bandwidth : "theorem" for n^(−1/(2·alpha + d)), "cv" for leave-one-out cross-validation, or a number.

    Attributes
    ----------
    degree_, bandwidth_ : those in use.
    """

    _family = LOCAL_POLYNOMIAL

    def __init__(self, *, alpha: float = 2.0, degree: int | None = None, bandwidth: float | str = "theorem") -> None:
        self.alpha = alpha
        self.degree = degree
        self.bandwidth = bandwidth


class InContextRegressor(_Regressor):
    """A transformer that regresses in context: ``fit`` changes no weight according to the data.

    Parameters
    ----------
    method : "constructed", whose weights compute the local polynomial estimator, or "trained".
    alpha, degree, bandwidth : as in ``LocalPolynomialRegressor``; for "constructed".
    solver : "whitening", or "gradient-descent" for ``depth`` blocks; for "constructed".
    weights : for "trained", the path or bytes of a saved transformer. None is the shipped one, for d = 1 or 2.
    device : for "trained": "auto", "cuda", "mps" or "cpu". The constructed transformer runs on the CPU.
    """

    _family = IN_CONTEXT

    def __init__(
        self,
        method: str = "constructed",
        *,
        alpha: float = 2.0,
        degree: int | None = None,
        bandwidth: float | str = "theorem",
        solver: str = "whitening",
        depth: int = 1_000,
        weights: str | os.PathLike[str] | bytes | None = None,
        device: str = "auto",
    ) -> None:
        self.method = method
        self.alpha = alpha
        self.degree = degree
        self.bandwidth = bandwidth
        self.solver = solver
        self.depth = depth
        self.weights = weights
        self.device = device

    def _fit(self, X: np.ndarray, y: np.ndarray, settings: SmootherSettings) -> list[str]:
        from .constructed.construction import DEPTHS, SOLVERS

        check_choice("method", self.method, ("constructed", "trained"))
        check_choice("solver", self.solver, SOLVERS)
        DEPTHS.check("depth", self.depth)
        notes = super()._fit(X, y, settings)
        self._pretrained: Pretrained | None = None
        if self.method == "constructed":
            self._construction = self._smoother.construction(self.solver, int(self.depth))
            return notes
        self._pretrained = self._smoother.transformer_for(self._given_weights(), self.device)
        return notes + self._smoother.cautions_for(self._pretrained)

    def _estimate(self, X: np.ndarray) -> Estimates:
        if self._pretrained is None:
            return self._smoother.constructed(X, self._construction)
        return self._smoother.trained(X, self._pretrained)

    def _given_weights(self) -> "Pretrained | None":
        from .trained.pretrained import load_pretrained

        return None if self.weights is None else load_pretrained(self.weights, self.device)

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        # Shipped weights are stored too, so that the file predicts the same when a release replaces them.
        pretrained = self._pretrained if self.__sklearn_is_fitted__() else self._given_weights()
        return pretrained.export() if pretrained else ({}, {})


def pretrain(
    *,
    d: int = 1,
    family: str = "holder",
    alpha: float = 2.0,
    n: int = 64,
    noise: float = 0.2,
    noise_law: str = "uniform",
    prompts: int | None = None,
    attention: str = "linear",
    steps: int = 1_500,
    seed: int = 0,
    device: str = "auto",
) -> InContextRegressor:
    """Train a transformer from scratch on simulated prompts of n examples, and return it, ready to fit or save.

    ``family`` is "holder" (of smoothness ``alpha``), "gp" or "jumps". ``noise_law`` is "uniform", "normal" or
    "heavy-tailed". ``prompts`` is Γ, or None for a fresh stream. ``attention`` is "linear", "relu" or "softmax".
    """
    from .trained.pretraining import pretrain_on

    problem = Problem(d, family, alpha, n, noise, noise_law)
    plan = Plan(problem, Architecture(attention=attention), steps, prompts, seed=seed, device=device)
    return InContextRegressor("trained", weights=pretrain_on(plan)[0].to_bytes(), device=device)


def restore(header: dict[str, Any], arrays: Arrays, device: str) -> _Regressor:
    """The estimator in a model file of either family."""
    model: _Regressor
    if header["method"] == LOCAL_POLYNOMIAL:
        model = LocalPolynomialRegressor(**header["parameters"])
    else:
        weights = None
        if "transformer" in header:  # without the points, which a clone must not carry
            network = {name: array for name, array in arrays.items() if not name.startswith("points.")}
            weights = pack_model({name: header[name] for name in ("method", "transformer")}, network)
        model = InContextRegressor(**header.get("parameters", {"method": "trained"}), weights=weights, device=device)
    if "points.x" in arrays:
        model.n_features_in_ = arrays["points.x"].shape[1]
        if header["array_names"]:
            model.feature_names_in_ = np.array(header["array_names"], dtype=object)
        model._fit(arrays["points.x"], arrays["points.y"], SmootherSettings(model.alpha, **header["fit"]))
        model._fitted_with = model.get_params()
    return model


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)

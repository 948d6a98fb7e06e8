"""The public, scikit-learn form of the three estimators, and ``pretrain``, which makes weights for the trained one.

The classes check their input, turn notes into warnings, and write model files, which ``restore`` reads back. The
estimates themselves come from a ``Smoother``.
"""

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
from .exact.gaps import notes_on_flags
from .points import complete_points
from .problems import Problem
from .smoother import FlaggedValues, Smoother, SmootherSettings
from .trained.plan import Architecture, PretrainingPlan

# The transformers are imported where they are used, so that the exact estimator does not wait for torch.
if TYPE_CHECKING:
    from .trained.pretrained import Pretrained


class _SmoothingRegressor(RegressorMixin, BaseEstimator):
    """The base class of the two public estimators. By itself it gives the exact estimator."""

    _name_in_file: ClassVar[str]
    alpha: float
    degree: int | None
    bandwidth: float | str

    def fit(self, X: Any, y: Any) -> Self:
        """Keep the data as the context of later predictions, and choose the degree and the bandwidth.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            One to three covariates, in any units. A constant covariate is set aside, with a warning.
        y : array-like of shape (n_samples,)
            The response. A row with NaN in ``X`` or ``y`` is left out, with a warning.

        Returns
        -------
        self : object
            The fitted estimator.

        Raises
        ------
        IDATLabError
            If a parameter is out of range, there are too many covariates, or no row is complete.
        """
        self.__dict__.pop("_fitted_with", None)  # so that a fit that fails leaves the estimator unfitted
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        y = column_or_1d(y, dtype=np.float64, warn=True)
        check_consistent_length(X, y)

        settings = SmootherSettings(self.alpha, self.degree, self.bandwidth)
        notes = self._fit(X, y, settings)
        self._fitted_with = self.get_params()
        _warn(notes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Estimate the regression function at each row of ``X``.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The queries, in the units of the fitted data.

        Returns
        -------
        estimates : ndarray of shape (n_queries,)
            In the units of y. NaN where there is no estimate, as for a query that has a missing value or lies too
            far outside the data. A warning gives the reason for those, and for estimates that deserve less trust.
        """
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        values, flags = self._estimate(X)
        _warn(notes_on_flags(flags))
        return values

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the parameters, any trained weights and, once fitted, the data to a file that ``load_model`` reads.

        A fitted estimator is saved with the parameters that it was fitted with, whatever has been set since.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        """
        is_fitted = self.__sklearn_is_fitted__()
        parameters = self._fitted_with if is_fitted else self.get_params()

        header, arrays = self._export_weights()
        header["method"] = self._name_in_file
        # The weights are stored as arrays, and whoever loads the file chooses the device.
        header["parameters"] = {name: value for name, value in parameters.items() if name not in ("weights", "device")}
        if is_fitted:
            header["fit"] = {"degree": self.degree_, "bandwidth": self.bandwidth_}
            if not self._smoother.has_one_bandwidth:
                header["fit"]["widening"] = self._smoother.widening.tolist()
            header["array_names"] = list(getattr(self, "feature_names_in_", []))
            arrays["points.x"] = self._smoother.points.x
            arrays["points.y"] = self._smoother.points.y
        write_bytes(path, pack_model(header, arrays))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted_with")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, X: np.ndarray, y: np.ndarray, settings: SmootherSettings) -> list[str]:
        """Set the fitted state from checked arrays, and return the notes that become warnings."""
        default_names = [f"x{column}" for column in range(X.shape[1])]
        x_names = getattr(self, "feature_names_in_", default_names)
        self._smoother = Smoother(complete_points(X, y, x_names), settings)
        self.degree_ = self._smoother.degree
        self.bandwidth_ = self._smoother.bandwidth
        return self._smoother.notes

    def _estimate(self, X: np.ndarray) -> FlaggedValues:
        return self._smoother.exact(X)

    def _export_weights(self) -> tuple[dict[str, Any], Arrays]:
        """Return the header entries and arrays that hold trained weights in a model file. Both are empty if none."""
        return {}, {}


class LocalPolynomialRegressor(_SmoothingRegressor):
    """The truncated local polynomial estimator, for one to three covariates.

    At each query it fits a polynomial by weighted least squares, with the kernel K(u) = (1 − ‖u‖₁)₊², and returns
    the polynomial's value there. Each covariate is first scaled to [0, 1] by its range. An estimate is truncated
    where it passes the observed responses by more than their whole range.

    Parameters
    ----------
    alpha : float, default=2.0
        The smoothness assumed of the regression function, from 0.01 to 3: roughly, its number of derivatives. It
        decides the default degree and the theorem's bandwidth.
    degree : int or None, default=None
        The degree of the polynomial, from 0 to 3. None is ``alpha``, rounded up.
    bandwidth : {"theorem", "cv", "cv-each"} or float, default="theorem"
        The half-width of the kernel, on the scale where every covariate runs from 0 to 1. "theorem" is
        n^(−1/(2·alpha + d)) for n points and d covariates, which has the right rate but no useful constant. "cv"
        chooses by leave-one-out cross-validation, and suits real data better. "cv-each" does so for each covariate.
        A number is from 0.0001 to 100.

    Attributes
    ----------
    degree_ : int
        The degree in use.
    bandwidth_ : float
        The bandwidth in use. Under "cv-each", the narrowest.
    n_features_in_ : int
        The number of covariates seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of the covariates. Defined only if ``X`` had column names that are all strings.

    Examples
    --------
    >>> import numpy as np
    >>> from idatlab.core import LocalPolynomialRegressor
    >>> x = np.linspace(0, 10, 80)[:, None]
    >>> model = LocalPolynomialRegressor(bandwidth=0.1).fit(x, np.sin(x[:, 0]))
    >>> model.predict([[2.5]]).round(2)
    array([0.6])
    """

    _name_in_file = LOCAL_POLYNOMIAL

    def __init__(self, *, alpha: float = 2.0, degree: int | None = None, bandwidth: float | str = "theorem") -> None:
        self.alpha = alpha
        self.degree = degree
        self.bandwidth = bandwidth


class InContextRegressor(_SmoothingRegressor):
    """A transformer that regresses in context: ``fit`` keeps the data as its input, and fits no weight to them.

    Parameters
    ----------
    method : {"constructed", "trained"}, default="constructed"
        The constructed transformer's weights are set by formula, so that it computes ``LocalPolynomialRegressor``'s
        estimate. It takes one to three covariates and up to 100,000 points. The trained one learned its weights
        from simulated data, and takes one or two covariates.
    alpha : float, default=2.0
        For "constructed": the smoothness assumed of the regression function, from 0.01 to 3.
    degree : int or None, default=None
        For "constructed": the degree of the polynomial, from 0 to 3. None is ``alpha``, rounded up.
    bandwidth : {"theorem", "cv", "cv-each"} or float, default="theorem"
        For "constructed": the half-width of the kernel, where every covariate runs from 0 to 1. "theorem" is
        n^(−1/(2·alpha + d)), and "cv" chooses by leave-one-out cross-validation. "cv-each" does so for each
        covariate. A number is from 0.0001 to 100.
    solver : {"whitening", "gradient-descent"}, default="whitening"
        For "constructed": how the blocks solve the least-squares problem. Whitening needs about twenty. Gradient
        descent, the paper's solver, can need millions, and ``predict`` warns where it has not converged.
    depth : int, default=1000
        For "gradient-descent": the number of steps, which are a block each, from 1 to 100,000.
    weights : str, path-like, bytes or None, default=None
        For "trained": the path or the content of a file that holds a trained transformer, such as one from
        ``pretrain``. None is the shipped transformer for the data's number of covariates.
    device : {"auto", "cuda", "mps", "cpu"}, default="auto"
        For "trained": where it runs. The constructed transformer needs double precision, and runs on the CPU.

    Attributes
    ----------
    degree_ : int
        The degree of the constructed transformer's polynomial. A trained transformer does not use it.
    bandwidth_ : float
        The constructed transformer's bandwidth, or its narrowest. A trained transformer does not use it.
    n_features_in_ : int
        The number of covariates seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of the covariates. Defined only if ``X`` had column names that are all strings.

    Examples
    --------
    >>> import numpy as np
    >>> from idatlab.core import InContextRegressor
    >>> x = np.linspace(0, 10, 80)[:, None]
    >>> model = InContextRegressor("constructed", bandwidth=0.1).fit(x, np.sin(x[:, 0]))
    >>> model.predict([[2.5]]).round(2)
    array([0.6])
    """

    _name_in_file = IN_CONTEXT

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
        self._pretrained = self._smoother.transformer_for(self._load_given_weights(), self.device)
        return notes + self._smoother.cautions_for(self._pretrained)

    def _estimate(self, X: np.ndarray) -> FlaggedValues:
        if self._pretrained is None:
            return self._smoother.constructed(X, self._construction)
        return self._smoother.trained(X, self._pretrained)

    def _load_given_weights(self) -> "Pretrained | None":
        from .trained.pretrained import load_pretrained

        if self.weights is None:
            return None
        return load_pretrained(self.weights, self.device)

    def _export_weights(self) -> tuple[dict[str, Any], Arrays]:
        # Shipped weights are stored too, so that the file predicts the same when a release replaces them.
        pretrained = self._pretrained if self.__sklearn_is_fitted__() else self._load_given_weights()
        if pretrained is None:
            return {}, {}
        return pretrained.export()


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
    """Train a transformer from scratch on simulated prompts: noisy samples of random functions on [0, 1]ᵈ.

    Parameters
    ----------
    d : {1, 2}, default=1
        The number of covariates.
    family : {"holder", "gp", "jumps"}, default="holder"
        The random functions: sums of waves of Hölder smoothness ``alpha``, a Gaussian process, or step functions.
    alpha : float, default=2.0
        The smoothness of the "holder" family, from 0.01 to 3.
    n : int, default=64
        The number of examples in a prompt, from 2 to 1,024. ``fit`` warns of data with under half or over twice
        as many points.
    noise : float, default=0.2
        The standard deviation of the noise, from 0 to 2.
    noise_law : {"uniform", "normal", "heavy-tailed"}, default="uniform"
        The distribution of the noise. The heavy-tailed one is Student's t with 3 degrees of freedom.
    prompts : int or None, default=None
        The paper's Γ: the number of fixed prompts to train on. None draws fresh ones at every step.
    attention : {"linear", "relu", "softmax"}, default="linear"
        The form of attention. Linear is the paper's. The other two can be applied to at most 4,000 points.
    steps : int, default=1500
        The number of optimiser steps, from 1 to 1,000,000.
    seed : int, default=0
        Decides the initial weights and the prompts.
    device : {"auto", "cuda", "mps", "cpu"}, default="auto"
        Where to train, and where the returned estimator runs.

    Returns
    -------
    estimator : InContextRegressor
        An unfitted estimator with ``method="trained"`` that holds the new weights, ready to ``fit`` or ``save``.

    Examples
    --------
    >>> import numpy as np
    >>> from idatlab.core import pretrain
    >>> model = pretrain(family="gp", steps=200)
    >>> x = np.linspace(0, 1, 64)[:, None]
    >>> model.fit(x, x[:, 0] ** 2).predict([[0.25], [0.5]]).shape
    (2,)
    """
    from .trained.pretraining import pretrain_on

    problem = Problem(d=d, family=family, alpha=alpha, n=n, noise=noise, noise_law=noise_law)
    plan = PretrainingPlan(
        problem, Architecture(attention=attention), steps=steps, prompts=prompts, seed=seed, device=device
    )
    pretrained, _history = pretrain_on(plan)
    return InContextRegressor("trained", weights=pretrained.to_bytes(), device=device)


def restore(header: dict[str, Any], arrays: Arrays, device: str) -> _SmoothingRegressor:
    """Rebuild either estimator from the content of its model file. It is fitted if the file holds points."""
    model: _SmoothingRegressor
    if header["method"] == LOCAL_POLYNOMIAL:
        model = LocalPolynomialRegressor(**header["parameters"])
    else:
        parameters = header.get("parameters", {"method": "trained"})  # a file of weights alone has none
        model = InContextRegressor(**parameters, weights=_weights_alone(header, arrays), device=device)
    if "points.x" not in arrays:
        return model

    model.n_features_in_ = arrays["points.x"].shape[1]
    if header["array_names"]:
        model.feature_names_in_ = np.array(header["array_names"], dtype=object)
    # The stored degree and bandwidth are used, so that cross-validation is not run again.
    settings = SmootherSettings(model.alpha, **header["fit"])
    model._fit(arrays["points.x"], arrays["points.y"], settings)
    model._fitted_with = model.get_params()
    return model


def _weights_alone(header: dict[str, Any], arrays: Arrays) -> bytes | None:
    """Pack a file's trained transformer, if it has one, without the points, which a clone must not carry."""
    if "transformer" not in header:
        return None
    weights = {name: array for name, array in arrays.items() if not name.startswith("points.")}
    return pack_model({"method": header["method"], "transformer": header["transformer"]}, weights)


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)  # at the line that called fit or predict

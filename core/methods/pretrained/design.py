"""The head's *design*: every variable's features and the covariates, side by side in one table.

The network reads one variable at a time. The few that predict best keep all their features, and the others only their
means, so that the cost grows linearly with the number of variables.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from ...cohort.cohort import Cohort
from ...cohort.outcomes import Target
from ...cohort.scaling import subject_scaling
from ...estimator.schema import Schema
from ...features.curve_model import fit_curves
from ...support.archive import Arrays
from .encoder import Encoded, Encoder
from .evidence import Spectra
from .network import FEATURES, MEANS, Network
from .series import Series

MOST_IN_FULL = 4
"""The number of variables that keep all their features."""
_MOST_WITH_ALL_MEANS = 40
"""With more variables than this, the others keep only their mean and last residual."""
_MOST_SCREENED = 2_000
"""The number of subjects on whom the variables are compared."""
_COVARIATE_SCALE = 0.5
"""The scaling of a standardised covariate, where that of a subject's mean residual is about 1."""
_SCORE_SCALE = 30.0
"""The scaling of the curve model's scores. It is large, so that the penalties leave even the smallest some say."""


@dataclass(frozen=True, eq=False)
class Table:
    """Some subjects' rows of the design."""

    x: np.ndarray
    """Subjects × columns. A missing value is given its column's mean."""
    log_variances: np.ndarray
    """Subjects × variables that are read: how noisy the network expects the outcome to be, from each variable.

    Each column is centred on the subjects of this table. It weights them in a fit, and has no part in a prediction.
    """


@dataclass(frozen=True, eq=False)
class Reading:
    """How one variable is read."""

    variable: int
    """Its position in the cohort."""
    encoder: Encoder
    centre: np.ndarray
    """The training subjects' mean of each feature that is kept. Those are the first few, or all."""

    @property
    def is_in_full(self) -> bool:
        return len(self.centre) >= FEATURES


@dataclass(frozen=True, eq=False)
class Design:
    """The way from an encoded cohort to its table. The variables' features come first, and then the *plain* columns.

    Those are the covariates and, for each variable, a flag on the subjects who lack it.
    """

    schema: Schema
    readings: list[Reading]
    plain_scaling: np.ndarray
    """2 × plain columns: their centres and their scales."""

    @classmethod
    def fit(
        cls, network: Network, schema: Schema, cohort: Cohort, target: Target, with_curves: bool
    ) -> tuple["Design", Table]:
        """The design for these training subjects, and their table."""
        variables = np.flatnonzero(~np.isnan(cohort.values).all(axis=0)).tolist()
        in_full = _best_variables(network, cohort, target, variables, with_curves)
        n_means = MEANS if len(variables) <= _MOST_WITH_ALL_MEANS else 2

        readings = []
        parts = []
        for variable in variables:
            encoder, encoded, subjects = _fit_encoder(network, cohort, variable, with_curves)
            n_kept = None if variable in in_full else n_means
            readings.append(Reading(variable, encoder, encoded.features[:, :n_kept].mean(axis=0)))
            parts.append(_for_everyone(readings[-1], encoded, subjects, len(cohort)))

        plain_scaling = np.array([subject_scaling(column) for column in _plain_columns(cohort, schema).T]).T
        design = cls(schema, readings, plain_scaling)
        return design, design._joined(parts, cohort)

    def table(self, cohort: Cohort) -> Table:
        parts = []
        for reading in self.readings:
            series, subjects = Series.of(cohort, reading.variable)
            encoded = reading.encoder.encode(series) if len(subjects) else None
            parts.append(_for_everyone(reading, encoded, subjects, len(cohort)))
        return self._joined(parts, cohort)

    def plain(self, cohort: Cohort) -> np.ndarray:
        """Subjects × the table's plain columns, which need no pass of the network."""
        centre, scale = self.plain_scaling
        return np.nan_to_num((_plain_columns(cohort, self.schema) - centre) / scale)

    def _joined(self, parts: list[Encoded], cohort: Cohort) -> Table:
        x = np.column_stack([*(part.features for part in parts), self.plain(cohort)])
        return Table(x, np.column_stack([part.log_variance for part in parts]))

    # The columns

    @property
    def first_columns(self) -> np.ndarray:
        """The column at which each reading's features start, and then the first plain column."""
        return np.cumsum([0, *(len(reading.centre) for reading in self.readings)])

    def groups(self, table: Table) -> np.ndarray:
        """Each column's group: one for each reading, and a last one for the plain columns, unless they are constant."""
        n_readings = len(self.readings)
        first_plain = self.first_columns[-1]
        plain_group = n_readings if table.x[:, first_plain:].any() else 0
        of_features = np.repeat(np.arange(n_readings), np.diff(self.first_columns))
        return np.append(of_features, np.full(table.x.shape[1] - first_plain, plain_group))

    def scalings(self) -> np.ndarray:
        """Scalings × columns: the guesses at the size of each column's slope, before relevance."""
        of_variables = [_scalings(reading.encoder.network, len(reading.centre)) for reading in self.readings]
        of_plain = np.full((len(of_variables[0]), self.plain_scaling.shape[1]), _COVARIATE_SCALE)
        return np.column_stack([*of_variables, of_plain])

    # The model file

    def to_arrays(self) -> Arrays:
        """The arrays of a model file, without the network's."""
        arrays = {"variables": np.array([reading.variable for reading in self.readings]), "plain": self.plain_scaling}
        for reading in self.readings:
            prefix = f"variable.{reading.variable}."
            arrays |= reading.encoder.to_arrays(prefix) | {prefix + "centre": reading.centre}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, network: Network, schema: Schema, with_curves: bool) -> "Design":
        """The design that ``to_arrays`` stored."""
        readings = []
        for variable in arrays["variables"].tolist():
            prefix = f"variable.{variable}."
            encoder = Encoder.from_arrays(arrays, prefix, network, with_curves)
            readings.append(Reading(variable, encoder, arrays[prefix + "centre"]))
        return cls(schema, readings, arrays["plain"])


def _fit_encoder(
    network: Network, cohort: Cohort, variable: int, with_curves: bool
) -> tuple[Encoder, Encoded, np.ndarray]:
    """A variable's encoder, the features of the subjects who have that variable, and their positions."""
    series, subjects = Series.of(cohort, variable)
    # The curve model is asked for as the classical methods ask for it, so that one fit serves them all.
    visits = (cohort.subject_of_visit, cohort.times, cohort.values[:, variable])
    curve_model = fit_curves(*visits) if with_curves else None
    encoder, encoded = Encoder.fit(network, series, curve_model)
    return encoder, encoded, subjects


def _for_everyone(reading: Reading, encoded: Encoded | None, subjects: np.ndarray, n: int) -> Encoded:
    """The kept features of all ``n`` subjects, centred, from those of the ``subjects`` who have the variable."""
    features = np.tile(reading.centre, (n, 1))
    log_variance = np.zeros(n)
    if encoded is not None:
        features[subjects] = encoded.features[:, : len(reading.centre)]
        log_variance[subjects] = encoded.log_variance - encoded.log_variance.mean()
    features -= reading.centre  # in place, since the table of a large cohort takes hundreds of megabytes
    return Encoded(features, log_variance)


def _plain_columns(cohort: Cohort, schema: Schema) -> np.ndarray:
    visits_measured = np.add.reduceat(~np.isnan(cohort.values), cohort.offsets[:-1], dtype=np.int64)
    return np.column_stack([visits_measured == 0, schema.covariate_table(cohort)])


def _scalings(network: Network, n_features: int) -> np.ndarray:
    """Scalings × a variable's first features: the network's scalings, and one more for the curve model's scores.

    The network sees a curve at only a few times. The last scaling lets precise, dense curves such as spectra be
    predicted from their finest components.
    """
    learned = network.scalings().detach().cpu().numpy()
    scalings = np.zeros((len(learned) + 1, max(n_features, FEATURES)))
    scalings[:-1, :FEATURES] = learned
    scalings[-1, :FEATURES] = learned[0]
    scalings[-1, FEATURES:] = _SCORE_SCALE
    return scalings[:, :n_features]


def _best_variables(
    network: Network, cohort: Cohort, target: Target, variables: list[int], with_curves: bool
) -> list[int]:
    """The ``MOST_IN_FULL`` variables that have the most evidence, when each is used alone."""
    if len(variables) <= MOST_IN_FULL:
        return variables
    screened = np.sort(np.random.default_rng(0).permutation(len(cohort))[:_MOST_SCREENED])
    sample = cohort[screened]
    outcomes = target.kind.perfect_outputs(target.values[screened]).reshape(len(sample), -1)

    evidence = np.full(len(variables), -np.inf)
    for number, variable in enumerate(variables):
        if np.isnan(sample.values[:, variable]).all():
            continue
        _, encoded, subjects = _fit_encoder(network, sample, variable, with_curves)
        x = encoded.features - encoded.features.mean(axis=0)
        y = outcomes[subjects] - outcomes[subjects].mean(axis=0)
        spectra = Spectra.of(x.T @ x, _scalings(network, x.shape[1]))
        log_evidence = spectra.log_evidence(x.T @ y, np.sum(y**2, axis=0), freedom=len(y) - 1)
        evidence[number] = logsumexp(log_evidence.sum(axis=2))
    return [variables[number] for number in np.argsort(-evidence, kind="stable")[:MOST_IN_FULL]]

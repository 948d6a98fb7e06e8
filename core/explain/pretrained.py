"""The pretrained IDAT, opened for inspection.

Its network reads one variable at a time, so a visit attends only to visits of the same variable. The prediction is a
regression, the *head*, on a row of *features*. Some of those are *learned*: they come out of the network's blocks. The
others are *fixed*, and bypass them: a subject's mean and last residual, its reconstructed curve and that curve's
scores, and its covariates.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import cast

import numpy as np
import torch

from ..cohort.cohort import Cohort, with_values
from ..cohort.grid import nearest_point
from ..cohort.ragged import gather, offsets_of
from ..estimator.unknown_categories import predict_mixture
from ..methods.pretrained.design import Design, Reading
from ..methods.pretrained.fitted import Fitted
from ..methods.pretrained.network import BLOCKS, HEADS, WIDTH, Block
from ..methods.pretrained.series import Series
from ..methods.pretrained.tokens import token_of_visit
from ..support.device import memory_guard, threads_for
from .inspected import Inspected, TokenPairs, Windows

_ROUNDING = 1e-4
"""A feature that moves by less than this has not moved. Features are of the order of 1, in 32 bits."""


@dataclass(frozen=True, eq=False)
class InspectedPretrained(Inspected):
    """The pretrained IDAT, tuned or not, and some subjects."""

    fitted: Fitted
    times: np.ndarray
    """The times from which windows are made. The model has no grid, so they are those of the whole cohort."""

    attends_across_inputs = False

    # Predictions

    def _predict(self) -> np.ndarray:
        no_variable = np.zeros(len(self.encoded.variables), dtype=bool)
        return self._outputs_from_terms(self.encoded, np.arange(len(self.encoded)), no_variable)

    def windows(self, most: int) -> Windows:
        schema = self.model.schema
        return Windows.of(self.times, most, len(schema.variables), len(schema.covariates))

    def columns_seen(self, windows: Windows) -> np.ndarray:
        encoded = self.encoded
        is_seen = np.zeros((len(encoded), windows.n_columns), dtype=bool)
        visit, variable = np.nonzero(~np.isnan(encoded.values))
        is_seen[encoded.subject_of_visit[visit], _columns_of_values(encoded, windows)[visit, variable]] = True
        for column, values in enumerate(encoded.covariates.values(), start=windows.n_visit_columns):
            is_seen[:, column] = ~np.isnan(values)
        return is_seen

    def outputs_without(self, windows: Windows, is_hidden: np.ndarray, subjects: np.ndarray) -> np.ndarray:
        encoded = self.encoded[subjects]
        values = np.where(is_hidden[_columns_of_values(encoded, windows)], np.nan, encoded.values)
        covariates = dict(encoded.covariates)
        for column, name in enumerate(covariates, start=windows.n_visit_columns):
            if is_hidden[column]:
                covariates[name] = np.full(len(encoded), np.nan)
        without = with_values(replace(encoded, covariates=covariates), values)

        is_gone = windows.whole_variables(is_hidden)
        if is_gone is None:  # a variable that loses only some visits must be read again
            return self.model.outputs_of_encoded(without)
        return self._outputs_from_terms(without, subjects, is_gone)

    def _outputs_from_terms(self, encoded: Cohort, subjects: np.ndarray, is_gone: np.ndarray) -> np.ndarray:
        """The outputs of the subjects at these positions, without a pass of the network.

        ``encoded`` has them without the variables in the mask ``is_gone``, and perhaps without some covariates. The
        network reads each variable alone, so the others' terms stay as they are. An absent variable's term is 0.
        """
        design = self.fitted.design
        head = self.fitted.head
        intercepts = np.array([regression.coefficients[0] for regression in head.regressions])
        of_variables = self._terms[~is_gone].sum(axis=0)  # all subjects × regressions
        plain_slopes = self.slopes[design.first_columns[-1] :]

        def predict(cohort: Cohort) -> np.ndarray:
            positions = cohort.ids.astype(int)
            predictors = intercepts + of_variables[positions] + design.plain(cohort) @ plain_slopes
            return head.outputs_from_predictors(predictors)

        # The mixture copies and reorders subjects, so each carries its position as its id.
        return predict_mixture(predict, replace(encoded, ids=subjects), self.model.schema.category_shares)

    @cached_property
    def _terms(self) -> np.ndarray:
        """Variables × subjects × regressions: what each variable's features add to the head's linear predictors."""
        design = self.fitted.design
        terms = np.zeros((len(self.encoded.variables), len(self.encoded), self.slopes.shape[1]))
        for reading, (start, end) in zip(design.readings, pairwise(design.first_columns), strict=True):
            terms[reading.variable] = self.features[:, start:end] @ self.slopes[start:end]
        return terms

    # The head

    @cached_property
    def features(self) -> np.ndarray:
        """Subjects × features: the rows from which the head predicts."""
        return self.features_of(self.encoded)

    def features_of(self, encoded: Cohort) -> np.ndarray:
        """The features of any encoded subjects. An unknown category counts as each in turn, by its share."""
        return self._features_by(self.fitted.design, encoded)

    def _features_by(self, design: Design, encoded: Cohort) -> np.ndarray:
        with threads_for(0), memory_guard():
            return predict_mixture(lambda cohort: design.table(cohort).x, encoded, self.model.schema.category_shares)

    @cached_property
    def slopes(self) -> np.ndarray:
        """Features × regressions. The head has one regression for a number or two classes, or else one for a class."""
        return np.column_stack([regression.coefficients[1:] for regression in self.fitted.head.regressions])

    def regression_for(self, class_code: int | None) -> tuple[int, int]:
        """The number of the regression that gives this class's log odds, and the sign to multiply it by.

        For an outcome that is a number, ``class_code`` is None. Of two classes, the regression is that of the second.
        """
        if class_code is None:
            return 0, 1
        if self.slopes.shape[1] > 1:
            return class_code, 1
        return 0, 1 if class_code == 1 else -1

    def attention_share(self) -> float:
        """The variance of the learned features' part of the predictions, as a share of the two parts' variances.

        The other part is that of the fixed features. For classes, these are parts of the log odds.
        """
        is_learned = self._learned_features()
        learned_part = self.features[:, is_learned] @ self.slopes[is_learned]  # subjects × regressions
        fixed_part = self.features[:, ~is_learned] @ self.slopes[~is_learned]
        learned_variance = learned_part.var(axis=0).sum()
        both_variances = learned_variance + fixed_part.var(axis=0).sum()
        return float(learned_variance / both_variances) if both_variances > 0 else 0.0

    def _learned_features(self) -> np.ndarray:
        """A mask of the features that come out of the blocks: those that move when the blocks' context is disturbed."""
        design = self.fitted.design
        readings = []
        for reading in design.readings:
            disturbed = replace(reading.encoder, context=reading.encoder.context + 1)
            readings.append(replace(reading, encoder=disturbed))
        changes = self._features_by(replace(design, readings=readings), self.encoded) - self.features
        return np.asarray(np.abs(changes).max(axis=0) > _ROUNDING)

    # Inside the network

    @property
    def blocks_and_heads(self) -> tuple[int, int]:
        return BLOCKS, HEADS

    def token_pairs(self, windows: Windows) -> Iterator[TokenPairs]:
        blocks = cast(Iterable[Block], self.fitted.network.blocks)
        with threads_for(0):
            for reading, series, subjects in self._series(self.fitted.design.readings):
                for part, tokens, encoding in reading.encoder.passes(series):
                    block_inputs = zip(blocks, encoding.states[:-1], strict=True)
                    weights = torch.stack([block.attention_weights(state, tokens) for block, state in block_inputs])
                    yield _token_pairs(weights.cpu().numpy(), series[part], subjects[part], windows, reading.variable)

    @property
    def layers(self) -> list[str]:
        return [*super().layers, "The head's features"]

    def embeddings(self) -> list[np.ndarray]:
        """The last has each feature times the size of its slope, so subjects are near as far as the head can tell.

        The others have each subject's mean token, side by side for the variables that are read in full. A subject who
        lacks a variable has zeros for it.
        """
        readings = [reading for reading in self.fitted.design.readings if reading.is_in_full]
        pooled = np.zeros((1 + BLOCKS, len(self.cohort), len(readings), WIDTH), dtype=np.float32)
        with threads_for(0):
            for reading, series, subjects in self._series(readings):
                for part, tokens, encoding in reading.encoder.passes(series):
                    for layer, state in enumerate(encoding.states):
                        means = tokens.subject_means(state)  # subjects × width
                        pooled[layer, subjects[part], readings.index(reading)] = means.cpu().numpy()
        side_by_side = pooled.reshape(1 + BLOCKS, len(self.cohort), -1)
        return [*side_by_side, self.features * np.linalg.norm(self.slopes, axis=1)]

    def _series(self, readings: list[Reading]) -> Iterator[tuple[Reading, Series, np.ndarray]]:
        """Each reading whose variable somebody has, with that variable's series and the positions of its subjects."""
        for reading in readings:
            series, subjects = Series.of(self.encoded, reading.variable)
            if len(subjects) > 0:
                yield reading, series, subjects


def _columns_of_values(cohort: Cohort, windows: Windows) -> np.ndarray:
    """Visits × variables: the column of each of the cohort's values."""
    first_columns = np.arange(windows.n_variables) * len(windows.times)
    return nearest_point(windows.times, cohort.times)[:, None] + first_columns


def _token_pairs(
    weights: np.ndarray, series: Series, subjects: np.ndarray, windows: Windows, variable: int
) -> TokenPairs:
    """The pairs of one pass, from its weights as blocks × subjects × heads × queries × keys.

    In a long series a token averages several visits, which may be in several windows. A *piece* is the part of one
    token that is in one window.
    """
    n_windows = len(windows.times)
    token = token_of_visit(series)
    piece_of_visit = token * n_windows + nearest_point(windows.times, series.times)
    pieces, first_visit, visits_in_piece = np.unique(piece_of_visit, return_index=True, return_counts=True)
    token_of_piece, window_of_piece = np.divmod(pieces, n_windows)
    column = windows.of_variable(variable).start + window_of_piece
    portion = visits_in_piece / np.bincount(token)[token_of_piece]

    subject = series.subject[first_visit]
    first_tokens = token[series.offsets[:-1]]
    last_tokens = token[series.offsets[1:] - 1]
    rank = token_of_piece - first_tokens[subject]
    n_tokens = (1 + last_tokens - first_tokens)[subject]

    # Each piece is paired with every piece of its subject.
    key, keys_of_query = gather(offsets_of(np.bincount(subject)), subject)
    query = np.repeat(np.arange(len(pieces)), keys_of_query)
    by_subject = weights.transpose(0, 2, 1, 3, 4)  # blocks × heads × subjects × queries × keys
    shares = by_subject[:, :, subject[query], rank[query], rank[key]] * n_tokens[query]
    return TokenPairs(subjects, subject[query], column[query], column[key], portion[key], shares)

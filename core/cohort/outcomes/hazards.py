"""Proportional hazards: the sums over subjects at risk that Cox's model is made of, with Efron's rule for ties.

A subject's *score* is the logarithm of its hazard, up to a constant. Its cumulative hazard at time t is
exp(score) · Λ(t), where Λ is the *baseline*, which rises by a step at each event. Its *exposure* is Λ at the end of its
follow-up. Given the baseline, Cox's model is a Poisson regression of each subject's 0 or 1 events, with the mean
exp(score) · exposure (Whitehead, 1980). That is how networks and the pretrained IDAT are fitted.
"""

import numpy as np

_WIDEST_RANGE = 100.0
"""A score counts as no further than this below the highest, so that no sum of hazards is rounded to zero."""


class RiskSets:
    """For each event, in order of time, the subjects who were at risk of it.

    Of d events at one time, Efron takes the k-th, counted from 0, to find a share k / d of each of the d subjects gone.
    """

    def __init__(self, time: np.ndarray, is_event: np.ndarray) -> None:
        self.is_event = is_event
        self.times, n_tied = np.unique(time[is_event], return_counts=True)
        """The different times of events."""
        self._n_times_at_risk = np.searchsorted(self.times, time, side="right")

        # In this order, each risk set is the first so many subjects, and those who have the event then come last.
        self._order = np.lexsort((is_event, -time))
        n_at_risk = len(time) - np.searchsorted(np.sort(time), self.times)

        # The rest has an entry for each event.
        self._time_number = np.repeat(np.arange(len(self.times)), n_tied)
        self._n_at_risk = n_at_risk[self._time_number]
        self._n_tied = n_tied[self._time_number]
        rank_among_tied = np.arange(len(self._time_number)) - np.searchsorted(self._time_number, self._time_number)
        self._share_gone = rank_among_tied / self._n_tied

    def totals(self, table: np.ndarray) -> np.ndarray:
        """Events × columns: the sums of subjects × columns over each risk set."""
        running = np.zeros((len(table) + 1, table.shape[1]))
        np.cumsum(table[self._order], axis=0, out=running[1:])
        with_the_tied = running[self._n_at_risk]
        without_the_tied = running[self._n_at_risk - self._n_tied]
        return with_the_tied - self._share_gone[:, None] * (with_the_tied - without_the_tied)

    def steps(self, hazards: np.ndarray) -> np.ndarray:
        """The baseline's step at each event, given every subject's hazard."""
        return 1 / self.totals(hazards[:, None])[:, 0]

    def timing(self, scores: np.ndarray) -> np.ndarray:
        """The baseline at each of ``times``, as a share of its last value."""
        baseline = np.cumsum(np.bincount(self._time_number, self.steps(relative_hazards(scores))))
        return baseline / baseline[-1]

    def exposures(self, scores: np.ndarray) -> np.ndarray:
        """Each subject's exposure, as a share of the baseline's last value. Tied subjects miss a part of their step."""
        steps = self.steps(relative_hazards(scores))
        baseline = np.append(0.0, np.cumsum(np.bincount(self._time_number, steps)))
        missed = np.append(0.0, np.bincount(self._time_number, self._share_gone * steps))
        return (baseline[self._n_times_at_risk] - self.is_event * missed[self._n_times_at_risk]) / baseline[-1]

    def intercept(self, scores: np.ndarray) -> float:
        """The constant that turns these scores into the logarithms of the cumulative hazards after the last event."""
        return float(np.log(self.steps(relative_hazards(scores)).sum()) - scores.max())

    def expected_events(self, scores: np.ndarray) -> np.ndarray:
        """Each subject's cumulative hazard at the end of its follow-up. They sum to the number of events."""
        hazards = relative_hazards(scores)
        return hazards * self.steps(hazards).sum() * self.exposures(scores)

    def log_likelihood(self, scores: np.ndarray) -> float:
        """The logarithm of Cox's partial likelihood."""
        of_events = np.sum(scores[self.is_event] - scores.max())
        return float(of_events + np.log(self.steps(relative_hazards(scores))).sum())


def relative_hazards(scores: np.ndarray) -> np.ndarray:
    """Each subject's hazard, as a share of the highest."""
    return np.exp(np.maximum(scores - scores.max(), -_WIDEST_RANGE))

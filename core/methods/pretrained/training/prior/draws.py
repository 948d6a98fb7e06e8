"""The random draws from which the prior is composed."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

Option = TypeVar("Option")


class Draws(np.random.Generator):
    """NumPy's generator, with the three draws that the prior makes on nearly every line."""

    def chance(self, probability: float) -> bool:
        """True with this probability."""
        return bool(self.random() < probability)

    def scale(self, low: float, high: float) -> float:
        """A number whose logarithm is uniform between those of ``low`` and ``high``."""
        return float(np.exp(self.uniform(np.log(low), np.log(high))))

    def one_of(self, probabilities: Mapping[Option, float]) -> Option:
        """One of the keys, each with its probability."""
        options = list(probabilities)
        return options[self.choice(len(options), p=list(probabilities.values()))]

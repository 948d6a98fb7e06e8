"""A simulation's parameters: their defaults, the values allowed, and the narrower ranges that controls offer.

The Python API, the command line, the pages and the sweeps all take these numbers from here. ``idatlab --help``
imports this module, so it must import neither numpy nor pandas.
"""

from dataclasses import dataclass, field, replace

from ..support import limits
from ..support.errors import Range

FULL_MESH = 101
"""The number of equally spaced times on [0, 1] at which a curve is simulated, and at which a visit can fall."""


@dataclass(frozen=True)
class Simulation:
    """The arguments of ``simulate``, which documents them. Links and stored runs hold these field names."""

    case: str = "I"
    n: int = 1000
    observed: float = 0.1
    noise: float = 0.3
    mechanism: str | None = None
    seed: int = 0
    prevalence: float | None = None
    censored: float | None = None


DEFAULTS = Simulation()

# A sweep fits each method to ``n`` simulated subjects, and scores it on fresh ones.
SWEEP_DEFAULTS = replace(DEFAULTS, n=900)
SWEEP_TEST_SUBJECTS = 2_000

# What is allowed. Anything else is refused.
SUBJECT_COUNTS = Range(1, limits.SUBJECTS, whole=True)
FITTED_SUBJECT_COUNTS = Range(5, limits.SUBJECTS - SWEEP_TEST_SUBJECTS, whole=True)
TESTED_SUBJECT_COUNTS = Range(20, SWEEP_TEST_SUBJECTS, whole=True)
OBSERVED_FRACTIONS = Range(0.005, 1)
NOISE_LEVELS = Range(0, 100)
PREVALENCES = Range(0.005, 0.995)
CENSORED_SHARES = Range(0, 0.9)
MESH_SIZES = Range(2, FULL_MESH, whole=True)


@dataclass(frozen=True)
class ControlRange(Range):
    """The values that a slider or a number box offers, and its step. A link is checked against it too."""

    step: float = field(kw_only=True)


# What the app offers. A shared server lowers the largest number of subjects.
SUBJECTS_CONTROL = ControlRange(10, SUBJECT_COUNTS.high, whole=True, step=100)
FITTED_SUBJECTS_CONTROL = ControlRange(FITTED_SUBJECT_COUNTS.low, FITTED_SUBJECT_COUNTS.high, whole=True, step=100)
TESTED_SUBJECTS_CONTROL = ControlRange(100, TESTED_SUBJECT_COUNTS.high, whole=True, step=100)
OBSERVED_CONTROL = ControlRange(0.01, 1, step=0.01)
NOISE_CONTROL = ControlRange(0, 1, step=0.05)
PREVALENCE_CONTROL = ControlRange(0.01, 0.5, step=0.01)
CENSORED_CONTROL = ControlRange(0, 0.8, step=0.01)
# Home fits its models between two moves of a slider, so it offers less.
LIVE_SUBJECTS_CONTROL = ControlRange(20, 400, whole=True, step=10)
LIVE_OBSERVED_CONTROL = ControlRange(0.01, 0.3, step=0.01)

STARTING_CENSORED = 0.5
"""The slider's initial value, once the user asks for a time to an event."""
STARTING_PREVALENCE = 0.06
"""The slider's initial value, once the user asks for a yes-or-no outcome."""
STARTING_THINNED_FRACTION = 0.5
"""The share of a real cohort's visits that is kept, once the user asks to thin it."""
THINNING_MECHANISM = "uniform"
"""The default mechanism for thinning a real cohort, which has no case to suggest a mechanism."""

"""The kinds of outcome. Each owns its strata, its loss, its metrics and its calibration.

The two functions here are the only ones that work out a kind. Everything else is handed the kind, and asks it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..recipe import Window
from .classes import Classes
from .events import TimeToEvent
from .kind import Calibration, HeldOut, OutcomeKind, Target
from .numeric import Numeric

__all__ = ["Calibration", "Classes", "HeldOut", "Numeric", "OutcomeKind", "Target", "TimeToEvent"]

KINDS: list[type[OutcomeKind]] = [TimeToEvent, Classes, Numeric]
"""The kinds, in the order in which they are tried. ``Numeric`` accepts any outcome, so it comes last."""


def kind_of_outcome(outcome: np.ndarray | None, later: Window | None) -> OutcomeKind:
    """The kind of a cohort's outcomes, given their window, if any. A cohort without any counts as numeric."""
    if outcome is None:
        return Numeric()
    answers = (kind.of_outcome(outcome, later) for kind in KINDS)
    return next(kind for kind in answers if kind is not None)


def kind_in_record(entries: Mapping[str, Any]) -> OutcomeKind:
    """The kind of a stored model or run, from the entries of its header or its report."""
    answers = (kind.in_record(entries) for kind in KINDS)
    return next(kind for kind in answers if kind is not None)

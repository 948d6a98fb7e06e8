"""The kinds of outcome. Each owns its strata, its loss, its metrics and its calibration.

This file is the only place that works out a kind: from a cohort's outcomes, a model file or a stored report.
Everything else is handed the kind, and asks it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..labels import holds_labels
from .classes import Classes
from .kind import Calibration, HeldOut, OutcomeKind, Target
from .numeric import Numeric

__all__ = ["Calibration", "Classes", "HeldOut", "Numeric", "OutcomeKind", "Target"]


def kind_of_outcome(outcome: np.ndarray | None) -> OutcomeKind:
    """The kind of a cohort's outcomes: classes if they are text labels, and otherwise numeric."""
    if outcome is None or not holds_labels(outcome):
        return Numeric()
    known = outcome[~pd.isna(outcome)]
    return Classes(np.sort(pd.unique(known)))


def kind_in_model_file(header: dict[str, Any]) -> OutcomeKind:
    """The kind that a model was fitted to, from the header of its file."""
    if "classes" in header:
        return Classes.from_header(header)
    return Numeric()


def kind_in_report(classes: Sequence[str]) -> OutcomeKind:
    """The kind of a stored run, whose report lists its classes, if it has any."""
    if classes:
        return Classes(np.array(classes, dtype=object))
    return Numeric()

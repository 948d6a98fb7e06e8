"""Predictions as the table and the notes that users receive."""

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.outcomes.intervals import check_level
from ..cohort.outcomes.kind import USUAL_LEVEL
from ..reading.reader import Reading
from ..support.files import Source
from .cautions import far_predictions, notes_on_inputs
from .model import Model
from .preparation import read_for


def prediction_table(
    model: Model, cohort: Cohort, level: float = USUAL_LEVEL, outputs: np.ndarray | None = None
) -> pd.DataFrame:
    """``id, prediction, lower, upper`` with intervals at this level, or for classes ``id, prediction, p_<class>…``.

    Pass the model's ``outputs`` for this cohort if they are at hand, and they are not computed again.
    """
    prepared = model.prepare(cohort)
    if outputs is None:
        outputs = model.outputs_of_prepared(prepared)
    decisions = model.decisions(prepared, outputs, level)
    return pd.DataFrame({"id": cohort.ids, **model.kind.columns(outputs, decisions)})


def prediction_notes(model: Model, cohort: Cohort, outputs: np.ndarray) -> list[str]:
    """Why some of these predictions deserve less trust."""
    return [*far_predictions(model.schema, cohort.ids, outputs), *notes_on_inputs(model.schema, cohort)]


def predict_file(
    model: Model, source: Source, reading: Reading | None = None, level: float = USUAL_LEVEL
) -> tuple[pd.DataFrame, list[str]]:
    """Predictions for a file laid out like the model's training file, and the notes to show with them."""
    check_level(level)
    cohort = read_for(model.schema, source, reading)
    outputs = model.outputs(cohort)
    notes = [*cohort.notes, *prediction_notes(model, cohort, outputs), *model.notes]
    return prediction_table(model, cohort, level, outputs), notes

"""Predictions as the table that users receive."""

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..reading.reader import Reading
from ..support.files import Source
from .base import Classifier, Model
from .preparation import read_for


def prediction_table(model: Model, cohort: Cohort, outputs: np.ndarray | None = None) -> pd.DataFrame:
    """``id, prediction, lower, upper``, or for classes ``id, prediction, p_<class>…``.

    ``outputs`` are the model's for this cohort, where they are at hand.
    """
    outputs = model._outputs(cohort) if outputs is None else outputs
    if isinstance(model, Classifier):
        columns = {"prediction": model._decide(outputs)}
        columns |= {f"p_{label}": p for label, p in zip(model.classes_, outputs.T, strict=True)}
    else:
        columns = {
            "prediction": outputs,
            "lower": outputs - model._half_width,
            "upper": outputs + model._half_width,
        }
    return pd.DataFrame({"id": cohort.ids, **columns})


def prediction_notes(model: Model, cohort: Cohort, outputs: np.ndarray) -> list[str]:
    """Why some of these predictions deserve less trust."""
    return [*model._schema.far_predictions(cohort.ids, outputs), *model._schema.cautions(cohort)]


def predict_file(model: Model, source: Source, reading: Reading | None = None) -> tuple[pd.DataFrame, list[str]]:
    """Predictions for a file laid out like the model's training file, and the notes to show with them."""
    cohort = read_for(model._schema, source, reading)
    outputs = model._outputs(cohort)
    notes = [*cohort.notes, *prediction_notes(model, cohort, outputs), *model._notes]
    return prediction_table(model, cohort, outputs), notes

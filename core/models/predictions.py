"""Predictions as the table that users receive."""

import pandas as pd

from ..data.cohort import Cohort
from ..data.reading import Reading, read_new_subjects
from ..files import Source
from .base import Classifier, Model


def prediction_table(model: Model, cohort: Cohort) -> pd.DataFrame:
    """``id, prediction, lower, upper``, or for classes ``id, prediction, p_<class>…``."""
    outputs = model._outputs(cohort)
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


def predict_file(model: Model, source: Source, reading: Reading | None = None) -> tuple[pd.DataFrame, list[str]]:
    """Predictions for a file laid out like the model's training file, and the notes to show with them."""
    cohort = read_new_subjects(source, model._schema.recipe, reading)
    return prediction_table(model, cohort), [*cohort.notes, *model._schema.cautions(cohort), *model._notes]

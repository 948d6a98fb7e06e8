"""Predictions as the table and the notes that users receive."""

from typing import Any

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.descriptions import cautions_on_old_events
from ..cohort.outcomes.events import RiskCurves
from ..cohort.outcomes.intervals import check_level
from ..cohort.outcomes.kind import USUAL_LEVEL
from ..reading.reader import Reading
from ..support.errors import IDATLabError
from ..support.files import Source
from .cautions import far_predictions, notes_on_inputs
from .model import Model
from .preparation import read_for


def prediction_table(
    model: Model, cohort: Cohort, level: float = USUAL_LEVEL, outputs: np.ndarray | None = None
) -> pd.DataFrame:
    """``id, prediction, lower, upper`` with intervals at this level, or for classes ``id, prediction, p_<class>…``.

    For a time to an event, the prediction is the risk by the horizon, and ``risk_at_<time>…`` follow it.

    Pass the model's ``outputs`` for this cohort if they are at hand, and they are not computed again.
    """
    prepared = model.prepare(cohort)
    if outputs is None:
        outputs = model.outputs_of_prepared(prepared)
    decisions = model.decisions(prepared, outputs, level)
    return pd.DataFrame({"id": cohort.ids, **model.kind.columns(outputs, decisions)})


def risk_table(model: Model, ids: np.ndarray, outputs: np.ndarray, times: Any = None) -> pd.DataFrame:
    """``id, time, risk``: the risk of each subject with these outputs by each of these times, or by the horizon."""
    curves = risk_curves_of(model)
    times = curves.checked(times)
    risks = curves.risks(outputs, times)  # subjects × times
    return pd.DataFrame({"id": ids.repeat(len(times)), "time": np.tile(times, len(ids)), "risk": risks.ravel()})


def risk_curves_of(model: Model) -> RiskCurves:
    """The calibration of a model of a time to an event. Any other model is refused."""
    if not isinstance(model.calibration, RiskCurves):
        cautions = cautions_on_old_events(model.schema.recipe.task, model.kind)
        raise IDATLabError(" ".join(["Only a model of a time to an event gives risks by time (--at).", *cautions]))
    return model.calibration


def prediction_notes(model: Model, cohort: Cohort, outputs: np.ndarray) -> list[str]:
    """Why some of these predictions deserve less trust."""
    return [*far_predictions(model.schema, cohort.ids, outputs), *notes_on_inputs(model.schema, cohort)]


def predict_file(
    model: Model, source: Source, reading: Reading | None = None, level: float = USUAL_LEVEL, times: Any = None
) -> tuple[pd.DataFrame, list[str]]:
    """Predictions for a file laid out like the model's training file, and the notes to show with them.

    The table is a ``prediction_table`` or, for a time to an event, a ``risk_table`` at these ``times``.
    """
    check_level(level)
    gives_risks = times is not None or isinstance(model.calibration, RiskCurves)
    if gives_risks:
        times = risk_curves_of(model).checked(times)
    cohort = read_for(model.schema, model.kind, source, reading)
    outputs = model.outputs(cohort)
    notes = [*cohort.notes, *prediction_notes(model, cohort, outputs), *model.notes]
    if gives_risks:
        return risk_table(model, cohort.ids, outputs, times), notes
    return prediction_table(model, cohort, level, outputs), notes

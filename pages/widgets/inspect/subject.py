"""The "One subject" section: change a subject's visits or covariates, and see its prediction move."""

import numpy as np
import pandas as pd
import streamlit as st

from core.charts import embeddings as charts
from core.charts.events import risk_curve
from core.charts.results import predictions_chart
from core.cohort.cohort import Cohort
from core.cohort.descriptions import describe_ending
from core.cohort.outcomes import TimeToEvent
from core.cohort.outcomes.events import RiskCurves
from core.estimator.cautions import wild_values
from core.estimator.predictions import prediction_notes, prediction_table
from core.estimator.schema import Schema
from core.explain.editing import Covariate, covariate_of, with_covariates, with_visits
from core.jobs.opened_run import OpenedRun
from core.support.estimate import Estimate
from core.support.text import for_markdown, moment, rounded

from ..shell.display import edit_numbers, show_chart
from ..shell.memory import kept, recall, remember, start_at
from ..shell.messages import errors_shown, show_notes
from .controls import subject_control, variable_control

_RECORDED = "As recorded"
_EDITED = "As edited"
_MOST_COVARIATES_OPEN = 3
_CURVE_HEIGHT = 240


def show(opened: OpenedRun) -> None:
    position = subject_control(opened)
    variable = variable_control(opened)
    model = opened.member.whole
    subject = opened.everyone.cohort[position]

    headline = st.empty()
    if opened.member.weight is not None:
        st.caption("This section gives the prediction of Auto as a whole.")
    has_risk_curve = isinstance(model.calibration, RiskCurves)
    left, right = st.columns([1, 2] if has_risk_curve else [2, 3], gap="medium")
    name = f"visits_{opened.run.id}_{position}"
    changed_covariates = _edit_covariates(subject, model.schema, name)
    with left:
        edited_rows = _edit_visits(subject, name)
        is_edited = edited_rows is not None or bool(changed_covariates)
        st.button("Undo my edits", icon=":material/undo:", disabled=not is_edited, on_click=_undo, args=(subject, name))

    edited = None
    predictions = {_RECORDED: prediction_table(model, subject)}
    with errors_shown(headline):  # if the edits are refused, the charts still show the subject as recorded
        if is_edited:
            revisited = subject if edited_rows is None else with_visits(subject, edited_rows)
            edited = with_covariates(revisited, changed_covariates)
            predictions[_EDITED] = prediction_table(model, edited)
        sentences = for_markdown(_describe(predictions, subject))
        if edited is not None and wild_values(model.schema, edited):
            sentences += " **A value is so far out that the model reads it as the nearest ordinary one.**"
        headline.markdown(sentences)

    visits_chart = charts.edited(subject, None if edited_rows is None else edited, variable)
    with right:
        if isinstance(model.calibration, RiskCurves):
            risks = {label: table["prediction"].iloc[0] for label, table in predictions.items()}
            before, after = st.columns(2)
            with before:
                show_chart(visits_chart, "Its visits")
            with after:
                show_chart(risk_curve(model.calibration, risks, subject), "Its risk curve")
        else:
            show_chart(predictions_chart(predictions, subject), "The prediction")
            show_chart(visits_chart.update_layout(height=_CURVE_HEIGHT), "The curve")
    latest = predictions.get(_EDITED, predictions[_RECORDED])
    latest_subject = subject if edited is None else edited
    show_notes(prediction_notes(model, latest_subject, latest["prediction"].to_numpy()))


def _edit_visits(subject: Cohort, name: str) -> np.ndarray | None:
    """Draw the editor of the visits. Return its rows, each a time and the values, or None if nothing was edited.

    The rows are kept under this ``name`` as bytes, since kept values must be comparable with ``!=``.
    """
    columns = [subject.time_name, *subject.variables]
    stored = recall(name)
    if stored is None:
        rows = np.column_stack([subject.times, subject.values])
    else:
        rows = np.frombuffer(stored).reshape(-1, len(columns))

    st.markdown("**The visits**")
    edit_numbers(name, rows, columns, on_change=lambda new_rows: remember(name, new_rows.tobytes()))
    instructions = "Edit a cell, add a visit in the last row, or tick a row and delete it."
    window = subject.recipe.task.window_label
    if window:
        instructions += f" Only visits{window} count."
    st.caption(for_markdown(instructions))
    return None if stored is None else rows


def _edit_covariates(subject: Cohort, schema: Schema, name: str) -> dict[str, Covariate]:
    """Draw a control for each of the model's covariates, and return the values that differ from the subject's."""
    used = [covariate for covariate in schema.covariates if covariate not in schema.unused]
    if not used:
        return {}
    changed = {}
    with st.sidebar.expander("Its covariates", expanded=len(used) <= _MOST_COVARIATES_OPEN):
        for covariate in used:
            recorded = covariate_of(subject, covariate)
            value = _covariate_control(covariate, schema.covariates[covariate], recorded, f"{name}_{covariate}")
            if value != recorded:
                changed[covariate] = value
    return changed


def _covariate_control(covariate: str, categories: list[str] | None, recorded: Covariate, name: str) -> Covariate:
    """Draw a box for a number, or a list of the categories. It starts at ``recorded``, and gives None when emptied."""
    state = kept(name)
    start_at(name, recorded)
    label = for_markdown(covariate)
    if categories is None:
        return st.number_input(label, value=None, step=1.0, format="%.6g", placeholder="unknown", **state)
    options = [category for category in dict.fromkeys([*categories, recorded]) if category]
    return st.selectbox(label, options, index=None, placeholder="unknown", **state)


def _undo(subject: Cohort, name: str) -> None:
    remember(name, None)
    for covariate in subject.covariates:
        remember(f"{name}_{covariate}", covariate_of(subject, covariate))


def _describe(predictions: dict[str, pd.DataFrame], subject: Cohort) -> str:
    """A sentence for each labelled table, of one row, and one for the subject's outcome if that is known."""
    kind = subject.outcome_kind
    if isinstance(kind, TimeToEvent):
        return " ".join([*_describe_risks(predictions, kind, subject.time_name), describe_ending(subject)])
    write_prediction = kind.pick(regression=_number_with_interval, classification=_class_with_probability)
    sentences = []
    for label, table in predictions.items():
        sentences.append(f"{label}, the prediction is {write_prediction(table.iloc[0])}.")

    if subject.has_outcome[0]:
        outcome = np.asarray(subject.outcome)[0]
        needs_rounding = kind.pick(regression=True, classification=False)
        if needs_rounding:  # to as many digits as the prediction
            recorded = predictions[_RECORDED].iloc[0]
            outcome = rounded(outcome, width=recorded["upper"] - recorded["lower"])
        sentences.append(f"Its outcome was {outcome}.")
    return " ".join(sentences)


def _describe_risks(predictions: dict[str, pd.DataFrame], kind: TimeToEvent, time_name: str) -> list[str]:
    horizon = moment(kind.horizon, span=0, time_name=time_name)
    return [
        f"{label}, the risk by {horizon} is {table['prediction'].iloc[0]:.1%}." for label, table in predictions.items()
    ]


def _number_with_interval(row: pd.Series) -> str:
    return Estimate(row["prediction"], row["lower"], row["upper"]).describe(label="90% interval ")


def _class_with_probability(row: pd.Series) -> str:
    predicted_class = row["prediction"]
    probability = row[f"p_{predicted_class}"]
    return f"{predicted_class}, with probability {probability:.2f}"

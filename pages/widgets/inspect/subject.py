"""One subject: change its visits, and see the prediction move."""

import numpy as np
import pandas as pd
import streamlit as st

from core.charts import embeddings as charts
from core.charts.results import predictions_chart
from core.cohort.outcomes import Classes
from core.estimator.predictions import prediction_notes, prediction_table
from core.explain.editing import with_visits
from core.jobs.opened_run import OpenedRun
from core.support.estimate import Estimate
from core.support.text import figure, for_markdown

from ..shell.display import edit_numbers, show_chart
from ..shell.memory import recall, remember
from ..shell.messages import errors_shown, show_notes
from .choices import subject_control, variable_control

_WIDTH = "The interval moves with the prediction. Its width is the same for every subject."


def show(opened: OpenedRun) -> None:
    position, variable, model = subject_control(opened), variable_control(opened), opened.everyone.model
    subject, name = opened.everyone.cohort[position], f"visits_{opened.run.id}_{position}"
    rows, stored, edited = np.c_[subject.times, subject.values], recall(name), None
    sentence, (left, right) = st.empty(), st.columns([2, 3], gap="medium")
    with left:
        st.markdown("**The visits**")
        rows = rows if stored is None else np.frombuffer(stored).reshape(-1, rows.shape[1])
        edit_numbers(name, rows, [subject.time_name, *subject.variables], lambda new: remember(name, new.tobytes()))
        how = "Edit a cell, add a visit in the last row, or tick a row and delete it."
        if window := subject.recipe.task.window_label:
            how += f" Only visits{window} count."
        st.caption(for_markdown(how))
        st.button(
            "Undo my edits", icon=":material/undo:", disabled=stored is None, on_click=remember, args=(name, None)
        )

    tables = {"As recorded": prediction_table(model, subject)}
    with errors_shown(sentence):
        if stored is not None:
            edited = with_visits(subject, rows)
            tables["As edited"] = prediction_table(model, edited)
        said = [f"{label}, the prediction is {_in_words(table.iloc[0])}." for label, table in tables.items()]
        if subject.has_outcome[0]:
            outcome = np.asarray(subject.outcome)[0]
            recorded = tables["As recorded"].iloc[0]
            written = (
                outcome
                if isinstance(subject.outcome_kind, Classes)
                else figure(outcome, recorded["upper"] - recorded["lower"])
            )
            said.append(f"Its outcome was {written}.")
        sentence.markdown(for_markdown(" ".join(said)))
    with right:
        show_chart(
            predictions_chart(tables, subject),
            "The prediction",
            "" if isinstance(subject.outcome_kind, Classes) else _WIDTH,
        )
        show_chart(charts.edited(subject, edited, variable), "The curve")
    latest = list(tables.values())[-1]["prediction"].to_numpy()
    show_notes(prediction_notes(model, edited or subject, latest))


def _in_words(row: pd.Series) -> str:
    if "lower" in row:
        return Estimate(row["prediction"], row["lower"], row["upper"]).describe("90% interval ")
    return f"{row['prediction']}, with probability {row['p_' + row['prediction']]:.2f}"

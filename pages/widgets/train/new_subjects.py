"""The tab that predicts the subjects of a new file, with the current run's model or an uploaded one."""

from hashlib import sha256

import pandas as pd
import streamlit as st

from core.cohort.outcomes import TimeToEvent
from core.estimator.predictions import predict_file
from core.jobs.training import Run
from core.methods.loading import load_cohort_model
from core.reading.reader import Reading
from core.support.text import count, for_file_name, in_full

from ..data.file_reader import Reader
from ..shell.display import download_table
from ..shell.memory import kept
from ..shell.messages import show_notes
from ..shell.uploads import kept_upload
from .model_choice import choose_model


def predict_new_file(run: Run | None) -> None:
    """Draw the choice of a model and the box for a file and, once there are both, the predictions."""
    model_column, file_column = st.columns(2, gap="medium")
    with file_column:
        upload = kept_upload(
            "New subjects", name="new_file", help="Laid out like the training file. It needs no outcome."
        )
    with model_column:
        model = choose_model(run, "model", "Predict with", "Model file", "Level of the new intervals, %")
        times = _times_control(model.kind) if model is not None and isinstance(model.kind, TimeToEvent) else None
    if model is None or upload is None:
        return

    reader = Reader("new", upload)
    with reader.asking():
        with file_column:
            opened = reader.open()
        table, notes = _predict(model.file, model.level, times, opened.key, upload.data, opened.reading)
    st.markdown(f"Predictions for {count(table['id'].nunique(), 'subject')}.")
    show_notes(notes, reader.answer)
    download_table("Download new predictions", lambda: table, _download_name(upload.name, model.file))
    st.dataframe(table, hide_index=True, column_config={"risk": st.column_config.NumberColumn(format="percent")})


def _times_control(kind: TimeToEvent) -> list[str] | None:
    """The times by which risks are wanted, or None for the horizon. They are text, since the user can type others."""
    offered = [in_full(time) for time in kind.horizons]
    chosen = st.multiselect(
        "Risk by",
        offered,
        default=offered,
        accept_new_options=True,
        placeholder="The horizon",
        help="Any times from the landmark to the horizon, counted from time zero.",
        **kept(f"risk_times_{kind.landmark}_{kind.horizon}"),
    )
    return chosen or None


def _download_name(upload_name: str, model_file: bytes) -> str:
    """A name for the predictions. It ends in a hash of the model, since one file may be predicted by several."""
    without_extension = upload_name.rsplit(".", 1)[0]
    stem = for_file_name(f"predictions {without_extension}")
    return f"{stem}-{sha256(model_file).hexdigest()[:6]}.csv"


@st.cache_data(scope="session", max_entries=2, show_spinner="Predicting")
def _predict(
    model_file: bytes, level: float, times: list[str] | None, key: str, _file: bytes, _reading: Reading
) -> tuple[pd.DataFrame, list[str]]:
    """The predictions, and notes on them. ``key`` stands for the last two arguments, which the cache does not hash."""
    return predict_file(load_cohort_model(model_file, "cpu"), _file, _reading, level, times)

"""Predicting a new file, with the current run's model or an uploaded one."""

from hashlib import sha256

import pandas as pd
import streamlit as st

from core.estimator.predictions import predict_file
from core.jobs.training import Run
from core.methods.loading import load_cohort_model
from core.reading.reader import Reading
from core.support.text import count, for_file_name, for_markdown

from ..data.file_reader import Reader
from ..shell.display import download_table
from ..shell.memory import kept
from ..shell.messages import show_notes
from ..shell.uploads import kept_upload

_CURRENT, _UPLOADED = "The current run", "A model file"


def predict_new_file(run: Run | None) -> None:
    left, right = st.columns(2, gap="medium")
    with right:
        file = kept_upload("New subjects", "new_file", "Laid out like the training file. It needs no outcome.")
    with left:
        model = _choose_model(run)
    if model is None:
        return
    left.caption(for_markdown(_describe(model)))
    if file is not None:
        reader = Reader("new", file)
        with reader.asking():
            with right:
                opened = reader.open()
            table, notes = _predict(model, opened.key, file.data, opened.reading)
        st.markdown(f"Predictions for {count(len(table), 'subject')}.")
        show_notes(notes, reader.answer)
        # Named by the model too, since one file may be predicted by several.
        name = f"{for_file_name('predictions ' + file.name.rsplit('.', 1)[0])}-{sha256(model).hexdigest()[:6]}.csv"
        download_table("Download new predictions", lambda: table, name)
        st.dataframe(table, hide_index=True)


def _choose_model(run: Run | None) -> bytes | None:
    why = "A model file is one downloaded from a run, or saved by idatlab fit."
    if st.radio("Predict with", [_CURRENT, _UPLOADED], horizontal=True, help=why, **kept("model_source")) == _UPLOADED:
        upload = kept_upload("Model file", "model_file", why)
        return upload.data if upload else None
    if run is None or not run.has_result:
        st.info("There is no trained model yet. Train one, open a stored run, or use a model file.")
        return None
    return run.model_bytes()


@st.cache_data(max_entries=4, show_spinner="Opening the model")
def _describe(model: bytes) -> str:
    return load_cohort_model(model, "cpu").schema.describe()


@st.cache_data(max_entries=4, show_spinner="Predicting")
def _predict(model: bytes, key: str, _file: bytes, _reading: Reading) -> tuple[pd.DataFrame, list[str]]:
    return predict_file(load_cohort_model(model, "cpu"), _file, _reading)

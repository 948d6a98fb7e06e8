"""The choice of a fitted model and of its intervals' level, for the tabs that apply one to another file."""

from dataclasses import dataclass

import streamlit as st

from core.cohort.outcomes import Numeric, OutcomeKind
from core.cohort.outcomes.kind import USUAL_LEVEL
from core.jobs.training import Run
from core.methods.loading import load_cohort_model
from core.support.text import for_markdown

from ..shell.memory import kept
from ..shell.uploads import kept_upload
from .validation_controls import level_control

_CURRENT_RUN = "The current run"
_UPLOADED_MODEL = "A model file"
_MODEL_FILE_HELP = "A model file is one downloaded from a run, or saved by idatlab fit."


@dataclass(frozen=True)
class ChosenModel:
    """A model file, and how it is to be used."""

    file: bytes
    level: float
    is_of_the_run: bool
    kind: OutcomeKind


def choose_model(run: Run | None, name: str, label: str, upload_label: str, level_label: str) -> ChosenModel | None:
    """Draw the choice under these labels, keep it under ``name``, and return it, or None while there is no model."""
    sources = [_CURRENT_RUN, _UPLOADED_MODEL]
    source = st.radio(label, sources, horizontal=True, help=_MODEL_FILE_HELP, **kept(f"{name}_source"))
    level = USUAL_LEVEL
    if source == _UPLOADED_MODEL:
        upload = kept_upload(upload_label, name=f"{name}_file", help=_MODEL_FILE_HELP)
        if upload is None:
            return None
        model_file = upload.data
    elif run is None or not run.has_result:
        st.info(
            "There is no trained model yet. Keep the pretrained one, train one, open a stored run, or use a model file."
        )
        return None
    else:
        model_file = run.model_bytes()
        level = run.request.level

    description, kind = _describe(model_file)
    st.caption(for_markdown(description))
    if isinstance(kind, Numeric):
        level = level_control(level, kept(f"{name}_level_from_{level}"), level_label)
    return ChosenModel(model_file, level, is_of_the_run=source == _CURRENT_RUN, kind=kind)


@st.cache_data(scope="session", max_entries=2, show_spinner="Opening the model")
def _describe(model_file: bytes) -> tuple[str, OutcomeKind]:
    """What the model predicts from which inputs, and its kind of outcome."""
    model = load_cohort_model(model_file, "cpu")
    return model.schema.describe(), model.kind

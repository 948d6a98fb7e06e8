"""Train: a first look at the current cohort, then a model with its validation, and its use on other files."""

import streamlit as st

from core.cohort.descriptions import describe_task
from core.jobs.training import Run
from core.support.text import for_markdown
from pages.widgets.shell import datasets, jobs
from pages.widgets.shell.display import link
from pages.widgets.shell.messages import errors_shown, show_doubts
from pages.widgets.train import runs
from pages.widgets.train.controls import training_request
from pages.widgets.train.external import validate_externally
from pages.widgets.train.first_look import show_first_look
from pages.widgets.train.new_subjects import predict_new_file
from pages.widgets.train.run_view import show_run

dataset = datasets.current()
datasets.put_in_link(dataset)
request = training_request(None if dataset is None else dataset.cohort)
can_train = dataset is not None and bool(dataset.cohort.has_outcome.any())

# The Train button, and what it would train on
with st.container(horizontal=True, wrap=False, vertical_alignment="center", gap="medium"):
    st.title("Train", width="content", anchor=False)
    pressed = st.button("Train", type="primary", icon=":material/play_arrow:", disabled=not can_train)
    if dataset is None:
        st.markdown("The cohort on the Data page is not ready.")
    elif not can_train:
        st.markdown(f"**{for_markdown(dataset.label)}** has no subject with an outcome yet.")
    else:
        st.markdown(f"**The task:** {for_markdown(describe_task(dataset.cohort))}.")
    if not can_train:
        link("data", "Set it up on the Data page", ":material/table_chart:")
with st.container(), errors_shown():
    show_doubts(() if dataset is None else dataset.cohort.notes)
    if pressed and dataset is not None:
        runs.start(dataset, request)

# The current run, which may have been trained on other data
run = jobs.current(Run)
first_look_tab, result_tab, external_tab, new_file_tab, stored_tab = runs.draw_tabs(run, dataset)
scored = None
with external_tab, errors_shown():  # before the result, whose report and script take it in
    scored = validate_externally(run)
with result_tab, errors_shown():
    if run is None:
        st.info(
            "Press Train. In the background, the model is tested beside the classical methods, then fitted to everyone."
        )
    else:
        show_run(run, dataset, scored)
with new_file_tab, errors_shown():
    predict_new_file(run)
if stored_tab.open:
    with stored_tab, errors_shown():
        runs.show_stored_runs()

# The first look is always of the current cohort. It comes last, so that its work does not delay the rest of the page.
if first_look_tab.open:
    with first_look_tab:
        if dataset is not None and can_train:
            show_first_look(dataset)
        else:
            st.info("Once the cohort has an outcome, this tab shows how well it can be predicted.")

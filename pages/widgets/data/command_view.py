"""The Data page's cohort as a command, and as a line of Python."""

from dataclasses import asdict
from functools import partial

import streamlit as st

from core.reading.examples import example_frame
from core.reading.origin import command_line, names_that_flags_cannot_spell, python_call
from core.support.text import for_markdown, quote

from ..shell.datasets import Dataset
from ..shell.display import download_table, on_demand


def show_command(dataset: Dataset) -> None:
    """Draw the command and the call that give this cohort."""
    section = on_demand("The same from the command line, or in Python", key="cohort_command")
    if section is None:
        return
    origin = dataset.origin
    with section:
        if dataset.simulation is not None:
            keywords = {name: value for name, value in asdict(dataset.simulation).items() if value is not None}
            _show_both(command_line("simulate", None, keywords), "simulate", python_call("simulate", **keywords))
        elif origin is not None:
            call = python_call("read_cohort", repr(origin.file), **origin.keywords)
            _show_both(command_line("read", origin.file, origin.keywords), "read_cohort", call)
            st.caption("`idatlab fit`, `validate` and `sweep` take the same flags. Run them in the file's folder.")
            for name in names_that_flags_cannot_spell(origin.keywords):
                st.warning(
                    for_markdown(f"A flag cannot name {quote(name)}, which holds a =. Rename it, or use Python.")
                )
            if origin.example is not None:
                download_table("Download that file", partial(example_frame, origin.example), origin.file)


def _show_both(command: str, function: str, call: str) -> None:
    st.code(command, language="bash", wrap_lines=True)
    st.code(f"from idatlab.core import {function}\n\ncohort = {call}", language="python")

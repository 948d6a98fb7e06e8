"""The controls for choosing methods, which the Train and Sweeps pages share."""

from collections import defaultdict
from collections.abc import Sequence

import streamlit as st

from core.jobs import classroom
from core.methods.registry import METHODS, NOT_FOR_EVENTS, method_label
from core.support.text import joined

from .links import linked
from .memory import kept

IMPUTATION_HELP = "How methods on the grid fill in unobserved times. In place of the mean, trees take them as missing."


def method_control(label: str, names: Sequence[str], start: Sequence[str], help: str, key: str, kind: str) -> list[str]:
    """A multiple choice among these methods, with ``start`` as its default.

    Those that are not installed are listed under it. Its help names those that do not suit this ``kind`` of outcome.
    """
    unsuited = [name for name in names if not METHODS[name].suits(kind)]
    names = [name for name in names if name not in unsuited]
    if unsuited:  # so that the choice for other outcomes is still there afterwards
        key = f"{key}_{kind}"
    installed = [name for name in names if METHODS[name].is_installed]
    missing = [name for name in names if name not in installed]
    if classroom.is_shared():
        # TabPFN takes a path on the server, and visitors cannot install anything.
        installed = [name for name in installed if name != "tabpfn"]
        missing = []

    descriptions = "\n".join(
        f"- **{METHODS[name].label}.** {METHODS[name].description_for(kind)}" for name in installed
    )
    if unsuited:
        labels = [method_label(name) for name in unsuited if METHODS[name].is_installed]
        help += f" Not for a time to an event, since they have {NOT_FOR_EVENTS}: {joined(labels)}."
    chosen = st.multiselect(
        label,
        options=installed,
        default=[name for name in start if name in installed],
        format_func=method_label,
        help=f"{help}\n\n{descriptions}",
        placeholder="Choose methods",
        **linked(key, "methods", many=True),
    )
    if missing:
        _show_how_to_install(missing)
    return chosen


def _show_how_to_install(names: list[str]) -> None:
    """Draw a popover that lists these methods, each above the command that installs it."""
    labels_by_command = defaultdict(list)
    for name in names:
        labels_by_command[METHODS[name].install].append(METHODS[name].label)
    with st.popover(f"{len(names)} more are not installed", type="tertiary"):
        for command, labels in labels_by_command.items():
            st.caption(joined(labels))
            st.code(command, language="sh")
        st.caption("Run it in IDAT Lab's folder and environment, then start the app again.")


def weights_control(chosen: Sequence[str]) -> str | None:
    """A box for where TabPFN's weights are, if TabPFN is among the chosen methods. Gives None until it is filled."""
    if "tabpfn" not in chosen:
        return None
    typed = st.text_input(
        "TabPFN's weights",
        placeholder="A path, or hub",
        help="The full path of a checkpoint, or hub, which downloads version 2 from Hugging Face.",
        **kept("tabpfn"),
    )
    return typed.strip() or None

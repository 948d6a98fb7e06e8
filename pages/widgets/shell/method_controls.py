"""Choosing methods, on the Train and Sweeps pages."""

from collections import defaultdict
from collections.abc import Sequence

import streamlit as st

from core.jobs import classroom
from core.methods.registry import METHODS
from core.support.text import joined

from .links import linked
from .memory import kept

IMPUTATION_HELP = "How methods on the grid fill in unobserved times. In place of the mean, trees take them as missing."


def method_control(label: str, names: Sequence[str], start: Sequence[str], help: str, key: str) -> list[str]:
    """Those that are not installed are listed under it, in grey."""
    if classroom.is_shared():  # TabPFN takes a path on the server, and visitors cannot install anything
        names = [name for name in names if name != "tabpfn" and METHODS[name].is_installed]
    options = [name for name in names if METHODS[name].is_installed]
    described = "\n".join(f"- **{METHODS[name].label}.** {METHODS[name].description}" for name in options)
    chosen = st.multiselect(
        label,
        options,
        [name for name in start if name in options],
        lambda name: METHODS[name].label,
        help=f"{help}\n\n{described}",
        placeholder="Choose methods",
        **linked(key, "methods", many=True),
    )
    absent = defaultdict(list)
    for method in (METHODS[name] for name in names if name not in options):
        absent[method.install].append(method.label)
    if absent:
        with st.popover(f"{len(names) - len(options)} more are not installed", type="tertiary"):
            for install, labels in absent.items():
                st.caption(joined(labels))
                st.code(install, language="sh")
            st.caption("Run it in IDAT Lab's folder and environment, then start the app again.")
    return chosen


def weights_control(chosen: Sequence[str]) -> str | None:
    if "tabpfn" not in chosen:
        return None
    why = "The full path of a checkpoint, or hub, which downloads version 2 from Hugging Face."
    return st.text_input("TabPFN's weights", placeholder="A path, or hub", help=why, **kept("tabpfn")).strip() or None

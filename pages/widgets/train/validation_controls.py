"""The Validation panel of the Train page's sidebar: how a run is tested, and the level of its intervals."""

from dataclasses import replace
from typing import Any

import streamlit as st

from core.cohort.cohort import Cohort
from core.cohort.outcomes import Numeric
from core.cohort.outcomes.intervals import LEVELS
from core.cohort.outcomes.kind import USUAL_LEVEL
from core.evaluation.comparison import is_best_cross_validated
from core.evaluation.design import ENOUGH_TESTED, FOLDS, REPEATS, usual_folds
from core.evaluation.report import Request
from core.evaluation.splits import TEST_FRACTIONS
from core.evaluation.subgroups import column_names
from core.support.text import for_markdown

from ..shell import links
from ..shell.controls import to_percent
from ..shell.links import linked
from ..shell.memory import kept, remember

_AUTOMATIC = "automatic"
_CROSS_VALIDATION = "cross-validation"
_SPLIT = "split"
_DESIGN_LABELS = {_AUTOMATIC: "Automatic", _CROSS_VALIDATION: "Cross-validation", _SPLIT: "One split"}
_UNGROUPED = "(nothing)"


def with_validation(request: Request, cohort: Cohort | None) -> Request:
    """Draw the panel, and return the request with the design and the level that it holds."""
    preset = request.settings.get("preset", "default")
    with st.expander("Validation"):
        design = _design_control()
        is_split = design == _SPLIT
        with st.container(horizontal=True, wrap=False):
            folds = _folds_control(disabled=is_split)
            repeats = _repeats_control(disabled=is_split)
        group = _group_control(cohort, disabled=is_split)
        request = replace(request, test_fraction=_test_fraction_control(preset, disabled=design == _CROSS_VALIDATION))
        if cohort is None or isinstance(cohort.outcome_kind, Numeric):
            request = replace(request, level=level_control(USUAL_LEVEL, linked("level", parameter="level")))
    if cohort is None:
        return request

    asks_for_folds = design == _CROSS_VALIDATION or folds is not None or repeats > 1 or group is not None
    if not is_split and (asks_for_folds or is_best_cross_validated(cohort, request)):
        folds = folds or usual_folds(cohort, group)
        request = replace(request, folds=folds, repeats=repeats, group=group, test_fraction=Request.test_fraction)
    st.caption(for_markdown(f"{request.design.describe()}, then a final fit to everyone."))
    return request


def level_control(start: float, state: dict[str, Any], label: str = "Interval level, %") -> float:
    """A box for the level of prediction intervals. ``state`` is what ``kept`` or ``linked`` returns."""
    percent = st.number_input(
        label,
        min_value=to_percent(LEVELS.low),
        max_value=99,
        value=to_percent(start),
        step=5,
        help="The share of outcomes that prediction intervals aim to cover. A model file serves any level.",
        **state,
    )
    return percent / 100


def _design_control() -> str:
    state = linked("validation", parameter="validation")
    link = links.incoming() or {}
    if "training_seed" in link and "validation" not in link:
        remember("validation", _SPLIT)  # a link of release 1, which had nothing else
    return st.selectbox(
        "Design",
        list(_DESIGN_LABELS),
        format_func=lambda name: _DESIGN_LABELS[name],
        help=f"Automatic cross-validates if one split would test under {ENOUGH_TESTED} subjects, if the model is the "
        "pretrained one as it is, or if you set folds, repeats or groups.",
        **state,
    )


def _folds_control(disabled: bool) -> int | None:
    return st.number_input(
        "Folds",
        min_value=int(FOLDS.low),
        max_value=int(FOLDS.high),
        value=None,
        placeholder="usually 5",
        disabled=disabled,
        help="Left empty, it is 5, or fewer if a class, the events or the groups are too few for that.",
        **linked("training_folds", parameter="folds"),
    )


def _repeats_control(disabled: bool) -> int:
    return st.number_input(
        "Repeats",
        min_value=int(REPEATS.low),
        max_value=int(REPEATS.high),
        value=1,
        disabled=disabled,
        help="How often the subjects are dealt into folds. More make a small cohort's result depend less on one deal.",
        **linked("training_repeats", parameter="repeats"),
    )


def _group_control(cohort: Cohort | None, disabled: bool) -> str | None:
    names = [] if cohort is None else column_names(cohort)
    chosen = st.selectbox(
        "Group the folds by",
        [_UNGROUPED, *names],
        disabled=disabled,
        help="A centre or a family. Its subjects stay in one fold, and confidence intervals are over the groups. "
        "Prediction intervals are then for a new group, which makes each fit up to five times as long.",
        **kept("validation_group"),
    )
    if cohort is not None and cohort.case is None and not cohort.groupings:
        st.caption("For a centre or a family, first choose its column under Groupings, on the Data page.")
    return None if chosen == _UNGROUPED else chosen


def _test_fraction_control(preset: str, disabled: bool) -> float:
    percent = st.slider(
        "Test subjects",
        min_value=to_percent(TEST_FRACTIONS.low),
        max_value=to_percent(TEST_FRACTIONS.high),
        value=20 if preset == "default" else 10,  # the IDAT paper tests on a tenth
        format="%d%%",
        disabled=disabled,
        help="The share that one split sets aside.",
        **linked(f"{preset}_tested", parameter="tested"),
    )
    return percent / 100

"""The Data page's task builder: the controls that say which column is what, and what is predicted from what.

They are in three panels (columns, inputs and outcome), and together make the ``Recipe`` by which a table becomes a
cohort. Each control begins at its value in a *start* recipe, which is a guess or an example's.
"""

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from core.cohort.recipe import OUTCOME_RULES, ROW_NUMBER, TIME_CONVERSIONS, Columns, Recipe, Task, Window
from core.reading import preview
from core.reading.assembly.second_file import Second
from core.reading.assembly.times import FIRST_VISIT
from core.reading.role_guesses import guess_follow_up, guess_status
from core.reading.table import Table
from core.support.errors import IDATLabError
from core.support.text import for_markdown, range_label

from ..shell.messages import Answer
from .table_form import TableForm
from .time_editor import time_editor

_LONG = "Long: one row a visit"
_WIDE = "Wide: one row a subject"
_FROM_FIRST_VISIT = "(first visit)"
_NUMBERED_ROWS = "(number the rows)"
# The names of two controls whose values are also needed before they are drawn.
_RULE = "rule"
_OUTCOME_VARIABLE = "Outcome variable"

TaskFields = dict[str, Any]
"""Keyword arguments of ``Task``. A task checks itself when it is made, so it is made after the last control."""


@dataclass(frozen=True)
class _Inputs:
    """What the Inputs panel has chosen, and what the Outcome panel needs to know of it."""

    task_fields: TaskFields
    time_scale: str
    """An identifier of the time scale. It is part of the window controls' names, so they reset when it changes."""
    suggested_later: Window
    """The default for the outcome's window."""


def recipe_form(table: Table, second: Second | None, start: Recipe, key: str, answer: Answer | None = None) -> Recipe:
    """Draw the task builder, and return the recipe that its controls describe.

    Every control is drawn before anything is checked, so that a refusal leaves them all in place. With ``answer``,
    which sets an upload's reading options, the times of its labels can be edited too.
    """
    form = TableForm(table, second, start, key)
    top = st.container()
    columns_panel, inputs_panel, outcome_panel = st.columns(3, gap="medium")
    with columns_panel:
        st.markdown("**1. Columns**")
        columns = _column_controls(form)
    with outcome_panel:  # the rule is drawn before the inputs, since their window starts from it
        st.markdown("**3. Outcome**")
        rule = _rule_control(form)
    with inputs_panel:
        st.markdown("**2. Inputs**")
        inputs = _input_controls(form, columns, needs_window=rule != "column")
    with outcome_panel:
        if rule == "column":
            columns, outcome_fields = _outcome_column_controls(form, columns)
        elif rule == "event":
            outcome_fields = _event_controls(form, inputs)
        else:
            outcome_fields = _later_outcome_controls(form, columns, rule, inputs)
    if answer is not None:
        time_editor(table, columns, answer, below_questions=top)
    with st.popover("Preview the file", icon=":material/table_rows:"):
        st.dataframe(preview.first_rows(table), height=260)

    if not columns.id:
        raise IDATLabError("Choose the subject column, under Columns.")
    if not (columns.wide or columns.time):
        raise IDATLabError("Choose the time column, under Columns.")
    has_no_series = columns.wide and not preview.variables(table, wide=True)  # of which the reader says more
    if not columns.values and not has_no_series:
        raise IDATLabError("Choose the measured column, under Columns.")
    return Recipe(columns, Task(rule=rule, **inputs.task_fields, **outcome_fields))


def _column_controls(form: TableForm) -> Columns:
    """Draw the Columns panel, and return every role but the outcome."""
    start = form.start.columns
    layout = form.choose_one(
        "Layout", [_LONG, _WIDE], start=_WIDE if start.wide else _LONG, help="A wide file has its times in the headers."
    )
    wide = layout == _WIDE
    first_file_names = preview.variables(form.table, wide=False)
    subject = form.choose_one(
        "Subject",
        [*first_file_names, _NUMBERED_ROWS] if wide else first_file_names,
        start=_NUMBERED_ROWS if start.id == ROW_NUMBER else start.id,
        help="The column that says whose row it is.",
    )

    variables = preview.variables(form.table, wide)
    if wide:
        time = form.choose_one_or_none(
            "Times",
            variables,
            start=start.time if start.wide else None,
            help="If columns such as age_1 and age_2 say when each subject's visits were.",
            none="in the headers",
        )
    else:
        time = form.choose_one("Time", variables, start=start.time, help="When the visit was: a number or a date.")
    values = form.choose_several(
        "Measured variables",
        variables,
        start=start.values,
        help="What is measured at visits.",
        name=f"Measured variables_{variables if wide else ''}",  # the stems change as headers are given times
    )

    covariates = form.choose_several(
        "Baseline covariates",
        form.column_names,
        start=start.covariates,
        help="One value a subject; if it changes, the earliest.",
    )
    groupings = form.choose_several(
        "Groupings",
        form.column_names,
        start=start.groupings,
        help="Such as a centre or a family. They are no inputs, but Train can group its folds and its results by them.",
    )
    numeric_covariates = [name for name in dict.fromkeys(covariates + groupings) if form.both_files[name].is_numeric]
    categorical: tuple[str, ...] = ()
    if numeric_covariates:
        categorical = form.choose_several(
            "Numbers that are categories",
            numeric_covariates,
            start=start.categorical,
            help="Codes, such as a centre's.",
        )

    columns = Columns(
        id=ROW_NUMBER if subject == _NUMBERED_ROWS else subject,
        time=time,
        values=values,
        covariates=covariates,
        categorical=categorical,
        wide=wide,
        groupings=groupings,
    )
    with st.popover("Time zero and flags", icon=":material/tune:"):
        if time is not None:
            columns = replace(columns, origin=_origin_control(form))
        return _flag_controls(form, columns, variables)


def _origin_control(form: TableForm) -> str | None:
    """Draw the choice of time zero, and return a column's name, ``FIRST_VISIT`` or None."""
    origin = form.choose_one_or_none(
        "Time zero",
        [_FROM_FIRST_VISIT, *form.column_names],
        start=None,
        help=(
            "Such as the date of birth or of enrolment. Unless you choose, dates count from each subject's first visit."
        ),
        none="as it stands",
    )
    return FIRST_VISIT if origin == _FROM_FIRST_VISIT else origin


def _flag_controls(form: TableForm, columns: Columns, variables: list[str]) -> Columns:
    """Draw the choice of a flag for each of the variables that is in use, and return the columns with those flags."""
    in_use = list(columns.values)
    # The outcome's variable is chosen further down, and need not be an input.
    if form.recall(_RULE) not in ("column", "event"):
        in_use.append(form.recall(_OUTCOME_VARIABLE))
    start = form.start.columns
    start_flags = dict(start.measured or start.imputed)
    explanation = (
        "A column of 1 and 0, or yes and no, that says which values were really measured. The others are left out."
    )
    pairs = []
    for variable in variables:
        if variable not in in_use:
            continue
        label = f"Flag of {for_markdown(variable)}"
        start_flag = start_flags.get(variable, start_flags.get(""))
        flag = form.choose_one_or_none(label, variables, start=start_flag, help=explanation, none="none")
        if flag:
            pairs.append((variable, flag))
    are_imputed = bool(start.imputed and not start.measured)
    if pairs and st.checkbox("Flags mark the imputed values instead", value=are_imputed, **form.kept("imputed")):
        return replace(columns, imputed=tuple(pairs))
    return replace(columns, measured=tuple(pairs))


def _input_controls(form: TableForm, columns: Columns, needs_window: bool) -> _Inputs:
    """Draw the Inputs panel. With ``needs_window`` the window starts out filled, to leave room for a later outcome."""
    start = form.start.task
    conversion = form.choose_one_or_none(
        "Convert time",
        list(TIME_CONVERSIONS),
        start=start.time_conversion,
        help="Windows are given in the new unit.",
        none="no",
    )
    divisor = Task(time_conversion=conversion).time_divisor
    landmarks = preview.time_landmarks(form.table, columns, divisor, form.second)
    time_scale = f"{conversion}_{columns.time}_{columns.origin}_{landmarks == preview.UNKNOWN_TIMES}"

    # The start recipe's windows hold only in its own unit of time.
    has_start_unit = conversion == start.time_conversion
    suggested_window = None
    if has_start_unit and start.window:
        suggested_window = start.window
    elif needs_window:
        suggested_window = (landmarks.first, landmarks.middle)
    low, high = _input_window_controls(form, time_scale, suggested_window, landmarks)
    window = None
    if low is not None or high is not None:
        window = (landmarks.first if low is None else low, landmarks.last if high is None else high)

    log_inputs = form.choose_several(
        "Log-transform", columns.values, start=start.log_inputs, help="Natural logarithms of these inputs."
    )
    with st.container(horizontal=True, wrap=False):
        only = _group_controls(form)

    if has_start_unit and start.later:
        suggested_later = start.later
    else:
        suggested_later = (landmarks.middle if high is None else high, landmarks.last)
    task_fields = {"only": only, "time_conversion": conversion, "window": window, "log_inputs": log_inputs}
    return _Inputs(task_fields, time_scale, suggested_later)


def _input_window_controls(
    form: TableForm, time_scale: str, suggested: Window | None, landmarks: preview.TimeLandmarks
) -> tuple[float | None, float | None]:
    """Draw the two ends of the input window, and return them, with None for one that is empty."""
    start_low, start_high = suggested or (None, None)
    times = range_label(landmarks.first, landmarks.last)
    explanation = f"The model sees the visits in this window, ends included. Times run from about {times}."
    low = form.number(
        "Inputs from", name=f"from_{time_scale}", start=start_low, help=explanation, placeholder="first visit"
    )
    high = form.number(
        "Inputs until", name=f"until_{time_scale}", start=start_high, help=explanation, placeholder="last visit"
    )
    return low, high


def _group_controls(form: TableForm) -> tuple[str, str] | None:
    """Draw the choice of one group of rows, and return its column and value, or None for everyone."""
    start_column, start_value = form.start.task.only or (None, None)
    explanation = "Keep one group of subjects, such as one sex, or the rows of one test."
    column = form.choose_one_or_none(
        "Only where", form.column_names, start=start_column, help=explanation, none="everyone"
    )
    if not column:
        return None
    levels = preview.levels(form.both_files[column])
    if start_value not in levels:
        start_value = levels[0] if levels else None
    value = form.choose_one("equals", levels, start=start_value, help=explanation)
    return None if value is None else (column, value)


def _rule_control(form: TableForm) -> str:
    """Draw the choice of where the outcome comes from, and return one of the ``OUTCOME_RULES``."""
    rules = list(OUTCOME_RULES)
    return st.selectbox(
        "The outcome is",
        rules,
        index=rules.index(form.start.task.rule),
        format_func=lambda rule: OUTCOME_RULES[rule],
        help="A column with one value a subject, or something that happens after the input window.",
        **form.kept(_RULE),
    )


def _outcome_column_controls(form: TableForm, columns: Columns) -> tuple[Columns, TaskFields]:
    """Draw the controls of an outcome that is a column. Return the roles with that column, and what the task needs."""
    outcome = form.choose_one_or_none(
        "Outcome column",
        form.column_names,
        start=form.start.columns.outcome,
        help="One value a subject. Text, or a number with just two values, gives classes.",
        none="none",
    )
    columns = replace(columns, outcome=outcome)
    if outcome is None or not form.both_files[outcome].is_numeric:
        return columns, {}
    if st.checkbox("Its numbers are classes", help="Such as stages 1 to 4.", **form.kept(f"classes_{outcome}")):
        return replace(columns, categorical=(*columns.categorical, outcome)), {}
    return columns, {"log_outcome": _log_outcome_control(form)}


def _later_outcome_controls(form: TableForm, columns: Columns, rule: str, inputs: _Inputs) -> TaskFields:
    """Draw the controls of an outcome that comes from a later window."""
    fields = _outcome_variable_control(form, columns)

    start_after, start_until = inputs.suggested_later
    explanation = "The outcome comes from after the first time, up to and including the second."
    after = form.number(
        "Outcome after", name=f"after_{inputs.time_scale}", start=start_after, help=explanation, follows=True
    )
    until = form.number("Outcome until", name=f"later_until_{inputs.time_scale}", start=start_until, help=explanation)
    fields["later"] = (after, until)

    if rule in ("below", "above"):
        fields["threshold"] = form.number(
            "Threshold", name="threshold", start=form.start.task.threshold, help="On the file's scale, not logged."
        )
    else:
        fields["log_outcome"] = _log_outcome_control(form)
    return fields


def _event_controls(form: TableForm, inputs: _Inputs) -> TaskFields:
    """Draw the choices of the status column, the follow-up time, the statuses that are events, and the two times."""
    start = form.start.task
    with st.container(horizontal=True, wrap=False):
        status = form.choose_one(
            "Status column",
            form.column_names,
            start=start.variable or guess_status(form.column_names),
            help="How each subject's follow-up ended.",
        )
        follow_up = form.choose_one(
            "Follow-up time",
            form.column_names,
            start=start.follow_up or guess_follow_up(form.column_names),
            help="When, as a date or in the file's unit.",
        )
    statuses = preview.levels(form.both_files[status]) if status else []
    events = form.choose_several(
        "Statuses that are events",
        statuses,
        start=start.events,
        help="Any other status is censoring, and so is a competing event.",
    )

    start_landmark, start_horizon = inputs.suggested_later
    if inputs.suggested_later != start.later:  # few subjects are followed as long as the last visit
        start_horizon = (start_landmark + start_horizon) / 2
    landmark = form.number(
        "Landmark",
        name=f"landmark_{inputs.time_scale}",
        start=start_landmark,
        help="When the risk is predicted. Only subjects who are still at risk then count.",
        follows=True,
    )
    horizon = form.number(
        "Horizon",
        name=f"horizon_{inputs.time_scale}",
        start=start_horizon,
        help="Risks are given up to this time. It counts from time zero, and not from the landmark.",
    )
    return {"variable": status, "follow_up": follow_up, "events": events, "later": (landmark, horizon)}


def _outcome_variable_control(form: TableForm, columns: Columns) -> TaskFields:
    """Draw the choice of the variable whose later values give the outcome."""
    start = form.start.task
    start_variable = None if start.rule == "event" else start.variable  # an event's variable is its status column
    if not start_variable and columns.values:
        start_variable = columns.values[0]
    variables = preview.variables(form.table, columns.wide)
    variable = form.choose_one(
        _OUTCOME_VARIABLE, variables, start=start_variable, help="It need not be one of the inputs."
    )
    return {"variable": variable}


def _log_outcome_control(form: TableForm) -> bool:
    return st.checkbox(
        "Log-transform the outcome",
        value=form.start.task.log_outcome,
        help="Natural logarithms, taken before any averaging. Predictions stay on that scale.",
        **form.kept("log_outcome"),
    )

"""The task builder: the controls that say which column is what, and what is predicted from what."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import streamlit as st

from core.cohort.recipe import OUTCOME_RULES, TIME_CONVERSIONS, Columns, Recipe, Task, Window
from core.reading import preview
from core.reading.assembly.second_file import Second
from core.reading.assembly.times import FIRST_VISIT
from core.reading.table import Table
from core.support.errors import IDATLabError
from core.support.text import for_markdown, range_label

from ..shell.memory import kept, recall, remember


@dataclass(frozen=True)
class _Form:
    """Controls that are kept for one table, and start from one recipe."""

    table: Table
    second: Second | None
    start: Recipe
    key: str

    @cached_property
    def offered(self) -> Table:
        """Both files' columns, not yet joined, and so of different lengths."""
        return Table((*self.table.columns, *(self.second.columns_for(self.table) if self.second else ())))

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.offered.names))

    def kept(self, name: str) -> dict[str, Any]:
        return kept(f"{self.key}_{name}")

    def one(
        self, label: str, options: Sequence[str], start: str | None, help: str, empty: str = "Choose"
    ) -> str | None:
        index = list(options).index(start) if start is not None and start in options else None
        return st.selectbox(label, options, index, help=help, placeholder=empty, **self.kept(label))

    def optional(self, label: str, options: Sequence[str], start: str | None, help: str, none: str) -> str | None:
        """A choice that can always be taken back, which a selectbox with a default does not offer."""
        chosen = self.one(label, [f"({none})", *options], start or f"({none})", help)
        return None if chosen == f"({none})" else chosen

    def several(
        self, label: str, options: Sequence[str], start: Sequence[str], help: str, name: str = ""
    ) -> tuple[str, ...]:
        default = [option for option in start if option in options]
        return tuple(st.multiselect(label, options, default, help=help, placeholder="None", **self.kept(label + name)))

    def number(self, label: str, name: str, start: float | None, help: str, empty: str = "") -> float | None:
        """Starts at ``start``, and returns to it when emptied."""
        if start is not None and recall(f"{self.key}_{name}") is None:
            remember(f"{self.key}_{name}", float(start))
        return st.number_input(
            label, value=None, step=1.0, format="%.12g", help=help, placeholder=empty, **self.kept(name)
        )


def recipe_form(table: Table, second: Second | None, start: Recipe, key: str) -> Recipe:
    """Every control is drawn before anything is checked, so that a refusal leaves them all in place."""
    form = _Form(table, second, start, key)
    roles, inputs, outcome = st.columns(3, gap="medium")
    with roles:
        st.markdown("**1. Columns**")
        columns = _column_controls(form)
    with outcome:
        st.markdown("**3. Outcome**")
        rule = st.selectbox(
            "The outcome is",
            list(OUTCOME_RULES),
            list(OUTCOME_RULES).index(start.task.rule),
            format_func=lambda name: OUTCOME_RULES[name],
            help="A column with one value a subject, or something that happens after the input window.",
            **form.kept("rule"),
        )
    with inputs:
        st.markdown("**2. Inputs**")
        task, scale, suggested_later = _input_controls(form, columns, needs_window=rule != "column")
    with outcome:
        if rule == "column":
            columns, outcome_fields = _outcome_column_controls(form, columns)
        else:
            outcome_fields = _later_outcome_controls(form, columns, rule, scale, suggested_later)
    with st.popover("Preview the file", icon=":material/table_rows:"):
        st.dataframe(preview.preview(table), height=260)

    lacking = {
        "subject": not columns.id,
        "time": not (columns.wide or columns.time),
        "measured": not columns.values,
    }
    if any(lacking.values()):
        raise IDATLabError(f"Choose the {next(role for role in lacking if lacking[role])} column, under Columns.")
    return Recipe(columns, Task(**task, rule=rule, **outcome_fields))


def _column_controls(form: _Form) -> Columns:
    start = form.start.columns
    layouts = ["Long: one row a visit", "Wide: one row a subject"]
    wide = layouts[1] == form.one("Layout", layouts, layouts[start.wide], "A wide file has its times in the headers.")
    subject = form.one(
        "Subject", preview.variables(form.table, False), start.id, "The column that says whose row it is."
    )
    variables = preview.variables(form.table, wide)
    if wide:
        why = "If columns such as age_1 and age_2 say when each subject's visits were."
        time = form.optional("Times", variables, start.time if start.wide else None, why, "in the headers")
    else:
        time = form.one("Time", variables, start.time, "When the visit was: a number or a date.")
    values = form.several("Measured variables", variables, start.values, "What is measured at visits.", f"_{wide}")
    covariates = form.several(
        "Baseline covariates",
        form.names,
        start.covariates,
        "One value a subject; if it changes, the earliest.",
    )
    categorical: tuple[str, ...] = ()
    if coded := [name for name in covariates if form.offered[name].is_numeric]:
        categorical = form.several(
            "Numbers that are categories", coded, start.categorical, "Codes, such as a centre's."
        )
    columns = Columns(subject, time, values, None, covariates, categorical, wide)
    with st.popover("Time zero and flags", icon=":material/tune:"):
        return _with_flags(form, _with_origin(form, columns), variables)


def _with_origin(form: _Form, columns: Columns) -> Columns:
    if columns.time is None:
        return columns
    why = "Such as the date of birth or of enrolment. Unless you choose, dates count from each subject's first visit."
    origin = form.optional("Time zero", ["(first visit)", *form.names], None, why, "as it stands")
    return replace(columns, origin=FIRST_VISIT if origin == "(first visit)" else origin)


def _with_flags(form: _Form, columns: Columns, offered: list[str]) -> Columns:
    guessed, pairs = dict(form.start.columns.measured), []
    why = "A column of 1 and 0, or yes and no, that says which values were really measured. The others are left out."
    # The outcome's variable is chosen further down, and need not be an input.
    later = recall(f"{form.key}_Outcome variable") if recall(f"{form.key}_rule") not in ("column", "event") else None
    for variable in (name for name in offered if name in (*columns.values, later)):
        if flag := form.optional(f"Flag of {for_markdown(variable)}", offered, guessed.get(variable), why, "none"):
            pairs.append((variable, flag))
    if pairs and st.checkbox("Flags mark the imputed values instead", **form.kept("imputed")):
        return replace(columns, imputed=tuple(pairs))
    return replace(columns, measured=tuple(pairs))


def _input_controls(form: _Form, columns: Columns, needs_window: bool) -> tuple[dict[str, Any], str, Window]:
    start = form.start.task
    conversion = form.optional(
        "Convert time",
        list(TIME_CONVERSIONS),
        start.time_conversion,
        "Windows are given in the new unit.",
        "no",
    )
    divisor = Task(time_conversion=conversion).time_divisor
    first, middle, last = preview.time_landmarks(form.table, columns, divisor, form.second)
    # A window belongs to one scale of time, and starts afresh on another.
    scale = f"{conversion}_{columns.time}_{columns.origin}_{(first, middle, last) == preview.UNKNOWN_TIMES}"
    as_started = conversion == start.time_conversion
    default = (start.window if as_started else None) or ((first, middle) if needs_window else (None, None))
    why = f"The model sees the visits in this window, ends included. Times run from about {range_label(first, last)}."
    low = form.number("Inputs from", f"from_{scale}", default[0], why, "first visit")
    high = form.number("Inputs until", f"until_{scale}", default[1], why, "last visit")
    window = None if low is None and high is None else (first if low is None else low, last if high is None else high)
    logged = form.several("Log-transform", columns.values, start.log_inputs, "Natural logarithms of these inputs.")

    only = None
    start_column, start_value = start.only or (None, None)
    with st.container(horizontal=True, wrap=False):
        why = "Keep one group of subjects, such as one sex, or the rows of one test."
        if column := form.optional("Only where", form.names, start_column, why, "everyone"):
            levels = preview.levels(form.offered[column])
            value = form.one("equals", levels, start_value if start_value in levels else next(iter(levels), None), why)
            only = None if value is None else (column, value)
    task = {"only": only, "time_conversion": conversion, "window": window, "log_inputs": logged}
    return task, scale, (start.later if as_started else None) or (middle if high is None else high, last)


def _outcome_column_controls(form: _Form, columns: Columns) -> tuple[Columns, dict[str, Any]]:
    why = "One value a subject. Text, or a number with just two values, gives classes."
    name = form.optional("Outcome column", form.names, form.start.columns.outcome, why, "none")
    columns = replace(columns, outcome=name)
    if name is None or not form.offered[name].is_numeric:
        return columns, {}
    if st.checkbox("Its numbers are classes", help="Such as stages 1 to 4.", **form.kept(f"classes_{name}")):
        return replace(columns, categorical=(*columns.categorical, name)), {}
    return columns, {"log_outcome": _log_outcome(form)}


def _later_outcome_controls(form: _Form, columns: Columns, rule: str, scale: str, suggested: Window) -> dict[str, Any]:
    start, fields = form.start.task, dict[str, Any]()
    if rule == "event":
        with st.container(horizontal=True, wrap=False):
            status = form.one("Status column", form.names, start.variable, "How each subject's follow-up ended.")
            fields["follow_up"] = form.one(
                "Follow-up time", form.names, start.follow_up, "When, as a date or in the file's unit."
            )
        levels = preview.levels(form.offered[status]) if status else []
        why = "Any other status is censoring. A subject censored before the window ends has no outcome."
        fields |= {
            "variable": status,
            "events": form.several("Statuses that are events", levels, start.events, why),
        }
    else:
        variable = start.variable if start.rule != "event" else None
        fields["variable"] = form.one(
            "Outcome variable",
            preview.variables(form.table, columns.wide),
            variable or next(iter(columns.values), None),
            "It need not be one of the inputs.",
        )
    why = "The outcome comes from after the first time, up to and including the second."
    fields["later"] = (
        form.number("Outcome after", f"after_{scale}", suggested[0], why),
        form.number("Outcome until", f"later_until_{scale}", suggested[1], why),
    )
    if rule in ("below", "above"):
        fields["threshold"] = form.number("Threshold", "threshold", start.threshold, "On the file's scale, not logged.")
    elif rule != "event":
        fields["log_outcome"] = _log_outcome(form)
    return fields


def _log_outcome(form: _Form) -> bool:
    why = "Natural logarithms, taken before any averaging. Predictions stay on that scale."
    return st.checkbox("Log-transform the outcome", form.start.task.log_outcome, help=why, **form.kept("log_outcome"))

"""Matching the roles in a recipe to a table's columns."""

from collections import Counter
from dataclasses import replace

from ...cohort.conventions import Pairs
from ...cohort.recipe import Columns, Recipe, Task
from ...support.errors import IDATLabError
from ...support.text import folded, listing, quote
from ..cells.wide_headers import measurement_columns, stem_of
from ..role_guesses import stacked_variables
from ..table import Table
from .times import FIRST_VISIT


def find_subject(table: Table, columns: Columns) -> str:
    remedy = "Say which one holds the subject (--id) or, if those are no names, which row does (--header-row)."
    return table.require(columns.id or "id", "the subject", remedy)


def resolve(table: Table, recipe: Recipe) -> Recipe:
    """The recipe with every role filled by a column that exists, under the table's own spelling."""
    columns, task = recipe.columns, recipe.task
    subject, origin = find_subject(table, columns), columns.origin
    has_outcome = columns.outcome and task.rule == "column"
    outcome = _find(table, columns.outcome, "outcome", "the outcome") if has_outcome else None
    covariates = tuple(_find(table, name, "covariate", "a covariate") for name in columns.covariates)
    if origin not in (None, FIRST_VISIT):
        origin = _find(table, origin, "origin", "time zero")
    taken = [subject, outcome, origin, *covariates]

    def repeated(name: str | None, default: str, role: str) -> str:
        """A column or, in a wide table, a stem."""
        return _wide_values(table, (name or default,), taken)[0] if columns.wide else _find(table, name, default, role)

    def flags(pairs: Pairs, role: str) -> Pairs:
        return tuple(
            (name and repeated(name, role, "a variable"), repeated(flag, role, "a flag")) for name, flag in pairs
        )

    time = None if columns.wide and not columns.time else repeated(columns.time, "time", "the time")
    measured, imputed = flags(columns.measured, "measured"), flags(columns.imputed, "imputed")
    if columns.values or not (columns.wide or table.conventions.names_from):
        values = tuple(repeated(name, "value", "the measurement") for name in columns.values or ("value",))
    else:
        offered = _wide_values(table, (), taken) if columns.wide else stacked_variables(table)
        others = {*taken, time, *(flag for _, flag in (*measured, *imputed))}
        values = tuple(name for name in offered if name not in others)
    if not values:
        raise IDATLabError("No measured variable is left. Name one (--value).")
    labelled = filter(None, map(table.find, columns.categorical))
    categorical = tuple(name for name in labelled if name in (outcome, *covariates))

    _check_roles(task, [subject, time, outcome], (*values, *covariates), outcome)
    _check_missing_codes(table)
    if columns.wide and origin and not time:
        raise IDATLabError("The times are in the headers, so they have no other zero. Name none (--origin).")
    logged = {name.casefold() for name in task.log_inputs}
    return Recipe(
        Columns(subject, time, values, outcome, covariates, categorical, columns.wide, origin, measured, imputed),
        replace(task, log_inputs=tuple(name for name in values if name.casefold() in logged)),
    )


def _find(table: Table, name: str | None, default: str, role: str) -> str:
    stacked = table.conventions.names_from and default == "value"
    remedy = "Beside --names-from, --value names a variable, and --values-from the column." if stacked else ""
    return table.require(name or default, role, remedy or f"Say which one holds {role} (--{default}).")


def _check_roles(task: Task, singles: list[str | None], inputs: tuple[str, ...], outcome: str | None) -> None:
    for name in [task.variable, task.follow_up] if task.rule == "event" else [outcome]:
        if name is not None and name in inputs:
            raise IDATLabError(
                f"Leakage: {quote(name)} gives the outcome and is also an input. Take it out of the inputs, "
                "or define the outcome from a later window."
            )
    roles = Counter(name for name in (*singles, *inputs) if name is not None)
    if repeated := [name for name, uses in roles.items() if uses > 1]:
        raise IDATLabError(f"Column {quote(repeated[0])} is chosen twice. Give each column one role.")


def _check_missing_codes(table: Table) -> None:
    """A mistyped column would leave its code to be read as a value."""
    for name, code in table.conventions.missing:
        spellings = (n for column in table.columns for n in (column.name, column.cells.name, stem_of(column.name)))
        if name and folded(name) not in map(folded, spellings):
            table.require(name, f"the missing code {quote(code)}", "Name one of those (--missing).")


def _wide_values(table: Table, wanted: tuple[str, ...], taken: list[str | None]) -> tuple[str, ...]:
    own = [column.name for column in table.columns if wanted or not column.cells.file.is_second]
    stems = list(measurement_columns((name for name in own if name not in taken), wanted))
    if not stems and not wanted:
        measurement_columns(own, map(stem_of, own))  # says so, if times repeat or units are mixed
        raise IDATLabError(
            "No two headers carry a time, as bmi_0 and bmi_12 do. "
            "Rename the measurement columns that way, or read the file as long, with one row a visit."
        )
    by_name = {stem.casefold(): stem for stem in stems} | {stem: stem for stem in stems}
    for name in wanted:
        if name not in by_name and name.casefold() not in by_name:
            if used := [other for other in taken if other and folded(stem_of(other)) == folded(name) != folded(other)]:
                raise IDATLabError(
                    f"No column of {quote(name)} is left to be an input, since {listing(used)} "
                    f"{'has' if len(used) == 1 else 'have'} another role. Take it out of the measured variables."
                )
            raise IDATLabError(
                f"No header joins {quote(name)} with a time, as {name}_0 would. "
                f"The columns are {listing(table.names, 20)}. Rename them, or name another variable."
            )
    return tuple(by_name.get(name) or by_name[name.casefold()] for name in wanted) or tuple(stems)

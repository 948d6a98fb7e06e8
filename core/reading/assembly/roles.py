"""Matching the roles in a recipe to a table's columns, before any measurement is read.

A *role* is what a column is for: the subject, the time, a measured variable, its flag, a covariate, the outcome or
time zero. The user may leave some unnamed, or name them in another letter case. ``resolve`` settles them all.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from ...cohort.conventions import Pairs
from ...cohort.recipe import ROW_NUMBER, Columns, Recipe, Task
from ...support.errors import IDATLabError
from ...support.text import folded, listing, quote
from ..cells.column import Column
from ..cells.wide_headers import stem_of
from ..role_guesses import stacked_variables
from ..table import Table
from ..wide.series import WideHeaders
from .times import FIRST_VISIT


def find_subject(table: Table, columns: Columns) -> str:
    """Return the name of the column that holds each row's subject id."""
    remedy = "Say which one holds the subject (--id) or, if those are no names, which row does (--header-row)."
    if columns.wide:
        remedy += f" If none does, give {quote(ROW_NUMBER)}."
    return table.require(columns.id or "id", "the subject", remedy)


def resolve(table: Table, recipe: Recipe) -> Recipe:
    """Return the recipe with every role filled by a column that exists, under the table's own spelling."""
    task = recipe.task
    columns = _with_subject_roles(table, recipe.columns, task)
    columns = _with_visit_roles(table, columns)
    columns = replace(columns, categorical=_categorical_columns(table, columns))
    task = _with_outcome_roles(table, columns, task)

    _refuse_outcome_as_input(columns, task)
    _refuse_two_roles(columns)
    _refuse_options_of_no_column(table, columns, task)
    if columns.wide and columns.origin and not columns.time:
        raise IDATLabError("The times are in the headers, so they have no other zero. Name none (--origin).")

    return Recipe(columns, replace(task, log_inputs=_logged_variables(columns, task)))


def _with_outcome_roles(table: Table, columns: Columns, task: Task) -> Task:
    """Find the columns from which an outcome in a later window comes."""
    if task.follow_up:
        follow_up = _find_column(table, task.follow_up, option="follow-up", role="the follow-up time")
        task = replace(task, follow_up=follow_up)
    if task.rule == "column":
        return task
    if task.rule == "event":
        status = _find_column(table, task.variable, option="of", role="the status")
        if status == task.follow_up:
            raise IDATLabError(
                f"{quote(status)} cannot be both the status (--of) and the follow-up time (--follow-up)."
            )
        return replace(task, variable=status)
    visit_columns = _VisitColumns(table, columns.wide, taken=(columns.id, columns.origin, *columns.covariates))
    return replace(task, variable=visit_columns.find(task.variable, option="of", role="the outcome's variable"))


def _logged_variables(columns: Columns, task: Task) -> tuple[str, ...]:
    """Return the variables whose logarithms are wanted, in the table's spelling. Any other name is refused."""
    measured = {folded(name) for name in columns.values}
    others = [name for name in task.log_inputs if folded(name) not in measured]
    if others:
        raise IDATLabError(
            f"Only a measured variable can be log-transformed, and those are {listing(columns.values)}. "
            f"Take out {listing(others)} (--log)."
        )
    logged = {folded(name) for name in task.log_inputs}
    return tuple(name for name in columns.values if folded(name) in logged)


def _with_subject_roles(table: Table, columns: Columns, task: Task) -> Columns:
    """Fill the roles that have one value per subject: its id, outcome, covariates, groupings and time zero."""
    subject = find_subject(table, columns)
    outcome = None
    if columns.outcome and task.rule == "column":
        outcome = _find_column(table, columns.outcome, option="outcome", role="the outcome")
    covariates = tuple(_find_column(table, name, option="covariate", role="a covariate") for name in columns.covariates)
    named = [_find_column(table, name, option="grouping", role="grouping the subjects") for name in columns.groupings]
    groupings = tuple(name for name in dict.fromkeys(named) if name not in covariates)  # a covariate serves as it is
    origin = columns.origin
    if origin not in (None, FIRST_VISIT):
        origin = _find_column(table, origin, option="origin", role="time zero")
    return replace(columns, id=subject, outcome=outcome, covariates=covariates, groupings=groupings, origin=origin)


def _with_visit_roles(table: Table, columns: Columns) -> Columns:
    """Fill the roles that have one value per visit: its time, the variables and their flags."""
    taken = columns.of_subjects()
    visit_columns = _VisitColumns(table, columns.wide, taken)
    time = None
    if columns.time or not columns.wide:
        time = visit_columns.find(columns.time, option="time", role="the time")
    measured = visit_columns.find_flags(columns.measured, option="measured")
    imputed = visit_columns.find_flags(columns.imputed, option="imputed")

    table_names_its_variables = columns.wide or table.conventions.names_from
    if table_names_its_variables and not columns.values:
        flags = [flag for _, flag in (*measured, *imputed)]
        have_other_roles = {*taken, time, *flags}
        values = tuple(name for name in visit_columns.all_variables() if name not in have_other_roles)
    else:
        wanted = columns.values or ("value",)
        values = tuple(visit_columns.find(name, option="value", role="the measurement") for name in wanted)
    if not values:
        raise IDATLabError("No measured variable is left. Name one (--value).")
    return replace(columns, time=time, values=values, measured=measured, imputed=imputed)


def _categorical_columns(table: Table, columns: Columns) -> tuple[str, ...]:
    """Return the columns that are declared categorical, among the outcome, the covariates and the groupings."""
    declared = [table.find(name) for name in columns.categorical]
    return tuple(
        name for name in declared if name and name in (columns.outcome, *columns.covariates, *columns.groupings)
    )


def _find_column(table: Table, name: str | None, option: str, role: str) -> str:
    """Return the table's spelling of a column's name.

    ``option`` is the flag that names the column, and is also the name to look for if none is given.
    ``role`` is for the message if there is no such column.
    """
    if option == "value" and table.conventions.names_from:
        remedy = "Beside --names-from, --value names a variable, and --values-from the column."
    elif option == "grouping":
        remedy = "Name one of those."  # several flags can name a grouping
    else:
        remedy = f"Say which one holds {role} (--{option})."
    return table.require(name or option, role, remedy)


@dataclass(frozen=True)
class _VisitColumns:
    """A look-up of what is recorded at every visit: a long table's column, or the stem of a wide table's headers."""

    table: Table
    wide: bool
    taken: tuple[str | None, ...]
    """The columns that describe subjects, and so cannot belong to a stem."""

    def find(self, name: str | None, option: str, role: str) -> str:
        """Return the table's spelling of a column or stem. The arguments are those of ``_find_column``."""
        if self.wide:
            return self._find_stem(name or option)
        return _find_column(self.table, name, option, role)

    def find_flags(self, pairs: Pairs, option: str) -> Pairs:
        """Return pairs of a variable and its flag in the table's spelling. An empty variable stands for all."""
        resolved = []
        for variable, flag in pairs:
            if variable:
                variable = self.find(variable, option, role="a variable")
            resolved.append((variable, self.find(flag, option, role="a flag")))
        return tuple(resolved)

    def all_variables(self) -> list[str]:
        """Return the stems in the first file's headers or, for a long table, what its ``names_from`` column lists."""
        if not self.wide:
            return stacked_variables(self.table)
        in_second_file = [column.name for column in self.table.columns if column.cells.file.is_second]
        headers = WideHeaders.of(self.table)
        stems = headers.stems(without={*self.taken, *in_second_file})
        if stems:
            return [stem for stem in stems if stem not in headers.stems_of_dates]
        repeated = [name for name, n_columns in Counter(self.table.names).items() if n_columns > 1]
        if repeated:
            raise IDATLabError(
                f"Several columns are called {listing(repeated, most=3)}. If their times stand in another row, write "
                f"both in one row of headers, as in {quote(f'{repeated[0]}_0')}."
            )
        for stem, labels in headers.labels(without=self.taken).items():
            if labels.is_unsure.any():
                raise headers.question(stem, labels)
        untimed = [column for column in self.table.columns if column.name not in self.taken]
        raise IDATLabError(
            f"No two headers carry a time, as bmi_0 and bmi_12 do. Give each of the visits' columns one"
            f"{_example_of_time(untimed)} (--time-of), or read the file as long, with one row a visit."
        )

    @cached_property
    def _plain_stems(self) -> set[str]:
        """The stems that the headers have if none is named."""
        return {header.stem for name, header in WideHeaders.of(self.table).parts.items() if name not in self.taken}

    def _find_stem(self, wanted: str) -> str:
        """Return the stem of this name, or failing that one that differs only in letter case."""
        if wanted in self._plain_stems:  # which spares reading the headers again for each of many variables
            return wanted
        stems = list(WideHeaders.of(self.table, (wanted,)).labels(without=set(self.taken)))
        stem_by_spelling = {stem.casefold(): stem for stem in stems} | {stem: stem for stem in stems}
        for spelling in (wanted, wanted.casefold()):
            if spelling in stem_by_spelling:
                return stem_by_spelling[spelling]

        with_other_role = [name for name in self.taken if name and _is_header_of(wanted, name)]
        if with_other_role:
            have = "has" if len(with_other_role) == 1 else "have"
            raise IDATLabError(
                f"No column of {quote(wanted)} is left to be an input, since {listing(with_other_role)} "
                f"{have} another role. Take it out of the measured variables."
            )
        raise IDATLabError(
            f"No header joins {quote(wanted)} with a time, as {wanted}_0 would. "
            f"The columns are {listing(self.table.names, most=20)}. Give its columns their times (--time-of), "
            "or name another variable."
        )


def _example_of_time(columns: list[Column]) -> str:
    name = next((column.name for column in columns if column.is_numeric), None)
    return "" if name is None else f", as in {quote(f'{name}=0')}"


def _is_header_of(stem: str, name: str) -> bool:
    """Return whether the name is the stem with a number, as ``sbp_12`` is for ``sbp``."""
    return folded(stem_of(name)) == folded(stem) and folded(name) != folded(stem)


def _refuse_outcome_as_input(columns: Columns, task: Task) -> None:
    """Refuse a column that gives the outcome and is also a measured variable or a covariate."""
    outcome_columns = [task.variable, task.follow_up] if task.rule == "event" else [columns.outcome]
    for name in outcome_columns:
        if name in (*columns.values, *columns.covariates):
            raise IDATLabError(
                f"Leakage: {quote(name)} gives the outcome and is also an input. Take it out of the inputs, "
                "or define the outcome from a later window."
            )


def _refuse_two_roles(columns: Columns) -> None:
    """Refuse a column that is chosen twice. Time zero and flags may have a second role."""
    chosen = [columns.id, columns.time, columns.outcome, *columns.values, *columns.covariates]
    for name, n_roles in Counter(chosen).items():
        if name is not None and n_roles > 1:
            raise IDATLabError(f"Column {quote(name)} is chosen twice. Give each column one role.")


def _refuse_options_of_no_column(table: Table, columns: Columns, task: Task) -> None:
    """Refuse a code for missing, or a meaning of blanks, whose column is mistyped. It would have no effect."""
    conventions = table.conventions
    remembered = table.usual.blank  # a new file may lack those columns
    options = [(name, f"the missing code {quote(code)}", "missing") for name, code in conventions.missing if name]
    options += [(name, "its blanks", "blank") for name, value in conventions.blank if (name, value) not in remembered]
    if any(folded(name) in (folded(columns.id or ""), folded(columns.time or "")) for name, _ in conventions.blank):
        raise IDATLabError("A blank subject or time cannot stand for a value (--blank). Write it in the file.")
    if not options:
        return
    known = {folded(name) for name in (*columns.values, task.variable or "")}
    for column in table.columns:
        known |= column.aliases
    for name, role, flag in options:
        if folded(name) not in known:
            table.require(name, role, f"Name one of those (--{flag}).")

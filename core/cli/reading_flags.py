"""The flags that say how a file is read. Each is the argument of ``read_cohort`` with the same name."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .output import print_notes

if TYPE_CHECKING:
    from ..cohort.cohort import Cohort

Flags = dict[str, tuple[Any, str, str]]
"""Name → type, placeholder and help."""

_TEXT, _TEXTS = str | None, list[str] | None

ROLES: Flags = {
    "id": (_TEXT, "COLUMN", "The subject. Default: the column called id."),
    "time": (_TEXT, "COLUMN", "The visit's time or date. Default: the column called time."),
    "value": (_TEXTS, "COLUMN", "A measured variable; repeat for more. Default: value."),
    "outcome": (_TEXT, "COLUMN", "What to predict. Default: the column called outcome."),
    "covariate": (_TEXTS, "COLUMN", "A baseline covariate; repeat for more."),
    "categorical": (_TEXTS, "COLUMN", "A covariate, or the outcome, whose numbers are labels; repeats."),
    "positive": (_TEXT, "CLASS", "Of two classes, the one that F1 and the threshold refer to. Default: by its name."),
    "regression": (bool, "", "An outcome of just two numbers is numeric, not two classes."),
    "wide": (bool, "", "One row a subject, with times in the headers (bmi_0, bmi_12)."),
    "only": (_TEXT, "COLUMN=VALUE", "Keep one group of subjects, or the rows of one test."),
    "origin": (_TEXT, "COLUMN", "Time zero, such as the date of birth, or first-visit, the default for dates."),
    "measured": (_TEXTS, "[VARIABLE=]COLUMN", "A flag that is set where a value was really measured; repeats."),
    "imputed": (_TEXTS, "[VARIABLE=]COLUMN", "A flag that is set where it was not; repeats."),
}
CELLS: Flags = {
    "sheet": (_TEXT, "NAME", "The workbook's sheet, the R file's data frame, or the zip's file."),
    "header_row": (int | None, "ROW", "The row with the column names. Default: found."),
    "skip_row": (list[int] | None, "ROW", "A row to leave out; repeats."),
    "encoding": (_TEXT, "NAME", "Such as cp1250. Default: found."),
    "decimal": (_TEXT, "point|comma", "Settles what 1,234 and 1.234 mean."),
    "dates": (_TEXT, "ORDER", "day-first, month-first or year-first."),
    "missing": (_TEXTS, "[COLUMN=]CODE", "A code for a missing value, such as -99; repeats."),
    "detection_limit": (_TEXT, "TREATMENT", "For cells such as <0.5: half, limit, zero or missing."),
}
SUBJECTS: Flags = {
    "letter_case": (_TEXT, "ignore|keep", "For ids and categories that differ only in it."),
    "fill_ids": (bool, "", "A blank subject is that of the row above."),
    "names_from": (_TEXT, "COLUMN", "The column that names what each row measured."),
    "values_from": (_TEXT, "COLUMN", "The column with those measurements. Default: value."),
    "pool": (bool, "", "All rows measure the same thing, whatever other columns say."),
    "join": (Path | None, "FILE", "A second file of outcomes and covariates, with one row a subject."),
    "join_id": (_TEXT, "COLUMN", "Its subject column. Default: as in the first file."),
    "join_sheet": (_TEXT, "NAME", "Its sheet."),
}


def with_flags(*groups: Flags) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """The command's ``**flags`` gets those that were given."""
    flags = {name: flag for group in groups for name, flag in group.items()}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        def run(**given: Any) -> None:
            is_unset = {name for name in flags if given[name] is None or given[name] is False}
            command(**{name: value for name, value in given.items() if name not in is_unset})

        parameters = list(inspect.signature(command).parameters.values())[:-1]
        for name, (kind, placeholder, text) in flags.items():
            option = typer.Option(f"--{name.replace('_', '-')}", metavar=placeholder or None, help=text)
            default, keyword = False if kind is bool else None, inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(name, keyword, default=default, annotation=Annotated[kind, option]))
        run.__doc__, run.__annotations__ = command.__doc__, {p.name: p.annotation for p in parameters}
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return run

    return decorate


def cohort_of(file: Path, flags: dict[str, Any]) -> "Cohort":
    from ..reading.reader import read_cohort

    cohort = read_cohort(file, **flags)
    print_notes(cohort.notes)
    return cohort

"""The table of reading options. The command line's flags, the page's controls and ``Reading.of`` all follow from it.

It has four groups, since not every command takes all: ``ROLES`` say which column is what, ``TASK`` what is predicted
from what, ``CELLS`` where the table is and how its cells are written, and ``SUBJECTS`` how its rows make up subjects.

To add an option to ``CELLS`` or ``SUBJECTS``:

1. Give it a field in ``Conventions``, if a model should remember it, or else in ``TableLocation``.
2. Give it a row here. With a ``position``, its control appears under "Reading options".
3. Give ``read_cohort`` an argument of that name, and describe it in the docstring.

``idatlab --help`` imports this module, so it must not import pandas.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..cohort.conventions import ALONE, CHOICES
from .options import as_label_times, as_pairs, as_tuple

COLUMN = "COLUMN"
"""The placeholder of an option whose value is a column's name. The page offers the file's columns for it."""
_ASK = "Ask if in doubt"
_ROW_NUMBERS = "Rows are numbered as in a spreadsheet."


@dataclass(frozen=True)
class Control:
    """How an option appears on the page. Its widget follows from the option's type."""

    label: str = ""
    """The control's label. Messages on the page show it in place of the flag, unless it is empty."""
    help: str = ""
    unset: str = ""
    """What the control shows while nothing is chosen."""
    position: int | None = None
    """The control's position under "Reading options", or None for a control that is drawn elsewhere."""
    suggestions: tuple[str, ...] = ()
    """Values that are offered in a list, beside any that the user types."""
    needs: str | None = None
    """An earlier option without which this control is not drawn."""


@dataclass(frozen=True)
class Option:
    """One reading option: an argument of ``read_cohort``, the flag of the same name, and a control."""

    name: str
    help: str
    """The option's description in ``--help``."""
    placeholder: str | None = None
    """What stands for the value in ``--help``."""
    value_type: type = str
    repeats: bool = False
    """Whether it takes a list of values."""
    takes_pairs: bool = False
    """Whether a value may be given for one column or variable, as in ``age=99``."""
    control: Control = Control()
    stored_as: str | None = None
    """The name of its field, where that is not the option's name."""

    @property
    def field(self) -> str:
        """The field that holds the value. A ``Choice`` and the page's state name the option by it."""
        return self.stored_as or self.name

    @property
    def choices(self) -> Mapping[str, str]:
        """The values that it may take, each with its label. Empty if it is not limited to a few."""
        return CHOICES.get(self.name, {})

    def convert(self, given: Any) -> Any:
        """The value as its field holds it, from any of the forms in which users may give it."""
        if self.value_type is bool:
            return bool(given)
        if self.name == "time_of":
            return as_label_times(given)
        if self.takes_pairs:
            return as_pairs(given)
        if self.repeats:
            return as_tuple(given)
        return given


def _by_name(*options: Option) -> dict[str, Option]:
    return {option.name: option for option in options}


# The form on the Data page draws the controls of the roles and the task, since each depends on the others.
ROLES = _by_name(
    Option("id", "The subject, or row-number. Default: the column called id.", COLUMN, control=Control("Subject")),
    Option("time", "The visit's time or date. Default: the column called time.", COLUMN, control=Control("Time")),
    Option(
        "value",
        "A measured variable; repeat for more. Default: value.",
        COLUMN,
        repeats=True,
        control=Control("Measured variables"),
    ),
    Option(
        "outcome", "What to predict. Default: the column called outcome.", COLUMN, control=Control("Outcome column")
    ),
    Option("covariate", "A baseline covariate; repeat for more.", COLUMN, repeats=True),
    Option(
        "grouping",
        "A column such as a centre, kept for validation but no input; repeats.",
        COLUMN,
        repeats=True,
        control=Control("Groupings"),
    ),
    Option(
        "categorical",
        "A covariate, grouping or outcome whose numbers are labels; repeats.",
        COLUMN,
        repeats=True,
        control=Control("Numbers that are categories, or Its numbers are classes"),
    ),
    Option(
        "positive",
        "Of two classes, the one that F1 and the threshold refer to. Default: by its name.",
        "CLASS",
        control=Control("Positive class"),
    ),
    Option("regression", "An outcome of just two numbers is numeric, not two classes.", value_type=bool),
    Option("wide", "One row a subject, with times in the headers (bmi_0, bmi_12).", value_type=bool),
    Option("only", "Keep one group of subjects, or the rows of one test.", "COLUMN=VALUE", takes_pairs=True),
    Option(
        "origin",
        "Time zero, such as the date of birth, or first-visit, the default for dates.",
        COLUMN,
        control=Control("Time zero"),
    ),
    Option(
        "measured",
        "A flag that is set where a value was really measured; repeats.",
        "[VARIABLE=]COLUMN",
        repeats=True,
        takes_pairs=True,
        control=Control("Time zero and flags"),
    ),
    Option(
        "imputed",
        "A flag that is set where it was not, such as DTYPE; repeats.",
        "[VARIABLE=]COLUMN",
        repeats=True,
        takes_pairs=True,
        control=Control("Time zero and flags"),
    ),
)

TASK = _by_name(
    Option(
        "convert",
        "days-to-years, days-to-months, days-to-weeks or months-to-years.",
        "CONVERSION",
        control=Control("Convert time"),
    ),
    Option(
        "inputs",
        "The inputs' window, ends included, in the converted unit.",
        "A:B",
        control=Control("Inputs from, and until"),
    ),
    Option("log", "A variable to log-transform; repeats.", COLUMN, repeats=True, control=Control("Log-transform")),
    Option(
        "rule",
        "An outcome from a later window: mean, last, below, above or event.",
        "RULE",
        control=Control("The outcome is"),
    ),
    Option(
        "of",
        "The variable that the rule summarises, or an event's status.",
        COLUMN,
        control=Control("Outcome variable, or Status column"),
    ),
    Option(
        "later",
        "The outcome's window: after A, up to B. For an event, the landmark and the horizon.",
        "A:B",
        control=Control("The outcome's window, or Landmark and Horizon"),
    ),
    Option("threshold", "For below and above, on the file's scale.", "X", float, control=Control("Threshold")),
    Option(
        "event",
        "A status that counts as an event; repeats.",
        "VALUE",
        repeats=True,
        control=Control("Statuses that are events"),
    ),
    Option("follow_up", "The time of the event, or of censoring.", COLUMN, control=Control("Follow-up time")),
    Option("log_outcome", "Log-transform the outcome, before any averaging.", value_type=bool),
    Option("thin", "Keep only this share of the input visits.", "SHARE", float, control=Control("Thin the visits")),
    Option("thin_mechanism", "uniform (the default), informative, cluster, dropout or scheduled.", "NAME"),
    Option("thin_seed", "Decides which visits go. Default: 0.", "N", int),
)

CELLS = _by_name(
    Option(
        "sheet",
        "Which table, in a workbook, R file, SAS transport file or zip.",
        "NAME",
        control=Control("Sheet", "The table to read.", unset="Found by its content"),
    ),
    Option(
        "header_row",
        "The row with the column names. Default: found.",
        "ROW",
        value_type=int,
        control=Control("Row of column names", _ROW_NUMBERS, unset="Found", position=13),
    ),
    Option(
        "skip_row",
        "A row to leave out; repeats.",
        "ROW",
        value_type=int,
        repeats=True,
        stored_as="skip_rows",
        control=Control("Rows to skip", f"Type their numbers. {_ROW_NUMBERS}", unset="None", position=14),
    ),
    Option(
        "encoding",
        "Such as cp1250. Default: found.",
        "NAME",
        control=Control("Text encoding", "Such as cp1250 or shift_jis.", unset="Found", position=15),
    ),
    Option(
        "decimal",
        "Settles what 1,234 and 1.234 mean.",
        "point|comma",
        control=Control(
            "Decimal mark", "Needed only if nothing shows what 1,234 or 1.234 means.", unset=_ASK, position=6
        ),
    ),
    Option(
        "dates",
        "day-first, month-first or year-first.",
        "ORDER",
        control=Control(
            "Order of dates",
            "Needed only if every date, like 01/02/2021, can be read in two ways.",
            unset=_ASK,
            position=5,
        ),
    ),
    Option(
        "missing",
        "A code for a missing value, such as -99; repeats.",
        "[COLUMN=]CODE",
        repeats=True,
        takes_pairs=True,
        control=Control(
            "Codes for missing",
            "Besides NA and the like. Type one such as -99 or, for one column only, age=99.",
            unset="None",
            position=1,
            suggestions=("-99", "-999", "-9", "999", "9999"),
        ),
    ),
    Option(
        "detection_limit",
        "For cells such as <0.5: half, limit, zero or missing.",
        "TREATMENT",
        control=Control(
            "Beyond a detection limit",
            "What a cell such as <0.5 becomes. One such as >1000 becomes its limit, or missing too.",
            unset=_ASK,
            position=7,
        ),
    ),
)

SUBJECTS = _by_name(
    Option(
        "time_of",
        "The time that a visit's label or a wide file's header stands for, or none to leave it out; repeats.",
        "LABEL=NUMBER",
        repeats=True,
        takes_pairs=True,
        control=Control(
            "Times of labels",
            "For a visit's label or a wide file's header. Type Screening=-2, or Unscheduled=none to leave it out.",
            unset="The numbers in them",
            position=2,
        ),
    ),
    Option(
        "time_with",
        "The dates that go with a time of day, or the reverse; or none.",
        COLUMN,
        control=Control(
            "Join the time with",
            "If a visit's date and its time of day are in two columns: the one that is not the time.",
            unset=_ASK,
            position=3,
            suggestions=(ALONE,),
        ),
    ),
    Option(
        "blank",
        "What a column's blank cells stand for, such as death=N, or death=missing; repeats.",
        "COLUMN=VALUE",
        repeats=True,
        takes_pairs=True,
        control=Control(
            "Blanks stand for",
            "For a column that is filled only where the answer is yes. Type death=N, or death=missing.",
            unset=_ASK,
            position=4,
        ),
    ),
    Option(
        "letter_case",
        "For ids and categories that differ only in it.",
        "ignore|keep",
        control=Control(
            "Letter case",
            "Unless you choose, Male and male are one category, and for ids you are asked.",
            unset=_ASK,
            position=8,
        ),
    ),
    Option(
        "fill_ids",
        "A blank subject is that of the row above.",
        value_type=bool,
        control=Control("A blank subject is the one above", "For a file that writes each subject once.", position=12),
    ),
    Option(
        "names_from",
        "The column that names what each row measured.",
        COLUMN,
        control=Control(
            "Variables are named in",
            "For a table that stacks several variables: the column that says what each row measured.",
            unset="Each has its own column",
            position=9,
        ),
    ),
    Option(
        "values_from",
        "The column with those measurements. Default: value.",
        COLUMN,
        control=Control(
            "Their values are in", "The measurements.", unset="The column called value", position=10, needs="names_from"
        ),
    ),
    Option(
        "pool",
        "All rows measure the same thing, whatever other columns say.",
        value_type=bool,
        control=Control(
            "All rows measure the same thing", "Even if another column seems to name several.", position=11
        ),
    ),
    Option(
        "join",
        "A second file of outcomes and covariates, with one row a subject.",
        "FILE",
        value_type=Path,
        control=Control("Second file", "One row a subject. It is joined to the visits by id."),
    ),
    Option(
        "join_id",
        "Its subject column. Default: as in the first file.",
        COLUMN,
        control=Control(
            "Its subject column", "The column that matches the first file's subjects.", unset="As in the first file"
        ),
    ),
    Option(
        "join_sheet",
        "Its sheet.",
        "NAME",
        control=Control("Second sheet", "Of the second file or, without one, of the first.", unset="None"),
    ),
)

OPTIONS = ROLES | TASK | CELLS | SUBJECTS

"""Conventions: how a study writes its cells, such as its decimal mark and its codes for missing.

They are the user's answers to whatever a file leaves open, and docs/reading.md describes each. They belong to a
cohort's recipe, so a model remembers them and reads new files in the same way.
"""

import math
import re
from dataclasses import dataclass, fields, replace

from ..support.errors import IDATLabError, check_choice
from ..support.text import NUMBER, quote

Pairs = tuple[tuple[str, str], ...]
"""Pairs of a column or variable and a setting for it, such as ``("age", "99")``. An empty name stands for all."""

CHOICES = {
    "decimal": {"point": "Decimal point: 1,234.5", "comma": "Decimal comma: 1.234,5"},
    "dates": {"day-first": "Day first", "month-first": "Month first", "year-first": "Year first"},
    "detection_limit": {"half": "Half the limit", "limit": "The limit itself", "zero": "Zero", "missing": "Missing"},
    "letter_case": {"ignore": "Ignore letter case", "keep": "Keep them apart"},
}
"""For each convention that takes one of a few values: each value, and its label on the page."""

NO_TIME = "none"
"""The time of a label whose visits, or of a header whose column, is to be left out."""
STAYS_MISSING = "missing"
"""The meaning of a blank that stands for no value."""
ALONE = "none"
"""The ``time_with`` of a time that needs no second column."""


@dataclass(frozen=True)
class Conventions:
    """How a study writes its cells. None means detect it from the file, and ask the user if that fails."""

    # These are reading options, which reading/option_table.py describes.
    decimal: str | None = None
    dates: str | None = None
    missing: Pairs = ()
    """The codes that mean "missing", each with its column."""
    detection_limit: str | None = None
    letter_case: str | None = None
    fill_ids: bool = False
    """Whether a row with a blank id belongs to the subject of the row above."""
    names_from: str | None = None
    """The column that names each row's variable, in a table that stacks several variables."""
    values_from: str | None = None
    """The column that holds the measurements in such a table."""
    pool: bool = False
    """Whether all rows measure the same variable, even if another column seems to name several."""
    time_of: Pairs = ()
    """Labels of visits, or headers of a wide table, each with the time that it stands for or ``NO_TIME``."""
    time_with: str | None = None
    """The column of dates that completes a time of day, or the reverse. It may be ``ALONE``."""
    blank: Pairs = ()
    """Columns, each with the value that its blank cells stand for or ``STAYS_MISSING``."""

    # The remaining fields are not options: they are detected in the training file.
    dated: bool | None = None
    """Whether times were dates."""
    time_unit: str | None = None
    """The unit of times that are no dates, such as "hour", if the file shows it."""
    day_zero: float | None = None
    """The earliest of a wide file's dated headers, in seconds since 1970."""
    value_labels: tuple[tuple[str, str, str], ...] = ()
    """The labels of covariates' codes, each as covariate, code and label."""
    statuses: tuple[str, ...] = ()
    """For a time to an event, the values of the status column."""

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if value is not None:
                check_choice(name.replace("_", " ").capitalize(), value, choices)
        if self.values_from and not self.names_from:
            raise IDATLabError("A column of values needs the column that names its variables (--names-from).")
        for label, time in self.time_of:
            is_number = re.fullmatch(NUMBER, time) and math.isfinite(float(time))
            if not label or not (is_number or time == NO_TIME):
                raise IDATLabError(
                    f"{quote(f'{label}={time}' if label else time)} gives no label a time. Write the label and a "
                    f"number, such as 'Screening=-2', or 'Screening={NO_TIME}' to leave it out (--time-of)."
                )
        for column, value in self.blank:
            if not column:
                raise IDATLabError(
                    f"Say in which column a blank means {quote(value)}, as in {quote(f'death={value}')} (--blank)."
                )

    @property
    def joined_column(self) -> str | None:
        """The column that completes the time, or None if the time stands alone."""
        if self.time_with is None or self.time_with.casefold() == ALONE:
            return None
        return self.time_with

    @property
    def is_of_a_model(self) -> bool:
        """Whether these were detected in a training file."""
        return self.dated is not None

    def with_defaults_from(self, training: "Conventions") -> "Conventions":
        """The conventions for a new file: any that is not set here is taken from the training file.

        The decimal mark and the order of dates are not copied, since the new file may show its own. Nor are the codes
        for missing, since those of both files apply. For these three, the reader's ``Column`` looks at the training
        file's conventions itself. The times of labels and the meanings of blanks are added to the training file's.
        """
        merged = {field.name: getattr(self, field.name) or getattr(training, field.name) for field in fields(self)}
        merged["time_of"] = tuple(dict((*training.time_of, *self.time_of)).items())
        merged["blank"] = tuple(dict((*training.blank, *self.blank)).items())
        return replace(Conventions(**merged), decimal=self.decimal, dates=self.dates, missing=self.missing)

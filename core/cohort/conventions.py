"""The user's answers to whatever a file leaves open. docs/reading.md describes each."""

from dataclasses import dataclass, fields, replace

from ..support.errors import IDATLabError, check_choice

Pairs = tuple[tuple[str, str], ...]
"""Something for each named column or variable. An empty name stands for all of them."""

CHOICES = {
    "decimal": {"point": "Decimal point: 1,234.5", "comma": "Decimal comma: 1.234,5"},
    "dates": {"day-first": "Day first", "month-first": "Month first", "year-first": "Year first"},
    "detection_limit": {
        "half": "Half the limit",
        "limit": "The limit itself",
        "zero": "Zero",
        "missing": "Missing",
    },
    "letter_case": {"ignore": "Ignore letter case", "keep": "Keep them apart"},
}


@dataclass(frozen=True)
class Conventions:
    """How a study writes its cells. A model remembers them for new files."""

    decimal: str | None = None
    dates: str | None = None
    missing: Pairs = ()
    detection_limit: str | None = None
    letter_case: str | None = None
    fill_ids: bool = False
    names_from: str | None = None
    values_from: str | None = None
    pool: bool = False
    # The rest is not chosen, but found in a training file.
    dated: bool | None = None
    """Whether times were dates."""
    day_zero: float | None = None
    """The earliest of a wide file's dated headers, in seconds since 1970."""
    value_labels: tuple[tuple[str, str, str], ...] = ()
    """Covariate, code and label."""

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) is not None:
                check_choice(name.replace("_", " ").capitalize(), getattr(self, name), choices)
        if self.values_from and not self.names_from:
            raise IDATLabError("A column of values needs the column that names its variables (--names-from).")

    def after(self, training: "Conventions") -> "Conventions":
        """For a new file: what is left open here is as in the training file.

        Not so the order of dates and the decimal mark, since the new file may show its own.
        """
        kept = {f.name: getattr(self, f.name) or getattr(training, f.name) for f in fields(self)}
        return replace(Conventions(**kept), decimal=self.decimal, dates=self.dates, missing=self.missing)

"""The values of a column's rows, as numbers, labels or dates. ``assembly`` builds a cohort from them.

Where cells can be read in two ways, the first of these that gives an answer decides:

1. the user's conventions;
2. the column's other cells;
3. the rest of the file;
4. a model's training file.

If none does, the user is asked. Whatever was assumed gets a note.

The work is done on a column's distinct texts (see ``source``), and an argument called ``texts`` is a mask of those.
Each ``read_`` function ends by giving every row the value of its text.
"""

from datetime import datetime, timedelta

import numpy as np

from ...cohort.labels import plain_label
from ...support.errors import Choice
from ...support.text import listing, number_label, quote
from ..notes import Notes
from .column import Column
from .date_values import read_dates
from .dates import DAY, HOUR
from .labels import is_genotype, spellings
from .numbers import BARE

_YEAR = 365.25 * DAY
_USUAL_MISSING_CODES = (-99999, -9999, -999, -99, -9, 99, 999, 9999, 99999)
_SMALL_MISSING_CODES = (-88, -77, -8, -7, -6, -5, -4, -3, -2, -1)
"""The codes of surveys and of UK Biobank, which are also ordinary values of a change or a score."""
_MOST_SMALL_CODES = 3
_DWARFING_FACTOR = 30
"""The ratio to the column's other numbers above which a cell such as 1.234 is not read as thousands without asking."""
_MAX_GROUPS_LISTED = 3
"""The maximum number of groups of merged spellings that a note lists."""

# For each treatment of a detection limit: the multiple of the limit that a cell becomes, and the words for it.
_LIMIT_FACTORS = {"half": 0.5, "limit": 1.0, "zero": 0.0, "missing": np.nan}
_LIMIT_WORDS = {"half": "half the limit", "limit": "the limit", "zero": "zero", "missing": "missing"}


def read_typed(column: Column, categorical: bool, notes: Notes) -> np.ndarray:
    """An outcome or covariate: floats if it holds numbers or dates and is not declared categorical, or else labels."""
    if categorical or not (column.is_numeric or column.is_dates):
        return read_labels(column, notes)
    return read_quantity(column, notes, remedy="If the column holds categories, say so (--categorical).")


def read_quantity(column: Column, notes: Notes, remedy: str = "") -> np.ndarray:
    """Each row's number, for a column other than the visits' time. Dates become years, and clock times hours."""
    if column.is_numeric or not column.is_dates:
        return read_numbers(column, notes, remedy)
    seconds = read_dates(column, notes)
    if column.is_clock:
        notes.add(f"The times in {quote(column.name)} were read as hours.")
        return seconds / HOUR
    notes.add(f"The dates in {quote(column.name)} were read as years, such as 1987.5.")
    return 1970 + seconds / _YEAR


def holds_days(column: Column) -> bool:
    """Whether ``read_quantity`` reads the column's cells as dates, and so gives years."""
    return column.is_days and not column.is_numeric


def date_of_year(year: float) -> datetime:
    """The moment, to the second, that ``read_quantity`` gives as this year."""
    return datetime(1970, 1, 1) + timedelta(seconds=round((year - 1970) * _YEAR))


def year_of_date(moment: datetime) -> float:
    """The year that ``read_quantity`` gives for this moment."""
    return 1970 + (moment - datetime(1970, 1, 1)).total_seconds() / _YEAR


# Numbers


def read_numbers(column: Column, notes: Notes, remedy: str = "", are_times: bool = False) -> np.ndarray:
    """Each row's number, or NaN where it is missing. Yes and no are 1 and 0, except among times.

    ``remedy`` is added to the refusal of a cell that is not a number.
    """
    if not are_times and column.is_yes_and_no:
        return _read_yes_and_no(column, notes)
    is_number = column.filled
    unit = _common_unit(column, is_number, remedy)

    values = np.where(is_number, _settle_decimal_mark(column, is_number, notes), np.nan)
    values = _settle_limits(column, values, is_number, notes)

    if unit != BARE:
        form = column.cells.numbers.units[unit]
        column.tally(notes, f"Read by the number alone, in the form {quote(form)}", is_number)
    column.note_declared(notes)
    _note_labelled_codes(column, notes, are_times)
    _note_likely_missing_codes(column, values, notes, are_times)
    return values[column.code]


def _read_yes_and_no(column: Column, notes: Notes) -> np.ndarray:
    is_other = column.filled & np.isnan(column.yes_or_no)
    if is_other.any():
        raise column.refusal(is_other, "yes or no")
    column.tally(notes, "Yes was read as 1, and no as 0", column.filled)
    column.note_declared(notes)
    return column.yes_or_no[column.code]


def _common_unit(column: Column, texts: np.ndarray, remedy: str) -> int:
    """The unit of most rows with these texts. A cell with another unit, or with no number, is refused."""
    numbers = column.cells.numbers
    is_readable = texts & numbers.readable
    rows_by_unit = np.bincount(numbers.unit[is_readable], weights=column.uses[is_readable], minlength=1)
    unit = int(rows_by_unit.argmax())
    has_unit = texts & (numbers.unit == unit)
    is_wrong = texts & ~(is_readable & has_unit)
    if not is_wrong.any():
        return unit
    if unit == BARE:
        raise column.refusal(is_wrong, "a number", remedy)
    _, example = column.first(has_unit)
    raise column.refusal(is_wrong, f"a number written like {quote(example)}", remedy)


def _settle_decimal_mark(column: Column, texts: np.ndarray, notes: Notes) -> np.ndarray:
    """The value of each distinct text. Most can be read in one way only, but 1,234 and 1.234 need the mark."""
    numbers = column.cells.numbers
    shown = numbers.marks_shown(texts)
    is_ambiguous = texts & numbers.ambiguous
    mark = None
    if is_ambiguous.any():
        mark = column.conventions.decimal or _inferred_mark(column, texts, shown, notes)
        if mark is None:
            raise column.question(is_ambiguous, "has either a decimal mark or a thousands separator.", "decimal")
    values = numbers.values_with(mark)

    magnitude_as_thousands = np.maximum(np.abs(numbers.point), np.abs(numbers.comma))
    is_read_as_decimal = is_ambiguous & (np.abs(values) < magnitude_as_thousands)
    column.tally(notes, "Read with thousands separators", texts & numbers.grouped & ~is_read_as_decimal)
    if len(shown) == 2:
        notes.add(f"Column {quote(column.cells.name)} mixes decimal points and decimal commas. Both were read.")
    elif "comma" in shown or mark == "comma":
        notes.add("Numbers were read with a decimal comma.")
    return values


def _inferred_mark(column: Column, texts: np.ndarray, shown: list[str], notes: Notes) -> str | None:
    """The mark that the column has ``shown`` or that its file suggests, or None if the user must say."""
    if len(shown) == 2:
        return None
    mark = shown[0] if shown else _mark_of_the_file(column, notes)
    if mark is None or _thousands_dwarf_the_rest(column, mark, texts):
        return None
    return mark


def _mark_of_the_file(column: Column, notes: Notes) -> str | None:
    """The decimal mark for a column that does not show its own, or None if the file leaves it in doubt."""
    numbers = column.cells.numbers
    file = column.cells.file
    separator = file.sheet.separator
    # Of the cells such as 1,234 and 1.234, those with a comma are smaller when the comma is the decimal mark.
    is_smaller_with_comma = np.abs(numbers.comma) < np.abs(numbers.point)
    has_comma = is_smaller_with_comma[column.filled & numbers.ambiguous]

    # Commas between cells imply a point, as does a format without separators. Semicolons suggest a decimal comma.
    if separator in ("", ",") and not has_comma.any():
        return None if file.decimal == "comma" else "point"
    if separator == ";" and has_comma.all():
        return file.decimal or "comma"

    hint = file.decimal or column.usual.decimal
    if hint:
        return hint
    if separator == ";" or has_comma.any():
        return None
    notes.add("Numbers such as 1.234 were read with a decimal point. If they are thousands, say so (--decimal).")
    return "point"


def _thousands_dwarf_the_rest(column: Column, mark: str, texts: np.ndarray) -> bool:
    """Whether the cells that this mark makes thousands are all far larger than the unambiguous ones.

    Among 1,5 and 2,5, the cell 1.234 is as likely a typing error as a thousand.
    """
    numbers = column.cells.numbers
    magnitude = np.abs(numbers.point if mark == "point" else numbers.comma)
    other_magnitude = np.abs(numbers.comma if mark == "point" else numbers.point)
    is_thousands = texts & (magnitude > other_magnitude)
    is_clear = texts & ~numbers.ambiguous
    if not is_thousands.any() or not is_clear.any():
        return False
    largest_clear = np.fmax(magnitude, other_magnitude)[is_clear].max()
    return bool(magnitude[is_thousands].min() > _DWARFING_FACTOR * largest_clear)


def _settle_limits(column: Column, values: np.ndarray, texts: np.ndarray, notes: Notes) -> np.ndarray:
    """The values, with those of cells such as <0.5 and >1000 treated as the user chose."""
    is_below = texts & (column.cells.numbers.limit < 0)
    is_above = texts & (column.cells.numbers.limit > 0)
    is_beyond = is_below | is_above
    if not is_beyond.any():
        return values
    below = column.conventions.detection_limit
    if below is None:
        raise column.question(is_beyond, "lies beyond a detection limit, so its value is not known.", "detection_limit")
    above = "missing" if below == "missing" else "limit"
    column.tally(notes, f"Below a detection limit, and read as {_LIMIT_WORDS[below]}", is_below)
    column.tally(notes, f"Above a limit, and read as {_LIMIT_WORDS[above]}", is_above)
    factor = np.ones(len(values))
    factor[is_below] = _LIMIT_FACTORS[below]
    factor[is_above] = _LIMIT_FACTORS[above]
    return values * factor


def _note_labelled_codes(column: Column, notes: Notes, are_times: bool) -> None:
    """Point out numbers that have value labels, such as 9 = refused, since they may not be measurements."""
    labels = column.value_labels
    if not labels:
        return
    written = column.cells.text.filter(column.filled).to_pylist()
    pairs = [f"{code} = {labels[code]}" for code in written if code in labels]
    if not pairs:
        return
    finding = f"Column {quote(column.name)} was read by its codes: {listing(pairs, most=4)}."
    if are_times:
        notes.doubt(f"{finding} If those are not the times, give each label its own (--time-of).")
    else:
        notes.add(f"{finding} Declare any that mean missing (--missing).")


def _note_likely_missing_codes(column: Column, values: np.ndarray, notes: Notes, are_times: bool) -> None:
    """Warn of numbers such as -99 that lie far from the rest, or that are negative where the rest are positive."""
    is_usual_code = np.isin(values, _USUAL_MISSING_CODES)
    is_small_code = np.isin(values, _SMALL_MISSING_CODES) & (not are_times)  # a time of -1 is ordinary
    is_code = is_usual_code | is_small_code
    if not is_code.any():
        return
    rest = values[~is_code & ~np.isnan(values)]
    if len(rest) <= 2:
        return
    spread = np.ptp(rest)
    is_far = (values < rest.min() - spread) | (values > rest.max() + spread)
    has_other_sign = (values < 0) & (rest.min() > 0)
    if is_small_code.sum() > _MOST_SMALL_CODES:  # as on a scale from -5 to 5
        is_code = is_usual_code
    is_suspect = is_code & (is_far | has_other_sign)

    codes = [number_label(value) for value in np.unique(values[is_suspect])]
    # For this column only, since 999 may be a real value in another.
    choices = [
        Choice(f"Read {code} in {quote(column.name)} as missing", "missing", column.missing_code(code))
        for code in codes
    ]
    heading = f"Read as a number, though {listing(codes)} may be a code for missing (--missing)"
    column.tally(notes, heading, is_suspect, choices)


# Labels


def read_labels(column: Column, notes: Notes) -> np.ndarray:
    """Each row's label, or None where it is missing. A code with a value label is read as that label."""
    known = column.labelled
    written = column.cells.text.filter(known).to_pylist()
    labels = np.full(len(known), None, dtype=object)
    labels[known] = [column.value_labels.get(text) or plain_label(text) for text in written]
    column.note_declared(notes)
    labels = merge_spellings(column, labels, known, notes, are_ids=False)
    return labels[column.code]


def merge_spellings(column: Column, labels: np.ndarray, known: np.ndarray, notes: Notes, are_ids: bool) -> np.ndarray:
    """The labels of the distinct texts, with those that differ only in letter case in their commonest spelling.

    For ids and genotypes the user must say whether they are one. Only the texts that are ``known`` count.
    """
    letter_case = column.conventions.letter_case
    if letter_case == "keep":
        return labels
    groups = spellings(labels, uses=np.where(known, column.uses, 0), synonyms=not are_ids)
    if not groups:
        return labels

    commonest_spelling = {}
    for commonest, *others in groups:
        if letter_case is None and (are_ids or is_genotype(commonest)):
            problem = f"differs from {quote(commonest)} only in letter case."
            raise column.question(labels == others[0], problem, "letter_case")
        commonest_spelling.update(dict.fromkeys(others, commonest))

    merges = [f"{listing(others, most=3)} as {quote(commonest)}" for commonest, *others in groups[:_MAX_GROUPS_LISTED]]
    if len(groups) > _MAX_GROUPS_LISTED:
        merges.append("and more")
    notes.add(f"Spellings in {quote(column.name)} were merged (--letter-case): {'; '.join(merges)}.")
    return np.array([commonest_spelling.get(label, label) for label in labels], dtype=object)

"""The values of a column's rows, with a note for whatever was assumed."""

import numpy as np

from ...cohort.labels import plain_label
from ...support.errors import Choice
from ...support.text import listing, number_label, quote
from ..notes import Notes
from .column import Column
from .dates import DAY
from .labels import is_genotype, spellings

_SENTINELS = (-99999, -9999, -999, -99, -9, 99, 999, 9999, 99999)
_LIMITS = {"half": "half the limit", "limit": "the limit", "zero": "zero", "missing": "missing"}


def read_numbers(column: Column, notes: Notes, remedy: str = "", zero: str = "") -> np.ndarray:
    """NaN where missing. ``zero`` is a word that stands for 0."""
    found, filled = column.cells.numbers, column.filled
    is_zero = np.zeros(len(filled), dtype=bool)
    if zero and (filled & ~found.readable).any():
        is_zero = filled & np.array([cell.casefold() == zero for cell in column.cells.text.to_pylist()])
        column.tally(notes, f"Read {quote(zero)} as 0", is_zero)
        filled = filled & ~is_zero
    unit = int(np.bincount(found.unit[filled & found.readable], column.uses[filled & found.readable], 1).argmax())
    if (wrong := filled & ~(found.readable & (found.unit == unit))).any():
        like = f" written like {quote(column.first(filled & (found.unit == unit))[1])}" if unit else ""
        raise column.refusal(wrong, f"a number{like}", remedy)
    values = np.where(filled, _settle_marks(column, filled, notes), np.where(is_zero, 0.0, np.nan))
    values = _settle_limits(column, values, filled, notes)
    if unit:
        column.tally(notes, f"Read by the number alone, in the form {quote(found.units[unit])}", filled)
    column.note_declared(notes)
    _note_codes(column, values, notes)
    return values[column.code]


def _settle_marks(column: Column, filled: np.ndarray, notes: Notes) -> np.ndarray:
    """Most cells can be read in one way only. For 1,234 and 1.234 the user, the column or the file decides."""
    found, shown = column.cells.numbers, set(column.cells.numbers.shown_by(filled))
    ambiguous, mark = filled & found.ambiguous, None
    if ambiguous.any():
        mark = column.conventions.decimal or (next(iter(shown)) if len(shown) == 1 else None)
        mark = mark or (None if shown else _presumed(column, notes))
        if mark is None or (not column.conventions.decimal and _dwarfs_the_rest(column, mark, filled)):
            raise column.question(ambiguous, "has either a decimal mark or a thousands separator.", "decimal")
    values = np.where(np.isnan(found.point) | (ambiguous & (mark == "comma")), found.comma, found.point)
    is_decimal = ambiguous & (np.abs(values) < np.maximum(np.abs(found.point), np.abs(found.comma)))
    column.tally(notes, "Read with thousands separators", filled & found.grouped & ~is_decimal)
    if len(shown) == 2:
        notes.add(f"Column {quote(column.cells.name)} mixes decimal points and decimal commas. Both were read.")
    elif "comma" in shown or mark == "comma":
        notes.add("Numbers were read with a decimal comma.")
    return values


def _dwarfs_the_rest(column: Column, mark: str, filled: np.ndarray) -> bool:
    """Among 1,5 and 2,5, the cell 1.234 is as likely a slip of the finger as a thousand."""
    found = column.cells.numbers
    chosen, other = (np.abs(v) for v in ((found.point, found.comma) if mark == "point" else (found.comma, found.point)))
    thousands, plain = filled & (chosen > other), filled & ~found.ambiguous
    return bool(thousands.any() and plain.any() and chosen[thousands].min() > 30 * np.fmax(chosen, other)[plain].max())


def _presumed(column: Column, notes: Notes) -> str | None:
    """For a column that does not show its mark. Semicolons exist to free the comma, and commas imply a point."""
    found, file = column.cells.numbers, column.cells.file
    has_comma = (np.abs(found.comma) < np.abs(found.point))[column.filled & found.ambiguous]
    if file.sheet.separator in ("", ",") and not has_comma.any():
        return None if file.decimal == "comma" else "point"
    if file.sheet.separator == ";" and has_comma.all():
        return file.decimal or "comma"
    if (hint := file.decimal or column.usual.decimal) or file.sheet.separator == ";" or has_comma.any():
        return hint
    notes.add("Numbers such as 1.234 were read with a decimal point. If they are thousands, say so (--decimal).")
    return "point"


def _settle_limits(column: Column, values: np.ndarray, filled: np.ndarray, notes: Notes) -> np.ndarray:
    side, treatment = np.where(filled, column.cells.numbers.limit, 0), column.conventions.detection_limit
    if not side.any():
        return values
    if treatment is None:
        raise column.question(side != 0, "lies beyond a detection limit, so its value is not known.", "detection_limit")
    above = "missing" if treatment == "missing" else "limit"
    column.tally(notes, f"Below a detection limit, and read as {_LIMITS[treatment]}", side < 0)
    column.tally(notes, f"Above a limit, and read as {_LIMITS[above]}", side > 0)
    factor = {"half": 0.5, "limit": 1.0, "zero": 0.0, "missing": np.nan}
    return np.asarray(values * np.select([side < 0, side > 0], [factor[treatment], factor[above]], 1.0))


def _note_codes(column: Column, values: np.ndarray, notes: Notes) -> None:
    """Numbers that may stand for something else."""
    labels, text = column.value_labels, column.cells.text
    if labels and (coded := [code for code in text.filter(column.filled).to_pylist() if code in labels]):
        pairs = listing((f"{code} = {labels[code]}" for code in coded), 4)
        notes.add(
            f"Column {quote(column.name)} was read by its codes: {pairs}. Declare any that mean missing (--missing)."
        )
    is_round = np.isin(values, _SENTINELS)
    if is_round.any() and len(rest := values[~is_round & ~np.isnan(values)]) > 2:
        far = is_round & ((values < rest.min() - np.ptp(rest)) | (values > rest.max() + np.ptp(rest)))
        far |= is_round & (values < 0) & (rest.min() > 0)
        codes, name = list(map(number_label, np.unique(values[far]))), column.name
        # For this column only, since 999 may be a real value in another. A name with = in it cannot be given.
        scope = f"{name}=" * ("=" not in name)
        choices = [Choice(f"Read {code} in {quote(name)} as missing", "missing", scope + code) for code in codes]
        column.tally(
            notes, f"Read as a number, though {listing(codes)} may be a code for missing (--missing)", far, choices
        )


def read_labels(column: Column, notes: Notes) -> np.ndarray:
    """None where missing. A code with a value label is read as that label."""
    cells = column.cells
    known = (column.uses > 0) & ~cells.is_missing & ~column.declared
    labels = np.full(len(known), None, dtype=object)
    labels[known] = [
        column.value_labels.get(text) or plain_label(text) for text in cells.text.filter(known).to_pylist()
    ]
    column.note_declared(notes)
    return merge_spellings(column, labels, known, notes, are_ids=False)[column.code]


def merge_spellings(column: Column, labels: np.ndarray, known: np.ndarray, notes: Notes, are_ids: bool) -> np.ndarray:
    """Labels that differ only in letter case are one, but for ids and genotypes the user must say so."""
    case = column.conventions.letter_case
    groups = [] if case == "keep" else spellings(labels, column.uses * known, synonyms=not are_ids)
    if case is None and (doubtful := next((g for g in groups if are_ids or is_genotype(g[0])), None)):
        raise column.question(
            labels == doubtful[1], f"differs from {quote(doubtful[0])} only in letter case.", "letter_case"
        )
    if not groups:
        return labels
    shown = "; ".join(f"{listing(group[1:], 3)} as {quote(group[0])}" for group in groups[:3])
    notes.add(
        f"Spellings in {quote(column.name)} were merged (--letter-case): {shown}{'; and more' * (len(groups) > 3)}."
    )
    usual = {label: group[0] for group in groups for label in group}
    return np.array([usual.get(label, label) for label in labels], dtype=object)


def read_dates(column: Column, notes: Notes) -> np.ndarray:
    """Seconds since 1970, or since midnight if there are only times of day. NaN where missing."""
    dates, filled = column.cells.dates, column.filled
    order = date_order(column)
    seconds = np.where(filled, dates.seconds[order or "day-first"], np.nan)
    is_clock = 2 * column.uses[filled & dates.is_clock].sum() > column.uses[filled].sum()
    if (wrong := filled & (np.isnan(seconds) | (dates.is_clock != is_clock))).any():
        other_order = order and dates.readable[column.code[wrong[column.code].argmax()]]
        raise column.refusal(wrong, "a time of day" if is_clock else f"a {f'{order} ' if other_order else ''}date")
    column.note_declared(notes)
    if order:
        notes.add(f"Dates were read {order.replace('-', ' ')}.")
        if (filled & dates.is_certain).any():
            notes.add(
                f"Column {quote(column.name)} writes dates in two ways. If a spreadsheet converted only some of them, "
                "check that it has not swapped their day and month."
            )
    if (filled & dates.has_short_year).any():
        first, last = (day_label(end(seconds[filled])) for end in (np.min, np.max))
        notes.add(f"Years in {quote(column.name)} have two digits, and were read as from {first[:4]} to {last[:4]}.")
    return seconds[column.code]


def date_order(column: Column) -> str | None:
    """The order of day, month and year, or None if it makes no difference."""
    dates = column.cells.dates
    doubtful = column.filled & ~dates.is_certain & ~dates.is_clock & dates.readable
    if not doubtful.any():
        return None
    orders = dates.orders(doubtful)
    if column.conventions.dates or len(orders) == 1:
        return column.conventions.dates or orders[0]
    for hint in (column.cells.file.date_order, column.usual.dates):
        if hint in orders:
            return hint
    differs = doubtful & np.any([dates.seconds[order] != dates.seconds[orders[0]] for order in orders], axis=0)
    if not differs.any():
        return None
    first = column.code[differs[column.code].argmax()]
    days = [dates.seconds[order][first] for order in orders]
    if np.isnan(days).any():
        raise column.question(differs, "has its day and month in another order than other dates.", "dates")
    raise column.question(differs, f"can be {' or '.join(map(day_label, days))}.", "dates", orders)


def day_label(seconds: float) -> str:
    return str(np.datetime64(int(seconds // DAY), "D"))


def read_quantity(column: Column, notes: Notes, remedy: str = "") -> np.ndarray:
    """Numbers, for a column that is not the time of visits. Dates become years, and times of day hours."""
    if column.is_numeric or not column.is_dates:
        return read_numbers(column, notes, remedy)
    seconds = read_dates(column, notes)
    if column.cells.dates.is_clock[column.filled].all():
        notes.add(f"The times in {quote(column.name)} were read as hours.")
        return seconds / 3_600
    notes.add(f"The dates in {quote(column.name)} were read as years, such as 1987.5.")
    return 1970 + seconds / (365.25 * DAY)


def read_typed(column: Column, categorical: bool, notes: Notes) -> np.ndarray:
    """For an outcome or covariate: floats if it holds numbers or dates and is not declared categorical, else labels."""
    if categorical or not (column.is_numeric or column.is_dates):
        return read_labels(column, notes)
    return read_quantity(column, notes, "If the column holds categories, say so (--categorical).")

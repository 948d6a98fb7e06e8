"""Reading the files of Stata, SPSS and SAS with pyreadstat, in the child process.

These formats store a category as a numeric *code*, and beside the table the *value labels* that name the codes.
"""

import io
from collections.abc import Callable
from dataclasses import replace
from datetime import time
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from ...support import limits
from ...support.text import listing
from ..options import TableLocation
from . import format_names
from .cell_text import clock_text
from .sheet import Sheet, frame_sheet, labels_as_text

_READERS: dict[str, Callable[..., Any]] = {
    format_names.STATA: pyreadstat.read_dta,
    format_names.SPSS: pyreadstat.read_sav,
    format_names.SPSS_PORTABLE: pyreadstat.read_por,
    format_names.SAS: pyreadstat.read_sas7bdat,
    format_names.SAS_TRANSPORT: pyreadstat.read_xport,
}
# pyreadstat knows dates by their exact display format, and so only the commonest.
_STATA_DATES = ("%td", "%d", "%-td")
_SAS_DATES_IN_DIGITS = ("DDMMYY", "MMDDYY", "YYMMDD")
"""The SAS date formats whose name may end in a letter for the separator, as DDMMYYS does for a slash."""
_SAS_DATES = (*_SAS_DATES_IN_DIGITS, "DATE", "MONYY", "WORDDATE", "WEEKDATE", "E8601DA", "IS8601DA", "NLDATE")


def read_stata_spss_sas(data: bytes, file_format: str, location: TableLocation, catalog: bytes) -> Sheet:
    """Return the table in a file of this format. ``catalog`` is SAS's separate file of value labels, if any."""

    def read(**options: Any) -> tuple[pd.DataFrame, Any]:
        # pyreadstat takes no encoding for an SPSS portable file.
        if location.encoding is not None and file_format != format_names.SPSS_PORTABLE:
            options["encoding"] = location.encoding
        return _READERS[file_format](io.BytesIO(data), **options)

    if file_format == format_names.SPSS:
        _, header = read(metadataonly=True, user_missing=True)  # so that it lists the missing-value codes
    else:
        _, header = read(metadataonly=True)
    limits.check_table(header.number_rows or 0, header.number_columns)

    date_formats = [display for display in header.original_variable_types.values() if _is_date_format(display or "")]
    frame, metadata = read(row_limit=limits.ROWS + 1, extra_date_formats=date_formats)
    for name, stored_type in metadata.readstat_variable_types.items():
        if stored_type == "float" and frame[name].dtype == float:
            frame[name] = frame[name].astype(np.float32)  # so that 23.8 is not 23.799999237

    # pyreadstat reads a duration as a time of day, so that 36 hours become 12. Such columns are read again, as seconds.
    # Stata is exempt: its clock formats show a moment, stored in milliseconds since 1960, and not a duration.
    clock_columns = [name for name in frame if _holds_times_of_day(frame[name])]
    if clock_columns and file_format != format_names.STATA:
        seconds, _ = read(usecols=clock_columns, disable_datetime_conversion=True)
        frame[clock_columns] = seconds[clock_columns].map(clock_text, na_action="ignore")

    notes = []
    with_missing_codes = [name for name, codes in header.missing_ranges.items() if codes]
    if with_missing_codes:
        notes.append(f"The file's own missing-value codes were applied to {listing(with_missing_codes)}.")
    labels = _value_labels(metadata, catalog)
    return replace(frame_sheet(frame, file_format), notes=notes, value_labels=labels_as_text(labels))


def _is_date_format(display: str) -> bool:
    """Return whether Stata or SAS shows a number with this display format as a date."""
    sas_name = display.upper().rstrip("0123456789.")
    return display.startswith(_STATA_DATES) or sas_name in _SAS_DATES or sas_name[:-1] in _SAS_DATES_IN_DIGITS


def _holds_times_of_day(column: pd.Series) -> bool:
    cells = column.dropna()
    return len(cells) > 0 and isinstance(cells.iloc[0], time)


def _value_labels(metadata: Any, catalog: bytes) -> dict[str, dict[Any, str]]:
    """Return column → code → label, from the catalogue if there is one, and otherwise from the file itself."""
    if not catalog:
        return metadata.variable_value_labels
    _, catalog_metadata = pyreadstat.read_sas7bcat(io.BytesIO(catalog))
    label_sets = catalog_metadata.value_labels
    return {column: label_sets[name] for column, name in metadata.variable_to_label.items() if name in label_sets}

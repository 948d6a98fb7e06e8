"""The files of Stata, SPSS and SAS."""

import io
from dataclasses import replace
from datetime import time
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from ...support import limits
from ...support.text import listing
from .sheet import Sheet, as_text, clock_text, column_names, frame_sheet

_READERS = {
    "a Stata file": pyreadstat.read_dta,
    "an SPSS file": pyreadstat.read_sav,
    "an SPSS portable file": pyreadstat.read_por,
    "a SAS file": pyreadstat.read_sas7bdat,
    "a SAS transport file": pyreadstat.read_xport,
}
# pyreadstat knows dates by their exact format, and so only the commonest.
_SAS_DATES = ("DATE", "DDMMYY", "MMDDYY", "YYMMDD", "MONYY", "WORDDATE", "WEEKDATE", "E8601DA", "IS8601DA", "NLDATE")


def read_package(data: bytes, kind: str, encoding: str | None, catalog: bytes) -> Sheet:
    """``catalog`` is SAS's separate file of value labels, if there is one."""
    given = {} if encoding is None or kind == "an SPSS portable file" else {"encoding": encoding}

    def read(**options: Any) -> tuple[pd.DataFrame, Any]:
        return _READERS[kind](io.BytesIO(data), **given, **options)  # type: ignore[operator]

    facts = read(metadataonly=True, **({"user_missing": True} if kind == "an SPSS file" else {}))[1]
    limits.check_table(facts.number_rows or 0, facts.number_columns)
    formats = {name: written or "" for name, written in facts.original_variable_types.items()}
    frame, meta = read(row_limit=limits.ROWS + 1, extra_date_formats=[f for f in formats.values() if _is_date(f)])
    for name, stored in meta.readstat_variable_types.items():
        if stored == "float" and frame[name].dtype == float:
            frame[name] = frame[name].astype(np.float32)  # so that 23.8 is not 23.799999237
    # pyreadstat makes times of day of durations, so that 36 hours become 12.
    clocks = [name for name in frame if isinstance(next(iter(frame[name].dropna()[:1]), None), time)]
    if clocks and kind != "a Stata file":
        seconds = read(usecols=clocks, disable_datetime_conversion=True)[0]
        frame[clocks] = seconds[clocks].map(clock_text, na_action="ignore")
    labels = meta.variable_value_labels
    if catalog:
        sets = pyreadstat.read_sas7bcat(io.BytesIO(catalog))[1].value_labels
        labels = {name: sets[label] for name, label in meta.variable_to_label.items() if label in sets}
    declared = [name for name, codes in facts.missing_ranges.items() if codes]
    notes = [f"The file's own missing-value codes were applied to {listing(declared)}."] if declared else []
    return replace(frame_sheet(frame, kind), notes=notes, value_labels=labels_by_text(labels))


def _is_date(written: str) -> bool:
    name = written.upper().rstrip("0123456789.")
    return written.startswith(("%td", "%d", "%-td")) or name in _SAS_DATES or name[:-1] in _SAS_DATES[1:4]


def labels_by_text(labels: dict[str, dict[Any, str]]) -> dict[str, dict[str, str]]:
    """With names and codes written as in the sheet."""
    return {
        name: dict(zip(as_text(list(codes)).to_pylist(), (str(text).strip() for text in codes.values()), strict=True))
        for name, codes in zip(column_names(labels), labels.values(), strict=True)
    }

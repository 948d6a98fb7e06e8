"""Tables as CSV text."""

import pandas as pd

from .text import for_spreadsheet, number_label


def to_csv(table: pd.DataFrame) -> str:
    """Numbers are written so that they read back exactly."""
    return str(table.to_csv(index=False, lineterminator="\n", float_format=number_label))


def to_spreadsheet_csv(table: pd.DataFrame) -> bytes:
    """For downloads, which are opened in spreadsheets: no cell or header is taken for a formula."""
    safe = table.copy()
    for name in table.select_dtypes(exclude="number").columns:
        safe[name] = table[name].map(for_spreadsheet)
    text = to_csv(safe.rename(columns=for_spreadsheet))
    # Excel needs the byte-order mark to see UTF-8; other readers are spared it where it says nothing.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")

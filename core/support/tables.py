"""Tables as CSV: exact text for the command line, and bytes that are safe to open in a spreadsheet."""

import pandas as pd

from .text import for_spreadsheet, number_label


def to_csv(table: pd.DataFrame) -> str:
    """The table as CSV text, with numbers written so that they read back exactly."""
    return str(table.to_csv(index=False, lineterminator="\n", float_format=number_label))


def to_spreadsheet_csv(table: pd.DataFrame) -> bytes:
    """The table as a CSV download, in which a spreadsheet takes no cell or header for a formula."""
    escaped = table.copy()
    for name in table.select_dtypes(exclude="number").columns:
        escaped[name] = table[name].map(for_spreadsheet)
    escaped = escaped.rename(columns=for_spreadsheet)
    text = to_csv(escaped)
    # Excel needs the byte-order mark to see UTF-8; plain ASCII needs none, so it is left out there.
    encoding = "utf-8" if text.isascii() else "utf-8-sig"
    return text.encode(encoding)

"""The process that reads binary formats. ``isolated`` starts it and watches it."""

import faulthandler
import json
import os
from collections.abc import Sequence

import pyarrow as pa

from ...support import limits
from ...support.errors import IDATLabError, Undecided
from ...support.process import serve_bytes
from ..options import TableLocation
from .sheet import Sheet, typed_sheet

# Each library is imported when its format comes.


def _read(data: bytes, catalog: bytes, kind: str, place: TableLocation, keep_rows: bool) -> Sheet:
    if kind == "a workbook":
        from .workbooks import read_workbook

        return read_workbook(data, place, keep_rows)
    if kind == "an R file":
        from .r import read_r

        return read_r(data, place.sheet, place.encoding)
    if kind == "a Parquet file":
        return _read_parquet(data, kind)
    from .packages import read_package

    return read_package(data, kind, place.encoding, catalog)


def _read_parquet(data: bytes, kind: str) -> Sheet:
    from pyarrow.parquet import ParquetFile

    from .compressed import check_unpacked

    file = ParquetFile(pa.BufferReader(data))
    facts = file.metadata
    limits.check_table(facts.num_rows, facts.num_columns)
    check_unpacked(sum(facts.row_group(number).total_byte_size for number in range(facts.num_row_groups)))
    table = file.read(use_threads=False)
    table.validate(full=True)
    return typed_sheet(table.column_names, table.columns, kind)


def _answer(request: bytes, data: bytes, catalog: bytes) -> Sequence[bytes]:
    """A sheet in two parts, or a refusal in one."""
    kind, place, keep_rows, seconds = json.loads(request)
    # This timer needs no Python, so it ends a library's endless loop even if the parent has gone.
    faulthandler.dump_traceback_later(seconds, exit=True)
    refusal: list[object]
    try:
        return _read(data, catalog, kind, TableLocation(**place), keep_rows).to_bytes()
    except IDATLabError as error:
        refusal = [str(error), error.choices if isinstance(error, Undecided) else []]
    except ImportError as error:
        refusal = [f"Reading {kind} needs the package {error.name}. Install IDAT Lab's requirements again.", []]
    except UnicodeError:
        refusal = ["The file's text is not in the encoding that it claims. Name the right one (--encoding).", []]
    except BaseException:  # a panic in Rust is no Exception
        refusal = [None, []]
    finally:
        faulthandler.cancel_dump_traceback_later()
    return [json.dumps(refusal).encode()]


def _be_quiet() -> None:
    """What a library prints as it fails would look like a crash of the app."""
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


if __name__ == "__main__":
    serve_bytes(_answer, _be_quiet)

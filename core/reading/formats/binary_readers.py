"""The program of the child process that ``reader_process`` starts: it hands each binary format to its reader."""

import faulthandler
import json
import os
from collections.abc import Sequence

import pyarrow as pa

from ...support import limits
from ...support.errors import Choice, IDATLabError, Undecided
from ...support.process import serve_bytes
from ..options import TableLocation
from . import format_names
from .compressed import check_unpacked
from .sheet import Sheet, typed_sheet

_STANDARD_OUTPUT = 1
_STANDARD_ERROR = 2


def _read(data: bytes, file_format: str, location: TableLocation, keep_rows: bool, catalog: bytes) -> Sheet:
    """Read a file of this format. Each library is imported only when a file needs it."""
    if file_format == format_names.WORKBOOK:
        from .workbooks import read_workbook

        return read_workbook(data, location, keep_rows)
    if file_format == format_names.R:
        from .r.tables import read_r

        return read_r(data, location.sheet, location.encoding)
    if file_format == format_names.PARQUET:
        return _read_parquet(data, file_format)
    from .stata_spss_sas import read_stata_spss_sas

    return read_stata_spss_sas(data, file_format, location, catalog)


def _read_parquet(data: bytes, file_format: str) -> Sheet:
    """Read a Parquet file, if the size that it declares is within the limits."""
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(data))
    metadata = file.metadata
    limits.check_table(metadata.num_rows, metadata.num_columns)
    row_groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    check_unpacked(sum(group.total_byte_size for group in row_groups))
    table = file.read(use_threads=False)
    table.validate(full=True)
    return typed_sheet(table.column_names, table.columns, file_format)


def _answer(encoded_request: bytes, data: bytes, catalog: bytes) -> Sequence[bytes]:
    """Return a sheet in two parts, or a refusal in one. The refusal is empty if the cause is not known."""
    request = json.loads(encoded_request)
    file_format = request["file_format"]
    # This timer runs outside the interpreter, so it ends a library's endless loop even if the parent has exited.
    faulthandler.dump_traceback_later(request["seconds"], exit=True)
    try:
        location = TableLocation(**request["location"])
        return _read(data, file_format, location, request["keep_rows"], catalog).to_bytes()
    except Undecided as error:
        return _refusal(str(error), error.choices)
    except IDATLabError as error:
        return _refusal(str(error))
    except ImportError as error:
        return _refusal(f"Reading {file_format} needs the package {error.name}. Install IDAT Lab's requirements again.")
    except UnicodeError:
        return _refusal("The file's text is not in the encoding that it claims. Name the right one (--encoding).")
    except (MemoryError, RecursionError):
        return _refusal("The file is too large or too deeply nested to read here. Save the table alone, or as CSV.")
    except pa.ArrowNotImplementedError:
        return _refusal(f"This is {file_format}, but with a feature that cannot be read. Save it as CSV.")
    except BaseException:  # a panic in Rust is not an Exception
        return [b"{}"]
    finally:
        faulthandler.cancel_dump_traceback_later()


def _refusal(message: str, choices: Sequence[Choice] = ()) -> list[bytes]:
    return [json.dumps({"message": message, "choices": choices}).encode()]


def _silence_output() -> None:
    """Discard what a library prints as it fails, which would look like a crash of the app."""
    for stream in (_STANDARD_OUTPUT, _STANDARD_ERROR):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


if __name__ == "__main__":
    serve_bytes(_answer, _silence_output)

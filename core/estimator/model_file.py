"""The container of every model file, whatever the method. docs/formats.md describes it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..support import limits
from ..support.archive import Arrays, damaged, pack, unpack
from ..support.errors import IDATLabError
from ..support.files import Source, read_bytes
from ..support.text import quote, size_label
from ..support.version import __version__

FORMAT_VERSION = 2
# The names, in a header, of the methods that smooth points. Those for cohorts are in the registry.
LOCAL_POLYNOMIAL = "local-polynomial"
IN_CONTEXT = "in-context"


def pack_model(header: dict[str, Any], arrays: Arrays) -> bytes:
    """The content of a model file. One too large to be opened again is refused."""
    content = pack("model", FORMAT_VERSION, header | {"saved_by": __version__}, arrays)
    if len(content) > limits.FILE_BYTES:
        raise IDATLabError(
            f"This model takes {size_label(len(content))}, and a file over {size_label(limits.FILE_BYTES)} could "
            "not be opened again. Use a smaller model."
        )
    return content


def open_model_file(source: Source) -> tuple[dict[str, Any], Arrays]:
    """A model file's header and arrays."""
    return unpack(read_bytes(source), "model", FORMAT_VERSION, limits.FILE_BYTES)


@contextmanager
def reading_model(header: dict[str, Any]) -> Iterator[None]:
    """A context for rebuilding a model, which turns any error into "upgrade" for a newer file, or else "damaged"."""
    try:
        yield
    except Exception as error:
        saved_by = str(header.get("saved_by"))
        if _version_numbers(saved_by) > _version_numbers(__version__):
            raise IDATLabError(
                f"This model was saved by IDAT Lab {quote(saved_by)}, and version {__version__} cannot open it. "
                "Upgrade IDAT Lab."
            ) from error
        if isinstance(error, IDATLabError):
            raise
        raise damaged("model") from error


def _version_numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall("[0-9]{1,9}", version)]

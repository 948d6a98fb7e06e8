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

FORMAT_VERSION = 1
LOCAL_POLYNOMIAL, IN_CONTEXT = "local-polynomial", "in-context"
"""The methods that smooth points. The others are in the registry."""


def pack_model(header: dict[str, Any], arrays: Arrays) -> bytes:
    content = pack("model", FORMAT_VERSION, header | {"saved_by": __version__}, arrays)
    if len(content) > limits.FILE_BYTES:
        raise IDATLabError(
            f"This model takes {size_label(len(content))}, and a file over {size_label(limits.FILE_BYTES)} could "
            "not be opened again. Use a smaller model."
        )
    return content


def open_model_file(source: Source) -> tuple[dict[str, Any], Arrays]:
    return unpack(read_bytes(source), "model", FORMAT_VERSION, limits.FILE_BYTES)


@contextmanager
def reading_model(header: dict[str, Any]) -> Iterator[None]:
    """Whatever goes wrong in rebuilding a model, the file is damaged, or needs something that this version lacks."""
    try:
        yield
    except Exception as error:
        if _numbers(saved_by := str(header.get("saved_by"))) > _numbers(__version__):
            raise IDATLabError(
                f"This model was saved by IDAT Lab {quote(saved_by)}, and version {__version__} cannot open it. "
                "Upgrade IDAT Lab."
            ) from error
        if isinstance(error, IDATLabError):
            raise
        raise damaged("model") from error


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall("[0-9]{1,9}", version)]

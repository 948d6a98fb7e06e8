"""Opening a model file, whatever the method. docs/formats.md describes it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .. import limits
from ..archive import Arrays, damaged, unpack
from ..errors import IDATLabError
from ..files import Source, read_bytes

FORMAT_VERSION = 1


def open_model_file(source: Source) -> tuple[dict[str, Any], Arrays]:
    return unpack(read_bytes(source), "model", FORMAT_VERSION, limits.FILE_BYTES)


@contextmanager
def reading_model() -> Iterator[None]:
    """Whatever goes wrong in rebuilding a model from its header and arrays, the file is at fault."""
    try:
        yield
    except IDATLabError:
        raise
    except Exception as error:
        raise damaged("model") from error


def plain(value: Any) -> Any:
    """A value that JSON can hold. A random generator cannot be stored, and becomes None."""
    if isinstance(value, np.random.RandomState):
        return None
    return value.item() if isinstance(value, np.generic) else value

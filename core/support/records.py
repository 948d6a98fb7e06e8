"""Rebuilding a dataclass from a file's JSON, which may hold anything."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from .errors import IDATLabError

Record = TypeVar("Record")
_adapter: Callable[[Any], TypeAdapter] = cache(TypeAdapter)


def from_json(record_type: type[Record], content: Any) -> Record:
    """The dataclass rebuilt from this content, with its nested parts. It is the inverse of ``dataclasses.asdict``.

    Raises a ``ValueError`` if a field is unknown, cannot be read as its type, or is missing and has no default.
    Where the dataclass's own check refuses a value, the error is that check's ``IDATLabError``.
    """
    try:
        return _adapter(record_type).validate_python(content, extra="forbid")
    except ValidationError as error:
        cause = error.errors()[0].get("ctx", {}).get("error")
        if isinstance(cause, IDATLabError):
            raise cause from None
        raise

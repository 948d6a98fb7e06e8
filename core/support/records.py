"""Rebuilding a dataclass from a file's JSON, which may hold anything."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

Record = TypeVar("Record")
_adapter: Callable[[Any], TypeAdapter] = cache(TypeAdapter)


def from_json(record_type: type[Record], content: Any) -> Record:
    """The dataclass that ``dataclasses.asdict`` made this content from, with its nested parts.

    Raises pydantic's ``ValidationError``, a ``ValueError``, if a field is missing, unknown or of another type.
    """
    return _adapter(record_type).validate_python(content, extra="forbid")

"""Rebuilding a dataclass from a file, which may hold anything."""

from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")


def checked(kind: type[T], content: dict[str, Any]) -> T:
    """Raises TypeError unless every field has its annotated type."""
    hints = get_type_hints(kind)
    for name, value in content.items():
        if name in hints and not _is_a(value, hints[name]):
            raise TypeError(f"{kind.__name__}.{name} cannot be {value!r}")
    return kind(**content)


def _is_a(value: Any, hint: Any) -> bool:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind is UnionType:
        return any(_is_a(value, part) for part in parts)
    allowed: Any = int | float if kind is float else kind
    if not isinstance(value, allowed):
        return False
    if kind is dict:
        return all(_is_a(item, parts[1]) for item in value.values())
    if kind is tuple and parts[-1] is not ...:
        return len(value) == len(parts) and all(map(_is_a, value, parts))
    return not parts or all(_is_a(item, parts[0]) for item in value)

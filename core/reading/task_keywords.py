"""A task from the keywords of ``read_cohort``, which are also the command line's flags."""

from collections.abc import Mapping
from typing import Any

from ..cohort.labels import plain_label
from ..cohort.recipe import OUTCOME_RULES, TIME_CONVERSIONS, Task, Window
from ..support.errors import IDATLabError, Range, check_choice, flag_of
from ..support.text import joined, quote
from .options import as_pairs, as_tuple

CONVERSION_NAMES = {conversion: conversion.replace(" ", "-") for conversion in TIME_CONVERSIONS}
"""Each conversion of time, as a keyword or a flag spells it."""
_LATER_RULES = [rule for rule in OUTCOME_RULES if rule != "column"]
_RULES_THAT_USE = {
    "of": _LATER_RULES,
    "later": _LATER_RULES,
    "threshold": ["below", "above"],
    "event": ["event"],
    "follow_up": ["event"],
}
_NUMBERS = Range(-1e300, 1e300)


def task_of(keywords: Mapping[str, Any]) -> Task:
    """The task that these keywords define. One that would have no effect is refused, since it is probably a slip."""
    rule = keywords["rule"] or "column"
    check_choice("The outcome's rule", rule, OUTCOME_RULES)
    if rule != "column" and keywords["outcome"]:
        raise IDATLabError("The outcome is defined twice. Name its column (--outcome) or its rule (--rule), not both.")
    for name, rules in _RULES_THAT_USE.items():
        if as_tuple(keywords[name]) and rule not in rules:
            raise IDATLabError(f"{flag_of(name)} belongs to the rule {joined(rules, 'or')}. Give that rule (--rule).")

    threshold = keywords["threshold"]
    if threshold is not None:
        _NUMBERS.check("The threshold", threshold)
    return Task(
        only=_as_group(keywords["only"]),
        time_conversion=_as_conversion(keywords["convert"]),
        window=_as_window(keywords["inputs"], "inputs"),
        log_inputs=as_names(keywords["log"]),
        rule=rule,
        variable=_as_name(keywords["of"]),
        later=_as_window(keywords["later"], "later"),
        threshold=None if threshold is None else float(threshold),
        follow_up=_as_name(keywords["follow_up"]),
        events=tuple(plain_label(event) for event in as_names(keywords["event"])),
        log_outcome=bool(keywords["log_outcome"]),
        regression=bool(keywords["regression"]),
    )


def as_names(given: Any) -> tuple[str, ...]:
    """The names of one column or several, as text, since a data frame's columns may be numbered."""
    return tuple(str(name) for name in as_tuple(given))


def _as_name(given: Any) -> str | None:
    return None if given is None else str(given)


def _as_group(only: Any) -> tuple[str, str] | None:
    """The column and the value of the rows to keep, or None to keep all."""
    pairs = as_pairs(only)
    if not pairs:
        return None
    column, value = pairs[0]
    if len(pairs) > 1 or not column:
        raise IDATLabError("Name one column and one of its values to keep, such as sex=female (--only).")
    return column, value


def _as_conversion(given: str | None) -> str | None:
    if given is None:
        return None
    name = str(given).replace(" ", "-")
    check_choice("The time conversion", name, CONVERSION_NAMES.values())
    return name.replace("-", " ")


def _as_window(given: Any, option: str) -> Window | None:
    """A window from ``"0:2.5"`` or ``(0, 2.5)``."""
    if given is None:
        return None
    try:
        start, end = map(float, given.split(":") if isinstance(given, str) else given)
    except (TypeError, ValueError):
        raise IDATLabError(
            f"{quote(given)} is not a window. Give its start and its end, such as 0:2.5 ({flag_of(option)})."
        ) from None
    _NUMBERS.check("A window's start", start)
    _NUMBERS.check("A window's end", end)
    return start, end

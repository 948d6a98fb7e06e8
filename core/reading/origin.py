"""Where a cohort came from: the user's file, and the keywords with which ``read_cohort`` makes the cohort of it.

The Data page builds a cohort from its controls. Its origin says the same as a command, and lets a run's script start
from the original file.
"""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..cohort.conventions import NO_TIME, Pairs
from ..cohort.recipe import Recipe
from ..support.errors import flag_of
from ..support.shell import shell_command
from ..support.text import number_label, parse_value
from .assembly.cohort_builder import SubjectCount
from .option_table import CELLS, OPTIONS, SUBJECTS
from .reader import Reading
from .task_keywords import CONVERSION_NAMES

Keywords = dict[str, Any]
"""Keywords of ``read_cohort``, with values that JSON can hold. A window is a list of its two ends."""
WINDOWS = ("inputs", "later")
_DIGEST_LENGTH = 16


def digest_of(content: bytes) -> str:
    """A short hash of a file's content."""
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


@dataclass(frozen=True)
class Origin:
    """A cohort's file, how it was read, and how many subjects each step kept."""

    file: str
    keywords: Keywords
    """Any second file is ``join``, by its name."""
    counts: list[SubjectCount]
    digests: dict[str, str] = field(default_factory=dict)
    """The ``digest_of`` the file and of any second file, by name."""
    example: str | None = None
    """The key of a real example. Its table comes from a package, and ``file`` is the name of its download."""

    def apart_from(self, digests: Mapping[str, str], prefix: str) -> "Origin":
        """This origin, with a prefix on each of its files' names that ``digests`` has for other content."""
        names = {name: free_name(name, digest, digests, prefix) for name, digest in self.digests.items()}
        keywords = dict(self.keywords)
        if "join" in keywords:
            keywords["join"] = names[keywords["join"]]
        renamed = {names[name]: digest for name, digest in self.digests.items()}
        return replace(self, file=names[self.file], keywords=keywords, digests=renamed)


def free_name(name: str, digest: str, digests: Mapping[str, str], prefix: str) -> str:
    """The name of a file with this digest, prefixed if ``digests`` has that name for another. They share a folder."""
    while digests.get(name, digest) != digest:
        name = prefix + name
    return name


def keywords_of(recipe: Recipe, reading: Reading) -> Keywords:
    """The keywords that give this recipe and these reading options, but for ``join`` and those at their default."""
    columns = recipe.columns
    task = recipe.task
    keywords = {
        "id": columns.id,
        "time": columns.time,
        "value": columns.values,
        "outcome": columns.outcome,
        "covariate": columns.covariates,
        "grouping": columns.groupings,
        "categorical": columns.categorical,
        "wide": columns.wide,
        "origin": columns.origin,
        "measured": columns.measured,
        "imputed": columns.imputed,
        "only": [task.only] if task.only else [],
        "convert": CONVERSION_NAMES.get(task.time_conversion or ""),
        "inputs": task.window,
        "log": task.log_inputs,
        "rule": None if task.rule == "column" else task.rule,
        "of": task.variable,
        "event": task.events,
        "follow_up": task.follow_up,
        "later": task.later,
        "threshold": task.threshold,
        "log_outcome": task.log_outcome,
        "regression": task.regression,
        "positive": task.positive,
    }
    held = vars(reading) | vars(reading.location) | vars(reading.conventions) | {"join": None}
    keywords |= {name: held[option.field] for name, option in (CELLS | SUBJECTS).items()}
    return {name: _plain(name, value) for name, value in keywords.items() if _is_set(value)}


def _is_set(value: Any) -> bool:
    """A threshold of 0 is set, though it is false."""
    return value is not None and value is not False and value not in ((), [])


def _plain(name: str, value: Any) -> Any:
    if name == "time_of":
        return {label: parse_value(time) for label, time in value}
    if OPTIONS[name].takes_pairs:
        return _by_name(value)
    return list(value) if isinstance(value, tuple) else value


def _by_name(pairs: Pairs) -> dict[str, list[str]] | list[str]:
    """The items under each name, or a plain list of them if none has a name."""
    items: dict[str, list[str]] = {}
    for name, item in pairs:
        items.setdefault(name, []).append(item)
    return items[""] if list(items) == [""] else items


def command_line(command: str, file: str | None, keywords: Mapping[str, Any]) -> str:
    """The ``idatlab`` command with these keywords as its flags, quoted for the user's shell."""
    words = ["idatlab", command]
    if file is not None:
        words.append(f"./{file}" if file.startswith("-") else file)
    for name, value in keywords.items():
        if value is True:
            words.append(flag_of(name))
            continue
        for text in _flag_values(name, value):
            words += [flag_of(name), text]
    return shell_command(words)


def names_that_flags_cannot_spell(keywords: Mapping[str, Any]) -> list[str]:
    """The columns whose name would end early in a flag of the form NAME=VALUE."""
    by_name = [value for option, value in keywords.items() if isinstance(value, dict) and option != "time_of"]
    return [name for items in by_name for name in items if "=" in name]


def _flag_values(name: str, value: Any) -> Iterator[str]:
    """The text that follows the flag, each time that it is given."""
    if name in WINDOWS:
        yield ":".join(map(number_label, value))
    elif name == "time_of":
        yield from (f"{label}={NO_TIME if time is None else time}" for label, time in value.items())
    elif isinstance(value, dict):
        for key, items in value.items():
            yield from (f"{key}={item}" if key else item for item in items)
    elif isinstance(value, list):
        yield from map(str, value)
    else:
        yield str(value)


def python_call(function: str, /, *variables: str, **keywords: Any) -> str:
    """The source of a call, one argument a line. Keywords that are None or empty are left to their defaults."""
    arguments = list(variables)
    for name, value in keywords.items():
        if value not in (None, {}, []):
            arguments.append(f"{name}={tuple(value) if name in WINDOWS else value!r}")
    lines = "".join(f"    {argument},\n" for argument in arguments)
    return f"{function}(\n{lines})"

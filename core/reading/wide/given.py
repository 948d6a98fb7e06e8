"""The headers that the user has given a time with ``time_of``, and the variables that they belong to.

A label is a whole header, or a part of one. Where it is a part, the variable is the rest: ``bmi`` for ``bmi_pre`` with
the label ``pre``. Where it is the whole, the variable is a part that the header shares with one at another time.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from ...support.text import NUMBER, folded, number_label
from ..cells.time_labels import given_times, label_key
from ..cells.time_words import ARM
from ..cells.wide_headers import NO_STEM, Header, by_stem, names_in_a_series, root_of, split_inside
from ..table import Table

JOINT = re.compile(r"[\s_.-]+|(?<=[a-z])(?=[A-Z])")
"""A place at which a header can be cut in two."""


class Given(NamedTuple):
    """The time that a header was given."""

    time: float
    """It is NaN if the header is to be left out."""
    key: str
    """The ``label_key`` of the label under which it was given."""
    is_whole: bool = False
    """Whether that label is the whole header."""
    rest: str = ""
    """The header without that label, if the label is a word such as ``pre``."""


def parts_of(name: str) -> list[tuple[str, str]]:
    """Every way to cut a header into a possible stem and the rest: first the longest beginnings, then the endings."""
    cuts = [(name[: joint.start()], name[joint.end() :]) for joint in JOINT.finditer(name)]
    cuts = [(start, end) for start, end in cuts if start and end]
    return [*reversed(cuts), *((end, start) for start, end in cuts)]


def given_headers(table: Table, numbered: dict[str, Header], wanted: Collection[str]) -> dict[str, Given]:
    """The headers that were given a time: by their whole name, or else by their number or a word in them."""
    time_of_key = given_times(table.conventions)
    if not time_of_key:
        return {}
    in_a_series = names_in_a_series(numbered)
    # The label bmi stands for the column bmi, and is no part of bmi_final.
    no_parts = {label_key(name) for name in (*table.names, *wanted, *(root_of(stem)[0] for stem in wanted))}

    given = {}
    for column in table.columns:
        name = column.name
        plain_name = re.sub(ARM, "", name)
        matches = [Given(np.nan, label_key(label), is_whole=True) for label in (column.cells.name, name, plain_name)]
        if name in numbered:
            matches += [Given(np.nan, label_key(label)) for label in _labels_of_number(name, numbered[name].number)]
        if name not in in_a_series:  # the 4 of cd4_pre is no time
            cuts = sorted(parts_of(name) + parts_of(plain_name), key=lambda cut: len(cut[0]))
            words = [Given(np.nan, label_key(label), rest=re.sub(ARM, "", rest)) for rest, label in cuts]
            matches += [word for word in words if word.key not in no_parts and not re.fullmatch(NUMBER, word.key)]
        match = next((match for match in matches if match.key in time_of_key), None)
        if match is not None:
            given[name] = match._replace(time=time_of_key[match.key])
    return given


def _labels_of_number(name: str, number: float) -> list[str]:
    """The parts of a header that hold its number, such as ``month_3``, the longest first, and that number."""
    plain_name = re.sub(ARM, "", name)
    parts = {part for _, part in parts_of(name) + parts_of(plain_name)} | set(JOINT.split(plain_name))
    written = number_label(number)
    has_number = re.compile(rf"(?<![\d.])0*{re.escape(written)}(?!\.?\d)").search
    return [*sorted((part for part in parts if has_number(part)), key=lambda part: (-len(part), part)), written]


def with_given(numbered: dict[str, Header], given: dict[str, Given], wanted: Collection[str]) -> dict[str, Header]:
    """The parts of the headers that have a number or were given a time. The number is NaN if there is none."""
    stem_of_root = {folded(root_of(header.stem)[0]): header.stem for header in numbered.values()}
    stem_of_root |= {folded(header.stem): header.stem for header in numbered.values()}
    headers = {name: header for name, header in numbered.items() if name not in given}
    whole = {}
    for name, match in given.items():
        if np.isnan(match.time):
            continue
        if match.is_whole:
            whole[name] = match.time
        elif match.rest:
            headers[name] = Header(stem_of_root.get(folded(match.rest), match.rest), np.nan)
        else:
            headers[name] = numbered[name]

    times = {name: given[name].time if name in given else header.number for name, header in headers.items()} | whole
    possible_stems = {name: _possible_stems(name, numbered, stem_of_root) for name in whole}
    for name, stem in _shared_stems(possible_stems, headers, times, wanted).items():
        headers[name] = numbered.get(name, Header("", np.nan))._replace(stem=stem)
    headers |= _under_named_stems(possible_stems, headers, times, wanted)
    lone = {name: time for name, time in whole.items() if name not in headers}
    headers |= _adopted(lone, headers, numbered, wanted)
    return headers | _in_one_unit(headers, whole, wanted)


def _shared_stems(
    possible_stems: dict[str, list[str]], others: dict[str, Header], times: dict[str, float], wanted: Collection[str]
) -> dict[str, str]:
    """For each header that has one, the first of its possible stems that is named, or would have two times."""
    times_by_stem = defaultdict(set)
    for name, header in others.items():
        times_by_stem[folded(header.stem)].add(times[name])
    for name, stems in possible_stems.items():
        for stem in stems:
            times_by_stem[folded(stem)].add(times[name])

    stem_of_name = {}
    for name, stems in possible_stems.items():
        shared = [stem for stem in stems if stem.casefold() in wanted or len(times_by_stem[folded(stem)]) > 1]
        if shared:
            stem_of_name[name] = shared[0]
    return stem_of_name


def _under_named_stems(
    possible_stems: dict[str, list[str]], headers: dict[str, Header], times: dict[str, float], wanted: Collection[str]
) -> dict[str, Header]:
    """The headers such as ``w_neg2`` that leave a stem of their own for a named one, which lacks their time.

    A stem with just the named one's numbers, as ``sbp_sd`` may have those of ``sbp``, is another variable.
    """
    groups = by_stem(headers)
    numbers = {stem: {header.number for header in of_stem.values()} for stem, of_stem in groups.items()}
    taken = {(header.stem, times[name]) for name, header in headers.items()}
    moved = {}
    for name, stems in possible_stems.items():
        named = next((stem for stem in stems if stem.casefold() in wanted), None)
        if named is None or name not in headers or (named, times[name]) in taken:
            continue
        if numbers[headers[name].stem] != numbers.get(named):
            moved[name] = headers[name]._replace(stem=named)
    return moved


def _possible_stems(name: str, numbered: dict[str, Header], stem_of_root: dict[str, str]) -> list[str]:
    """The stems that a header could have, with the likeliest first."""
    own = [header.stem for header in (numbered.get(name), split_inside(name)) if header]
    plain_name = re.sub(ARM, "", name)
    parts = [plain_name, *(stem for stem, _ in parts_of(plain_name))]
    words = [part for part in parts if re.search(r"[^\W\d_]", part)]
    return [*own, *(stem_of_root.get(folded(word), word) for word in words)] or [name]


def _adopted(
    lone: dict[str, float], others: dict[str, Header], numbered: dict[str, Header], wanted: Collection[str]
) -> dict[str, Header]:
    """The parts of the headers that share no stem with another, such as ``Screening`` beside ``Week 4``.

    They name only a visit. So they join the headers that name no variable either, or else the only series. Two of
    them at one time must be different variables, and stay apart.
    """
    groups = by_stem(others)
    series = [stem for stem, headers in groups.items() if len(headers) > 1]
    nameless = [stem for stem in (*groups, *sorted(wanted)) if root_of(stem)[0] == NO_STEM]
    n_at_time = Counter(lone.values())
    adopted = {}
    for name, time in lone.items():
        stem = name
        if n_at_time[time] == 1 and (nameless or not series):
            stem = nameless[0] if nameless else NO_STEM
        elif n_at_time[time] == 1 and len(series) == 1 and not parts_of(name):
            stem = series[0]
        adopted[name] = numbered.get(name, Header("", np.nan))._replace(stem=stem)
    return adopted


def _in_one_unit(headers: dict[str, Header], whole: Collection[str], wanted: Collection[str]) -> dict[str, Header]:
    """The headers of stems such as ``bmi_w`` and ``bmi_m`` as one variable's, once one is given a time by name."""
    merged: dict[str, Header] = {}
    for stems, under_root in in_several_units(headers):
        if any(name in whole for name in under_root) and not any(stem.casefold() in wanted for stem in stems):
            merged |= under_root
    return merged


def in_several_units(headers: dict[str, Header]) -> Iterable[tuple[list[str], dict[str, Header]]]:
    """Each set of stems that differ only in a word for time, with their headers under the root and in that unit.

    Stems with just the same numbers, such as ``sbp_m`` and ``sbp_d`` at 1 and 2, are different variables.
    """
    groups = by_stem(headers)
    stems_by_root = defaultdict(list)
    for stem in groups:
        root, word = root_of(stem)
        if word:
            stems_by_root[root].append(stem)
    for root, stems in stems_by_root.items():
        numbers = {frozenset(header.number for header in groups[stem].values()) for stem in stems}
        if len(numbers) > 1:
            of_root = {name: header for stem in stems for name, header in groups[stem].items()}
            yield (
                stems,
                {name: header._replace(stem=root, unit=root_of(header.stem)[1]) for name, header in of_root.items()},
            )

"""The numbers in the headers of a wide table, which has one row a subject.

A header such as ``bmi_12m`` has a *stem* (bmi), a number (12) and perhaps a unit (m). The number usually ends the
header, but may also stand inside it, as in ``t1_bmi``. Which reading is meant can depend on the other headers, so
``split_headers`` takes them all. ``wide.series`` turns its numbers into times.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from .time_words import ARM, TIME_WORDS, UNIT_OF_WORD, VISIT_WORDS

_SEPARATORS = " _.-|"
NO_STEM = "value"
"""The stem of a header that holds nothing but its time."""

_VISIT_WORD = "|".join(VISIT_WORDS)
_UNIT_WORD = "|".join(UNIT_OF_WORD)
_UNITS_BUT_WAVE = UNIT_OF_WORD.keys() - {"w"}
_SPELLED_UNIT = "|".join(f"{word}s?" for word in UNIT_OF_WORD if len(word) > 1)

_NUMBER_LAST = re.compile(
    r"(?P<stem>.*?)[\s_.-]*?"
    # A hyphen is a minus sign only at the start or after another separator: day_-7, but bmi-7.
    r"(?P<time>(?:(?<![^\s_.-])-)?\d+(?:[.,]\d+)?)"
    r"(?P<unit>[\s_]*[^\W\d_]*)"  # letters only
)
# R's reshape writes cd4.12 for cd4 at 12, which ``_NUMBER_LAST`` takes for cd at 4.12.
_STEM_ENDS_IN_DIGIT = re.compile(r"(?P<stem>.*[^\W\d_][1-9]\d*)\.(?P<time>-?\d+(?:\.\d+)?)(?P<unit>)")
_MARKED_NUMBERS = (
    re.compile(rf"(?<![^\s_.-])(?P<word>{_VISIT_WORD})s?[\s_]?(?P<time>\d+(?:\.\d+)?)", re.IGNORECASE),  # t1, week 4
    re.compile(rf"(?<![^\s_.-])(?P<time>\d+(?:\.\d+)?)[\s_]?(?P<word>{_UNIT_WORD})s?(?=[\s_.-])", re.IGNORECASE),  # 3m
)
_REPEAT = re.compile(r"[\s_.-]*(?:a|array|r|rep|repeat|replicate|reading|trial)[\s_]?\d+", re.IGNORECASE)
_LATER_TIME = re.compile(rf"(?:.*[\s_.-])?(?:(?:{_VISIT_WORD})s?[\s_]?)?\d+[^\W\d_]*", re.IGNORECASE)
"""The rest of a header, if it ends in a number that is marked as a time or stands alone."""
_UK_BIOBANK = re.compile(r"(?P<stem>(?:f\.|X|n_|.+_f)\d\d+|\d\d+(?=-))[-._](?P<time>\d)[._]\d+")
"""A field, its instance (the visit) and its array index (the repeat), as in ``f.4080.0.1`` and ``4080-0.1``."""
_WORD_BEFORE_NUMBER = re.compile(rf"(?:^|[\s_.-]+)(?P<word>{_VISIT_WORD})s?$", re.IGNORECASE)


class Header(NamedTuple):
    """The parts of a column's name that holds a number, such as ``bmi_12m``."""

    stem: str
    """The name of the variable, such as ``bmi``."""
    number: float
    separator: str = ""
    """The characters between the stem and the number."""
    unit: str = ""
    """The letters that go with the number, in lower case and the singular."""
    may_repeat: bool = False
    """Whether the name shows that other columns can hold the same variable at the same time."""


def split_headers(names: Sequence[str], wanted: Collection[str]) -> dict[str, Header]:
    """The parts of each name that holds a number. ``wanted`` are stems, in lower case, that the user has named."""
    plain_names = _without_arms(names)
    distinct = list(dict.fromkeys(plain_names.values()))
    headers = {match.string: _as_header(match) for match in _split_together(distinct, wanted)}
    headers |= _with_a_word_for_the_variable(headers)
    headers |= _with_the_number_inside(distinct, headers, wanted)
    headers |= _with_lost_minus_signs(headers)

    not_found = set(wanted) - {header.stem.casefold() for header in headers.values()}
    by_name = {}
    for name, plain_name in plain_names.items():
        if plain_name in headers:
            header = _under_wanted_root(headers[plain_name], wanted, not_found)
            by_name[name] = header if name == plain_name else header._replace(may_repeat=True)  # once in each arm
    return by_name


def _without_arms(names: Sequence[str]) -> dict[str, str]:
    """Each name without REDCap's arm. In a table of ``sbp_arm_1`` and ``sbp_arm_2`` alone, that number is the time."""
    plain_names = {name: re.sub(ARM, "", name) for name in names}
    if any(plain != name and re.search(r"\d", plain) for name, plain in plain_names.items()):
        return plain_names
    return {name: name for name in names}


def _split_together(names: Iterable[str], wanted: Collection[str]) -> list[re.Match[str]]:
    """Split the names that end in a number, with the others as a guide to those such as cd4.12.

    The name cd4.12 is read as cd4 at time 12, unless cd is a known stem and cd4 is not ``wanted``. A stem is known if
    another header shows it (as wt1 does for wt1.5), if it is ``wanted``, or if it is a word for time.
    """
    matches = [match for match in map(_NUMBER_LAST.fullmatch, names) if match]
    certain_stems = {match["stem"] for match in matches if not _STEM_ENDS_IN_DIGIT.fullmatch(match.string)}
    known_stems = {*wanted, *TIME_WORDS, "x"}  # R puts an X before a name that starts with a digit

    def likelier(match: re.Match[str]) -> re.Match[str]:
        with_digit = _STEM_ENDS_IN_DIGIT.fullmatch(match.string)
        if with_digit is None:
            return match
        if with_digit["stem"].casefold() in wanted:
            return with_digit
        if match["stem"] in certain_stems or match["stem"].casefold() in known_stems:
            return match
        return with_digit

    return [likelier(match) for match in matches]


def _as_header(match: re.Match[str]) -> Header:
    return Header(
        stem=match["stem"] or NO_STEM,
        number=float(match["time"].replace(",", ".")),
        separator=match.string[match.end("stem") : match.start("time")],
        unit=match["unit"].strip(" _").casefold().removesuffix("s"),
    )


def _with_a_word_for_the_variable(headers: dict[str, Header]) -> dict[str, Header]:
    """The headers whose last word is no unit, but tells them from another at their time: ``bp_1_sys``, ``bmi_6_z``."""
    renamed = {}
    for stem, of_stem in by_stem(headers).items():
        root, mark = root_of(stem)
        n_with_number = Counter(header.number for header in of_stem.values())
        words = {header.unit for header in of_stem.values() if n_with_number[header.number] > 1}
        if root == NO_STEM or len(stem) == 1 or all(word in UNIT_OF_WORD for word in words):
            continue
        for name, header in of_stem.items():
            word = re.search(r"\d[\s_]+(\D+)$", name)
            if word and header.unit in words:
                renamed[name] = header._replace(stem=f"{root}_{word[1]}", unit=mark)
    return renamed


def split_inside(name: str) -> Header | None:
    """The parts of a name whose time comes before a variable or a repeat, as in ``t1_bmi`` and ``sbp_i0_a1``."""
    field = _UK_BIOBANK.fullmatch(name)
    if field:
        return Header(field["stem"], float(field["time"]), may_repeat=True)
    for pattern in _MARKED_NUMBERS:
        match = pattern.search(name)
        if match is None:
            continue
        before = name[: match.start()].strip(_SEPARATORS)
        after = name[match.end() :].strip(_SEPARATORS)
        timed = Header(before, float(match["time"]), unit=match["word"].casefold())
        if before and _REPEAT.fullmatch(after):
            return timed._replace(may_repeat=True)
        is_variable = re.search(r"[^\W\d_]", after) and not re.fullmatch(_SPELLED_UNIT, after, re.IGNORECASE)
        is_unit = name[match.end() :].casefold() in UNIT_OF_WORD  # the m of dose_y_1m
        if is_variable and not is_unit and not _LATER_TIME.fullmatch(after):
            return timed._replace(stem=f"{before}_{after}" if before else after)
    return None


def _with_the_number_inside(names: list[str], last: dict[str, Header], wanted: Collection[str]) -> dict[str, Header]:
    """The names whose time is inside them, and not their ``last`` number, with their parts.

    The last number stays the time where it gives a series, unless it counts repeats. Beside such a series, a number
    inside counts only if it numbers the same visits, unlike the 1 of ``glucose_1h_mean``. But if one name needs a
    mark such as the t of ``t1_bmi``, that mark holds for all.
    """
    inside = {name: header for name in names if (header := split_inside(name))}
    in_a_series = names_in_a_series(last)
    other_stems = {header.stem for name, header in last.items() if name not in inside}
    other_times = {last[name].number for name in in_a_series}
    inside = {name: header for name, header in inside.items() if header.stem not in other_stems}

    needed_marks = set()
    for stem, headers in by_stem(inside).items():
        varies = len({(header.number, header.unit) for header in headers.values()}) > 1
        for name, header in headers.items():
            numbers_the_visits = header.number in other_times and header.unit not in _UNITS_BUT_WAVE
            is_unexplained = name not in in_a_series and (not other_times or numbers_the_visits)
            if stem.casefold() in wanted or (varies and (header.may_repeat or is_unexplained)):
                needed_marks.add(header.unit)

    chosen = {}
    for name, header in inside.items():
        other_stem = last[name].stem if name in last else header.stem
        is_other_wanted = other_stem != header.stem and other_stem.casefold() in wanted
        if header.unit in needed_marks and not is_other_wanted:
            chosen[name] = header
    return chosen


def names_in_a_series(headers: dict[str, Header]) -> set[str]:
    """The names of the headers whose stem is a series."""
    return {name for of_stem in by_stem(headers).values() if _is_series(of_stem) for name in of_stem}


def _is_series(headers: dict[str, Header]) -> bool:
    """Whether two or more headers each have a number of their own, in one unit."""
    numbers = {header.number for header in headers.values()}
    units = {header.unit for header in headers.values() if header.unit}
    return 1 < len(numbers) == len(headers) and len(units) <= 1


def with_possible_minus(of_stem: dict[str, Header]) -> list[str]:
    """A stem's headers that have a point or hyphen more before the number than the others, as ``day-7`` has."""
    plain = min((header.separator for header in of_stem.values()), key=len)
    has_zero = any(header.number == 0 for header in of_stem.values())
    if next(iter(of_stem.values())).stem == "X" and not has_zero:  # R writes X6 for 6, and X.6 for -6
        plain = ""
    return [name for name, header in of_stem.items() if header.separator in (f"{plain}.", f"{plain}-")]


def _with_lost_minus_signs(headers: dict[str, Header]) -> dict[str, Header]:
    """The headers whose minus sign looks like a separator, as in R's ``X.6, X.3, X0`` and in ``day-7, day0``.

    R's are known by their form. Others must put the headers in order when they are negative, and not otherwise.
    """
    negative: dict[str, Header] = {}
    for stem, of_stem in by_stem(headers).items():
        signed = [name for name in with_possible_minus(of_stem) if of_stem[name].number > 0]
        as_written = [header.number for header in of_stem.values()]
        with_signs = [-header.number if name in signed else header.number for name, header in of_stem.items()]
        is_from_r = stem == "X" and any(header.separator == "" for header in of_stem.values())
        if is_from_r or (_rises(with_signs) and not _rises(as_written)):
            negative |= {name: of_stem[name]._replace(number=-of_stem[name].number) for name in signed}
    return negative


def _rises(numbers: list[float]) -> bool:
    return numbers == sorted(set(numbers))


def _under_wanted_root(header: Header, wanted: Collection[str], not_found: Collection[str]) -> Header:
    """The header of ``bmi_m6`` with the stem ``bmi``, if the user has named that, and no header has it as its stem."""
    root, word = root_of(header.stem)
    if root.casefold() in not_found and header.stem.casefold() not in wanted:
        return header._replace(stem=root, unit=word or header.unit)
    return header


def root_of(stem: str) -> tuple[str, str]:
    """A stem without the word that marks its numbers, and that word: ``bmi`` and ``m`` for ``bmi_m``.

    The root is ``NO_STEM`` where the stem names no variable, as with ``week`` and R's ``X``.
    """
    if stem == "X":
        return NO_STEM, ""
    match = _WORD_BEFORE_NUMBER.search(stem)
    is_a_letter_alone = len(stem) == 1 and stem.casefold() not in TIME_WORDS  # y_0 and y_6 measure y
    if match is None or is_a_letter_alone:
        return stem, ""
    return stem[: match.start()] or NO_STEM, match["word"].casefold()


def by_stem(headers: dict[str, Header]) -> dict[str, dict[str, Header]]:
    """The headers of each stem, in their order."""
    groups: dict[str, dict[str, Header]] = defaultdict(dict)
    for name, header in headers.items():
        groups[header.stem][name] = header
    return dict(groups)


def split_header(name: str) -> Header | None:
    """One name's stem and last number, or None if it ends in no number. cd4.12 is cd4 at 12."""
    match = _STEM_ENDS_IN_DIGIT.fullmatch(name) or _NUMBER_LAST.fullmatch(name)
    return None if match is None else _as_header(match)


def stem_of(name: str) -> str:
    """The stem of a name that ends in a number, and otherwise the whole name."""
    header = split_header(name)
    return name if header is None else header.stem


def names_for(stems: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """The name of time, and those of the variables. In day_0 and day_14 the stem names the time, not a variable."""
    if len(stems) == 1 and stems[0].casefold() in TIME_WORDS:
        return stems[0], (NO_STEM,)
    return "time", stems

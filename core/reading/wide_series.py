"""The variables of a wide table, each as a *series*: its columns by their times.

``wide_headers`` finds the number in a header, which is its proposed time. Here the times that the user gave replace
those, or bring in headers without a number. A baseline such as ``bmi`` beside ``bmi_6`` is *assumed* to be at time 0.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..support.errors import Undecided
from ..support.text import folded, quote
from .cells.time_labels import TimeLabels, given_times, label_key
from .cells.time_words import ARM, BASELINE_WORDS, TIME_WORDS
from .cells.wide_headers import NO_STEM, SEPARATORS, Header, by_stem, root_of, split_headers, split_inside
from .table import Table

Series = dict[float, list[str]]
"""The columns of one stem by time: ``{0: ["bmi_0"], 12: ["bmi_12"]}``. Several at one time are repeats."""

_JOINT = re.compile(r"[\s_.-]+|(?<=[a-z])(?=[A-Z])")
"""A place at which a header can be cut in two."""


def parts_of(name: str) -> list[tuple[str, str]]:
    """Every way to cut a header into a possible stem and the rest: first the longest beginnings, then the endings."""
    cuts = [(name[: joint.start()], name[joint.end() :]) for joint in _JOINT.finditer(name)]
    cuts = [(start, end) for start, end in cuts if start and end]
    return [*reversed(cuts), *((end, start) for start, end in cuts)]


@dataclass(frozen=True, eq=False)
class WideHeaders:
    """A table's headers, read as a variable and a time each."""

    table: Table
    named: tuple[str, ...] = ()
    """The stems that the user has named. They decide where a header can be split in two ways."""

    @cached_property
    def _wanted(self) -> set[str]:
        return {stem.casefold() for stem in self.named}

    @cached_property
    def numbered(self) -> dict[str, Header]:
        """The parts of the headers that hold a number, before any is given a time."""
        return split_headers(self.table.names, self._wanted)

    @cached_property
    def keys(self) -> dict[str, str]:
        """For each header that was given a time, the key of the label under which it was."""
        time_of_key = given_times(self.table.conventions)
        keys = {}
        for column in self.table.columns if time_of_key else ():
            labels = self._labels_in(column.name, as_in_file=column.cells.name)
            matching = [key for key in map(label_key, labels) if key in time_of_key]
            if matching:
                keys[column.name] = matching[0]
        return keys

    def _labels_in(self, name: str, as_in_file: str) -> list[str]:
        """The labels by which a header can be given a time: all of it, a part such as ``t1``, or its number."""
        plain_name = re.sub(ARM, "", name)
        labels = [as_in_file, name, plain_name]
        header = self.numbered.get(name)
        parts = sorted((rest for _, rest in parts_of(name) + parts_of(plain_name)), key=len, reverse=True)
        if header is None:
            return labels + parts
        number = f"{header.number:g}"
        parts += _JOINT.split(plain_name)
        has_number = re.compile(rf"(?<![\d.]){re.escape(number)}(?!\.?\d)").search
        return [*labels, *(part for part in parts if has_number(part) and part != number), number]

    @cached_property
    def given(self) -> dict[str, float]:
        """The time of each header that was given one, or NaN if it is to be left out."""
        time_of_key = given_times(self.table.conventions)
        return {name: time_of_key[key] for name, key in self.keys.items()}

    @cached_property
    def _settled(self) -> dict[str, Header]:
        """The parts of the headers that have a number or were given a time. The number is NaN if there is none."""
        headers = {name: header for name, header in self.numbered.items() if name not in self.given}
        timed = {name: time for name, time in self.given.items() if not np.isnan(time)}
        stems = _StemFinder(self.numbered, timed, self._wanted)
        for name in timed:
            headers[name] = self.numbered.get(name, Header("", np.nan))._replace(stem=stems.find(name))
        return headers | stems.in_other_units(headers)

    @cached_property
    def assumed(self) -> dict[str, Header]:
        """The baselines without a number, such as ``bmi`` or ``bmi_baseline``, of stems that have no time 0.

        A model assumes none in a new file. It remembers those of its training file as given.
        """
        if self.table.columns[0].usual.is_of_a_model:
            return {}
        position_of = {name: position for position, name in enumerate(self.table.names)}
        free_names = [name for name in self.table.names if name not in self._settled and name not in self.given]
        by_words = {_in_words(name): name for name in free_names}
        baselines = {}
        # Of two stems that could claim a baseline, the one with more headers comes later, and gets it.
        for stem, headers in sorted(by_stem(self._settled).items(), key=lambda item: len(item[1])):
            is_separated = any(header.separator or header.unit for header in headers.values())
            has_zero = any(self.given.get(name, header.number) == 0 for name, header in headers.items())
            if has_zero or not (len(headers) > 1 or is_separated or root_of(stem)[1]):  # il is no baseline of il6
                continue
            root = _in_words(root_of(stem)[0])
            spellings = [spelling for word in BASELINE_WORDS for spelling in (f"{root} {word}", f"{word} {root}")]
            if root == NO_STEM:
                spellings += BASELINE_WORDS
            # A bare name after the series is as likely its mean or its last value, and age beside age_2 is no visit.
            is_first = position_of.get(by_words.get(root, ""), np.inf) < min(map(position_of.__getitem__, headers))
            if is_first and (root not in TIME_WORDS or root in self._wanted):
                spellings.append(root)
            name = next((by_words[spelling] for spelling in spellings if spelling in by_words), None)
            if name is not None and self._holds_measurements(name):
                baselines[name] = Header(stem, 0.0)
        return baselines

    def _holds_measurements(self, name: str) -> bool:
        column = self.table.columns[self.table.names.index(name)]
        return column.is_numeric or column.is_dates or column.is_yes_and_no

    @cached_property
    def parts(self) -> dict[str, Header]:
        """The parts of every header that has a time or may have one, in the table's order."""
        headers = self._settled | self.assumed
        return {name: headers[name] for name in self.table.names if name in headers}

    def time_of(self, name: str) -> float:
        """The time that a header in ``parts`` was given, or else its number."""
        return self.given.get(name, self.parts[name].number)

    def labels(self, without: Collection[str | None] = ()) -> dict[str, TimeLabels]:
        """The headers of each stem with their times, apart from the columns in ``without``."""
        available = {name: header for name, header in self.parts.items() if name not in without}
        return {stem: self.as_labels(headers) for stem, headers in by_stem(available).items()}

    def as_labels(self, headers: dict[str, Header]) -> TimeLabels:
        """Some headers as the labels of one variable. A number that two share unexplained is no time of the second."""
        number = np.array([header.number for header in headers.values()])
        is_given = np.array([name in self.given for name in headers])
        seen = set()
        for position, header in enumerate(headers.values()):
            if (header.number, header.unit) in seen and not header.may_repeat and not is_given[position]:
                number[position] = np.nan
            seen.add((header.number, header.unit))

        # A header without a unit is in that of the others.
        units = Counter(header.unit for header in headers.values() if header.unit)
        usual_unit = max(units, key=units.__getitem__, default="")
        forms = ["" if name in self.assumed else f"#{header.unit or usual_unit}" for name, header in headers.items()]
        given = np.array([self.given.get(name, np.nan) for name in headers])
        return TimeLabels(list(headers), number, np.array(forms), is_given, given, weight=np.ones(len(headers)))

    def series(self, without: Collection[str | None] = ()) -> dict[str, Series]:
        """The series of each stem that is named or has two times, apart from the columns in ``without``.

        Headers such as q1a and q1b are no series. That is refused only if the user has named their stem, or has given
        one of them a time.
        """
        all_series = {}
        for stem, labels in self.labels(without).items():
            is_named = stem.casefold() in self._wanted
            if labels.is_unsure.any():
                if is_named or labels.is_given.any():
                    raise self.question(stem, labels)
                continue
            series: Series = defaultdict(list)
            for name, time in zip(labels.labels, labels.times, strict=True):
                series[float(time)].append(name)
            if is_named or len(series) > 1:
                all_series[stem] = dict(sorted(series.items()))
        return all_series

    def stems(self, without: Collection[str | None] = ()) -> list[str]:
        """The stems that are series, or will be once the user has given all their headers a time."""
        stems = []
        for stem, labels in self.labels(without).items():
            is_series = not labels.is_unsure.any() and len(set(labels.times)) > 1
            is_unfinished = labels.is_unsure.any() and labels.is_given.any()
            if is_series or is_unfinished:
                stems.append(stem)
        return stems

    def question(self, stem: str, labels: TimeLabels) -> Undecided:
        """The refusal that asks for the times of a stem's unsure headers."""
        return labels.question(f"The headers of {quote(stem)}", labels.is_unsure)


def _in_words(name: str) -> str:
    return folded(" ".join(_JOINT.split(re.sub(ARM, "", name))))


class _StemFinder:
    """The search for the variable of each header that was given a time.

    Its stem is a part that the user has named, or that it shares with a header at another time: ``bmi`` for ``bmi_pre``
    at 0 beside ``bmi_post`` at 12, but not ``pre``, which ``sbp_pre`` has at the same time.
    """

    def __init__(self, numbered: dict[str, Header], timed: dict[str, float], wanted: set[str]) -> None:
        self._numbered = numbered
        self._timed = timed
        self._wanted = wanted
        self._stem_of_root = {folded(root_of(header.stem)[0]): header.stem for header in numbered.values()}
        self._times: dict[str, set[float]] = defaultdict(set)
        for name, header in numbered.items():
            if name not in timed:
                self._times[folded(header.stem)].add(header.number)
        for name, time in timed.items():
            for stem in self._possible_stems(name):
                self._times[folded(stem)].add(time)

    def _possible_stems(self, name: str) -> list[str]:
        """The stems that a header could have, with the likeliest first."""
        own = [header.stem for header in (self._numbered.get(name), split_inside(name)) if header]
        plain_name = re.sub(ARM, "", name)
        parts = [plain_name, *(stem for stem, _ in parts_of(plain_name))]
        parts += [name[: len(stem)] for stem in sorted(self._wanted) if name.casefold().startswith(stem)]
        words = [part for part in parts if re.search(r"[^\W\d_]", part)]
        return [*own, *(self._stem_of_root.get(folded(word), word) for word in words)]

    def find(self, name: str) -> str:
        possible = self._possible_stems(name)
        for stem in possible:
            if stem.casefold() in self._wanted:
                return stem
        for stem in possible:
            if len(self._times[folded(stem)]) > 1:
                return stem
        return self._stem_of_a_lone(name)

    def _stem_of_a_lone(self, name: str) -> str:
        """The stem of a header that shares no part with another, such as ``Screening`` beside ``Week 4``."""
        for stem in sorted(self._wanted):
            if root_of(stem)[0] == NO_STEM or stem == "x":
                return self._stem_of_root.get(NO_STEM, stem)
        if NO_STEM in self._stem_of_root:
            return self._stem_of_root[NO_STEM]
        stems = {header.stem for header in self._numbered.values() if len(self._times[folded(header.stem)]) > 1}
        if not stems and all(len(times) == 1 for times in self._times.values()):
            return NO_STEM
        is_one_word = not any(separator in name for separator in SEPARATORS)
        return stems.pop() if is_one_word and len(stems) == 1 else name

    def in_other_units(self, headers: dict[str, Header]) -> dict[str, Header]:
        """The headers of stems such as ``bmi_w`` and ``bmi_m`` under their root, once one of them is given a time."""
        merged: dict[str, Header] = {}
        for root, stems in stems_in_several_units(by_stem(headers)).items():
            of_root = {name: header for name, header in headers.items() if header.stem in stems}
            if self._timed.keys() & of_root.keys() and not self._wanted & {stem.casefold() for stem in stems}:
                merged |= under_root(of_root, root)
        return merged


def stems_in_several_units(stems: Iterable[str]) -> dict[str, list[str]]:
    """By their root, the stems that differ only in a word for time, as ``bmi_w`` and ``bmi_m`` do."""
    by_root = defaultdict(list)
    for stem in stems:
        root, word = root_of(stem)
        if word:
            by_root[root].append(stem)
    return {root: of_root for root, of_root in by_root.items() if len(of_root) > 1}


def under_root(headers: dict[str, Header], root: str) -> dict[str, Header]:
    """The headers as those of one variable, each with the word of its stem as its unit."""
    return {name: header._replace(stem=root, unit=root_of(header.stem)[1]) for name, header in headers.items()}

"""The variables of a wide table, each as a *series*: its columns by their times.

The number in a header is its proposed time. The times that the user gave replace those, or bring in headers without a
number. A baseline such as ``bmi`` beside ``bmi_6`` is *assumed* to be at time 0.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...support.errors import Undecided
from ...support.text import folded, quote
from ..cells.time_labels import TimeLabels, as_time, is_changed
from ..cells.time_words import ARM, BASELINE_WORDS, TIME_WORDS
from ..cells.wide_headers import NO_STEM, Header, by_stem, root_of, split_header, split_headers, split_inside
from ..table import Table
from .given import JOINT, Given, given_headers, with_given

Series = dict[float, list[str]]
"""The columns of one stem by time: ``{0: ["bmi_0"], 12: ["bmi_12"]}``. Several at one time are repeats."""

_FIRST_YEAR = 1_000
"""The number from which a header's is a year of the calendar, before which no baseline lies at 0."""
_MOST_SPANS_TO_BASELINE = 3
"""How late a series may start, in lengths of itself, for a bare name before it to be at time 0."""


@dataclass(frozen=True, eq=False)
class WideHeaders:
    """A table's headers, read as a variable and a time each."""

    table: Table
    _wanted: frozenset[str]
    """The stems that the user has named, in lower case. They decide where a header can be split in two ways."""

    @classmethod
    def of(cls, table: Table, named: Collection[str] = ()) -> "WideHeaders":
        """The table's headers, given these named stems. Many steps ask for them, and they are read only once."""
        wanted = frozenset(stem.casefold() for stem in named)
        if wanted not in table.header_readings:
            table.header_readings[wanted] = cls(table, wanted)
        return table.header_readings[wanted]

    @cached_property
    def numbered(self) -> dict[str, Header]:
        """The parts of the headers that hold a number, before any is given a time."""
        return split_headers(self.table.names, self._wanted)

    @cached_property
    def given(self) -> dict[str, Given]:
        """The headers that the user gave a time, or left out."""
        return given_headers(self.table, self.numbered, self._wanted)

    @cached_property
    def _settled(self) -> dict[str, Header]:
        return with_given(self.numbered, self.given, self._wanted) if self.given else self.numbered

    def _time(self, name: str, header: Header) -> float:
        return self.given[name].time if name in self.given else header.number

    @cached_property
    def assumed(self) -> dict[str, Header]:
        """The baselines without a number, such as ``bmi`` or ``bmi_baseline``, of stems that have no time 0.

        A model assumes none in a new file. It remembers those of its training file as given.
        """
        if self.table.usual.is_of_a_model:
            return {}
        free_names = [name for name in self.table.names if name not in self._settled and name not in self.given]
        name_of_words = {_in_words(name): name for name in free_names}
        groups = by_stem(self._settled)
        baselines = {}
        # Of two stems that could claim a baseline, the one with more headers comes later, and gets it.
        for stem in sorted(groups, key=lambda stem: len(groups[stem])):
            root, _ = root_of(stem)
            has_plainer_stem = root != stem and root in groups  # bmi, beside bmi_w
            if has_plainer_stem or not self._lacks_baseline(stem, groups[stem]):
                continue
            name = self._find_baseline(_in_words(root), groups[stem], name_of_words)
            if name is not None and self.table.columns[self._position_of[name]].holds_quantities:
                baselines[name] = Header(stem, 0.0)
        return baselines

    @cached_property
    def _position_of(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.table.names)}

    def _times(self, headers: dict[str, Header]) -> list[float]:
        return [self._time(name, header) for name, header in headers.items()]

    def _lacks_baseline(self, stem: str, headers: dict[str, Header]) -> bool:
        """Whether a stem's headers look like visits that count from a time 0 which none of them has."""
        _, time_word = root_of(stem)
        is_separated = any(header.separator or header.unit for header in headers.values())
        may_be_visits = len(headers) > 1 or is_separated or bool(time_word)  # il is no baseline of il6
        times = self._times(headers)
        return may_be_visits and 0 not in times and min(times) < _FIRST_YEAR

    def _find_baseline(self, root: str, headers: dict[str, Header], name_of_words: dict[str, str]) -> str | None:
        """The column that is called the baseline of these headers or, failing that, has just their ``root``."""
        spellings = [spelling for word in BASELINE_WORDS for spelling in (f"{root} {word}", f"{word} {root}")]
        if root == NO_STEM:
            spellings += BASELINE_WORDS
        for spelling in spellings:
            if spelling in name_of_words:
                return name_of_words[spelling]

        bare_name = name_of_words.get(root)
        is_a_covariate = root in TIME_WORDS and root not in self._wanted  # as age is, beside age_2
        if bare_name is None or is_a_covariate:
            return None
        # After the series, a bare name is as likely its mean or its last value.
        comes_first = all(self._position_of[bare_name] < self._position_of[name] for name in headers)
        times = self._times(headers)
        span = np.ptp(times) or np.inf
        starts_soon_after_zero = 0 < min(times) <= _MOST_SPANS_TO_BASELINE * span
        return bare_name if comes_first and starts_soon_after_zero else None

    @cached_property
    def parts(self) -> dict[str, Header]:
        """The parts of every header that has a time or may have one, in the table's order."""
        headers = self._settled | self.assumed
        return {name: headers[name] for name in self.table.names if name in headers}

    def time_of(self, name: str) -> float:
        """The time that a header in ``parts`` was given, or else its number."""
        return self._time(name, self.parts[name])

    def labels(self, without: Collection[str | None] = ()) -> dict[str, TimeLabels]:
        """The headers of each stem with their times, apart from the columns in ``without``."""
        available = {name: header for name, header in self.parts.items() if name not in without}
        return {stem: self.as_labels(headers) for stem, headers in by_stem(available).items()}

    def as_labels(self, headers: dict[str, Header]) -> TimeLabels:
        """Some headers as the labels of one variable. A number that two share unexplained is no time of the second."""
        number = np.array([header.number for header in headers.values()])
        is_given = np.array([name in self.given for name in headers])

        # A header without a unit is in that of the others.
        units = Counter(header.unit for header in headers.values() if header.unit)
        usual_unit = max(units, key=units.__getitem__, default="")
        seen = set()
        for position, header in enumerate(headers.values()):
            time = (header.number, header.unit or usual_unit)
            if time in seen and not header.may_repeat and not is_given[position]:
                number[position] = np.nan
            seen.add(time)

        forms = ["" if name in self.assumed else f"#{header.unit or usual_unit}" for name, header in headers.items()]
        given = np.array([self.given[name].time if name in self.given else np.nan for name in headers])
        stem = next(iter(headers.values())).stem
        changed_units = [unit for each in {stem, NO_STEM} for unit in self._changed_in_training[each]]
        changed_forms = [f"#{unit or usual_unit}" for unit in changed_units]
        rescaled = {form for form in changed_forms if changed_forms.count(form) > 1}
        return TimeLabels(list(headers), number, np.array(forms), is_given, given, np.ones(len(headers)), rescaled)

    @cached_property
    def _changed_in_training(self) -> dict[str, list[str]]:
        """By stem, the unit of each of a model's labels whose time is not its number. A new file may lack those."""
        units = defaultdict(list)
        for label, time in self.table.usual.time_of:
            header = split_inside(label) or split_header(label)
            if header is not None and is_changed(header.number, as_time(time)):
                names_no_variable = len(header.stem) == 1 or root_of(header.stem)[0] == NO_STEM
                units[NO_STEM if names_no_variable else header.stem].append(header.unit)
        return units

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
            are_checkboxes = all("___" in name for name in labels.labels)  # REDCap's race___1 and race___2
            if (is_series and not are_checkboxes) or is_unfinished:
                stems.append(stem)
        return stems

    @cached_property
    def stems_of_dates(self) -> set[str]:
        """The stems with a column of days of the calendar, which are no measurements."""
        columns = [column for column in self.table.columns if column.name in self.parts]
        dated = [column for column in columns if column.cells.name in column.cells.file.with_dates]
        return {self.parts[column.name].stem for column in dated if not column.is_clock and not column.is_numeric}

    def question(self, stem: str, labels: TimeLabels) -> Undecided:
        """The refusal that asks for the times of a stem's unsure headers."""
        return labels.question(f"The headers of {quote(stem)}", labels.is_unsure)


def _in_words(name: str) -> str:
    return folded(" ".join(JOINT.split(re.sub(ARM, "", name))))

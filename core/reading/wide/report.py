"""The notes on a wide table's headers: which times they were read as, and which may have a second reading."""

import re
from collections import Counter, defaultdict

from ...cohort.conventions import Pairs
from ...support.errors import Choice, Undecided
from ...support.text import folded, in_full, listing, number_label, quote
from ..cells.time_labels import at_time_zero, giving, is_changed, leaving_out
from ..cells.time_words import MINUTES_IN, VISIT_WORDS, unit_named_in
from ..cells.wide_headers import NO_STEM, Header, by_stem, root_of, split_header, with_possible_minus
from ..notes import Notes
from .given import in_several_units, parts_of
from .series import WideHeaders

_MAX_VARIABLES_LISTED = 5
_NUMBERED_STEMS = (
    re.compile(r"(?P<root>.*[^\W\d_].*?)[\s_.-]+[^\W\d_]{0,5}(?P<number>\d+)[\s_.-]*[^\W\d_]*"),
    re.compile(r"[^\W\d_]{1,5}(?P<number>\d+)[\s_.-]+(?P<root>[^\W\d_]{2}.*)"),
)
"""Stems that hold a number apart from the variable's name, such as ``sbp_v1`` and ``w1_phq``, but not ``cd4``."""


def note_doubtful_headers(
    headers: WideHeaders, variables: list[str], used: dict[str, Header], unused: list[str], notes: Notes
) -> None:
    """Warn of the headers, used or not, that may have been meant in another way."""
    _note_times_from_context(headers, used, notes)
    _note_siblings(headers, variables, [name for name in unused if name not in headers.given], notes)
    _note_unused_series(headers, [name for name in unused if name in headers.parts], notes)
    if not headers.table.usual.is_of_a_model:
        _note_mixed_units(headers, used, notes)
        _note_stems_in_several_units(headers, used, notes)
        _note_stems_with_a_number(used, notes)
        _note_possible_signs(headers, used, notes)
        _note_short_years(headers, used, notes)
        _note_variables_apart(headers, used, notes)
        _note_lone_words(headers, used, notes)
        _note_twins_left_behind(headers, used, notes)


def times_to_remember(headers: WideHeaders, used: dict[str, Header]) -> Pairs:
    """Return the times that a model could not tell from a header alone.

    Those are a baseline's and negative ones. If the user gave any times, they are also the numbers that were kept.
    """
    names = [name for name in used if name not in headers.given]
    if not headers.table.conventions.time_of:
        names = [name for name in names if name in headers.assumed or _has_lost_its_sign(headers, name)]
    return tuple((name, in_full(used[name].number)) for name in names)


def _units_shown(headers: WideHeaders, used: dict[str, Header]) -> dict[str, str]:
    """Return the unit of time of each header that names one, and whose number is its time."""
    unit_of = {name: unit_named_in(header.unit, by_letter=True) for name, header in used.items()}
    return {name: unit for name, unit in unit_of.items() if unit and name not in headers.given}


def unit_of_headers(headers: WideHeaders, used: dict[str, Header]) -> str | None:
    """Return the unit of time that the headers show, if they do. In a model's new file, another is refused."""
    shown = _units_shown(headers, used)
    usual = headers.table.usual.time_unit
    in_another = [name for name, unit in shown.items() if unit != usual]
    if usual and in_another:
        times = {name: used[name].number * MINUTES_IN[shown[name]] / MINUTES_IN[usual] for name in in_another}
        conversion = giving(f"Count all in {usual}s", times)
        raise Undecided(
            f"The model counts time in {usual}s, but {listing(in_another, most=3)} seem to be in another unit. Give "
            f"their times, as in {quote(conversion.value[0])} (--time-of).",
            conversion,
        )
    units = set(shown.values())
    return units.pop() if len(units) == 1 else usual


def note_header_times(headers: WideHeaders, variables: list[str], used: dict[str, Header], notes: Notes) -> None:
    """Say which times were read from the headers and, where the user gave some, which header has which."""
    times = sorted({headers.time_of(name) for name in used})
    unquoted_times = listing(map(number_label, times), most=12).replace("'", "")
    notes.add(f"The headers give {listing(variables)} at the times {unquoted_times}.")
    all_labels = headers.labels(without=headers.parts.keys() - used.keys())
    with_given_times = [stem for stem, labels in all_labels.items() if labels.is_given.any()]
    for stem in with_given_times[:_MAX_VARIABLES_LISTED]:
        all_labels[stem].note(notes, f"The times of the headers of {quote(stem)}")


def _note_times_from_context(headers: WideHeaders, used: dict[str, Header], notes: Notes) -> None:
    baselines = [name for name in used if name in headers.assumed]
    if baselines:
        notes.doubt(
            f"Read as the baseline, at time 0: {listing(baselines, most=4)}. If that is wrong, give another time or "
            "none (--time-of).",
            [giving("That is right", dict.fromkeys(baselines, 0)), leaving_out(baselines)],
        )
    negative = [name for name in used if _has_lost_its_sign(headers, name)]
    if negative:
        first = negative[0]
        notes.add(
            f"Read as negative times, whose sign R changed or a hyphen hides: {listing(negative, most=4)}. "
            f"So {quote(first)} is {in_full(used[first].number)} (--time-of)."
        )


def _has_lost_its_sign(headers: WideHeaders, name: str) -> bool:
    alone = split_header(name)
    return alone is not None and name not in headers.given and headers.parts[name].number < 0 < alone.number


def _note_possible_signs(headers: WideHeaders, used: dict[str, Header], notes: Notes) -> None:
    """Warn of headers such as ``day-7`` beside ``day14``, where nothing showed that the hyphen is a minus sign."""
    numbered = {name: header for name, header in used.items() if name in headers.numbered}
    for of_stem in by_stem(numbered).values():
        names = [name for name in with_possible_minus(of_stem) if used[name].number > 0 and name not in headers.given]
        if names:
            as_negative = giving("They are negative", {name: -used[name].number for name in names})
            notes.doubt(
                f"Read as positive times, though a minus sign may be hidden in them: {listing(names, most=4)}. If so, "
                f"give their times, as in {quote(as_negative.value[0])} (--time-of).",
                [as_negative],
            )


def _note_siblings(headers: WideHeaders, variables: list[str], unused: list[str], notes: Notes) -> None:
    """Warn of the unused columns that share a variable's stem, as ``bmi_final`` does."""
    variable_of_root = {folded(root_of(variable)[0]): variable for variable in variables}
    other_variables = set(headers.stems())
    siblings = defaultdict(list)
    for name in unused:
        header = headers.parts.get(name)
        stems = [root_of(header.stem)[0]] if header else []
        if header is None or header.stem not in other_variables:
            stems += [name, *(stem for stem, _ in parts_of(name))]
        roots = [folded(stem) for stem in stems if folded(stem) in variable_of_root]
        if roots:
            siblings[variable_of_root[roots[0]]].append(name)
    for variable, names in siblings.items():
        named_like = (
            "like the visits' headers" if root_of(variable)[0] == NO_STEM else f"like the columns of {quote(variable)}"
        )
        notes.doubt(
            f"Not used, though named {named_like}: {listing(names, most=6)}. To make a visit of one, give it a time, "
            f"as in {quote(f'{names[0]}=0')} (--time-of).",
            [at_time_zero(names[0]), leaving_out(names)],
        )


def _note_mixed_units(headers: WideHeaders, used: dict[str, Header], notes: Notes) -> None:
    """Warn of variables whose times are in different units, as those of ``bmi_6m`` and ``sbp_1y`` are."""
    header_in_unit = {unit: name for name, unit in _units_shown(headers, used).items()}
    if len(header_in_unit) > 1:
        notes.doubt(
            f"All variables share one axis of time, but {listing(header_in_unit.values(), word='and')} seem to be in "
            "different units. If so, give the headers times in one (--time-of).",
            headers.as_labels(used).conversions(),
        )


def _note_stems_in_several_units(headers: WideHeaders, used: dict[str, Header], notes: Notes) -> None:
    """Warn of variables such as ``bmi_w`` and ``bmi_m``, which may be one in two units of time."""
    for of_root, merged in in_several_units(used):
        conversions = headers.as_labels(merged).conversions()
        if conversions:
            notes.doubt(
                f"{listing(of_root, word='and')} were read as different variables. If they are one, in different "
                "units of time, give their headers times in one unit (--time-of).",
                conversions,
            )


def _note_stems_with_a_number(used: dict[str, Header], notes: Notes) -> None:
    """Warn of variables such as ``sbp_1`` and ``sbp_2``, which may be the visits of one."""
    groups = by_stem(used)
    numbered_stems: dict[str, dict[str, str]] = defaultdict(dict)  # root → stem → the number in it
    for stem in groups:
        match = _NUMBERED_STEMS[0].fullmatch(stem) or _NUMBERED_STEMS[1].fullmatch(stem)
        # In sbp_1_week the next number is marked as the time, and UK Biobank's n_4080 is a field.
        if match and not root_of(stem)[1] and not any(header.may_repeat for header in groups[stem].values()):
            numbered_stems[match["root"]][stem] = match["number"]
    for number_of_stem in numbered_stems.values():
        if len(set(number_of_stem.values())) < 2:
            continue
        names = [name for stem in number_of_stem for name in groups[stem]]
        by_first_number = tuple(f"{name}={number_of_stem[used[name].stem]}" for name in names)
        notes.doubt(
            f"Headers such as {quote(names[0])} hold two numbers, and the last was read as the time, so that "
            f"{listing(number_of_stem, most=3)} are variables. If the first is the time, say so (--time-of).",
            [Choice("The first number is the time", "time_of", by_first_number)],
        )


def _note_unused_series(headers: WideHeaders, unused: list[str], notes: Notes) -> None:
    """Point out the headers with times that are not used, if they were given those by name, or hold dates."""
    in_vain = [name for name in unused if name in headers.given and headers.given[name].is_whole]
    if in_vain:
        notes.doubt(
            f"Given a time, but not used, since {quote(headers.parts[in_vain[0]].stem)} is no measured variable: "
            f"{listing(in_vain, most=4)}. Name the variable that is meant (--value)."
        )
    dated_stems = [headers.parts[name].stem for name in unused]
    for stem in sorted(headers.stems_of_dates.intersection(dated_stems)):
        notes.add(f"The columns of {quote(stem)} hold dates. If those are the visits', make them the time (--time).")


def _note_short_years(headers: WideHeaders, used: dict[str, Header], notes: Notes) -> None:
    """Warn of headers such as ``bmi98``, ``bmi00`` and ``bmi02``, which are in order only as years."""
    for of_stem in by_stem({name: header for name, header in used.items() if name not in headers.given}).values():
        numbers = [header.number for header in of_stem.values()]
        years = [number + (1900 if number >= 50 else 2000) for number in numbers]
        have_two_digits = all(re.search(r"(?<!\d)\d\d(?!\d)", name) for name in of_stem)
        if have_two_digits and years == sorted(years) and numbers != sorted(numbers):
            as_years = giving("They are years", dict(zip(of_stem, years, strict=True)))
            notes.doubt(
                f"{quote(next(iter(of_stem)))} was read as the time {in_full(numbers[0])}. If the numbers are years, "
                f"give them in full, as in {quote(as_years.value[0])} (--time-of).",
                [as_years],
            )


def _note_variables_apart(headers: WideHeaders, used: dict[str, Header], notes: Notes) -> None:
    """Warn of a variable that shares no time with the others, as the fields ``p31`` and ``p34`` would be."""
    groups = by_stem(used)
    times_of = {stem: {headers.time_of(name) for name in of_stem} for stem, of_stem in groups.items()}
    n_stems_at = Counter(time for times in times_of.values() for time in times)
    apart = [stem for stem, times in times_of.items() if all(n_stems_at[time] == 1 for time in times)]
    if apart and len(groups) > 1:
        notes.doubt(
            f"No other variable is measured at the times of {listing(apart, most=4, word='or')}. If the numbers in "
            "some headers are no times, name the variables that are meant (--value)."
        )


def _note_lone_words(headers: WideHeaders, used: dict[str, Header], notes: Notes) -> None:
    """Warn of the only header of its variable that ends in a word, such as ``bmi_12_change``."""
    for stem, of_stem in by_stem(used).items():
        with_word = [name for name, header in of_stem.items() if header.unit and name not in headers.given]
        if len(with_word) == 1 < len(of_stem) and of_stem[with_word[0]].unit not in VISIT_WORDS:
            notes.doubt(
                f"{quote(with_word[0])} was read as {quote(stem)}. If it is something else, leave it out (--time-of).",
                [leaving_out(with_word)],
            )


def _note_twins_left_behind(headers: WideHeaders, used: dict[str, Header], notes: Notes) -> None:
    """Warn if ``bmi_2`` was given another time, while ``sbp_2`` keeps its number."""
    changed = [name for name, header in used.items() if is_changed(header.number, headers.time_of(name))]
    time_of_number = {(used[name].number, used[name].unit): headers.time_of(name) for name in changed}
    stems_changed = {used[name].stem for name in changed}
    twins = {}
    for name, header in used.items():
        is_left_behind = name not in headers.given and header.stem not in stems_changed
        if is_left_behind and (header.number, header.unit) in time_of_number:
            twins[name] = time_of_number[header.number, header.unit]
    if twins:
        notes.doubt(
            f"{quote(changed[0])} was given another time, but the same numbers are still the times of "
            f"{listing(twins, most=4)}. If those were measured at the same visits, give them too (--time-of).",
            [giving("They are the same visits", twins)],
        )

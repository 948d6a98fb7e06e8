"""The report of what reading assumed, merged or left out. Each step adds to it, and it ends up as ``cohort.notes``."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..support.errors import Choice, Doubt
from ..support.text import count, quote

_MAX_COLUMNS_LISTED = 3
"""The maximum number of columns that a note lists. It gives a total for the rest."""


@dataclass(frozen=True)
class _Tally:
    """The cells of one column that a note concerns."""

    column: str
    cells: int
    first_row: int

    def describe(self) -> str:
        """The tally in words: ``2 cells of 'age' (from row 7)``."""
        rows = f"from row {self.first_row}" if self.cells > 1 else f"row {self.first_row}"
        return f"{count(self.cells, 'cell')} of {quote(self.column)} ({rows})"


@dataclass
class _Note:
    """A whole sentence, or a heading that is followed by a tally for each column."""

    text: str
    tallies: dict[str, _Tally] = field(default_factory=dict)
    choices: list[Choice] = field(default_factory=list)
    is_doubt: bool = False

    def written(self) -> str:
        """The note as users read it. It is a ``Doubt`` if it is marked as one, or has choices."""
        text = f"{self.text}: {self._tallies_in_words()}." if self.tallies else self.text
        if not self.choices and not self.is_doubt:
            return text
        doubt = Doubt(text)
        doubt.choices = tuple(dict.fromkeys(self.choices))  # each once, in order
        return doubt

    def _tallies_in_words(self) -> str:
        tallies = list(self.tallies.values())
        phrases = [tally.describe() for tally in tallies[:_MAX_COLUMNS_LISTED]]
        rest = tallies[_MAX_COLUMNS_LISTED:]
        if rest:
            cells = sum(tally.cells for tally in rest)
            phrases.append(f"and {cells:,} in {count(len(rest), 'more column')}")
        return ", ".join(phrases)


class Notes:
    """The notes so far, which iterating gives in order. Each is said once, however many columns it concerns."""

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self._notes: dict[str, _Note] = {}
        for line in lines:
            self.add(line)

    def add(self, line: str) -> None:
        """Add a sentence, unless it is there already."""
        self._notes.setdefault(line, _Note(line))

    def doubt(self, line: str, choices: Iterable[Choice] = ()) -> None:
        """Add a sentence that the page shows as a warning, with a button for each choice."""
        self.add(line)
        self._notes[line].is_doubt = True
        self._notes[line].choices = list(choices)

    def tally(self, heading: str, column: str, cells: int, first_row: int, choices: Iterable[Choice] = ()) -> None:
        """Count some cells of a column under a heading that says what was done with them."""
        self.add(heading)
        note = self._notes[heading]
        note.tallies[column] = _Tally(column, cells, first_row)
        note.choices.extend(choices)

    def offers(self, choice: Choice) -> bool:
        """Whether an earlier note already has a choice of this value."""
        offered: list[Choice] = []
        for note in self._notes.values():
            offered += note.choices
        return any(other.value == choice.value for other in offered)

    def __iter__(self) -> Iterator[str]:
        for note in self._notes.values():
            yield note.written()

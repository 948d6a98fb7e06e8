"""The report of what reading assumed, merged or left out."""

from collections.abc import Iterable, Iterator

from ..support.errors import Choice, Doubt
from ..support.text import count, quote

_COLUMNS_NAMED = 3


class Notes:
    """Each thing is said once, however many columns it concerns."""

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self._lines: dict[str, dict[str, tuple[int, int]]] = {line: {} for line in lines}
        self._choices: dict[str, dict[Choice, None]] = {}

    def add(self, line: str) -> None:
        self._lines.setdefault(line, {})

    def doubt(self, line: str, choices: Iterable[Choice]) -> None:
        """A note that the page shows as a warning, with a button for each choice."""
        self.add(line)
        self._choices[line] = dict.fromkeys(choices)

    def offers(self, choice: Choice) -> bool:
        """Whether an earlier note already has this choice."""
        return any(choice.value == other.value for choices in self._choices.values() for other in choices)

    def tally(self, heading: str, column: str, cells: int, first_row: int, choices: Iterable[Choice] = ()) -> None:
        self._lines.setdefault(heading, {})[column] = (cells, first_row)
        self._choices.setdefault(heading, {}).update(dict.fromkeys(choices))

    def __iter__(self) -> Iterator[str]:
        for line, columns in self._lines.items():
            places = [
                f"{count(cells, 'cell')} of {quote(name)} ({'from ' * (cells > 1)}row {row})"
                for name, (cells, row) in list(columns.items())[:_COLUMNS_NAMED]
            ]
            if rest := list(columns.values())[_COLUMNS_NAMED:]:
                places.append(f"and {sum(cells for cells, _ in rest):,} in {count(len(rest), 'more column')}")
            note = f"{line}: {', '.join(places)}." if places else line
            if choices := self._choices.get(line):
                note = Doubt(note)
                note.choices = tuple(choices)
            yield note

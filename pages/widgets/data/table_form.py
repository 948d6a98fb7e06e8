"""The kinds of control that the task builder in ``recipe_form.py`` is made of, and the columns that they offer.

Each control keeps its value through a page switch and a refresh, separately for each table.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import streamlit as st

from core.cohort.recipe import Recipe
from core.reading.assembly.second_file import Second
from core.reading.table import Table

from ..shell.memory import kept, recall, remember


@dataclass(frozen=True)
class TableForm:
    """A maker of controls that keep their values for one table, and start from one recipe.

    A control's name, under which its value is kept, is its label unless another is given.
    """

    table: Table
    second: Second | None
    start: Recipe
    key: str
    """The prefix that sets this table's controls apart from any other's."""

    @cached_property
    def both_files(self) -> Table:
        """Both files' columns, not yet joined, and so of different lengths."""
        columns = list(self.table.columns)
        if self.second is not None:
            columns += self.second.columns_for(self.table)
        return Table(tuple(columns))

    @property
    def column_names(self) -> list[str]:
        """The distinct names of both files' columns."""
        return list(dict.fromkeys(self.both_files.names))

    def kept(self, name: str) -> dict[str, Any]:
        """Return the keyword arguments that make the control of this name keep its value."""
        return kept(f"{self.key}_{name}")

    def recall(self, name: str) -> Any:
        """Return the value that the control of this name has kept, or None."""
        return recall(f"{self.key}_{name}")

    def choose_one(self, label: str, options: Sequence[str], *, start: str | None, help: str) -> str | None:
        """Draw a selectbox, which starts empty unless ``start`` is among the options."""
        index = options.index(start) if start in options else None
        return st.selectbox(label, options, index=index, help=help, placeholder="Choose", **self.kept(label))

    def choose_one_or_none(
        self, label: str, options: Sequence[str], *, start: str | None, help: str, none: str
    ) -> str | None:
        """Draw a selectbox whose first option, the words ``none`` in brackets, gives None.

        This lets the user clear the choice, which a selectbox with a default does not allow.
        """
        none_option = f"({none})"
        chosen = self.choose_one(label, [none_option, *options], start=start or none_option, help=help)
        return None if chosen == none_option else chosen

    def choose_several(
        self, label: str, options: Sequence[str], *, start: Sequence[str], help: str, name: str | None = None
    ) -> tuple[str, ...]:
        """Draw a multiselect, which starts with those of ``start`` that are among the options."""
        default = [option for option in start if option in options]
        chosen = st.multiselect(
            label, options, default=default, help=help, placeholder="None", **self.kept(name or label)
        )
        return tuple(chosen)

    def number(
        self, label: str, *, name: str, start: float | None, help: str, placeholder: str = "", follows: bool = False
    ) -> float | None:
        """Draw a box for a number, which starts at ``start`` and returns to it when emptied.

        A box that ``follows`` also moves whenever ``start`` does, until the user has changed it.
        """
        is_following = follows and not self.recall(f"{name}_changed")
        if start is not None and (is_following or self.recall(name) is None):
            remember(f"{self.key}_{name}", float(start))
        return st.number_input(
            label,
            value=None,
            step=1.0,
            format="%.12g",
            help=help,
            placeholder=placeholder,
            on_change=remember,
            args=(f"{self.key}_{name}_changed", True),
            **self.kept(name),
        )

"""Opening an uploaded table: the reading options, a second file, and the user's answers where it is ambiguous.

The controls are made from the table of reading options. The file is opened before they are drawn, from the values that
they kept, because some of them list its sheets and columns.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from core.cohort.conventions import Conventions
from core.reading.assembly.cohort_builder import SubjectCount
from core.reading.assembly.second_file import Second, in_second_file
from core.reading.formats.opening import open_sheet
from core.reading.formats.sheet import Sheet
from core.reading.layout import arrange
from core.reading.option_table import COLUMN, OPTIONS, SUBJECTS, Option
from core.reading.options import LOCATION_FIELDS, TableLocation, as_label_times
from core.reading.origin import Keywords, Origin, free_name
from core.reading.reader import Reading
from core.reading.role_guesses import guess_subject
from core.reading.table import Table
from core.support.errors import Choice, IDATLabError, Undecided
from core.support.text import parse_value

from ..shell.memory import kept, recall, remember
from ..shell.messages import PANEL_TITLE, Question
from ..shell.uploads import Upload, kept_upload

FORMATS = "CSV or TSV, Excel, Parquet, Stata, SPSS, SAS or R, also compressed."

_PANEL = sorted(
    (option for option in OPTIONS.values() if option.control.position is not None),
    key=lambda option: option.control.position or 0,
)
"""The options under "Reading options", from the top."""
_LIST_FIELDS = {option.field for option in _PANEL if option.repeats}
_SHEET_NAMES = "sheets"
"""The key of the file's sheet names. They are kept so that the sheet's control stays while the file is refused."""
_TIED_TO_CONTENT = {*LOCATION_FIELDS, "join_sheet", _SHEET_NAMES}
"""The fields that a corrected file of the same name does not inherit, since its rows and sheets may have moved."""
_MOST_FILES = 7
"""The tables that a visitor can have open: points, and a cohort, an external one and new subjects with two each."""


@dataclass(frozen=True)
class Opened:
    """An upload as a table, with the options that it was read by and any second file."""

    upload: Upload
    table: Table
    reading: Reading
    key: str
    """The key of this table in caches. It differs whenever the files or the options do."""
    second: Second | None = None
    second_upload: Upload | None = None
    """The file that has the second table. It is the first file, if that table is another of its sheets."""

    @property
    def file_names(self) -> list[str]:
        return [upload.name for upload in (self.upload, self.second_upload) if upload is not None]

    def origin(self, keywords: Keywords, counts: list[SubjectCount]) -> Origin:
        """The origin of a cohort that was read from these files, with these keywords."""
        digests = {self.upload.name: self.upload.digest}
        if self.second_upload is not None:
            second_name = free_name(self.second_upload.name, self.second_upload.digest, digests, "second-")
            digests[second_name] = self.second_upload.digest
            keywords = keywords | {"join": second_name}
        return Origin(self.upload.name, keywords, counts, digests)


@dataclass(frozen=True)
class Reader:
    """The reading options of one upload box. A corrected file keeps them, except those that name rows and sheets."""

    name: str
    """The prefix of its controls' keys."""
    upload: Upload

    def open(self, of_subjects: bool = True) -> Opened:
        """Open the upload, and draw its controls even if the file is refused, since they may hold the remedy.

        A table that is not ``of_subjects`` gets no second file, and no options about subjects.
        """
        sheet_names: list[str] = []
        column_names: list[str] = []
        try:
            location = self._location()
            sheet = _open_sheet(self.upload.digest, location, self.upload)
            sheet_names = sheet.choices
            column_names = sheet.names
        except IDATLabError as error:
            sheet_names = _sheets_offered_by(error) or recall(self._key(_SHEET_NAMES), [])
            raise
        finally:
            remember(self._key(_SHEET_NAMES), sheet_names)
            if len(sheet_names) > 1:
                self._select_name(OPTIONS["sheet"], sheet_names)
            above_panel = st.container()
            with st.expander(PANEL_TITLE):
                conventions = self._draw_panel(column_names, of_subjects)

        key = repr((self.upload.digest, location, conventions))
        table = _arrange(key, sheet, conventions, is_second=False)
        opened = Opened(self.upload, table, Reading(location, conventions), key)
        if not of_subjects:
            return opened
        with above_panel:
            return self._with_second_file(opened, sheet_names)

    @contextmanager
    def asking(self) -> Iterator[None]:
        """Give refusals inside the block buttons that set these options."""
        try:
            yield
        except Undecided as error:
            raise Question(error, self.answer) from None

    def answer(self, choice: Choice) -> None:
        """Set the control that a choice is about, or add to it if it holds a list."""
        if choice.option == "stack":
            names_from, values_from = choice.value
            remember(self._key("names_from"), names_from)
            remember(self._key("values_from"), values_from)
        elif choice.option == "time_of":
            times = as_label_times([*(self._kept_value("time_of") or []), *choice.value])  # each label once
            remember(self._key("time_of"), [f"{label}={time}" for label, time in times])
        elif choice.option in _LIST_FIELDS:
            earlier = self._kept_value(choice.option) or []
            remember(self._key(choice.option), [*earlier, str(choice.value)])
        else:
            remember(self._key(choice.option), choice.value)

    def _key(self, field: str) -> str:
        """The name under which an option's value is kept for this file."""
        file = self.upload.digest if field in _TIED_TO_CONTENT else self.upload.name
        return f"{self.name}_{file}_{field}"

    def _kept_value(self, field: str) -> Any:
        """The value that an option's control has kept, or None if it is empty or has not been drawn."""
        return recall(self._key(field)) or None

    def _location(self) -> TableLocation:
        """Where the table is in the file, from the values that the controls have kept."""
        arguments = {}
        for option in OPTIONS.values():
            if option.field not in LOCATION_FIELDS:
                continue
            value = self._kept_value(option.field)
            if value and option.repeats and option.value_type is int:
                value = [parse_value(text) for text in value]  # a list holds what was typed
            arguments[option.name] = value
        return Reading.of(**arguments).location

    def _draw_panel(self, column_names: list[str], of_subjects: bool) -> Conventions:
        """Draw the controls under "Reading options", and return the conventions that they hold."""
        if not column_names:
            # The file was refused. Offering the columns that were chosen before keeps them chosen.
            earlier = [self._kept_value(option.field) for option in _PANEL if option.placeholder == COLUMN]
            column_names = [name for name in earlier if name]
        arguments: dict[str, Any] = {}
        for option in _PANEL:
            if option.name in SUBJECTS and not of_subjects:
                continue
            if option.control.needs and not arguments.get(option.control.needs):
                continue
            value = self._draw_control(option, column_names)
            if option.field not in LOCATION_FIELDS:
                arguments[option.name] = value
        return Reading.of(**arguments).conventions

    def _draw_control(self, option: Option, column_names: list[str]) -> Any:
        """Draw the widget that suits the option's type, and return its value."""
        if option.choices:
            return self._select(option, option.choices)
        if option.placeholder == COLUMN:
            return self._select_name(option, [*column_names, *option.control.suggestions])
        control = option.control
        common = {"help": control.help, **kept(self._key(option.field))}
        if option.value_type is bool:
            return st.checkbox(control.label, **common)
        if option.repeats:
            typed = self._kept_value(option.field) or []
            offered = list(dict.fromkeys([*control.suggestions, *typed]))
            return st.multiselect(control.label, offered, accept_new_options=True, placeholder=control.unset, **common)
        if option.value_type is int:
            return st.number_input(control.label, min_value=1, value=None, placeholder=control.unset, **common)
        return st.text_input(control.label, placeholder=control.unset, **common) or None

    def _select(self, option: Option, choices: Mapping[str, str], default: str = "") -> str | None:
        """Draw a list of ``choices``, each a value and its label, and return the chosen value or None."""
        labels = {"": option.control.unset, **choices}
        values = ["", *choices]
        chosen = st.selectbox(
            option.control.label,
            values,
            index=values.index(default),
            format_func=labels.__getitem__,
            help=option.control.help,
            **kept(self._key(option.field)),
        )
        return chosen or None

    def _select_name(self, option: Option, names: Iterable[str], default: str = "") -> str | None:
        """Draw a list of the names of sheets or columns, and return the chosen one or None."""
        return self._select(option, {name: name for name in names}, default)

    def _with_second_file(self, first: Opened, first_sheet_names: list[str]) -> Opened:
        """Draw the controls of a second table, which is another upload or another sheet of the first, and open it."""
        upload_key = f"{self.name}_second"
        control = OPTIONS["join"].control
        with st.expander("Outcomes or covariates in a second file", expanded=bool(recall(upload_key))):
            upload = kept_upload(control.label, upload_key, control.help)
            reader = self if upload is None else replace(self, upload=upload)
            location = TableLocation(sheet=reader._kept_value("join_sheet"))
            sheet_names = first_sheet_names
            try:
                if upload is None and location.sheet is None:
                    return first
                with reader.asking(), in_second_file():
                    sheet = _open_sheet(reader.upload.digest, location, reader.upload)
                sheet_names = sheet.choices
            except IDATLabError as error:
                if upload is not None:
                    sheet_names = _sheets_offered_by(error)
                raise
            finally:
                if len(sheet_names) > 1:
                    reader._select_name(OPTIONS["join_sheet"], sheet_names)

            conventions = first.reading.conventions
            sheet_key = repr((reader.upload.digest, location))
            table = _arrange(sheet_key + repr(conventions), sheet, conventions, is_second=True)
            id_column = reader._select_name(OPTIONS["join_id"], table.names, default=guess_subject(table))

        reading = replace(first.reading, join=reader.upload.data, join_id=id_column, join_sheet=location.sheet)
        key = repr((first.key, sheet_key, id_column))
        return Opened(first.upload, first.table, reading, key, Second(table, id_column), reader.upload)


def _sheets_offered_by(error: IDATLabError) -> list[str]:
    """The names of the sheets among which a refusal asks the user to choose, if it does."""
    if not isinstance(error, Undecided):
        return []
    return [choice.value for choice in error.choices if choice.option in ("sheet", "join_sheet")]


# Streamlit does not hash an argument whose name starts with an underscore. The digest or the key stands for those.
# Each session has caches of its own, so that no visitor's files push out another's.


@st.cache_resource(scope="session", max_entries=_MOST_FILES, show_spinner="Reading the file")
def _open_sheet(digest: str, location: TableLocation, _upload: Upload) -> Sheet:
    return open_sheet(_upload.data, location)


@st.cache_resource(scope="session", max_entries=_MOST_FILES, show_spinner=False)
def _arrange(key: str, _sheet: Sheet, _conventions: Conventions, is_second: bool) -> Table:
    return arrange(_sheet, _conventions, is_second=is_second)

"""Opening an uploaded table: the reading options, a second file, and answers to what the file leaves open."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any

import streamlit as st

from core.cohort.conventions import CHOICES, Conventions
from core.reading.assembly.second_file import Second, in_second_file
from core.reading.formats.opening import open_sheet
from core.reading.formats.sheet import Sheet
from core.reading.layout import arrange
from core.reading.options import TableLocation, as_pairs
from core.reading.reader import Reading
from core.reading.role_guesses import guess_subject
from core.reading.table import Table
from core.support.errors import Choice, IDATLabError, Undecided
from core.support.text import parse_value

from ..shell.memory import kept, recall, remember
from ..shell.messages import CONTROLS, Question
from ..shell.uploads import Upload, kept_upload

FORMATS = "CSV or TSV, Excel, Parquet, Stata, SPSS, SAS or R, also compressed."
_USUAL_CODES = ("-99", "-999", "-9", "999", "9999")
_OF_ONE_FILE = (*(field.name for field in fields(TableLocation)), "join_sheet")
_HELP = {
    "dates": "Needed only if every date, like 01/02/2021, can be read in two ways.",
    "decimal": "Needed only if nothing shows what 1,234 or 1.234 means.",
    "detection_limit": "What a cell such as <0.5 becomes. One such as >1000 becomes its limit, or missing too.",
    "letter_case": "Unless you choose, Male and male are one category, and for ids you are asked.",
}


@dataclass(frozen=True)
class Opened:
    table: Table
    reading: Reading
    key: str
    """Differs whenever the files or the options do."""
    second: Second | None = None


@dataclass(frozen=True)
class Reader:
    """The options for one file control. They outlast a corrected file of the same name, but for rows and sheets."""

    name: str
    upload: Upload

    def open(self, of_subjects: bool = True) -> Opened:
        """Draws its controls, even if the file is then refused."""
        place, sheet, sheets = TableLocation(), None, []
        try:
            rows = tuple(map(parse_value, self._value("skip_rows") or ()))
            place = TableLocation(self._value("sheet"), self._value("header_row"), rows, self._value("encoding"))
            sheet = _sheet(self.upload.digest, place, self.upload)
            sheets = sheet.choices
        except IDATLabError as error:
            sheets = _sheets_in(error) or recall(self._key("sheets"), [])
            raise
        finally:
            remember(self._key("sheets"), sheets)
            if len(sheets) > 1:
                self._select("sheet", {name: name for name in sheets}, "The table to read.", "Found by its content")
            second_box = st.container()
            with st.expander("Reading options"):
                conventions = self._conventions(list(dict.fromkeys(sheet.names)) if sheet else [], of_subjects)
                self._place_controls()
        key = repr((self.upload.digest, place, conventions))
        opened = Opened(_table(key, sheet, conventions, False), Reading(place, conventions), key)
        with second_box:
            return self._with_second(opened, sheets) if of_subjects else opened

    @contextmanager
    def asking(self) -> Iterator[None]:
        """Refusals inside the block get buttons that set these options."""
        try:
            yield
        except Undecided as error:
            raise Question(error, self.answer) from None

    def answer(self, choice: Choice) -> None:
        if choice.option == "stack":
            for option, name in zip(("names_from", "values_from"), choice.value, strict=True):
                remember(self._key(option), name)
        elif choice.option in ("missing", "skip_rows"):
            remember(self._key(choice.option), [*(self._value(choice.option) or []), str(choice.value)])
        else:
            remember(self._key(choice.option), choice.value)

    def _key(self, option: str) -> str:
        return f"{self.name}_{self.upload.digest if option in (*_OF_ONE_FILE, 'sheets') else self.upload.name}_{option}"

    def _value(self, option: str) -> Any:
        return recall(self._key(option)) or None

    def _select(self, option: str, labels: dict[str, str], help: str, unset: str, start: str = "") -> str | None:
        options = ["", *labels]
        index, shown = options.index(start), {"": unset, **labels}
        chosen = st.selectbox(CONTROLS[option], options, index, shown.__getitem__, help=help, **kept(self._key(option)))
        return chosen or None

    def _typed(self, option: str, offered: Sequence[str], help: str) -> list[str]:
        options = list(dict.fromkeys([*offered, *(self._value(option) or [])]))
        state = kept(self._key(option))
        return st.multiselect(
            CONTROLS[option], options, accept_new_options=True, placeholder="None", help=help, **state
        )

    def _tick(self, option: str, help: str) -> bool:
        return st.checkbox(CONTROLS[option], help=help, **kept(self._key(option)))

    def _conventions(self, names: list[str], of_subjects: bool) -> Conventions:
        why = "Besides NA and the like. Type one such as -99 or, for one column only, age=99."
        missing = as_pairs(self._typed("missing", _USUAL_CODES, why))
        options = [option for option in _HELP if of_subjects or option != "letter_case"]
        chosen: dict[str, Any] = {o: self._select(o, CHOICES[o], _HELP[o], "Ask if in doubt") for o in options}
        if of_subjects:
            columns = {name: name for name in names or filter(None, map(self._value, ("names_from", "values_from")))}
            why = "For a table that stacks several variables: the column that says what each row measured."
            if stack := self._select("names_from", columns, why, "Each has its own column"):
                values = self._select("values_from", columns, "The measurements.", "The column called value")
                chosen |= {"names_from": stack, "values_from": values}
            chosen["pool"] = self._tick("pool", "Even if another column seems to name several.")
            chosen["fill_ids"] = self._tick("fill_ids", "For a file that writes each subject once.")
        return Conventions(missing=missing, **chosen)

    def _place_controls(self) -> None:
        why = "Rows are numbered as in a spreadsheet."
        state = kept(self._key("header_row"))
        st.number_input(CONTROLS["header_row"], 1, value=None, placeholder="Found", help=why, **state)
        self._typed("skip_rows", (), f"Type their numbers. {why}")
        why = "Such as cp1250 or shift_jis."
        st.text_input(CONTROLS["encoding"], placeholder="Found", help=why, **kept(self._key("encoding")))

    def _with_second(self, first: Opened, sheets: list[str]) -> Opened:
        control = f"{self.name}_second"
        with st.expander("Outcomes or covariates in a second file", expanded=bool(recall(control))):
            upload = kept_upload(CONTROLS["join"], control, "One row a subject. It is joined to the visits by id.")
            own, reader = upload is None, replace(self, upload=upload or self.upload)
            place = TableLocation(reader._value("join_sheet"))
            try:
                if own and place.sheet is None:
                    return first
                with reader.asking(), in_second_file():
                    sheet = _sheet(reader.upload.digest, place, reader.upload)
                sheets = sheet.choices
            except IDATLabError as error:
                sheets = sheets if own else _sheets_in(error)
                raise
            finally:
                if len(sheets) > 1:
                    why = "Of the second file or, without one, of the first."
                    reader._select("join_sheet", {name: name for name in sheets}, why, "None")
            key, conventions = repr((reader.upload.digest, place)), first.reading.conventions
            table = _table(key + repr(conventions), sheet, conventions, True)
            names, why = {name: name for name in table.names}, "The column that matches the first file's subjects."
            subject = reader._select("join_id", names, why, "As in the first file", guess_subject(table))
        reading = replace(first.reading, join=reader.upload.data, join_id=subject, join_sheet=place.sheet)
        return Opened(first.table, reading, repr((first.key, key, subject)), Second(table, subject))


def _sheets_in(error: IDATLabError) -> list[str]:
    return [choice.value for choice in getattr(error, "choices", ()) if choice.option in ("sheet", "join_sheet")]


@st.cache_resource(max_entries=3, show_spinner="Reading the file")
def _sheet(digest: str, place: TableLocation, _upload: Upload) -> Sheet:
    return open_sheet(_upload.data, place)


@st.cache_resource(max_entries=3, show_spinner=False)
def _table(key: str, _sheet: Sheet, _conventions: Conventions, is_second: bool) -> Table:
    return arrange(_sheet, _conventions, is_second=is_second)

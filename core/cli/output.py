"""How commands print: results to standard output, as CSV or JSON, and notes and progress to standard error."""

import csv
import errno
import io
import json
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..support.errors import IDATLabError
from ..support.progress import Progress
from ..support.text import rounded

if TYPE_CHECKING:
    import pandas as pd

_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)
"""The errors of a write to a pipe that its reader has closed. Windows gives the second."""


# Results


def prepare_output() -> None:
    """Make standard output the same on every system: UTF-8, with lines that end in a line feed, and buffered."""
    if not isinstance(sys.stdout, io.TextIOWrapper):  # a caller has put a stream of its own there
        return
    sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    # Under PYTHONUNBUFFERED a write may take only part of the text, and nothing says so. A buffer raises an error.
    if isinstance(sys.stdout.buffer, io.RawIOBase):
        buffer = io.BufferedWriter(sys.stdout.buffer)
        sys.stdout = io.TextIOWrapper(buffer, encoding="utf-8", newline="\n")


def print_table(table: "pd.DataFrame") -> None:
    """Print a data frame as CSV."""
    from ..support.tables import to_csv

    _write(to_csv(table))


def print_rows(rows: Iterable[Iterable[str]]) -> None:
    """Print rows of text as CSV, without the wait for importing pandas."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    _write(text.getvalue())


def print_json(content: Any) -> None:
    _write(json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def _write(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        failure = abandon_output(error)
        if error.errno in _CLOSED_PIPE:  # as after "| head", where the user wants no more, and no message
            raise SystemExit(1) from None
        raise failure from None


def abandon_output(error: OSError) -> IDATLabError:
    """Give up standard output after a failed write, and return the error to show to the user.

    Otherwise Python would try to write the same text again as it exits, and print a second error.
    """
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, sys.stdout.fileno())
    return IDATLabError(f"Cannot write the output: {error.strerror}. Free some space, and run it again.")


# Notes and progress


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


def print_progress(line: str) -> None:
    print(line, file=sys.stderr)


class TrainingPrinter:
    """A watcher that prints each stage of a fit once, and the validation loss after each tenth of the steps.

    It never stops the fit.
    """

    def __init__(self) -> None:
        self._printed_stages: set[str] = set()

    def __call__(self, progress: Progress) -> bool:
        share_done = progress.step / progress.steps
        tenths_done = int(10 * share_done)
        tenths_done_before = int(10 * (progress.step - 1) / progress.steps)
        if progress.stage and progress.stage not in self._printed_stages:
            self._printed_stages.add(progress.stage)
            print_progress(progress.stage)
        elif progress.history and tenths_done > tenths_done_before:
            loss = progress.history[-1]["validation_loss"]
            print_progress(f"Training {share_done:4.0%}: validation loss {rounded(loss)}")
        return False


class StagePrinter:
    """A watcher that prints each stage of the work as it begins. It never stops the work."""

    def __init__(self) -> None:
        self._stage = ""

    def __call__(self, progress: Progress) -> bool:
        if progress.stage and progress.stage != self._stage:
            self._stage = progress.stage
            print_progress(progress.stage)
        return False

"""What commands print."""

import csv
import io
import json
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..support.errors import IDATLabError
from ..support.text import figure

if TYPE_CHECKING:
    import pandas as pd

    from ..support.progress import Progress


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


def print_table(table: "pd.DataFrame") -> None:
    from ..support.tables import to_csv

    _write(to_csv(table))


def print_rows(rows: Iterable[Iterable[str]]) -> None:
    """CSV, without waiting for pandas."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    _write(text.getvalue())


def print_json(content: Any) -> None:
    _write(json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def show_training(stages: set[str], progress: "Progress") -> bool:
    """``stages`` are those already shown."""
    done = progress.step / progress.steps
    if progress.stage and progress.stage not in stages:
        stages.add(progress.stage)
        print(progress.stage, file=sys.stderr)
    elif progress.history and int(10 * done) > int(10 * (progress.step - 1) / progress.steps):
        loss = progress.history[-1]["validation_loss"]
        print(f"Training {done:4.0%}: validation loss {figure(loss)}", file=sys.stderr)
    return False


def _write(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:  # as after | head; typer then ends quietly
        raise
    except OSError as error:
        raise unwritable_output(error) from None


def unwritable_output(error: OSError) -> IDATLabError:
    """The error to report. Standard output is given up, or Python would try it again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return IDATLabError(f"Cannot write the output: {error.strerror}. Free some space, and run it again.")

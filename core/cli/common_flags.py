"""The arguments and flags that several commands take, with their checks and parsing."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from ..support.errors import IDATLabError
from ..support.text import parse_value, quote

MODEL_HELP = "One that idatlab models lists."

DataFile = Annotated[Path, typer.Argument(metavar="FILE", help="CSV, Excel, Parquet, Stata, SPSS, SAS or R.")]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file saved by fit or the app.")]
DeviceFlag = Annotated[str, typer.Option(help="auto, cuda, mps or cpu.")]
LevelFlag = Annotated[float, typer.Option(help="The share of outcomes that prediction intervals aim to cover.")]
SettingFlags = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A model setting, such as epochs=20; repeats."),
]
PrevalenceFlag = Annotated[float | None, typer.Option(help="Makes the simulated outcome 1 for this share, and else 0.")]
CensoredFlag = Annotated[
    float | None, typer.Option(help="Makes the simulated outcome a time to an event, with this share censored.")
]
SeedFlag = Annotated[int, typer.Option(help="The same seed gives the same result.")]


def check_destination(out: Path, flag: str, data_files: list[Path]) -> None:
    """Refuse a place where the file that this flag names could not be saved, or where it would overwrite the data."""
    if out.resolve() in [file.resolve() for file in data_files]:
        raise IDATLabError(f"{flag} names the data file, which would be overwritten. Choose another name.")
    folder_is_writable = out.parent.is_dir() and os.access(out.parent, os.W_OK)
    if out.is_dir() or not folder_is_writable:
        raise IDATLabError(f"Cannot save '{out}'. Give a file name in a folder that you can write to.")


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    """The settings that the ``--set`` flags give, by name. Of two values for one setting, the later is kept."""
    settings = {}
    for assignment in assignments or []:
        name, text = split_assignment(assignment, flag="--set", example="epochs=20")
        settings[name] = parse_value(text)
    return settings


def split_assignment(assignment: str, flag: str, example: str) -> tuple[str, str]:
    """The two sides of KEY=VALUE, without spaces around them. ``flag`` and ``example`` go into the error message."""
    key, equals_sign, value = assignment.partition("=")
    if not key.strip() or not equals_sign:
        raise IDATLabError(f"{flag} takes KEY=VALUE, such as {example}, not {quote(assignment)}.")
    return key.strip(), value.strip()

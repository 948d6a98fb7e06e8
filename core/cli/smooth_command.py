"""``idatlab smooth``: nonparametric regression on a table of points, by a local polynomial or by a transformer."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ..support.text import parse_value
from .common_flags import DataFile
from .output import print_notes, print_table
from .reading_flags import CELLS, SUBJECTS, with_flags

_TIME_OF = replace(SUBJECTS["time_of"], help="The number that a label in a covariate stands for; repeats.")


@with_flags(CELLS, {"time_of": _TIME_OF})
def smooth(
    file: DataFile,
    x: Annotated[list[str], typer.Option("--x", metavar="COLUMN", help="A covariate; repeat for up to three.")],
    y: Annotated[str, typer.Option("--y", metavar="COLUMN", help="The response.")],
    at: Annotated[Path, typer.Option(metavar="FILE", help="A file with the --x columns: where to estimate.")],
    at_sheet: Annotated[str | None, typer.Option(metavar="NAME", help="Its table, if it holds several.")] = None,
    method: Annotated[str, typer.Option(help="exact, constructed or trained.")] = "exact",
    alpha: Annotated[float, typer.Option(help="The smoothness assumed, up to 3.")] = 2.0,
    bandwidth: Annotated[
        str,
        typer.Option(
            help="A number, where each x runs from 0 to 1; theorem; cv, to cross-validate; or cv-each, for each x."
        ),
    ] = "theorem",
    degree: Annotated[int | None, typer.Option(help="0 to 3. Default: alpha, rounded up.")] = None,
    weights: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own trained transformer.")] = None,
    **reading_flags: Any,
) -> None:
    """Print a local polynomial or transformer estimate at each query. A gap is empty, and a note says why."""
    from ..methods.in_context.smooth_file import smooth_file
    from ..methods.in_context.smoother import SmootherSettings
    from ..reading.reader import Reading

    settings = SmootherSettings(alpha, degree, parse_value(bandwidth))
    reading = Reading.of(**reading_flags)
    estimates, notes = smooth_file(file, x, y, at, method, settings, weights, reading, at_sheet)
    print_notes(notes)
    print_table(estimates)

"""``idatlab curves`` reconstructs each subject's curve, and ``idatlab plan`` plans a study from a pilot."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..methods.registry import METHODS
from ..support.errors import check_choice, checked_numbers
from ..support.files import write_bytes
from .common_flags import DataFile, SeedFlag, check_destination
from .output import StagePrinter, print_json, print_notes, print_table
from .reading_flags import CELLS, ROLES, SUBJECTS, TASK, cohort_of, with_flags


@with_flags(ROLES, TASK, CELLS, SUBJECTS)
def curves(
    file: DataFile,
    at: Annotated[list[str], typer.Option(metavar="T,…", help="The times, in the converted unit.")],
    level: Annotated[float, typer.Option(help="The share of true values that the bands aim to cover.")] = 0.9,
    scores: Annotated[Path | None, typer.Option(metavar="OUT", help="Save the subjects' scores here, as CSV.")] = None,
    **reading_flags: Any,
) -> None:
    """Print each subject's curve without measurement noise, with a band, at these times."""
    if scores is not None:
        check_destination(scores, "--scores", data_files=[file, reading_flags.get("join", file)])
    numbers = checked_numbers(at, "--at")

    import numpy as np

    from ..studies.subject_curves import all_scores, curves_table, notes_on_curves
    from ..support.tables import to_csv

    times = np.array(numbers, dtype=float)
    cohort = cohort_of(file, reading_flags)
    table = curves_table(cohort, times, level)
    print_notes(notes_on_curves(cohort, times))
    if scores is not None:
        write_bytes(scores, to_csv(all_scores(cohort)).encode())
    print_table(table)


@with_flags(ROLES, TASK, CELLS, SUBJECTS)
def plan(
    file: DataFile,
    visits: Annotated[int, typer.Option(metavar="K", help="The number of visits to plan.")],
    at: Annotated[list[str] | None, typer.Option(metavar="T,…", help="A schedule of your own, to compare.")] = None,
    subjects: Annotated[
        list[str] | None, typer.Option(metavar="N,…", help="Also give the learning curve, extended to these sizes.")
    ] = None,
    model: Annotated[str, typer.Option(help="The method of the learning curve.")] = "mixed",
    seed: SeedFlag = 0,
    **reading_flags: Any,
) -> None:
    """Print, as JSON, the best visit times for a new study, and their error beside even spacing and all visits."""
    check_choice("The model", model, METHODS)
    own_times = checked_numbers(at or [], "--at")
    study_sizes = checked_numbers(subjects or [], "--subjects")

    from ..studies.planning.summary import plan_study

    cohort = cohort_of(file, reading_flags)
    result, notes = plan_study(cohort, visits, own_times, study_sizes, model, seed, StagePrinter())
    print_notes(notes)
    print_json(result)

"""``idatlab validate`` cross-validates methods on a file, and ``idatlab score`` scores a saved model on another."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..methods.registry import METHODS
from ..support.errors import IDATLabError, check_choice
from ..support.files import write_bytes
from ..support.text import listing
from .common_flags import (
    MODEL_HELP,
    DataFile,
    DeviceFlag,
    LevelFlag,
    ModelFile,
    SeedFlag,
    SettingFlags,
    check_destination,
    parse_settings,
)
from .output import StagePrinter, print_notes, print_table
from .reading_flags import CELLS, ROLES, SUBJECTS, TASK, cohort_of, with_flags

ByFlag = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Also score this column's subgroups; 'visits' is their number. Repeats."),
]
PredictionsFlag = Annotated[
    Path | None, typer.Option(metavar="OUT", help="Save the held-out predictions here, as CSV.")
]


@with_flags(ROLES, TASK, CELLS, SUBJECTS)
def validate(
    file: DataFile,
    model: Annotated[list[str], typer.Option(help=f"{MODEL_HELP} Repeats.")],
    folds: Annotated[int, typer.Option(help="The number of folds.")] = 5,
    repeats: Annotated[int, typer.Option(help="How often the subjects are dealt into folds.")] = 1,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="A centre or family, whose subjects stay in one fold.")
    ] = None,
    by: ByFlag = None,
    predictions: PredictionsFlag = None,
    level: LevelFlag = 0.9,
    seed: SeedFlag = 0,
    settings: SettingFlags = None,
    **reading_flags: Any,
) -> None:
    """Cross-validate methods on the same folds, and print their errors, calibration and coverage."""
    if predictions is not None:
        check_destination(predictions, "--predictions", data_files=[file, reading_flags.get("join", file)])
    chosen_settings = parse_settings(settings)

    from ..evaluation.design import Design
    from ..evaluation.subgroups import VISITS
    from ..evaluation.validation import validate_methods
    from ..support.tables import to_csv

    by = by or []
    groupings = [name for name in by if name != VISITS]
    if group is not None:
        groupings.append(group)
    cohort = cohort_of(file, reading_flags, groupings)
    methods = _with_settings(model, chosen_settings)
    validation = validate_methods(cohort, methods, Design(folds, repeats, group), seed, level, by, StagePrinter())
    print_notes(validation.notes)
    print_table(validation.scores)
    if predictions is not None:
        write_bytes(predictions, to_csv(validation.predictions).encode())


def _with_settings(models: list[str], settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each method with those of the settings that it has. A setting that none has is refused."""
    from ..methods.factory import settings_of

    methods = {}
    for name in models:
        check_choice("The model", name, METHODS)
        methods[name] = {setting: value for setting, value in settings.items() if setting in settings_of(name)}
    unused = [setting for setting in settings if not any(setting in given for given in methods.values())]
    if unused:
        raise IDATLabError(f"None of these models has the setting {listing(unused)}. Check its spelling.")
    return methods


@with_flags({"categorical": ROLES["categorical"]}, CELLS, SUBJECTS)
def score(
    model: ModelFile,
    file: DataFile,
    by: ByFlag = None,
    predictions: PredictionsFlag = None,
    level: LevelFlag = 0.9,
    device: DeviceFlag = "auto",
    **reading_flags: Any,
) -> None:
    """Score a saved model on another cohort with outcomes. Notes say how that differs from its training cohort."""
    if predictions is not None:
        check_destination(predictions, "--predictions", data_files=[model, file, reading_flags.get("join", file)])

    from ..evaluation.cohort_differences import describe_differences
    from ..evaluation.external import External, read_external
    from ..methods.loading import load_cohort_model
    from ..reading.reader import Reading
    from ..support.tables import to_csv

    fitted = load_cohort_model(model, device)
    categorical = reading_flags.pop("categorical", [])
    cohort = read_external(fitted, file, Reading.of(**reading_flags), by or [], categorical).cohort
    print_notes(cohort.notes)
    external = External.of(fitted, cohort, level)
    print_notes([*external.report.notes, describe_differences(external.differences)])
    print_table(external.scores(by or []))
    if predictions is not None:
        write_bytes(predictions, to_csv(external.predictions()).encode())

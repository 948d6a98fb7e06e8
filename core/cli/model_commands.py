"""The commands that make or use a model file, ``fit``, ``predict`` and ``explain``, and the list of ``models``.

``ROLES``, ``TASK``, ``CELLS`` and ``SUBJECTS`` are groups of flags for reading a data file, which ``with_flags`` adds
to a command. The module ``reading_flags`` describes them.
"""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..methods.registry import METHODS
from ..support.files import write_bytes
from ..support.progress import Progress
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
from .output import TrainingPrinter, print_json, print_notes, print_progress, print_rows, print_table
from .reading_flags import CELLS, ROLES, SUBJECTS, TASK, cohort_of, with_flags

if TYPE_CHECKING:
    from ..estimator.model import Model

_PRINTED_FACTS = (
    "parameters",
    "reference_subjects",
    "device",
    "epochs",
    "best_epoch",
    "validation_loss",
    "tuned",
    "pretrained_validation_loss",
    "settings",
    "weights",
)
"""The keys of a method's ``facts`` that ``fit`` prints. Scripts may rely on these, while the others may change."""
_SECONDS_BETWEEN_LINES = 2.0


@with_flags(ROLES, TASK, CELLS, SUBJECTS)
def fit(
    file: DataFile,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="Where to save the model.")],
    model: Annotated[str, typer.Option(help=MODEL_HELP)] = "idat",
    seed: SeedFlag = 0,
    settings: SettingFlags = None,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="A centre or family. Intervals are then for a new one.")
    ] = None,
    **reading_flags: Any,
) -> None:
    """Fit a model to the whole file, save it, and print a JSON summary."""
    # Checks that do not need torch come first, because importing it takes seconds.
    check_destination(out, "--out", data_files=[file, reading_flags.get("join", file)])
    is_from_external_library = model in METHODS and METHODS[model].package is not None
    if is_from_external_library:
        raise METHODS[model].cannot_be_saved()
    chosen_settings = parse_settings(settings)
    cohort = cohort_of(file, reading_flags, groupings=[group] if group else [])

    from ..estimator.model import fit_model
    from ..estimator.storage import model_to_bytes
    from ..evaluation.fits import notes_on_tuning
    from ..methods.factory import make_method

    method = make_method(model, seed, chosen_settings, cohort.outcome_kind.name)
    start = time.perf_counter()
    fitted = fit_model(method, cohort, watch=TrainingPrinter(), group=group)
    seconds = time.perf_counter() - start

    write_bytes(out, model_to_bytes(fitted))
    print_notes([*fitted.notes, *notes_on_tuning(fitted.method.facts(), fitted.kind)])
    # Every key is printed for every kind of outcome. The calibration fills in those empty keys that apply.
    summary = {
        "model": model,
        "file": str(out),
        "task": fitted.kind.name,
        "classes": [],
        "subjects": int(cohort.has_outcome.sum()),
        "visits": int(cohort.visit_counts[cohort.has_outcome].sum()),
        "seed": seed,
        "seconds": round(seconds, 2),
        "interval_half_width": None,
        "threshold": None,
        "positive": None,
        "landmark": None,
        "horizon": None,
    }
    print_json(summary | fitted.calibration.summary() | _printed_facts(fitted))


def _printed_facts(fitted: "Model") -> dict[str, Any]:
    return {name: fact for name, fact in fitted.method.facts().items() if name in _PRINTED_FACTS}


@with_flags(CELLS, SUBJECTS)
def predict(
    model: ModelFile,
    file: DataFile,
    device: DeviceFlag = "auto",
    level: LevelFlag = 0.9,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="T,…", help="For an event: times from the landmark to the horizon, which is the default."),
    ] = None,
    **reading_flags: Any,
) -> None:
    """Print a prediction for each subject, with its interval or class probabilities, or its risk of an event."""
    from ..estimator.predictions import predict_file
    from ..methods.loading import load_cohort_model
    from ..reading.reader import Reading

    fitted = load_cohort_model(model, device)
    times = ",".join(at).split(",") if at else None
    predictions, notes = predict_file(fitted, file, Reading.of(**reading_flags), level, times)
    print_notes(notes)
    print_table(predictions)


@with_flags(CELLS, SUBJECTS)
def explain(model: ModelFile, file: DataFile, device: DeviceFlag = "auto", **reading_flags: Any) -> None:
    """Print, as JSON, an IDAT or Auto model's attention and measured effect over time, and its subjects' clusters."""
    from ..explain.summary import explain_file
    from ..methods.loading import load_cohort_model
    from ..reading.reader import Reading

    fitted = load_cohort_model(model, device)
    explanation, notes = explain_file(fitted, file, Reading.of(**reading_flags), _StepPrinter())
    print_notes(notes)
    print_json(explanation)


class _StepPrinter:
    """A watcher that prints each stage as it begins, and its steps every few seconds. It never stops the work."""

    def __init__(self) -> None:
        self._last_printed = time.monotonic()

    def __call__(self, progress: Progress) -> bool:
        if progress.step == 0:
            print_progress(progress.stage)
        elif time.monotonic() - self._last_printed >= _SECONDS_BETWEEN_LINES:
            print_progress(f"{progress.stage}: {progress.step:,} of {progress.steps:,} done")
        else:
            return False
        self._last_printed = time.monotonic()
        return False


def models() -> None:
    """Print every method, whether it is installed, and what it is or how to install it."""
    rows = [("name", "available", "note")]
    for name, entry in METHODS.items():
        if entry.is_installed:
            rows.append((name, "true", entry.note))
        else:
            rows.append((name, "false", f"Not installed. Run: {entry.install}"))
    print_rows(rows)

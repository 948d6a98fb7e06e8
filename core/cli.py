"""The command line. Results go to standard output; notes and progress go to standard error."""

import io
import json
import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import __version__
from .errors import IDATLabError
from .text import quote

# Each command imports what it needs, so that --help and read do not wait for torch.
if TYPE_CHECKING:
    import pandas as pd

    from .data.cohort import Cohort
    from .progress import Progress

_cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _column(flag: str, text: str) -> Any:
    return typer.Option(flag, metavar="COLUMN", help=text)


File = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV file.")]
Id = Annotated[str | None, _column("--id", "The subject. Default: the column called id.")]
Time = Annotated[str | None, _column("--time", "The time of the visit. Default: the column called time.")]
Values = Annotated[list[str] | None, _column("--value", "A measured variable; repeat for more. Default: value.")]
Outcome = Annotated[str | None, _column("--outcome", "What to predict. Default: the column called outcome.")]
Covariates = Annotated[list[str] | None, _column("--covariate", "A baseline covariate; repeat for more.")]
Categorical = Annotated[
    list[str] | None,
    _column("--categorical", "A covariate, or the outcome, whose numbers are labels; repeats."),
]
Wide = Annotated[bool, typer.Option("--wide", help="One row a subject, with times in the headers (bmi_0, bmi_12).")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]


@_cli.callback(invoke_without_command=True)
def _root(context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show it.")] = False) -> None:
    """IDAT Lab: transformer regression for sparse longitudinal data. With no command, starts the app."""
    if version:
        print(__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        _app()


@_cli.command("app")
def _app(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 8501.")] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open a browser.")] = False,
) -> None:
    """Start the app, on this machine only."""
    from .launch import launch

    launch(port, open_browser=not no_browser)


@_cli.command("simulate")
def _simulate(
    case: Annotated[str, typer.Option(help="I (linear), II (nonlinear) or III (two groups).")] = "I",
    observed: Annotated[float, typer.Option(help="The fraction of the 101 times that is observed.")] = 0.1,
    noise: Annotated[float, typer.Option(help="The standard deviation of the measurement error.")] = 0.3,
    n: Annotated[int, typer.Option(help="The number of subjects.")] = 1000,
    seed: Seed = 0,
    mechanism: Annotated[
        str | None,
        typer.Option(help="uniform, informative, cluster, dropout or scheduled. Default: the case's own."),
    ] = None,
) -> None:
    """Print a simulated cohort, with each subject's Bayes prediction and group."""
    from .data.export import simulation_frame
    from .data.simulation import simulate

    cohort = simulate(case.upper(), n=n, observed=observed, noise=noise, mechanism=mechanism, seed=seed)
    _print_table(simulation_frame(cohort))


@_cli.command("read")
def _read(
    file: File,
    subject: Id = None,
    at: Time = None,
    value: Values = None,
    outcome: Outcome = None,
    covariate: Covariates = None,
    categorical: Categorical = None,
    wide: Wide = False,
) -> None:
    """Print the data as understood, one row a visit, sorted by id and time."""
    _print_table(_cohort(file, subject, at, value, outcome, covariate, categorical, wide).to_frame())


@_cli.command("fit")
def _fit(
    file: File,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="Where to save the model.")],
    subject: Id = None,
    at: Time = None,
    value: Values = None,
    outcome: Outcome = None,
    covariate: Covariates = None,
    categorical: Categorical = None,
    wide: Wide = False,
    model: Annotated[str, typer.Option(help="idat, idat-time-only, idat-paper, summary or mean.")] = "idat",
    seed: Seed = 0,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A model setting, such as epochs=20; repeats."),
    ] = None,
) -> None:
    """Fit a model to the whole file, save it, and print a JSON summary."""
    _check_destination(out, file)
    overrides = dict(_setting(text) for text in settings or [])
    cohort = _cohort(file, subject, at, value, outcome, covariate, categorical, wide)

    from .models.base import fit_watched
    from .models.registry import make_model

    estimator = make_model(model, cohort.has_classes, seed, overrides)
    start = time.perf_counter()
    fit_watched(estimator, cohort, watch=_show_progress)
    seconds = time.perf_counter() - start
    estimator.save(out)
    _print_notes(estimator._notes)
    summary = {
        "model": model,
        "file": str(out),
        "task": "classification" if cohort.has_classes else "regression",
        "classes": list(getattr(estimator, "classes_", [])),
        "subjects": int(cohort.has_outcome.sum()),
        "visits": int(cohort.visit_counts[cohort.has_outcome].sum()),
        "seed": seed,
        "seconds": round(seconds, 2),
        "interval_half_width": getattr(estimator, "_half_width", None),
    }
    print(json.dumps(summary | estimator._summary(), indent=2, ensure_ascii=False))


@_cli.command("predict")
def _predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file saved by fit or the app.")],
    file: File,
    device: Annotated[str, typer.Option(help="auto, cuda, mps or cpu.")] = "auto",
) -> None:
    """Print a prediction for each subject, with its 90% interval or class probabilities."""
    from .models.predictions import predict_file
    from .models.storage import load_cohort_model

    table, notes = predict_file(load_cohort_model(model, device), file)
    _print_notes(notes)
    _print_table(table)


@_cli.command("smooth")
def _smooth(
    file: File,
    x: Annotated[list[str], _column("--x", "A covariate; repeat for up to three.")],
    y: Annotated[str, _column("--y", "The response.")],
    at: Annotated[Path, typer.Option(metavar="FILE", help="A CSV with the --x columns: where to estimate.")],
    method: Annotated[str, typer.Option(help="exact, constructed or trained.")] = "exact",
    alpha: Annotated[float, typer.Option(help="The smoothness assumed, up to 3.")] = 2.0,
    bandwidth: Annotated[
        str, typer.Option(help="A number, where each x runs from 0 to 1; theorem; or cv, for cross-validation.")
    ] = "theorem",
    degree: Annotated[int | None, typer.Option(help="0 to 3. Default: alpha, rounded up.")] = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own trained transformer.")] = None,
) -> None:
    """Print a local polynomial or transformer estimate at each query. A gap is empty, and a note says why."""
    from .icl.smoothing import Settings
    from .icl.tables import smooth_file

    table, notes = smooth_file(file, x, y, at, method, Settings(alpha, degree, _value(bandwidth)), model)
    _print_notes(notes)
    _print_table(table)


def _cohort(
    file: Path,
    subject: str | None,
    at: str | None,
    value: list[str] | None,
    outcome: str | None,
    covariate: list[str] | None,
    categorical: list[str] | None,
    wide: bool,
) -> "Cohort":
    from .data.reading import read_cohort

    cohort = read_cohort(
        file,
        id=subject,
        time=at,
        value=value or (),
        outcome=outcome,
        covariate=covariate or (),
        categorical=categorical or (),
        wide=wide,
    )
    _print_notes(cohort.notes)
    return cohort


def _check_destination(out: Path, file: Path) -> None:
    if out.resolve() == file.resolve():
        raise IDATLabError("--out names the data file, which would be overwritten. Choose another name.")
    if out.is_dir() or not out.parent.is_dir() or not os.access(out.parent, os.W_OK):
        raise IDATLabError(f"Cannot save the model as '{out}'. Give a file name in a folder that you can write to.")


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise IDATLabError(f"--set takes KEY=VALUE, such as epochs=20, not {quote(text)}.")
    return key, _value(value)


def _value(text: str) -> Any:
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


def _show_progress(progress: "Progress") -> bool:
    done = progress.step / progress.steps
    if progress.history and int(10 * done) > int(10 * (progress.step - 1) / progress.steps):
        print(
            f"Training {done:4.0%}: validation loss {progress.history[-1]['validation_loss']:.4g}",
            file=sys.stderr,
        )
    return False


def _print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


def _print_table(table: "pd.DataFrame") -> None:
    from .data.export import to_csv

    sys.stdout.write(to_csv(table))


def main() -> None:
    """The ``idatlab`` command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    try:
        _cli(prog_name="idatlab")
    except IDATLabError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(2) from None


if __name__ == "__main__":
    main()

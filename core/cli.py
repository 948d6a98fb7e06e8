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
from .models.registry import METHODS
from .text import count, duration, parse_value, quote

# Each command imports what it needs, so that --help and read do not wait for torch.
if TYPE_CHECKING:
    import pandas as pd

    from .data.cohort import Cohort
    from .progress import Progress

_cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _column(flag: str, text: str) -> Any:
    return typer.Option(flag, metavar="COLUMN", help=text)


_MODEL_NAMES = f"One of {', '.join(METHODS)}."

File = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV file.")]
Saved = Annotated[Path, typer.Argument(metavar="MODEL", help="A file saved by fit or the app.")]
Device = Annotated[str, typer.Option(help="auto, cuda, mps or cpu.")]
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
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A model setting, such as epochs=20; repeats."),
]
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
    model: Annotated[str, typer.Option(help=_MODEL_NAMES)] = "idat",
    seed: Seed = 0,
    settings: Settings = None,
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
def _predict(model: Saved, file: File, device: Device = "auto") -> None:
    """Print a prediction for each subject, with its 90% interval or class probabilities."""
    from .models.predictions import predict_file
    from .models.storage import load_cohort_model

    table, notes = predict_file(load_cohort_model(model, device), file)
    _print_notes(notes)
    _print_table(table)


@_cli.command("explain")
def _explain(model: Saved, file: File, device: Device = "auto") -> None:
    """Print, as JSON, an IDAT model's attention and measured effect over time, and its subjects' clusters."""
    from .explain.summary import explain_file
    from .models.storage import load_cohort_model

    result, notes = explain_file(load_cohort_model(model, device), file)
    _print_notes(notes)
    print(json.dumps(result, indent=2, ensure_ascii=False))


@_cli.command("sweep")
def _sweep(
    vary: Annotated[
        list[str], typer.Option(metavar="KEY=A,B", help="Such as observed=0.1,0.2, grid=… or batch_size=…; repeats.")
    ],
    model: Annotated[list[str], typer.Option(help=f"{_MODEL_NAMES} Repeats.")],
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="A CSV file. Without one, simulates.")] = None,
    case: Annotated[str | None, typer.Option(help="I (the default), II or III.")] = None,
    noise: Annotated[float | None, typer.Option(help="Default: 0.3. For a file, added noise in sd; 0.")] = None,
    observed: Annotated[float | None, typer.Option(help="Default: 0.1. For a file, the visits kept; 1.")] = None,
    mechanism: Annotated[str | None, typer.Option(help="Default: the case's own. For a file, uniform.")] = None,
    n: Annotated[int | None, typer.Option(help="Subjects to fit. Default: 900. For a file, all not tested.")] = None,
    seeds: Annotated[int, typer.Option(help="Seeds 0, 1, … each draw new subjects or a new split.")] = 3,
    settings: Settings = None,
    mesh: Annotated[str, typer.Option(help="What grid changes: rebin, or fixed-fraction.")] = "rebin",
    batch: Annotated[str, typer.Option(help="Vary batch_size at fixed-epochs, or fixed-steps.")] = "fixed-epochs",
    folds: Annotated[int | None, typer.Option(help="Cross-validate a file. Default: an 80/20 split a seed.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Local processes. Default: one a core.")] = None,
    subject: Id = None,
    at: Time = None,
    value: Values = None,
    outcome: Outcome = None,
    covariate: Covariates = None,
    categorical: Categorical = None,
    wide: Wide = False,
) -> None:
    """Print each method's test error at each setting and seed. Finished fits are kept, so a sweep resumes."""
    from .sweeps.plan import Sweep
    from .sweeps.running import SweepRun, cautions
    from .sweeps.summary import Results

    columns = (subject, at, value, outcome, covariate, categorical, wide)
    if file is None and any(columns):
        raise IDATLabError("Columns are named, but no file. Give the file, or leave the columns out.")
    if file is not None and case is not None:
        raise IDATLabError(
            f"{quote(file)} was taken for a file. Give a case or a file, not both, and put no space between values."
        )
    varied = dict(_key_and_text(text, "--vary", "observed=0.1,0.2") for text in vary)
    if len(varied) < len(vary):
        raise IDATLabError("A setting is varied twice. List all its values in one --vary.")
    flags = {"case": case and case.upper(), "noise": noise, "observed": observed, "mechanism": mechanism, "n": n}
    fixed = {name: given for name, given in flags.items() if given is not None} | dict(map(_setting, settings or []))
    values = {name: [parse_value(part) for part in text.split(",")] for name, text in varied.items()}
    sweep = Sweep(values, model, seeds, fixed, mesh, batch, folds)
    cohort = None if file is None else _cohort(file, *columns)
    run = SweepRun(sweep, cohort)
    _print_notes([] if cohort is None else cautions(sweep, cohort))
    estimate = "" if scheduler or not run.missing else f", about {duration(run.seconds_left(workers))}"
    print(f"{count(run.fits, 'fit')}: {len(run.missing):,} to compute{estimate}.", file=sys.stderr)
    shown = len(run.rows)

    def show(progress: "Progress") -> bool:
        nonlocal shown
        if len(progress.history) > shown:
            shown = len(progress.history)
            print(f"{len(run.missing):,} left", file=sys.stderr)
        return False

    results = Results(sweep, run.run(scheduler, workers, show), simulated=file is None)
    _print_notes(results.failures())
    if results.scored().empty:
        raise IDATLabError("Every fit failed, for the reasons above.")
    _print_table(results.table())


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
    from .icl import smoothing
    from .icl.tables import smooth_file

    settings = smoothing.Settings(alpha, degree, parse_value(bandwidth))
    table, notes = smooth_file(file, x, y, at, method, settings, model)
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


def _key_and_text(text: str, flag: str, example: str) -> tuple[str, str]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise IDATLabError(f"{flag} takes KEY=VALUE, such as {example}, not {quote(text)}.")
    return key, value


def _setting(text: str) -> tuple[str, Any]:
    key, value = _key_and_text(text, "--set", "epochs=20")
    return key, parse_value(value)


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

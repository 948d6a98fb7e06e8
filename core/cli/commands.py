"""The commands."""

import os
import sys
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..methods.registry import METHODS
from ..support.errors import IDATLabError
from ..support.files import write_bytes
from ..support.text import count, duration, parse_value, quote
from ..support.version import __version__
from .output import print_json, print_notes, print_rows, print_table, show_training
from .reading_flags import CELLS, ROLES, SUBJECTS, cohort_of, with_flags

# Each command imports what it needs, so that --help and read do not wait for torch.
if TYPE_CHECKING:
    from ..support.progress import Progress

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _column(flag: str, text: str) -> Any:
    return typer.Option(flag, metavar="COLUMN", help=text)


_FACTS = (
    "parameters",
    "reference_subjects",
    "device",
    "epochs",
    "best_epoch",
    "validation_loss",
    "settings",
    "weights",
)
"""What ``fit`` prints of a method's own summary. The rest is free to change."""
_MODEL_NAMES = "One that idatlab models lists."

File = Annotated[Path, typer.Argument(metavar="FILE", help="CSV, Excel, Parquet, Stata, SPSS, SAS or R.")]
Saved = Annotated[Path, typer.Argument(metavar="MODEL", help="A file saved by fit or the app.")]
Device = Annotated[str, typer.Option(help="auto, cuda, mps or cpu.")]
SettingFlags = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A model setting, such as epochs=20; repeats."),
]
Prevalence = Annotated[float | None, typer.Option(help="Makes the simulated outcome 1 for this share, and else 0.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]


@cli.callback(invoke_without_command=True)
def _root(context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show it.")] = False) -> None:
    """IDAT Lab: transformer regression for sparse longitudinal data. With no command, starts the app."""
    if version:
        print_rows([[__version__]])
        raise typer.Exit
    if context.invoked_subcommand is None:
        _app()


@cli.command("app")
def _app(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 8501.")] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open a browser.")] = False,
    shared: Annotated[bool, typer.Option("--shared", help="Serve a group, each in a private workspace.")] = False,
    listen: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="With --shared: listen here, not on 127.0.0.1.")
    ] = None,
    host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="With --shared: a name that visitors type; repeats.")
    ] = None,
) -> None:
    """Start the app, by default on this machine only."""
    from .launch import launch

    launch(port, not no_browser, shared, listen, host or [])


@cli.command("simulate")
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
    prevalence: Prevalence = None,
) -> None:
    """Print a simulated cohort, with each subject's Bayes prediction and group."""
    from ..cohort.download import simulation_frame
    from ..simulation.simulator import simulate

    cohort = simulate(
        case.upper(), n=n, observed=observed, noise=noise, mechanism=mechanism, seed=seed, prevalence=prevalence
    )
    print_table(simulation_frame(cohort))


@cli.command("read")
@with_flags(ROLES, CELLS, SUBJECTS)
def _read(file: File, **flags: Any) -> None:
    """Print the data as understood, one row a visit, sorted by id and time."""
    print_table(cohort_of(file, flags).to_frame())


@cli.command("fit")
@with_flags(ROLES, CELLS, SUBJECTS)
def _fit(
    file: File,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="Where to save the model.")],
    model: Annotated[str, typer.Option(help=_MODEL_NAMES)] = "idat",
    seed: Seed = 0,
    settings: SettingFlags = None,
    **flags: Any,
) -> None:
    """Fit a model to the whole file, save it, and print a JSON summary."""
    _check_destination(out, [file, flags.get("join", file)])
    if model in METHODS and METHODS[model].package:
        raise METHODS[model].cannot_be_saved()
    overrides = dict(_setting(text) for text in settings or [])
    cohort = cohort_of(file, flags)

    from ..estimator.model import fit_model
    from ..estimator.storage import model_to_bytes
    from ..methods.factory import make_method

    method = make_method(model, seed, overrides)
    start = time.perf_counter()
    fitted = fit_model(method, cohort, watch=partial(show_training, set()))
    seconds = time.perf_counter() - start
    write_bytes(out, model_to_bytes(fitted))
    print_notes(fitted.notes)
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
    }
    summary |= fitted.calibration.summary()  # which fills in those that its kind of outcome has
    print_json(summary | {name: fact for name, fact in method.facts().items() if name in _FACTS})


@cli.command("predict")
@with_flags(CELLS, SUBJECTS)
def _predict(model: Saved, file: File, device: Device = "auto", **flags: Any) -> None:
    """Print a prediction for each subject, with its 90% interval or class probabilities."""
    from ..estimator.predictions import predict_file
    from ..methods.loading import load_cohort_model
    from ..reading.reader import Reading

    table, notes = predict_file(load_cohort_model(model, device), file, Reading.of(**flags))
    print_notes(notes)
    print_table(table)


@cli.command("explain")
@with_flags(CELLS, SUBJECTS)
def _explain(model: Saved, file: File, device: Device = "auto", **flags: Any) -> None:
    """Print, as JSON, an IDAT model's attention and measured effect over time, and its subjects' clusters."""
    from ..explain.summary import explain_file
    from ..methods.loading import load_cohort_model
    from ..reading.reader import Reading

    result, notes = explain_file(load_cohort_model(model, device), file, Reading.of(**flags))
    print_notes(notes)
    print_json(result)


@cli.command("sweep")
@with_flags(ROLES, CELLS, SUBJECTS)
def _sweep(
    vary: Annotated[
        list[str], typer.Option(metavar="KEY=A,B", help="Such as observed=0.1,0.2, grid=… or batch_size=…; repeats.")
    ],
    model: Annotated[list[str], typer.Option(help=f"{_MODEL_NAMES} Repeats.")],
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="A cohort. Without one, simulates.")] = None,
    case: Annotated[str | None, typer.Option(help="I (the default), II or III.")] = None,
    noise: Annotated[float | None, typer.Option(help="Default: 0.3. For a file, added noise in sd; 0.")] = None,
    observed: Annotated[float | None, typer.Option(help="Default: 0.1. For a file, the visits kept; 1.")] = None,
    mechanism: Annotated[str | None, typer.Option(help="Default: the case's own. For a file, uniform.")] = None,
    n: Annotated[int | None, typer.Option(help="Subjects to fit. Default: 900. For a file, all not tested.")] = None,
    prevalence: Prevalence = None,
    seeds: Annotated[int, typer.Option(help="Seeds 0, 1, … each draw new subjects or a new split.")] = 3,
    settings: SettingFlags = None,
    mesh: Annotated[str, typer.Option(help="What grid changes: rebin, or fixed-fraction.")] = "rebin",
    batch: Annotated[str, typer.Option(help="Vary batch_size at fixed-epochs, or fixed-steps.")] = "fixed-epochs",
    folds: Annotated[int | None, typer.Option(help="Cross-validate a file. Default: an 80/20 split a seed.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Local processes. Default: one a core.")] = None,
    **flags: Any,
) -> None:
    """Print each method's test error at each setting and seed. Finished fits are kept, so a sweep resumes."""
    from ..studies.sweeps.plan import Sweep
    from ..studies.sweeps.running import SweepRun, cautions
    from ..studies.sweeps.sentences import repeats
    from ..studies.sweeps.summary import Results

    if file is None and flags:
        raise IDATLabError("Columns are named, but no file. Give the file, or leave the columns out.")
    if file is not None and case is not None:
        raise IDATLabError(
            f"{quote(file)} was taken for a file. Give a case or a file, not both, and put no space between values."
        )
    varied = dict(_key_and_text(text, "--vary", "observed=0.1,0.2") for text in vary)
    if len(varied) < len(vary):
        raise IDATLabError("A setting is varied twice. List all its values in one --vary.")
    drawn = {"case": case and case.upper(), "noise": noise, "observed": observed, "mechanism": mechanism, "n": n}
    drawn["prevalence"] = prevalence
    fixed = {name: given for name, given in drawn.items() if given is not None}
    for name, value in map(_setting, settings or []):
        if name in drawn:
            raise IDATLabError(f"--set is for the methods' settings. Set the data's {name} with --{name}.")
        fixed[name] = value
    values = {name: [parse_value(part) for part in text.split(",")] for name, text in varied.items()}
    sweep = Sweep(values, model, seeds, fixed, mesh, batch, folds)
    cohort = None if file is None else cohort_of(file, flags)
    run = SweepRun(sweep, cohort)
    print_notes([] if cohort is None else cautions(sweep, cohort))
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
    print_notes([*results.failures(), *repeats(results)])
    if results.scored.empty:
        raise IDATLabError("Every fit failed, for the reasons above.")
    print_table(results.table())


@cli.command("smooth")
@with_flags(CELLS)
def _smooth(
    file: File,
    x: Annotated[list[str], _column("--x", "A covariate; repeat for up to three.")],
    y: Annotated[str, _column("--y", "The response.")],
    at: Annotated[Path, typer.Option(metavar="FILE", help="A file with the --x columns: where to estimate.")],
    method: Annotated[str, typer.Option(help="exact, constructed or trained.")] = "exact",
    alpha: Annotated[float, typer.Option(help="The smoothness assumed, up to 3.")] = 2.0,
    bandwidth: Annotated[
        str, typer.Option(help="A number, where each x runs from 0 to 1; theorem; or cv, for cross-validation.")
    ] = "theorem",
    degree: Annotated[int | None, typer.Option(help="0 to 3. Default: alpha, rounded up.")] = None,
    weights: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own trained transformer.")] = None,
    **flags: Any,
) -> None:
    """Print a local polynomial or transformer estimate at each query. A gap is empty, and a note says why."""
    from ..methods.in_context import smoother
    from ..methods.in_context.smooth_file import smooth_file
    from ..reading.reader import Reading

    settings = smoother.SmootherSettings(alpha, degree, parse_value(bandwidth))
    table, notes = smooth_file(file, x, y, at, method, settings, weights, Reading.of(**flags))
    print_notes(notes)
    print_table(table)


@cli.command("models")
def _models() -> None:
    """Print every method, whether it is installed, and what it is or how to install it."""
    rows = [
        (name, str(m.is_installed).lower(), m.note if m.is_installed else f"Not installed. Run: {m.install}")
        for name, m in METHODS.items()
    ]
    print_rows([("name", "available", "note"), *rows])


def _check_destination(out: Path, files: list[Path]) -> None:
    if out.resolve() in [file.resolve() for file in files]:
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

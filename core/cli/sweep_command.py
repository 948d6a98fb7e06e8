"""``idatlab sweep``: fit several methods at each value of some settings, and print their test errors.

A setting is either *varied* (``--vary``) or *fixed*. The data's settings are fixed by flags of their own, such as
``--noise``, and the methods' settings by ``--set``.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..simulation.parameters import SWEEP_DEFAULTS, SWEEP_TEST_SUBJECTS, THINNING_MECHANISM
from ..support.errors import IDATLabError
from ..support.progress import Progress
from ..support.text import count, duration, parse_value, quote
from .common_flags import MODEL_HELP, CensoredFlag, PrevalenceFlag, SettingFlags, parse_settings, split_assignment
from .output import print_notes, print_progress, print_table
from .reading_flags import CELLS, ROLES, SUBJECTS, TASK, cohort_of, with_flags

if TYPE_CHECKING:
    from ..studies.sweeps.run import SweepRun


# The data's flags default to None, because a flag that was given may not also be varied, and because a simulation
# and a file have different defaults. The sweep fills them in.
@with_flags(ROLES, TASK, CELLS, SUBJECTS)
def sweep(
    vary: Annotated[
        list[str],
        typer.Option(metavar="KEY=A,B", help="Such as observed=0.1,0.2, grid=…, batch_size=… or landmark=…; repeats."),
    ],
    model: Annotated[list[str], typer.Option(help=f"{MODEL_HELP} Repeats.")],
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="A cohort. Without one, simulates.")] = None,
    case: Annotated[str | None, typer.Option(help=f"{SWEEP_DEFAULTS.case} (the default), II or III.")] = None,
    noise: Annotated[
        float | None, typer.Option(help=f"Default: {SWEEP_DEFAULTS.noise}. For a file, added noise in sd; 0.")
    ] = None,
    observed: Annotated[
        float | None, typer.Option(help=f"Default: {SWEEP_DEFAULTS.observed}. For a file, the visits kept; 1.")
    ] = None,
    mechanism: Annotated[
        str | None, typer.Option(help=f"Default: the case's own. For a file, {THINNING_MECHANISM}.")
    ] = None,
    n: Annotated[
        int | None, typer.Option(help=f"Subjects to fit. Default: {SWEEP_DEFAULTS.n}. For a file, all not tested.")
    ] = None,
    tested: Annotated[
        int | None, typer.Option(help=f"Fresh subjects to test a simulation on. Default: {SWEEP_TEST_SUBJECTS}.")
    ] = None,
    prevalence: PrevalenceFlag = None,
    censored: CensoredFlag = None,
    seeds: Annotated[int, typer.Option(help="Seeds 0, 1, … each draw new subjects or a new split.")] = 3,
    settings: SettingFlags = None,
    mesh: Annotated[str, typer.Option(help="What grid changes: rebin, or fixed-fraction.")] = "rebin",
    batch: Annotated[str, typer.Option(help="Vary batch_size at fixed-epochs, or fixed-steps.")] = "fixed-epochs",
    folds: Annotated[int | None, typer.Option(help="Cross-validate a file. Default: an 80/20 split a seed.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Local processes. Default: one a core.")] = None,
    **reading_flags: Any,
) -> None:
    """Print each method's test error at each setting and seed. Finished fits are kept, so a sweep resumes."""
    from ..studies.sweeps.plan import Sweep
    from ..studies.sweeps.results import SweepResults
    from ..studies.sweeps.run import SweepRun
    from ..studies.sweeps.sentences import cautions, reach, repeats

    _check_source_of_data(file, case, reading_flags)
    varied = _varied_values(vary)
    data_flags = {
        "case": None if case is None else case.upper(),
        "noise": noise,
        "observed": observed,
        "mechanism": mechanism,
        "n": n,
        "tested": tested,
        "prevalence": prevalence,
        "censored": censored,
    }
    fixed = _fixed_settings(data_flags, parse_settings(settings))
    design = Sweep(vary=varied, models=model, seeds=seeds, fixed=fixed, mesh=mesh, batch=batch, folds=folds)
    cohort = None if file is None else cohort_of(file, reading_flags)

    run = SweepRun(design, cohort)
    if cohort is not None:
        print_notes(cautions(design, cohort))
    print_notes(reach(design))
    _print_work_ahead(run, scheduler, workers)
    rows = run.run(scheduler, workers, watch=_Countdown(run))

    results = SweepResults(design, rows, simulated=cohort is None)
    print_notes([*results.failures(), *repeats(results)])
    if results.scored.empty:
        raise IDATLabError("Every fit failed, for the reasons above.")
    print_table(results.table())


def _check_source_of_data(file: Path | None, case: str | None, reading_flags: dict[str, Any]) -> None:
    """Refuse a mixture of the flags for a file and those for a simulation."""
    if file is None and reading_flags:
        raise IDATLabError("Columns are named, but no file. Give the file, or leave the columns out.")
    if file is not None and case is not None:
        raise IDATLabError(
            f"{quote(file)} was taken for a file. Give a case or a file, not both, and put no space between values."
        )


def _varied_values(assignments: list[str]) -> dict[str, list[Any]]:
    """The values that the ``--vary`` flags list, by the name of their setting."""
    varied = {}
    for assignment in assignments:
        name, listed = split_assignment(assignment, flag="--vary", example="observed=0.1,0.2")
        varied[name] = [parse_value(text) for text in listed.split(",")]
    if len(varied) < len(assignments):
        raise IDATLabError("A setting is varied twice. List all its values in one --vary.")
    return varied


def _fixed_settings(data_flags: dict[str, Any], method_settings: dict[str, Any]) -> dict[str, Any]:
    """The data's flags that were given, and then the methods' settings."""
    for name in method_settings:
        if name in data_flags:
            raise IDATLabError(f"--set is for the methods' settings. Set the data's {name} with --{name}.")
    given = {name: value for name, value in data_flags.items() if value is not None}
    return given | method_settings


def _print_work_ahead(run: "SweepRun", scheduler: str | None, workers: int | None) -> None:
    """Say how many fits are not stored yet and, if this computer will do them, about how long they will take."""
    sentence = f"{count(run.fits, 'fit')}: {len(run.missing):,} to compute"
    if run.missing and not scheduler:
        sentence += f", about {duration(run.seconds_left(workers))}"
    print_progress(f"{sentence}.")


class _Countdown:
    """A watcher that prints how many fits are left, whenever one has finished. It never stops the sweep."""

    def __init__(self, run: "SweepRun") -> None:
        self._run = run
        self._finished_rows = len(run.rows)

    def __call__(self, progress: Progress) -> bool:
        if len(progress.history) > self._finished_rows:
            self._finished_rows = len(progress.history)
            print_progress(f"{len(self._run.missing):,} left")
        return False

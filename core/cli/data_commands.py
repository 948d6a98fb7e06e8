"""The commands that print a cohort as CSV: ``simulate`` and ``read``."""

from typing import Annotated, Any

import typer

from ..simulation.parameters import DEFAULTS, FULL_MESH
from .common_flags import CensoredFlag, DataFile, PrevalenceFlag, SeedFlag
from .output import print_table
from .reading_flags import CELLS, ROLES, SUBJECTS, TASK, cohort_of, with_flags


def simulate(
    case: Annotated[str, typer.Option(help="I (linear), II (nonlinear) or III (two groups).")] = DEFAULTS.case,
    observed: Annotated[
        float, typer.Option(help=f"The fraction of the {FULL_MESH} times that is observed.")
    ] = DEFAULTS.observed,
    noise: Annotated[float, typer.Option(help="The standard deviation of the measurement error.")] = DEFAULTS.noise,
    n: Annotated[int, typer.Option(help="The number of subjects.")] = DEFAULTS.n,
    seed: SeedFlag = DEFAULTS.seed,
    mechanism: Annotated[
        str | None,
        typer.Option(help="uniform, informative, cluster, dropout or scheduled. Default: the case's own."),
    ] = DEFAULTS.mechanism,
    prevalence: PrevalenceFlag = DEFAULTS.prevalence,
    censored: CensoredFlag = DEFAULTS.censored,
) -> None:
    """Print a simulated cohort, with each subject's Bayes prediction and group."""
    from ..cohort.download import simulation_frame
    from ..simulation import simulator

    cohort = simulator.simulate(
        case.upper(),
        n=n,
        observed=observed,
        noise=noise,
        mechanism=mechanism,
        seed=seed,
        prevalence=prevalence,
        censored=censored,
    )
    print_table(simulation_frame(cohort))


@with_flags(ROLES, TASK, CELLS, SUBJECTS)
def read(file: DataFile, **reading_flags: Any) -> None:
    """Print the data as understood, one row a visit, sorted by id and time."""
    cohort = cohort_of(file, reading_flags)
    print_table(cohort.to_frame())

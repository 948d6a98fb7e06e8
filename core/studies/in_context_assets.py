"""The script that makes the files in assets/ that the in-context page ships with.

Its arguments name the files to make. "1d" and "2d" are the trained transformers for one and two covariates, and
"rates" is the results of the Rates tab:

    python -m core.studies.in_context_assets 1d 2d rates
"""

import sys
from dataclasses import asdict

from ..methods.in_context.problems import Problem
from ..methods.in_context.trained.plan import Architecture, PretrainingPlan
from ..methods.in_context.trained.pretraining import pretrain_on
from ..support.files import ROOT, write_bytes, write_json
from ..support.progress import Progress
from .rates import SHIPPED, RateSettings, run_study

PLANS = {
    "1d": PretrainingPlan(
        Problem(d=1),
        Architecture(width=32, hidden=64, blocks=6),
        steps=12_000,
        learning_rate=0.004,
        device="cpu",
        broad=True,
    ),
    "2d": PretrainingPlan(
        Problem(d=2),
        Architecture(width=48, hidden=96, blocks=6),
        steps=9_000,
        learning_rate=0.004,
        device="cpu",
        broad=True,
    ),
}
STUDIES = [
    RateSettings(d=1, alpha=1.0),
    RateSettings(d=1, alpha=2.0),
    RateSettings(d=2, alpha=1.0),
    RateSettings(d=2, alpha=2.0),
]
_PROGRESS_LINES = 20


def _print_progress(progress: Progress) -> bool:
    """Print the step and the latest result at regular intervals, and never ask the work to stop."""
    steps_between_lines = max(1, progress.steps // _PROGRESS_LINES)
    if progress.step % steps_between_lines == 0:
        print(f"{progress.step:,} of {progress.steps:,}", *progress.history[-1:], file=sys.stderr)
    return False


def main(names: list[str]) -> None:
    """Make each named asset: "rates", or a key of ``PLANS``."""
    for name in names:
        if name == "rates":
            results = [{"study": asdict(study), "rows": run_study(study, _print_progress)} for study in STUDIES]
            write_json(SHIPPED, results)
        else:
            pretrained, _history = pretrain_on(PLANS[name], watch=_print_progress)
            write_bytes(ROOT / f"assets/in-context-{name}.idat", pretrained.to_bytes())


if __name__ == "__main__":
    main(sys.argv[1:])

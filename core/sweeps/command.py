"""The command that repeats a sweep."""

import shlex
from typing import Any

from ..data.cohort import Cohort
from ..text import number_label
from .plan import SIMULATED, Sweep

COHORT_FILE = "cohort.csv"


def sweep_command(sweep: Sweep, cohort: Cohort | None, scheduler: str | None = None) -> str:
    """For a cohort, it reads ``cohort.to_frame()`` saved as cohort.csv."""
    words = [] if cohort is None else [COHORT_FILE, *_column_flags(cohort)]
    for name, value in sweep.fixed.items():
        if value is not None:
            words += [f"--{name}", _text(value)] if name in SIMULATED else ["--set", f"{name}={_text(value)}"]
    for name, values in sweep.vary.items():
        words += ["--vary", f"{name}={','.join(map(_text, values))}"]
    words += [word for model in sweep.models for word in ("--model", model)]
    words += ["--seeds", str(sweep.seeds)]
    for name in ("mesh", "batch", "folds"):
        if getattr(sweep, name) != getattr(Sweep, name):
            words += [f"--{name}", str(getattr(sweep, name))]
    return shlex.join(["idatlab", "sweep", *words, *(["--scheduler", scheduler] if scheduler else [])])


def _column_flags(cohort: Cohort) -> list[str]:
    flags = [f"--{flag}={name}" for flag, columns in cohort._column_roles().items() for name in columns]
    return [*flags, "--letter-case=keep"]


def _text(value: Any) -> str:
    return number_label(value) if isinstance(value, float) else str(value)

"""The command that repeats a sweep."""

import hashlib
import shlex
from typing import Any

from ...cohort.cohort import Cohort
from ...cohort.download import reading_arguments
from ...cohort.storage import cohort_to_bytes
from ...reading.options import as_tuple
from ...support.text import number_label
from .plan import SIMULATED, Sweep


def cohort_file(cohort: Cohort) -> str:
    """Named by its content, so that a command cannot be run on another sweep's download."""
    return f"cohort-{hashlib.sha256(cohort_to_bytes(cohort)).hexdigest()[:6]}.csv"


def sweep_command(sweep: Sweep, cohort: Cohort | None, scheduler: str | None = None) -> str:
    """For a cohort, it reads ``cohort.to_frame()`` saved under the name that ``cohort_file`` gives."""
    words = [] if cohort is None else [cohort_file(cohort), *_column_flags(cohort)]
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
    flags = []
    for name, given in reading_arguments(cohort).items():
        flag = f"--{name.replace('_', '-')}"
        flags += [flag] if given is True else [f"{flag}={value}" for value in as_tuple(given)]
    return flags


def _text(value: Any) -> str:
    return number_label(value) if isinstance(value, float) else str(value)

"""A sweep's settings as text: the labels of charts and sentences, and the command that repeats the sweep."""

import hashlib
from typing import Any

import pandas as pd

from ...cohort.cohort import Cohort
from ...cohort.download import reading_arguments
from ...cohort.storage import cohort_to_bytes
from ...reading.options import as_tuple
from ...reading.origin import WINDOWS
from ...simulation.sparsity import MECHANISMS
from ...support.shell import shell_command
from ...support.text import count, number_label, setting_in_words
from .plan import BATCH_MODE_LABELS, MESH_MODE_LABELS, SIMULATION_SETTINGS, Point, Sweep

_SETTING_LABELS = {
    "observed": "observed fraction",
    "grid": "mesh size",
    "n": "sample size",
    "tested": "test subjects",
    "censored": "share censored",
}

# A sweep's ``mesh`` and ``batch`` are modes, not sizes. They say how mesh sizes and batch sizes are compared.
_DEFAULT_MESH_MODE = Sweep.mesh
_DEFAULT_BATCH_MODE = Sweep.batch


def setting_label(name: str) -> str:
    """A setting's name as it stands inside a sentence."""
    return _SETTING_LABELS.get(name, name.replace("_", " "))


def value_label(name: str, value: Any) -> str:
    """The label of one value of the named setting, such as "10%"."""
    if name == "observed" or (name == "censored" and value != "none"):
        return f"{100 * value:.3g}%"
    if name == "mechanism":
        return MECHANISMS[value].label
    if isinstance(value, float):
        return f"{value:g}"
    return str(value)


def point_label(point: Point) -> str:
    """The label of a point, such as "observed fraction 10%, noise 0.3"."""
    return ", ".join(f"{setting_label(name)} {value_label(name, value)}" for name, value in point.items())


def describe_sweep(sweep: Sweep) -> str:
    """A phrase that lists the sweep's fixed settings, its mesh or batch mode, and its numbers of seeds and folds."""
    parts = [_fixed_setting_in_words(name, value) for name, value in sweep.fixed.items()]
    if "grid" in sweep.vary:
        parts.append(MESH_MODE_LABELS[sweep.mesh].lower())
    if "batch_size" in sweep.vary:
        parts.append(BATCH_MODE_LABELS[sweep.batch].lower())
    parts.append(count(sweep.seeds, "seed"))
    if sweep.folds:
        parts.append(f"{sweep.folds} folds")
    return ", ".join(parts)


def _fixed_setting_in_words(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return setting_in_words(name, value)
    return setting_in_words(setting_label(name), value_label(name, value))


# The command


def sweep_command(sweep: Sweep, cohort: Cohort | None, scheduler: str | None = None) -> str:
    """The shell command that repeats a sweep.

    For a sweep of a cohort, the command reads a CSV file of ``cohort_table``, which the user downloads. The
    function ``cohort_file`` gives that file's name.
    """
    words = ["idatlab", "sweep"]
    if cohort is not None:
        words += [cohort_file(cohort), *_reading_flags(cohort)]
    words += _setting_flags(sweep)
    for model in sweep.models:
        words += ["--model", model]
    words += ["--seeds", str(sweep.seeds)]
    if sweep.mesh != _DEFAULT_MESH_MODE:
        words += ["--mesh", sweep.mesh]
    if sweep.batch != _DEFAULT_BATCH_MODE:
        words += ["--batch", sweep.batch]
    if sweep.folds is not None:
        words += ["--folds", str(sweep.folds)]
    if scheduler:
        words += ["--scheduler", scheduler]
    return shell_command(words)


def cohort_table(cohort: Cohort) -> pd.DataFrame:
    """The table that the command reads. For a sweep of landmarks, it has the whole follow-up."""
    return (cohort if cohort.whole_follow_up is None else cohort.whole_follow_up).to_frame()


def cohort_file(cohort: Cohort) -> str:
    """A file name made from the cohort's content, so that a command cannot be run on another sweep's download."""
    digest = hashlib.sha256(cohort_to_bytes(cohort)).hexdigest()
    return f"cohort-{digest[:6]}.csv"


def _reading_flags(cohort: Cohort) -> list[str]:
    """All the flags needed to read the cohort back from its downloaded file."""
    flags = []
    for name, given in reading_arguments(cohort).items():
        flag = f"--{name.replace('_', '-')}"
        if given is True:
            flags.append(flag)
        elif name in WINDOWS:
            flags.append(f"{flag}={':'.join(map(number_label, given))}")
        else:
            flags += [f"{flag}={value}" for value in as_tuple(given)]
    return flags


def _setting_flags(sweep: Sweep) -> list[str]:
    """The flags of the fixed settings, and then those of the varied ones."""
    flags = []
    for name, value in sweep.fixed.items():
        if value is None:
            continue
        if name in SIMULATION_SETTINGS:
            flags += [f"--{name}", _argument_text(value)]
        else:
            flags += ["--set", f"{name}={_argument_text(value)}"]
    for name, values in sweep.vary.items():
        listed_values = ",".join(_argument_text(value) for value in values)
        flags += ["--vary", f"{name}={listed_values}"]
    return flags


def _argument_text(value: Any) -> str:
    """A setting's value as it is written on the command line."""
    return number_label(value) if isinstance(value, float) else str(value)

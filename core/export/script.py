"""A short Python script that repeats a training run, and the data file that it reads.

If the cohort was simulated, the script draws it again. Otherwise it reads a Parquet file, which the user downloads
with it. Users' text enters the script only through ``repr``, so it can never run as code.
"""

import hashlib
import io
from typing import Any

import pandas as pd

from ..cohort.download import reading_arguments
from ..evaluation.report import Report, Request
from ..jobs.training import Run

_SCRIPT_TEMPLATE = '''\
"""{summary}"""

{making_the_cohort}
scores = {comparison}
print(scores.to_string(index=False))
'''

_SIMULATION_TEMPLATE = """\
from idatlab.core import compare, simulate

cohort = {call}"""

_READING_TEMPLATE = """\
import hashlib

import pandas as pd
from idatlab.core import compare, read_cohort

file = {file!r}
table = pd.read_parquet(file)
if hashlib.sha256(table.to_csv(lineterminator="\\n").encode()).hexdigest()[:16] != {digest!r}:
    raise SystemExit(f"{{file}} does not hold this run's data. Download its data again, from the same run.")

cohort = {call}"""


def script_of(run: Run) -> str:
    """The script of a run that has a result. It prints every method's scores."""
    return _SCRIPT_TEMPLATE.format(
        summary=_summary(run.report()),
        making_the_cohort=_making_the_cohort(run),
        comparison=_comparison(run.request),
    )


def parquet_of(run: Run) -> bytes:
    """The Parquet file that the script reads.

    It holds the cohort as the run used it: the task's time window, transforms and outcome rule are already applied,
    and any visits that thinning dropped are absent.
    """
    return bytes(run.cohort().to_frame().to_parquet(index=False))


def data_file_name(run: Run) -> str:
    """The name of the file that the run's script reads."""
    return run.file_name("parquet")


def _summary(report: Report) -> str:
    """The script's docstring, which says what result to expect."""
    test_error = report.headline(report.model).value
    summary = f"Repeats a run of IDAT Lab, whose test {report.kind.headline_metric} was {test_error:.6g}."
    if report.stopped:
        # The script always trains to the end, so its result may differ from that of a stopped run.
        summary += " That run was stopped early, and this one is not."
    return summary


def _making_the_cohort(run: Run) -> str:
    """The imports, and the lines that simulate or read the cohort."""
    simulation = run.simulation
    if simulation is not None:
        return _SIMULATION_TEMPLATE.format(call=_call("simulate", **simulation))
    call = _call("read_cohort", "table", **reading_arguments(run.cohort()))
    return _READING_TEMPLATE.format(file=data_file_name(run), digest=_digest(parquet_of(run)), call=call)


def _digest(parquet: bytes) -> str:
    """The hash by which the script checks that it has the right data file.

    The table is hashed as CSV text, because the bytes of a Parquet file vary with the library that writes it.
    """
    text = pd.read_parquet(io.BytesIO(parquet)).to_csv(lineterminator="\n")
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _comparison(request: Request) -> str:
    """The source of the call to ``compare``."""
    return _call(
        "compare",
        "cohort",
        model=request.model,
        settings=_portable(request.settings),
        rivals={name: _portable(settings) for name, settings in request.rivals.items()},
        seed=request.seed,
        test_fraction=request.test_fraction,
    )


def _portable(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings without ``device``, unless that is the CPU. Another computer may lack the same GPU."""
    portable = dict(settings)
    if portable.get("device") != "cpu":
        portable.pop("device", None)
    return portable


def _call(function: str, /, *variables: str, **keywords: Any) -> str:
    """The source of a call, one argument per line. Keywords that are None or empty are left to their defaults."""
    arguments = list(variables)
    for name, value in keywords.items():
        if value not in (None, {}, []):
            arguments.append(f"{name}={value!r}")
    lines = "".join(f"    {argument},\n" for argument in arguments)
    return f"{function}(\n{lines})"

"""A short Python script that repeats a training run."""

import hashlib
import io
from typing import Any

import pandas as pd

from ..cohort.download import reading_arguments
from ..jobs.training import Run

_CHECKED_READING = """\
file = {file!r}
table = pd.read_parquet(file)
if hashlib.sha256(table.to_csv(lineterminator="\\n").encode()).hexdigest()[:16] != {digest!r}:
    raise SystemExit(f"{{file}} does not hold this run's data. Download its data again, from the same run.")

"""


def data_file(run: Run) -> str:
    """The name of the file that the run's script reads."""
    return run.file_name("parquet")


def run_script(run: Run) -> str:
    """Users' text enters it only through ``repr``."""
    request, simulation = run.request, run.simulation
    if simulation is None:
        imports = "import hashlib\n\nimport pandas as pd\nfrom idatlab.core import compare, read_cohort"
        # Of the content, since the file's bytes change with the version of the library that writes it.
        content = pd.read_parquet(io.BytesIO(run_data(run))).to_csv(lineterminator="\n")
        reading = _CHECKED_READING.format(file=data_file(run), digest=hashlib.sha256(content.encode()).hexdigest()[:16])
        source = _call("read_cohort", "table", reading_arguments(run.cohort()))
    else:
        imports, reading = "from idatlab.core import compare, simulate", ""
        source = _call("simulate", None, simulation)
    rivals = {name: _portable(own) for name, own in request.rivals.items()}
    arguments = {"settings": _portable(request.settings), "rivals": rivals, "seed": request.seed}
    call = _call("compare", "cohort", {"model": request.model, **arguments, "test_fraction": request.test_fraction})
    report = run.report()
    found = f"{report.kind.headline_metric} was {report.headline(report.model).value:.6g}"
    caveat = " That run was stopped early, and this one is not." * report.stopped
    return (
        f'"""Repeats a run of IDAT Lab, whose test {found}.{caveat}"""\n\n'
        f"{imports}\n\n"
        f"{reading}cohort = {source}\nscores = {call}\nprint(scores.to_string(index=False))\n"
    )


def run_data(run: Run) -> bytes:
    """The cohort after its task and any thinning, for the script to read."""
    return bytes(run.cohort().to_frame().to_parquet(index=False))


def _portable(settings: dict[str, Any]) -> dict[str, Any]:
    """Without a GPU that another computer may lack."""
    return {name: value for name, value in settings.items() if name != "device" or value == "cpu"}


def _call(function: str, first: str | None, arguments: dict[str, Any]) -> str:
    given = [f"{name}={value!r}" for name, value in arguments.items() if value not in (None, {}, [])]
    return f"{function}(\n" + "".join(f"    {line},\n" for line in filter(None, [first, *given])) + ")"

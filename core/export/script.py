"""A short Python script that repeats a training run."""

from typing import Any

from ..jobs.training import Run

DATA_FILE = "cohort.parquet"


def run_script(run: Run) -> str:
    """Users' text enters it only through ``repr``."""
    request, simulation = run.request, run.simulation
    if simulation is None:
        roles = run.cohort()._column_roles() | {"letter_case": "keep"}
        maker, source = "read_cohort", _call("read_cohort", repr(DATA_FILE), roles)
    else:
        maker, source = "simulate", _call("simulate", None, simulation)
    rivals = {name: _portable(own) for name, own in request.rivals.items()}
    arguments = {"settings": _portable(request.settings), "rivals": rivals, "seed": request.seed}
    call = _call("compare", "cohort", {"model": request.model, **arguments, "test_fraction": request.test_fraction})
    report = run.report()
    found = f"{report.metric} was {report.scores[report.model][report.metric]['value']:.6g}"
    caveat = " That run was stopped early, and this one is not." * report.stopped
    return (
        f'"""Repeats a run of IDAT Lab, whose test {found}.{caveat}"""\n\n'
        f"from idatlab.core import compare, {maker}\n\n"
        f"cohort = {source}\nscores = {call}\nprint(scores.to_string(index=False))\n"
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

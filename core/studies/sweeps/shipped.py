"""The precomputed sweeps in assets/, and the command that remakes them. It resumes where it was interrupted.

python -m core.studies.sweeps.shipped [NAME ...]

With names, it remakes those and keeps the others.
"""

import json
import sys
from dataclasses import asdict
from functools import cache

from ...support.files import ROOT, write_json
from ...support.text import listing
from .plan import BUDGETS, Sweep
from .presets import SECOND_VALUES, VALUES
from .running import SweepRun
from .summary import Results

COMMAND = "python -m core.studies.sweeps.shipped"
PATH = ROOT / "assets/sweeps.json"

_SUBJECTS = 500
_ALL = [
    *("idat", "idat-time-only", "pace-linear", "pace-kernel", "pace-nn"),
    *("linear", "boosting", "summary", "mean", "bayes"),
]
_MESH = {"grid": VALUES["grid"]}, ["idat", "pace-linear", "linear", "boosting", "bayes"]
_BORROWING = {"observed": [0.1, 0.2, 0.5, 1.0]}, ["idat", "idat-time-only", "pace-nn", "pace-linear", "linear", "bayes"]
_BATCH = {"batch_size": VALUES["batch_size"]}, ["idat", "idat-time-only", "pace-linear", "bayes"]


def _fixed(case: str, **others: float) -> dict[str, object]:
    return {"case": case, "n": _SUBJECTS, **others, "device": "cpu"}


SWEEPS = {
    **{
        f"Sparsity, Case {case}": Sweep(
            {"observed": VALUES["observed"], "noise": SECOND_VALUES["noise"]}, _ALL, 3, _fixed(case)
        )
        for case in ("I", "II", "III")
    },
    # Its differences are small, and take more seeds to show.
    "Borrowing, Case III": Sweep(*_BORROWING, 12, _fixed("III", noise=0.3)),
    "Mesh, the same visits": Sweep(*_MESH, 3, _fixed("I", observed=0.2, noise=0.3)),
    "Mesh, a fixed fraction": Sweep(*_MESH, 3, _fixed("I", observed=0.2, noise=0.3), mesh="fixed-fraction"),
    **{
        f"Batch size, {label.lower()}": Sweep(*_BATCH, 3, _fixed("I", observed=0.1, noise=0.3), batch=budget)
        for budget, label in BUDGETS.items()
    },
}


@cache
def load() -> dict[str, Results]:
    parts = json.loads(PATH.read_bytes())
    return {name: Results(Sweep(**part["sweep"]), part["rows"], simulated=True) for name, part in parts.items()}


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in SWEEPS]:
        sys.exit(f"There is no sweep {listing(unknown)}. The names are {listing(SWEEPS, len(SWEEPS))}.")
    made = json.loads(PATH.read_bytes()) if names else {}
    for name in names or SWEEPS:
        run = SweepRun(sweep := SWEEPS[name], None)
        print(f"{name}: {len(run.missing)} of {run.fits} fits, about {run.seconds_left():.0f} s", file=sys.stderr)
        rows = run.run()
        if failed := [row for row in rows if "error" in row]:
            sys.exit(f"{name}: {len(failed)} failed, the first with {failed[0]}")
        made[name] = {"sweep": asdict(sweep), "rows": [row | {"mse": float(f"{row['mse']:.6g}")} for row in rows]}
    write_json(PATH, {name: made[name] for name in SWEEPS if name in made})


if __name__ == "__main__":
    main(sys.argv[1:])

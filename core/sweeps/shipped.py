"""The precomputed sweeps in assets/, and the command that remakes them. It resumes where it was interrupted.

python -m core.sweeps.shipped
"""

import json
import sys
from dataclasses import asdict
from functools import cache

from ..files import ROOT, write_json
from .plan import BUDGETS, Sweep
from .presets import SECOND_VALUES, VALUES
from .running import SweepRun
from .summary import Results

COMMAND = "python -m core.sweeps.shipped"
PATH = ROOT / "assets/sweeps.json"

_SUBJECTS = 500
_ALL = [
    *("idat", "idat-time-only", "pace-linear", "pace-kernel", "pace-nn"),
    *("linear", "boosting", "summary", "mean", "bayes"),
]
_MESH = {"grid": VALUES["grid"]}, ["idat", "pace-linear", "linear", "boosting", "bayes"]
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


def main() -> None:
    made = {}
    for name, sweep in SWEEPS.items():
        run = SweepRun(sweep, None)
        print(f"{name}: {len(run.missing)} of {run.fits} fits, about {run.seconds_left():.0f} s", file=sys.stderr)
        rows = run.run()
        if failed := [row for row in rows if "error" in row]:
            sys.exit(f"{name}: {len(failed)} failed, the first with {failed[0]}")
        made[name] = {"sweep": asdict(sweep), "rows": [row | {"mse": float(f"{row['mse']:.6g}")} for row in rows]}
    write_json(PATH, made)


if __name__ == "__main__":
    main()

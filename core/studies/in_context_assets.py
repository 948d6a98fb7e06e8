"""Makes the files in assets/ that the in-context page ships with.

python -m core.studies.in_context_assets 1d 2d rates
"""

import sys
from dataclasses import asdict

from ..methods.in_context.problems import Problem
from ..methods.in_context.trained.plan import Architecture, Plan
from ..methods.in_context.trained.pretraining import pretrain_on
from ..support.files import ROOT, write_bytes, write_json
from ..support.progress import Progress
from .rates import SHIPPED, Study, run_study

PLANS = {
    "1d": Plan(Problem(d=1), Architecture(32, 64, 6), steps=12_000, learning_rate=0.004, device="cpu", broad=True),
    "2d": Plan(Problem(d=2), Architecture(48, 96, 6), steps=9_000, learning_rate=0.004, device="cpu", broad=True),
}
STUDIES = [Study(d, alpha) for d in (1, 2) for alpha in (1.0, 2.0)]


def _show(progress: Progress) -> bool:
    if progress.step % max(1, progress.steps // 20) == 0:
        print(f"{progress.step:,} of {progress.steps:,}", *progress.history[-1:], file=sys.stderr)
    return False


def main(names: list[str]) -> None:
    for name in names:
        if name == "rates":
            write_json(SHIPPED, [{"study": asdict(study), "rows": run_study(study, _show)} for study in STUDIES])
        else:
            write_bytes(ROOT / f"assets/in-context-{name}.idat", pretrain_on(PLANS[name], watch=_show)[0].to_bytes())


if __name__ == "__main__":
    main(sys.argv[1:])

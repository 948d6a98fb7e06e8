"""Whether this checkout computes what an earlier commit did: the check for a change that should alter no result.

    python -m benchmarks.unchanged COMMIT

Both run the same seeded commands, through the public interface alone. Every number that they print must agree to
rounding, and every word exactly. The earlier commit's results are kept, so a second run takes half the time.
"""

import argparse
import contextlib
import io
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
TOLERANCE = 1e-6
QUICK_SETTINGS = {
    "idat-paper": ["epochs=4"],
    "auto": ["epochs=2"],
    "adafnn": ["steps=60"],
    "vt-nn": ["steps=30"],
    "sand-nn": ["steps=30"],
}
BUILT_IN = (
    *("idat", "idat-time-only", "idat-paper", "auto", "linear", "boosting", "pace-linear", "pace-kernel", "pace-nn"),
    *("adafnn", "vt-nn", "sand-nn", "summary", "mean"),
)
COLUMNS = ("--value=weight", "--value=pressure", "--covariate=age", "--covariate=arm")
OUTCOMES = ("number", "rare", "three")
_NUMBER = re.compile(r"(-?\d+\.?\d*(?:e[-+]?\d+)?)")


def made_up_visits() -> pd.DataFrame:
    """Irregular visits with two variables, two covariates, gaps, and an outcome of each kind."""
    rng = np.random.default_rng(0)
    n = 120
    level, age = rng.normal(size=(2, n))
    arm = rng.choice(np.array(["a", "b", "c", None]), n, p=[0.32, 0.32, 0.32, 0.04])
    number = level + age + (arm == "b") + 0.3 * rng.normal(size=n)
    subjects = pd.DataFrame({"id": range(n), "age": 50 + 8 * age, "arm": arm, "number": number})
    subjects["rare"] = np.where(number > np.quantile(number, 0.85), "event", "none")
    subjects["three"] = pd.qcut(number, 3, labels=["low", "middle", "high"])

    visits = subjects.loc[subjects.index.repeat(rng.integers(1, 7, n))].copy()
    visits["time"] = rng.uniform(0, 400, len(visits)).round(1)
    visits["weight"] = 70 + 10 * level[visits["id"]] + rng.normal(size=len(visits))
    visits["pressure"] = np.where(rng.random(len(visits)) < 0.85, rng.normal(120, 5, len(visits)), np.nan)
    return visits


def commands() -> Iterator[list[str]]:
    """The arguments of each ``idatlab`` command that is compared."""
    for model in BUILT_IN:
        settings = [f"--set={setting}" for setting in QUICK_SETTINGS.get(model, [])]
        for outcome in OUTCOMES:
            saved = f"{model}-{outcome}.idat"
            yield ["fit", "visits.csv", *COLUMNS, f"--outcome={outcome}", f"--model={model}", "--out", saved, *settings]
            yield ["predict", saved, "visits.csv"]
    for outcome in OUTCOMES:
        yield ["explain", f"idat-{outcome}.idat", "visits.csv"]
        plan = ["--vary=observed=0.6,1", "--model=summary", "--seeds=2", "--folds=2", "--workers=1"]
        yield ["sweep", "visits.csv", *COLUMNS, f"--outcome={outcome}", *plan]
    for imputation in ("mice", "locf"):
        settings = ["--model=linear", f"--set=imputation={imputation}", "--set=grid=5"]
        yield ["fit", "visits.csv", *COLUMNS, "--outcome=number", *settings, "--out", f"{imputation}.idat"]
    yield ["sweep", "--vary=batch_size=16,32", "--model=idat", "--model=bayes", "--n=40", "--seeds=1", "--workers=1"]
    for mechanism in ("uniform", "informative", "cluster", "dropout", "scheduled"):
        yield ["simulate", "--case=III", "--n=20", f"--mechanism={mechanism}"]
    yield ["simulate", "--case=II", "--n=20", "--prevalence=0.3"]
    for method in ("exact", "constructed", "trained"):
        yield ["smooth", "visits.csv", "--x=weight", "--y=number", "--at=queries.csv", f"--method={method}"]
    for path in sorted((ROOT / "tests/fixtures/inputs").iterdir()):
        yield ["read", str(path)]
    yield ["models"]


def printed_by(arguments: list[str]) -> str:
    """What a command prints, without its timings."""
    from core.cli import main

    sys.argv = ["idatlab", *arguments]
    output = io.StringIO()
    notes = io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(notes), contextlib.suppress(SystemExit):
        main()
    if arguments[0] == "sweep":
        table = pd.read_csv(io.StringIO(output.getvalue()))
        return str(table.drop(columns=["fit_seconds", "prediction_microseconds"]).to_csv())
    return re.sub(r'"seconds": .*', "", output.getvalue() + notes.getvalue())


def record(destination: Path) -> None:
    """Write down the results of the checkout that is on the path. The current folder is for scratch."""
    import core

    visits = made_up_visits()
    visits.to_csv("visits.csv", index=False)
    visits[:12].to_csv("queries.csv", index=False)
    results = {" ".join(arguments).replace(str(ROOT), ""): printed_by(arguments) for arguments in commands()}

    for outcome in OUTCOMES:
        cohort = core.read_cohort(visits, value=["weight", "pressure"], covariate=["age", "arm"], outcome=outcome)
        results[f"compare {outcome}"] = core.compare(cohort, rivals=["pace-linear"]).to_csv()
    results["compare a simulation"] = core.compare(core.simulate("II", n=80), "linear").to_csv()
    points = np.linspace(0, 1, 30)[:, None]
    smoother = core.pretrain(n=30, steps=20, device="cpu").fit(points, np.sin(5 * points[:, 0]))
    results["pretrain"] = str(smoother.predict(points).tolist())
    destination.write_text(json.dumps(results), encoding="utf-8")


def results_of(checkout: Path, destination: Path) -> None:
    """Run ``record`` in a process that imports IDAT Lab from this checkout."""
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"PYTHONPATH": str(checkout), "IDATLAB_HOME": scratch, "OMP_NUM_THREADS": "1"}
        command = [sys.executable, "-P", __file__, "--record", str(destination)]
        subprocess.run(command, cwd=scratch, env=environment, check=True)


def agree(before: str, after: str) -> bool:
    """Whether two texts have the same words, and the same numbers to rounding."""
    old = _NUMBER.split(before)
    new = _NUMBER.split(after)
    if old[::2] != new[::2]:
        return False
    old_numbers = np.array(old[1::2], dtype=float)
    new_numbers = np.array(new[1::2], dtype=float)
    return bool(np.allclose(old_numbers, new_numbers, rtol=TOLERANCE, atol=TOLERANCE))


def compare_with(commit: str) -> int:
    """Print each command whose result differs from that commit's, and return the exit status."""
    commit = subprocess.check_output(["git", "rev-parse", commit], cwd=ROOT, text=True).strip()
    folder = ROOT / "benchmarks/.cache"
    folder.mkdir(exist_ok=True)
    earlier = folder / f"unchanged-{commit}.json"
    current = folder / "unchanged-now.json"
    if not earlier.exists():
        with tempfile.TemporaryDirectory() as checkout:
            archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
            subprocess.run(["tar", "-x"], input=archive, cwd=checkout, check=True)
            results_of(Path(checkout), earlier)
    results_of(ROOT, current)

    before = json.loads(earlier.read_bytes())
    after = json.loads(current.read_bytes())
    changed = [name for name in before if not agree(before[name], after[name])]
    for name in changed:
        print(f"Changed: {name}")
    print(f"{len(before) - len(changed)} of {len(before)} results are unchanged.")
    return 1 if changed else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commit", nargs="?", default="HEAD")
    parser.add_argument("--record", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.record:
        record(given.record)
    else:
        sys.exit(compare_with(given.commit))

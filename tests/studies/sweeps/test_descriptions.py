"""A sweep in words, and as the command that repeats it."""

import io
import shlex

import numpy as np
import pandas as pd
import pytest

from core.studies.sweeps.descriptions import cohort_file, describe_sweep, sweep_command
from core.studies.sweeps.plan import Sweep
from core.studies.sweeps.results import SweepResults
from core.studies.sweeps.run import SweepRun
from core.support.tables import to_spreadsheet_csv


def test_a_description_names_only_the_readings_that_matter():
    of_the_mesh = Sweep({"grid": [4, 8]}, ["linear"], seeds=1, mesh="fixed-fraction", folds=5)
    assert describe_sweep(of_the_mesh) == "a fixed fraction of the mesh, 1 seed, 5 folds"
    assert describe_sweep(Sweep({"batch_size": [4, 8]}, ["idat"])) == "fixed epochs, 3 seeds"


@pytest.mark.slow
@pytest.mark.parametrize(("outcome", "folds"), [(None, None), ("outcome", None), ("three", 2)])
@pytest.mark.usefixtures("cells_in_this_process")
def test_the_shown_command_repeats_the_sweep(idatlab, clinic, tmp_path, monkeypatch, outcome, folds):
    fixed = {"imputation": "locf", "observed": 0.5}
    if outcome is None:
        cohort = None
        fixed |= {"case": "III", "n": 40}
    else:
        cohort = clinic(outcome)
        (tmp_path / cohort_file(cohort)).write_bytes(to_spreadsheet_csv(cohort.to_frame()))
    vary = {"grid": [4, 8], "mechanism": ["dropout"]}
    sweep = Sweep(vary, ["linear"], seeds=1, fixed=fixed, mesh="fixed-fraction", folds=folds)
    rows = SweepRun(sweep, cohort).run(workers=1)
    expected = SweepResults(sweep, rows, simulated=cohort is None).table()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IDATLAB_HOME", str(tmp_path / "other"))  # so that no cell is stored already
    _, *words = shlex.split(sweep_command(sweep, cohort))
    _, out, _ = idatlab(*words, "--workers=1")
    table = pd.read_csv(io.StringIO(out))
    assert list(table) == list(expected)
    assert ("auc" in table) == (outcome == "three")
    np.testing.assert_allclose(table["mse"], expected["mse"], equal_nan=False)

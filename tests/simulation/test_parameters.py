import inspect
import subprocess
import sys
from dataclasses import asdict

import pytest

from core import simulate
from core.simulation import parameters
from core.support.files import ROOT


def test_the_parameters_import_neither_numpy_nor_pandas():
    script = "import sys, core.simulation.parameters; print(sorted({'numpy', 'pandas'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).strip() == "[]"


def test_a_simulation_holds_the_arguments_of_simulate():
    arguments = inspect.signature(simulate).parameters
    assert {name: argument.default for name, argument in arguments.items()} == asdict(parameters.DEFAULTS)


@pytest.mark.parametrize(
    ("offered", "allowed"),
    [
        (parameters.SUBJECTS_CONTROL, parameters.SUBJECT_COUNTS),
        (parameters.FITTED_SUBJECTS_CONTROL, parameters.FITTED_SUBJECT_COUNTS),
        (parameters.OBSERVED_CONTROL, parameters.OBSERVED_FRACTIONS),
        (parameters.NOISE_CONTROL, parameters.NOISE_LEVELS),
        (parameters.PREVALENCE_CONTROL, parameters.PREVALENCES),
    ],
)
def test_a_control_offers_only_what_is_allowed(offered, allowed):
    assert offered.low >= allowed.low
    assert offered.high <= allowed.high

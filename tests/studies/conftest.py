import json
from dataclasses import asdict

import pytest

from core.studies.sweeps.cell import run_cell


@pytest.fixture
def cells_in_this_process(monkeypatch):
    """For a test that is not about a sweep's workers. Each would spend seconds on imports that are done here."""

    def through_json(content):
        return json.loads(json.dumps(content))

    def compute_here(_worker, cell, cohort_bytes):
        result = run_cell(through_json(asdict(cell)), cohort_bytes)
        return through_json(result)

    monkeypatch.setattr("core.studies.sweeps.workers.compute_in", compute_here)

import json

import pytest

from core.jobs.job import Job
from core.jobs.seals import write_sealed


@pytest.fixture
def stored_runs(sample_store):
    return sample_store(1).runs(Job)


def reseal(run, **changes):
    path = run.folder / "run.json"
    write_sealed(path, json.loads(path.read_bytes()) | changes)


def test_a_format_1_record_is_written_back_byte_for_byte(stored_runs):
    assert len(stored_runs) == 5
    for run in stored_runs:
        before = (run.folder / "run.json").read_bytes()
        run.rename(run.name)
        assert (run.folder / "run.json").read_bytes() == before


@pytest.mark.parametrize("change", [{"name": 3}, {"created": None}, {"request": []}, {"files": []}, {"owner": "me"}])
def test_a_sealed_record_of_another_shape_counts_as_damaged(stored_runs, change):
    reseal(stored_runs[0], **change)
    assert "run.json is missing or damaged" in stored_runs[0].failure


def test_an_unknown_key_does_no_harm(stored_runs):
    reseal(stored_runs[0], colour="red")
    assert stored_runs[0].has_result

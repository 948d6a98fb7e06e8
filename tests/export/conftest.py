import pytest

from core.evaluation.report import Request
from core.jobs.store import RunStore
from core.jobs.training import Run

# Nothing here is a default, so an export that drops any of it gives other scores.
REQUEST = Request(settings={"epochs": 2, "device": "cpu"}, seed=3, test_fraction=0.3, rivals={"linear": {"grid": 3}})


@pytest.fixture
def finished_run():
    """A function that trains on a cohort in this process, and returns the stored run."""

    def finish(cohort, simulation=None, name="run", request=REQUEST):
        run, _ = RunStore().find_or_create(Run.order(cohort, request, name, simulation))
        files = run.execute(lambda progress: False)
        run.finish(files, stopped=False)
        return run

    return finish

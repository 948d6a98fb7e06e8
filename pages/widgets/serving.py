"""What the server does outside any page."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

from core.jobs import classroom

from . import memory

_SECONDS_BETWEEN_CLEAN_UPS = 600
_FOR_EVERY_PAGE = ("run_view", "training_controls", "sources", "cohort_view", "sweeps.runs", "in_context.fit")


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    _load()
    cleaning = asyncio.create_task(_clean_up())
    yield
    cleaning.cancel()


def _load() -> None:
    """Before the first visitor: Home's chart, and for a class, which arrives all at once, torch and the rest too."""
    from core.charts.cohort import trajectories
    from core.data.simulation import simulate

    trajectories(simulate(n=3)).to_json()
    if classroom.is_shared():
        for name in _FOR_EVERY_PAGE:
            import_module(f".{name}", __package__)
        for name in ("experiments.evaluation", "idat.estimators", "explain.stored"):
            import_module(f"core.{name}")


async def _clean_up() -> None:
    while classroom.is_shared():
        await asyncio.to_thread(classroom.remove_idle_workspaces)
        memory.forget_idle_visitors()
        await asyncio.sleep(_SECONDS_BETWEEN_CLEAN_UPS)

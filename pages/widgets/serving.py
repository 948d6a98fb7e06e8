"""What the server does outside any page."""

import asyncio
import gc
import pkgutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path

import streamlit as st
from threadpoolctl import threadpool_limits

from core.jobs import classroom
from core.jobs.store import UNDO_SECONDS

from .shell import jobs, memory

_SECONDS_BETWEEN_CLEAN_UPS = 60


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    jobs.runner().warm_up()
    _load()
    cleaning = asyncio.create_task(_clean_up())
    yield
    cleaning.cancel()
    jobs.runner().close()
    _purge_deleted_runs(older_than=0)


def _load() -> None:
    """The imports, and what the pages open with: seconds that no visitor should wait.

    The slow imports are here so that the worker warms up beside them, and not beside the first page.
    """
    import torch

    from core.methods.in_context.trained import pretrained
    from core.studies.sweeps import presets, shipped
    from core.studies.sweeps.plan import settings_of

    from .sweeps.view import lines_of

    for module in pkgutil.walk_packages([str(Path(__file__).parent)], f"{__package__}."):
        import_module(module.name)
    for method in presets.METHODS:
        settings_of(method)
    pretrained.shipped(1, "cpu")
    lines_of(next(iter(shipped.load().values())), "log_mse", {}).to_json()
    # Pages compute little at a time, and threads that wait for a core that a job is using would slow them.
    torch.set_num_threads(1)
    threadpool_limits(1)
    gc.freeze()  # Streamlit collects garbage after every run of a page, and would walk through all of this


async def _clean_up() -> None:
    while True:
        await asyncio.to_thread(_purge_deleted_runs, UNDO_SECONDS)
        if classroom.is_shared():
            await asyncio.to_thread(classroom.remove_idle_workspaces)
            if memory.forget_idle_visitors():  # whose uploads the caches may still hold
                st.cache_resource.clear()
                st.cache_data.clear()
        await asyncio.sleep(_SECONDS_BETWEEN_CLEAN_UPS)


def _purge_deleted_runs(older_than: float) -> None:
    for store in classroom.every_store():
        store.purge(older_than)

"""What the server does outside any page: getting ready, cleaning up while it runs, and closing."""

import asyncio
import gc
import pkgutil
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path

import streamlit as st
from threadpoolctl import ThreadpoolController

from core.jobs import classroom
from core.jobs.store import UNDO_SECONDS

from .shell import jobs, memory
from .shell.quick_work import WORK

_SECONDS_BETWEEN_CLEAN_UPS = 60
_SECONDS_FOR_THE_FIRST_PAGE = 3


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    """The server's life cycle: it starts up before the ``yield``, serves visitors during it, and shuts down after."""
    # The worker starts first, so that it warms up during the slow loading below, and not during the first page.
    jobs.runner().warm_up()
    _import_every_widget()
    _load_what_pages_open_with()
    _try_the_gpu()
    _keep_pages_quick()
    cleaning = asyncio.create_task(_clean_up())
    warming = asyncio.create_task(_warm_up_sweeps())

    yield

    cleaning.cancel()
    warming.cancel()
    WORK.close()
    jobs.runner().close()
    _purge_deleted_runs(older_than=0)


# Getting ready. These steps take seconds, which no visitor should have to wait. Their imports are made late.


def _import_every_widget() -> None:
    widgets_folder = Path(__file__).parent
    for module in pkgutil.walk_packages([str(widgets_folder)], prefix=f"{__package__}."):
        import_module(module.name)


def _load_what_pages_open_with() -> None:
    """Fill the caches behind each page's first view. The results themselves are not needed here."""
    from core.charts.studies import sweeps as charts
    from core.methods.factory import settings_of
    from core.methods.in_context.trained import pretrained
    from core.studies import what_if
    from core.studies.sweeps import shipped

    from .home.live import answer_for

    for method in shipped.FIRST_SWEEP.models:
        settings_of(method)  # imports the method
    shipped.precomputed_rows(shipped.FIRST_SWEEP)
    pretrained.shipped(1, "cpu")
    answer_for(what_if.START)
    any_sweep = next(iter(shipped.load().values())).only(["mean"])
    charts.lines(any_sweep, "log_mse").to_json()  # Plotly imports much of itself for its first figure


async def _warm_up_sweeps() -> None:
    """Start the workers of the Sweeps page's instant methods, once they can no longer delay the first page."""
    from .sweeps.live import INSTANT

    await asyncio.sleep(_SECONDS_FOR_THE_FIRST_PAGE)
    INSTANT.warm_up()


def _try_the_gpu() -> None:
    """Learn whether CUDA works before a page asks, in a way that leaves the server no memory on the GPU."""
    from core.support.device import try_cuda_in_a_child

    try_cuda_in_a_child()


def _keep_pages_quick() -> None:
    import torch

    # Pages compute little at a time, and threads that wait for a core that a job is using would slow them.
    torch.set_num_threads(1)
    _limit_every_thread()
    # Streamlit collects garbage after every rerun. Freezing spares it from scanning all that is loaded by now.
    gc.freeze()


def _limit_every_thread() -> None:
    """Let the numerical libraries that are loaded use one core, from this thread and from any that starts later.

    OpenMP's limit belongs to the thread that sets it, and Streamlit starts a thread for each rerun. A profile
    function is Python's way to run code as any thread starts.
    """
    libraries = ThreadpoolController()
    libraries.limit(limits=1)
    openmp = libraries.select(user_api="openmp")

    def limit_this_thread(*_: object) -> None:
        sys.setprofile(None)  # once is enough
        openmp.limit(limits=1)

    threading.setprofile(limit_this_thread)


# Cleaning up


async def _clean_up() -> None:
    """Once a minute, remove the runs that can no longer be brought back, and what idle visitors have left."""
    from .sweeps.live import INSTANT

    while True:
        await asyncio.to_thread(_purge_deleted_runs, UNDO_SECONDS)
        if classroom.is_shared():
            await asyncio.to_thread(classroom.remove_idle_workspaces)
            n_forgotten = memory.forget_idle_visitors()
            if n_forgotten:  # the caches may still hold their uploads
                st.cache_resource.clear()
                st.cache_data.clear()
                WORK.forget()
                INSTANT.forget()
        await asyncio.sleep(_SECONDS_BETWEEN_CLEAN_UPS)


def _purge_deleted_runs(older_than: float) -> None:
    """Permanently remove, from every visitor's store, the runs deleted more than ``older_than`` seconds ago."""
    for store in classroom.every_store():
        store.purge(older_than)

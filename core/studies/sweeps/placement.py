"""Which device a cell is computed on, where its setting is "auto".

That is settled before any worker gets the cell. Workers that each chose for themselves would all try the one GPU, and
each would hold some of its memory until the sweep ended.
"""

import math
from dataclasses import replace

from ...cohort.cohort import Cohort
from ...methods.factory import settings_of
from ...methods.registry import METHODS
from ...support.device import LEAST_STEP_SIZE, choose_device, try_cuda_in_a_child
from .plan import SweepCell
from .timing import idat_step_size


def placed(cell: SweepCell, cohort: Cohort | None, is_local: bool) -> SweepCell:
    """The cell with a device in place of "auto". On a cluster, a large cell is left to the worker that gets it."""
    if "device" not in settings_of(cell.model) or cell.settings.get("device", "auto") != "auto":
        return cell
    step_size = _step_size(cell, cohort)
    if step_size < min(LEAST_STEP_SIZE.values()):
        device = "cpu"
    elif is_local:
        try_cuda_in_a_child()
        device = choose_device("auto", step_size).type
    else:
        return cell
    return replace(cell, settings=cell.settings | {"device": device})


def _step_size(cell: SweepCell, cohort: Cohort | None) -> float:
    """The size of the cell's steps. Only IDAT's and TabPFN's are ever counted as large."""
    if METHODS[cell.model].is_idat:
        return idat_step_size(cell, cohort)
    if cell.model == "tabpfn":  # it reads the whole table at once
        return math.inf
    return 0

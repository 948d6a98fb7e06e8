"""The user's edits to a set of points. They are kept for the last set that was edited."""

import numpy as np
import streamlit as st

from core.errors import IDATLabError
from core.icl.points import Points
from core.icl.smoothing import Settings, Smoother
from core.text import for_markdown

from ..links import incoming, withhold
from ..memory import recall, remember

_EDITS = "icl_edits"


def is_edited(points: Points) -> bool:
    return (recall(_EDITS) or [None])[0] == points.digest


def rows_of(points: Points) -> np.ndarray:
    """As edited, each a row of x and y."""
    if not is_edited(points):
        return np.c_[points.x, points.y]
    return np.frombuffer(recall(_EDITS)[1]).reshape(-1, len(points.names))


def set_rows(points: Points, rows: np.ndarray) -> None:
    remember(_EDITS, (points.digest, rows.tobytes()))


def undo() -> None:
    remember(_EDITS, None)


def applied(base: Smoother, settings: Settings) -> Smoother:
    """Edits are undone by a link, and where they leave nothing to fit."""
    if not is_edited(base.points):
        if recall(_EDITS):
            st.sidebar.caption("Your edits were made to other points. They return with the settings that drew those.")
        return base
    if incoming() is None:
        try:
            edited = Smoother(base.points.with_rows(rows_of(base.points)), settings, like=base)
        except IDATLabError as error:
            st.warning(f"{for_markdown(str(error))} The original points are back.")
        else:
            withhold("A link cannot hold your edits to the points. Undo them first.")
            return edited
    undo()
    return base

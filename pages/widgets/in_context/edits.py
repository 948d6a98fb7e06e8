"""The user's edits to points. Each set of points keeps its own, until the user undoes them.

A lesson or a link must show the points that it names. So a lesson has edits of its own, which end with the step,
and a link sets the user's aside, where a button brings them back.
"""

import numpy as np
import streamlit as st

from core.methods.in_context.points import Points
from core.methods.in_context.smoother import Smoother, SmootherSettings
from core.support.errors import IDATLabError
from core.support.text import for_markdown

from ..shell import lessons
from ..shell.links import incoming, withhold
from ..shell.memory import recall, remember

_OWN, _IN_A_LESSON, _SET_ASIDE = "icl_edits", "icl_lesson_edits", "icl_edits_aside"

Edits = dict[str, bytes]
"""The rows as edited, by the digest of the points that they began as."""


def is_edited(points: Points) -> bool:
    return points.digest in _edits(_in_use())


def rows_of(points: Points) -> np.ndarray:
    """As edited, each a row of x and y."""
    if not is_edited(points):
        return np.c_[points.x, points.y]
    return np.frombuffer(_edits(_in_use())[points.digest]).reshape(-1, len(points.names))


def set_rows(points: Points, rows: np.ndarray) -> None:
    _put(_in_use(), points, rows.tobytes())


def undo(points: Points) -> None:
    _put(_in_use(), points, None)


def applied(base: Smoother, settings: SmootherSettings) -> Smoother:
    """The smoother of the points as edited, or ``base`` if they have no edits, or none that leave a fit."""
    points = base.points
    if incoming() is not None:
        _make_way_for_link(points)
    _show_waiting_edits(points)
    if not is_edited(points):
        return base
    withhold("A link cannot hold your edits to the points. Undo them first.")
    try:
        return _edited(points.digest, rows_of(points), settings, base)
    except IDATLabError as error:
        st.sidebar.warning(f"{for_markdown(str(error))} The original points are drawn, until you mend the edits.")
        return base


def _in_use() -> str:
    return _IN_A_LESSON if lessons.is_open() else _OWN


def _edits(place: str) -> Edits:
    return recall(place, {})


def _put(place: str, points: Points, rows: bytes | None) -> None:
    others = {digest: kept for digest, kept in _edits(place).items() if digest != points.digest}
    remember(place, others if rows is None else others | {points.digest: rows})


def _make_way_for_link(points: Points) -> None:
    if lessons.is_open():
        remember(_IN_A_LESSON, {})
    elif is_edited(points):
        _put_aside(points, [*_aside(points), _edits(_OWN)[points.digest]])
        _put(_OWN, points, None)


def _aside(points: Points) -> list[bytes]:
    """Each version of these points that a link has set aside, the latest last."""
    return recall(_SET_ASIDE, {}).get(points.digest, [])


def _put_aside(points: Points, versions: list[bytes]) -> None:
    remember(_SET_ASIDE, recall(_SET_ASIDE, {}) | {points.digest: versions})


def _bring_back(points: Points) -> None:
    """The latest version that was set aside returns. Any edits in use take its place, behind the other versions."""
    *others, latest = _aside(points)
    in_use = [_edits(_OWN)[points.digest]] if is_edited(points) else []
    _put_aside(points, in_use + others)
    _put(_OWN, points, latest)


def _show_waiting_edits(points: Points) -> None:
    with st.sidebar:
        if lessons.is_open():
            if _edits(_OWN):
                st.caption("Your own edits are kept. They return after the lesson, with the settings that drew them.")
            return
        if versions := _aside(points):
            several = f" Each click brings back the next of {len(versions)} versions." if len(versions) > 1 else ""
            st.caption(f"A link set aside your earlier edits to these points.{several}")
            key = f"bring_back_{hash(tuple(versions))}"  # so that a double-click brings back one version
            st.button("Bring those edits back", key, icon=":material/redo:", on_click=_bring_back, args=(points,))
        if _edits(_OWN).keys() - {points.digest}:
            st.caption("You have edited other points. Those edits return with the settings that drew them.")


@st.cache_resource(max_entries=8, show_spinner=False)
def _edited(digest: str, rows: np.ndarray, settings: SmootherSettings, _base: Smoother) -> Smoother:
    return Smoother(_base.points.with_rows(rows), settings, like=_base)

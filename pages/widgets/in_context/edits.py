"""The user's edits to points. Each set of points keeps its own, until the user undoes them.

An edit is stored as a *version* of the points: all their rows as edited, each a row of x and then y. Its key is the
*digest*, a hash, of the original points. Every function here takes those original points as ``points``.

A lesson or a link must show the points that it names. So a lesson has separate edits, which end with the step.
Opening a link sets the user's edits aside, and a button brings them back.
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

Version = bytes
"""The edited rows' bytes. Unlike an array, these can be hashed, and compared with ``!=`` as kept values are."""

# The names of three dictionaries in the session's memory, each keyed by the digest of the original points
_USER_EDITS = "icl_edits"  # the version in use outside lessons
_LESSON_EDITS = "icl_lesson_edits"  # the version in use during this step of a lesson
_SET_ASIDE = "icl_edits_aside"  # the list of versions that links have set aside


def is_edited(points: Points) -> bool:
    return points.digest in _versions(_name_of_edits_in_use())


def rows_of(points: Points) -> np.ndarray:
    """The points' rows, with any edits. The shape is (points, covariates + 1), with y last."""
    if not is_edited(points):
        return np.column_stack([points.x, points.y])
    version = _versions(_name_of_edits_in_use())[points.digest]
    return np.frombuffer(version).reshape(-1, len(points.names))


def set_rows(points: Points, rows: np.ndarray) -> None:
    """Make these rows the edited version of the points."""
    _set_version(_name_of_edits_in_use(), points, rows.tobytes())


def undo(points: Points) -> None:
    """Drop every edit to the points."""
    _set_version(_name_of_edits_in_use(), points, None)


def apply_to(unedited: Smoother, settings: SmootherSettings) -> Smoother:
    """The smoother of the edited points. It is ``unedited`` if there are no edits, or if they make a fit impossible.

    The sidebar also says which of the user's edits are kept but not in use.
    """
    points = unedited.points
    if incoming() is not None:
        _set_edits_aside_for_link(points)
    with st.sidebar:
        _show_edits_not_in_use(points)
    if not is_edited(points):
        return unedited

    withhold("A link cannot hold your edits to the points. Undo them first.")
    try:
        return _edited_smoother(points.digest, rows_of(points), settings, unedited)
    except IDATLabError as error:
        st.sidebar.warning(f"{for_markdown(str(error))} The original points are drawn, until you mend the edits.")
        return unedited


@st.cache_resource(scope="session", max_entries=2, show_spinner=False)
def _edited_smoother(digest: str, rows: np.ndarray, settings: SmootherSettings, _unedited: Smoother) -> Smoother:
    """The smoother of these rows. In the cache's key, ``digest`` stands for ``_unedited``, which is not hashed."""
    return Smoother(_unedited.points.with_rows(rows), settings, like=_unedited)


# The versions in use


def _name_of_edits_in_use() -> str:
    return _LESSON_EDITS if lessons.is_open() else _USER_EDITS


def _versions(edits_name: str) -> dict[str, Version]:
    return recall(edits_name, {})


def _set_version(edits_name: str, points: Points, version: Version | None) -> None:
    """Replace the points' version in the user's or the lesson's edits. None leaves them without one."""
    versions = dict(_versions(edits_name))  # a copy, or memory.py would see no change
    if version is None:
        versions.pop(points.digest, None)
    else:
        versions[points.digest] = version
    remember(edits_name, versions)


# The versions that links have set aside


def _set_edits_aside_for_link(points: Points) -> None:
    """Take the points' edits out of use, for a link or a lesson's step that is being followed."""
    if lessons.is_open():
        remember(_LESSON_EDITS, {})
    elif is_edited(points):
        in_use = _versions(_USER_EDITS)[points.digest]
        _set_versions_aside(points, [*_versions_aside(points), in_use])
        _set_version(_USER_EDITS, points, None)


def _versions_aside(points: Points) -> list[Version]:
    """Each version of these points that a link has set aside, the latest last."""
    return recall(_SET_ASIDE, {}).get(points.digest, [])


def _set_versions_aside(points: Points, versions: list[Version]) -> None:
    remember(_SET_ASIDE, recall(_SET_ASIDE, {}) | {points.digest: versions})


def _bring_back(points: Points) -> None:
    """Use the latest version that was set aside. A version in use is set aside in turn, to come back last."""
    aside = list(_versions_aside(points))
    latest = aside.pop()
    if is_edited(points):
        aside.insert(0, _versions(_USER_EDITS)[points.digest])
    _set_versions_aside(points, aside)
    _set_version(_USER_EDITS, points, latest)


def _show_edits_not_in_use(points: Points) -> None:
    """Say what has become of the user's edits that are not drawn, and offer to restore any that a link set aside."""
    user_versions = _versions(_USER_EDITS)
    if lessons.is_open():
        if user_versions:
            st.caption("Your own edits are kept. They return after the lesson, with the settings that drew them.")
        return

    aside = _versions_aside(points)
    if aside:
        caption = "A link set aside your earlier edits to these points."
        if len(aside) > 1:
            caption += f" Each click brings back the next of {len(aside)} versions."
        st.caption(caption)
        key = f"bring_back_{hash(tuple(aside))}"  # so that a double-click brings back one version
        st.button("Bring those edits back", key=key, icon=":material/redo:", on_click=_bring_back, args=(points,))
    if any(digest != points.digest for digest in user_versions):
        st.caption("You have edited other points. Those edits return with the settings that drew them.")

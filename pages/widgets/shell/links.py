"""Links that reproduce a simulated set-up.

A link names every control that ``linked`` made, defaults too, so it means the same to any visitor and in any
version. No control that can hold a user's data is made that way.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from core.support.errors import IDATLabError
from core.support.text import listing, parse_value

from .memory import forget, kept, recall, remember

_PENDING, _RESETS, _TROUBLE = "link_pending", "link_resets", "link_trouble"
_SEEN, _APPLIED, _PAGE = "link_seen", "link_applied", "link_page"


@dataclass
class _Page:
    """What this run of the page has drawn."""

    names: dict[str, str] = field(default_factory=dict)
    """Of the controls, by parameter."""
    values: dict[str, Any] = field(default_factory=dict)
    """Of what was set up on another page."""
    withheld: str = ""


def _page() -> _Page:
    return st.session_state.setdefault(_PAGE, _Page())


def linked(name: str, parameter: str, many: bool = False) -> dict[str, Any]:
    """As ``kept``, for a control that links carry. With ``many``, its value is a list of texts."""
    if (pending := incoming()) is not None and parameter not in _page().names:
        if (text := pending.get(parameter)) is not None:
            remember(name, list(filter(None, text.split(","))) if many else read(text))
        elif st.session_state[_RESETS]:
            forget(name)
    _page().names[parameter] = name
    return kept(name)


def linked_section(key: str, parameter: str) -> None:
    """Before the expander with this key. A link names it only while it is open."""
    if (pending := incoming()) is not None and (parameter in pending or st.session_state[_RESETS]):
        st.session_state[key] = read(pending.get(parameter, "")) is True
    if st.session_state.get(key):
        include({parameter: True})


def include(values: dict[str, Any]) -> None:
    _page().values |= values


def withhold(reason: str) -> None:
    """For a page whose result a link could not reproduce."""
    _page().withheld = reason


def incoming() -> dict[str, str] | None:
    """The parameters of a link that is being followed."""
    return st.session_state.get(_PENDING)


def follow(values: dict[str, Any], resets: bool) -> None:
    """With ``resets``, the page's other controls go back to their defaults."""
    st.session_state[_RESETS] = resets
    st.session_state[_PENDING] = {parameter: _written(value) for parameter, value in values.items()}


def read(text: str) -> Any:
    value = parse_value(text)
    return text if isinstance(value, float) and not math.isfinite(value) else value


def _written(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(value)
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _parameters() -> dict[str, str]:
    values = _page().values | {parameter: recall(name) for parameter, name in _page().names.items()}
    return {parameter: _written(value) for parameter, value in values.items()}


@contextmanager
def followed() -> Iterator[None]:
    """Around a page. A link is applied once, and leaves the address bar when the controls move on."""
    state, query = st.session_state, st.query_params.to_dict()
    if query and query != state.get(_SEEN):
        follow(query, resets=True)
    state[_SEEN], state[_PAGE] = query, _Page()
    try:
        yield
    except Exception as error:
        if state.pop(_PENDING, None) is None:
            raise
        for name in _page().names.values():
            forget(name)
        cause = str(error) if isinstance(error, IDATLabError) else "A value in it does not suit its control."
        state[_TROUBLE] = f"This link could not be followed. {cause}"
        st.rerun()
    now = _parameters()
    if (pending := state.pop(_PENDING, None)) is not None:
        state[_APPLIED] = now
        if unused := [name for name, text in pending.items() if name not in now or read(now[name]) != read(text)]:
            state[_TROUBLE] = f"Part of this link could not be applied, so the result may differ: {listing(unused)}."
    elif query and (now != state.get(_APPLIED) or _page().withheld):
        st.query_params.clear()
        state[_SEEN] = {}


def trouble() -> str | None:
    """With the link just followed."""
    return st.session_state.pop(_TROUBLE, None)


def show_link() -> None:
    if not (_page().withheld or _parameters()):
        return
    with st.popover("Link", type="tertiary", icon=":material/link:", key="link_popover"):
        if _page().withheld:
            st.markdown(f"There is no link to this set-up. {_page().withheld}")
        else:
            st.code(f"{st.context.url or ''}?{urlencode(_parameters(), safe=',')}", language=None, wrap_lines=True)
            st.caption("It sets this page's controls, seeds included. It carries none of your data or runs.")

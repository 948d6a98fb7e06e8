"""Links that reproduce a simulated set-up: writing the current page's link, and following one that arrives.

A control that is made with ``linked`` has a *parameter*, which is its name in the link. A link names every such
control, defaults too, so it means the same to any visitor and in any version. No control that can hold a user's data
is made that way.

Each *rerun*, which is one execution of a page's script by Streamlit, goes through three steps:

1. ``followed``, which app.py puts around the page, takes a new link from the address bar. It is then *incoming*.
   A lesson sets controls in the same way, through ``follow``.
2. As the page draws a control, ``linked`` gives it the incoming link's value, and adds it to the page's own link.
3. ``followed`` notes what could not be applied, and ``show_link`` offers the page's own link.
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

Parameters = dict[str, str]
"""The values in a link, as text, by parameter."""

# Keys of the session's state
_INCOMING = "link_pending"  # the parameters of the link that is being followed
_RESETS = "link_resets"  # whether the controls that it leaves out go back to their defaults
_PROBLEM = "link_trouble"  # what went wrong in following it
_LAST_QUERY = "link_seen"  # the address bar's parameters at the previous rerun
_APPLIED = "link_applied"  # the page's own parameters, just after a link was followed
_PAGE_LINK = "link_page"  # the current rerun's _PageLink


@dataclass
class _PageLink:
    """The page's own link, which is gathered as the current rerun draws the controls."""

    control_names: dict[str, str] = field(default_factory=dict)
    """The name under which each linked control keeps its value, by parameter."""
    other_values: dict[str, Any] = field(default_factory=dict)
    """Values that no control here holds, such as those set up on another page, by parameter."""
    reason_withheld: str = ""
    """The reason why the page offers no link, or an empty string if it offers one."""

    def parameters(self) -> Parameters:
        control_values = {parameter: recall(name) for parameter, name in self.control_names.items()}
        return _as_parameters(self.other_values | control_values)


def _page_link() -> _PageLink:
    return st.session_state.setdefault(_PAGE_LINK, _PageLink())


# What a page puts in its link


def linked(name: str, parameter: str, many: bool = False) -> dict[str, Any]:
    """The keyword arguments that make a control keep its value under ``name``, and put it in the page's link.

    If a link is being followed, the control takes its value from it. With ``many``, that value is a list of texts.
    """
    link = incoming()
    control_names = _page_link().control_names
    if link is not None and parameter not in control_names:
        if parameter in link:
            text = link[parameter]
            remember(name, _read_list(text) if many else read(text))
        elif st.session_state[_RESETS]:
            forget(name)
    control_names[parameter] = name
    return kept(name)


def linked_section(key: str, parameter: str) -> None:
    """Let links open the expander with this key, which is drawn next. A link names it only while it is open."""
    link = incoming()
    if link is not None:
        if parameter in link:
            st.session_state[key] = read(link[parameter]) is True
        elif st.session_state[_RESETS]:
            st.session_state[key] = False
    if st.session_state.get(key):
        include({parameter: True})


def include(values: dict[str, Any]) -> None:
    """Add values to the page's link, by parameter, that none of its controls holds."""
    _page_link().other_values.update(values)


def withhold(reason: str) -> None:
    """Give this reason in place of the page's link, because a link could not reproduce its result."""
    _page_link().reason_withheld = reason


def show_link() -> None:
    """Draw the Link button, which shows the page's link or says why there is none."""
    reason_withheld = _page_link().reason_withheld
    parameters = _page_link().parameters()
    if not reason_withheld and not parameters:
        return
    with st.popover("Link", type="tertiary", icon=":material/link:", key="link_popover"):
        if reason_withheld:
            st.markdown(f"There is no link to this set-up. {reason_withheld}")
        else:
            address = st.context.url or ""
            query = urlencode(parameters, safe=",")
            st.code(f"{address}?{query}", language=None, wrap_lines=True)
            st.caption("It sets this page's controls, seeds included. It carries none of your data or runs.")


# Following a link


def incoming() -> Parameters | None:
    """The parameters of the link that is being followed, or None if there is none."""
    return st.session_state.get(_INCOMING)


def follow(values: dict[str, Any], resets: bool) -> None:
    """Give these values, by parameter, to the controls of the next page that is drawn.

    With ``resets``, the page's other controls go back to their defaults.
    """
    st.session_state[_RESETS] = resets
    st.session_state[_INCOMING] = _as_parameters(values)


def amend(values: dict[str, Any]) -> None:
    """Follow these values in place of the incoming link's. A page does so before it draws any control."""
    st.session_state[_INCOMING] = _as_parameters(values)


@contextmanager
def followed() -> Iterator[None]:
    """Apply the address bar's link to the page that is drawn inside this block.

    A link is applied once. It is removed from the address bar as soon as the controls no longer match it.
    """
    query = st.query_params.to_dict()
    is_new_address = bool(query) and query != st.session_state.get(_LAST_QUERY)
    if is_new_address:
        follow(query, resets=True)
    st.session_state[_LAST_QUERY] = query
    st.session_state[_PAGE_LINK] = _PageLink()

    try:
        yield
    except Exception as error:
        if incoming() is None:
            raise
        _abandon_link(error)
        st.rerun()

    link = st.session_state.pop(_INCOMING, None)
    if link is not None:
        _note_what_was_applied(link)
    # The browser may send the old address once more. It stays in _LAST_QUERY, so it is then not followed again.
    if query and not is_new_address and (link is not None or _differs_from_link()):
        st.query_params.clear()


def pop_trouble() -> str | None:
    """What went wrong with the link that was just followed, or None. It is returned only once."""
    return st.session_state.pop(_PROBLEM, None)


def _abandon_link(error: Exception) -> None:
    """Drop the incoming link, on which the page has failed, and reset the controls that it may have set."""
    del st.session_state[_INCOMING]
    for name in _page_link().control_names.values():
        forget(name)
    cause = str(error) if isinstance(error, IDATLabError) else "A value in it does not suit its control."
    st.session_state[_PROBLEM] = f"This link could not be followed. {cause}"


def _note_what_was_applied(link: Parameters) -> None:
    """Record the page's parameters after this link was followed, and report any in the link that took no effect."""
    applied = _page_link().parameters()
    st.session_state[_APPLIED] = applied
    unused = []
    for parameter, text in link.items():
        if parameter not in applied or read(applied[parameter]) != read(text):
            unused.append(parameter)
    if unused:
        problem = f"Part of this link could not be applied, so the result may differ: {listing(unused)}."
        st.session_state[_PROBLEM] = problem


def _differs_from_link() -> bool:
    """Whether the page shows something other than what the last link set up."""
    page_link = _page_link()
    if page_link.reason_withheld:
        return True
    return page_link.parameters() != st.session_state.get(_APPLIED)


# Values as text


def read(text: str) -> Any:
    """The value that a parameter's text stands for. "nan" and "inf" stay text, since no control takes them."""
    value = parse_value(text)
    if isinstance(value, float) and not math.isfinite(value):
        return text
    return value


def _read_list(text: str) -> list[str]:
    return [item for item in text.split(",") if item]


def _as_parameters(values: dict[str, Any]) -> Parameters:
    return {parameter: _as_text(value) for parameter, value in values.items()}


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(value)
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return str(value)

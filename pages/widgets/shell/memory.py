"""State that survives a page switch and a browser refresh.

``kept`` makes a control keep its value under a name, and ``recall``, ``remember`` and
``forget`` read, set and drop the value of a name.

Those values live in Streamlit's session, but a refresh starts a new session. So a cookie gives each browser, or
*visitor*, a random key, and this process holds a copy of each visitor's values, from which ``synchronise`` fills a
new session. On a shared server the cookie is also the key to a workspace.
"""

import re
import secrets
import threading
import time
from collections import OrderedDict
from typing import Any

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from core.jobs import classroom

_COOKIE = "idatlab_visitor"
_SECONDS_PER_HOUR = 3_600
_SHARED_COOKIE_SECONDS = 30 * 24 * _SECONDS_PER_HOUR
_KEY_BYTES = 24
_KEY_PATTERN = r"[\w-]{32}"  # that many bytes, in base 64
_NOT_MODIFIED = 304  # the HTTP status that tells a browser to use its cached copy

_MAX_VISITORS = 16
_MAX_VISITORS_ON_A_SHARED_SERVER = 300

_PREFIX = "kept_"
"""The prefix of every kept value's key in the session's state."""
_RECORDED = "recorded"
"""The key, in the session's state, of the kept values as they were when this session last recorded them."""
_LAST_SEEN = "last_seen"
"""The key, among a visitor's values, of the time when they were last recorded."""

_visitors: OrderedDict[str, dict[str, Any]] = OrderedDict()
"""Each visitor's kept values, by the visitor's key. Whoever has been idle longest comes first."""
_lock = threading.Lock()


# Kept values


def kept(name: str) -> dict[str, Any]:
    """The keyword arguments that make a control keep its value under this name."""
    return {"key": _PREFIX + name, "persist_state": "session"}


def recall(name: str, default: Any = None) -> Any:
    """The value that is kept under this name, or ``default``."""
    return st.session_state.get(_PREFIX + name, default)


def remember(name: str, value: Any) -> None:
    """Keep a value under this name. A control of that name, if it is drawn afterwards, shows it."""
    key = _PREFIX + name
    st.session_state[key] = value
    _record({key: value})


def start_at(name: str, value: Any) -> None:
    """Keep this value unless the name has one. It starts a control that can be emptied, whose default must be None."""
    if _PREFIX + name not in st.session_state:
        remember(name, value)


def forget(name: str) -> None:
    """Drop the value that is kept under this name.

    A control that is on the screen would go on showing its old value. To reset one, ``remember`` its default.
    """
    key = _PREFIX + name
    st.session_state.pop(key, None)
    st.session_state[_RECORDED].pop(key, None)
    with _lock:
        _visitors.get(visitor(), {}).pop(key, None)


def note_page(title: str) -> None:
    """Record which page this rerun draws, for ``has_just_arrived``."""
    st.session_state["has_just_arrived"] = st.session_state.get("page_title") != title
    st.session_state["page_title"] = title


def has_just_arrived() -> bool:
    """Whether this is the page's first drawing since another page, or since a refresh."""
    return bool(st.session_state["has_just_arrived"])


def synchronise() -> None:
    """Fill a new session from its browser's last one; from then on, record what this session changes."""
    is_new_session = _RECORDED not in st.session_state
    if is_new_session:
        earlier_values = dict(_visitors.get(visitor(), {}))
        st.session_state.update(earlier_values)
        st.session_state[_RECORDED] = earlier_values
    state = st.session_state.to_dict()
    _record({key: value for key, value in state.items() if key.startswith(_PREFIX)})


def _record(values: dict[str, Any]) -> None:
    """Copy this session's values to its visitor's.

    A value replaces the visitor's only if this session has changed it, so that a click in one tab does not undo the
    choices made in another.
    """
    visitor_key = visitor()
    recorded = st.session_state[_RECORDED]
    changed = {key: value for key, value in values.items() if key not in recorded or recorded[key] != value}
    recorded.update(values)

    max_visitors = _MAX_VISITORS_ON_A_SHARED_SERVER if classroom.is_shared() else _MAX_VISITORS
    with _lock:
        visitor_values = _visitors.pop(visitor_key, {})  # to be put back at the end, as the latest visitor
        merged = (
            values | visitor_values | changed
        )  # later operands win: this session's changes, then the visitor's values
        merged[_LAST_SEEN] = time.time()
        _visitors[visitor_key] = merged
        if len(_visitors) > max_visitors:
            _visitors.popitem(last=False)


# Visitors


def visitor() -> str:
    """The browser's key or, if it refuses cookies, one for this session alone."""
    if "visitor" not in st.session_state:
        cookie = st.context.cookies.get(_COOKIE)
        st.session_state["visitor"] = cookie if _is_key(cookie) else _new_key()
    return str(st.session_state["visitor"])


def forget_idle_visitors() -> int:
    """Drop the values of the visitors who have been idle for too long, and return how many visitors those were."""
    longest_idle = _SECONDS_PER_HOUR * classroom.IDLE_HOURS
    with _lock:
        idle_keys = [key for key, values in _visitors.items() if time.time() - values[_LAST_SEEN] > longest_idle]
        for key in idle_keys:
            del _visitors[key]
    return len(idle_keys)


class VisitorCookie:
    """ASGI middleware that gives each browser a random key when it first loads a page."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                _add_cookie_to_page(message, HTTPConnection(scope))
            await send(message)

        if scope["type"] == "http" and not _has_key(HTTPConnection(scope)):
            await self.app(scope, receive, send_with_cookie)
        else:
            await self.app(scope, receive, send)


def _add_cookie_to_page(response_start: Message, request: HTTPConnection) -> None:
    """Add a new key to the response's headers, if it is a page, or says that the browser's cached copy will do."""
    headers = MutableHeaders(scope=response_start)
    is_page = headers.get("content-type", "").startswith("text/html")
    if is_page or response_start["status"] == _NOT_MODIFIED:
        headers.append("set-cookie", _new_cookie(request))
        headers["cache-control"] = "private, no-store"  # or a proxy could hand one key to several browsers


def _new_cookie(request: HTTPConnection) -> str:
    """The header that sets a new key. On a shared server it outlasts the browser's session."""
    attributes = [f"{_COOKIE}={_new_key()}", "Path=/", "HttpOnly", "SameSite=Lax"]
    if classroom.is_shared():
        attributes.append(f"Max-Age={_SHARED_COOKIE_SECONDS}")
    if request.url.scheme == "https" or request.headers.get("x-forwarded-proto") == "https":
        attributes.append("Secure")
    return "; ".join(attributes)


def _new_key() -> str:
    return secrets.token_urlsafe(_KEY_BYTES)


def _has_key(request: HTTPConnection) -> bool:
    return _is_key(request.cookies.get(_COOKIE))


def _is_key(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(_KEY_PATTERN, text) is not None

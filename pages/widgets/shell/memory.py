"""State that survives a page switch and a browser refresh.

A refresh starts a new Streamlit session. A cookie names the browser, and the kept part of its last
session is held in this process's memory. On a shared server the cookie is also the key to a workspace.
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
_PREFIX = "kept_"
_MOST_VISITORS = 16
_MOST_IN_A_CLASS = 300
_SEEN, _RECORDED = "last_seen", "recorded"

_visitors: OrderedDict[str, dict[str, Any]] = OrderedDict()
_lock = threading.Lock()


class VisitorCookie:
    """ASGI middleware that gives each browser a random name when it loads a page."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if message["status"] == 304 or headers.get("content-type", "").startswith("text/html"):
                    headers.append("set-cookie", _new_cookie(HTTPConnection(scope)))
                    headers["cache-control"] = "private, no-store"  # or a proxy could hand one key to several
            await send(message)

        is_new = scope["type"] == "http" and not _is_key(HTTPConnection(scope).cookies.get(_COOKIE))
        await self.app(scope, receive, send_with_cookie if is_new else send)


def _new_cookie(request: HTTPConnection) -> str:
    is_encrypted = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    lasting = f"; Max-Age={30 * 24 * 3_600}" * classroom.is_shared()
    return f"{_COOKIE}={secrets.token_urlsafe(24)}; Path=/; HttpOnly; SameSite=Lax{lasting}{'; Secure' * is_encrypted}"


def _is_key(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(r"[\w-]{32}", text) is not None


def visitor() -> str:
    """The browser's key or, if it refuses cookies, one for this session alone."""
    if "visitor" not in st.session_state:
        cookie = st.context.cookies.get(_COOKIE)
        st.session_state["visitor"] = cookie if _is_key(cookie) else secrets.token_urlsafe(24)
    return str(st.session_state["visitor"])


def forget_idle_visitors() -> int:
    """How many there were."""
    with _lock:
        idle = [key for key, own in _visitors.items() if time.time() - own[_SEEN] > 3_600 * classroom.IDLE_HOURS]
        for key in idle:
            del _visitors[key]
    return len(idle)


def kept(name: str) -> dict[str, Any]:
    """The keyword arguments that make a control keep its value."""
    return {"key": _PREFIX + name, "persist_state": "session"}


def recall(name: str, default: Any = None) -> Any:
    return st.session_state.get(_PREFIX + name, default)


def remember(name: str, value: Any) -> None:
    st.session_state[_PREFIX + name] = value
    _record({_PREFIX + name: value})


def forget(name: str) -> None:
    """A control that is on the screen would go on showing its old value. To reset one, ``remember`` its default."""
    st.session_state.pop(_PREFIX + name, None)
    st.session_state[_RECORDED].pop(_PREFIX + name, None)
    with _lock:
        _visitors.get(visitor(), {}).pop(_PREFIX + name, None)


def synchronise() -> None:
    """Fill a new session from its browser's last one; from then on, record what this session changes."""
    if _RECORDED not in st.session_state:
        last = dict(_visitors.get(visitor(), {}))
        st.session_state.update(last | {_RECORDED: last})
    _record({key: value for key, value in st.session_state.to_dict().items() if key.startswith(_PREFIX)})


def _record(values: dict[str, Any]) -> None:
    """Only changes, so that a click in one tab does not undo the choices made in another."""
    name, before = visitor(), st.session_state[_RECORDED]
    changed = {key: value for key, value in values.items() if key not in before or before[key] != value}
    before.update(values)
    with _lock:
        _visitors[name] = values | _visitors.pop(name, {}) | changed | {_SEEN: time.time()}
        if len(_visitors) > (_MOST_IN_A_CLASS if classroom.is_shared() else _MOST_VISITORS):
            _visitors.popitem(last=False)

"""State that survives a page switch and a browser refresh.

A refresh starts a new Streamlit session. A cookie names the browser, and the kept part of its last
session is held in this process's memory until the app ends.
"""

import secrets
import threading
from collections import OrderedDict
from typing import Any

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_COOKIE = "idatlab_visitor"
_PREFIX = "kept_"
_MOST_VISITORS = 16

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
                    value = secrets.token_urlsafe(24)
                    headers.append("set-cookie", f"{_COOKIE}={value}; Path=/; HttpOnly; SameSite=Lax")
            await send(message)

        is_new = scope["type"] == "http" and _COOKIE not in HTTPConnection(scope).cookies
        await self.app(scope, receive, send_with_cookie if is_new else send)


def kept(name: str) -> dict[str, Any]:
    """The keyword arguments that make a control keep its value."""
    return {"key": _PREFIX + name, "persist_state": "session"}


def recall(name: str, default: Any = None) -> Any:
    return st.session_state.get(_PREFIX + name, default)


def remember(name: str, value: Any) -> None:
    st.session_state[_PREFIX + name] = value
    synchronise()


def synchronise() -> None:
    """Fill a new session from its browser's last one; from then on, record what this session changes."""
    visitor = st.context.cookies.get(_COOKIE)
    if not isinstance(visitor, str):
        return
    if "restored" not in st.session_state:
        st.session_state.update(_visitors.get(visitor, {}), restored=_visitors.get(visitor, {}))
    values = {key: value for key, value in st.session_state.to_dict().items() if key.startswith(_PREFIX)}
    # Only changes, so that a click in one tab does not undo the choices made in another.
    before, st.session_state["restored"] = st.session_state["restored"], values
    changed = {key: value for key, value in values.items() if key not in before or before[key] != value}
    with _lock:
        _visitors[visitor] = values | _visitors.pop(visitor, {}) | changed
        if len(_visitors) > _MOST_VISITORS:
            _visitors.popitem(last=False)

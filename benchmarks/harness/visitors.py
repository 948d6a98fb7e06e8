"""A visitor without a browser, who speaks Streamlit's protocol. Twenty browsers would measure only themselves."""

import secrets
import time
from typing import Any

from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect
from websockets.typing import Subprotocol

_CONTROLS = ("slider", "number_input", "button")


class Visitor:
    def __init__(self, port: int, page: str) -> None:
        self._page, self._ids = page, dict[str, str]()
        self.errors: list[str] = []
        self._socket = connect(
            f"ws://127.0.0.1:{port}/_stcore/stream",
            subprotocols=[Subprotocol("streamlit")],
            additional_headers={"Cookie": f"idatlab_visitor={secrets.token_urlsafe(24)}"},
            max_size=None,
            proxy=None,
        )

    def run(self, label: str | None = None, query: str = "", **value: Any) -> float:
        """Sets a control's ``WidgetState``. Returns the seconds until the whole page has come."""
        request, start = BackMsg(), time.perf_counter()
        request.rerun_script.page_name, request.rerun_script.query_string = self._page, query
        if label is not None:
            request.rerun_script.widget_states.widgets.add(id=self._ids[label], **value)
        self._socket.send(request.SerializeToString())
        while True:
            message = ForwardMsg.FromString(self._socket.recv(120, decode=False))
            element = message.delta.new_element
            if (kind := element.WhichOneof("type")) in _CONTROLS:
                self._ids[getattr(element, kind).label] = getattr(element, kind).id
            elif kind == "exception" or (kind == "alert" and element.alert.format == Alert.ERROR):
                self.errors.append(str(element))
            if message.HasField("script_finished") and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                return time.perf_counter() - start

    def leave(self) -> None:
        self._socket.close()

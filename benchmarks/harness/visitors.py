"""A visitor without a browser, who speaks Streamlit's protocol. Twenty browsers would measure only themselves."""

import secrets
import time
from typing import Any

from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.Element_pb2 import Element
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect
from websockets.typing import Subprotocol

_TIMEOUT_SECONDS = 120


class Visitor:
    """A new visitor to one page of the app. ``errors`` collects the error messages that the page shows them."""

    def __init__(self, port: int, page: str) -> None:
        self.errors: list[str] = []
        self._page = page
        self._control_ids: dict[str, str] = {}  # by label
        self._socket = connect(
            f"ws://127.0.0.1:{port}/_stcore/stream",
            subprotocols=[Subprotocol("streamlit")],
            additional_headers={"Cookie": f"idatlab_visitor={secrets.token_urlsafe(24)}"},
            max_size=None,
            proxy=None,
        )

    def arrive(self, query: str = "") -> float:
        """Open the page with this query string, and return the seconds until all of it has come."""
        request = BackMsg()
        request.rerun_script.query_string = query
        return self._run_page(request)

    def set_control(self, label: str, **state: Any) -> float:
        """Give a control this field of a ``WidgetState``, and return the seconds until the whole page has come."""
        request = BackMsg()
        request.rerun_script.widget_states.widgets.add(id=self._control_ids[label], **state)
        return self._run_page(request)

    def leave(self) -> None:
        self._socket.close()

    def _run_page(self, request: BackMsg) -> float:
        start = time.perf_counter()
        request.rerun_script.page_name = self._page
        self._socket.send(request.SerializeToString())
        while True:
            message = ForwardMsg.FromString(self._socket.recv(_TIMEOUT_SECONDS, decode=False))
            self._take_note_of(message.delta.new_element)
            if message.HasField("script_finished") and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                return time.perf_counter() - start

    def _take_note_of(self, element: Element) -> None:
        """Remember a control's id, or an error."""
        match element.WhichOneof("type"):
            case "slider":
                self._control_ids[element.slider.label] = element.slider.id
            case "number_input":
                self._control_ids[element.number_input.label] = element.number_input.id
            case "button":
                self._control_ids[element.button.label] = element.button.id
            case "exception":
                self.errors.append(str(element))
            case "alert" if element.alert.format == Alert.ERROR:
                self.errors.append(str(element))

"""A file control whose file stays when the page is left or refreshed."""

import hashlib
from dataclasses import dataclass

import streamlit as st

from core.jobs import classroom
from core.support.text import for_markdown

from .memory import recall, remember

WHERE_IT_STAYS = (
    f"It goes to your private workspace on this server, which is deleted after {classroom.IDLE_HOURS} idle hours."
    if classroom.is_shared()
    else "It stays on this computer."
)


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes
    digest: str


def kept_upload(label: str, name: str, help: str) -> Upload | None:
    def store() -> None:
        file = st.session_state[f"uploader_{name}"]
        data = file.getvalue() if file else b""
        remember(name, Upload(file.name, data, hashlib.sha256(data).hexdigest()[:16]) if file else None)

    in_control = st.file_uploader(label, key=f"uploader_{name}", on_change=store, help=help)
    upload: Upload | None = recall(name)
    if upload is not None and in_control is None:
        st.caption(f"Using {for_markdown(upload.name)}, uploaded earlier.")
        st.button("Remove it", key=f"remove_{name}", type="tertiary", on_click=remember, args=(name, None))
    return upload

"""A file control whose file stays when the page is left or refreshed.

Streamlit's own control comes back empty, so the file's bytes are kept apart from it, through memory.py.
"""

from dataclasses import dataclass

import streamlit as st

from core.jobs import classroom
from core.reading.origin import digest_of
from core.support.text import for_markdown

from .memory import recall, remember

WHERE_IT_STAYS = (
    f"It goes to your private workspace on this server, which is deleted after {classroom.IDLE_HOURS} idle hours."
    if classroom.is_shared()
    else "It stays on this computer."
)
"""A sentence for a file control's help, on what becomes of the file."""


@dataclass(frozen=True)
class Upload:
    """An uploaded file's name and content."""

    name: str
    data: bytes
    digest: str
    """A short hash of the content, which stands for it in the keys of caches and controls."""


def kept_upload(label: str, name: str, help: str) -> Upload | None:
    """Draw a file control, and return the file that is kept under ``name``, or None if there is none yet."""
    key = f"uploader_{name}"
    file_in_control = st.file_uploader(label, key=key, on_change=_keep_file, args=(key, name), help=help)
    upload: Upload | None = recall(name)
    if upload is not None and file_in_control is None:
        st.caption(f"Using {for_markdown(upload.name)}, uploaded earlier.")
        st.button("Remove it", key=f"remove_{name}", type="tertiary", on_click=remember, args=(name, None))
    return upload


def _keep_file(control_key: str, name: str) -> None:
    """Keep under ``name`` the file that the control has just been given, or None if it has just been emptied."""
    file = st.session_state[control_key]
    if file is None:
        remember(name, None)
        return
    data = file.getvalue()
    remember(name, Upload(file.name, data, digest_of(data)))

"""Reading and writing files, with errors that name the file, and writes that are all or nothing."""

import json
import os
import sys
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TypeVar

import platformdirs

from . import limits
from .errors import IDATLabError

Source = str | os.PathLike[str] | bytes | IO[bytes]
"""The ways in which a user can give a file: its path, its content, or the open file."""

ROOT = Path(__file__).resolve().parents[2]
"""The folder that holds app.py, core/ and assets/."""

_RETRIES = 100
_RETRY_SECONDS = 0.02

T = TypeVar("T")


def home_folder(given: Path | None = None) -> Path:
    """The folder in which runs and results are kept. It is the first of these that is set:

    1. The given folder.
    2. The environment variable IDATLAB_HOME.
    3. The user's data folder.
    """
    chosen = given or os.environ.get("IDATLAB_HOME")
    home = chosen or platformdirs.user_data_dir("idatlab", appauthor=False)
    return Path(home).expanduser().resolve()


def read_bytes(source: Source) -> bytes:
    """The content of a user's file. A file over the size limit is refused."""
    # One byte more shows that the limit is exceeded, without reading all of a huge file.
    data = _read_start(source, most_bytes=limits.FILE_BYTES + 1)
    if len(data) > limits.FILE_BYTES:
        raise IDATLabError(
            f"The file is larger than the limit of {limits.FILE_BYTES // 2**20} MB. "
            "Keep only the columns and rows that you need."
        )
    return data


def _read_start(source: Source, most_bytes: int) -> bytes:
    """The first bytes of a file. Content that is already in memory comes back whole."""
    if isinstance(source, bytes):
        return source
    if isinstance(source, str | os.PathLike):
        try:
            with Path(source).open("rb") as file:
                return file.read(most_bytes)
        except OSError as error:
            raise IDATLabError(f"Cannot read '{source}': {error.strerror}. Check the path.") from None
    if not hasattr(source, "read"):
        raise IDATLabError(f"Cannot read a {type(source).__name__}. Give a path, bytes or an open file.")
    content = source.read(most_bytes)
    return content.encode() if isinstance(content, str) else content  # the file may be open in text mode


def write_bytes(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace ``path`` atomically: a reader sees the old content or the new, never a part."""
    target = Path(path)
    try:
        _write_through_draft(target, data)
    except OSError as error:
        raise IDATLabError(
            f"Cannot write '{target}': {error.strerror}. Check that the folder exists, is writable and has room, "
            "and that no other program has the file open."
        ) from None


def write_json(path: Path, content: Any) -> None:
    write_bytes(path, json.dumps(content).encode())


def _write_through_draft(target: Path, data: bytes) -> None:
    """Write a draft beside the target, and rename it once it is all on the disk."""
    draft = target.parent / f".{uuid.uuid4().hex}.part"
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        when_free(draft.replace, target)
    finally:
        draft.unlink(missing_ok=True)


def when_free(action: Callable[..., T], *arguments: Any) -> T:
    """Call an action that reads, replaces or renames a path. On Windows, wait a little if the path is in use.

    Windows refuses to replace an open file, to rename its folder, and to open a file that is being replaced. The app
    and its worker use the same files, and a virus scanner opens each new one, but none of them for long.
    """
    if sys.platform == "win32":
        for _ in range(_RETRIES):
            try:
                return action(*arguments)
            except PermissionError:
                time.sleep(_RETRY_SECONDS)
    return action(*arguments)

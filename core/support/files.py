"""Reading and writing files, with errors that name the file, and writes that are all or nothing."""

import json
import os
import time
import uuid
from pathlib import Path
from typing import IO, Any

import platformdirs

from . import limits
from .errors import IDATLabError

Source = str | os.PathLike[str] | bytes | IO[bytes]

ROOT = Path(__file__).resolve().parents[2]


def home_folder(given: Path | None = None) -> Path:
    """Where runs and results are kept."""
    home = given or Path(os.environ.get("IDATLAB_HOME") or platformdirs.user_data_dir("idatlab", appauthor=False))
    return home.expanduser().resolve()


def read_bytes(source: Source) -> bytes:
    """The content of a user's file, refused past the size limit."""
    if isinstance(source, bytes):
        data = source
    elif isinstance(source, str | os.PathLike):
        try:
            with Path(source).open("rb") as file:
                data = file.read(limits.FILE_BYTES + 1)
        except OSError as error:
            raise IDATLabError(f"Cannot read '{source}': {error.strerror}. Check the path.") from None
    elif not hasattr(source, "read"):
        raise IDATLabError(f"Cannot read a {type(source).__name__}. Give a path, bytes or an open file.")
    else:
        content = source.read(limits.FILE_BYTES + 1)
        data = content.encode() if isinstance(content, str) else content
    if len(data) > limits.FILE_BYTES:
        raise IDATLabError(
            f"The file is larger than the limit of {limits.FILE_BYTES >> 20} MB. "
            "Keep only the columns and subjects that you need."
        )
    return data


def write_bytes(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace ``path`` atomically: a reader sees the old content or the new, never a part."""
    target = Path(path)
    draft = target.parent / f".{uuid.uuid4().hex}.part"
    try:
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            _replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise IDATLabError(
            f"Cannot write '{target}': {error.strerror}. Check that the folder exists, is writable and has room."
        ) from None


def write_json(path: Path, content: Any) -> None:
    write_bytes(path, json.dumps(content).encode())


def _replace(draft: Path, target: Path) -> None:
    # Windows refuses to replace a file for the moment that another process is reading it.
    for _ in range(10):
        try:
            draft.replace(target)
        except PermissionError:
            time.sleep(0.02)
        else:
            return
    draft.replace(target)

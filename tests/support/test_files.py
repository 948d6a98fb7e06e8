"""Files that are in use, which Windows will not replace, and whose folders it will not rename."""

import sys
import threading
from unittest.mock import Mock

import pytest

from core import IDATLabError
from core.support.files import when_free, write_bytes

only_on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows locks an open file")


@pytest.fixture
def open_file(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/file").write_bytes(b"old")
    with (tmp_path / "run/file").open("rb") as file:
        yield file


@only_on_windows
def test_a_file_is_replaced_once_its_reader_has_done(open_file, tmp_path):
    threading.Timer(0.5, open_file.close).start()
    write_bytes(tmp_path / "run/file", b"new")
    assert (tmp_path / "run/file").read_bytes() == b"new"


@only_on_windows
def test_a_file_that_stays_open_is_explained_and_kept(open_file, tmp_path):
    with pytest.raises(IDATLabError, match="no other program has the file open"):
        write_bytes(tmp_path / "run/file", b"new")
    assert [path.read_bytes() for path in (tmp_path / "run").iterdir()] == [b"old"]


def test_a_refusal_is_tried_again_on_windows_only(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    assert when_free(Mock(side_effect=[PermissionError, PermissionError, "content"])) == "content"
    monkeypatch.setattr("sys.platform", "linux")
    with pytest.raises(PermissionError):
        when_free(Mock(side_effect=[PermissionError, "content"]))

import errno
from pathlib import Path

import pytest

from villus.core.errors import InputError
from villus.core.folders import prepare_folder, write_folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_earlier_outputs_are_kept_and_other_files_left_alone(tmp_path):
    write_folder(tmp_path, {"notes.txt": b"mine"})
    write_folder(tmp_path, {"part-2": b"old", "result": b"first"})
    prepare_folder(tmp_path, stale=["result", "part-*"])
    write_folder(tmp_path, {"result": b"second"})
    write_folder(tmp_path, {"result": b"third"})
    assert contents(tmp_path) == {
        "notes.txt": b"mine",
        "result": b"third",
        "earlier/1/result": b"first",
        "earlier/1/part-2": b"old",
        "earlier/2/result": b"second",
    }


def test_a_full_disk_leaves_the_folder_as_it_was(tmp_path, monkeypatch):
    write_folder(tmp_path, {"report": b"old", "result": b"old"})
    write_bytes = Path.write_bytes

    def fill_up(path, content):
        if path.name == "result":
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(InputError, match="No space left"):
        write_folder(tmp_path, {"report": b"new", "result": b"new"})
    assert contents(tmp_path) == {"report": b"old", "result": b"old"}

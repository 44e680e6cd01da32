"""Files that are written whole or not at all."""

import os
import stat

import pytest

from errandry import durable


def found(folder):
    return {x.name: (x.read_bytes(), stat.S_IMODE(x.stat().st_mode)) for x in folder.iterdir()}


def test_a_write_has_its_mode_and_clears_the_draft_that_a_crash_left(tmp_path):
    (tmp_path / ".key.new").write_bytes(b"half")
    durable.write(tmp_path / "key", b"whole")
    durable.write(tmp_path / "unit", b"text", 0o666)  # which no usual umask lets through
    assert found(tmp_path) == {"key": (b"whole", 0o600), "unit": (b"text", 0o666)}


def test_a_replacement_keeps_the_mode_and_one_that_fails_leaves_no_trace(tmp_path):
    durable.write(path := tmp_path / "notes", b"old", 0o640)

    def interrupted():
        with durable.replacing(path) as file:
            file.write(b"ha")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert found(tmp_path) == {"notes": (b"old", 0o640)}

    with durable.replacing(path) as file:
        file.write(b"new")
    assert found(tmp_path) == {"notes": (b"new", 0o640)}

    (folder := tmp_path / "folder").mkdir()
    with pytest.raises(IsADirectoryError):
        durable.write(folder, b"")
    assert sorted(os.listdir(tmp_path)) == ["folder", "notes"]


def test_a_linked_draft_leaves_only_its_name(tmp_path):
    with durable.linkable(tmp_path, b"token", 0o600) as draft:
        os.link(draft, tmp_path / "token")
    assert found(tmp_path) == {"token": (b"token", 0o600)}

"""An edit changes a file's content and nothing else about it."""

import errno
import os
from pathlib import Path

import pytest

from tests.trees import run, write
from vllm_compat import CompatError
from vllm_compat.tool.base.files import Edit, rewrite_all

OLD, NEW = b"the old content", b"the new"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


@pytest.fixture
def edits(tmp_path):
    write(tmp_path, dict.fromkeys("abc", OLD))
    for name in "bc":
        os.link(tmp_path / name, tmp_path / f"{name}-link")
    return [Edit(tmp_path / name, OLD, NEW) for name in "abc"]


def contents(folder):
    return {path.read_bytes() for path in folder.iterdir()}


def fail(*args):
    raise OSError(errno.EPERM, os.strerror(errno.EPERM))


def test_hard_links_stay_one_file(tmp_path, edits):
    rewrite_all([*edits, Edit(tmp_path / "b-link", OLD, NEW)])

    assert contents(tmp_path) == {NEW}
    assert (tmp_path / "b").samefile(tmp_path / "b-link")


def test_hard_links_cannot_get_different_edits(tmp_path, edits):
    with pytest.raises(CompatError, match="two names"):
        rewrite_all([*edits, Edit(tmp_path / "b-link", OLD, b"other")])

    assert contents(tmp_path) == {OLD}


@as_root
@pytest.mark.parametrize("owner", [(0, 4321), (1234, 4321)])
@pytest.mark.parametrize("may_chown", [True, False])
def test_the_owner_and_group_stay(tmp_path, edits, monkeypatch, owner, may_chown):
    os.chown(tmp_path / "a", *owner)
    (tmp_path / "a").chmod(0o2775)
    if not may_chown:
        monkeypatch.setattr(os, "chown", fail)

    rewrite_all(edits)

    status = (tmp_path / "a").stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o7777) == (*owner, 0o2775)
    assert contents(tmp_path) == {NEW}


def test_extended_attributes_stay_and_the_time_moves(tmp_path, edits):
    try:
        os.setxattr(tmp_path / "a", "user.note", b"kept")
    except (AttributeError, OSError):
        pytest.skip("no extended attributes here")
    os.utime(tmp_path / "a", (0, 0))

    rewrite_all(edits)

    assert os.getxattr(tmp_path / "a", "user.note") == b"kept"
    assert (tmp_path / "a").stat().st_mtime > 0


@pytest.mark.parametrize("number", range(1, 9))
def test_a_failure_at_any_write_changes_nothing(tmp_path, edits, monkeypatch, number):
    calls = iter(range(1, 99))
    monkeypatch.setattr(os, "fsync", lambda _: fail() if next(calls) == number else None)

    with pytest.raises(CompatError, match="No file has changed"):
        rewrite_all(edits)

    assert contents(tmp_path) == {OLD}


def test_overwritten_files_come_back_if_a_swap_fails(tmp_path, edits, monkeypatch):
    monkeypatch.setattr(Path, "replace", fail)

    with pytest.raises(CompatError, match="No file has changed"):
        rewrite_all(edits)

    assert contents(tmp_path) == {OLD}


def test_a_file_that_cannot_come_back_is_named_with_its_copy(edits, monkeypatch):
    calls = iter(range(1, 99))
    monkeypatch.setattr(os, "fsync", lambda _: fail() if next(calls) > 6 else None)

    with pytest.raises(CompatError, match="Cannot restore") as caught:
        rewrite_all(edits)

    assert Path(str(caught.value).rpartition(" is in ")[2].removesuffix(".")).read_bytes() == OLD


@pytest.mark.usefixtures("edits")
def test_a_run_that_dies_leaves_the_old_content(tmp_path):
    script = f"""if True:
        import os, pathlib
        from vllm_compat.tool.base.files import Edit, rewrite_all
        calls = iter(range(1, 9))
        os.fsync = lambda _: os._exit(9) if next(calls) == 3 else None
        rewrite_all([Edit(pathlib.Path("b"), {OLD!r}, {NEW!r})])"""

    assert run("-c", script, cwd=tmp_path).returncode == 9
    assert [path.read_bytes() for path in tmp_path.glob(".partial-*/old")] == [OLD]

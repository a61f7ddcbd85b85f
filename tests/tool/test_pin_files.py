"""All files change or none does, whatever they are and whatever goes wrong."""

import errno
import os
import signal
from pathlib import Path

import pytest

from tests.pinned import NEW, OLD, A, B, contents, project
from tests.trees import run, write


@pytest.fixture
def move(cli):
    return lambda: cli("pin", "set", "rocm", NEW, "--offline")


@pytest.fixture
def was(tmp_path):
    files = {"a": OLD, "b": OLD + "\n" * 5000, "c": OLD}
    return contents(project(tmp_path, files, rocm={"image": OLD, "files": list(files)}))


def on_call(monkeypatch, owner, name, number, action):
    original, calls = getattr(owner, name), []

    def patched(*args):
        calls.append(args)
        if len(calls) == number:
            action()
        return original(*args)

    monkeypatch.setattr(owner, name, patched)


def disk_is_full():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_read_only_file(move, tmp_path, was):
    (tmp_path / "c").chmod(0o444)

    result = move()

    assert (result.status, contents(tmp_path)) == (2, was)
    assert "c is read-only" in result.err


@pytest.mark.parametrize(
    ("owner", "name", "number"),
    [(os, "fsync", n) for n in range(1, 9)] + [(Path, "replace", n) for n in range(1, 5)],
)
def test_a_failure_at_any_step(move, tmp_path, was, monkeypatch, owner, name, number):
    on_call(monkeypatch, owner, name, number, disk_is_full)

    result = move()

    assert (result.status, contents(tmp_path)) == (2, was)
    assert "No space left on device. No file has changed." in result.err


def test_a_write_that_the_kernel_cuts_short(tmp_path, was):
    script = f"""if True:
        import resource, sys
        from vllm_compat.tool.main import main
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        sys.exit(main(["pin", "set", "rocm", {NEW!r}, "--offline"]))"""

    result = run("-B", "-c", script, cwd=tmp_path)

    assert (result.returncode, contents(tmp_path)) == (2, was)
    assert "File too large" in result.stderr


@pytest.mark.parametrize(("owner", "name"), [(os, "fsync"), (Path, "replace")])
def test_ctrl_c_waits_for_the_last_file(move, tmp_path, was, monkeypatch, owner, name):
    on_call(monkeypatch, owner, name, 2, lambda: signal.raise_signal(signal.SIGINT))
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert move().status == 130
    finally:
        signal.signal(signal.SIGINT, inherited)

    assert contents(tmp_path) == {
        n: text.replace(A.encode(), B.encode()) for n, text in was.items()
    }


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-8-sig"])
def test_an_encoding_stays(move, tmp_path, was, encoding):
    write(tmp_path, {"a": f"é\t{OLD}\r".encode(encoding)})

    move()

    assert (tmp_path / "a").read_bytes() == f"é\t{NEW}\r".encode(encoding)


def test_links_modes_loops_and_environments(move, tmp_path):
    files = {"real/a.sh": OLD, "env/pyvenv.cfg": "", "env/lib/a.sh": OLD, "logo.sh": f"\0{OLD}"}
    project(tmp_path, files, rocm={"image": OLD, "files": ["**/*.sh", "link.sh"]})
    (tmp_path / "real/a.sh").chmod(0o751)
    for link, target in {"link.sh": "real/a.sh", "real/up": "..", "loop.sh": "loop.sh"}.items():
        (tmp_path / link).symlink_to(target)

    assert "Changed 2 places in 2 files." in move().out
    assert (tmp_path / "link.sh").is_symlink()
    assert (tmp_path / "real/a.sh").stat().st_mode & 0o777 == 0o751
    assert [(tmp_path / name).read_text() for name in files] == [NEW, "", OLD, f"\0{OLD}"]


@pytest.mark.parametrize(
    ("damage", "status", "message"),
    [
        (Path.unlink, 2, "Expected a file at c"),
        (lambda path: path.write_text("nothing"), 1, "c holds no copy"),
        (lambda path: path.write_text("\0"), 2, "No text file"),
        (lambda path: os.truncate(path, 17 << 20), 2, "over the limit of 16 MiB"),
    ],
)
def test_one_bad_file_keeps_all_from_changing(move, tmp_path, was, damage, status, message):
    damage(tmp_path / "c")

    result = move()

    assert result.status == status
    assert message in result.out + result.err
    assert (tmp_path / "a").read_text() == OLD

"""Folders, archives and histories as they are found outside a test."""

import gzip
import os
import sys
import tarfile
import zipfile

import pytest

from tests.index_server import sdist
from tests.trees import commit, git, run, write
from tests.workspace import CLONE, NEW, SOURCE, arguments, assert_usual, lay_out
from vllm_compat.tool.sources import archive

of_a_plugin = pytest.mark.parametrize("command", ["check", "steps", "prune"])
PRUNE = ("prune", "--oldest", "0.28.0")
GUARD = "a.gone(vllm_version_is('0.1.0'))"
NESTED = {
    "operators": lambda n: GUARD + " + a" * n,
    "calls": lambda n: GUARD + ".f()" * n,
    "branches": lambda n: "if a: pass\n" + "elif a: pass\n" * n + f"else: {GUARD}",
    "brackets": lambda n: "[" * (n - 2) + GUARD + "]" * (n - 2),
}


@pytest.fixture(autouse=True)
def project(tmp_path):
    lay_out(tmp_path)


@of_a_plugin
def test_what_else_lies_in_a_plugins_folder(cli, tmp_path, command):
    clean, plugin = cli(*arguments(command)), tmp_path / "plugin"
    write(plugin, {"env/pyvenv.cfg": "", "env/lib/b.py": SOURCE, "._a.py": b"\0\5\26\7"})
    for name, target in {".#a.py": "nowhere", "loop": "loop", "here": ".", "up": ".."}.items():
        (plugin / name).symlink_to(target)

    assert cli(*arguments(command)) == clean


def test_a_link_does_not_take_a_folders_name(cli, tmp_path):
    write(tmp_path, {"plugin/b/c.py": SOURCE, "plugin/a_folder/__init__.py": ""})
    (tmp_path / "plugin/a_folder/link").symlink_to("../b")
    for name in "abcdwxyz":
        (tmp_path / "old/vllm" / name).symlink_to("v1")
    for name, target in {"loop": "loop", "loop.py": "loop.py", "up": ".."}.items():
        (tmp_path / "new/vllm" / name).symlink_to(target)

    sites = cli("check", "--format=json").sites

    assert [path for path, _, _ in sites] == ["plugin/a.py", "plugin/b/c.py"]


@of_a_plugin
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "not a regular file"),
        (lambda path: path.symlink_to(path.name), "symbolic links"),
        (
            lambda path: path.write_text(f"{GUARD}\nnewer syntax"),
            "with Python {}.{}".format(*sys.version_info),
        ),
    ],
    ids=["pipe", "loop", "syntax"],
)
def test_a_file_that_cannot_be_read_is_named(cli, tmp_path, command, make, cause):
    make(tmp_path / "plugin/odd.py")

    status, out, err = cli(*arguments(command))

    assert (status, "plugin/a.py" in out, err.count("\n")) == (2, True, 1)
    assert "plugin/odd.py" in err
    assert cause in err


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux stores such a name")
def test_a_name_that_is_not_utf_8(cli, tmp_path):
    (tmp_path / "plugin/a.py").rename(tmp_path / os.fsdecode(b"plugin/caf\xe9.py"))

    assert r"plugin/caf\udce9.py:7" in cli("check").out
    assert cli("check", "--baseline", "baseline.json", "--update-baseline").status == 0
    assert "The baseline holds 1 more." in cli("check", "--baseline", "baseline.json").out
    assert cli(*PRUNE).out == "Removed 1 guard in 1 file.\n"


@of_a_plugin
@pytest.mark.parametrize("shape", NESTED)
def test_nesting_within_the_limit_and_far_past_it(cli, tmp_path, command, shape):
    head = "from vllm.v1 import a\nfrom vllm_compat import vllm_version_is\n"
    write(tmp_path, {"plugin/deep.py": head + NESTED[shape](200)})
    status, out, err = cli(*arguments(command))
    assert (status, "plugin/deep.py" in out, err) == (1, True, "")

    write(tmp_path, {"plugin/deep.py": head + NESTED[shape](2000)})
    status, _, err = cli(*arguments(command))
    # How far it gets depends on the Python, and on how much of the tree a command must walk.
    assert status == 1 if not err else (status, err.count("\n"), "deep.py" in err) == (2, 1, True)


def test_commits_without_a_subject(cli, tmp_path):
    clone = tmp_path / CLONE[1]
    git(clone, "switch", "--quiet", "main")
    git(clone, "commit", "--quiet", "--allow-empty", "--allow-empty-message", "-m", "")
    commit(clone)

    assert "3 commits in 2 steps" in cli(*arguments("steps")).out
    assert "3 commits in 1 batch" in cli(*arguments("batches")).out


def test_prune_changes_no_file_if_one_is_read_only(cli, tmp_path):
    write(tmp_path, {"plugin/b.py": SOURCE})
    (tmp_path / "plugin/b.py").chmod(0o444)

    status, _, err = cli(*PRUNE)

    assert (status, (tmp_path / "plugin/a.py").read_bytes()) == (2, SOURCE.encode())
    assert "plugin/b.py is read-only" in err


def test_prune_keeps_an_import_that_one_name_of_a_file_needs(cli, tmp_path):
    write(tmp_path, {"plugin/b.py": "from plugin.a import vllm_version_is\n"})
    (tmp_path / "plugin/link.py").symlink_to("a.py")

    status, _, err = cli(*PRUNE)

    assert (status, (tmp_path / "plugin/a.py").read_bytes()) == (2, SOURCE.encode())
    assert "two names" in err


def test_a_baseline_keeps_its_link_and_mode(cli, tmp_path):
    real = write(tmp_path, {"real.json": '{"format": 1, "accepted": []}'}) / "real.json"
    real.chmod(0o640)
    (tmp_path / "link.json").symlink_to(real)

    assert cli("check", "--baseline", "link.json", "--update-baseline").status == 0
    assert ("import-gone" in real.read_text(), real.stat().st_mode & 0o777) == (True, 0o640)


def test_a_cache_that_cannot_be_written(cli, tmp_path, monkeypatch, request):
    # Not even root can make a folder inside a file.
    unwritable = str(tmp_path / "pyproject.toml/cache")
    monkeypatch.setenv("VLLM_COMPAT_CACHE", unwritable)
    for command in ("prune", "audit", "batches", "contains", "pin"):
        assert_usual(command, *cli(*arguments(command)))

    # Only now: `audit` forks, and the index has a thread.
    request.getfixturevalue("index")
    monkeypatch.setenv("VLLM_COMPAT_CACHE", unwritable)
    for args in (("check",), arguments("steps"), ("check", "--to", "0.29.0")):
        status, _, err = cli(*args)
        assert (status, "VLLM_COMPAT_CACHE" in err) == (2, True), err


@pytest.mark.parametrize(("args", "place"), [(PRUNE, "plugin/a.py"), (("check",), "cache/results")])
def test_a_full_disk(tmp_path, args, place):
    padded = SOURCE + "#" * 9000
    write(tmp_path, {"plugin/a.py": padded, "new/vllm/b.py": padded})
    script = f"""if True:
        import resource, sys
        from vllm_compat.tool.main import main
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        sys.exit(main({args!r}))"""

    done = run("-B", "-c", script, cwd=tmp_path, VLLM_COMPAT_CACHE=str(tmp_path / "cache"))

    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert ("File too large" in done.stderr, place in done.stderr) == (True, True)
    assert (tmp_path / "plugin/a.py").read_bytes() == padded.encode()
    assert not list(tmp_path.rglob(".partial-*"))


@pytest.mark.parametrize(
    ("name", "size", "cause"), [("vllm/a.py", 17 << 20, "16 MiB"), ("data", 17 << 30, "16 GiB")]
)
def test_an_sdist_is_refused_on_a_header_alone(cli, tmp_path, name, size, cause):
    member = tarfile.TarInfo(f"vllm-1.0/{name}")
    member.size = size
    write(tmp_path, {"big.tar.gz": gzip.compress(member.tobuf())})

    status, _, err = cli("check", "--to", "big.tar.gz")

    assert (status, cause in err) == (2, True), err


@pytest.mark.parametrize("limit", ["_MAX_MEMBERS", "_MAX_PYTHON_BYTES", "_MAX_UNPACKED_BYTES"])
def test_a_wheel_is_refused_before_it_is_unpacked(cli, tmp_path, monkeypatch, limit):
    with zipfile.ZipFile(tmp_path / "big.whl", "w") as wheel:
        for name, text in NEW.items():
            wheel.writestr(name, text)
    monkeypatch.setattr(archive, limit, 2)
    monkeypatch.delattr(zipfile.ZipFile, "read")

    status, _, err = cli("check", "--to", "big.whl")

    assert (status, " over " in err) == (2, True), err


def test_an_sdist_with_a_flipped_byte(cli, tmp_path):
    stored = gzip.compress(gzip.decompress(sdist("0.29.0", NEW)), compresslevel=0)
    write(tmp_path, {"bad.tar.gz": stored.replace(b"0.29.0'", b"0.28.0'")})

    status, _, err = cli("check", "--to", "bad.tar.gz")

    assert (status, "CRC" in err) == (2, True), err

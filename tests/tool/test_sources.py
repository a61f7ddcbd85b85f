"""Every kind of REF gives the same answer, and getting one never does harm."""

import io
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.index_server import sdist, wheel
from tests.trees import commit, git, run, vllm_files, write

OLD = {**vllm_files("0.28.0"), "vllm/a.py": "def gone(): ...\n"}
NEW = {**vllm_files("0.29.0"), "vllm/a.py": "\n"}
PLUGIN = """
    from vllm_compat import vllm_version_is
    if not vllm_version_is("0.28.0"):
        from vllm.a import gone
"""
FOUND = [("plugin.py", 4, "import-gone")]
RELEASES = ("check", "plugin.py", "--from", "0.28.0", "--to", "v0.29.0", "--format=json")


@pytest.fixture(autouse=True)
def plugin(tmp_path):
    write(tmp_path, {"plugin.py": PLUGIN})


@pytest.fixture
def releases(index):
    index.publish("vllm-0.28.0.tar.gz", sdist("0.28.0", OLD))
    index.publish("vllm-0.29.0.tar.gz", sdist("0.29.0", NEW))
    index.publish("vllm-0.29.0-py3-none-any.whl", wheel("vllm", "0.29.0", NEW))
    return index


def check(cli, old, new, *more):
    return cli("check", "plugin.py", "--from", old, "--to", new, "--format=json", *more)


def test_releases_come_as_sdists_and_then_work_offline(cli, releases):
    assert cli(*RELEASES).sites == FOUND
    assert not any(path.endswith(".whl") for path in releases.requests)
    releases.status = 500

    assert cli(*RELEASES).sites == FOUND


def test_index_url_wins_over_the_settings(cli, releases, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", releases.url.replace("/simple", "/other"))

    assert cli(*RELEASES, "--index-url", releases.url).sites == FOUND
    assert not any(path.startswith("/other") for path in releases.requests)


def test_an_unknown_release_lists_the_nearest(cli, releases):
    result = check(cli, "0.28.0", "0.29.5")

    assert (result.status, result.out) == (2, "")
    assert "0.29.0" in result.err


def test_a_download_that_is_cut_short_leaves_nothing_behind(cli, releases):
    releases.cut_short = True
    assert cli(*RELEASES).status == 2
    releases.cut_short = False

    assert cli(*RELEASES).sites == FOUND


def test_a_wrong_hash_is_refused(cli, releases):
    releases.files["vllm-0.29.0.tar.gz"] = sdist("0.29.0", OLD)

    result = cli(*RELEASES)

    assert (result.status, result.out) == (2, "")
    assert "vllm-0.29.0.tar.gz" in result.err


def test_runs_at_once_share_one_cache(releases, tmp_path):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: run("-m", "vllm_compat", *RELEASES, cwd=tmp_path), range(4)))

    assert {(each.returncode, each.stdout, each.stderr) for each in runs} == {
        (1, runs[0].stdout, "")
    }
    assert sum(path.endswith("vllm-0.29.0.tar.gz") for path in releases.requests) == 1
    assert (tmp_path / "cache/downloads/0.29.0").is_dir()


@pytest.mark.parametrize("keep", [0, 10, -10])
def test_a_damaged_cache_is_made_again(cli, releases, tmp_path, keep):
    cli(*RELEASES)
    damaged = [*(tmp_path / "cache/packs").iterdir(), *(tmp_path / "cache/results").iterdir()]
    for path in damaged:
        path.write_bytes(path.read_bytes()[:keep])

    assert len(damaged) == 3
    assert cli(*RELEASES).sites == FOUND


def test_archives(cli, tmp_path):
    old, new = "vllm-0.28.0.tar.gz", "vllm-0.29.0-py3-none-any.whl"
    write(tmp_path, {old: sdist("0.28.0", OLD), new: wheel("vllm", "0.29.0", NEW)})

    assert check(cli, old, new).sites == FOUND


def test_an_archive_writes_nothing_outside_the_cache(cli, tmp_path):
    buffer = io.BytesIO(sdist("0.29.0", {**NEW, "vllm/../../../escaped.py": "1"}))
    with tarfile.open(fileobj=buffer) as source, tarfile.open(tmp_path / "x.tar.gz", "w:gz") as to:
        link = tarfile.TarInfo("vllm-0.29.0/vllm/link.py")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "plugin.py")
        to.addfile(link)
        for member in source:
            to.addfile(member, source.extractfile(member))

    assert cli("check", "plugin.py", "--to", "x.tar.gz", "--format=json").sites == FOUND
    assert [path.parent.name for path in (tmp_path / ".cache").glob("*/*")].count("packs") == 1
    assert not list(tmp_path.parent.rglob("escaped.py"))
    assert not list(tmp_path.rglob("link.py"))


@pytest.mark.parametrize("is_bare", [False, True])
def test_revisions_take_their_version_from_tags(cli, tmp_path, is_bare):
    clone = tmp_path / "clone"
    for files, tag in ((OLD, "v0.28.0"), (NEW, "v0.29.0")):
        commit(clone, {path: text for path, text in files.items() if "_version" not in path})
        git(clone, "tag", tag)
    write(clone, OLD)
    if is_bare:
        git(tmp_path, "clone", "--quiet", "--bare", clone, clone := tmp_path / "bare.git")

    assert check(cli, "main~1", "v0.29.0", "--repo", clone).sites == FOUND
    assert check(cli, "main", "main~1", "--repo", clone).sites == []


def test_the_installed_vllm_is_read_and_never_imported(tmp_path):
    site = write(tmp_path / "site", NEW)
    args = ("-m", "vllm_compat", "check", "plugin.py", "--to", "installed")

    result = run(*args, path=[site], cwd=tmp_path, VLLM_COMPAT_CACHE=str(tmp_path / "cache"))

    assert (result.returncode, result.stderr) == (1, "")
    assert "plugin.py:4" in result.stdout


def test_lanes_and_paths_come_from_the_configuration(cli, releases, tmp_path, monkeypatch):
    configuration = """
        [tool.vllm-compat.lanes]
        release = "0.28.0"
        main = "0.29.0"
        [tool.vllm-compat.check]
        paths = ["pkg"]
        exclude = ["pkg/vendored"]
    """
    write(tmp_path, {"pyproject.toml": configuration, "pkg/a.py": PLUGIN})
    write(tmp_path, {"pkg/vendored/b.py": PLUGIN})
    monkeypatch.chdir(tmp_path / "pkg")

    assert cli("check", "--format=json").sites == [("a.py", 4, "import-gone")]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["missing", "--to", "new"], "no file or folder missing"),
        (["empty", "--to", "new"], "no Python file"),
        (["notes.txt", "--to", "new"], "Expected Python files"),
        (["--to", "new"], "Name the plugin's folder"),
        (["plugin.py"], "--to"),
        (["plugin.py", "--to", "instaled"], "installed"),
        (["plugin.py", "--to", "new/vllm"], "folder above"),
        (["plugin.py", "--to", "broken.whl"], "Cannot read"),
        (["plugin.py", "--to", "main", "--repo", "missing"], "no such folder"),
        (["plugin.py", "--to", "new", "--baseline", "notes.txt"], "not a baseline"),
        (["plugin.py", "--to", "new", "--update-baseline"], "needs --baseline"),
    ],
)
def test_bad_input_exits_2_with_its_cause(cli, tmp_path, args, cause):
    write(tmp_path / "new", NEW)
    write(tmp_path, {"empty/notes.txt": "", "notes.txt": "text", "broken.whl": "text"})

    result = cli("check", *args)

    assert (result.status, result.out) == (2, "")
    assert cause in result.err


@pytest.mark.parametrize(
    "source",
    [
        b"def f():\n    x = = 1\n",
        b"def f(a b):\n    pass\n",
        b"class A:\n    x = (\n",
        b"x = '\xff'\n",
        "x = 1".encode("utf-16"),
        b"x = " + b"(" * 5000 + b")" * 5000,
        b"x = " + b"a + " * 50000 + b"a",
        b"#" * (17 << 20),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_read_makes_the_result_incomplete(cli, tmp_path, source):
    write(tmp_path, {"bad.py": source, **{f"new/{path}": text for path, text in NEW.items()}})

    for _ in ("fresh", "cached"):
        result = cli("check", "bad.py", "plugin.py", "--to", "new", "--format=json")

        assert (result.status, result.sites) == (2, FOUND)
        assert "bad.py" in result.json["incomplete"][0]
        assert "bad.py" in result.err


def test_so_does_a_file_of_vllm_that_the_plugin_needs(cli, tmp_path):
    write(tmp_path / "new", {**NEW, "vllm/a.py": "class ("})

    result = cli("check", "plugin.py", "--to", "new")

    assert result.status == 2
    assert "vllm/a.py" in result.err


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("    ", "\t").encode(),
        lambda text: text.replace("# note", "# coding: latin-1").encode("latin-1"),
        lambda text: text.replace("# note", "# \f\u2028").rstrip().encode(),
    ],
)
def test_however_a_file_was_saved(cli, tmp_path, save):
    text = (
        "# note\ndef é():\n    from vllm.a import gone  # vllm-compat: ignore\n"
        "    from vllm.a import gone\n"
    )
    write(tmp_path, {"my plugin é.py": save(text)})
    write(tmp_path / "new", NEW)

    result = cli("check", "my plugin é.py", "--to", "new", "--format=json")

    assert result.sites == [("my plugin é.py", 4, "import-gone")]


def test_environments_and_build_output_are_not_the_plugin(cli, tmp_path):
    write(tmp_path / ".new", NEW)
    write(tmp_path, {"env/pyvenv.cfg": "", "env/a.py": PLUGIN, "build/lib/a.py": PLUGIN})

    assert cli("check", ".", "--to", ".new", "--format=json").sites == FOUND
    assert "vllm" not in sys.modules

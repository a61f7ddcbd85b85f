import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.trees import ROOT, commit, git, write
from vllm_compat import CompatError
from vllm_compat._project.config import Config, load_config
from vllm_compat._project.lane_pin import Archive, Checkout, Release, Revision, parse_pin
from vllm_compat.testing.distributions import settle

SHA = "cdc4824a21eaa986d4d1fee90a7e6465c9f706e6"


@pytest.fixture
def config(tmp_path):
    return Config(tmp_path, repository="https://example.invalid/vllm.git")


@pytest.mark.parametrize(
    ("text", "pin"),
    [
        ("0.28.0", Release("0.28.0")),
        (" v0.27.1 ", Release("0.27.1")),
        ("0.8.5.post1", Release("0.8.5.post1")),
        (SHA.upper(), Revision("https://example.invalid/vllm.git", SHA)),
        ("1234567", Revision("https://example.invalid/vllm.git", "1234567")),
        (f"git+https://host/a/vllm.git@{SHA}", Revision("https://host/a/vllm.git", SHA)),
        (f"git+ssh://git@host/vllm@{SHA}", Revision("ssh://git@host/vllm", SHA)),
        ("https://host/vllm@releases/v0.28", Revision("https://host/vllm", "releases/v0.28")),
        (f"git+file:///srv/my vllm@{SHA}", Revision("file:///srv/my vllm", SHA)),
    ],
)
def test_pins_directly_and_from_a_file(text, pin, config):
    write(config.root, {"pins/main.commit": f"\ufeff# verified\r\n\r\n{text}\t\r\n".encode()})

    assert parse_pin(text, config) == parse_pin("pins/main.commit", config) == pin


def test_paths_start_at_the_project(config):
    root = write(config.root, {"café/vllm/__init__.py": "", "v.whl": "", "pins/one": "café"})

    assert parse_pin("café", config) == parse_pin("pins/one", config) == Checkout(root / "café")
    assert parse_pin("v.whl", config) == Archive(root / "v.whl")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a pin"),
        ("nightly-TBD", "not a pin"),
        ("missing.whl", "not a pin"),
        ("git+https://user:secret@host/vllm.git", r"with a commit.*https://\*\*\*@host"),
        ("git+https://host/vllm.git@--upload-pack=x", "with a commit"),
        ("folder", "found no vllm/__init__.py"),
        ("empty", "one line.*found 0"),
        ("two", "one line.*found 2"),
        ("loop", "'loop' in .* is not a pin"),
        ("utf16", "not UTF-8"),
        ("huge", "over 64 KiB"),
        ("x" * 300, "not a pin"),
    ],
)
def test_what_is_no_pin(text, message, config):
    files = {
        "folder/x": "",
        "empty": "\n",
        "two": "0.28.0\n0.29.0",
        "loop": "loop",
        "huge": "#" * 70000,
    }
    write(config.root, {**files, "utf16": "0.28.0".encode("utf-16")})

    with pytest.raises(CompatError, match=message):
        parse_pin(text, config)


@given(st.text() | st.text("git+:/@.~0a-"))
def test_any_text_is_a_pin_or_our_error(text):
    try:
        assert str(parse_pin(text, Config(ROOT / "tests/lanes")))
    except CompatError as error:
        assert str(error)  # noqa: PT017


def test_a_branch_or_tag_settles_on_its_commit(tmp_path):
    first = commit(tmp_path)
    git(tmp_path, "tag", "--annotate", "-m", "release", "v1")
    second = commit(tmp_path)
    git(tmp_path, "branch", "old/main", first)

    def settled(name):
        return settle(Revision(tmp_path.as_uri(), name)).revision

    assert [settled(name) for name in ("main", "v1", "HEAD")] == [second, first, second]
    with pytest.raises(CompatError, match="names no commit"):
        settled("nope")


def test_configuration_as_windows_saves_it(tmp_path, monkeypatch):
    text = '[tool.vllm-compat]\ndependencies-as-of = 2027-01-01\nlanes.rocm-main = "0.36.0"\n'
    write(tmp_path, {"pyproject.toml": ("\ufeff" + text).replace("\n", "\r\n").encode()})

    config = load_config(tmp_path / "pyproject.toml")

    assert config.dependencies_as_of == datetime.date(2027, 1, 1)
    assert config.pin_text("rocm-main") == "0.36.0"
    monkeypatch.setenv("VLLM_COMPAT_PIN_ROCM_MAIN", SHA)
    assert config.pin_text("rocm-main") == SHA


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('lane.main = "0.36.0"', "no setting 'lane'. Did you mean 'lanes'"),
        ("lanes.main = 0.36", "lane main's pin in quotes"),
        ('lanes."../x" = "0.36.0"', "use letters"),
        ('dependencies-as-of = "soon"', "a date such as"),
        ("lanes = [", "not valid TOML"),
    ],
)
def test_bad_configuration(tmp_path, line, message):
    write(tmp_path, {"pyproject.toml": f"[tool.vllm-compat]\n{line}\n"})

    with pytest.raises(CompatError, match=message):
        load_config(tmp_path / "pyproject.toml")

"""What holds for each command alike."""

import os
import re
import subprocess
import sys

import pytest

from tests.trees import ROOT, git, run, write
from tests.workspace import CLONE, COMMANDS, CONFIGURATION, arguments, assert_usual, lay_out

each_command = pytest.mark.parametrize("command", COMMANDS)
HOSTILE = "::error::a ##[error]b <img src=c> `d` *e* | \x1b[31m"


def imported_by(*args):
    done = run("-S", "-X", "importtime", *args)
    assert done.returncode == 0, done.stderr
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.fixture(scope="module")
def heavy():
    # On Python 3.14, argparse itself loads dataclasses and inspect, even with colour off.
    plain = "import argparse; p = argparse.ArgumentParser(); p.color = False; p.print_help()"
    modules = {"dataclasses", "inspect", "json", "packaging", "pathlib", "subprocess"}
    return modules - imported_by("-c", plain)


@pytest.mark.parametrize("command", ["", "info", "pin set", *COMMANDS])
def test_help_loads_nothing_heavy(command, heavy):
    loaded = imported_by("-m", "vllm_compat", *command.split(), "--help")

    assert "argparse" in loaded
    assert not loaded & heavy


@each_command
def test_a_configuration_as_windows_saves_it_and_under_another_name(cli, tmp_path, command):
    (lay_out(tmp_path) / "pyproject.toml").unlink()
    saved = CONFIGURATION.replace("\n", "\r\n").replace(" = ", "\t=\t").encode("utf-8-sig")
    write(tmp_path, {"mes réglages.toml": saved})

    assert_usual(command, *cli(*arguments(command), "--config", "mes réglages.toml"))


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("paths", "path", "Did you mean 'paths'?"),
        ("vllm-compat.check", "vllm_compat.check", "Did you mean [tool.vllm-compat]?"),
        ("tool.", "", "Did you mean [tool.vllm-compat]?"),
        ('"new"', r'"new\u0000"', "null character in to"),
        ('"new"', "[" * 5000 + "]" * 5000, "nest"),
        ('"new"', '"new" #' + "x" * (16 << 20), "over the limit of 16 MiB"),
    ],
    ids=range(6),
)
def test_a_bad_configuration_stops_them_all(cli, tmp_path, right, wrong, cause):
    write(lay_out(tmp_path), {"pyproject.toml": CONFIGURATION.replace(right, wrong)})

    for command in COMMANDS:
        status, out, err = cli(*arguments(command))
        assert (status, out, err.count("\n")) == (2, "", 1)
        assert cause in err


@each_command
def test_names_and_subjects_stay_text(cli, tmp_path, command):
    lay_out(tmp_path, f"x\n{HOSTILE}", HOSTILE)

    for form in ("text", "markdown", "json", "github"):
        status, out, err = cli(*arguments(command), "--format", form)
        assert (status, err, "\x1b" in out) == (COMMANDS[command][1], "", False)
        if form == "github":
            assert not re.search(r"(?m)^\s*::error::a|^(?!::).*##\[", out)
        else:
            assert not re.search(r"(?m)^\s*::|##\[", out)
        if form == "markdown":
            assert "<img" not in re.sub(r"(?s)(`+)(?!`).*?(?<!`)\1(?!`)", "", out)


def test_json_keeps_such_a_subject(cli, tmp_path):
    lay_out(tmp_path, subject=HOSTILE)

    assert cli(*arguments("contains"), "--format=json").json["subject"] == f"{HOSTILE} (#2)"


@pytest.mark.parametrize("name", ["a b é", f"x\n{HOSTILE}", 'x"\\'])
@pytest.mark.parametrize("command", ["prune", "pin"])
def test_a_diff_applies_whatever_the_files_name(cli, tmp_path, command, name):
    write(lay_out(tmp_path, name), {"change.diff": cli(*arguments(command)).out.encode()})

    git(tmp_path, "apply", "change.diff")

    assert "--- " not in cli(*arguments(command)).out


@pytest.mark.parametrize(
    "args",
    [
        ("check", "--to=--output=written"),
        ("steps", "--from=--all", "--to=--output=written"),
        ("audit", "--", "--output=written"),
        ("batches", "--", "--output=written"),
        ("batches", "main", "--fork=--output=written"),
        ("contains", "--", "--output=written", "main"),
        ("contains", "--", "2", "--output=written"),
    ],
)
def test_a_ref_is_no_option_of_git(cli, tmp_path, args):
    lay_out(tmp_path)

    status, _, err = cli(args[0], *CLONE, *args[1:])

    assert (status, err.count("\n")) == (2, 1)
    assert not list(tmp_path.rglob("written*"))


@each_command
def test_in_a_hook_of_another_repository(cli, tmp_path, monkeypatch, command):
    git(lay_out(tmp_path), "init", "--quiet")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")

    assert_usual(command, *cli(*arguments(command)))


@each_command
def test_output_that_takes_only_ascii(tmp_path, command):
    env = {"PYTHONIOENCODING": "ascii", "VLLM_COMPAT_CACHE": str(tmp_path / "cache")}
    lay_out(tmp_path, "é", "é")

    done = run("-m", "vllm_compat", *arguments(command), cwd=tmp_path, **env)

    assert_usual(command, done.returncode, done.stdout, done.stderr)


@each_command
def test_settings_that_change_what_git_prints(cli, tmp_path, monkeypatch, command):
    lay_out(tmp_path)
    usual = cli(*arguments(command))
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'i18n.logOutputEncoding=UTF-16'")
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    monkeypatch.setenv("GIT_ICASE_PATHSPECS", "1")

    assert_usual(command, *usual)
    assert cli(*arguments(command)) == usual


@pytest.mark.parametrize("closing", [">&-", "2>&-"])
def test_a_closed_stream_changes_no_status(tmp_path, closing):
    command = ["sh", "-c", f'"$0" -m vllm_compat check {closing}', sys.executable]
    env = os.environ | {"PYTHONPATH": str(ROOT)}

    done = subprocess.run(command, cwd=lay_out(tmp_path), env=env, capture_output=True)

    assert (done.returncode, done.stderr) == (1, b"")


def test_a_reader_that_has_left_changes_no_status(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    env = os.environ | {"PYTHONPATH": str(ROOT), "VLLM_COMPAT_CACHE": str(tmp_path / "cache")}
    command = [sys.executable, "-m", "vllm_compat", "check"]

    with open(writer, "wb") as pipe:
        done = subprocess.run(
            command, cwd=lay_out(tmp_path), env=env, stdout=pipe, stderr=subprocess.PIPE
        )

    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("audit", "--index-url=https://user:hunter2@host.invalid"), "unrecognized"),
        (("check", "--from", ""), "--from: is empty"),
    ],
)
def test_bad_arguments(cli, capsys, args, cause):
    with pytest.raises(SystemExit, match="2"):
        cli(*args)

    message = capsys.readouterr().err
    assert (cause in message, "hunter2" in message) == (True, False)

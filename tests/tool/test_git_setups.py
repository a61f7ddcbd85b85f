"""Old versions of git, and its guard against bare repositories."""

import os
import shlex
import shutil

import pytest

from tests.trees import git, write
from tests.workspace import CLONE, lay_out

RANGE = ("--from=v0.28.0", "--to=main")
# Each with the oldest git that it takes.
COMMANDS = {
    ("check", *RANGE): "2.33",
    ("steps", *RANGE): "2.33",
    ("contains", "2", "fork", "release"): "2.33",
    ("pin", "show"): "2.33",
    ("audit", "fork"): "2.38",
    ("batches", "main", "--fork=fork^"): "2.38",
}
each_command = pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])


@pytest.fixture
def git_that_says(tmp_path, monkeypatch):
    real, path = shlex.quote(shutil.which("git")), os.environ["PATH"]

    def install(version):
        folder = tmp_path / "bin" / version
        script = f"""\
            #!/bin/sh
            if [ "$3" != version ]; then exec {real} "$@"; fi
            echo asked >> "$0.log"
            echo "git version {version}"
        """
        (write(folder, {"git": script}) / "git").chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{path}")
        return folder / "git.log"

    return install


@each_command
def test_the_version_is_asked_once_and_an_old_one_refused(cli, tmp_path, git_that_says, command):
    lay_out(tmp_path)
    oldest = COMMANDS[command]

    git_that_says("2.9.5")
    status, out, err = cli(*command, *CLONE)
    assert (status, out) == (2, "")
    assert err.endswith(f"needs git {oldest} or later, found git version 2.9.5.\n")

    log = git_that_says(f"{oldest}.0 (Apple Git-146)")
    assert cli(*command, *CLONE).err == ""
    assert log.read_text() == "asked\n"


def test_a_command_without_a_clone_needs_no_git(cli, tmp_path, monkeypatch):
    lay_out(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))

    assert (cli("check").status, cli("pin", "show").status) == (1, 0)
    assert "Cannot run git" in cli("pin", "show", *CLONE).err


@pytest.fixture
def explicit(tmp_path, monkeypatch):
    git(lay_out(tmp_path), "clone", "--quiet", "--bare", CLONE[1], "vllm.git")
    write(tmp_path, {"gitconfig": "[safe]\nbareRepository = explicit\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))


@each_command
@pytest.mark.usefixtures("explicit")
def test_a_bare_repository_that_is_named_is_read(cli, command):
    usual = cli(*command, *CLONE)

    assert usual.err == ""
    assert cli(*command, "--repo=vllm.git") == usual


@pytest.mark.parametrize("command", [("contains", "2", "main"), ("audit",), ("batches", "main")])
@pytest.mark.usefixtures("explicit")
def test_one_that_is_only_the_current_folder_stays_refused(cli, tmp_path, monkeypatch, command):
    if git(tmp_path, "version") < "git version 2.38":
        pytest.skip("this git has no such setting")
    monkeypatch.chdir(tmp_path / "vllm.git")

    assert "cannot use bare repository" in cli(*command).err
    assert cli(*command, "--repo=.").err == ""

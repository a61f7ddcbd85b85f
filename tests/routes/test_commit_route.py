"""The example plugin's own lanes, on real vLLM built from a commit of a local repository."""

import os
import shutil
import subprocess
import sys
import tarfile

from tests.trees import ROOT, commit, git, write
from vllm_compat._project.config import load_config
from vllm_compat._project.index import fetch_release
from vllm_compat._project.index_settings import index_settings

UNUSED = ("docs", "tests", "csrc", "benchmarks", "examples", "vllm.egg-info", "PKG-INFO")
SUITE = """
import pytest
from vllm_compat import *
from vllm_example_plugin.scheduler import ShortestFirstScheduler

def test_it():
    assert {pinned!r}.startswith(installed_vllm().commit)
    assert installed_vllm().kind == "main"
    assert not vllm_version_is({release!r})
    assert vllm_version_at_least({release!r})
    with pytest.raises(CompatError):
        vllm_version_at_least("1.0.0")
    assert vllm_has("vllm.in_the_pinned_commit")
    assert not vllm_has("vllm.in_a_later_commit")
"""


def test_a_lane_pinned_to_a_commit(tmp_path):
    release = load_config(ROOT / "pyproject.toml").lanes["release"]
    with tarfile.open(fetch_release(release, index_settings(ROOT)).path) as archive:
        needed = (m for m in archive if m.name.partition("/")[2].split("/")[0] not in UNUSED)
        archive.extractall(tmp_path, needed, filter="data")
    upstream = tmp_path / f"vllm-{release}"
    (upstream / "vllm/_version.py").unlink()
    commit(upstream, {".gitignore": "vllm/_version.py\nbuild\n*.egg-info\n"})
    git(upstream, "tag", f"v{release}")
    pinned = commit(upstream, {"vllm/in_the_pinned_commit.py": ""})
    commit(upstream, {"vllm/in_a_later_commit.py": ""})
    plugin = shutil.copytree(ROOT / "examples", tmp_path / "plugin")
    write(plugin, {"tests/test_it.py": SUITE.format(pinned=pinned, release=release)})

    done = subprocess.run(
        [sys.executable, "-m", "nox", "-s", "main"],
        cwd=plugin,
        env={**os.environ, "VLLM_COMPAT_PIN_MAIN": f"git+{upstream.as_uri()}@{pinned}"},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert "2 passed" in done.stdout
    shutil.rmtree(plugin / ".nox")

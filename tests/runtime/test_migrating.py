"""The differences from a home-made guard that docs/migrating.md lists."""

import pytest

import vllm_compat
from tests.trees import run, vllm_files, write

SCRIPT = """
import os, vllm_compat
from packaging.version import Version

def home_made(target):
    found = os.environ.get("VLLM_VERSION")
    if found is None:
        from vllm import __version__ as found
    return Version(found) == Version(target)

for guard in (home_made, vllm_compat.vllm_version_is):
    try:
        print(guard({!r}))
    except Exception:
        print("raises")
"""


def answers(tmp_path, version, target="0.28.0", **env):
    if version:
        package = {"vllm/__init__.py": "from ._version import __version__"}
        write(tmp_path, vllm_files(version) | package)
    else:
        # This hides a real vLLM, if one is installed.
        write(tmp_path, {"sitecustomize.py": "import sys\nsys.modules['vllm'] = None"})
    return run("-c", SCRIPT.format(target), path=[tmp_path], **env).stdout.split()


@pytest.mark.parametrize(
    "version",
    [
        *("0.28.0+empty", "0.28.0.post1", "0.28.0rc1"),
        *("0.28.1.dev0+g2cf0a6915.d20260901", "0.1.dev1+g2cf0a6915"),
    ],
)
def test_a_build_of_the_release(tmp_path, version):
    assert answers(tmp_path, version) == ["False", "True"]


@pytest.mark.parametrize(
    ("version", "override", "expected"),
    [
        ("0.28.0", "0.29.0", ["False", "True"]),
        ("0.28.0", "", ["raises", "True"]),
        (None, "0.28.0", ["True", "raises"]),
    ],
)
def test_the_override(tmp_path, version, override, expected):
    assert answers(tmp_path, version, VLLM_VERSION=override) == expected


@pytest.mark.parametrize(("target", "expected"), [("0.28", "False"), ("0.28.*", "True")])
def test_a_prefix(tmp_path, target, expected):
    assert answers(tmp_path, "0.28.1", target)[1] == expected


def test_ours_is_no_cached_function():
    assert not {"cache_clear", "__wrapped__"} & set(dir(vllm_compat.vllm_version_is))

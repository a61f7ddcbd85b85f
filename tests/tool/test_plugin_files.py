"""Which files count as the plugin's, for every command that reads one."""

import pytest

from tests.trees import write
from vllm_compat import CompatError
from vllm_compat.tool.sources.plugin_files import find_plugin_files


@pytest.fixture
def checked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def find(files, exclude=(), root=tmp_path):
        write(tmp_path, {"pyproject.toml": "", **files})
        found = find_plugin_files(["."], exclude, root).files
        return [file.path for file in found if file.is_checked]

    return find


@pytest.mark.parametrize(
    "pattern",
    ["pk/x", "./pk/x", "./pk/x/", "pk//x", "pk/./x/*", "**/x", "**/pk/**/x/**", "{root}/pk/x"],
)
def test_each_spelling_of_a_folder_excludes_it(checked, tmp_path, pattern):
    files = {"pk/x/a.py": "", "pk/xy/a.py": ""}

    assert checked(files, [pattern.format(root=tmp_path), ""]) == ["pk/xy/a.py"]


def test_patterns_hold_where_a_link_leads_to_the_root(checked, tmp_path):
    (tmp_path / ".link").symlink_to(tmp_path)

    assert checked({"x/a.py": "", "b.py": ""}, ["x"], tmp_path / ".link") == ["b.py"]


@pytest.mark.parametrize("pattern", ["pk", ".", "./", "*", "**/*.py"])
def test_excluding_everything_is_refused(checked, pattern):
    with pytest.raises(CompatError, match="`exclude` covers every Python file"):
        checked({"pk/a.py": ""}, [pattern])


@pytest.mark.parametrize(
    "others",
    [
        {"pk/__init__.py": ""},
        {"pk/dist/__init__.py": ""},
        {"pk/a.py": "from .dist import comm"},
        {"pk/a.py": "def f():\n    from . import (\n        b,\n        dist,\n    )"},
        {"main.py": b"\xef\xbb\xbfimport pk.dist.comm"},
        {"pk/__init__.py": "from pk import dist", "pk/CMakeLists.txt": ""},
    ],
)
def test_a_subpackage_may_be_called_dist(checked, others):
    assert "pk/dist/comm.py" in checked({"pk/dist/comm.py": "", **others})


def test_what_a_build_made_is_left_out(checked):
    files = {
        "setup.py": "from setuptools.command.build import build\nimport torch.distributed as dist",
        "pk/__init__.py": "# import build\n",
        "pk/ops/CMakeLists.txt": "",
        "pk/ops/build/made.py": "",
        "build/lib/pk/__init__.py": "",
        "dist/a.py": "",
    }

    assert checked(files) == ["pk/__init__.py", "setup.py"]

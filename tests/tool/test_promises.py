"""The limits and exceptions that the pages on check, its rules and steps state."""

import pytest

from tests.trees import commit, git, vllm_files, write

from .scenarios import BOTH, assert_scenario, lay_out

VLLM = """
== vllm/a.py
-def gone(): ...
class Base:
-    lost: int
    def run(self):
-        return one(two, three, four, five)
+        return one(two, three, four, five, added=True)
def one(*args, added=False): ...
== vllm/legacy.py
-X = 1
"""
NAMES = [f"'{name}'" for name in ("lost", *(f"n{n}" for n in range(8)))]
SCENARIOS = {
    "a list of up to eight names": f"""
def f(base: a.Base):
    for name in [{", ".join(NAMES[:8])}]:
        getattr(base, name)  #> break member-gone lost
def g(base: a.Base):
    for name in [{", ".join(NAMES)}]:
        getattr(base, name)
""",
    "a copy has half of the names": """
class Copy(a.Base):
    def run(self):
        return a.one(two, three)  #> silent copied-body added
class Own(a.Base):
    def run(self):  #> review copied-body The body
        return a.one()
""",
    "what follows a refusal is not checked": """
assert vllm_version_is("0.28.0")  #> break failed-guard what follows it is not checked
a.gone()
""",
    "a broad except": """
try:
    a.gone()  #> silent member-gone A broad `except`
except Exception:
    pass
""",
    "find_spec": """
import importlib.util
if importlib.util.find_spec("vllm.legacy"):
    a.gone()
else:
    a.Base().lost  #> break member-gone lost
""",
    "positional parts of a pattern": """
match x:
    case a.Base(first, second): ...
""",
    "a helper that calls itself": """
def describe(value, path=""):
    if hasattr(value, "items"):
        return describe(value, path + ".")
    return path
if describe(x, "x"):
    a.gone()  #> break member-gone gone
""",
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_rules(cli, tmp_path, name):
    head = "== plugin/a.py\nfrom vllm import a\nfrom vllm_compat import vllm_version_is"

    assert_scenario(cli, tmp_path, VLLM + head + SCENARIOS[name])


def test_folders_that_are_not_searched(cli, tmp_path):
    lay_out(tmp_path, VLLM)
    folders = (".hidden", "env", "conda", "vllm", "node_modules", "own")
    marks = ("env/pyvenv.cfg", "conda/conda-meta/x", "vllm/envs.py", "vllm/sampling_params.py")
    write(tmp_path / "plugin", {f"{name}/b.py": "from vllm.a import gone" for name in folders})
    write(tmp_path / "plugin", dict.fromkeys(marks, ""))

    sites = cli("check", "plugin", *BOTH, "--format=json").sites

    assert sites == [("plugin/own/b.py", 1, "import-gone")]


def test_a_function_that_prune_leaves_is_reported(cli, tmp_path):
    plugin = """== plugin/a.py
from vllm import a
from vllm_compat import vllm_version_is
from vllm_compat.adapters import rope
def for_the_old():
    a.gone()
def f(config):
    if vllm_version_is("0.28.0"):
        for_the_old()
    return rope.uses_xdrope(config)
"""
    lay_out(tmp_path, VLLM + plugin)
    assert cli("check", "plugin", *BOTH).status == 0

    assert cli("prune", "plugin", "--oldest", "0.29.0").status == 0

    assert "return rope.uses_xdrope(config)" in (tmp_path / "plugin/a.py").read_text()
    assert [rule for _, _, rule in cli("check", "plugin", *BOTH, "--format=json").sites] == [
        "member-gone"
    ]


@pytest.fixture
def steps(cli, tmp_path):
    def run(before, after, plugin, *args):
        first = commit(tmp_path / "clone", {**vllm_files(), "vllm/a.py": before})
        commit(tmp_path / "clone", {"vllm/a.py": after})
        write(tmp_path, {"plugin.py": plugin, "clone/vllm/a.py": "not committed"})
        range_ = args or ("--from", first, "--to", "main")
        result = cli("steps", "plugin.py", "--repo", "clone", *range_, "--format=json")
        assert git(tmp_path / "clone", "status", "--short") == "M vllm/a.py"
        return [finding["line"] for step in result.json["steps"] for finding in step["findings"]]

    return run


def test_steps_takes_comments_and_no_baseline(cli, steps, tmp_path):
    plugin = "from vllm.a import gone  # vllm-compat: ignore\nfrom vllm.a import gone\n"
    lay_out(tmp_path, f"{VLLM}== plugin.py\n{plugin}")
    write(tmp_path, {"pyproject.toml": '[tool.vllm-compat.check]\nbaseline = "b.json"'})
    assert cli("check", "plugin.py", *BOTH, "--update-baseline").status == 0

    assert steps("def gone(): ...", "", plugin) == [2]


def test_a_range_without_commits_has_no_steps(steps):
    assert steps("", "", "import vllm", "--from", "main", "--to", "main") == []


@pytest.mark.parametrize(("length", "lines"), [(54, []), (55, [3])])
def test_the_shortest_copied_line(steps, length, lines):
    line = "total = first + ".ljust(length + 4, "x")
    before, after = (f"def f():\n    {text}\n" for text in (line, "pass"))

    assert steps(before, after, f"import vllm.a\ndef own():\n    {line}\n") == lines

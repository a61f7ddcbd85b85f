"""What `prune` must leave, each beside the near miss that it must still remove."""

import os
import shutil
import sys
import textwrap

import pytest

from tests.index_server import sdist
from tests.trees import ROOT, commit, run, vllm_files, write
from vllm_compat.tool.commands.prune.text import Text

OLD = 'vllm_version_is("0.27.0")'
OURS = "from vllm_compat import vllm_version_is\n"
ASCEND = """
    import functools
    import torch
    from packaging.version import InvalidVersion, Version
    import pk.envs as envs

    @functools.cache
    @torch._dynamo.disable
    def vllm_version_is(target: str):
        '''Whether it is.'''
        if envs.VLLM_VERSION is not None:
            found = envs.VLLM_VERSION
        else:
            import vllm
            found = vllm.__version__
        try:
            {}
        except InvalidVersion:
            raise ValueError(f"Invalid {{found}}")
"""
UNTAGGED = """found = found.split("+")[0]
            parsed = Version(found)
            if parsed == Version(target):
                return True
            if parsed.release[:2] == (0, 1) and parsed.dev is not None:
                return guess(target)
            return False"""


def spelled(text):
    return textwrap.dedent(text).replace("OLD", OLD)


def home_made(body, head=""):
    imports = "import os, vllm\nfrom packaging.version import Version\n"
    return f"{imports}{head}def vllm_version_is(v):\n    {body}\n"


@pytest.fixture
def prune(cli, tmp_path):
    """Gives the first file's new text, and all that is said about what was left."""

    def prune(files, *paths):
        files = {"a.py": files} if isinstance(files, str) else files
        write(tmp_path, {name: spelled(text) for name, text in files.items()})
        result = cli("prune", *(paths or ["."]), "--oldest", "0.28.0", "--format=json")
        assert (result.status, result.err) == (0, "")
        messages = " ".join(note["message"] for note in result.json["left"])
        return (tmp_path / next(iter(files))).read_text(), messages

    return prune


@pytest.mark.parametrize(
    "user",
    [
        {"pk/user.py": "from . import dedent"},
        {"pk/deep/user.py": "from .. import (\n  dedent as d)"},
        {"pk/user.py": "from . import *"},
        {"tests/test_it.py": "import pk as p\np.dedent"},
        {"tests/test_it.py": "import pk\ngetattr(pk, 'dedent')"},
        {"tests/test_it.py": "M = 'pk'\npatch(f'{M}.dedent')"},
        {"tests/test_it.py": "import pk\npatch.multiple(pk, dedent=1)"},
        {"tests/test_it.py": "import_module('pk').dedent"},
        {"tests/test_it.py": "from pk import dedent, ("},
        {"tests/test_it.py": "from h import m\nm.dedent", "tests/h.py": "import pk as m"},
        {"pyproject.toml": "[project.scripts]\nx = 'pk:dedent'"},
    ],
)
def test_an_import_that_the_project_takes_stays(prune, user):
    source = "from textwrap import dedent\nif OLD:\n    dedent()\n"

    text, left = prune({"pk/__init__.py": source, "pyproject.toml": "", **user}, "pk")

    assert text == "from textwrap import dedent\n"
    assert f"{next(iter(user))} may take it" in left


def test_the_same_name_in_another_module_keeps_nothing(prune):
    user = "from pk import a, b\npatch.object(b, 'dedent')\nb.dedent\npatch('pk.b.dedent')"
    source = "from textwrap import dedent\nif OLD:\n    dedent()\n"

    assert prune({"pk/a.py": source, "pk/b.py": "", "pk/__init__.py": "", "t.py": user}) == ("", "")


def test_a_package_keeps_what_it_offers(prune, tmp_path):
    source = OURS + "from .worker import Worker\nif OLD:\n    Worker.legacy = True\n"
    files = {"pk/__init__.py": source, "pk/worker.py": "class Worker: ..."}

    text, left = prune(files)

    assert (text, "may offer it" in left) == ("from .worker import Worker\n", True)


MODULES = {
    "pk/__init__.py": "",
    "pk/plain.py": "import os\nfrom dataclasses import dataclass\n@dataclass\nclass X: ...",
    "pk/patches.py": "import vllm\nclass X: ...\nvllm.X = X",
    "pk/registered.py": "from pk.registry import register\n@register\nclass X: ...",
    "pk/registry.py": "ALL = []\ndef register(x):\n    ALL.append(x)\n    return x",
    "pk/indirect.py": "from .patches import X",
    "pk/child.py": "from .plain import X as Base\nclass X(Base): ...",
    "pk/active/__init__.py": "print()",
    "pk/active/plain.py": "X = 1",
    "pk/asserts.py": "import sys\nassert sys.flags\nX = 1",
    "pk/cycle.py": "X = 1\nfrom .cycle_too import Y",
    "pk/cycle_too.py": "from .cycle import X\nY = 1",
    "tests/stubs/torch_npu.py": "",
    "pk/relied_on.py": "X = 1",
    "pk/user.py": "import pk, logging\npk.relied_on.X, logging.handlers",
}


@pytest.mark.parametrize(
    "line",
    [
        "import torch_npu as X",
        "from vllm.ops import X",
        *(f"from pk.{name} import X" for name in ("patches", "registered", "indirect", "child")),
        "from .active.plain import X",
        *(f"from .{name} import X" for name in ("relied_on", "asserts", "cycle")),
        "from pk import plain, patches as X",
        "from vllm import LLM, envs as X",
        "import logging.handlers as X",
        "import readline as X",
    ],
)
def test_an_import_that_may_have_an_effect_stays(prune, line):
    text, left = prune({"pk/a.py": f"{line}\nif OLD:\n    X.old\n", **MODULES})

    assert (text, "may have an effect" in left) == (f"{line}\n", True)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from pk.plain import X\n", ""),
        ("from .plain import X\n", ""),
        ("from vllm.ops import X, Y\n", "from vllm.ops import Y\n"),
        ("import vllm.ops\nfrom vllm.ops import X\n", "import vllm.ops\n"),
        ("import os as X  # noqa: E402\n", ""),
        ("import typing\nif typing.TYPE_CHECKING:\n    from vllm import X\n", ""),
    ],
)
def test_an_import_that_has_none_goes(prune, before, after):
    assert prune({"pk/a.py": f"{before}if OLD:\n    X.old\n", **MODULES}) == (after, "")


def test_an_import_for_a_quoted_annotation_goes(prune):
    assert prune("from decimal import Decimal\nif OLD:\n    x: 'list[Decimal]'\n") == ("", "")


@pytest.mark.parametrize(
    ("name", "imported"), [("conftest", "X"), ("a", "TestX"), ("test_a", "Case")]
)
def test_an_import_that_pytest_may_collect_stays(prune, name, imported):
    line = f"from b import Other, {imported}\n"
    files = {f"{name}.py": f"{line}if OLD:\n    {imported}\n", "b.py": "class Case(Base): ..."}

    text, left = prune(files)

    assert (text, "pytest may collect" in left) == (line, True)


@pytest.mark.parametrize(
    ("head", "stays"),
    [
        ("import torch\nDEVICE = torch.device('cpu')\n", False),
        ("import torch_npu\n", True),
        ("vllm.patched = True\n", True),
        ("def patch():\n    vllm.patched = True\nDONE = patch()\n", True),
    ],
)
def test_the_import_of_a_guard_whose_module_does_more(prune, head, stays):
    line, guard = "from b import vllm_version_is\n", home_made("return vllm.__version__ == v", head)

    assert prune({"a.py": f"{line}if OLD: a()\n", "b.py": guard})[0] == (line if stays else "")


def test_a_guard_that_a_test_patches_stays_imported(prune):
    test = "patch('a.vllm_version_is', return_value=True)"

    text, left = prune({"a.py": f"{OURS}if OLD: a()\n", "test_a.py": test})

    assert (text, "test_a.py may take it" in left) == (OURS, True)


def test_a_file_that_cannot_be_read_may_take_any_import(prune, tmp_path):
    os.truncate(write(tmp_path, {"huge.py": ""}) / "huge.py", 17 << 20)

    text, left = prune({"a.py": "import os\nif OLD: os.a\n"}, "a.py")

    assert (text, "huge.py may take it" in left) == ("import os\n", True)


def test_a_comment_between_imported_names_stays(prune):
    source = "from os import (a, b,  # one\n  c,  # two\n  d)\nif OLD: b, d\n"

    assert prune(source)[0] == "from os import (a,   # one\n  c,  # two\n  )\n"


def test_an_import_in_a_class_stays(prune):
    head = "class A:\n    import os\n"

    assert prune(f"{head}    if OLD: os.a\n")[0] == head


def test_imports_that_share_a_name_stay(prune):
    imports = "import torch_npu  # noqa: E402, F401\nimport my.ops.register\nimport my.old\n"

    assert prune(f"{OURS}{imports}if OLD:\n    torch_npu.old(my.old)\n")[0] == imports


@pytest.mark.parametrize(
    "kept",
    [
        *(
            f"import os  # {mark}\n"
            for mark in (
                *("noqa", "NOQA:F401", "noqa: E402,F401", "noqa F401", "type: ignore # noqa"),
                *("pylint: disable=unused-import", "pyright: ignore[reportUnusedImport]"),
            )
        ),
        "# ruff: noqa: F401\nimport os\n",
        "# flake8: noqa\nimport os\n",
        "import os as os\n",
        "import os; x = 1\n",
        "import os\n__all__ = ['os']\n",
        "import os\n__all__ = names()\n",
        "import os\nglobals()[name]\n",
        "import os\neval(text)\n",
        "import os\ndel os\n",
        "import os\ndef f():\n    '''>>> os.sep'''\n",
        "import os\nx = f()  # type: os.PathLike\n",
        "import os\ndef test_it(os): ...\n",
        "import os\nclass A:\n    os = os\n",
        "import os\nx = f'{os}'\n",
        "try:\n    import os\nexcept ImportError:\n    pass\n",
        "with suppress(ImportError):\n    import os\n",
    ],
)
def test_other_imports_that_stay(prune, kept):
    assert prune(f"{kept}if OLD:\n    os.old\n")[0] == kept


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")
def test_a_lazy_import_loads_nothing(prune):
    source = "lazy import torch_npu, device\nimport device as d\nif OLD:\n    torch_npu.a, d.a\n"

    assert prune(source)[0] == "lazy import device\nimport device as d\n"


@pytest.mark.parametrize(
    "definition",
    [
        OURS,
        "from vllm_compat import *\n",
        ASCEND.format("return Version(found) == Version(target)"),
        ASCEND.format("return Version(Version(found).public) == Version(target)"),
        ASCEND.format(UNTAGGED),
        home_made("return v == vllm.__version__.partition('+')[0]"),
        home_made("return Version(os.getenv('VLLM_VERSION') or vllm.__version__) == Version(v)"),
        home_made("return V.release == Version(v).release", "V = Version(vllm.__version__)\n"),
    ],
)
def test_a_guard_whose_source_shows_its_meaning(prune, definition):
    source = "from .utils import vllm_version_is\nif OLD:\n    a()\nelse:\n    b()\n"

    assert prune({"pk/a.py": source, "pk/utils.py": definition}) == ("b()\n", "")


@pytest.mark.parametrize(
    "definition",
    [
        home_made("return vllm.__version__.startswith(v)"),
        home_made("return v in vllm.__version__"),
        home_made("return Version(vllm.__version__) >= Version(v)"),
        home_made("return Version(vllm.__version__).release[:1] == Version(v).release[:1]"),
        home_made("return torch.__version__ == v"),
        home_made("return vllm.__version__ == v or os.getenv('LEGACY')"),
        home_made("return os.getenv('VLLM_VERSION', '0.27.0') == v"),
        home_made("v = ALIASES.get(v, v)\n    return vllm.__version__ == v"),
        home_made("if vllm.__version__ == v:\n        return True"),
        home_made("if vllm.__version__ == v:\n        return False\n    return True"),
        home_made("patch_vllm()\n    return vllm.__version__ == v"),
        home_made("return vllm.__version__ == v", "@negated\n"),
        home_made("return vllm.__version__ == v") + "vllm_version_is = other\n",
        ASCEND.format(UNTAGGED.replace("(0, 1)", "(0, 28)")),
        "from elsewhere import vllm_version_is\n",
        OURS + "from elsewhere import *\n",
        f"try:\n    {OURS}except ImportError:\n    vllm_version_is = lambda v: True\n",
    ],
)
@pytest.mark.parametrize("is_apart", [False, True])
def test_any_other_guard_stays(prune, definition, is_apart):
    head = "from utils import vllm_version_is\n" if is_apart else textwrap.dedent(definition)
    source = f"{head}if OLD:\n    a()\n"

    text, left = prune({"a.py": source, "utils.py": definition})

    assert (text, OLD.replace('"', "'") in left) == (spelled(source), True)


def test_a_guard_is_found_in_the_rest_of_the_project(prune):
    files = {
        "tests/test_it.py": "from pk import utils\nx = utils.OLD\n",
        "src/pk/__init__.py": "",
        "src/pk/utils.py": home_made("return vllm.__version__ == v") + "y = OLD\n",
        "pyproject.toml": "",
    }

    assert prune(files, "tests")[0].endswith("x = False\n")


def test_a_vendored_guard_is_ours(prune, tmp_path):
    left_out = shutil.ignore_patterns("testing", "tool", "__main__.py", "__pycache__")
    shutil.copytree(ROOT / "vllm_compat", tmp_path / "pk/_compat", ignore=left_out)
    source = "from ._compat import vllm_version_at_least\nx = vllm_version_at_least('0.28.0')\n"

    assert prune({"pk/a.py": source, "pk/__init__.py": ""})[0].endswith("x = True\n")


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def f(vllm_version_is):\n    return OLD\n", "not a plain test"),
        ("def f(self):\n    return self.OLD\n", "not in the project"),
        ("x = vllm_version_is('0.27.0', strict=False)\n", "not written out"),
        ("x = 1\ndef f():\n    if OLD:\n        x = 2\n    return x\n", "`x` would no longer"),
        ("def f():\n    if OLD:\n        import os\n    return lambda: os\n", "`os` would no"),
        ("def f():\n    if not OLD:\n        'text'\n", "docstring"),
        ("def f():\n    if OLD:\n        def g(a=(yield)): ...\n", "generator"),
        ("async def f():\n    return (await a if OLD else a for a in b)\n", "generator"),
        ("with (a, b) if not OLD else c:\n    pass\n", "change its meaning"),
        (
            home_made("return vllm.__version__ == v")
            + "with patch('vllm.__version__', '0.27.0'):\n    assert OLD\n",
            "fakes the version",
        ),
        (
            home_made("return Version(vllm.__version__).release == Version(v).release")
            + "x = vllm_version_is('0.28.0rc1')\n",
            "",
        ),
        ("if vllm.__version__ == '0.27.0':\n    a()\n", ""),
    ],
)
def test_code_that_stays(prune, source, reason):
    text, left = prune(source)

    assert (text, reason in left) == (spelled(source), True)


def test_one_guard_that_must_stay_does_not_hold_back_the_others(prune):
    stays = "def f():\n    if OLD:\n        x = 2\n    return x\n"
    pair = "def g():\n    if OLD:\n        y = 2\n    if OLD:\n        return y\n"

    assert prune(f"a = OLD\n{pair}{stays}")[0] == spelled(f"a = False\ndef g():\n    pass\n{stays}")


@pytest.mark.parametrize(
    "word", ["if f() and OLD", "if a.b and OLD", "if table[key] and OLD", "while OLD"]
)
def test_a_constant_that_is_left_in_a_condition_is_listed(prune, word):
    text, left = prune(f"{word}:\n    a()\n")

    assert (text, "became False" in left) == (f"{word.replace('OLD', 'False')}:\n    a()\n", True)


@pytest.mark.parametrize("word", ["global", "nonlocal"])
def test_a_dead_declaration_stays(prune, word):
    source = f"def f(x):\n  def g():\n    if OLD:\n      {word} x\n    x = 1\n"

    assert prune(source)[0] == source.replace("OLD", "False")


def test_a_helper_of_a_removed_branch_stays_and_is_listed(prune):
    helper = "def helper():\n    return Gone()\n"

    text, left = prune(f"if OLD:\n    from vllm import Gone\n{helper}if OLD:\n    helper()\n")

    assert (text, "defined `Gone`" in left) == (helper, True)


@pytest.mark.parametrize(
    ("source", "other"),
    [
        ("F = OLD\nif F: a()\n", "import a\na.F = True"),
        ("F = OLD\nif F: a()\n", "patch('a.F', True)"),
        ("F = OLD\nfrom b import *\nif F: a()\n", "F = True"),
        ("F = OLD\nglobals().update(settings)\nif F: a()\n", ""),
        ("F = OLD\ndef f():\n    global F\n    F = 1\nif F: a()\n", ""),
        ("F = OLD\ndef f(F):\n    if F: a()\n", ""),
        ("def f():\n    global F\n    F = OLD\nif F: a()\n", ""),
        ("if x:\n    F = OLD\nif F: a()\n", ""),
        ("def f():\n    F = OLD\n    return locals()\n", ""),
        ("class A:\n    F = OLD\n    if F: a()\n", ""),
    ],
)
def test_a_variable_that_may_hold_something_else(prune, source, other):
    assert prune({"a.py": source, "b.py": other})[0] == source.replace("OLD", "False")


@pytest.mark.parametrize(
    ("string", "python"),
    [
        ('f"{d["#"]}" + """one\n        two"""', (3, 12)),
        ('t"{d["#"]}" + """one\n        two"""', (3, 14)),
        ('f"{\n        d = }"', (3, 12)),
        ("f'''{d}\n        two'''", (3, 10)),
        ("'one\\\n        two'", (3, 10)),
    ],
)
def test_a_string_keeps_its_contents(prune, string, python):
    if sys.version_info < python:
        pytest.skip("this Python lacks the syntax")

    text, _ = prune(f"def f(d):\n    if not OLD:\n        return {string}\n")

    assert text == f"def f(d):\n    return {string}\n"


@pytest.mark.skipif(sys.version_info < (3, 14), reason="needs t-strings")
def test_a_guard_in_a_t_string_stays(prune):
    text, left = prune("x = t'{OLD}'\n")

    assert (text, "is always False" in left) == (spelled("x = t'{OLD}'\n"), True)


def test_a_faulty_edit_is_not_written(prune, monkeypatch):
    monkeypatch.setattr(Text, "_lines_in_strings", set())
    source = "if not OLD:\n    x = '''one\n    two'''\n"

    text, left = prune(source)

    assert (text, "change its meaning" in left) == (spelled(source), True)


def test_a_comment_does_not_become_a_coding_line(prune):
    source = "if OLD:\n    a()\n# coding: latin-1\nx = 'é'\n"

    assert prune(source)[0] == spelled(source)


SKIPPED = "    @pytest.mark.skipif(not OLD, reason='')\n    def test_x(self): ...\n"


@pytest.mark.parametrize(
    ("source", "other"),
    [
        (f"from b import B\nclass TestA(B):\n{SKIPPED}", "class B:\n  def test_x(self): ..."),
        (f"from b import B\nclass TestA(B):\n{SKIPPED}", "from vllm import C\nclass B(C): ..."),
        (f"from vllm import B\nclass TestA(B):\n{SKIPPED}", ""),
        (f"class Mixin:\n{SKIPPED}", "from a import Mixin\nclass TestB(Mixin, C): ..."),
        (f"from b import *\nif x:\n{SKIPPED}", "def test_x(): ..."),
        (f"if x:\n{SKIPPED}", "from a import test_x"),
        (f"if x:\n    @register\n{SKIPPED}", ""),
        (f"class TestA:\n{SKIPPED.replace('test_x', 'setup_method')}", ""),
    ],
)
def test_a_skipped_test_that_matters_stays(prune, source, other):
    source = f"import pytest\n{source}"

    text, left = prune({"a.py": source, "b.py": other})

    assert (text, "is always skipped" in left) == (source.replace("not OLD", "True"), True)


def test_a_skipped_test_that_overrides_nothing_goes(prune):
    head = "from b import B\nclass TestA(B):\n"
    base = "import unittest\nclass B(unittest.TestCase):\n    def test_y(self): ..."

    text, _ = prune({"a.py": f"import pytest\n{head}{SKIPPED}", "b.py": base})

    assert text == f"{head}    pass\n"


@pytest.mark.parametrize(
    "source",
    [
        "@pytest.mark.skipif(OLD, lacks_npu(), reason='')\ndef test_x(): ...\n",
        "from mine import skipif\n@skipif(OLD)\ndef test_x(): ...\n",
        "pytestmark = slow\npytestmark = pytest.mark.skipif(OLD, reason='')\n",
    ],
)
def test_a_mark_that_does_more_stays(prune, source):
    assert prune(source)[0] == source.replace("OLD", "False")


def test_exclude_with_a_leading_dot_and_through_a_link(prune, tmp_path):
    (tmp_path / "link.py").symlink_to("x/a.py")
    settings = "[tool.vllm-compat.check]\nexclude = ['./x']"

    text, _ = prune({"x/a.py": "a = OLD\n", "b.py": "b = OLD\n", "pyproject.toml": settings})

    assert (text, (tmp_path / "b.py").read_text()) == (spelled("a = OLD\n"), "b = False\n")


def test_a_pruned_package_still_imports(prune, tmp_path):
    source = OURS + "from .worker import Worker\nif OLD:\n    Worker.legacy = True\n"
    files = {"pk/worker.py": "class Worker: ...", "pk/user.py": "from . import Worker"}
    prune({"pk/__init__.py": source, **files}, "pk")

    assert run("-c", "import pk.user", path=[tmp_path]).returncode == 0


@pytest.mark.parametrize(
    ("oldest", "lanes", "cause"),
    [
        ("0.82.0", "release = '0.28.0'", "lane release"),
        ("0.30.0", "release = 'pin'", "lane release"),
        ("0.30.0", "lts = 'git+https://host.invalid/vllm.git@v0.28.0'", "lane lts"),
        ("0.82.0", "", "no release of vLLM on your index. The nearest below it is 0.81.0"),
        ("0.28.7", "", "no release"),
    ],
)
def test_an_oldest_release_that_cannot_be_right(cli, index, tmp_path, oldest, lanes, cause):
    index.publish("vllm-0.81.0.tar.gz", sdist("0.81.0", vllm_files("0.81.0")))
    source = "x = vllm_version_is('0.28.0')\n"
    settings = f"[tool.vllm-compat.lanes]\n{lanes}" if lanes else ""
    write(tmp_path, {"a.py": source, "pin": "v0.28.0\n", "pyproject.toml": settings})

    result = cli("prune", "a.py", "--oldest", oldest)

    assert (result.status, (tmp_path / "a.py").read_text()) == (2, source)
    assert cause in result.err


def test_only_a_release_that_we_do_not_know_needs_the_index(cli, index, tmp_path):
    index.publish("vllm-0.81.0.tar.gz", sdist("0.81.0", vllm_files("0.81.0")))
    write(tmp_path, {"a.py": ""})
    assert cli("prune", "a.py", "--oldest", "0.81.0").status == 0

    index.status = 404

    releases = ("0.81.0", "0.28.0", "v0.17.1")
    assert [cli("prune", "a.py", "--oldest", each).status for each in releases] == [2, 0, 0]


def source_of(version, text):
    return {**vllm_files(version), "vllm/m.py": text}


HAS = "x = vllm_has('vllm.m.added'), vllm_has('vllm.m.next'), vllm_has('vllm.m.stale')\n"


@pytest.fixture
def releases(index, tmp_path):
    for version, text in {"0.27.0": "stale = 1", "0.28.0": "added = stale = 1"}.items():
        index.publish(f"vllm-{version}.tar.gz", sdist(version, source_of(version, text)))
    write(tmp_path, {"a.py": HAS})


@pytest.mark.usefixtures("releases")
def test_vllm_has_may_be_there_for_main(cli, tmp_path):
    result = cli("prune", "a.py", "--oldest", "0.28.0")

    assert (tmp_path / "a.py").read_text() == HAS.replace("vllm_has('vllm.m.added')", "True")
    assert result.out.count("may be there for vLLM's main") == 2


@pytest.mark.parametrize(("earlier", "is_settled"), [(0, True), (6, True), (7, False)])
def test_how_far_back_vllm_has_looks(cli, index, tmp_path, earlier, is_settled):
    for back in range(earlier + 1):
        version, text = f"0.{28 - back}.0", "" if back and back == earlier else "added = 1"
        index.publish(f"vllm-{version}.tar.gz", sdist(version, source_of(version, text)))
    write(tmp_path, {"a.py": "x = vllm_has('vllm.m.added')\n"})

    assert cli("prune", "a.py", "--oldest", "0.28.0", "--diff").status == is_settled


@pytest.mark.usefixtures("releases")
def test_vllm_has_needs_the_answer_of_each_lane(cli, tmp_path):
    main = commit(tmp_path / "clone", source_of("0.28.1.dev1", "next = stale = 1"))
    write(tmp_path, {"pyproject.toml": f"[tool.vllm-compat.lanes]\nmain = '{main}'"})

    assert cli("prune", "a.py", "--oldest", "0.28.0").out.count("main was not read") == 3
    assert (tmp_path / "a.py").read_text() == HAS

    result = cli("prune", "a.py", "--oldest", "0.28.0", "--repo", "clone")

    assert (tmp_path / "a.py").read_text() == HAS.replace("vllm_has('vllm.m.stale')", "True")
    assert "in the source of 0.28.0, the lane main" in result.out

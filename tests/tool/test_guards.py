"""A guard is evaluated for each side, so the right one is quiet and a stale one is caught."""

import textwrap

import pytest

from tests.trees import vllm_files, write

from .scenarios import BOTH, assert_findings, assert_scenario, lay_out

VLLM = """
== vllm/__init__.py
from ._version import __version__
== vllm/a.py
-def before(): ...
+def after(): ...
-def both(x): ...
+def both(x, y=0): ...
== plugin/__init__.py
== plugin/own.py
import functools, os
from packaging.version import Version
@functools.cache
def vllm_version_is(target):
    import vllm
    return Version(os.getenv("VLLM_VERSION") or vllm.__version__) == Version(target)
def is_before(target):
    import vllm
    return Version(vllm.__version__) < Version(target)
IS_OLD = vllm_version_is("0.28.0")
== plugin/a.py
import importlib.metadata, inspect, pytest, vllm, vllm_compat
from packaging import version
from vllm import a
from vllm_compat import vllm_has, vllm_version_at_least, vllm_version_is
from . import own
"""
ONLY_ON_OLD = [
    "vllm_version_is('0.28.0')",
    "vllm_version_is('0.27.1', '0.28.*')",
    "not vllm_compat.vllm_version_at_least('0.29.0')",
    "vllm_has('vllm.a.before')",
    "not vllm_has('vllm.a.both', param='y')",
    "own.vllm_version_is('0.28.0')",
    "own.vllm_version_is('0.27.0') or own.IS_OLD",
    "own.is_before('0.29.0')",
    "version.Version(vllm.__version__) < version.Version('0.29')",
    "version.parse(importlib.metadata.version('vllm')).minor <= 28",
    "vllm.__version__.startswith('0.28')",
    "vllm.__version__ in ('0.27.0', '0.28.0')",
    "'y' not in inspect.signature(a.both).parameters",
    "not hasattr(a, 'after')",
]
SHAPES = [
    "if {guard}:\n    {use}",
    "def f():\n    if not ({guard}):\n        return\n    {use}",
    "def f(x):\n    if x and ({guard}):\n        {use}",
    "def f():\n    is_old = {guard}\n    if is_old:\n        {use}",
    "if {guard}:\n    def f():\n        {use}",
    "def helper():\n    {use}\ndef f():\n    if {guard}:\n        helper()",
    "@pytest.mark.skipif(not ({guard}), reason='')\ndef test():\n    {use}",
]
BREAK = "a.before()  #> break member-gone `vllm.a.before` is gone"


@pytest.mark.parametrize("guard", ONLY_ON_OLD)
def test_guards(cli, tmp_path, guard):
    plugin = f"if {guard}:\n    a.before()\nelse:\n    a.after()\n    {BREAK}\n"

    assert_scenario(cli, tmp_path, VLLM + plugin)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("guard", "use"),
    [("vllm_version_is('0.28.0')", "a.before()"), ("vllm_version_at_least('0.28.0')", BREAK)],
)
def test_shapes(cli, tmp_path, shape, guard, use):
    assert_scenario(cli, tmp_path, VLLM + shape.format(guard=guard, use=use))


PLUGINS = {
    "a stale guard sends a release down the branch for main": """
        if vllm_version_is("0.28.0"):
            a.both(1)
        else:
            a.both(1, z=1)  #> break call-mismatch A guard keeps the old vLLM from this branch
    """,
    "the fallback of an import is checked where it runs": """
        try:
            from vllm.a import before as run
        except ImportError:
            from vllm.a import typo as run  #> break import-gone typo
    """,
    "an import's flag": """
        try:
            from vllm.a import before
            HAS_IT = True
        except ImportError:
            HAS_IT = False
        def f():
            if HAS_IT:
                a.before()
    """,
    "a handler that raises again handles nothing": """
        try:
            from vllm.a import before  #> break import-gone before
        except ImportError as error:
            raise RuntimeError from error
    """,
    "keywords that a guard chooses": """
        def f():
            extra = {} if vllm_version_is("0.28.0") else {"y": 1}
            a.both(1, **extra)
            extra = {} if vllm_version_is("0.28.0") else {"z": 1}
            a.both(1, **extra)  #> break call-mismatch `z`
    """,
    "a module that only the old vLLM imports": """
        if vllm_version_is("0.28.0"):
            import plugin.legacy
        == plugin/legacy.py
        from vllm.a import before
    """,
    "the marker": """
        @pytest.mark.vllm(below="0.29.0")
        def test():
            a.before()
    """,
}


@pytest.mark.parametrize("name", PLUGINS)
def test_plugins(cli, tmp_path, name):
    assert_scenario(cli, tmp_path, VLLM + textwrap.dedent(PLUGINS[name]))


def test_a_build_of_main_leaves_a_lower_bound_open(cli, tmp_path):
    plugin = """
        if not vllm_version_at_least("0.29.0"):
            a.before()  #> review member-gone does not settle
        if vllm_version_is("0.28.0"):
            a.before()
    """
    expected = lay_out(tmp_path, VLLM + textwrap.dedent(plugin))
    write(
        tmp_path / "new",
        {"vllm/_version.py": vllm_files("0.28.1rc1.dev9+g123456789")["vllm/_version.py"]},
    )

    assert_findings(cli("check", "plugin", *BOTH, "--format=json"), expected)

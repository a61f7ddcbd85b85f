"""`prune` removes what no kept vLLM reaches, and not a byte more."""

import ast
import itertools
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.index_server import sdist
from tests.trees import ROOT, vllm_files, write
from vllm_compat._build import Build
from vllm_compat._project.config import Config
from vllm_compat.tool.commands.prune.prune_files import prune_all
from vllm_compat.tool.commands.prune.verdicts import Verdicts
from vllm_compat.tool.sources.plugin_files import PluginFile, PluginFiles

GUARDS = {
    "OLD": 'vllm_version_is("0.27.1")',
    "NEW": 'vllm_version_at_least("0.28.0")',
    "KEPT": 'vllm_version_is("0.28.0")',
}
# A line that starts with `-` is removed, and one that starts with `+` takes its place.
CASES = {
    "branches at every level": """
        -from vllm_compat import vllm_version_is, vllm_version_at_least
        -if OLD:
        -    x = 1
        -    # about the old one
        -else:  # on main
        -    # why
        -    x = 2  # two
        +# on main
        +# why
        +x = 2  # two
         class A:
        -    if NEW:
        -        @staticmethod
        -        def f(
        -            a,
        -        ):
        -            return '''
        +    @staticmethod
        +    def f(
        +        a,
        +    ):
        +        return '''
                     é stays
         '''
         def g():
        -    if OLD:
        -        work()
        +    pass
    """,
    "chains": """
        -if OLD: a()
        -elif x:
        +if x:
             b()
        -elif not OLD:
        +else:
             c()
        -else:
        -    d()
         if y:
             e()
        -else:
        -    if OLD:
        -        f()
    """,
    "expressions": """
        -a = x if OLD else (y)
        +a = (y)
        -b = f(x if NEW else y, flag=not OLD)
        +b = f(x, flag=True)
        -if x and not OLD and (y or OLD):
        +if x and (y):
             pass
        -if OLD or KEPT:
        +if KEPT:
             pass
        -if x == 1 and OLD:
        -    pass
         self.plain = 1
        -if self.plain and OLD:
        -    pass
        -if x.y and OLD:
        +if x.y and False:
             pass
        -if sends() and OLD:
        +if sends() and False:
             pass
        -c = [i for i in x if NEW and i]
        +c = [i for i in x if i]
    """,
    "early returns": """
         def f():
        -    if not OLD:
        -        return 1
        +    return 1
        -    # the old way
        -    return 2
         def g():
        -    if OLD:
        -        return 1
             return 2
    """,
    "variables": """
        -RETIRED = "0.26.*"
        +RETIRED = "0.26.*"
        -IS_OLD = vllm_version_is(RETIRED)
        +IS_OLD = False
         def f():
        -    is_new = NEW
        -    return 1 if is_new and not IS_OLD else 2
        +    return 1
         def g(x):
        -    flag = NEW
        +    flag = True
             flag = flag and x
    """,
    "tests": """
         import pytest
        -pytestmark = pytest.mark.skipif(OLD, reason="")
        -@pytest.mark.skipif(OLD, reason="")
         @pytest.mark.slow
         def test_new(): ...
        -@pytest.mark.skipif(
        -    not OLD, reason=""
        -)
        -def test_old(): ...
    """,
    "imports": """
         import never_used, json
        -import os, sys
        +import sys
        -from typing import TYPE_CHECKING, Any
        +from typing import Any
         from a import (
             kept,
        -    Lost,  # about it
             quoted,
         )
        -from vllm_compat import vllm_version_is as is_
        -if TYPE_CHECKING:
        -    from b import Old
         def f(x: "quoted"):
             # Lost
        -    import glob
        -    if is_("0.27.0"):
        -        y: Old = os, Lost, glob, sys, json.os, quoted
             return sys, kept, Any, json
    """,
    "what a kept vLLM can still take": """
         if KEPT or vllm_version_at_least("0.28.1") or vllm_version_is("0.27.0", "0.*"):
             pass
         # if OLD:
    """,
    "a yield makes a generator even where it cannot run": """
         def f():
        -    if OLD:
        +    if False:
                 yield
    """,
}


def spelled(text):
    for name, guard in GUARDS.items():
        text = text.replace("IS_OLD", "IS_\0").replace(name, guard).replace("IS_\0", "IS_OLD")
    return text


def before_and_after(case):
    lines = spelled(case.rstrip().lstrip("\n")).split("\n")
    lines = [line[8:] for line in lines]
    return ["".join(f"{line[1:]}\n" for line in lines if line[0] != sign) for sign in "+-"]


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: ("# coding: latin-1\n" + text.replace("    ", "\t")).encode("latin-1"),
    ],
    ids=["plain", "windows", "tabs"],
)
def test_cases(cli, tmp_path, name, save):
    before, after = map(save, before_and_after(CASES[name]))
    write(tmp_path, {"a.py": before})

    assert cli("prune", "a.py", "--oldest", "0.28.0").status == 0
    assert (tmp_path / "a.py").read_bytes() == after
    assert cli("prune", "a.py", "--oldest", "0.28.0", "--diff").status == 0


def test_a_diff_writes_nothing_and_applies(cli, tmp_path):
    before, after = (text.rstrip().encode() for text in before_and_after(CASES["expressions"]))
    write(tmp_path, {"a.py": before})

    result = cli("prune", "a.py", "--oldest", "0.28.0", "--diff")

    assert (result.status, (tmp_path / "a.py").read_bytes()) == (1, before)
    subprocess.run(["git", "apply"], input=result.out.encode(), check=True)
    assert (tmp_path / "a.py").read_bytes() == after


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("if vllm_version_is(version):\n    pass\n", "not written out"),
        ("if vllm_version_is('latest'):\n    pass\n", "latest"),
        ("x = f'{OLD}'\n", "is always False"),
        (
            "def f():\n    if OLD:\n        x = 1\n    def g():\n        nonlocal x\n",
            "would not compile",
        ),
    ],
)
def test_when_unsure_it_lists_the_place(cli, tmp_path, source, reason):
    write(tmp_path, {"a.py": spelled(source)})

    result = cli("prune", "a.py", "--oldest", "0.28.0", "--format=json")

    assert (tmp_path / "a.py").read_text() == spelled(source)
    assert [reason in note["message"] for note in result.json["left"]] == [True]


@pytest.mark.parametrize(
    "user", ["from .a import helper", "from . import a\na.helper", "patch('pkg.a.helper')"]
)
def test_an_import_that_another_file_relies_on_stays(cli, tmp_path, user):
    source = spelled("from b import helper\nif OLD:\n    helper()\n")
    write(tmp_path, {"pkg/__init__.py": "", "pkg/a.py": source, "pkg/user.py": user})

    cli("prune", "pkg/a.py", "--oldest", "0.28.0")

    assert (tmp_path / "pkg/a.py").read_text() == "from b import helper\n"


def test_links_and_permissions_stay_and_a_broken_file_is_named(cli, tmp_path):
    write(tmp_path, {"real.txt": spelled("x = OLD\n"), "pkg/bad.py": spelled("if OLD\n")})
    (tmp_path / "real.txt").chmod(0o750)
    (tmp_path / "pkg/link.py").symlink_to("../real.txt")

    result = cli("prune", "pkg", "--oldest", "0.28.0")

    assert (result.status, (tmp_path / "real.txt").read_text()) == (2, "x = False\n")
    assert "pkg/bad.py" in result.err
    assert (tmp_path / "pkg/link.py").is_symlink()
    assert (tmp_path / "real.txt").stat().st_mode & 0o777 == 0o750


def test_vllm_has_needs_one_answer_from_every_release(cli, tmp_path, index):
    for version, text in {"0.27.0": "", "0.28.0": "a = b = 1", "0.29.0": "a = 1"}.items():
        files = {**vllm_files(version), "vllm/m.py": text}
        index.publish(f"vllm-{version}.tar.gz", sdist(version, files))
    source = "x = vllm_has('vllm.m.a'), vllm_has('vllm.m.b')\n"
    write(tmp_path, {"a.py": source})
    index.status = 500
    assert cli("prune", "a.py", "--oldest", "0.28.0").status == 2
    assert (tmp_path / "a.py").read_text() == source
    index.status = 200

    result = cli("prune", "a.py", "--oldest", "0.28.0")

    assert (tmp_path / "a.py").read_text() == "x = True, vllm_has('vllm.m.b')\n"
    assert "is True in the source of 0.28.0, 0.29.0" in result.out


ATOMS = st.sampled_from([*GUARDS.values(), "p", "q", "log(q)", "flag"])
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "not ({})",
                "({} and {})",
                "({} or {} and {})",
                "({}  # why\n or ({}))",
                "({} if {} else {})",
                "log({})",
            ]
        ).map(lambda form: form.replace("not ({})", "(not {})")),
        inner,
        inner,
        inner,
    ),
    max_leaves=5,
)


@st.composite
def blocks(draw, depth=1):
    indent, lines = "  " * depth, []
    for _ in range(draw(st.integers(1, 3))):
        kinds = ["log({})", "return {}", "log('''a\n  b''')  # c"] + ["if", "if", "for"] * (
            depth < 4
        )
        kind = draw(st.sampled_from(kinds))
        headers = {"for": ["for _ in 'ab':"]}.get(kind, [])
        if kind == "if":
            headers = ["if {}:", *["elif {}:"] * draw(st.integers(0, 2))]
            headers += ["else:"] * draw(st.booleans())
        for header in headers:
            lines += [indent + header.format(draw(EXPRESSIONS)), draw(blocks(depth + 1))]
        if not headers:
            lines.append(indent + kind.format(draw(EXPRESSIONS)))
    return "\n".join(lines)


def behaviour(source):
    code = compile(ast.parse(source), "a.py", "exec")
    for version, p, q in itertools.product(["0.28.0", "0.29.1"], [0, "p"], [None, 2]):
        build, seen = Build(version, "a test"), []
        names = {"vllm_version_is": build.is_release, "vllm_version_at_least": build.is_at_least}
        names["log"] = lambda value, seen=seen: seen.append(value) or value
        exec(code, names)
        yield repr((names["f"](p, q), seen))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(blocks(), st.sampled_from([*GUARDS.values(), "p"]))
def test_pruned_code_behaves_the_same_and_stays_put(body, flag):
    def pruned(source):
        plugin = PluginFiles([PluginFile("a.py", "a", source, True)], {})
        results, problems = prune_all(plugin, Verdicts("0.28.0", Config(ROOT), None))
        assert not problems
        return results[0].source if results else source

    source = f"def f(p, q):\n  flag = {flag}\n{body}\n".encode()
    once = pruned(source)

    assert list(behaviour(once)) == list(behaviour(source))
    assert b"0.27.1" not in once
    assert pruned(once) == once

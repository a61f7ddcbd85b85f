"""A made-up package does the same before and after pruning, on each vLLM that is kept.

PRUNE_EXAMPLES sets how many packages are tried.
"""

import contextlib
import importlib
import os
import random
import sys
import textwrap
import types
import unittest

import pytest

import vllm_compat
from tests.trees import write
from vllm_compat._build import Build

KEPT = ("0.28.0", "0.29.1")
MODULES = ("pk", "pk.a", "pk.b", "pk.sub", "pk.sub.c")
HEAD = "from packaging.version import Version\nimport vllm\ndef vllm_version_is(v):\n    return "
EQUALITY = HEAD + "Version(vllm.__version__) == Version(v)\n"
GUARD_MODULES = [
    "from vllm_compat import vllm_version_is\n",
    "from vllm_compat import *\n",
    EQUALITY,
    EQUALITY + "import probe\nprobe.log('utils')\n",
    HEAD + "vllm.__version__.startswith(v[:3])\n",
    HEAD + "Version(vllm.__version__) >= Version(v)\n",
]
GUARD_IMPORTS = [
    "from vllm_compat import vllm_version_is",
    "from pk.utils import vllm_version_is",
    "from pk import utils\nfrom pk.utils import vllm_version_is as vllm_version_is",
    "from pk.utils import *",
]
LIBRARY = {
    "device.py": "import probe\nprobe.log('device')\nclass Thing: ...\n",
    "pk/plain.py": "class Plain: ...\nLIMIT = 3\n",
    "pk/patch.py": "import probe\nprobe.log('patch')\nclass Patched: ...\n",
    "pk/registry.py": "import probe\ndef register(f):\n    probe.log(f.__name__)\n    return f\n",
    "pk/ops.py": "from .registry import register\n@register\ndef op(): ...\n",
    "pk/base.py": """
        import probe, unittest
        class Base(unittest.TestCase):
            def test_shared(self):
                probe.log('inherited')
    """,
}
# Each import, and the name that it binds.
IMPORTS = {
    "import os": "os",
    "import json as codec": "codec",
    "from textwrap import dedent, indent": "dedent",
    "import device": "device",
    "from device import Thing": "Thing",
    "from pk.plain import (\n    LIMIT,\n    Plain,\n)": "Plain",
    "from pk import plain, patch": "patch",
    "from pk.patch import Patched": "Patched",
    "from pk.ops import op": "op",
    "import pk.ops": "pk",
}
STRINGS = [
    '"""one\n  two\n        three"""',
    "'a\\\n        b'",
    "('x'\n  'y')",
    "f'''{p}\n        {q!r:>{4}}\n    '''",
    "b'''#\n        '''",
]
if sys.version_info >= (3, 12):
    STRINGS += ['f"{ {"#": 1}["#"] }" + """one\n        two"""', "f'{f'{p}\"'}{\n        q = }'"]
if sys.version_info >= (3, 14):
    STRINGS += ['t"""{ {"#": 1}["#"] }\n        {q}"""', "t'{vllm_version_is('0.27.1')}'"]
if sys.version_info >= (3, 15):
    IMPORTS["lazy import device as later"] = "later"


class Author:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.names = []

    def chance(self, share):
        return self.random.random() < share

    def condition(self, depth=0):
        old = 'vllm_version_is("0.27.1")'
        atoms = [old, old, f"not {old}", 'vllm_version_is("0.28.0")', "p", "FLAG", "log(q)"]
        if depth > 1 or self.chance(0.6):
            return self.pick(atoms)
        form = self.pick(["({} and {})", "({} or {})", "({} if {} else {})", "(not {})"])
        return form.format(*(self.condition(depth + 1) for _ in range(3)))

    def statement(self, in_function):
        forms = [
            f"log({self.pick(STRINGS)})",
            f"log({self.pick(self.names)})",
            f"log({self.condition()})  # a remark",
            f"shared = {self.random.randrange(9)}",
            "log(shared)",
            "log((lambda: shared)())",
            f"log([(shared := i) for i in 'ab' if {self.condition()}])",
            "'a stray string'",
            "log(1); log(2)",
        ]
        if in_function:
            forms += [f"return {self.condition()}", "return", "yield 1", "import os"]
            forms += [f"assert {self.condition()}", "del shared"]
        return self.pick(forms)

    def block(self, indent, in_function, depth=0):
        lines = []
        for _ in range(self.random.randint(1, 3)):
            if depth > 1 or self.chance(0.5):
                lines.append(indent + self.statement(in_function))
                continue
            headers = [f"if {self.condition()}:"]
            headers += [f"elif {self.condition()}:" for _ in range(self.pick([0, 0, 1, 2]))]
            if self.chance(0.2):
                headers = self.pick([["for _ in 'ab':"], ["try:", "except NameError:"]])
            if self.chance(0.5):
                headers.append("else:")
            for header in headers:
                inner = indent + self.pick(["  ", "    "])
                if self.chance(0.1):
                    lines.append(f"{indent}{header} {self.statement(in_function)}")
                else:
                    lines += [indent + header, self.block(inner, in_function, depth + 1)]
        return "\n".join(lines)

    def tests(self):
        lines = [
            "import unittest, pk.base",
            f"class Case({self.pick(['pk.base.Base', 'unittest.TestCase'])}):",
        ]
        for name in self.random.sample(["test_shared", "test_own", "setUp"], 2):
            mark = f"unittest.{self.pick(['skipIf', 'skipUnless'])}({self.condition(2)}, 'why')"
            lines += [f"    @{mark}", f"    def {name}(self):", f"        log({name!r})"]
        return "\n".join(lines)

    def module(self, offered):
        """`offered` has the names in the modules that this one may import."""
        imports = dict(self.random.sample(sorted(IMPORTS.items()), 3))
        for other, names in offered.items():
            if self.chance(0.4):
                name = self.pick(names)
                forms = [f"from {other} import {name}", f"import {other} as m\n{name} = m.{name}"]
                forms.append(f"from {other} import *\nlog({name})")
                imports[self.pick(forms)] = name
        self.names = list(imports.values())
        lines = [*imports, self.pick(GUARD_IMPORTS)]
        self.random.shuffle(lines)
        lines = ["from probe import log, p, q", *lines, "shared = 'global'"]
        lines.append(f"FLAG = {self.pick(['p', 'not vllm_version_is(' + repr('0.26.0') + ')'])}")
        exported = self.names
        if self.chance(0.2):
            exported = [self.pick(self.names)]
            lines.append(f"__all__ = {exported}")
        lines += [self.block("", False), "def f(p, q):"]
        if self.chance(0.2):
            lines.append("    global shared")
        lines.append(self.block("    ", True))
        if self.chance(0.4):
            lines.append(self.tests())
        return "\n".join(lines) + "\n", exported

    def package(self):
        files = {name: textwrap.dedent(text) for name, text in LIBRARY.items()}
        files |= {"pk/utils.py": self.pick(GUARD_MODULES), "pk/__init__.py": ""}
        files["pk/sub/__init__.py"] = ""
        offered = {}
        for module in MODULES:
            if module in {"pk", "pk.sub"} and self.chance(0.6):
                continue
            path = module.replace(".", "/") + ".py"
            path = path if module not in {"pk", "pk.sub"} else path[:-3] + "/__init__.py"
            files[path], offered[module] = self.module(dict(offered))
        return {path: text.encode() for path, text in files.items()}


def shown(value):
    if hasattr(value, "interpolations"):
        return value.strings, [part.expression for part in value.interpolations]
    return getattr(value, "__name__", None) or repr(value)


@contextlib.contextmanager
def running(root, version, seen, p):
    def log(value):
        seen.append(shown(value))
        return value

    before = set(sys.modules)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vllm_compat, "vllm_version_is", Build(version, "a test").is_release)
        patch.setitem(sys.modules, "vllm", types.SimpleNamespace(__version__=version))
        patch.setitem(sys.modules, "probe", types.SimpleNamespace(log=log, p=p, q=2))
        patch.setattr(sys, "dont_write_bytecode", True)
        patch.setattr(sys, "path", [str(root), *sys.path])
        try:
            yield
        finally:
            for name in set(sys.modules) - before:
                if name.partition(".")[0] in {"pk", "device"}:
                    del sys.modules[name]


def behaviour(root):
    """All that is logged, returned or raised, with each module as the first to be imported."""
    seen = []
    for version, p in zip(KEPT, (0, "p"), strict=True):
        for name in MODULES[1:]:
            with running(root, version, seen, p):
                module = importlib.import_module(name)
                seen.append(module.__doc__)
                if hasattr(module, "Case"):
                    tests = unittest.defaultTestLoader.loadTestsFromTestCase(module.Case)
                    tests.run(unittest.TestResult())
                for args in [(0, 1), (1, 0)] if hasattr(module, "f") else []:
                    try:
                        result = module.f(*args)
                        is_generator = isinstance(result, types.GeneratorType)
                        seen += [module.f.__doc__, list(result) if is_generator else result]
                    except (NameError, AssertionError) as error:
                        seen.append(type(error))
    return seen


@pytest.mark.parametrize("seed", range(int(os.environ.get("PRUNE_EXAMPLES", "30"))))
def test_a_pruned_package_behaves_the_same(cli, tmp_path, seed):
    write(tmp_path, Author(seed).package())
    before = behaviour(tmp_path)

    result = cli("prune", "pk", "--oldest", "0.28.0", "--format=json")

    assert (result.status, result.err) == (0, "")
    assert behaviour(tmp_path) == before
    # The checks of the result are a last defence: no edit may need them to stay valid Python.
    assert not [note for note in result.json["left"] if "not compile" in note["message"]]


def test_the_packages_do_get_pruned(cli, tmp_path):
    write(tmp_path, Author(0).package())

    assert len(cli("prune", "pk", "--oldest", "0.28.0", "--format=json").json["removed"]) > 5

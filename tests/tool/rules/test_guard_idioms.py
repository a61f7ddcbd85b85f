"""Guards that plugins write by hand."""

import textwrap

import pytest

HEAD = """
== plugin/own.py
import vllm
from packaging.version import Version
CURRENT, NEXT = Version(vllm.__version__), Version("0.29.0")
IS_OLD = CURRENT < NEXT
IS_NEW = CURRENT >= NEXT
def vllm_version_is(target):
    return vllm.__version__ == target
def is_old():
    return CURRENT < NEXT
def current() -> Version:
    return Version(vllm.__version__)
def relayed():
    return not current() >= NEXT
def before(target="0.29.0"):
    return Version(vllm.__version__) < Version(target)
def below(*parts):
    return Version(vllm.__version__).release < parts
def has_legacy():
    try:
        import vllm.legacy
    except ImportError:
        return False
    return True
== plugin/a.py
import dataclasses, inspect, re
from typing import TYPE_CHECKING
from packaging.specifiers import SpecifierSet
from vllm import __version__ as VV, utils
from vllm.config import cache as c
from .own import *
"""
ONLY_ON_OLD = [
    'tuple(map(int, VV.split(".")[:2])) < (0, 29)',
    '[int(part) for part in VV.split(".")[:2]] < [0, 29]',
    'VV in SpecifierSet("<0.29")',
    'SpecifierSet("<0.29").contains(VV)',
    "is_old()",
    "relayed()",
    "before()",
    "below(0, 29)",
    "has_legacy()",
    'any(vllm_version_is(v) for v in ("0.27.0", "0.28.0"))',
    "TYPE_CHECKING or IS_OLD",
    '"eagle" in set(inspect.signature(utils.make).parameters)',
    '"eagle" in inspect.signature(utils.make).parameters.keys()',
    '"eagle" in inspect.getfullargspec(utils.make).args',
    '"swap" in {field.name for field in dataclasses.fields(c.CacheConfig)}',
    '"swap" in getattr(c.CacheConfig, "__dataclass_fields__", {})',
]
SCENARIOS = {
    "operators and loops": """
        def main():
            IS_OLD and c.LIMIT
            IS_NEW or c.LIMIT
            x = c.LIMIT if IS_OLD else 0
            while IS_OLD:
                c.LIMIT
                break
    """,
    "a comprehension": """
        def main():
            return [c.LIMIT for _ in range(2) if IS_OLD]
    """,
    "an attribute, a property and a method": """
        class A:
            def __init__(self):
                self.old = vllm_version_is("0.28.0")
            @property
            def legacy(self):
                return vllm_version_is("0.28.0")
            def is_legacy(self):
                return IS_OLD
            def f(self):
                if self.old:
                    c.LIMIT
                if self.legacy:
                    c.LIMIT
                if self.is_legacy():
                    c.LIMIT
        def main():
            A().f()
    """,
    "contextlib.suppress": """
        import contextlib
        with contextlib.suppress(ImportError):
            from vllm.legacy import Thing
            c.LIMIT
    """,
    "TYPE_CHECKING by another name": """
        from typing import TYPE_CHECKING as TC
        if TC:
            from vllm.legacy import Thing
    """,
    "TYPE_CHECKING among other tests": """
        if TYPE_CHECKING and IS_NEW:
            from vllm.legacy import Thing
    """,
    "a function that another file's flag chooses": """
        def _old(): return c.LIMIT
        def _new(): return c.new_helper()
        main = _old if IS_OLD else _new
    """,
    "an unpacked version": """
        major, minor = map(int, VV.split(".")[:2])
        def main():
            if minor < 29:
                c.LIMIT
    """,
    "a method that is given the name": """
        class Own:
            def has(self, name):
                return name in c.CacheConfig.__dataclass_fields__
            def f(self):
                return c.CacheConfig(swap=1) if self.has("swap") else None
    """,
    "a pattern is not run": """
        if re.match("0.28", VV):
            c.LIMIT  #> review member-gone does not settle
    """,
}


@pytest.mark.parametrize("guard", ONLY_ON_OLD)
def test_guards(holds, guard):
    holds(f"{HEAD}if {guard}:\n    c.LIMIT\nelse:\n    c.LIMIT  #> break member-gone LIMIT\n")


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenarios(holds, name):
    holds(HEAD + textwrap.dedent(SCENARIOS[name]))

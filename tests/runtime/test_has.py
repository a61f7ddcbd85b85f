"""What `vllm_has` answers, on small trees."""

import pytest

from tests.trees import write
from vllm_compat import CompatError
from vllm_compat.outline import Directory, Tree

FILES = {
    "__init__.py": """
        import typing
        from .core import *
        LAZY = {"LLM": ".engine:Engine", "Gone": ".engine:Gone"}
        if typing.TYPE_CHECKING:
            from .core import Base as OnlyTyped
        else:
            def __getattr__(name):
                if name in LAZY:
                    return load(LAZY[name])
                if name == "old_name":
                    from .core import helper as old_name
                    return old_name
                raise AttributeError(name)
    """,
    "envs.py": """
        if TYPE_CHECKING:
            VLLM_SET: int = 0
            VLLM_ONLY_DECLARED: int = 0
        environment_variables: dict = {"VLLM_SET": lambda: 1, "VLLM_UNDECLARED": lambda: 1}
        def __getattr__(name):
            if name in environment_variables:
                return environment_variables[name]()
    """,
    "core/__init__.py": """
        from .base import Base, Child, helper
        from .base import Base as Unlisted
        from .base import missing
        from . import base
        from .run import run
        __all__ = ["Base"]
        __all__ += ["helper"]
    """,
    "core/run.py": "def run(fast): pass\ndef other(): pass",
    "core/base.py": '''
        """Mentions in_prose."""
        import torch
        from dataclasses import dataclass, field
        from typing import ClassVar, overload
        from vllm.core import Base as cycle
        from vllm.core.base import itself

        first, (second, *rest) = 1, (2, 3)
        deleted = 1
        del deleted
        bare: int
        late: int
        try:
            from vllm.nowhere import optional
        except ImportError:
            fallback = None
        if (walrus := 1):
            def either(a, shared): pass
        else:
            def either(b, shared): pass
        if __name__ == "__main__":
            script_only = 1

        @overload
        def helper(only_in_overload): ...
        def helper(a, /, b, *, c=1, **kwargs):
            global late
            late = local = 1

        class Base(torch.nn.Module):
            constant = 1
            def __init__(this, size):
                this.size = size
                this.left, this.right = 1, 2
                other.foreign = this.only_read
                this.counted += 1
                this.register_buffer("weights", None)
                class Inner:
                    def __init__(this):
                        this.inner = 1
            def later(self):
                # self.in_comment = 1
                with open() as self.file:
                    self.child: "Child | None" = None
            @property
            def width(self): ...
            @width.setter
            def width(self, value): ...
            @staticmethod
            def static(first): ...
            class Nested:
                deep = 1

        class Child(Base):
            __slots__ = ("slot",)
            def own(self, flag): ...

        Alias = Child
        instance = Child(1)

        @dataclass
        class Record:
            required: int
            shared: ClassVar[int] = 0
            derived: int = field(init=False)

        @dataclass
        class Wider(Record):
            extra: int = 0

        class Plain(torch.nn.Module): pass
        class Computed(make_base()): pass
    ''',
    "engine.py": """
        from vllm.core import Base
        class Base(Base):
            rebound = 1
        class Engine(Base):
            def __init__(self, model): ...
    """,
    "namespace/inner/module.py": "x = 1",
    "stale/__pycache__/module.cpython-311.pyc": "",
    "_C.abi3.so": "",
    "forwarding.py": "def __getattr__(name):\n    return getattr(elsewhere, name)",
    "bindings.py": "from ctypes import *\nown = 1",
    "broken.py": "def f(:",
    "windows.py": b"\xef\xbb\xbfclass A:\r\n\tdef caf\xc3\xa9(self):\r\n\t\tself.x = 1\r\n",
    "latin.py": b"# coding: latin-1\nname = '\xe9'\n",
}
BASE = "core.base"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return Tree(Directory(str(write(tmp_path_factory.mktemp("vllm"), FILES))))


@pytest.mark.parametrize(
    "name",
    f"""
    core core.base namespace.inner namespace.inner.module.x _C
    Base helper core.Child core.Unlisted core.run core.run.other LLM LLM.rebound LLM.size old_name
    envs.VLLM_SET envs.VLLM_UNDECLARED bindings.own windows.A.café windows.A.x latin.name
    {BASE}.torch {BASE}.first {BASE}.second {BASE}.rest {BASE}.fallback {BASE}.either {BASE}.late
    {BASE}.walrus {BASE}.cycle.constant {BASE}.Alias.own {BASE}.instance.size {BASE}.Base.child.own
    {BASE}.Child.constant {BASE}.Child.size {BASE}.Child.right {BASE}.Child.weights
    {BASE}.Child.file {BASE}.Child.width {BASE}.Child.slot {BASE}.Child.Nested.deep
    {BASE}.Wider.required {BASE}.Wider.derived {BASE}.Wider.__init__
    """.split(),
)
def test_present(tree, name):
    assert tree.has(f"vllm.{name}")


@pytest.mark.parametrize(
    "name",
    f"""
    nowhere nowhere.deeper.Class stale Core OnlyTyped Gone Child Unlisted core.missing
    envs.VLLM_ONLY_DECLARED envs.VLLM_NEVER
    {BASE}.in_prose {BASE}.deleted {BASE}.bare {BASE}.optional {BASE}.script_only {BASE}.local
    {BASE}.itself {BASE}.Base.own {BASE}.Base.foreign {BASE}.Base.only_read {BASE}.Base.counted
    {BASE}.Base.inner {BASE}.Base.in_comment {BASE}.Base.deep {BASE}.Record.extra
    """.split(),
)
def test_absent(tree, name):
    assert not tree.has(f"vllm.{name}")


@pytest.mark.parametrize(
    ("name", "param", "expected"),
    [
        ("helper", "a", True),
        ("helper", "c", True),
        ("helper", "anything", False),
        ("helper", "kwargs", False),
        ("helper", "only_in_overload", False),
        ("old_name", "b", True),
        ("core.run", "fast", True),
        ("nowhere.function", "a", False),
        ("LLM", "model", True),
        ("LLM", "size", False),
        ("core.Child", "size", True),
        ("core.Child.__init__", "size", True),
        ("core.Child.own", "self", False),
        ("core.Child.static", "first", True),
        (f"{BASE}.either", "shared", True),
        (f"{BASE}.Wider", "required", True),
        (f"{BASE}.Wider.__init__", "extra", True),
        (f"{BASE}.Wider", "derived", False),
        (f"{BASE}.Wider", "shared", False),
    ],
)
def test_parameters(tree, name, param, expected):
    assert tree.has(f"vllm.{name}", param) is expected


@pytest.mark.parametrize(
    ("name", "param", "message"),
    [
        ("torch.nn", None, "starts with 'vllm'"),
        ("vllm..core", None, "dotted name"),
        ("vllm.core/base", None, "dotted name"),
        ("vllm.core:Base", None, "dotted name"),
        ("vllm._C.kernel", None, "does not say what that is"),
        (f"vllm.{BASE}.torch.nn", None, "does not say what that is"),
        (f"vllm.{BASE}.first.real", None, "does not say what that is"),
        (f"vllm.{BASE}.Computed.x", None, r"base make_base\(\) is made when the code runs"),
        ("vllm.forwarding.x", None, "__getattr__ computes"),
        ("vllm.bindings.c_int", None, "imports all of ctypes"),
        ("vllm.broken.f", None, r"Cannot parse vllm/broken\.py:1"),
        (f"vllm.{BASE}.either", "a", "defined more than once"),
        (f"vllm.{BASE}.first", "a", "to be a function or class"),
        (f"vllm.{BASE}.Base.width", "value", "to be a function or class"),
        (f"vllm.{BASE}.Plain", "a", "to be a function or class"),
    ],
)
def test_what_source_cannot_settle_raises(tree, name, param, message):
    with pytest.raises(CompatError, match=message):
        tree.has(name, param)

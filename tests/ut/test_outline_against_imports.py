"""What the outline reads from source, beside what importing the same modules gives."""

import dataclasses
import importlib
import inspect
import sys

import pytest
import vllm.envs
import vllm.v1.engine.llm_engine
import vllm.v1.worker.gpu.model_runner

from vllm_compat import vllm_has
from vllm_compat._guards import installed_source
from vllm_compat.outline import Class, Function

# Python or a library puts these into a module's namespace.
NOT_FROM_SOURCE = ("__", "_abc_", "@py")
MODULES = {
    name: module
    for name, module in sorted(sys.modules.items())
    if name.startswith("vllm.") and (getattr(module, "__file__", None) or "").endswith(".py")
}


def definitions(kind, is_real):
    """Each definition that is made once and plainly, with the object that it became."""
    tree = installed_source()
    for name, module in MODULES.items():
        scope = tree.module(name).scope
        for member in scope:
            found, real = scope.get(member), vars(module).get(member)
            is_own = getattr(real, "__module__", None) == name
            if len(found) == 1 and isinstance(found[0], kind) and is_real(real) and is_own:
                yield found[0], real


def parameters(signature):
    kinds = inspect.Parameter
    return [
        (
            p.name,
            p.kind != kinds.KEYWORD_ONLY,
            p.kind != kinds.POSITIONAL_ONLY,
            p.default is p.empty,
        )
        for p in signature.parameters.values()
        if p.kind not in {kinds.VAR_POSITIONAL, kinds.VAR_KEYWORD}
    ]


def test_enough_modules_are_compared():
    assert len(MODULES) >= 200


def test_every_name_that_a_module_has_is_found():
    tree = installed_source()
    # Triton's interpreter copies its own globals into the module of each kernel that it runs.
    tritons = vars(importlib.import_module("triton.runtime.interpreter"))
    missed = [
        f"{name}.{member}"
        for name, module in MODULES.items()
        if "ctypes" not in tree.module(name).scope.star_imports
        for member, value in vars(module).items()
        if not member.startswith(NOT_FROM_SOURCE)
        and (member not in tritons or tritons[member] is not value)
        # vLLM's LazyLoader leaves the modules that it has loaded in its user's globals.
        and not (inspect.ismodule(value) and "LazyLoader" in vars(module))
        and not tree.member(tree.module(name), member)
    ]

    assert missed == []


def test_a_name_that_is_certain_in_the_outline_is_there():
    tree = installed_source()
    invented = [
        f"{name}.{member}"
        for name, module in MODULES.items()
        for member in tree.module(name).scope
        if tree.module(name).scope.is_certain(member) and member not in vars(module)
    ]

    assert invented == []


def test_environment_variables():
    assert all(vllm_has(f"vllm.envs.{name}") for name in vllm.envs.environment_variables)
    assert set(installed_source().module("vllm.envs").lazy) == set(vllm.envs.environment_variables)


def test_function_signatures():
    compared = 0
    for function, real in definitions(Function, inspect.isfunction):
        if not function.decorators:
            ours = [parameter[:4] for parameter in function.signature.parameters]
            assert ours == parameters(inspect.signature(real)), function
            compared += 1
    assert compared > 1000


def test_base_classes_and_members():
    tree = installed_source()
    for cls, real in definitions(Class, inspect.isclass):
        ours = [base.qualified_name for base in tree.mro(cls) if isinstance(base, Class)]
        in_vllm = [base for base in real.__mro__ if base.__module__.startswith("vllm.")]
        # `@support_torch_compile` adds this base when it runs.
        in_vllm = [b for b in in_vllm if b is real or b.__module__ != "vllm.compilation.wrapper"]
        # A TypedDict forgets its bases.
        assert issubclass(real, dict) or ours == [
            f"{base.__module__}.{base.__qualname__}" for base in in_vllm
        ]
        for base in in_vllm:
            for name, member in vars(base).items():
                home = str(getattr(member, "__module__", ""))
                is_own = home.startswith("vllm.") and home != "vllm.compilation.decorators"
                if inspect.isfunction(member) and is_own and not name.startswith("__"):
                    assert tree.member(cls, name), f"{cls} lacks {name}"


@pytest.mark.parametrize("kind", ["dataclass", "written"])
def test_constructors(kind):
    tree, compared = installed_source(), 0
    for cls, real in definitions(Class, inspect.isclass):
        signature = tree.signature(cls)
        if signature is None or dataclasses.is_dataclass(real) != (kind == "dataclass"):
            continue
        if hasattr(real, "__pydantic_fields__"):
            # pydantic's signature has its own order and defaults.
            assert {p[0] for p in parameters(inspect.signature(real))} == set(signature.names), cls
        elif getattr(real.__init__, "__module__", "") == "vllm.compilation.decorators":
            # Its wrapper hands the keywords that it does not name on to the written one.
            assert "kwargs" in inspect.signature(real.__init__).parameters, cls
        elif inspect.isfunction(real.__init__) and real.__init__.__module__.startswith("vllm."):
            # A decorator may swap in an __init__ with defaults of its own.
            width = 3 if kind == "written" and cls.node.decorator_list else 4
            theirs = parameters(inspect.signature(real.__init__))[1:]
            assert [p[:width] for p in signature.parameters] == [p[:width] for p in theirs], cls
        compared += 1
    assert compared > 100

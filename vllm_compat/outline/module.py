"""One source file."""

from __future__ import annotations

import ast
import re
from collections.abc import Container
from functools import cached_property

from .definitions import Binding, Function, Variable
from .lazy_names import lazy_names
from .scope import Scope
from .skeleton import FunctionNode, Skeleton, decode
from .syntax import last_name, strings_in


class Module:
    # For a script, the modules in its folder, which it imports as if they were top-level ones.
    neighbours: Container[str] = ()

    def __init__(self, name: str, path: str, source: bytes) -> None:
        self.name = name
        self.path = path
        self.source = source
        self.is_package = path.endswith("/__init__.py")

    def __repr__(self) -> str:
        return f"<Module {self.name}>"

    @property
    def text(self) -> str:
        """Only a parsed module keeps its text, since searches read many more files than that."""
        return self.skeleton.text if self.is_outlined else decode(self.source, self.path)

    @property
    def is_outlined(self) -> bool:
        return "skeleton" in vars(self)

    @cached_property
    def skeleton(self) -> Skeleton:
        return Skeleton(self.text, self.path)

    @cached_property
    def scope(self) -> Scope:
        return Scope(self.skeleton.node.body, self)

    @cached_property
    def functions(self) -> list[Function]:
        """Its functions and its classes' methods, in the order of the file."""
        scopes, functions = [self.scope], []
        for scope in scopes:
            functions += scope.functions
            scopes += [cls.scope for cls in scope.classes]
        return sorted(functions, key=lambda function: function.line)

    @cached_property
    def lazy(self) -> dict[str, list[Binding]] | None:
        """The names that its `__getattr__` serves, or None where the source cannot say."""
        return lazy_names(self)

    def set_indirectly(self, name: str) -> Variable | None:
        """A variable that no statement binds: it comes from `:=`, or a function's `global`."""
        if not name.isidentifier() or name not in self.text:
            return None
        for statement in self.skeleton.node.body if re.search(rf"{name}\s*:=", self.text) else ():
            if not isinstance(statement, FunctionNode | ast.ClassDef):
                for node in ast.walk(statement):
                    if isinstance(node, ast.NamedExpr) and node.target.id == name:
                        return Variable(name, node.lineno, self, None, None, node.value)
        declares = re.compile(rf"global\b(?:\\\n|.)*{name}\b")
        for function in self.scope.functions if declares.search(self.text) else ():
            if declares.search(function.source):
                for node in ast.walk(function.node):
                    if isinstance(node, ast.Global) and name in node.names:
                        return Variable(name, node.lineno, self, None)
        return None

    def exports(self, name: str) -> bool:
        """Whether `import *` brings `name`, if the module has it."""
        return not name.startswith("_") if self.all is None else name in self.all

    @cached_property
    def all(self) -> set[str] | None:
        """`__all__`, with whatever is added to it later."""
        if not self.scope.get("__all__"):
            return None
        names: set[str] = set()
        for node in ast.walk(self.skeleton.node):
            if isinstance(node, ast.Assign):
                target = node.targets[0]
            elif isinstance(node, ast.AugAssign | ast.AnnAssign):
                target = node.target
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
                target = node.func.value
            else:
                continue
            if last_name(target) == "__all__":
                names.update(strings_in(node))
        return names

    def absolute(self, name: str, level: int) -> str:
        """The module that `from <level dots><name> import` names here."""
        if not level and name.partition(".")[0] not in self.neighbours:
            return name
        level = level or 1
        # In a package's __init__.py, one dot means the package itself.
        steps_up = level - 1 if self.is_package else level
        parts = self.name.split(".")
        parts = parts[: max(0, len(parts) - steps_up)]
        return ".".join([*parts, name] if name else parts)

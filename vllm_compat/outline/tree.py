"""Resolves dotted names across the modules of one package."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from .._errors import CompatError
from .constructor import constructor
from .definitions import Binding, Class, Definition, Function, Import, Named, Opaque, Variable
from .files import Files
from .lazy_names import forwarded_to
from .module import Module
from .scope import END
from .signature import Signature
from .skeleton import SourceError, parse

_MODULE_ATTRIBUTES = {"__name__", "__file__", "__doc__", "__package__", "__spec__", "__dict__"}
_COMPILED = (".so", ".pyd", ".pyc")

# A Variable stands for a base that is computed.
Base = Class | Opaque | Variable


class Unknowable(CompatError):
    """The source does not settle the question."""


class Tree:
    """A name resolves to a list: empty if it is missing, and longer if an `if` decides."""

    def __init__(self, files: Files, package: str = "vllm") -> None:
        self.files = files
        self.package = package
        self._modules: dict[str, Module | Opaque | None] = {}
        self._mros: dict[Class, list[Base]] = {}

    def has(self, name: str, param: str | None = None) -> bool:
        found = self.lookup(name)
        if param is None or not found:
            return bool(found)
        answers = {param in signature.names for signature in self.signatures(name)}
        if len(answers) > 1:
            raise Unknowable(
                f"Cannot tell whether {name} takes {param!r}: it is defined more than once, and "
                "only some definitions do. Ask about one of them, in its own module."
            )
        return answers.pop()

    def lookup(self, name: str) -> list[Definition]:
        first, *rest = name.split(".")
        if first != self.package or not all(part.isidentifier() for part in rest):
            raise CompatError(
                f"Expected a dotted name that starts with {self.package!r}, found {name!r}."
            )
        found = self._import(Import(first, None), ())
        for part in rest:
            # A function may share its name with a submodule, and a class with a `None` fallback.
            parents = [d for d in found if isinstance(d, Module | Class)] or found
            found = _unique(
                member
                for parent in parents
                for member in (*self._submodule(parent, part), *self.member(parent, part))
            )
        return found

    def signatures(self, name: str) -> list[Signature]:
        """How the callable `name` is called, without any `self`."""
        owner, _, last = name.rpartition(".")
        found = self.lookup(owner if last == "__init__" else name)
        signatures = [s for definition in found if (s := self.signature(definition)) is not None]
        if not signatures:
            raise Unknowable(
                f"Expected {name} to be a function or class whose parameters are in "
                f"{self.package}'s source, found {found}. Ask without a parameter."
            )
        return signatures

    def signature(self, definition: Definition) -> Signature | None:
        if isinstance(definition, Class):
            return constructor(self, definition)
        if not isinstance(definition, Function) or definition.is_property:
            return None
        return definition.signature.bound() if definition.takes_receiver else definition.signature

    def module(self, name: str) -> Module | Opaque | None:
        if name not in self._modules:
            self._modules[name] = self._load(name)
        return self._modules[name]

    def member(
        self, parent: Definition, name: str, via: tuple[object, ...] = ()
    ) -> list[Definition]:
        """`parent.name`. `via` holds the lookups under way, so that a cycle ends."""
        if (parent, name) in via:
            return self._submodule(parent, name)
        via = (*via, (parent, name))
        if isinstance(parent, Module):
            return self._global(parent, name, via)
        if isinstance(parent, Class):
            return self._attribute(parent, name, via)
        if classes := self._declared_classes(parent):
            return _unique(found for cls in classes for found in self.member(cls, name, via))
        label = parent.name if isinstance(parent, Opaque) else parent.qualified_name
        raise Unknowable(
            f"Cannot tell whether {label} has {name!r}: {self.package}'s source does not say what "
            "that is. Ask about a module or class that it defines."
        )

    def mro(self, cls: Class) -> list[Base]:
        """Python's order of bases. The bases of a class that we cannot read are left out."""
        if cls not in self._mros:
            # A temporary entry, which ends the recursion if the bases form a cycle.
            self._mros[cls] = [cls]
            try:
                bases = self.bases(cls)
                lines: list[list[Base]] = [
                    self.mro(base) if isinstance(base, Class) else [base] for base in bases
                ]
            finally:
                del self._mros[cls]
            self._mros[cls] = [cls, *(lines[0] if len(lines) == 1 else _merge([*lines, bases]))]
        return self._mros[cls]

    def bases(self, cls: Class) -> list[Base]:
        bases: list[Base] = []
        for node in cls.node.bases:
            found = self.evaluate(node.value if isinstance(node, ast.Subscript) else node, cls)
            usable = [base for base in found if isinstance(base, Class | Opaque)]
            bases += usable or [Variable(ast.unparse(node), cls.line, cls.module, None)]
        return bases

    def bindings(self, holder: Module | Class, name: str, before: int = END) -> list[Binding]:
        """What the body of a module or class binds `name` to."""
        return holder.scope.get(name, before)

    def evaluate(
        self, node: ast.expr, at: Named, via: tuple[object, ...] = (), *, annotation: bool = False
    ) -> list[Definition]:
        """What `a.b.c` means where `at` is defined; nothing for any other expression."""
        if isinstance(node, ast.Attribute):
            parents = self.evaluate(node.value, at, via, annotation=annotation)
            return _unique(
                found
                for parent in parents
                if isinstance(parent, Module | Class | Opaque)
                for found in (
                    [Opaque(f"{parent.name}.{node.attr}")]
                    if isinstance(parent, Opaque)
                    else self.member(parent, node.attr, via)
                )
            )
        if not isinstance(node, ast.Name):
            return []
        bindings = (
            self.bindings(at.owner, node.id, at.line) if at.owner and not annotation else []
        ) or self.bindings(at.module, node.id, END if annotation else at.line)
        if annotation:
            # At run time the name may be only `None`.
            bindings = at.module.scope.declared.get(node.id, bindings)
        if bindings:
            return self.follow(bindings, via)
        return self.starred(at.module, node.id, via) or [Opaque(node.id)]

    def _load(self, name: str) -> Module | Opaque | None:
        if name.partition(".")[0] != self.package:
            return Opaque(name)
        path = name.replace(".", "/")
        directory, _, stem = path.rpartition("/")
        siblings = self.files.entries(directory) if directory else (stem,)
        if stem in siblings and "__init__.py" in self.files.entries(path):
            return self._read(name, f"{path}/__init__.py")
        if stem in siblings and _is_compiled("__init__", self.files.entries(path)):
            return Opaque(name)
        if f"{stem}.py" in siblings:
            return self._read(name, f"{path}.py")
        if _is_compiled(stem, siblings):
            return Opaque(name)
        if stem in siblings and self._holds_modules(path):
            return Module(name, f"{path}/__init__.py", b"")
        return None

    def _read(self, name: str, path: str) -> Module:
        return Module(name, path, self.files.read(path))

    def _holds_modules(self, directory: str, depth: int = 8) -> bool:
        """False for the folder of stale bytecode that a removed package leaves behind."""
        return depth > 0 and any(
            entry.endswith((".py", *_COMPILED))
            or self._holds_modules(f"{directory}/{entry}", depth - 1)
            for entry in self.files.entries(directory)
            if entry != "__pycache__"
        )

    def _submodule(self, parent: Definition, name: str) -> list[Definition]:
        is_package = isinstance(parent, Module) and parent.is_package
        found = self.module(f"{parent.name}.{name}") if is_package else None
        return [found] if found else []

    def _global(self, module: Module, name: str, via: tuple[object, ...]) -> list[Definition]:
        submodule = self._submodule(module, name)
        # A package that never mentions the name need not be parsed.
        if submodule and name.encode() not in module.source:
            return submodule
        found = (
            self.follow(self.bindings(module, name), via)
            or self.starred(module, name, via)
            or submodule
        )
        if found:
            return found
        if name in _MODULE_ATTRIBUTES or (name == "__path__" and module.is_package):
            return [Variable(name, 1, module, None)]
        if variable := module.set_indirectly(name):
            return [variable]
        if module.lazy and name in module.lazy:
            return self.follow(module.lazy[name], via)
        target = forwarded_to(module) if module.lazy is None else None
        if target and isinstance(successor := self.module(target), Module):
            return self.member(successor, name, via)
        unread = [s for s in module.scope.star_imports if isinstance(self.module(s), Opaque)]
        if unread or module.lazy is None:
            reason = (
                f"it imports all of {unread[0]}" if unread else "its __getattr__ computes names"
            )
            raise Unknowable(
                f"Cannot tell whether {module.name} has {name!r}: {reason}. Ask about the module "
                "that defines the name."
            )
        return []

    def starred(self, module: Module, name: str, via: tuple[object, ...] = ()) -> list[Definition]:
        for source_name in reversed(module.scope.star_imports):
            source = self.module(source_name)
            is_exported = isinstance(source, Module) and source.exports(name)
            if source and is_exported and (found := self.member(source, name, via)):
                return found
        return []

    def _attribute(self, cls: Class, name: str, via: tuple[object, ...]) -> list[Definition]:
        mro = self.mro(cls)
        classes = [base for base in mro if isinstance(base, Class)]
        for base in classes:
            if found := self.follow(self.bindings(base, name), via):
                return found
        for base in classes:
            if attribute := next(base.set_on_self(name), None):
                return [attribute]
        if name == "__init__" and constructor(self, cls) is not None:
            return [Variable(name, cls.line, cls.module, cls)]
        if computed := [base.name for base in mro if isinstance(base, Variable)]:
            raise Unknowable(
                f"Cannot tell whether {cls.qualified_name} has {name!r}: its base {computed[0]} "
                "is made when the code runs. Ask about the class that defines the member."
            )
        for unread in (base.name for base in mro if isinstance(base, Opaque)):
            if unread.startswith(f"{self.package}."):
                raise Unknowable(
                    f"Cannot tell whether {cls.qualified_name} has {name!r}: its base {unread} "
                    "is installed without its source."
                )
        return []

    def follow(self, bindings: Iterable[Binding], via: tuple[object, ...] = ()) -> list[Definition]:
        found: list[Definition] = []
        for binding in bindings:
            if isinstance(binding, Import):
                found += self._import(binding, via)
            elif isinstance(binding, Variable) and binding.value and binding not in via:
                # `Old = New` is another name for a class, function or module.
                meant = self.evaluate(binding.value, binding, (*via, binding))
                is_alias = meant and all(isinstance(m, Module | Class | Function) for m in meant)
                found += meant if is_alias else [binding]
            else:
                found.append(binding)
        return _unique(found) if len(found) > 1 else found

    def _import(self, imported: Import, via: tuple[object, ...]) -> list[Definition]:
        source = self.module(imported.module)
        if source is None or imported.name is None:
            return [source] if source else []
        if isinstance(source, Opaque):
            return [Opaque(f"{source.name}.{imported.name}")]
        return self.member(source, imported.name, via)

    def _declared_classes(self, value: Function | Variable | Opaque) -> list[Class]:
        """The classes that a variable or property is annotated with, or constructed from."""
        if isinstance(value, Opaque):
            return []
        if isinstance(value, Function):
            declared = value.header.returns if value.is_property else None
        else:
            made_by = value.value.func if isinstance(value.value, ast.Call) else None
            declared = value.annotation or made_by
        found = [
            definition
            for node in (_alternatives(declared) if declared else ())
            for definition in self.evaluate(node, value, annotation=True) or [Opaque("")]
        ]
        classes = [definition for definition in found if isinstance(definition, Class)]
        return classes if len(classes) == len(found) else []


def _is_compiled(stem: str, entries: Iterable[str]) -> bool:
    """Whether the module `stem` is there in a form that Python imports and we cannot read."""
    return any(entry.startswith(f"{stem}.") and entry.endswith(_COMPILED) for entry in entries)


def _alternatives(annotation: ast.expr) -> list[ast.expr]:
    """`A` and `B` for `"A | B | None"`."""
    if isinstance(annotation, ast.BinOp):
        return _alternatives(annotation.left) + _alternatives(annotation.right)
    if not isinstance(annotation, ast.Constant):
        return [annotation]
    if annotation.value is None:
        return []
    try:
        (statement,) = parse(str(annotation.value).strip(), "an annotation").body
    except (SourceError, ValueError):
        return [annotation]
    return _alternatives(statement.value) if isinstance(statement, ast.Expr) else [annotation]


def _unique(definitions: Iterable[Definition]) -> list[Definition]:
    return list(dict.fromkeys(definitions))


def _merge(lines: list[list[Base]]) -> list[Base]:
    """Python's C3 merge. If bases from the branches of an `if` conflict, the first wins."""
    merged = []
    while lines := [line for line in lines if line]:
        heads = (line[0] for line in lines)
        head = next((h for h in heads if not any(h in line[1:] for line in lines)), lines[0][0])
        merged.append(head)
        lines = [[base for base in line if base != head] for line in lines]
    return merged

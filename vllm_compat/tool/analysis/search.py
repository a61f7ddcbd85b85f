"""Questions that take a search of the whole plugin or of all of vLLM. They are slow."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from ...outline import Class, Module
from ...outline.syntax import last_name
from ..sources.snapshot import is_a_model, module_name
from .core.memo import memoized
from .core.plugin import PluginModule
from .core.release import Resolver
from .core.side import Side, across_files
from .core.values import Value, class_of
from .mentions import Mention, lines_at, mentions

_CLASS = re.compile(r"class (\w+) *(?:\[.*\])?\(((?:#.*|[^:#])*)")
_ALIAS = re.compile(r"\n *(_*[A-Z]\w*)(?:: [^=\n]+)? = ([\w.]+)(?=\s)")
_IMPORTED_AS = re.compile(r" as (_*[A-Z]\w*)")
_WORD = re.compile(r"\w+")


def upstream_modules(
    side: Resolver, word: str, near: str = "", *, only_its_kind: bool = False
) -> Iterator[Module]:
    """vLLM's modules that contain `word`, those closest to the path `near` first.

    `only_its_kind` leaves the models out, unless `near` is one.
    """
    folders = near.split("/")

    def distance(path: str) -> int:
        return -len([a for a, b in zip(path.split("/"), folders, strict=False) if a == b])

    # That file often has the answer, and then the others are not searched.
    home = module_at(side, near) if near.endswith(".py") else None
    if home and word.encode() in home.source:
        yield home
    for in_models in (
        (True, False) if is_a_model(near) else (False,) if only_its_kind else (False, True)
    ):
        for path in sorted(side.snapshot.containing(word, in_models=in_models), key=distance):
            if path != near and (module := module_at(side, path)):
                yield module


def module_at(side: Resolver, path: str) -> Module | None:
    module = side.module(module_name(path))
    return module if isinstance(module, Module) and module.path == path else None


def _matching(
    modules: Iterable[Module], word: str, pattern: str, by_name: str
) -> Iterator[Mention]:
    """A match without a dot counts only shortly after the text `by_name`, such as `setattr`."""
    for module in _that_may_match(modules, pattern):
        if lines := _lines_matching(module, pattern, by_name):
            yield from mentions(module, word, lines)


def _that_may_match(modules: Iterable[Module], pattern: str) -> Iterator[Module]:
    """The other files are not read, so an edit to them keeps the cached result."""
    return (m for m in modules if not isinstance(m, PluginModule) or m.may_match(pattern))


def _lines_matching(module: Module, pattern: str, by_name: str) -> list[int]:
    text = module.text
    places = (
        start
        for match in re.finditer(pattern, text)
        if text[(start := match.start()) - 1] == "."
        or text.find(by_name, max(0, start - 200), start) >= 0
    )
    return lines_at(text, places)


def writes(modules: Iterable[Module], name: str) -> Iterator[Mention]:
    found = _matching(modules, name, rf"""{name}(?:["']|\s*(?:=(?!=)|:[^\n]*=))""", "setattr")
    return (mention for mention in found if mention.is_written)


def reads(modules: Iterable[Module], name: str) -> Iterator[Mention]:
    found = _matching(modules, name, _read_of(name), "attr(")
    return (mention for mention in found if mention.is_read)


def may_read(modules: Iterable[Module], name: str) -> bool:
    """A string counts too, since `getattr` or `attrgetter("config.name")` may get it later."""
    for module in _that_may_match(modules, _read_of(name)):
        found = _matching([module], name, _read_of(name), "")
        if any(each.is_read or isinstance(each.node, ast.Constant) for each in found):
            return True
        if f'.{name}"' in module.text or f".{name}'" in module.text:
            return True
    return False


def _read_of(name: str) -> str:
    return rf"""{name}\b(?<=[."']{name})(?!\s*=[^=])"""


def upstream_reads(side: Side, name: str, near: str) -> Iterator[Mention]:
    return reads(upstream_modules(side, name, near), name)


def plugin_calls(side: Side, name: str) -> bool:
    """Whether the plugin uses a method of that name, outside the methods with the same name."""
    for read in reads(side.plugin.containing(name), name):
        is_a_probe = isinstance(read.parent, ast.Call) and last_name(read.parent) == "hasattr"
        if not (is_a_probe or (read.function and read.function.name == name)):
            return True
    return False


def may_be(side: Side, receiver: Value, cls: Class) -> bool | None:
    """Whether `receiver` can be an object of `cls`; None if that is unknown."""
    classes = [class_of(atom) for atom in receiver]
    if any(other and (other in side.mro(cls) or cls in side.mro(other)) for other in classes):
        return True
    is_known = all(
        other or isinstance(atom, Module) for other, atom in zip(classes, receiver, strict=True)
    )
    return False if is_known else None


def plugin_patches(side: Side, owner: Module | Class, name: str) -> bool:
    """Whether the plugin sets `name` on that module or class itself, or on a base of it."""
    patched = _patched(side, name)
    homes = side.classes(owner) if isinstance(owner, Class) else [owner]
    return not patched.isdisjoint(homes)


@across_files
def _patched(side: Side, name: str) -> set[Module | Class]:
    # Most writes are to `self`. They are never patches, so the pattern skips them.
    pattern = rf"""{name}(?:(?<=\.{name})(?<!self\.{name})\s*=(?!=)|["']\s*,)"""
    # A constructor is in nearly every file, and is hardly ever patched.
    words = (f".{name} =", f'"{name}"', f"'{name}'") if name.startswith("__") else (name,)
    modules = dict.fromkeys(m for word in words for m in side.plugin.containing(word))
    found = (
        mention for mention in _matching(modules, name, pattern, "setattr") if mention.is_written
    )
    receivers = (atom for write in found for atom in write.receiver(side))
    return {atom for atom in receivers if isinstance(atom, (Module, Class))}


def subclass_with(side: Side, modules: Iterable[Module], cls: Class, name: str) -> Class | None:
    """A class in `modules` that derives from `cls` and has `name` where `cls` does not."""
    others = (other for other in classes_with(modules, name) if other is not cls)
    return next((other for other in others if other.node.bases and cls in side.mro(other)), None)


@memoized
def homes_of_heirs(side: Side, cls: Class) -> set[Module]:
    """vLLM's modules that may have a class that derives from `cls`. This parses none."""
    homes, names = set(), [cls.name, *([cls.owner.name] if cls.owner else [])]
    for name in names:
        for module in upstream_modules(side, name):
            for heir, bases in _derivations(side, module):
                if name in bases:
                    homes.add(module)
                    if heir not in names:
                        names.append(heir)
    return homes


@memoized
def _derivations(side: Side, module: Module) -> list[tuple[str, list[str]]]:
    """Each class with the words among its bases, and each alias with what it stands for."""
    text = module.text
    pairs = [*_CLASS.findall(text), *_ALIAS.findall(text)]
    for match in _IMPORTED_AS.finditer(text):
        line = text.rfind("\n", 0, match.start()) + 1
        pairs.append((match[1], text[line : match.start()]))
    return [(name, _WORD.findall(source)) for name, source in pairs]


@across_files
def plugin_heir_with(side: Side, cls: Class, name: str) -> str | None:
    """The name of a class of the plugin that derives from vLLM's `cls` and has `name`."""
    heir = subclass_with(side, side.plugin.containing(name), cls, name)
    return heir.name if heir else None


def classes_with(modules: Iterable[Module], name: str) -> Iterator[Class]:
    may_define = re.compile(
        rf"{name}(?<!\w{name})(?:(?<=def {name})|(?<=class {name})|\s*(?::|=(?!=)))"
    )
    for module in _that_may_match(modules, may_define.pattern):
        if b"class " in module.source and may_define.search(module.text):
            classes = list(module.scope.classes)
            for cls in classes:
                if defines(cls, name):
                    yield cls
                if ast.ClassDef in map(type, cls.node.body):
                    classes += cls.scope.classes


def defines(cls: Class, name: str) -> bool:
    return name in cls.scope or next(cls.set_on_self(name), None) is not None

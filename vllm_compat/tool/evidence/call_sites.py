"""Finds where vLLM calls a function that the plugin has replaced."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Callable, Iterator

import stringzilla

from ...outline import Class, Function, Module, Signature
from ...outline.skeleton import BRACKETS, SourceError, parse
from ...outline.syntax import dotted, last_name
from ..analysis.core.binding import Arguments, bind
from ..analysis.core.memo import memoized
from ..analysis.core.side import Side, is_upstream
from ..analysis.core.values import Instance, Subclass, Super, class_of
from ..analysis.evaluate.frames import LazyFrame
from ..analysis.mentions import Mention, mentions
from ..analysis.search import upstream_modules, writes
from .inherited import can_run, is_replaced_everywhere
from .replacements import Replacement

_CLASS_CALL = re.compile(r"\((?:(?<=cls\()|(?<=_class\())")
_LEAST_KEYWORDS = 3
_RUN_BY_CALLING = {"__init__", "__call__", "forward", "forward_oot"}


def calls_named(
    side: Side,
    target: Function | Class,
    is_wanted: Callable[[Arguments], bool],
    unless_in: Side | None,
) -> Iterator[tuple[Mention, Arguments]]:
    """Calls of the target's name whose arguments are wanted, except those that `unless_in` has.

    Each call's own text is parsed first, so a file is parsed only if it has a wanted call.
    """
    name = target.name
    # A Triton kernel is launched as `kernel[grid](...)`.
    opens = "[" if isinstance(target, Function) and "jit" in target.decorators else "("
    is_a_method = isinstance(target, Function) and target.owner is not None
    spelling = f".{name}{opens}" if is_a_method else f"{name}{opens}"
    for module in upstream_modules(side, spelling, target.module.path):
        twin = unless_in and unless_in.module(module.name)
        for line, arguments in _calls_in(side, module, twin, name, opens, is_a_method):
            for mention in mentions(module, name, [line]) if is_wanted(arguments) else ():
                if mention.node is getattr(mention.parent, "value" if opens == "[" else "func", 0):
                    yield mention, arguments


@memoized
def _calls_in(
    side: Side, module: Module, twin: object, name: str, opens: str, is_a_method: bool
) -> list[tuple[int, Arguments]]:
    is_bare = rf"(?<!\w{name})(?<!def {name})(?<!class {name})"
    before = rf"(?<=\.{name})" if is_a_method else is_bare
    text, found = module.text, []
    for match in re.finditer(rf"{name}{before}(?=\{opens})", text):
        grid = BRACKETS.match(text, match.end()) if opens == "[" else None
        brackets = BRACKETS.match(text, (grid or match).end())
        if brackets is None or (
            isinstance(twin, Module)
            and stringzilla.contains(twin.source, text[match.start() : brackets.end()].encode())
        ):
            continue
        if arguments := _arguments_in(brackets[0]):
            found.append((text.count("\n", 0, match.start()) + 1, arguments))
    return found


def passed_indirectly(
    side: Side,
    home: Module | Class,
    target: Function | Class,
    keyword: str,
    unless_in: Side | None,
) -> str | None:
    """The place of a call that passes it through a `**` dict, or has its callee in a variable."""
    if isinstance(target, Function) and target.owner:
        return None
    for module in upstream_modules(side, target.name, target.module.path):
        times = _times_passed(module, keyword)
        if not times or (
            unless_in and times <= _times_passed(unless_in.module(module.name), keyword)
        ):
            continue
        for function in module.functions:
            source = function.source
            if target.name in source and any(sign in source for sign in _signs_of(keyword)):
                for node in ast.walk(function.node) if target.name in function.words else ():
                    if isinstance(node, ast.Call) and _may_pass(node, function, keyword):
                        site = Mention(node.func, node, module, function)
                        if reaches(side, site, home, target):
                            return site.place
    return None


def _signs_of(keyword: str) -> tuple[str, ...]:
    return f"{keyword}=", f'"{keyword}"', f"'{keyword}'"


def _times_passed(module: object, keyword: str) -> int:
    source = module.source if isinstance(module, Module) else b""
    return sum(stringzilla.count(source, sign.encode()) for sign in _signs_of(keyword))


def passed_to_a_class_in_a_variable(
    side: Side, target: Class, signature: Signature, keyword: str
) -> str | None:
    """The place of a call such as `worker_cls(...)` that passes it, and fits only `signature`."""
    for module in upstream_modules(side, f"{keyword}=", target.module.path):
        for mention in mentions(module, keyword) if _has_class_call(module, keyword) else ():
            call = mention.parent
            if isinstance(mention.node, ast.keyword) and isinstance(call, ast.Call):
                arguments = Arguments.written_in(call)
                is_telling = len(arguments.keywords) >= _LEAST_KEYWORDS or (
                    last_name(call.func).partition("_")[0] == target.name.lower()
                )
                fits = is_telling and not bind(arguments, signature)
                fits = fits and bool(_CLASS_CALL.search(f"{last_name(call.func)}("))
                caller = mention.function
                if fits and not (caller and is_replaced_everywhere(side, caller)):
                    return f"{module.path}:{call.lineno}"
    return None


def passed_to_a_value(side: Side, found: Replacement, keyword: str) -> str | None:
    """The place of a call that passes it to an object, as in `self.layer(...)`, or to its class."""
    home, owner = found.home, found.new.owner
    if not (isinstance(home, Class) and owner) or found.name not in _RUN_BY_CALLING:
        return None
    kind = Subclass if found.name == "__init__" else Instance
    # An object that vLLM constructs by name is the plugin's only if that has been swapped in.
    is_swapped_in = found.is_patch or found.name == "forward_oot"
    signs = f"return {home.name}", f"_cls = {home.name}"
    if kind is Subclass and not any(map(side.plugin.containing, signs)):
        return None
    for module in upstream_modules(side, f"{keyword}=", owner.module.path):
        is_near = owner.name.encode() in module.source or (
            kind is Subclass and b"_cls(" in module.source
        )
        for mention in mentions(module, keyword) if is_near else ():
            call, caller = mention.parent, mention.function
            if isinstance(mention.node, ast.keyword) and isinstance(call, ast.Call):
                for atom in LazyFrame(side, module, caller).value(call.func):
                    lands = type(atom) is kind and (
                        is_swapped_in or not getattr(atom, "is_exact", 0)
                    )
                    lands = lands and class_of(atom) in side.mro(home)
                    if lands and not (caller and is_replaced_everywhere(side, caller)):
                        return f"{module.path}:{call.lineno}"
    return None


def _has_class_call(module: Module, keyword: str) -> bool:
    """Searches the text, so that most files that have the keyword are not parsed."""
    if not any(stringzilla.contains(module.source, sign) for sign in (b"cls(", b"_class(")):
        return False
    text = module.text
    calls = (BRACKETS.match(text, call.end() - 1) for call in _CLASS_CALL.finditer(text))
    return any(brackets is None or keyword in brackets[0] for brackets in calls)


def _may_pass(call: ast.Call, function: Function, keyword: str) -> bool:
    arguments = Arguments.written_in(call)
    is_a_key = not {f'"{keyword}"', f"'{keyword}'"}.isdisjoint(function.words) or re.search(
        rf"dict\([^)]*\b{keyword}=", function.body_text
    )
    return keyword in arguments.keywords or (arguments.has_more_keywords and bool(is_a_key))


@functools.lru_cache(maxsize=2048)
def _arguments_in(brackets: str) -> Arguments | None:
    try:
        (statement,) = parse(f"f{brackets}", "a call").body
    except SourceError:
        # Prose in a comment or docstring.
        return None
    call = getattr(statement, "value", None)
    return Arguments.written_in(call) if isinstance(call, ast.Call) else None


def reaches(
    side: Side, site: Mention, home: Module | Class, target: Function | Class
) -> bool | None:
    """Whether that call can reach the plugin's code in `home`; None if we cannot tell."""
    assert isinstance(site.node, ast.expr)
    if site.function and is_replaced_everywhere(side, site.function):
        return False
    frame = LazyFrame(side, site.module, site.function)
    if isinstance(target, Class):
        swapped_in = () if is_upstream(home) else _only_swapped_in(side, target)
        return target in frame.value(site.node) and (not swapped_in or site.module in swapped_in)
    if isinstance(home, Module):
        if isinstance(site.node, ast.Attribute):
            return home in frame.value(site.node.value)
        if target not in frame.value(site.node):
            return False
        # A module that imports the name sees the patch only if it imports it afterwards.
        return site.module is home or (None if f"from {home.name} " in site.module.text else False)
    if not isinstance(site.node, ast.Attribute):
        return False
    receiver = frame.value(site.node.value)
    classes = [class_of(atom) for atom in receiver if not _runs_no_override(side, atom, home)]
    on_self = dotted(site.node.value) == "self"
    if any(cls in side.mro(home) for cls in classes if cls):
        return can_run(side, home, site.function) if on_self and site.function else True
    if is_upstream(home) and any(home in side.mro(cls) for cls in classes if cls):
        return True
    if not on_self and any(_is_mixed_into(side, home, cls) for cls in classes if cls):
        return True
    is_known = all(class_of(atom) or isinstance(atom, Module) for atom in receiver)
    return False if is_known else None


def _runs_no_override(side: Side, receiver: object, home: Class) -> bool:
    """True for `super().method()`, and for `Base.method()` unless the plugin replaces `Base`."""
    if isinstance(receiver, Class) and not is_upstream(home):
        signs = f".{receiver.name} =", f', "{receiver.name}",'
        return not any(map(side.plugin.containing, signs))
    return isinstance(receiver, Super)


def _only_swapped_in(side: Side, cls: Class) -> set[object]:
    """The modules that import a class, where the plugin swaps it in those and nowhere else."""
    patches = writes(side.plugin.containing(f".{cls.name} ="), cls.name)
    homes = {home for patch in patches for home in patch.receiver(side)}
    are_importers = all(isinstance(home, Module) and not home.is_package for home in homes)
    signs = f'"{cls.name}"', f"'{cls.name}'", f"{cls.name}.register_oot"
    is_registered = bool(homes) and any(map(side.plugin.containing, signs))
    return homes if are_importers and cls.module not in homes and not is_registered else set()


def _is_mixed_into(side: Side, home: Class, sibling: Class) -> bool:
    """Whether one of the plugin's classes derives from both."""
    return any(
        len(cls.node.bases) > 1 and {home, sibling} <= set(side.classes(cls))
        for module in side.plugin.deriving_from(sibling.name)
        for cls in module.scope.classes
    )

"""Faults that a file shows on its own: syntax, undefined names, and a definition made twice."""

from __future__ import annotations

import ast
import builtins
import re
import symtable
import sys
import warnings
from collections.abc import Iterator

from ....outline import Module
from ....outline.skeleton import SourceError, code_words
from ...analysis.changes import words_in
from ...analysis.mentions import Mention, mentions
from ...base.findings import Finding, Severity
from ...git.diffs import FileDiff
from .merge import Merge
from .origin import Origins
from .trees import Sides, TreeSide

_ALWAYS_THERE = {
    *dir(builtins),
    *("__file__", "__path__", "__builtins__", "__cached__", "__annotations__", "__class__"),
    *("__module__", "__qualname__", "__conditional_annotations__", "__classdict__"),
    *("WindowsError", "ExceptionGroup", "BaseExceptionGroup", "exit", "quit", "help"),
}
_OPENS = (b"def ", b"async def ", b"class ", b"@", b"    def ", b"    async def ", b"    @")
_DEFINITION = re.compile(
    r"(?m)^(?:(?:async def|def|class) (\w+)|(\w+) *[:=]|(?:from \S+ )?import (.*))"
)


def faults_in_files(merge: Merge, sides: Sides) -> Iterator[Finding]:
    origins, merged, of_both = Origins(merge, sides), sides.merged, set(merge.of_both)
    for path, file in merge.from_fork.by_new_path.items():
        if path not in merged.snapshot.blobs:
            continue
        module = merged.open(path)
        is_suspect = path in of_both or not _changed_parts_parse(module, file)
        if is_suspect and (broken := list(_syntax(merged, module))):
            yield from origins.sorted_out(broken[0], _syntax)
            continue
        checks = [_undefined, _defined_twice] if path in of_both else []
        if not checks:
            removed = "\n".join(line for hunk in file.hunks or () for line in hunk.removed)
            added = "\n".join(file.added_lines().values())
            lost = _defined_in(removed) - _defined_in(added)
            lost = lost and lost & words_in(module.source)
            if any(name.decode() not in module.scope for name in lost):
                checks = [_undefined]
        for check in checks:
            for finding in check(merged, module):
                yield from origins.sorted_out(finding, check, even_upstreams=check is _undefined)


def _defined_in(lines: str) -> set[bytes]:
    defined = " ".join(map(" ".join, _DEFINITION.findall(lines)))
    return words_in(defined.encode()) - {b"as", b"vllm"}


def _changed_parts_parse(module: Module, file: FileDiff) -> bool:
    """A quick test for upstream's own files, which parses only the definitions that changed."""
    lines, parts = module.source.split(b"\n"), set()
    for hunk in file.hunks or ():
        before = range(min(hunk.new_line - 2, len(lines) - 1), -1, -1)
        after = range(hunk.new_lines.stop - 1, len(lines))
        start = next((n for n in before if lines[n].startswith(_OPENS)), 0)
        end = next((n for n in after if not lines[n - 1] and lines[n].startswith(_OPENS)), None)
        parts.add((start, end))
    try:
        for start, end in parts:
            text = b"\n".join(lines[start:end]).decode()
            _symbols(f"if 1:\n{text}" if text.startswith(" ") else text, module.path)
    except (SourceError, ValueError):
        return False
    return file.hunks is not None


def _symbols(text: str, path: str) -> symtable.SymbolTable:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return symtable.symtable(text, path, "exec")
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise SourceError(f"Cannot parse {path}: {error}.") from error


def _syntax(side: TreeSide, module: Module) -> Iterator[Finding]:
    """This compiles, since parsing alone misses a keyword argument that both sides added."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(module.source, module.path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line, reason = getattr(error, "lineno", None) or 1, getattr(error, "msg", str(error))
        lines = module.source.decode(errors="replace").split("\n")
        change = "A file does not parse with Python {}.{}".format(*sys.version_info)
        symbol = "".join(lines[line - 1 : line]).strip()
        yield Finding("syntax-error", "break", module.path, line, symbol, change, quoted=reason)


def _undefined(side: TreeSide, module: Module) -> Iterator[Finding]:
    """pyflakes would give false alarms, as for an annotated global that a function sets."""
    top = _symbols(module.text, module.path)
    bound, used = set(_ALWAYS_THERE), dict[str, set[int]]()
    for table, in_the_class in _scopes(top, set()):
        for symbol in table.get_symbols():
            name, is_bound = symbol.get_name(), symbol.is_assigned() or symbol.is_imported()
            is_visible = symbol.is_parameter() or symbol.is_free() or name in in_the_class
            if is_bound and (table is top or symbol.is_declared_global()):
                bound.add(name)
            elif symbol.is_referenced() and not (is_bound or is_visible):
                used.setdefault(name, set()).add(table.get_lineno())
    for name in sorted(used.keys() - bound):
        if side.global_named(module, name) != [] and module.scope.star_imports:
            continue
        for mention in mentions(module, name):
            if _is_a_global_read(mention, used[name]):
                severity: Severity = "review" if _may_not_raise(mention, module) else "break"
                line = getattr(mention.node, "lineno", 1)
                change = f"`{name}` is not defined"
                yield Finding("undefined-name", severity, module.path, line, name, change)


def _scopes(
    table: symtable.SymbolTable, in_the_class: set[str]
) -> Iterator[tuple[symtable.SymbolTable, set[str]]]:
    """An annotation can have a scope of its own, which sees the names of the class around it."""
    yield table, in_the_class
    if table.get_type() == "class":
        in_the_class = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_local()}
    for child in table.get_children():
        is_an_annotation = child.get_type() not in ("function", "class")
        yield from _scopes(child, in_the_class if is_an_annotation else set())


def _is_a_global_read(mention: Mention, scopes: set[int]) -> bool:
    """`scopes` has the first lines of the scopes in which the name is no local."""
    function, node = mention.function, mention.node
    if not isinstance(node, ast.Name) or not isinstance(node.ctx, ast.Load):
        return False
    if function is None or node.lineno < function.node.body[0].lineno:
        return True
    return any(function.line <= line <= function.last_line for line in scopes)


def _may_not_raise(mention: Mention, module: Module) -> bool:
    """Python skips a local variable's annotation. Code may also add globals, or catch the error."""
    parent = mention.parent
    is_annotation = isinstance(parent, ast.AnnAssign) and parent.annotation is mention.node
    is_dynamic = any(sign in module.source for sign in (b"globals()[", b"except NameError"))
    return is_dynamic or (is_annotation and mention.function is not None)


def _defined_twice(side: TreeSide, module: Module) -> Iterator[Finding]:
    """Both sides added it, in different places, and the later one wins."""
    for scope in (module.scope, *(cls.scope for cls in module.scope.classes)):
        plain = [
            function
            for function in scope.functions
            if function.decorators.isdisjoint(("overload", "setter", "deleter", "register"))
        ]
        for first in plain:
            (last, *others) = scope.get(first.name)[::-1] or [first]
            if last is not first and first not in others and last in plain and first.name != "_":
                assert isinstance(last, type(first))
                is_same = code_words(first.source) == code_words(last.source)
                yield Finding(
                    "defined-twice",
                    "review" if is_same else "silent",
                    module.path,
                    first.line,
                    first.qualified_name,
                    f"`{first.name}` is defined twice",
                    f"The one on line {last.line} replaces this one",
                )

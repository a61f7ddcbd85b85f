"""One file, less what no kept vLLM can reach."""

from __future__ import annotations

import ast
import re
import symtable
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import stringzilla

from ...outline.skeleton import SourceError, decode
from ..report.progress import progress
from ..sources.plugin_files import PluginFile, PluginFiles
from .blocks import Blocks
from .guards import Guards
from .names import Names
from .text import Text
from .verdicts import GUARDS, Verdicts


class Note(NamedTuple):
    path: str
    line: int
    message: str


class Pruned(NamedTuple):
    file: PluginFile
    source: bytes
    removed: list[Note]
    left: list[Note]


def prune_all(plugin: PluginFiles, verdicts: Verdicts) -> tuple[list[Pruned], list[str]]:
    """Each file that has guards, and why any could not be pruned."""
    # A file with null bytes may be UTF-16, in which a guard would go unseen.
    signs = [b"\0", *(guard.encode() for guard in GUARDS)]
    files = [f for f in plugin.files if f.is_checked and any(sign in f.source for sign in signs)]
    results, problems = [], list(plugin.unreadable.values())
    with progress("Pruning", len(files)) as advance:
        for file in files:
            try:
                results.append(prune(file, verdicts, plugin.files))
            except SourceError as error:
                problems.append(str(error))
            except RecursionError:
                problems.append(f"{file.path} nests too deeply to be pruned.")
            advance(1)
    return results, problems + verdicts.problems


def prune(file: PluginFile, verdicts: Verdicts, others: Sequence[PluginFile]) -> Pruned:
    text = Text(file.source, file.path)
    guards = Guards(text, verdicts)
    blocks = Blocks(text, guards.conditions, guards.are_in)
    blocks.prune(text.tree.body)
    for assignment, reads in guards.local_flags.items():
        if text.is_alone(assignment) and all(text.is_deleted(text.start(read)) for read in reads):
            blocks.remove(assignment)
    Names(text, blocks, lambda name: _is_exported(file, name, others)).drop_unused_imports()
    blocks.fill_empty_blocks()
    source = text.result()

    removed, left = [], []
    for node, answer in guards.answers.items():
        if not text.is_deleted(text.start(node)):
            left.append(Note(file.path, node.lineno, f"`{ast.unparse(node)}` is always {answer}."))
        elif isinstance(node, ast.Call):
            is_by_source = "version" not in ast.unparse(node.func) and "vllm." in ast.unparse(node)
            where = (
                f"in the source of {', '.join(verdicts.releases)}"
                if is_by_source
                else "from now on"
            )
            removed.append(
                Note(file.path, node.lineno, f"`{ast.unparse(node)}` is {answer} {where}.")
            )
    for node, doubt in guards.doubts.items():
        if not text.is_deleted(text.start(node)):
            left.append(Note(file.path, node.lineno, f"`{ast.unparse(node)}`: {doubt}."))
    if source != file.source and (error := _syntax_error(source, file.path)):
        message = f"Without its guards the file would not compile ({error})."
        return Pruned(file, file.source, [], [Note(file.path, min(removed or left).line, message)])
    return Pruned(file, source, sorted(removed), sorted(left))


def _syntax_error(source: bytes, path: str) -> str | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # Stricter than a parse: it also finds a `nonlocal` that has lost its variable.
            symtable.symtable(decode(source, path), path, "exec")
    except (SyntaxError, SourceError) as error:
        return str(getattr(error, "msg", error))
    return None


def _is_exported(file: PluginFile, name: str, others: Sequence[PluginFile]) -> bool:
    """Whether another file imports the name from this one, or patches it here."""
    module = re.escape(file.module.rpartition(".")[2])
    by_attribute = rf"""(?:\.|["']?,\s*["']){name}\b"""
    by_import = rf" import (?:\*|(?:\([^)]*|[^\n]*)\b{name}\b)"
    by_alias = rf" as (\w+)\b[\s\S]*\b\1{by_attribute}"
    takes_it = re.compile(rf"{module}(?:{by_attribute}|{by_import}|{by_alias})".encode())
    needle = file.module.rpartition(".")[2].encode()
    return any(
        other is not file
        and stringzilla.contains(other.source, needle)
        and takes_it.search(other.source)
        for other in others
    )

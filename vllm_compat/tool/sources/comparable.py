"""Refuses two vLLMs whose comparison would find nothing, whatever the plugin does."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..._errors import CompatError
from ...outline import Module
from .directory import DirectorySnapshot
from .snapshot import BUILT, Snapshot, module_name

_IMPORT = re.compile(rb"\nfrom (vllm[\w.]*|\.[\w.]*) import|\nimport (vllm[\w.]*)")


def require_two_vllms(old: Snapshot, new: Snapshot) -> None:
    if _is_the_same(old, new):
        raise CompatError(
            f"There is nothing to compare: {old.label} and {new.label} are the same vLLM. "
            "Name another with --from, or check against this one with --to alone."
        )


def require_whole(old: Snapshot, new: Snapshot) -> None:
    if isinstance(old, DirectorySnapshot) and (gap := _gap(old, new)):
        raise CompatError(f"{old.label} is not a whole vLLM: {gap}. Check it out in full.")


def _is_the_same(old: Snapshot, new: Snapshot) -> bool:
    """The same files with two version numbers are two vLLMs, since guards read the number."""
    if old.build and new.build:
        versions = {build.release or build.version for build in (old.build, new.build)}
        if len(versions) > 1:
            return False
    written = _written(old)
    return written == _written(new) and all(old.read(path) == new.read(path) for path in written)


def _written(snapshot: Snapshot) -> list[str]:
    """The files that a checkout, an sdist and a wheel of one vLLM all have."""
    paths = (path for path in snapshot.paths if path.endswith(".py"))
    return [path for path in paths if not BUILT.fullmatch(module_name(path))]


def _gap(folder: Snapshot, other: Snapshot) -> str | None:
    """Files are missing if the folder imports a module that only the other vLLM has."""
    if folder.paths == ["vllm/__init__.py"]:
        return "it has only vllm/__init__.py"
    own = _written(folder)
    lacking = set(map(module_name, _written(other))).difference(map(module_name, own))
    # A package needs no __init__.py.
    lacking = {name for name in lacking if not folder.entries(name.replace(".", "/"))}
    for path in own if lacking else ():
        module = Module(module_name(path), path, folder.read(path))
        # A quick search of the text comes first. The syntax tree then confirms it.
        if not lacking.isdisjoint(_spelt(module)):
            for name in _imported(module):
                if name in lacking:
                    return f"{path} imports {name}, which is missing"
    return None


def _spelt(module: Module) -> Iterator[str]:
    for source, whole in _IMPORT.findall(b"\n" + module.source):
        name = (source or whole).decode()
        yield module.absolute(name.lstrip("."), len(name) - len(name.lstrip(".")))


def _imported(module: Module) -> Iterator[str]:
    for node in module.skeleton.node.body:
        if isinstance(node, ast.ImportFrom):
            yield module.absolute(node.module or "", node.level)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)

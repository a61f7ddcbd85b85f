"""The stretches of text that a pin's `files` stand for."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Container, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...._errors import CompatError
from ...._project.config import did_you_mean
from .declared import FileRule, Pin
from .documents import Document, Span

if TYPE_CHECKING:
    from .entries import Node, Outline


class Scope(NamedTuple):
    """A file, or one entry of it."""

    document: Document
    span: Span
    entry: str | None
    # Whether the configuration spells it out, with no wildcard.
    is_named: bool

    def holds(self, offset: int) -> bool:
        return self.span[0] <= offset < self.span[1]


def is_yaml(document: Document) -> bool:
    return document.path.suffix.lower() in (".yaml", ".yml")


@functools.lru_cache(maxsize=64)
def outline(document: Document) -> Outline:
    from .entries import Outline

    return Outline(document)


def scopes(
    pin: Pin, rule: FileRule, entry: str | None, among: Container[str] | None = None
) -> Iterator[Scope]:
    """`among` limits them to the files with those real paths."""
    root = pin.project.config.root
    is_named = os.path.lexists(root / rule.path) or not re.search(r"[*?[]", rule.path)
    paths = [root / rule.path] if is_named else _matching(root, rule.path)
    if among is not None:
        paths = [path for path in paths if os.path.exists(path) and os.path.realpath(path) in among]
    documents = [pin.project.document(path) for path in paths]
    documents = [document for document in documents if not document.is_binary]
    if among is None and not documents:
        raise CompatError(f"No text file in {root} matches {rule.path!r}.")
    # A changelog keeps old values on purpose.
    changelogs = {os.path.realpath(p.changelog) for p in pin.project.pins.values() if p.changelog}
    documents = [document for document in documents if str(document.path) not in changelogs]
    if entry is None:
        yield from (Scope(d, (0, len(d.text)), None, is_named) for d in documents)
    elif documents:
        for document, name, node in select(documents, entry):
            yield Scope(document, node.span, name, is_named and name == entry)


def select(documents: Sequence[Document], entry: str) -> list[tuple[Document, str, Node]]:
    """`/` leads into an entry, and `*` stays within one level."""
    named = [(d, *found) for d in documents for found in outline(d).at_depth(entry.count("/"))]
    chosen = [found for found in named if found[1] == entry or fnmatchcase(found[1], entry)]
    if not chosen:
        files = documents[0].name if len(documents) == 1 else f"{len(documents)} files"
        advice = did_you_mean(entry, [name for _, name, _ in named])
        raise CompatError(f"There is no entry {entry!r} in {files}.{advice}")
    return chosen


def _matching(root: Path, pattern: str) -> list[Path]:
    try:
        # Up to Python 3.12, a final `**` gives only folders.
        found = sorted(root.glob(re.sub(r"\*\*$", "**/*", pattern)))
    except (NotImplementedError, ValueError) as error:
        raise CompatError(f"Cannot use the pattern {pattern!r}: {error}.") from error
    is_foreign = functools.cache(_is_foreign)
    return [
        path
        for path in found
        if os.path.isfile(path)
        and not any(is_foreign(root / folder) for folder in path.relative_to(root).parents[:-1])
    ]


def repeaters(document: Document, offset: int) -> set[int]:
    """The YAML aliases that repeat the text at `offset`, directly or through other aliases."""
    found, pending = set[int](), [offset]
    while pending:
        inner = pending.pop()
        for alias, node in outline(document).aliases:
            if node.start <= inner < node.end and alias not in found:
                found.add(alias)
                pending.append(alias)
    return found


def _is_foreign(folder: Path) -> bool:
    return folder.name in (".git", "node_modules") or os.path.isfile(folder / "pyvenv.cfg")

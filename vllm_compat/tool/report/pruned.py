"""What `prune` removed, and what it left for a person."""

from __future__ import annotations

import difflib
import json
import os
from collections.abc import Iterator, Sequence

from ..edits.prune import Note, Pruned
from .github import annotation
from .markdown import code, code_block
from .report import counted
from .text import printable


def render(results: Sequence[Pruned], form: str, *, with_diff: bool) -> bytes:
    """Bytes, so that a diff applies whatever the file's encoding and line ends are."""
    removed = [note for result in results for note in result.removed]
    left = [note for result in results for note in result.left]
    changed = [result for result in results if result.source != result.file.source]
    diff = b"".join(line for result in changed for line in _diff(result)) if with_diff else b""
    summary = (
        f"{'Would remove' if with_diff else 'Removed'} {counted(len(removed), 'guard')} in "
        f"{counted(len(changed), 'file')}." + f" {len(left)} left to look at." * bool(left)
    )
    # A version guard's answer needs no evidence.
    notes = [*(note for note in removed if "in the source of" in note.message), *left]
    shown = diff.decode(errors="replace")
    if form == "json":
        document = {
            "files": [result.file.path for result in changed],
            "removed": [note._asdict() for note in removed],
            "left": [note._asdict() for note in left],
        }
        lines = [json.dumps(document | ({"diff": shown} if with_diff else {}), indent=2)]
    elif form == "github":
        lines = [annotation("notice", "prune", *note) for note in (*removed, *left)] + [summary]
    elif form == "markdown":
        lines = [summary, "", *(f"- {code(_line(note))}" for note in notes)]
        lines += ["", code_block(shown.rstrip("\n"), "diff")] * bool(diff)
    else:
        return diff + "\n".join([*map(_line, notes), summary, ""]).encode()
    return "\n".join([*lines, ""]).encode()


def _line(note: Note) -> str:
    return printable(f"{note.path}:{note.line}: {note.message}")


def _diff(result: Pruned) -> Iterator[bytes]:
    before, after = (_lines(source) for source in (result.file.source, result.source))
    path = os.fsencode(result.file.path)
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, b"a/" + path, b"b/" + path):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _lines(source: bytes) -> list[bytes]:
    *lines, last = source.split(b"\n")
    return [line + b"\n" for line in lines] + [last] * bool(last)

"""What `prune` removed, and what it left for a person."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...base.escapes import printable
from ...report.diffs import unified_diff
from ...report.github import annotation
from ...report.markdown import code, code_block
from ...report.report import counted
from ...report.views import Views
from .prune_files import Note, Pruned


class PruneReport(Views):
    def __init__(self, results: Sequence[Pruned], *, with_diff: bool) -> None:
        self._with_diff = with_diff
        self._removed = [note for result in results for note in result.removed]
        self._left = [note for result in results for note in result.left]
        self.changed = [result for result in results if result.source != result.file.source]
        diffs = (unified_diff(r.file.path, r.file.source, r.source) for r in self.changed)
        self.diff = b"".join(diffs) if with_diff else b""

    @property
    def _summary(self) -> str:
        guards, files = counted(len(self._removed), "guard"), counted(len(self.changed), "file")
        left = f" {len(self._left)} left to look at." if self._left else ""
        return f"{'Would remove' if self._with_diff else 'Removed'} {guards} in {files}.{left}"

    def _lines(self) -> Iterator[str]:
        # A removed guard is listed only if vLLM's source decided it, and not a version number.
        by_source = (note for note in self._removed if "in the source of" in note.message)
        return map(_line, (*by_source, *self._left))

    def text(self) -> Iterator[str]:
        yield from (*self._lines(), self._summary)

    def markdown(self) -> Iterator[str]:
        yield from (self._summary, "", *(f"- {code(line)}" for line in self._lines()))
        if self.diff:
            yield from ("", code_block(self.diff.decode(errors="replace").rstrip("\n"), "diff"))

    def github(self) -> Iterator[str]:
        yield from (annotation("notice", "prune", *note) for note in self._removed + self._left)
        yield self._summary

    def document(self) -> dict[str, object]:
        return {
            "files": [result.file.path for result in self.changed],
            "removed": [note._asdict() for note in self._removed],
            "left": [note._asdict() for note in self._left],
            **({"diff": self.diff.decode(errors="replace")} if self._with_diff else {}),
        }


def _line(note: Note) -> str:
    return printable(f"{note.path}:{note.line}: {note.message}")

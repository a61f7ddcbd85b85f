"""The fork's changes that did not survive the merge."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from ...findings import Finding, Severity
from .code_lines import Code, Line, squeezed, tokens, words
from .diffs import FileDiff, Hunk
from .merge import Merge

_PROSE = (".md", ".rst")
# A line with fewer characters than this turns up anywhere by chance.
_DISTINCTIVE = 16
_LOST_SHARE = 0.5
_NEARBY = 3
_REPLACED = "A file that the fork changed is replaced or gone"


class Lost:
    def __init__(self, merge: Merge) -> None:
        self._merge = merge

    def find(self) -> Iterator[Finding]:
        merge = self._merge
        for path, (base, fork, upstream, result) in merge.missing.items():
            if fork != base and result in (None, base, upstream):
                yield _whole(path, _REPLACED)
        for own in merge.fork_changes.files:
            merged = merge.from_fork.by_old_path.get(own.path)
            if own.new_path is None and own.path in merge.merged_files:
                yield _whole(own.path, "A file that the fork deleted is back")
            elif merged and (own.hunks is None or merged.hunks is None):
                yield _whole(merged.path, _REPLACED)
            elif merged and own.new_path:
                yield from self._in_file(own, merged)

    def _in_file(self, own: FileDiff, merged: FileDiff) -> Iterator[Finding]:
        met = [
            (hunk, theirs)
            for hunk in merged.hunks or ()
            if (theirs := [each for each in own.hunks or () if _meet(each, hunk)])
        ]
        if not met:
            return
        read = self._merge.repository.blob
        base = Code(own.path, read(own.old_blob) if own.old_path else b"")
        fork = Code(own.path, read(own.new_blob))
        now = Code(own.path, read(merged.new_blob) if merged.new_path else b"")
        added = merged.added_lines()
        brought = now.lines(added)
        for hunk, theirs in met:
            replaced = base.lines(n for each in theirs for n in each.old_lines)
            dropped = fork.lines(
                n for each in theirs for n in each.new_lines if n in hunk.old_lines
            )
            around = range(hunk.new_line - _NEARBY, hunk.new_lines.stop + _NEARBY)
            kept = squeezed(brought), squeezed(replaced)
            twins = {line.squeezed for line in now.lines(around)}
            gone = [
                line
                for line in dropped
                if line.squeezed not in twins and not any(line.squeezed in text for text in kept)
            ]
            place = merged.path, max(1, min(hunk.new_line, now.length))
            if gone := self._not_moved(gone, merged):
                in_its_place = now.lines(n for n in around if n in added)
                if verdict := _judge(gone, replaced, in_its_place, brought):
                    yield self._lost(own, merged, place, *verdict)
            elif back := _undone_removal(theirs, base, fork, now.lines(hunk.new_lines)):
                severity: Severity = "review" if own.path.endswith(_PROSE) else "silent"
                yield _finding(severity, place, "Code that the fork removed is back", back)

    def _not_moved(self, lines: list[Line], source: FileDiff) -> list[Line]:
        """Less those that the merge has added to another file."""
        telling = [line.squeezed for line in lines if len(line.squeezed) >= _DISTINCTIVE]
        homes = [
            text
            for path, text in (self._added_text.items() if telling else ())
            if path != source.new_path and any(line in text for line in telling)
        ]
        return [line for line in lines if not any(line.squeezed in text for text in homes)]

    @cached_property
    def _added_text(self) -> dict[str, str]:
        files = self._merge.from_fork.by_new_path
        return {p: "".join(tokens("\n".join(f.added_lines().values()))) for p, f in files.items()}

    def _lost(
        self,
        own: FileDiff,
        merged: FileDiff,
        place: tuple[str, int],
        severity: Severity,
        gone: list[Line],
    ) -> Finding:
        change = "A change of the fork's is gone"
        if severity == "review":
            change = "A change of the fork's is rewritten"
        elif self._came_from_upstream(own, gone):
            severity, change = "review", "Upstream had a change of the fork's, and has moved on"
        elif own.path.endswith(_PROSE):
            severity = "review"
        finding = _finding(severity, place, change, gone)
        return finding if merged.new_path else finding._replace(detail="The merge deletes the file")

    def _came_from_upstream(self, own: FileDiff, gone: list[Line]) -> bool:
        """As after a cherry-pick: one of the commits that are merged adds these lines too."""
        fork, upstream, _ = self._merge.commits
        added = "".join(tokens("\n".join(self._merge.lines_added(f"{fork}..{upstream}", own.path))))
        return all(line.squeezed in added for line in gone)


def _meet(own: Hunk, merged: Hunk) -> bool:
    """Whether they overlap or touch in the fork's file."""
    return own.new_line <= merged.old_lines.stop and merged.old_line <= own.new_lines.stop


def _undone_removal(own: list[Hunk], base: Code, fork: Code, added: list[Line]) -> list[Line]:
    """The base's lines that the fork had neither kept nor moved, and that are there again."""
    removed = base.lines(n for hunk in own for n in hunk.old_lines)
    again = squeezed(added)
    back = [line for line in removed if line.squeezed in again and line.squeezed not in fork.whole]
    return back if len(squeezed(back)) >= _DISTINCTIVE // 2 else []


def _judge(
    gone: list[Line], replaced: list[Line], in_its_place: list[Line], brought: list[Line]
) -> tuple[Severity, list[Line]] | None:
    """By the tokens that the fork added: a line may be rewritten and still have them all."""

    def counted(lines: list[Line]) -> Counter[str]:
        return Counter(token for line in lines for token in line.tokens)

    novel = set(counted(gone) - counted(replaced))
    novel = words(novel) or novel
    missing = novel - counted(in_its_place).keys()
    if not missing:
        return None
    nowhere = missing - counted(brought).keys()
    is_lost = not in_its_place or (nowhere and len(missing) >= _LOST_SHARE * len(novel))
    gone = sorted(gone, key=lambda line: (nowhere or missing).isdisjoint(line.tokens))
    return "silent" if is_lost else "review", gone


def _finding(
    severity: Severity, place: tuple[str, int], change: str, lines: Sequence[Line]
) -> Finding:
    text, detail = lines[0].text, f"It has {len(lines)} lines" * (len(lines) > 1)
    return Finding("lost-change", severity, *place, text, change, detail, quoted=text)


def _whole(path: str, change: str) -> Finding:
    return Finding("lost-change", "silent", path, 1, path, change)

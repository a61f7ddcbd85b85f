"""The fork's changes that did not survive the merge."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from ...base.findings import Finding, Severity
from ...git.diffs import FileDiff, Hunk
from .additions import Additions
from .code_lines import DISTINCTIVE, Code, Line, only_headers, squeezed, tokens, tokens_of, words
from .merge import Merge
from .verdicts import SMALL, Surroundings, Verdict, judge

_PROSE = (".md", ".rst")
_NEARBY = 3
_UPSTREAMED_SHARE = 0.3
_ROCM_PLATFORM = "vllm/platforms/rocm.py"
_REPLACED = "A file that the fork changed is replaced or gone"


class Lost:
    def __init__(self, merge: Merge) -> None:
        self._merge = merge
        self._additions = Additions(merge)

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
        read, added = self._merge.repository.blob, merged.added_lines()
        base = Code(own.path, read(own.old_blob) if own.old_path else b"")
        fork = Code(own.path, read(own.new_blob))
        now = Code(own.path, read(merged.new_blob) if merged.new_path else b"")
        brought = now.lines(added)
        by_hand, has_new_names = self._by_hand(merged.path, fork, now)
        is_clean = {own.path, merged.path}.isdisjoint(self._merge.trial.conflicts)
        for hunk, theirs in met:
            place = merged.path, max(1, min(hunk.new_line, now.length))
            around = range(hunk.new_line - _NEARBY, hunk.new_lines.stop + _NEARBY)
            replaced = base.lines(n for each in theirs for n in each.old_lines)
            dropped = fork.lines(n for o in theirs for n in o.new_lines if n in hunk.old_lines)
            gone = _not_among(dropped, [brought, replaced], twins=now.lines(around))
            gone, beside_the_moved = self._additions.not_moved(gone, merged.new_path)
            if gone:
                rest = Surroundings(
                    beside_the_moved.union(tokens_of(brought)),
                    self._additions.plain_words,
                    self._additions.words_by_hand,
                    self._rocm_methods,
                    has_new_names or not by_hand.isdisjoint(tokens_of(gone + replaced)),
                    is_clean and not beside_the_moved,
                )
                in_its_place = now.lines(n for n in around if n in added)
                if verdict := judge(gone, replaced, in_its_place, rest):
                    finding = _finding(*self._weigh(own, fork, verdict), place, verdict.gone)
                    deleted = finding._replace(detail="The merge deletes the file")
                    yield finding if merged.new_path else deleted
            elif back := _undone_removal(replaced, fork, now.lines(hunk.new_lines)):
                # It may be intended if much else is new here, or if the fork had rewritten it.
                is_plain = not dropped and len(now.lines(hunk.new_lines)) <= len(back) + SMALL
                is_silent = is_plain and not own.path.endswith(_PROSE)
                change = "Code that the fork removed is back"
                yield _finding("silent" if is_silent else "review", change, place, back)

    def _by_hand(self, path: str, fork: Code, now: Code) -> tuple[set[str], bool]:
        """The words on lines that were added by hand, and whether one is new to the file."""
        lines = now.lines(self._additions.lines_by_hand(path))
        written = words(set(tokens_of(line for line in lines if line.squeezed not in fork.whole)))
        if not written:
            return written, False
        hunks = self._merge.from_upstream.by_new_path[path].hunks or ()
        upstreams = "\n".join(text for hunk in hunks for text in hunk.removed)
        return written, any(word not in fork.whole and word not in upstreams for word in written)

    @cached_property
    def _rocm_methods(self) -> set[str]:
        entry = self._merge.merged_files.get(_ROCM_PLATFORM)
        source = self._merge.repository.blob(entry.blob).decode(errors="replace") if entry else ""
        return {"is_rocm", *re.findall(r"def (\w+)\(\s*(?:cls|self)\b", source)}

    def _weigh(self, own: FileDiff, code: Code, verdict: Verdict) -> tuple[Severity, str]:
        if verdict.is_lost:
            fork, upstream, _ = self._merge.commits
            lines = self._merge.lines_added(f"{fork}..{upstream}", own.path)
            upstreams = "".join(tokens("\n".join(lines)))
            if all(line.squeezed in upstreams for line in verdict.gone):
                return "review", "Upstream had a change of the fork's, and has moved on"
            # If upstream took much of the fork's work, its new code probably replaces the rest.
            work = {line.squeezed for line in code.lines(own.added_lines())}
            work = {line for line in work if len(line) >= DISTINCTIVE}
            taken = sum(1 for line in work if line in upstreams)
            if not verdict.is_answered or taken <= max(SMALL, _UPSTREAMED_SHARE * len(work)):
                severity: Severity = "review" if own.path.endswith(_PROSE) else "silent"
                return severity, "A change of the fork's is gone"
        return "review", "A change of the fork's is gone, or replaced"


def _meet(own: Hunk, merged: Hunk) -> bool:
    """Whether they overlap or touch in the fork's file."""
    return own.new_line <= merged.old_lines.stop and merged.old_line <= own.new_lines.stop


def _not_among(lines: list[Line], others: list[list[Line]], twins: list[Line]) -> list[Line]:
    """`others` may hold a line in any formatting. `twins` count only as whole lines."""
    texts, same = list(map(squeezed, others)), {twin.squeezed for twin in twins}
    pairs = ((line, line.squeezed) for line in lines)
    return [line for line, own in pairs if own not in same and not any(own in t for t in texts)]


def _undone_removal(removed: list[Line], fork: Code, added: list[Line]) -> list[Line]:
    """The base's lines that the fork had neither kept nor moved, and that are there again."""
    again = squeezed(added)
    back = [line for line in removed if line.squeezed in again and line.squeezed not in fork.whole]
    if only_headers(back) and len(removed) > len(back):
        return []
    return back if len(squeezed(back)) >= DISTINCTIVE // 2 else []


def _finding(
    severity: Severity, change: str, place: tuple[str, int], lines: Sequence[Line]
) -> Finding:
    text, detail = lines[0].text, f"It has {len(lines)} lines" if len(lines) > 1 else ""
    return Finding("lost-change", severity, *place, text, change, detail, quoted=text)


def _whole(path: str, change: str) -> Finding:
    return Finding("lost-change", "silent", path, 1, path, change)

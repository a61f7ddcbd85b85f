"""The fork's changes that did not survive the merge."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from ...findings import Finding, Severity
from .code_lines import code_lines, tokens
from .diffs import FileDiff, Hunk
from .merge import Merge

_PROSE = (".md", ".rst")
# A line with fewer characters than this turns up anywhere by chance.
_DISTINCTIVE = 16
_LOST_SHARE = 0.5
_NEARBY = 3
_REPLACED = "A file that the fork changed is replaced or gone"
_IMPORT = re.compile(r"\s*(?:from [\w.]+ import|import \w|#include)")


class _Line(NamedTuple):
    text: str
    tokens: list[str]

    @property
    def squeezed(self) -> str:
        return "".join(self.tokens)


class Lost:
    def __init__(self, merge: Merge) -> None:
        self._merge = merge

    def find(self) -> Iterator[Finding]:
        merge = self._merge
        for path, (base, fork, upstream, result) in merge.missing.items():
            if fork != base and result in (None, base, upstream):
                yield _finding("silent", path, 1, path, _REPLACED)
        for own in merge.fork_changes.files:
            if own.new_path is None:
                yield from self._revived(own)
            elif merged := merge.from_fork.by_old_path.get(own.new_path):
                if own.hunks is None or merged.hunks is None:
                    yield from self._replaced_whole(own, merged)
                else:
                    yield from self._in_file(own, merged)

    def _revived(self, own: FileDiff) -> Iterator[Finding]:
        if own.path in self._merge.merged_files:
            yield _finding("silent", own.path, 1, own.path, "A file that the fork deleted is back")

    def _replaced_whole(self, own: FileDiff, merged: FileDiff) -> Iterator[Finding]:
        if own.old_blob != own.new_blob != merged.new_blob:
            yield _finding("silent", merged.path, 1, own.path, _REPLACED)

    def _in_file(self, own: FileDiff, merged: FileDiff) -> Iterator[Finding]:
        assert own.hunks is not None
        assert merged.hunks is not None
        pairs = [(h, [o for o in own.hunks if _meet(o, h)]) for h in merged.hunks]
        if not any(theirs for _, theirs in pairs):
            return
        repository = self._merge.repository
        fork_code = code_lines(own.path, repository.blob(own.new_blob))
        base_code = code_lines(own.path, repository.blob(own.old_blob)) if own.old_path else []
        code_now = code_lines(own.path, repository.blob(merged.new_blob)) if merged.new_path else []

        def read(code: list[str], numbers: Iterable[int]) -> list[_Line]:
            texts = (code[n - 1] for n in numbers if 0 < n <= len(code))
            return [
                _Line(t.strip(), tokens(t)) for t in texts if tokens(t) and not _IMPORT.match(t)
            ]

        brought = read(code_now, merged.added_lines())
        brought_text = "".join(line.squeezed for line in brought)
        for hunk, theirs in pairs:
            dropped = read(
                fork_code, (n for o in theirs for n in o.new_lines if n in hunk.old_lines)
            )
            replaced = read(base_code, (n for o in theirs for n in o.old_lines))
            around = range(hunk.new_line - _NEARBY, hunk.new_lines.stop + _NEARBY)
            line = max(1, min(hunk.new_line, len(code_now)))
            base_text = "".join(each.squeezed for each in replaced)
            gone = [
                d for d in dropped if d.squeezed not in brought_text and d.squeezed not in base_text
            ]
            if gone := self._not_moved(gone, merged):
                verdict = _judge(gone, replaced, read(code_now, around), brought)
                if verdict:
                    yield self._lost(own, merged, line, *verdict)
            elif theirs:
                kept = "".join(each.squeezed for each in read(fork_code, range(len(fork_code) + 1)))
                added = "".join(each.squeezed for each in read(code_now, hunk.new_lines))
                back = [r for r in replaced if r.squeezed in added and r.squeezed not in kept]
                if back and len("".join(r.squeezed for r in back)) >= _DISTINCTIVE // 2:
                    change = "Code that the fork removed is back"
                    severity: Severity = "review" if own.path.endswith(_PROSE) else "silent"
                    yield _finding(severity, merged.path, line, back[0].text, change, quote=True)

    def _not_moved(self, lines: list[_Line], source: FileDiff) -> list[_Line]:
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
        self, own: FileDiff, merged: FileDiff, line: int, severity: Severity, gone: list[_Line]
    ) -> Finding:
        more = f"With {len(gone) - 1} more of the fork's lines" * (len(gone) > 1)
        change = "A change of the fork's is gone"
        if severity == "review":
            change = "A change of the fork's is rewritten"
        elif self._came_from_upstream(own, gone):
            severity, change = "review", "Upstream had a change of the fork's, and has moved on"
        elif own.path.endswith(_PROSE):
            severity = "review"
        where = "It was in a file that the merge deletes" * (merged.new_path is None)
        detail = ". ".join(filter(None, (more, where)))
        return _finding(severity, merged.path, line, gone[0].text, change, detail, quote=True)

    def _came_from_upstream(self, own: FileDiff, gone: list[_Line]) -> bool:
        """As after a cherry-pick: one of the commits that are merged adds these lines too."""
        fork, upstream, _ = self._merge.commits
        added = "".join(tokens("\n".join(self._merge.lines_added(f"{fork}..{upstream}", own.path))))
        return all(line.squeezed in added for line in gone)


def _meet(own: Hunk, merged: Hunk) -> bool:
    """Whether they overlap or touch in the fork's file."""
    return own.new_line <= merged.old_lines.stop and merged.old_line <= own.new_lines.stop


def _judge(
    gone: list[_Line], replaced: list[_Line], in_its_place: list[_Line], brought: list[_Line]
) -> tuple[Severity, list[_Line]] | None:
    """By the tokens that the fork added: a line may be rewritten and still have them all."""

    def counted(lines: list[_Line]) -> Counter[str]:
        return Counter(token for line in lines for token in line.tokens)

    novel = set(counted(gone) - counted(replaced))
    words = {token for token in novel if token[0].isalnum() or token[0] in "_\"'"}
    novel = words or novel
    missing = novel - counted(in_its_place).keys()
    if not missing:
        return None
    nowhere = missing - counted(brought).keys()
    gone = sorted(gone, key=lambda line: (nowhere or missing).isdisjoint(line.tokens))
    return "silent" if nowhere and len(missing) >= _LOST_SHARE * len(novel) else "review", gone


def _finding(
    severity: Severity,
    path: str,
    line: int,
    symbol: str,
    change: str,
    detail: str = "",
    *,
    quote: bool = False,
) -> Finding:
    return Finding(
        "lost-change", severity, path, line, symbol, change, detail, quoted=symbol * quote
    )

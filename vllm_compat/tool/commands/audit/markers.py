"""Conflict markers that were left in, and the fork's own markers that have dropped out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...base.findings import Finding
from .merge import Merge
from .origin import INHERITED

_CONFLICT = re.compile(r"(?:<{7}|>{7}|\|{7})(?: |$)|={7}$")
# In these files, a line of seven `=` may be the underline of a heading.
_PROSE = (".md", ".rst", ".txt", ".py")


def conflict_markers(merge: Merge) -> Iterator[Finding]:
    for path in merge.of_both:
        file = merge.from_upstream.by_new_path.get(path)
        lines = {
            n: t for n, t in (file.added_lines() if file else {}).items() if _CONFLICT.match(t)
        }
        brought = merge.from_fork.by_new_path[path].added_lines()
        opens = [n for n, text in lines.items() if text.startswith("<")]
        lone = [n for n, text in lines.items() if text[0] != "=" or not path.endswith(_PROSE)]
        for line in opens or lone:
            is_inherited = line not in brought
            detail = INHERITED if is_inherited else ""
            change = "A conflict marker is left"
            yield Finding(
                "conflict-marker", "break", path, line, lines[line][:7], change, detail
            )._replace(is_inherited=is_inherited)


def dropped_markers(merge: Merge, markers: Sequence[str]) -> Iterator[Finding]:
    """A marker that only moves to another file is not reported."""
    for marker in markers:
        changes = {
            (file.path, max(1, hunk.new_line) if file.new_path else 1): gained - lost
            for file in merge.from_fork.files
            for hunk in file.hunks or ()
            for gained, lost in [("\n".join(t).count(marker) for t in (hunk.added, hunk.removed))]
        }
        if (total := sum(changes.values())) >= 0:
            continue
        by_file: dict[str, int] = {}
        for (path, _), count in changes.items():
            by_file[path] = by_file.get(path, 0) + count
        for (path, line), count in changes.items():
            if count < 0 and by_file[path] < 0:
                change = f"The tree has {-total} fewer of one of the fork's markers"
                yield Finding("fork-marker", "silent", path, line, marker, change, quoted=marker)

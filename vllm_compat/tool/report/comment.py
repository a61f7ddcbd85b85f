"""Keeps Markdown within what GitHub takes for a comment."""

from __future__ import annotations

import re

# GitHub's limit is 65,536 characters. Counting bytes errs on the safe side, and the rest is
# left for a heading or a marker that the workflow adds.
LIMIT = 64_000
WHERE_TO_GET_IT = "For all of it, run the same command with `--format text` or `--format json`."
_CLOSING_NOTE = 300


def size(text: str) -> int:
    return len(text.encode(errors="backslashreplace"))


def fitted(markdown: str) -> str:
    """Cut after a whole line, with what is open there closed, and a note of what is missing."""
    if size(markdown) <= LIMIT:
        return markdown
    lines = markdown.split("\n")
    kept: list[str] = []
    closers: list[str] = []
    room = LIMIT - _CLOSING_NOTE
    for line in lines:
        after = _closers_after(line, closers)
        room -= size(line) + 1
        if room < size("\n".join(after)):
            break
        kept.append(line)
        closers = after
    missing = len(lines) - len(kept)
    note = f"**To fit a comment, this leaves out its last {missing} of {len(lines)} lines.**"
    return "\n".join([*kept, *reversed(closers), "", f"{note} {WHERE_TO_GET_IT}"])


def _closers_after(line: str, closers: list[str]) -> list[str]:
    if closers and closers[-1].startswith("`"):
        return closers[:-1] if line == closers[-1] else closers
    if fence := re.fullmatch(r"(`{3,})\w*", line):
        return [*closers, fence[1]]
    if line.startswith("<details>"):
        return [*closers, "\n</details>"]
    return closers[:-1] if line == "</details>" else closers

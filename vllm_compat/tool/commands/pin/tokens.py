"""Where a value begins and ends in running text."""

from __future__ import annotations

import re
from typing import NamedTuple

from .documents import Span

# `://` and `}/` may lead up to an image, and `:-` to the default of a shell variable.
START = r"(?:(?<![\w./+-])(?<!\w#)|(?<=://)|(?<=\}/)|(?<=:-))"
# A full stop may follow, but no more of a name, and no variable or wildcard.
END = r"(?![.+-]{0,3}[\w$]|\{|-[<{*%]|\.\*(?!\*))"
WORD = r"\w(?:[\w.+-]{0,126}\w)?"
COMMIT = r"[0-9a-fA-F]{7,40}"
PLACEHOLDER = r"(?:TBD|PENDING|XXX+)"


class Mention(NamedTuple):
    span: Span
    # An image of another family. It counts only if the place has no better copy of the pin.
    is_weak: bool = False
    # The value has a hash beside it, so only the tool that wrote both can change it.
    is_locked: bool = False


def matches(pattern: str, text: str, span: Span) -> list[re.Match[str]]:
    # ASCII, because Chinese and Japanese put no space around a version.
    return list(re.compile(pattern, re.ASCII).finditer(text, *span))


def is_placeholder(value: str) -> bool:
    return re.search(rf"(?i)(?<![a-z]){PLACEHOLDER}(?![a-z])", value) is not None


def trace_of(commit: str | None, value: str) -> str:
    """A pattern for the value wherever a reader would see it, also in a URL or a longer name."""
    if commit:
        longer = "".join(f"(?:{digit}" for digit in commit[7:]) + ")?" * len(commit[7:])
        return rf"(?i:(?<![0-9a-f]){commit[:7]}{longer}(?![0-9a-f]))"
    return rf"(?:\bv)?(?<![\d.]){re.escape(value)}(?!\.?(?:\d|rc|dev|post)|[ab]\d)"


def like(copy: str, old: str, new: str) -> str:
    """A commit that was shortened stays as short."""
    return new[: len(copy)] if len(copy) < len(old) else new


def is_same_commit(one: str, other: str) -> bool:
    short, long = sorted((one.lower(), other.lower()), key=len)
    return re.fullmatch(COMMIT, short) is not None and long.startswith(short)

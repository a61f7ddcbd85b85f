"""Where a value begins and ends in running text, and whose it is by what stands before it."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from .documents import Span

# `://` and `}/` may lead up to an image, and `:-` to the default of a shell variable.
START = r"(?:(?<![\w./+-])(?<!\w#)|(?<=://)|(?<=\}/)|(?<=:-))"
# A full stop may follow, but no more of a name, and no variable or wildcard.
END = r"(?![.+-]{0,3}[\w$]|\{|-[<{*%]|\.\*(?!\*))"
WORD = r"\w(?:[\w.+-]{0,126}\w)?"
COMMIT = r"[0-9a-fA-F]{7,40}"
PLACEHOLDER = r"(?:TBD|PENDING|XXX+)"

_LOOK_BACK = 160
# These two match the text backwards, which takes one attempt where a search would take many.
_REQUIREMENT = r"\s*(===?|=[~!<>]|[<>])(?:\s*,[\w.*]+\s*[=~!<>]+)*\s*(?:\][\w,-]*\[)?([\w.-]+)"
_ASSIGNMENT = (
    r"[:@](?P<tagged>[\w.-]+)"
    # Poetry and Pipenv put an operator inside the quotes.
    r"""|(?:(?P<operator>=[=~!<>]|[<>^~])(?=["']))?"""
    r"""["'\[]*[ \t]*(?:=[:?]?|-?:)[ \t]*["']?(?P<key>[\w.-]+)"""
    r"""|["']?[ \t]+(?P<env>\w+)[ \t]+VNE\b"""
)
_VLLM = r"vllm(?:\.git|-openai[\w-]*)?"
_VLLM_KEY = (
    r"(?!.*(?:min|max|old|prev))(?:[\w.-]*[_.-])?vllm(?:[_-](?:main|release|git|base|image))*"
    r"(?:[_-]?(?:tag|version|commit|ref|sha|hash|revision|branch))?"
)
_NEUTRAL_KEYS = {"branch", "default", "ref", "rev", "revision", "tag", "value"}

Owner = Literal["vllm", "key", "other", "nobody"]


class Mention(NamedTuple):
    span: Span
    # It may be about something else, so it counts only where nothing clearer holds the pin.
    is_weak: bool = False


def matches(pattern: str, text: str, span: Span) -> list[re.Match[str]]:
    # ASCII, because Chinese and Japanese put no space around a version.
    return list(re.compile(pattern, re.ASCII).finditer(text, *span))


def is_placeholder(value: str) -> bool:
    return re.search(rf"(?i)(?<![a-z]){PLACEHOLDER}(?![a-z])", value) is not None


def owner_at(text: str, offset: int) -> Owner:
    """`vllm==` and `VLLM_TAG=` give "vllm", `httpx==` gives "other", and `version = ` "key"."""
    if repository := repository_at(text, offset):
        return "vllm" if re.fullmatch(_VLLM, repository.rpartition("/")[2]) else "other"
    before = text[max(offset - _LOOK_BACK, 0) : offset].rpartition("\n")[2][::-1]
    if re.match(r">[^<>]*<", before):
        return "nobody"
    if requirement := re.match(_REQUIREMENT, before):
        is_vllms = re.fullmatch(f"(?i){_VLLM_KEY}", requirement[2][::-1])
        return _bounded_by(requirement[1][::-1]) if is_vllms else "other"
    if assignment := re.match(_ASSIGNMENT, before):
        name = (assignment["tagged"] or assignment["key"] or assignment["env"])[::-1]
        if re.fullmatch(f"(?i){_VLLM}|{_VLLM_KEY}", name):
            return _bounded_by((assignment["operator"] or "==")[::-1])
        if assignment["tagged"]:
            return "other"
        return "nobody" if name.lower() in _NEUTRAL_KEYS else "key"
    return "nobody"


def repository_at(text: str, offset: int) -> str | None:
    """Helm and workflows write a `tag:` or a `ref:` below the `repository:` that it belongs to."""
    *above, line = text[max(offset - 4 * _LOOK_BACK, 0) : offset].split("\n")
    key = re.fullmatch(r"""( *)(?:branch|ref|rev|revision|tag): +["']?""", line)
    if key is None:
        return None
    for sibling in reversed(above):
        lead, rest = sibling[: len(key[1])], sibling[len(key[1]) :]
        if lead.strip(" -"):
            break
        if named := re.match(r"""repo(?:sitory)?: +["']?([\w.:@/-]+/[\w.-]+)""", rest):
            return named[1]
        if "-" in lead:
            break
    return None


def _bounded_by(operator: str) -> Owner:
    """A lower bound may be the pin, or older on purpose. What is ruled out is never the pin."""
    if operator in ("<", ">", "!="):
        return "other"
    return "vllm" if operator.startswith("==") else "nobody"


def like(copy: str, old: str, new: str) -> str:
    """A commit that was shortened stays as short."""
    return new[: len(copy)] if len(copy) < len(old) else new


def is_same_commit(one: str, other: str) -> bool:
    short, long = sorted((one.lower(), other.lower()), key=len)
    return re.fullmatch(COMMIT, short) is not None and long.startswith(short)

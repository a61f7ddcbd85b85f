"""What the engine asks of all of a plugin's files at once, without reading any as code.

Each answer follows from one file's bytes alone. The cache can therefore ask an edited file again,
and see whether a result that relied on the answer still holds.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Set
from typing import Literal

from ....outline.skeleton import SourceError, decode

_GUARD_SIGNS = (
    *(b"vllm_version", b"vllm_has", b"vllm.__version", b"VLLM_VERSION", b"ImportError"),
    b"import __version__",
)
_FLAG = re.compile(
    rb"\n *([A-Z_]{3,})(?:: bool)? = (?:True|False|.*(?:[vV]ersion|vllm_has| [<>=!]=? ))"
)
_HELPER = re.compile(rb"\ndef (\w+)\(.*\n(?: .*\n){0,5}? .*(?:__version__|vllm_version|vllm_has)")
_BASES = re.compile(rb"class [^\s(:]+ *(?:\[.*\])?\(((?:#.*|[^:#])*)")
_ALIAS = re.compile(rb" as (\w+)")
_WORD = re.compile(rb"[\w\x80-\xff]+")
_LAZY = re.compile(rb"lazy(?:[\s\\]+(?:from|import)\b|_modules__)")

# "text" asks whether a file has a word, and "pattern" whether a pattern fits anywhere in it. The
# others have an index: see `INDEXES`.
Topic = Literal["text", "pattern", "bases", "guards", "lazy"]
# A topic, and the word that is asked about. Without a word, all that the index has is asked for.
Question = tuple[Topic, str | None]


def _bases(source: bytes) -> Set[bytes]:
    """The names that its classes may derive from."""
    named = set(_WORD.findall(b" ".join(_BASES.findall(source))))
    for alias in _ALIAS.finditer(source) if named else ():
        if alias[1] in named:
            line = source.rfind(b"\n", 0, alias.start()) + 1
            named.update(_WORD.findall(source, line, alias.start())[-1:])
    return named


def _guards(source: bytes) -> Set[bytes]:
    """The words in a file that test vLLM's version, and the names of its flags and helpers."""
    signs = {sign for sign in _GUARD_SIGNS if sign in source}
    return signs.union(_FLAG.findall(source), _HELPER.findall(source)) if signs else signs


def _lazy(source: bytes) -> Set[bytes]:
    return {b"lazy"} if _LAZY.search(source) else set()


INDEXES: dict[Topic, Callable[[bytes], Set[bytes]]] = {
    "bases": _bases,
    "guards": _guards,
    "lazy": _lazy,
}


def has_match(pattern: str, source: bytes) -> bool:
    """Also true for a file that cannot be decoded, so that its next reader reports the error."""
    try:
        return re.search(pattern, decode(source, "")) is not None
    except SourceError:
        return True


def answered_otherwise(questions: Set[Question], before: bytes, after: bytes) -> set[Question]:
    """The questions to which two versions of a file give different answers."""
    changed = {topic: index(before) ^ index(after) for topic, index in INDEXES.items()}

    def differs(topic: Topic, word: str | None) -> bool:
        if word is None:
            return bool(changed[topic])
        if topic == "pattern":
            return has_match(word, before) != has_match(word, after)
        needle = word.encode()
        if topic == "text":
            return (needle in before) != (needle in after)
        return needle in changed[topic]

    return {question for question in questions if differs(*question)}

"""What a commit's subject says of other commits."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# Words for undoing or redoing. Only the patch tells which, since a reland undoes a revert.
_TURN = (
    r"(?:unrevert|revert(?:s|ed|ing)?|re-?(?:land|appl[yi]|submit|introduc|add)[a-z]*|redo|undo"
    r"|roll(?:s|ed|ing)?[ -]?back|back(?:s|ed|ing)?[ -]?out|restor(?:e|es|ed|ing))\b"
)
_TURNING_WORD = re.compile(rf"\b{_TURN}")
# A quick first test. Without the leading `\b`, the search is several times as fast.
_TURNING_LETTERS = re.compile(_TURN)
_NUMBER = re.compile(r"(?:#|\bprs? ?|/pull/)\s*([0-9]{1,9})\b|\b([0-9]{4,9})\b")
_QUOTED = re.compile(r'"(.*)"')
_CUT = re.compile(r"…|\.\.\.")
_FILLER = r"\b(?:cherry[ -]?pick(?:ed)?|backport|and|prs?|[0-9]{4,})\b"
_NOT_TITLE = re.compile(rf"\[[^\[\]]*\]|#\s*[0-9]+|{_FILLER}|\b{_TURN}|[\W_]")
_PARTLY = re.compile(r"\bpart(?:s|ly|ial|ially)?\b")
# A shorter title, such as "Fix tests", turns up inside others by chance.
_DISTINCTIVE_LENGTH = 16


class Subject(NamedTuple):
    # Its letters and digits, without tags, pull requests, or words such as "revert".
    title: str
    numbers: frozenset[int]
    # Whether it speaks of undoing or redoing something.
    turns: bool
    says_partly: bool
    # The subject that it quotes, as a revert does.
    quoted: Subject | None
    is_cut: bool

    def has_the_title_of(self, other: Subject) -> bool:
        """Either may hold the other, since people shorten a title or add their reason."""
        shorter, longer = sorted((self.title, other.title), key=len)
        if len(shorter) < _DISTINCTIVE_LENGTH:
            return shorter == longer != ""
        return shorter in longer

    def quotes_another_than(self, other: Subject) -> bool:
        """Whether what it quotes has another number, or a title that is only alike."""
        # GitHub cuts a long title short, even within its number.
        if self.quoted is None or self.is_cut:
            return False
        has_another_number = other.numbers and self.quoted.numbers - other.numbers
        return bool(has_another_number) or other.title not in (self.title, self.quoted.title)


def turning_among(commits: Sequence[str], subjects: Mapping[str, str]) -> set[str]:
    lowered = map(str.lower, map(subjects.__getitem__, commits))
    likely = itertools.compress(commits, map(_TURNING_LETTERS.search, lowered))
    return {commit for commit in likely if parse_subject(subjects[commit]).turns}


@functools.cache
def parse_subject(text: str) -> Subject:
    text = text.lower()
    quoted = _QUOTED.search(text)
    return Subject(
        _NOT_TITLE.sub("", text),
        frozenset(int(marked or bare) for marked, bare in _NUMBER.findall(text)),
        _TURNING_WORD.search(text) is not None,
        _PARTLY.search(text.partition('"')[0]) is not None,
        parse_subject(quoted[1]) if quoted else None,
        _CUT.search(text) is not None,
    )

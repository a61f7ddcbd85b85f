"""Whether lines of the fork's that are gone are lost, or may live on in another form."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Set
from typing import NamedTuple

from ...rules._names import closest
from .code_lines import Line, tokens_of, words

SMALL = 3
_LOST_SHARE = 0.5
_RENAME_LIKENESS = 0.6
_PLATFORM = re.compile(r"(?i)rocm|aiter|gfx|navi|fnuz|is_cuda|(?:^|_)hip")


class Surroundings(NamedTuple):
    """What else the merge does."""

    # The tokens that it adds to this file, and the plain words that it adds to any.
    in_the_file: Set[str]
    anywhere: Set[str]
    # Whether this file has lines that are neither parent's.
    is_rewritten_by_hand: bool


class Verdict(NamedTuple):
    # The line that shows it best comes first.
    gone: list[Line]
    is_lost: bool
    # Whether new code stands in its place that could do the same.
    is_answered: bool


def plain(word: str) -> str:
    return word.strip("_").lower()


def judge(
    gone: list[Line], replaced: list[Line], in_its_place: list[Line], around: Surroundings
) -> Verdict | None:
    """By the tokens that the fork added to `replaced`: a rewritten line may have them all."""
    own, base, now = (Counter(tokens_of(lines)) for lines in (gone, replaced, in_its_place))
    novel = words(set(own - base)) or set(own - base)
    missing = novel - now.keys()
    if not missing:
        return None
    nowhere = missing - around.in_the_file
    gone = sorted(gone, key=lambda line: (nowhere or missing).isdisjoint(line.tokens))
    new_names = words(set(around.in_the_file)).difference(base, own)
    unnamed = {word for word in missing if not closest(word, new_names, _RENAME_LIKENESS)}
    if any(map(_PLATFORM.search, unnamed & nowhere)) and not any(map(_PLATFORM.search, now)):
        return Verdict(gone, is_lost=True, is_answered=False)

    # A name that turns up among the merge's new lines may be the same code's, elsewhere.
    is_traceless = any(
        plain(word) not in around.anywhere if word.isidentifier() else word in nowhere
        for word in unnamed
    )
    is_answered = bool(words(set(now)).difference(base, own))
    is_small = len(in_its_place) <= SMALL and len(missing) >= _LOST_SHARE * len(novel)
    only_adds = not words(set(base - own))
    sets_a_value = any(token[0].isdigit() or token in {"True", "False"} for token in missing)
    is_plain = not is_answered or (is_small and bool(nowhere) and (only_adds or sets_a_value))
    is_lost = is_traceless and is_plain and not around.is_rewritten_by_hand
    return Verdict(gone, is_lost, is_answered)

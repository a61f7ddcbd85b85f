"""Whether lines of the fork's that are gone are lost, or may live on in another form."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Set
from typing import NamedTuple

from ...evidence.names import closest
from .code_lines import Line, plain, tokens_of, words

SMALL = 3
_LOST_SHARE = 0.5
_UNRELATED_SHARE = 0.75
_RENAME_LIKENESS = 0.6
_PLATFORM = re.compile(r"(?i)rocm|aiter|gfx|navi|fnuz|is_cuda|(?:^|_)hip")


class Surroundings(NamedTuple):
    """What else the merge does."""

    # The tokens that it adds to this file, or to one where some of the code has gone.
    near: Set[str]
    # The plain words that it adds to any file.
    anywhere: Set[str]
    # The words on lines that were added by hand, in any file.
    by_hand: Set[str]
    # The methods of ROCm's platform class.
    rocm_methods: Set[str]
    # Whether this file has lines added by hand that could be this code in another form.
    is_rewritten_by_hand: bool
    # Whether git would have kept these lines, and those beside them have not moved away.
    is_dropped_by_hand: bool


class Verdict(NamedTuple):
    # The line that shows the loss best comes first.
    gone: list[Line]
    is_lost: bool
    # Whether new code stands in its place that could do the same.
    is_answered: bool


def judge(
    gone: list[Line], replaced: list[Line], in_its_place: list[Line], around: Surroundings
) -> Verdict | None:
    """Compares the tokens that the fork added to `replaced`, so a rewritten line is no loss."""
    own, base, now = (Counter(tokens_of(lines)) for lines in (gone, replaced, in_its_place))
    novel = words(set(own - base)) or set(own - base)
    missing = novel - now.keys()
    if not missing:
        return None
    nowhere = missing - around.near
    gone = sorted(gone, key=lambda line: (nowhere or missing).isdisjoint(line.tokens))
    asked = _called(in_its_place) - _called(gone + replaced)
    if _is_only_about_rocm(missing, gone) and not asked.isdisjoint(around.rocm_methods):
        return Verdict(gone, is_lost=False, is_answered=True)
    new_names = words(set(around.near)).difference(base, own)
    unnamed = {word for word in missing if not closest(word, new_names, _RENAME_LIKENESS)}
    if any(map(_PLATFORM.search, unnamed & nowhere)) and not any(map(_PLATFORM.search, now)):
        return Verdict(gone, is_lost=True, is_answered=False)

    # If a name appears in the merge's new lines, the code may have moved there.
    is_traceless = any(
        plain(word) not in around.anywhere if word.isidentifier() else word in nowhere
        for word in unnamed
    )
    is_answered = bool(words(set(now)).difference(base, own))
    is_small = len(in_its_place) <= SMALL and len(missing) >= _LOST_SHARE * len(novel)
    only_adds = not words(set(base - own))
    sets_a_value = any(token[0].isdigit() or token in {"True", "False"} for token in missing)
    # Both sides added code here, and upstream's is about something else.
    is_unrelated = not replaced and len(missing) >= _UNRELATED_SHARE * len(novel)
    is_overwritten = is_small and bool(nowhere) and (only_adds or sets_a_value)
    is_plain = not is_answered or is_unrelated or is_overwritten
    is_carried = is_answered or unnamed & nowhere <= around.by_hand
    is_taken_out = around.is_dropped_by_hand and not is_carried
    is_lost = ((is_traceless and is_plain) or is_taken_out) and not around.is_rewritten_by_hand
    return Verdict(gone, is_lost, is_answered)


def _called(lines: list[Line]) -> set[str]:
    return set(re.findall(r"\.(\w+)\(", "".join(line.text for line in lines)))


def _is_only_about_rocm(missing: set[str], gone: list[Line]) -> bool:
    """A switch such as `VLLM_ROCM_USE_AITER` says more than which hardware this is."""
    qualifiers = re.findall(r"(\w+)\.", " ".join(line.text for line in gone))
    named = missing.difference(qualifiers, ["not"])
    return bool(named) and all(_PLATFORM.search(word) and not word.isupper() for word in named)

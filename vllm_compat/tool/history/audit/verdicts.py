"""Whether lines of the fork's that are gone are lost, or only replaced."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from .code_lines import Line, tokens_of, words

SMALL = 3
_LOST_SHARE = 0.5
_PLATFORM = re.compile(r"(?i)rocm|aiter|gfx|navi|fnuz|is_cuda|(?:^|_)hip")


class Verdict(NamedTuple):
    # The line that shows it best comes first.
    gone: list[Line]
    is_lost: bool
    # Whether new code stands in its place that could do the same.
    is_answered: bool


def judge(
    gone: list[Line], replaced: list[Line], in_its_place: list[Line], brought: list[Line]
) -> Verdict | None:
    """By the tokens that the fork added: a line may be rewritten and still have them all.

    `replaced` is the base's code there, and `brought` all that the merge adds to the file.
    """
    own, base, now = (Counter(tokens_of(lines)) for lines in (gone, replaced, in_its_place))
    novel = words(set(own - base)) or set(own - base)
    missing = novel - now.keys()
    if not missing:
        return None
    nowhere = missing.difference(tokens_of(brought))
    gone = sorted(gone, key=lambda line: (nowhere or missing).isdisjoint(line.tokens))
    # New code in its place may do the same in other words, unless what is missing rules that out.
    is_answered = bool(words(set(now)).difference(base, own))
    is_small = len(in_its_place) <= SMALL and len(missing) >= _LOST_SHARE * len(novel)
    only_adds = not words(set(base - own))
    sets_a_value = any(token[0].isdigit() or token in {"True", "False"} for token in missing)
    is_plain = is_small and bool(nowhere) and (only_adds or sets_a_value)
    is_for_rocm = any(map(_PLATFORM.search, missing)) and not any(map(_PLATFORM.search, now))
    is_answered = is_answered and not is_for_rocm
    return Verdict(gone, not is_answered or is_plain, is_answered)

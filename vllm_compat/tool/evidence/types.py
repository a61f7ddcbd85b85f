"""Compares declared types by their text."""

from __future__ import annotations

import ast
import functools
import re

_NOISE = re.compile(r"""["']|\b(?:\w+\.)+|SkipValidation""")
_WIDER = {"Sequence": "list", "Iterable": "list", "Collection": "list", "Mapping": "dict"}


@functools.lru_cache(maxsize=1024)
def type_text(annotation: ast.expr) -> str:
    if isinstance(annotation, ast.Name):
        return annotation.id
    return _NOISE.sub("", ast.unparse(annotation))


def is_within(narrow: ast.expr | None, wide: ast.expr | None) -> bool:
    """Whether every `narrow` is a `wide`, as far as their text shows. No annotation fits any."""
    if narrow is None or wide is None or narrow is wide:
        return True
    texts = type_text(narrow), type_text(wide)
    some, others = ({_WIDER.get(w, w).lower() for w in re.findall(r"\w+", t)} for t in texts)
    is_a_union = "|" in texts[1] or any(name in texts[1] for name in _WIDER)
    fits = is_a_union and some <= others and _outermost(texts[0]) <= _outermost(texts[1])
    return some == others or texts[1] in {"Any", "object"} or fits


def _outermost(text: str) -> set[str]:
    """`list` and `none` for `Sequence[int] | None`."""
    while (bare := re.sub(r"\[[^][]*\]", "", text)) != text:
        text = bare
    return {_WIDER.get(word, word).lower() for word in re.findall(r"\w+", text)}

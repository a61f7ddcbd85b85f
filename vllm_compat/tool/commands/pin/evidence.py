"""Whether a slot pins vLLM. A name counts only if each of its words is known to say so."""

from __future__ import annotations

import re
from collections.abc import Callable

from ...ancestry.images import is_upstream
from .slots import Slot, uses_of

# With any other word a key may be a bound or a part of history, as `MIN_VLLM` and `fixed_in_vllm`
# are, or another project's, as `VLLM_ASCEND_TAG` is.
_WHAT = (
    "base|branch|commit|git|hash|image|main|or|pin|precompiled|ref|release|rev|revision"
    "|sha|stable|tag|ver|verified|versions?|wheel"
)
_WHOSE = "build|ci|cpu|cuda|current|default|docker|expected|npu|pinned|pip|rocm|target|tpu|upstream"
_VLLMS_KEY = re.compile(rf"(?:(?:{_WHAT}|{_WHOSE}) )*vllm(?: (?:{_WHAT}))*")
_ANYONES_KEY = re.compile(rf"(?:(?:{_WHAT}|{_WHOSE}|value|vllm)\b ?)+")


def pins_vllm(slot: Slot, text: str) -> bool:
    if slot.kind != "key":
        return _names_vllm(slot) and not slot.is_cited
    if not _names_vllm(slot):
        return is_used_only_for(_names_vllm, slot, text)
    # Its uses count for more than its name. `VLLM_TAG` may be the tag of a plugin's image.
    uses = [use for use in uses_of(slot.name, text) if use.name]
    return all(use.kind == "key" for use in uses) or any(map(_names_vllm, uses))


def pins_something(slot: Slot, text: str) -> bool:
    """A weaker test, which is enough for a value that can only be vLLM's, such as its commit."""
    if slot.is_cited:
        return False
    if slot.kind != "key" or _ANYONES_KEY.fullmatch(_words(slot.name)):
        return True
    return any(use.kind != "key" for use in uses_of(slot.name, text))


def is_used_only_for(is_ours: Callable[[Slot], bool], variable: Slot, text: str) -> bool:
    """A use that only copies the variable to another key is ignored."""
    uses = [use for use in uses_of(variable.name, text) if use.kind != "key" or not use.name]
    return bool(uses) and all(map(is_ours, uses))


def is_vllms_tag(slot: Slot) -> bool:
    return slot.kind == "key" and _names_vllm(slot) and _words(slot.name).endswith(" tag")


def _names_vllm(slot: Slot) -> bool:
    if slot.kind == "image":
        return is_upstream(slot.name)
    if slot.kind == "repository":
        return re.search(r"(?:^|/)vllm(?:\.git)?/?$", slot.name) is not None
    if slot.kind == "package":
        return slot.name.lower() == "vllm"
    return _VLLMS_KEY.fullmatch(_words(slot.name)) is not None


def _words(key: str) -> str:
    """Splits a key into words. `vLLM` becomes `v llm`, so prose is not taken for a key."""
    key = re.sub(r"^(?:env|inputs|matrix)\.", "", key)
    return " ".join(re.split(r"[_.-]+|(?<=[a-z])(?=[A-Z])", key.strip("_"))).lower()

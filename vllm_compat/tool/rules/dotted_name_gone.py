"""A string that names something of vLLM's, as for `mock.patch` or `worker_cls`, and is stale."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...outline import Class, Module
from ...outline.definitions import Named
from ..analysis.comparison import Comparison
from ..analysis.core.side import Side
from ..analysis.core.uses import StringUse
from ..analysis.search import plugin_patches
from ..base.findings import Finding, Severity
from ..evidence.names import whereabouts
from . import rule

_DOTTED = re.compile(r"vllm(?:\.[A-Za-z_]\w*)+(?::[A-Za-z_][\w.]*\w)?")
_A_CLASS = re.compile(r":|\.[A-Z]+[a-z]\w*$")
_RESOLVERS = {"patch", "import_module", "__import__", "resolve_obj_by_qualname", "delattr"}
# These only test whether the name exists, replace it, or use the text as a label.
_HARMLESS = {
    *("guard", "part", "modules", "find_spec", "importorskip", "getLogger", "init_logger"),
    *("startswith", "endswith", "get", "pop", "setdefault", "assertLogs", "at_level", "set_level"),
}


@rule
def check(use: StringUse, comparison: Comparison) -> Iterator[Finding]:
    old, new, name = comparison.old, comparison.new, use.text.replace(":", ".")
    if use.context in _HARMLESS or not _DOTTED.fullmatch(use.text) or new.find(name) != []:
        return
    is_resolved = use.context in _RESOLVERS
    was = old.find(name) if old else None
    if old and not was and comparison.ran_before(use) and _lacks_the_same(old, new, name):
        comparison.left_out.append(use)
        return
    # Without evidence that it was a Python name, it may be the name of a file or a metric.
    if not (
        was or is_resolved or (use.context not in {"key", "compare"} and _A_CLASS.search(use.text))
    ):
        return
    home, lost = _first_missing(new, name)
    if use.setting.expects("ModuleNotFoundError") or use.setting.expects("AttributeError"):
        return
    parent = next(iter(new.find(home) or ()), None)
    if isinstance(parent, (Module, Class)) and plugin_patches(new, parent, lost):
        return
    severity: Severity = "break"
    if use.context == "compare":
        severity = "silent"
    elif not is_resolved and (use.context == "key" or (was and isinstance(was[0], Module))):
        severity = "review"
    is_a_member = any(isinstance(found, Named) and found.owner for found in was or ())
    hint = "" if is_a_member else whereabouts(old, new, *name.rsplit(".", 1))
    state = "is gone" if old and old.find(f"{home}.{lost}") else "does not exist"
    change = f"`{home}.{lost}` {state}"
    detail = "A string names it" if f"{home}.{lost}" == name else f"A string names `{name}`"
    yield comparison.finding(use, severity, name, change, detail, hint)


def _lacks_the_same(old: Side, new: Side, name: str) -> bool:
    """Also true if the old source does not show whether the name exists."""
    return old.find(name) is None or _first_missing(old, name) == _first_missing(new, name)


def _first_missing(side: Side, name: str) -> tuple[str, str]:
    home, _, lost = name.rpartition(".")
    return _first_missing(side, home) if side.find(home) == [] else (home, lost)

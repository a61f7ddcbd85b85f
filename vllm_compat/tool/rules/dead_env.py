"""A `VLLM_*` variable that the plugin sets, and that vLLM no longer reads."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..analysis import search
from ..analysis.comparison import Comparison
from ..analysis.core.side import Side
from ..analysis.core.uses import StringUse
from ..analysis.mentions import Mention, mentions
from ..base.findings import Finding
from ..evidence.names import renamed_member
from . import rule

_VARIABLE = re.compile(r"VLLM_[A-Z0-9_]*[A-Z0-9]")
_SETTERS = {"store", "key", "setenv", "putenv", "setdefault"}
_LINES_TO_ASK = 2


@rule
def check(use: StringUse, comparison: Comparison) -> Iterator[Finding]:
    old, new, name = comparison.old, comparison.new, use.text
    if use.context not in _SETTERS or not _VARIABLE.fullmatch(name):
        return
    # The plugin may declare variables in a table like `vllm.envs`. That does not set them.
    if name in (comparison.module.lazy or ()):
        return
    if old is None or _is_read(new, name):
        return
    was = next(iter(old.find(f"vllm.envs.{name}") or ()), None)
    is_dropped = was and not new.find(f"vllm.envs.{name}")
    if not (is_dropped or _is_read(old, name)) or not comparison.ran_before(use):
        return
    for module in new.plugin.containing(name):
        for read in filter(_reads_the_environment, mentions(module, name)):
            # A read just above only checks whether the user has set it, so it does not count.
            above = use.line - getattr(read.node, "lineno", 0)
            if not (module is comparison.module and 0 <= above <= _LINES_TO_ASK):
                return
    change, hint = f"vLLM no longer reads `{name}`", renamed_member(old, new, was, name)
    yield comparison.finding(
        use, "silent", f"vllm.envs.{name}", change, "Setting it has no effect", hint
    )


def _is_read(side: Side, name: str) -> bool:
    for module in search.upstream_modules(side, name):
        for mention in mentions(module, name):
            if module.name != "vllm.envs":
                return True
            # `vllm.envs` only declares it, unless another variable or a helper there reads it.
            if mention.function and _reads_the_environment(mention):
                return True
            table = module.lazy or {}
            if name not in table and _reads_the_environment(mention):
                return True
    return False


def _reads_the_environment(mention: Mention) -> bool:
    parent = mention.parent
    if isinstance(parent, ast.Subscript):
        return isinstance(parent.ctx, ast.Load)
    if isinstance(parent, ast.Call):
        return getattr(parent.func, "attr", "") in {"get", "getenv"}
    return isinstance(parent, ast.Compare)

"""A `VLLM_*` variable that the plugin sets, and that vLLM no longer reads."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..analysis import search
from ..analysis.comparison import Comparison
from ..analysis.mentions import Mention, mentions
from ..analysis.side import Side
from ..analysis.uses import StringUse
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
    # The plugin's own table of variables, after the model of `vllm.envs`, sets nothing.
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
            # Asking just before, whether the user has set it, is part of setting it.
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
            # There it is only declared, unless another variable or a helper consults it.
            if mention.function and _reads_the_environment(mention):
                return True
            table = module.lazy or {}
            is_inside_another = name not in table and _reads_the_environment(mention)
            if is_inside_another:
                return True
    return False


def _reads_the_environment(mention: Mention) -> bool:
    parent = mention.parent
    if isinstance(parent, ast.Subscript):
        return isinstance(parent.ctx, ast.Load)
    is_lookup = isinstance(parent, ast.Call) and getattr(parent.func, "attr", "") in {
        "get",
        "getenv",
    }
    return is_lookup or isinstance(parent, ast.Compare)

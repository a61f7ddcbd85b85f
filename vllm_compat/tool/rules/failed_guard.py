"""The plugin's own check of vLLM's version, which refuses the new one."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..analysis.comparison import Comparison
from ..analysis.core.uses import MemberUse, RefusalUse
from ..base.findings import Finding
from . import rule

_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}


@rule
def check(use: RefusalUse, comparison: Comparison) -> Iterator[Finding]:
    if use.setting.expects(use.exception):
        return
    if comparison.before(use):
        comparison.left_out.append(use)
        return
    if comparison.record.is_dead(use.node):
        return
    members = (other for other in comparison.record.uses if isinstance(other, MemberUse))
    # The rule dead-probe reports `assert hasattr(...)`.
    if any(member.statement is use.guard and not member.found for member in members):
        return
    # A function may never be called on this vLLM, and the importer may catch an ImportError.
    is_certain = not (use.setting.function or use.exception in _IMPORT_ERRORS)
    how = "`assert` fails" if isinstance(use.node, ast.Assert) else "`raise` is reached"
    yield comparison.finding(
        use,
        "break" if is_certain else "review",
        "vllm",
        "A guard in the plugin refuses this vLLM",
        f"This {how}, so what follows it is not checked",
        # A baseline tells the guards of one file apart by their conditions.
        now=ast.unparse(use.guard.test),
    )

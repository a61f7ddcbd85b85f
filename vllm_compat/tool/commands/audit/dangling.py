"""Uses of what is not there: imports, members, calls, overrides and dotted names."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...._errors import CompatError
from ....outline import Class, Module
from ....outline.syntax import last_name
from ...analysis.comparison import Comparison
from ...analysis.core.lines import function_at
from ...analysis.core.side import Side
from ...analysis.core.uses import CallUse, ClassUse, ImportUse, MemberUse, MethodUse, StringUse, Use
from ...analysis.core.values import Super
from ...analysis.mentions import lines_with
from ...base.findings import Finding
from ...base.workers import in_batches
from ...rules import judge
from .merge import Merge
from .origin import Origins
from .suspects import Suspect
from .trees import Sides, TreeSide

_RULES = (
    *("import-gone", "member-gone", "call-mismatch", "dotted-name-gone"),
    *("override-signature", "abstract-method"),
)
# These rules give a better message if a parent still has the name.
_RULES_WITH_A_PARENT = ("import-gone", "member-gone", "dotted-name-gone", "dead-override")


class Judged(NamedTuple):
    findings: list[Finding]
    # Why a file could not be judged, by its path.
    unchecked: dict[str, str]


class Dangling:
    def __init__(self, merge: Merge, sides: Sides) -> None:
        self._sides = sides
        self._origins = Origins(merge, sides)

    def among(self, suspects: Mapping[str, Suspect]) -> Iterator[Judged]:
        # Each file counts twice, since the modules that it uses must be read as well.
        read = self._sides.merged.snapshot.read
        sizes = {path: 2 * len(read(path)) for path in sorted(suspects)}
        return in_batches(lambda paths: self._batch({p: suspects[p] for p in paths}), sizes)

    def _batch(self, suspects: Mapping[str, Suspect]) -> Judged:
        findings, unchecked = list[Finding](), dict[str, str]()
        for path, suspect in suspects.items():
            try:
                findings += self._introduced(path, suspect)
            except (CompatError, RecursionError) as error:
                unchecked[path] = str(error)
        return Judged(findings, unchecked)

    def _introduced(self, path: str, suspect: Suspect) -> Iterator[Finding]:
        merged = self._sides.merged
        for use, finding in list(self._faults(merged, merged.open(path), suspect)):

            def has_it(side: TreeSide, then: Module, use: Use = use) -> list[Finding]:
                named = {word: re.compile(rf"\b{re.escape(word)}\b") for word in _words(use)}
                same = Suspect({word: set(lines_with(then, p)) for word, p in named.items()})
                return [found for _, found in self._faults(side, then, same)]

            is_named = not suspect.upstreams.isdisjoint(_words(use))
            is_upstreams_doing = is_named and self._worked_in_the_fork(use, finding)
            yield from self._origins.sorted_out(finding, has_it, even_upstreams=is_upstreams_doing)

    def _worked_in_the_fork(self, use: Use, finding: Finding) -> bool:
        """Whether the thing used was there before the merge. If not, the merge is not to blame."""
        fork, merged = self._sides.fork, self._sides.merged
        if isinstance(use, MethodUse):
            then, now = (side.overridden(use.cls, use.method.name) for side in (fork, merged))
            headers = [[getattr(d, "header_text", "") for d in found] for found in (then, now)]
            return headers[0] != headers[1]
        if isinstance(use, MemberUse) and finding.rule == "member-gone":
            return finding.severity == "break" and bool(fork.find(finding.symbol))
        return True

    def _faults(
        self, side: TreeSide, module: Module, suspect: Suspect
    ) -> Iterator[tuple[Use, Finding]]:
        own, sides = suspect.own, self._sides
        lines = sorted(own.union(*suspect.uses.values()))
        comparison = Comparison(None, side, module, lines, only=lines)
        others = {sides.merged: (sides.fork, sides.upstream), sides.upstream: (sides.fork,)}
        parents = [comparison.against(parent) for parent in others.get(side, ())]
        # In a function with a line of the fork's, upstream's changes may affect any line.
        around = set(filter(None, (function_at(module, line) for line in own)))
        for use in comparison.record.uses:
            is_own = use.line in own or function_at(module, use.line) in around
            if not is_own and suspect.uses.keys().isdisjoint(_words(use)):
                continue
            found = list(judge(use, comparison, _RULES))
            told = (
                list(judge(use, parent, _RULES_WITH_A_PARENT))
                for parent in parents
                if parent.old and _is_missing(use, side, parent.old, found)
            )
            for finding in next(filter(None, told), found):
                # If other code may set the member, assume that vLLM's own code does.
                if (finding.rule, finding.severity) != ("member-gone", "review"):
                    yield use, _named(finding)


def _is_missing(use: Use, side: Side, parent: Side, found: list[Finding]) -> bool:
    if isinstance(use, MethodUse):
        return not side.overridden(use.cls, use.method.name)
    if isinstance(use, MemberUse) and isinstance(use.receiver, Super):
        return not use.found and bool(parent.overridden(use.receiver.cls, use.name))
    if isinstance(use, MemberUse):
        return not use.found
    return isinstance(use, StringUse) or (isinstance(use, ImportUse) and bool(found))


def _named(finding: Finding) -> Finding:
    is_a_variable = finding.rule == "member-gone" and finding.symbol.startswith("vllm.envs.")
    return finding._replace(rule="undeclared-env") if is_a_variable else finding


def _words(use: Use) -> list[str]:
    """The names by which a use reaches what it uses."""
    if isinstance(use, ImportUse):
        return [use.name] if use.name else use.module.split(".")
    if isinstance(use, MemberUse):
        return [use.name]
    if isinstance(use, CallUse):
        assert isinstance(use.node, ast.Call)
        owner = None if isinstance(use.callee, Class) else use.callee.owner
        made = [owner.name] if owner and use.callee.name == "__init__" else []
        return [last_name(use.node.func), use.callee.name, *made]
    if isinstance(use, MethodUse):
        return [use.method.name]
    if isinstance(use, ClassUse):
        return [use.cls.name, *map(last_name, use.cls.node.bases)]
    return re.split("[.:]", use.text)[1:] if isinstance(use, StringUse) else []

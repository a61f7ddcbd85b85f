"""Uses of what is not there: imports, members, calls, overrides and dotted names."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator

from ...._errors import CompatError
from ....outline import Class, Module
from ....outline.skeleton import SourceError
from ....outline.syntax import last_name
from ...analysis.comparison import Comparison
from ...analysis.mentions import lines_with
from ...analysis.side import Side
from ...analysis.uses import CallUse, ClassUse, ImportUse, MemberUse, MethodUse, StringUse, Use
from ...analysis.values import Super
from ...findings import Finding, Outcome
from ...rules import judge
from .changed_names import Changed, changed_names
from .merge import Merge
from .origin import Origins
from .trees import Sides, TreeSide

_RULES = (
    *("import-gone", "member-gone", "call-mismatch", "dotted-name-gone"),
    *("override-signature", "abstract-method"),
)
# These say more where a parent still has the name.
_RULES_WITH_A_PARENT = ("import-gone", "member-gone", "dotted-name-gone", "dead-override")
# Where a member's name is in more files than this, only those that name its class are read.
_COMMON = 30
_VARIABLE = re.compile(r"\benvs\.(\w+)")


class Dangling:
    """It starts from the names that changed, and from the fork's lines in files that changed."""

    def __init__(self, merge: Merge, sides: Sides) -> None:
        self._merge = merge
        self._sides = sides
        self._origins = Origins(merge, sides)

    def find(self) -> Outcome:
        merge, merged = self._merge, self._sides.merged
        by_upstream = set(changed_names(self._sides.fork, merged, merge.from_fork))
        by_fork = set(changed_names(self._sides.upstream, merged, merge.from_upstream))
        self._changed = {changed.name for changed in by_upstream}
        names: dict[str, set[str]] = {path: set() for path in merge.of_both}
        for changed in by_upstream:
            for path in self._users(changed):
                names.setdefault(path, set()).add(changed.name)
        # A file that the merge leaves alone had the fork's definitions before.
        for changed in by_fork:
            for path in filter(merge.from_fork.by_new_path.__contains__, self._users(changed)):
                names.setdefault(path, set()).add(changed.name)
        for path, name in self._undeclared_variables():
            names.setdefault(path, set()).add(name)
            self._changed.add(name)

        findings, incomplete = list[Finding](), list[str]()
        for path in sorted(names.keys() & merged.snapshot.blobs.keys()):
            try:
                findings += self._introduced(path, names[path])
            except SourceError as error:
                # A file that does not parse is a finding. One that needs it cannot be judged.
                incomplete += [f"{path} was not checked. {error}"] * (path not in str(error))
            except (CompatError, RecursionError) as error:
                incomplete.append(f"{path} was not checked. {error}")
        return Outcome(findings, incomplete)

    def _users(self, changed: Changed) -> list[str]:
        tree = self._sides.merged.snapshot
        paths = tree.anywhere(changed.name)
        if changed.is_member and len(paths) <= _COMMON:
            return paths
        near = set(tree.anywhere(changed.holder))
        is_rare = len(paths) <= _COMMON
        own = self._merge.from_upstream.by_new_path
        return [p for p in paths if is_rare or p in near or (changed.is_member and p in own)]

    def _undeclared_variables(self) -> Iterator[tuple[str, str]]:
        tree = self._sides.merged.snapshot
        declared = tree.read("vllm/envs.py") if "vllm/envs.py" in tree.blobs else b""
        for path, file in self._merge.from_fork.by_new_path.items():
            for name in _VARIABLE.findall("\n".join(file.added_lines().values())):
                if f'"{name}":'.encode() not in declared:
                    yield path, name

    def _introduced(self, path: str, names: set[str]) -> Iterator[Finding]:
        merge, merged = self._merge, self._sides.merged
        is_of_both = path in merge.of_both and path in merge.from_upstream.by_new_path
        own = merge.from_upstream.by_new_path[path].added_lines() if is_of_both else {}
        module = merged.open(path)
        for use, finding in self._faults(merged, module, names, own):

            def has_it(side: TreeSide, then: Module, use: Use = use) -> list[Finding]:
                words = set(_words(use))
                return [found for _, found in self._faults(side, then, words, (), alone=True)]

            is_upstreams_doing = not self._changed.isdisjoint(_words(use))
            yield from self._origins.sorted_out(finding, has_it, even_upstreams=is_upstreams_doing)

    def _faults(
        self,
        side: TreeSide,
        module: Module,
        names: set[str],
        own: Collection[int],
        *,
        alone: bool = False,
    ) -> Iterator[tuple[Use, Finding]]:
        pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(names)))})\b")
        lines = {*own, *(lines_with(module, pattern) if names else ())}
        if not lines:
            return
        side.plugin.module = module
        comparison = Comparison(None, side, module, sorted(lines))
        parents = [comparison.against(p) for p in (self._sides.fork, self._sides.upstream)]
        around = [f for f in module.functions if any(f.line <= n <= f.last_line for n in own)]
        for use in comparison.record.uses:
            is_own = use.line in own or any(f.line <= use.line <= f.last_line for f in around)
            if not (is_own or not names.isdisjoint(_words(use))):
                continue
            found = list(judge(use, comparison, _RULES))
            told = (
                list(judge(use, parent, _RULES_WITH_A_PARENT))
                for parent in parents
                if parent.old and not alone and _is_missing(use, side, parent.old, found)
            )
            found = next(filter(None, told), found)
            yield from ((use, _named(finding)) for finding in found)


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

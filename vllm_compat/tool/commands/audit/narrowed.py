"""Platform tests that used to send ROCm one way, and after the merge send it the other."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from ....outline import Module
from ....outline.skeleton import SourceError
from ....outline.syntax import last_name
from ...analysis.core.lines import function_at, nodes_on_lines
from ...base.findings import Finding, Severity
from ...git.diffs import FileDiff, Hunk
from .code_lines import tokens
from .merge import Merge
from .trees import Sides

# Each test's answer on CUDA and on ROCm.
_ANSWERS = {
    "is_cuda": (True, False),
    "is_cuda_alike": (True, True),
    "is_rocm": (False, True),
    "is_hip": (False, True),
}
_CUDA, _ROCM = 0, 1
_TEST = re.compile("|".join(_ANSWERS))
_CONDITIONS = (ast.BoolOp, ast.UnaryOp, ast.Call)
_ALIKE = 0.5


class _Test(NamedTuple):
    node: ast.expr
    parent: ast.AST

    @property
    def context(self) -> set[str]:
        """The words of the test and of the code that it decides, without platform words."""
        body = getattr(self.parent, "body", None)
        decided = body[0] if isinstance(body, list) else self.parent
        text = f"{ast.unparse(self.node)} {ast.unparse(decided)}"
        words = set(re.findall(r"\w+", text))
        return words - {*_ANSWERS, "current_platform", "and", "or", "not"}


def narrowed_tests(merge: Merge, sides: Sides) -> Iterator[Finding]:
    for path, file in merge.from_fork.by_new_path.items():
        hunks = [
            h for h in file.hunks or () if _platform_words(h.removed) != _platform_words(h.added)
        ]
        if not (hunks and file.old_path and path in sides.merged.snapshot.blobs):
            continue
        if file.old_path not in sides.fork.snapshot.blobs:
            continue
        before, after = sides.fork.open(file.old_path), sides.merged.open(path)
        try:
            pairs = [pair for hunk in hunks for pair in _pairs(before, after, hunk)]
        except SourceError:
            # The rule `syntax-error` reports this.
            continue
        for was, now in dict.fromkeys(pairs):
            if _is_narrowed(was.node, now.node):
                has_stake = _has_stake(merge, before, file, was)
                severity: Severity = "silent" if has_stake else "review"
                then, text = ast.unparse(was.node), ast.unparse(now.node)
                yield Finding(
                    "narrowed-platform",
                    severity,
                    path,
                    now.node.lineno,
                    f"{_names(then)} -> {_names(text)}",
                    "A platform test now sends ROCm the other way",
                    "The fork has changed this code" if has_stake else "",
                    quoted=f"{then}  ->  {text}",
                )


def _platform_words(lines: list[str]) -> list[str]:
    return re.findall(
        r"\bnot\b(?=[ (]+[\w.]*is_(?:cuda|rocm|hip))|is_(?:cuda|rocm|hip)\w*", " ".join(lines)
    )


def _names(text: str) -> str:
    return ", ".join(dict.fromkeys(re.findall(rf"\b(?:{_TEST.pattern})\b", text))) or "no test"


def _pairs(before: Module, after: Module, hunk: Hunk) -> Iterator[tuple[_Test, _Test]]:
    """Each test that the hunk changes, with the one that has taken its place."""
    sides = (before, hunk.old_lines), (after, hunk.new_lines)
    # A hunk that only adds or removes a line lies within the test on the other side.
    old, new = (_tests(module, lines or [lines.start - 1, lines.start]) for module, lines in sides)
    for was in old:
        kin = [now for now in new if type(now.parent) is type(was.parent)]
        if any(ast.dump(now.node) == ast.dump(was.node) for now in kin):
            continue
        scored = [(_likeness(was, now), -index, now) for index, now in enumerate(kin)]
        old_kin = [test for test in old if type(test.parent) is type(was.parent)]
        is_only_pair = len(kin) == len(old_kin) == 1
        if scored and (max(scored)[0] >= _ALIKE or (is_only_pair and len(hunk.removed) == 1)):
            yield was, max(scored)[2]


def _likeness(was: _Test, now: _Test) -> float:
    ours, theirs = was.context, now.context
    return len(ours & theirs) / len(ours | theirs) if ours or theirs else 1


def _tests(module: Module, lines: range | list[int]) -> list[_Test]:
    """The outermost conditions on these lines."""
    found = []
    for function in dict.fromkeys(function_at(module, line) for line in lines):
        root = function.node if function else module.skeleton.node
        for node, parent in nodes_on_lines(root, list(lines)):
            is_a_test = getattr(parent, "test", None) is node
            is_logic = isinstance(node, _CONDITIONS) and _answers(node) != [None, None]
            is_a_value = isinstance(node, (ast.BoolOp, ast.Name, ast.Attribute, ast.Compare)) and (
                isinstance(parent, ast.stmt) and getattr(parent, "value", None) is node
            )
            is_mixed = isinstance(node, ast.BoolOp) and _TEST.search(ast.unparse(node))
            is_outermost = not isinstance(parent, (ast.BoolOp, ast.UnaryOp))
            if (is_a_test or is_logic or is_a_value or is_mixed) and is_outermost:
                assert isinstance(node, ast.expr)
                found.append(_Test(node, parent))
    return sorted(found, key=lambda test: (test.node.lineno, test.node.col_offset))


def _answers(node: ast.expr) -> list[bool | None]:
    return [_answer(node, platform) for platform in (_CUDA, _ROCM)]


def _answer(node: ast.expr, platform: int) -> bool | None:
    """None if the answer depends on more than the platform."""
    if isinstance(node, ast.Call):
        answers = _ANSWERS.get(last_name(node.func))
        return answers[platform] if answers and not node.args else None
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        inner = _answer(node.operand, platform)
        return None if inner is None else not inner
    if isinstance(node, ast.BoolOp):
        settles = isinstance(node.op, ast.Or)
        parts = [_answer(value, platform) for value in node.values]
        return settles if settles in parts else None if None in parts else not settles
    return None


def _is_narrowed(was: ast.expr, now: ast.expr) -> bool:
    (cuda_was, rocm_was), (cuda_now, rocm_now) = _answers(was), _answers(now)
    if rocm_was == rocm_now:
        return False
    parts_from_cuda = cuda_was == rocm_was and cuda_now != rocm_now and cuda_was == cuda_now
    asked_for_rocm = rocm_was is True and re.search("is_rocm|is_hip", ast.unparse(was))
    is_shut_out = rocm_now is False and cuda_now is not False
    return bool(parts_from_cuda or is_shut_out or (asked_for_rocm and cuda_now == cuda_was))


def _has_stake(merge: Merge, module: Module, file: FileDiff, test: _Test) -> bool:
    """Whether the fork has changed the code around the test, or once wrote the test itself."""
    node = test.node
    function = function_at(module, node.lineno)
    enclosing = [
        (n.lineno, n.end_lineno or n.lineno)
        for n, _ in nodes_on_lines(module.skeleton.node, [node.lineno])
        if isinstance(n, ast.stmt) and not isinstance(n, ast.ClassDef)
    ]
    first, last = (function.line, function.last_line) if function else min(enclosing)
    targets = getattr(test.parent, "targets", None) or [getattr(test.parent, "target", node)]
    decided = {last_name(t) for t in targets if t is not node}
    own = merge.fork_changes.by_new_path.get(module.path)
    for hunk in (own and own.hunks) or ():
        is_inside = hunk.new_line <= last and first < hunk.new_lines.stop
        if is_inside or not decided.isdisjoint(tokens(" ".join(hunk.added))):
            return True
    # If upstream made the same change, the base has it too. Then only the commits show it.
    fork, upstream, _ = merge.commits
    written = merge.lines_added(f"{upstream}..{fork}", module.path)
    lines = module.text.split("\n")[node.lineno - 1 : node.end_lineno]
    return any(line.strip() in written for line in lines if _TEST.search(line))

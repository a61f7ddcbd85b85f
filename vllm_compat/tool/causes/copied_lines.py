"""Lines that a commit changes, and that the plugin has a copy of."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterable, Iterator

import stringzilla

from ...outline import Module
from ..analysis.core.lines import function_at
from ..base.findings import Finding

RULE = "copied-line"
# A line, and the passage around it, must have this many characters to count as a copy.
_LEAST_LINE = 12
_LEAST_PASSAGE = 55
_NO_PUNCTUATION = str.maketrans("", "", "(),")


class Squeezed:
    """Code without spaces, comments and trailing commas, so that reformatting hides no copy."""

    def __init__(self, module: Module) -> None:
        self.module = module
        lines = ("".join(line.partition("#")[0].split()) for line in module.text.split("\n"))
        self.lines = [line.replace(",", "") for line in lines]
        self.text = "".join(self.lines)
        self._ends = list(itertools.accumulate(map(len, self.lines)))

    def line_at(self, position: int) -> int:
        return bisect.bisect(self._ends, position) + 1


def copies(before: Module, after: Module, importers: Iterable[Squeezed]) -> Iterator[Finding]:
    """One finding for each of vLLM's functions in each of the plugin's files."""
    old, new = Squeezed(before), Squeezed(after)
    kept = set(new.lines)
    code = [(number, line) for number, line in enumerate(old.lines, 1) if line]
    seen = set()
    for index, (number, line) in enumerate(code):
        if line in kept or len(line) < _LEAST_LINE or line in new.text:
            continue
        function = function_at(before, number)
        is_in_body = function and number > function.line + function.header_text.count("\n")
        if not (function and is_in_body and _is_code(line, function.words)):
            continue
        for copy in importers:
            position = _find_passage(
                copy.text,
                [text for _, text in code[max(0, index - 3) : index]],
                line,
                [text for _, text in code[index + 1 : index + 4]],
            )
            if position >= 0 and (function, copy) not in seen:
                seen.add((function, copy))
                label = (
                    f"{function.owner.name}.{function.name}" if function.owner else function.name
                )
                twins = (f for f in after.functions if f.qualified_name == function.qualified_name)
                spans = [(f.module.path, f.line, f.last_line) for f in (function, *twins)]
                yield Finding(
                    RULE,
                    "review",
                    copy.module.path,
                    copy.line_at(position),
                    function.qualified_name,
                    f"A line of `{label}()` has changed",
                    "The plugin has a copy of that line",
                    bodies=(spans[0], spans[1]) if spans[1:] else None,
                )


def _is_code(line: str, words: list[str]) -> bool:
    """False for a line of a docstring."""
    code = "".join("".join(words).split())
    return line.translate(_NO_PUNCTUATION) in code.translate(_NO_PUNCTUATION)


def _find_passage(text: str, above: list[str], line: str, below: list[str]) -> int:
    """Where `text` has the line, with enough of what stands above or below it."""
    if not stringzilla.contains(text, line):
        return -1
    for count_above, count_below in itertools.product(range(len(above) + 1), range(len(below) + 1)):
        lead = "".join(above[len(above) - count_above :])
        passage = lead + line + "".join(below[:count_below])
        if len(passage) >= _LEAST_PASSAGE and (position := text.find(passage)) >= 0:
            return position + len(lead)
    return -1

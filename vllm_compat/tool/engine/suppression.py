"""The comment that accepts a finding on its line."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...outline.skeleton import decode, strings_and_comments
from ..base.findings import Finding
from ..sources.plugin_files import PluginFile

_COMMENT = re.compile(r"#\s*vllm-compat:\s*ignore\b(?:\[([\w\s,-]*)\])?(?!\[)")


def not_suppressed(findings: Sequence[Finding], file: PluginFile) -> Sequence[Finding]:
    """A comment applies to its own line, or to the statement that starts on that line."""
    if not findings or b"vllm-compat:" not in file.source:
        return findings
    text = decode(file.source, file.path)
    lines = text.split("\n")
    ignored: dict[int, list[str]] = {}
    for start, end in strings_and_comments(text, 0, len(text)):
        if text[start] == "#" and (match := _COMMENT.search(comment := text[start:end])):
            number = text.count("\n", 0, start) + 1
            # A comment that is alone on its line applies to the next line.
            line = number + 1 if lines[number - 1].strip() == comment.strip() else number
            rules = ["*"] if match[1] is None else re.split(r"[\s,]+", match[1])
            ignored.setdefault(line, []).extend(rules)
    return [
        f
        for f in findings
        if {"*", f.rule}.isdisjoint(ignored.get(f.line, []) + ignored.get(f.statement_line, []))
    ]

"""The two ways to accept a finding: a comment on its line, and a baseline file."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from .._errors import CompatError
from ..outline.skeleton import decode, strings_and_comments
from ..testing.cache import write_atomically
from ..testing.config import read_text
from .edits.files import Edit, rewrite_all
from .findings import SEVERITIES, Finding
from .sources.plugin_files import PluginFile

_COMMENT = re.compile(r"#\s*vllm-compat:\s*ignore\b(?:\[([\w\s,-]*)\])?(?!\[)")
_FORMAT = 1
_RANK: dict[str, int] = {severity: rank for rank, severity in enumerate(SEVERITIES)}
_Key = tuple[str, str, str, str]
_FIELDS = ("path", "rule", "severity", "symbol")


def not_suppressed(findings: Sequence[Finding], file: PluginFile) -> Sequence[Finding]:
    """Less those with a comment on their line or statement's first, or alone above either."""
    if not findings or b"vllm-compat:" not in file.source:
        return findings
    text = decode(file.source, file.path)
    lines = text.split("\n")
    ignored: dict[int, list[str]] = {}
    for start, end in strings_and_comments(text, 0, len(text)):
        if text[start] == "#" and (match := _COMMENT.search(comment := text[start:end])):
            number = text.count("\n", 0, start) + 1
            line = number + (lines[number - 1].strip() == comment.strip())
            rules = ["*"] if match[1] is None else re.split(r"[\s,]+", match[1])
            ignored.setdefault(line, []).extend(rules)
    return [
        f
        for f in findings
        if {"*", f.rule}.isdisjoint(ignored.get(f.line, []) + ignored.get(f.statement_line, []))
    ]


def _key(finding: Finding, baseline: Path) -> _Key:
    """It has no line, so that an edit elsewhere in the file leaves it valid."""
    path = os.path.relpath(finding.path, baseline.absolute().parent).replace(os.sep, "/")
    return path, finding.rule, finding.severity, finding.symbol


def _read(baseline: Path) -> Counter[_Key]:
    try:
        stored = json.loads(read_text(baseline))
        if stored["format"] != _FORMAT:
            raise CompatError(f"{baseline} has format {stored['format']!r}. Upgrade vllm-compat.")
        counts: Counter[_Key] = Counter()
        for entry in stored["accepted"]:
            path, rule, severity, symbol = (str(entry[field]) for field in _FIELDS)
            counts[path, rule, severity, symbol] += int(entry["count"])
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise CompatError(
            f"{baseline} is not a baseline ({type(error).__name__}: {error}). "
            "Restore it, or delete it."
        ) from error
    return counts


def not_in_baseline(findings: Sequence[Finding], baseline: Path) -> list[Finding]:
    """Where a file has more of a finding than was accepted, any may be new, so all are shown."""
    accepted = _read(baseline)
    found = Counter(_key(finding, baseline) for finding in findings)

    def is_accepted(key: _Key) -> bool:
        """What was accepted as worse, and is no longer found so, covers its milder form."""
        path, rule, severity, symbol = key
        worse = [(path, rule, each, symbol) for each in SEVERITIES[: _RANK[severity]]]
        return found[key] <= accepted[key] + sum(max(0, accepted[k] - found[k]) for k in worse)

    return [finding for finding in findings if not is_accepted(_key(finding, baseline))]


def write_baseline(findings: Sequence[Finding], checked: Sequence[str], baseline: Path) -> None:
    """Entries for files that exist, but were not checked in this run, are kept."""
    folder = baseline.absolute().parent
    counts = _read(baseline) if baseline.exists() else Counter()
    replaced = {os.path.abspath(path) for path in checked}
    for key in list(counts):
        file = os.path.abspath(folder / key[0])
        if file in replaced or not os.path.exists(file):
            del counts[key]
    counts.update(_key(finding, baseline) for finding in findings)
    entries = [
        {**dict(zip(_FIELDS, key, strict=True)), "count": n} for key, n in sorted(counts.items())
    ]
    lines = ",\n".join(f"  {json.dumps(entry, ensure_ascii=False)}" for entry in entries)
    text = f'{{"format": {_FORMAT}, "accepted": [\n{lines}\n]}}\n'
    # A name that is not UTF-8 holds surrogates, and these become JSON's escapes.
    content = text.encode(errors="backslashreplace")
    if not baseline.exists():
        write_atomically(baseline, content)
    elif (was := baseline.read_bytes()) != content:
        rewrite_all([Edit(baseline, was, content)])

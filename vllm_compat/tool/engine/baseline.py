"""The file of findings that are accepted for now."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..._errors import CompatError
from ..._project.cache import write_atomically
from ..._project.config import read_text
from ..base.files import Edit, rewrite_all
from ..base.findings import SEVERITIES, Finding

_FORMAT = 2


class _Entry(NamedTuple):
    """It has no line, so that an edit elsewhere in the file leaves it valid."""

    path: str
    rule: str
    severity: str
    symbol: str
    # What vLLM had when it was accepted. Format 1 has None here, which matches anything.
    upstream: str | None
    backward: bool


def _entry(finding: Finding, baseline: Path) -> _Entry:
    path = os.path.relpath(finding.path, baseline.absolute().parent).replace(os.sep, "/")
    return _Entry(
        path, finding.rule, finding.severity, finding.symbol, finding.upstream, finding.is_backward
    )


def _read(baseline: Path) -> Counter[_Entry]:
    try:
        stored = json.loads(read_text(baseline))
        if stored["format"] not in (1, _FORMAT):
            raise CompatError(f"{baseline} has format {stored['format']!r}. Upgrade vllm-compat.")
        counts: Counter[_Entry] = Counter()
        for each in stored["accepted"]:
            path, rule, severity, symbol = (str(each[field]) for field in _Entry._fields[:4])
            upstream = str(each["upstream"]) if "upstream" in each else None
            if rule == "failed-guard" and not upstream:
                upstream = None  # It was stored without a condition, so it matches any guard.
            entry = _Entry(path, rule, severity, symbol, upstream, each.get("backward") is True)
            counts[entry] += int(each["count"])
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise CompatError(
            f"{baseline} is not a baseline ({type(error).__name__}: {error}). "
            "Restore it, or delete it."
        ) from error
    return counts


def not_in_baseline(findings: Sequence[Finding], baseline: Path) -> list[Finding]:
    """Where a file has more of a finding than was accepted, any may be new, so all are shown."""
    accepted = _read(baseline)
    found = Counter(_entry(finding, baseline) for finding in findings)
    found += Counter(_entry(finding, baseline)._replace(upstream=None) for finding in findings)

    def is_covered(entry: _Entry) -> bool:
        """An accepted finding stays accepted when its severity drops."""
        spare = 0
        for severity in SEVERITIES:
            if severity == entry.severity:
                break
            worse = entry._replace(severity=severity)
            spare += max(0, accepted[worse] - found[worse])
        return found[entry] <= accepted[entry] + spare

    def is_accepted(entry: _Entry) -> bool:
        return is_covered(entry) or is_covered(entry._replace(upstream=None))

    return [finding for finding in findings if not is_accepted(_entry(finding, baseline))]


def write_baseline(
    findings: Sequence[Finding], checked: Sequence[str], baseline: Path, *, both_ways: bool
) -> None:
    """It keeps the entries for existing files, and the direction, that this run did not check."""
    folder = baseline.absolute().parent
    counts = _read(baseline) if baseline.exists() else Counter()
    replaced = {os.path.abspath(path) for path in checked}
    for entry in list(counts):
        file = os.path.abspath(folder / entry.path)
        was_checked = file in replaced and (both_ways or not entry.backward)
        if was_checked or not os.path.exists(file):
            del counts[entry]
    counts.update(_entry(finding, baseline) for finding in findings)
    lines = ",\n".join(sorted(_line(entry, count) for entry, count in counts.items()))
    text = f'{{"format": {_FORMAT}, "accepted": [\n{lines}\n]}}\n'
    # A name that is not UTF-8 holds surrogates, and these become JSON's escapes.
    content = text.encode(errors="backslashreplace")
    if not baseline.exists():
        write_atomically(baseline, content)
    elif (was := baseline.read_bytes()) != content:
        rewrite_all([Edit(baseline, was, content)])


def _line(entry: _Entry, count: int) -> str:
    fields = {name: value for name, value in entry._asdict().items() if value not in (None, False)}
    return f"  {json.dumps(fields | {'count': count}, ensure_ascii=False)}"

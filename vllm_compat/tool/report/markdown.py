"""The report for a pull request."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from ..base.escapes import printable
from ..base.findings import Finding
from .comment import LIMIT, WHERE_TO_GET_IT, size
from .report import Change, Findings, Report, counted

# This many sites of each break get room before any finding that is only to review.
_LEADING_SITES = 10
# Room for the heading, the summary and the closing note.
_FRAME = 2_000
_MARKUP = re.compile(r"(?P<span>(?<!`)`[^`]+`(?!`))|[`\\*<\[~$&]|(?<![^\W_])_|_(?![^\W_])")


def code(text: str) -> str:
    """Users' text, shown as it is whatever it holds."""
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _prose(text: str) -> str:
    """Escapes one of our sentences, which may cite a file. Only code spans stay markup."""
    return _MARKUP.sub(lambda match: match["span"] or f"\\{match[0]}", printable(text))


def code_block(text: str, language: str = "") -> str:
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def render(report: Report, *, verbose: bool) -> str:
    """`verbose` adds nothing, since this always has as much as fits."""
    head = f"## vllm-compat: {code(report.heading)}", report.summary
    return "\n\n".join([*head, *blocks(report)])


def blocks(report: Findings, taken: int = 0) -> list[str]:
    """As much as fits in a comment beside `taken` bytes, with the least important left out."""
    blocks = problems(report.outcome.incomplete)
    changes = report.changes
    counts, room = _sites_that_fit(changes, LIMIT - _FRAME - taken - sum(map(size, blocks)))
    is_folded, missing_diffs = False, 0
    for change, count in zip(changes, counts, strict=True):
        if not count:
            continue
        if change.severity == "review" and not is_folded:
            blocks.append("<details><summary>To review</summary>")
            is_folded = True
        lines = [_title(change), "", *map(_site, change.sites[:count])]
        if count < len(change.sites):
            lines.append(_more(len(change.sites) - count))
        blocks.append("\n".join(lines))
        if diff := report.diff(change.sites[0]):
            shown = code_block(diff, "diff")
            folded = f"<details><summary>Upstream's diff</summary>\n\n{shown}\n\n</details>"
            if size(folded) + 2 <= room:
                blocks.append(folded)
                room -= size(folded) + 2
            else:
                missing_diffs += 1
    if is_folded:
        blocks.append("</details>")
    return blocks + _what_is_missing(changes, counts, missing_diffs)


def problems(incomplete: Sequence[str]) -> list[str]:
    """Lists the first few problems. Standard error has all of them."""
    items = [f"- {code(problem)}" for problem in incomplete[:_LEADING_SITES]]
    if len(incomplete) > len(items):
        items.append(f"{_more(len(incomplete) - len(items))}. {WHERE_TO_GET_IT}")
    return ["\n".join(items)] if items else []


def _sites_that_fit(changes: Sequence[Change], room: int) -> tuple[list[int], int]:
    """How many of each change's sites to show, and the room that is then left."""
    queue = []
    for index, change in enumerate(changes):
        for number, site in enumerate(change.sites):
            cost = size(_site(site)) + 1
            if number == 0:
                cost += size(f"{_title(change)}\n\n{_more(len(change.sites))}\n\n")
            queue.append((_rank(change, number), number, index, cost))
    counts = [0] * len(changes)
    for _, _, index, cost in sorted(queue):
        if cost > room:
            return counts, 0
        room -= cost
        counts[index] += 1
    return counts, room


def _rank(change: Change, number: int) -> int:
    if change.severity == "review":
        return 1 if number == 0 else 3
    return 0 if number < _LEADING_SITES else 2


def _what_is_missing(changes: Sequence[Change], counts: Sequence[int], diffs: int) -> list[str]:
    dropped = Counter(c.severity for c, count in zip(changes, counts, strict=True) if not count)
    missing = {f"{severity} change": count for severity, count in dropped.items()}
    missing["site"] = sum(len(change.sites) for change in changes) - sum(counts)
    missing["upstream diff"] = diffs
    listed = ", ".join(counted(count, noun) for noun, count in missing.items() if count)
    if not listed:
        return []
    advice = f"{WHERE_TO_GET_IT} There `--verbose` adds the diffs." if diffs else WHERE_TO_GET_IT
    return [f"**To fit a comment, this leaves out {listed}.** {advice}"]


def _title(change: Change) -> str:
    notes = [f"{_prose(hint)}." for hint in change.hints]
    notes += [f"Since {commit.hash[:9]}, {code(commit.subject)}." for commit in change.commits]
    if change.adapter:
        notes.append(f"The adapter `{change.adapter}` covers this.")
    return " ".join([f"**{change.severity}**: {_prose(change.title)}.", *notes])


def _site(site: Finding) -> str:
    detail = f": {_prose(site.detail)}." if site.detail else ""
    quoted = f" {code(site.quoted)}" if site.quoted else ""
    return f"- {code(f'{site.path}:{site.line}')} {site.rule}{detail}{quoted}"


def _more(count: int) -> str:
    return f"- and {count} more"

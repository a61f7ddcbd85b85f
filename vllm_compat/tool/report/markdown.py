"""The report for a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .escapes import printable
from .report import Change, Findings, Report

# GitHub refuses a comment of over 65,536 characters, so diffs stop being added here.
_DIFF_BUDGET = 55_000
_MARKUP = re.compile(r"(?P<span>(?<!`)`[^`]+`(?!`))|[`\\*<\[~$&]|(?<![^\W_])_|_(?![^\W_])")


def code(text: str) -> str:
    """Users' text, shown as it is whatever it holds."""
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _prose(text: str) -> str:
    """Our own sentence, which may cite a file. Only its code spans stay markup."""
    return _MARKUP.sub(lambda match: match["span"] or f"\\{match[0]}", printable(text))


def code_block(text: str, language: str = "") -> str:
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def render(report: Report, *, verbose: bool) -> str:
    head = f"## vllm-compat: {code(report.heading)}", report.summary
    return "\n\n".join([*head, *blocks(report, verbose=verbose)])


def blocks(report: Findings, *, verbose: bool) -> list[str]:
    blocks = [f"- {code(problem)}" for problem in report.outcome.incomplete]
    described = ["\n".join(_change(change)) for change in report.changes]
    room = _DIFF_BUDGET - sum(map(len, described))
    is_folded = False
    for change, text in zip(report.changes, described, strict=True):
        if change.severity == "review" and not is_folded:
            blocks.append("<details><summary>To review</summary>")
            is_folded = True
        blocks.append(text)
        diff = report.diff(change.sites[0]) if verbose or room > 0 else None
        if diff and (verbose or len(diff) < room):
            shown = code_block(diff, "diff")
            blocks.append(f"<details><summary>Upstream's diff</summary>\n\n{shown}\n\n</details>")
            room -= len(blocks[-1])
    return [*blocks, *["</details>"] * is_folded]


def _change(change: Change) -> Iterator[str]:
    notes = [f"{_prose(hint)}." for hint in change.hints]
    notes += [f"Since {commit.hash[:9]}, {code(commit.subject)}." for commit in change.commits]
    if change.adapter:
        notes.append(f"The adapter `{change.adapter}` covers this.")
    yield " ".join([f"**{change.severity}**: {_prose(change.title)}.", *notes])
    yield ""
    for site in change.sites:
        detail = f": {_prose(site.detail)}." * bool(site.detail)
        quoted = f" {code(site.quoted)}" * bool(site.quoted)
        yield f"- {code(f'{site.path}:{site.line}')} {site.rule}{detail}{quoted}"

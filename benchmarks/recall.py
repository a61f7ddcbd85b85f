"""How many labelled sites a report of `check` has: `python -m benchmarks.recall --help`."""

from __future__ import annotations

import argparse
import ast
import csv
import functools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_Row = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, help="a file of benchmarks/labels")
    parser.add_argument("project", type=Path, help="the folder that holds the plugin's package")
    parser.add_argument("report", type=Path, help="of `check --format json`, run in that folder")
    parser.add_argument("--misses", action="store_true", help="list them")
    args = parser.parse_args()
    with args.labels.open(encoding="utf-8") as file:
        sites = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    findings = json.loads(args.report.read_bytes())["findings"]
    severities = [{f["severity"] for f in _matching(s, findings, args.project)} for s in sites]
    changes = {site["change"] for site in sites}
    for label, counted in (("break or silent", {"break", "silent"}), ("any severity", None)):
        found = [s for s, got in zip(sites, severities, strict=True) if got & (counted or got)]
        shown = {site["change"] for site in found}
        print(f"{label:16} {_share(len(found), len(sites))} sites", end=", ")
        print(f"{_share(len(shown), len(changes))} changes")
    for site, got in zip(sites, severities, strict=True):
        if args.misses and got <= {"review"}:
            print(*site.values(), *got, sep="\t")


def _matching(site: _Row, findings: list[_Row], project: Path) -> Iterator[_Row]:
    """Those in the site's statement. For a function or class, those that name the change.

    They stand on its first lines, on a line that patches it in, or inside a copied body.
    """
    statement = _statement_at(project / site["path"], int(site["line"]))
    name, last = getattr(statement, "name", None), statement.end_lineno or 0
    if not name and hasattr(statement, "body"):
        last = max(statement.lineno, statement.body[0].lineno - 1)
    for finding in findings:
        is_here = finding["path"] == site["path"] and _start(statement) <= finding["line"] <= last
        if not name:
            if is_here:
                yield finding
        elif _is_about(site["change"], finding["message"]):
            is_on_top = finding["line"] <= statement.lineno or finding["rule"] == "copied-body"
            line = _lines(project / finding["path"])[finding["line"] - 1]
            if (is_here and is_on_top) or re.search(rf"= {name}\b", line):
                yield finding


def _is_about(change: str, message: str) -> bool:
    """By a name from the code, or by two words where the change's label has no such name."""
    dotted = (word.removesuffix(".__init__") for word in re.findall(r"[\w.]+", change))
    names = [word.rpartition(".")[2] for word in dotted if re.search(r"[._]|[a-z][A-Z]", word)]
    if names:
        return not set(names).isdisjoint(re.findall(r"\w+", message))
    return len(set(change.split()).intersection(re.findall(r"[a-z]{4,}", message))) > 1


def _start(statement: ast.stmt) -> int:
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def _statement_at(path: Path, line: int) -> ast.stmt:
    around = (
        node
        for node in ast.walk(ast.parse("\n".join(_lines(path))))
        if isinstance(node, ast.stmt) and _start(node) <= line <= (node.end_lineno or 0)
    )
    return max(around, key=lambda node: node.lineno)


@functools.cache
def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").split("\n")


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.1%})"


if __name__ == "__main__":
    main()

"""`vllm-compat info`: what to paste into a bug report."""

from __future__ import annotations

import argparse
from typing import Any

from ..._errors import CompatError
from ..arguments.reply import Reply


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "markdown", "json"), default="text")


def run(args: argparse.Namespace) -> Reply:
    import json

    report = _report()
    if args.format == "json":
        text = json.dumps(report, indent=2)
    elif args.format == "markdown":
        text = "\n".join(f"    {line}".rstrip() for line in _text(report).splitlines())
    else:
        text = _text(report)
    return Reply(text, 1 if report["problems"] else 0)


def _report() -> dict[str, Any]:
    import platform
    from importlib.metadata import distributions

    from ..._guards import installed_vllm
    from ...adapters._catalog import all_contracts

    build = installed_vllm()
    shapes: dict[str, str | None] = {}
    problems = []
    for contract in all_contracts():
        try:
            shapes[contract.name] = contract.shape
        except CompatError as error:
            shapes[contract.name] = None
            problems.append(str(error))
    fields = ("version", "kind", "release", "commit", "path", "identified_by")
    return {
        "vllm": {field: getattr(build, field) for field in fields},
        "environment": {
            "python": platform.python_version(),
            "platform": platform.platform(),
            **{
                name: found.version
                for name in ("vllm-compat", "torch", "torch-npu", "transformers")
                for found in distributions(name=name)
            },
        },
        "shapes": shapes,
        "problems": list(dict.fromkeys(problems)),
    }


def _text(report: dict[str, Any]) -> str:
    sections = {
        "vLLM": {key.replace("_", " "): value or "none" for key, value in report["vllm"].items()},
        "Environment": report["environment"],
        "Adapters": {name: shape or "UNKNOWN" for name, shape in report["shapes"].items()},
    }
    blocks = []
    for title, rows in sections.items():
        width = max(map(len, rows))
        blocks.append("\n".join([title, *(f"  {k:{width}}  {v}" for k, v in rows.items())]))
    return "\n\n".join([*blocks, *report["problems"]])

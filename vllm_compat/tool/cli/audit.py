"""`vllm-compat audit`: what a merge of upstream into a fork breaks or loses."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from ..._errors import CompatError
from ...testing.config import find_config, load_config
from .clone import add_clone
from .options import add_format


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The merge's first parent is the fork. The repository is not changed."
    add = parser.add_argument
    add("merge", nargs="?", metavar="MERGE", help="by default the merge in progress, or HEAD")
    add_clone(parser, "the fork's clone; by default this folder")
    add("--config", type=Path, metavar="FILE", help="a TOML file, instead of pyproject.toml")
    add_format(parser)
    add("-v", "--verbose", action="store_true", help="show every site and every file")


def run(args: argparse.Namespace) -> int:
    from ..history.audit import audit
    from ..history.audit.overview import REBUILD
    from ..report.audit import AuditReport
    from ..report.text import printable
    from ..sources.scratch import ScratchRepository

    repository = ScratchRepository(args.repo or Path.cwd())
    config = load_config(args.config) if args.config else find_config(repository.path, Path.cwd())
    markers = config.audit.get("markers", ())
    if any(not marker.strip() or "\n" in marker for marker in markers):
        raise CompatError(f"{config.path} has a marker that is blank, or of several lines.")
    overview, outcome = audit(repository, args.merge, markers, config.audit.get("rebuild", REBUILD))
    print(AuditReport(overview, outcome, args.verbose).render(args.format))
    for problem in outcome.incomplete:
        print(f"vllm-compat: {printable(problem)}", file=sys.stderr)
    return outcome.exit_status

"""`vllm-compat audit`: what a merge of upstream into a fork breaks or loses."""

from __future__ import annotations

import argparse

from ...._errors import CompatError
from ...arguments.options import add_config_and_format, add_repo, add_verbose
from ...arguments.reply import Reply


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The merge's first parent is the fork. The repository is not changed."
    purpose = "by default the merge in progress, or HEAD"
    parser.add_argument("merge", nargs="?", metavar="MERGE", help=purpose)
    add_repo(parser, "the fork's clone; by default this folder")
    add_config_and_format(parser)
    add_verbose(parser, "show every site and every file")


def run(args: argparse.Namespace) -> Reply:
    from concurrent.futures import ThreadPoolExecutor

    from ...arguments.settings import Settings
    from ...base import collector
    from ...base.progress import progress
    from ...git.scratch import ScratchRepository
    from .merge import Merge

    repository = ScratchRepository(args.repo)
    config = Settings(args, repository.path).config
    markers = config.audit.get("markers", ())
    if any(not marker.strip() or "\n" in marker for marker in markers):
        raise CompatError(f"{config.path} has a marker that is blank, or of several lines.")
    collector.pause()
    with progress("Auditing the merge"):
        with ThreadPoolExecutor(1) as pool:
            merge = pool.submit(Merge, repository, args.merge)
            # These load while git works.
            from .overview import REBUILD
            from .report import AuditReport
            from .run_checks import audit
        overview, outcome = audit(merge.result(), markers, config.audit.get("rebuild", REBUILD))
    report = AuditReport(overview, outcome, args.verbose)
    return Reply(report.render(args.format), outcome.exit_status, outcome.incomplete)

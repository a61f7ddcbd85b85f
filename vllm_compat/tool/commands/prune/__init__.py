"""`vllm-compat prune`: remove the branches for vLLMs that are no longer supported."""

from __future__ import annotations

import argparse

from ...arguments.options import add_config_and_format, add_index_url, add_paths, add_repo, path
from ...arguments.reply import Reply


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_paths(parser)
    parser.add_argument(
        "--oldest", required=True, metavar="VERSION", help="the oldest release to keep"
    )
    parser.add_argument("--diff", action="store_true", help="show the changes, and write nothing")
    add_repo(parser, "a clone of vLLM, for a lane that is a commit")
    add_index_url(parser)
    add_config_and_format(parser)


def run(args: argparse.Namespace) -> Reply:
    from ...arguments.settings import Settings
    from ...base import collector
    from ...base.files import Edit, rewrite_all
    from .prune_files import prune_all
    from .report import PruneReport
    from .verdicts import Verdicts

    collector.pause()
    settings = Settings(args)
    verdicts = Verdicts(args.oldest, settings.config, args.index_url, settings.path("repo"))
    results, problems = prune_all(settings.plugin_files(), verdicts)
    report = PruneReport(results, with_diff=args.diff)
    if not args.diff:
        rewrite_all([Edit(path(r.file.path), r.file.source, r.source) for r in report.changed])
    status = 1 if args.diff and report.changed else 0
    return Reply(report.render(args.format), 2 if problems else status, problems, report.diff)

"""`vllm-compat batches`: plan a fork's catch-up with upstream."""

from __future__ import annotations

import argparse

from ...arguments.options import add_config_and_format, add_repo
from ...arguments.reply import Reply

_DEFAULT_MAX_COMMITS = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Nothing is merged, and the repository is not changed."
    add = parser.add_argument
    add("upstream", metavar="UPSTREAM", help="the revision, release, lane or image to reach")
    add("--fork", default="HEAD", metavar="REF", help="the fork's tip (default: %(default)s)")
    add_repo(parser, "a clone with the fork and upstream; by default this folder")
    add(
        "--max-commits",
        type=_count,
        default=_DEFAULT_MAX_COMMITS,
        metavar="N",
        help="the most commits in a batch without conflicts (default: %(default)s)",
    )
    add_config_and_format(parser)


def run(args: argparse.Namespace) -> Reply:
    from ...ancestry.builds import commit_of_build
    from ...arguments.clone import Clone
    from ...arguments.settings import Settings
    from ...git.scratch import ScratchRepository
    from .catch_up import CatchUp
    from .report import BatchesReport

    scratch = ScratchRepository(args.repo)
    clone = Clone(Settings(args).config, args.repo)
    # --fork is never read as a lane, since a lane and the fork's branch may both be `main`.
    fork, upstream = commit_of_build(clone.repository, args.fork), clone.commit_of(args.upstream)
    catch_up = CatchUp(scratch, fork, upstream)
    batches = catch_up.batches(args.max_commits)
    report = BatchesReport(fork, upstream, batches, catch_up.cherry_picks())
    status = 0 if all(batch.is_clean for batch in batches) else 1
    return Reply(report.render(args.format), status)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a number from 1, found {text!r}")
    return int(text)

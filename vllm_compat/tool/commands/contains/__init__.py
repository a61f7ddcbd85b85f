"""`vllm-compat contains`: whether builds have an upstream change."""

from __future__ import annotations

import argparse

from ...arguments.options import add_config_and_format, add_repo
from ...arguments.reply import Reply


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "A REF is a revision of --repo, a release, a lane's name, an image, `installed`, or a "
        "version of vLLM that carries a commit. No registry is contacted."
    )
    add = parser.add_argument
    add("change", metavar="CHANGE", help="a commit, or a pull request: 18807 or '#18807'")
    add("refs", nargs="+", metavar="REF", help="a build that should have it")
    add_repo(parser, "a clone of vLLM; by default that of check's settings, or this folder")
    add_config_and_format(parser)


def run(args: argparse.Namespace) -> Reply:
    from ...ancestry.containment import Change
    from ...arguments.clone import Clone
    from ...arguments.settings import Settings
    from ...base import collector
    from ...base.progress import progress
    from .report import Answer, ContainsReport

    collector.pause()
    settings = Settings(args)
    clone = Clone(settings.config, settings.path("repo"))
    commits = [clone.commit_of(ref) for ref in args.refs]
    answers = []
    with progress("Reading the history", len(commits)) as advance:
        change = Change(clone.repository, args.change, commits)
        for ref, commit in zip(args.refs, commits, strict=True):
            answers.append(Answer(ref, commit, change.state_in(commit), change.trail_in(commit)))
            advance(1)
    status = 0 if all(answer.containment.has_it for answer in answers) else 1
    return Reply(ContainsReport(change, answers).render(args.format), status)

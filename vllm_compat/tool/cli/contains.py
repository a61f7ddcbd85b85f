"""`vllm-compat contains`: whether builds have an upstream change."""

from __future__ import annotations

import argparse
import gc
from pathlib import Path

from ...testing.config import find_config
from .clone import Clone, add_clone
from .options import add_format, configured_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "A REF is a revision of --repo, a release, a lane's name, an image, `installed`, or a "
        "version of vLLM that carries a commit. No registry is contacted."
    )
    add = parser.add_argument
    add("change", metavar="CHANGE", help="a commit, or a pull request: 18807 or '#18807'")
    add("refs", nargs="+", metavar="REF", help="a build that should have it")
    add_clone(parser, "a clone of vLLM; by default that of check's settings, or this folder")
    add_format(parser)


def run(args: argparse.Namespace) -> int:
    from ..history.containment import Change
    from ..report.contains import Answer, ContainsReport
    from ..report.progress import progress

    # A history is many small lists that all stay, and the collector would keep visiting them.
    gc.disable()
    config = find_config(Path.cwd())
    clone = Clone(config, args.repo or configured_path(config, "repo"))
    commits = [clone.commit_of(ref) for ref in args.refs]
    answers = []
    with progress("Reading the history", len(commits)) as advance:
        change = Change(clone.repository, args.change, commits)
        for ref, commit in zip(args.refs, commits, strict=True):
            answers.append(Answer(ref, commit, change.state_in(commit), change.trail_in(commit)))
            advance(1)
    print(ContainsReport(change, answers).render(args.format))
    return 0 if all(answer.containment.has_it for answer in answers) else 1

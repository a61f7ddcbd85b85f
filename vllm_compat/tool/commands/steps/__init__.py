"""`vllm-compat steps`: walk a plugin along a range of vLLM's commits."""

from __future__ import annotations

import argparse

from ...._errors import CompatError
from ...arguments.options import add_config_and_format, add_paths, add_repo, add_verbose
from ...arguments.reply import Reply


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A REF is a revision of --repo, a release whose tag it has, or a lane's name."
    add_paths(parser)
    add = parser.add_argument
    add_repo(parser)
    add("--from", dest="old", required=True, metavar="REF", help="the commit that works today")
    add("--to", dest="new", required=True, metavar="REF", help="the commit to move to")
    add_config_and_format(parser)
    add_verbose(parser)


def run(args: argparse.Namespace) -> Reply:
    from ...arguments.clone import Clone
    from ...arguments.settings import Settings
    from ...causes.search import Causes
    from ...engine.check import check
    from ...sources.history import History, require_a_range
    from .plan import cut
    from .report import StepsReport

    settings = Settings(args)
    config = settings.config
    plugin = settings.plugin_files()
    if not (repo := settings.path("repo")):
        raise CompatError("Name a clone of vLLM with --repo.")
    clone = Clone(config, repo)
    repository, start, end = clone.repository, clone.commit_of(args.old), clone.commit_of(args.new)
    require_a_range(repository, start, end)
    history = History(repository, start, end)
    outcome = check(history.start, history.end, plugin)
    steps = cut(history, Causes(history, plugin.files).of_everything(outcome.findings))
    lanes = {lane: clone.refs.commit_of(lane) for lane in config.lanes if lane != "main"}
    report = StepsReport(history, steps, lanes, outcome.incomplete, args.verbose)
    return Reply(report.render(args.format), outcome.exit_status, outcome.incomplete)

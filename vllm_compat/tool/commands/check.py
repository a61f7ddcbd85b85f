"""`vllm-compat check`: what an upgrade of vLLM breaks in a plugin."""

from __future__ import annotations

import argparse
import os
import sys
from importlib import import_module

from ..._errors import CompatError
from ..arguments.options import (
    add_config_and_format,
    add_index_url,
    add_paths,
    add_repo,
    add_verbose,
    path,
    ref,
)
from ..arguments.reply import Reply


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "A REF is a release, a lane's name, `installed`, a folder that holds vllm/, a wheel or "
        "sdist, or a revision of --repo. Defaults come from [tool.vllm-compat] in pyproject.toml. "
        "Without --from and --to, the way back is checked too."
    )
    add = parser.add_argument
    add_paths(parser)
    add("--from", dest="old", type=ref, metavar="REF", help="the vLLM that the plugin works on")
    purpose = "the vLLM to move to; alone, the only one checked"
    add("--to", dest="new", type=ref, metavar="REF", help=purpose)
    add_repo(parser, "a clone of vLLM, for REFs that are revisions")
    add_index_url(parser)
    add("--baseline", type=path, metavar="FILE", help="findings that are accepted for now")
    add("--update-baseline", action="store_true", help="accept every current finding")
    add_config_and_format(parser)
    add_verbose(parser)


def run(args: argparse.Namespace) -> Reply:
    from ..arguments.settings import Settings
    from ..engine.baseline import not_in_baseline, write_baseline
    from ..engine.check import check
    from ..engine.directions import check_both_ways
    from ..report.report import Report
    from ..sources.comparable import require_two_vllms
    from ..sources.refs import Refs

    settings = Settings(args)
    config = settings.config
    defaults = config.check
    plugin = settings.plugin_files()
    baseline = settings.path("baseline")
    if args.update_baseline and not baseline:
        raise CompatError(
            "--update-baseline needs --baseline FILE, or baseline in the configuration."
        )

    def default(key: str, lane: str) -> str | None:
        if defaults.get(key) == "":
            raise CompatError(f"{config.path} has an empty {key!r}. Name a vLLM, or leave it out.")
        return defaults.get(key) or (lane if lane in config.lanes else None)

    new_ref = args.new or default("to", "main")
    old_ref = args.old or (None if args.new else default("from", "release"))
    if new_ref is None:
        raise CompatError(
            "Name the vLLM to check against with --to, or declare a lane called main."
        )

    refs = Refs(config, settings.path("repo"), args.index_url)
    old = refs.open(old_ref, path(".") if args.old else config.root) if old_ref else None
    new = refs.open(new_ref, path(".") if args.new else config.root)
    if old:
        require_two_vllms(old, new)
    is_both_ways = old is not None and not (args.old or args.new)
    outcome = check_both_ways(old, new, plugin) if old and is_both_ways else check(old, new, plugin)
    checked = [file.path for file in plugin.files if file.is_checked]
    report = Report(outcome, old, new, len(checked), is_both_ways=is_both_ways)

    if baseline and args.update_baseline and not outcome.incomplete:
        write_baseline(outcome.findings, checked, baseline, both_ways=is_both_ways)
    # A configured baseline that was never written accepts nothing; one named here must exist.
    if (
        baseline
        and (args.baseline or os.path.exists(baseline))
        and not (args.update_baseline and outcome.incomplete)
    ):
        remaining = not_in_baseline(outcome.findings, baseline)
        report.accepted = len(outcome.findings) - len(remaining)
        report.outcome = outcome._replace(findings=remaining)

    if (
        refs.repository
        and old_ref
        and (start := refs.commit_of(old_ref))
        and (end := refs.commit_of(new_ref))
    ):
        from ..causes.blame import commits_behind

        forward = [finding for finding in report.outcome.findings if not finding.is_backward]
        report.causes = commits_behind(forward, plugin.files, refs.repository, start, end)

    view = import_module(f"..report.{args.format}", __package__)
    # The text report ends with these problems, so a terminal would show them twice.
    are_shown = args.format == "text" and sys.stdout.isatty() and sys.stderr.isatty()
    return Reply(
        view.render(report, verbose=args.verbose),
        report.outcome.exit_status,
        () if are_shown else outcome.incomplete,
    )

"""`vllm-compat pin`: show, move and verify pins, and find the build to pin."""

from __future__ import annotations

import argparse
import contextlib

from ...arguments.options import add_config_and_format, add_index_url, add_repo
from ...arguments.reply import Reply


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        return actions.add_parser(name, help=summary, description=summary)

    show = action("show", "list each pin, its commit and date, and every place it stands")
    move = action("set", "rewrite every copy of a pin, and nothing else")
    verify = action("verify", "fail on a pin that disagrees, has expired or lacks a change")
    find = action("find", "give the first published tag that has a change")

    for each in (show, verify):
        each.add_argument("names", nargs="*", metavar="NAME", help="only these pins")
    add = move.add_argument
    add("name", metavar="NAME")
    add("value", metavar="VALUE", help="a lane's pin, or an image or its tag")
    add("--diff", action="store_true", help="show the changes, and write nothing")
    add("--entry", action="append", metavar="KEY", help="move only this YAML entry; repeatable")
    add("--all", action="store_true", help="also move the copies that hold other values")
    add_index_url(move)
    add = find.add_argument
    add("image", metavar="IMAGE", help="a pin's name, or an image whose tag picks the family")
    add("--contains", action="append", metavar="CHANGE", help="a commit or #NUMBER; repeatable")

    for each in (move, verify):
        each.add_argument("--offline", action="store_true", help="ask no registry or index")
    show.set_defaults(registry=None, timeout=0)
    for each in (move, verify, find):
        add = each.add_argument
        add("--registry", metavar="URL", help="ask this registry, not the image's own")
        purpose = "how long a registry may stay silent (default: 30)"
        add("--timeout", type=_seconds, default=30, metavar="SECONDS", help=purpose)
    for each in (show, move, verify, find):
        add_repo(each)
        add_config_and_format(each)


def run(args: argparse.Namespace) -> Reply:
    from ...arguments.settings import Settings
    from . import actions
    from .declared import Project
    from .upstream import Upstream

    settings = Settings(args)
    config, repo = settings.config, settings.path("repo")
    project = Project(config)
    with contextlib.closing(Upstream(config, repo, args.registry, args.timeout)) as upstream:
        if args.action == "show":
            report = actions.show(project.named(*args.names), upstream)
        elif args.action == "verify":
            report = actions.verify_all(project.named(*args.names), upstream, offline=args.offline)
        elif args.action == "find":
            report = actions.find_first(project, args.image, args.contains or [], upstream)
        else:
            how = actions.SetOptions(args.entry, args.all, args.offline, args.index_url, args.diff)
            report = actions.set_value(project.named(args.name)[0], args.value, upstream, how)
    status = report.outcome.exit_status or (1 if report.has_failed else 0)
    return Reply(report.render(args.format), status, report.outcome.incomplete, report.shown_diff)


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not 0 < float(text) <= 3600:
        raise argparse.ArgumentTypeError("expected a number above 0, and at most 3600")
    return float(text)

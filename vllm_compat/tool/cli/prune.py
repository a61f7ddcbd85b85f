"""`vllm-compat prune`: remove the branches for vLLMs that are no longer supported."""

from __future__ import annotations

import argparse
import functools
import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ..._errors import CompatError
from .options import add_format, add_index_url, add_paths, configuration, plugin_files

if TYPE_CHECKING:
    from ..sources.snapshot import Snapshot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_paths(parser)
    parser.add_argument(
        "--oldest", required=True, metavar="VERSION", help="the oldest release to keep"
    )
    parser.add_argument("--diff", action="store_true", help="show the changes, and write nothing")
    add_index_url(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> int:
    from ...outline.skeleton import SourceError
    from ...testing.pins import release_number
    from ..edits.files import rewrite
    from ..edits.prune import prune
    from ..edits.verdicts import GUARDS, Verdicts
    from ..report.pruned import render

    oldest = release_number(args.oldest)
    if oldest is None or "dev" in oldest:
        raise CompatError(
            f"Expected --oldest to be a release such as 0.28.0, found {args.oldest!r}."
        )
    gc.disable()
    config = configuration(args)
    plugin = plugin_files(args, config)
    problems = list(plugin.unreadable.values())

    @functools.cache
    def releases() -> list[Snapshot] | CompatError:
        from ..sources.refs import Refs

        refs = Refs(config, None, args.index_url)
        try:
            return [refs.open(version, Path()) for version in refs.releases_from(oldest)]
        except CompatError as error:
            problems.append(str(error))
            return error

    def open_releases() -> list[Snapshot]:
        if isinstance(found := releases(), CompatError):
            raise CompatError("The releases could not be read.")
        return found

    verdicts, results = Verdicts(oldest, open_releases), []
    for file in plugin.files:
        if file.is_checked and (
            b"\0" in file.source or any(g.encode() in file.source for g in GUARDS)
        ):
            try:
                results.append(prune(file, verdicts, plugin.files))
            except SourceError as error:
                problems.append(str(error))
    changed = [result for result in results if result.source != result.file.source]
    for result in [] if args.diff else changed:
        rewrite(Path(result.file.path), result.file.source, result.source)
    sys.stdout.flush()
    sys.stdout.buffer.write(render(results, args.format, with_diff=args.diff))
    sys.stdout.flush()
    for problem in problems:
        print(f"vllm-compat: {problem}", file=sys.stderr)
    return 2 if problems else int(args.diff and bool(changed))

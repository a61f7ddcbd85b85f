"""Arguments that several commands take."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..._errors import CompatError
from ...testing.config import Config, find_config
from ..sources.plugin_files import PluginFiles, find_plugin_files


def add_paths(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="the plugin's files or folders")


def add_index_url(parser: argparse.ArgumentParser) -> None:
    purpose = "where releases come from, instead of pip's or uv's index"
    parser.add_argument("--index-url", metavar="URL", help=purpose)


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "markdown", "github", "json"), default="text")


def configuration(args: argparse.Namespace) -> Config:
    return find_config(Path.cwd(), *map(Path, args.paths[:1]))


def configured_path(config: Config, key: str) -> Path | None:
    return config.root / config.check[key] if key in config.check else None


def plugin_files(args: argparse.Namespace, config: Config) -> PluginFiles:
    paths = args.paths or [str(config.root / path) for path in config.check.get("paths", ())]
    if not paths:
        raise CompatError("Name the plugin's folder, or set paths in [tool.vllm-compat.check].")
    return find_plugin_files(paths, config.check.get("exclude", ()), config.root)

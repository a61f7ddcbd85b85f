"""Arguments that several commands take. `--help` loads this, so all else is imported late."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path


def path(text: str) -> Path:
    from pathlib import Path

    return Path(text)


def ref(text: str) -> str:
    # An unset shell variable gives an empty value. Using the default would check something else.
    if not text.strip():
        raise argparse.ArgumentTypeError("is empty")
    return text


def add_paths(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="the plugin's files or folders")


def add_repo(parser: argparse.ArgumentParser, purpose: str = "a clone of vLLM") -> None:
    parser.add_argument("--repo", type=path, metavar="DIR", help=purpose)


def add_index_url(parser: argparse.ArgumentParser) -> None:
    purpose = "where releases come from, instead of pip's or uv's index"
    parser.add_argument("--index-url", metavar="URL", help=purpose)


def add_config_and_format(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", type=path, metavar="FILE", help="a TOML file, instead of pyproject.toml")
    add("--format", choices=("text", "markdown", "github", "json"), default="text")


def add_verbose(
    parser: argparse.ArgumentParser, purpose: str = "show every site, and upstream's diffs"
) -> None:
    parser.add_argument("-v", "--verbose", action="store_true", help=purpose)

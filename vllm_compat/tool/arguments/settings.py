"""A command's arguments, with the configuration's defaults behind them."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..._errors import CompatError
from ..._project.config import find_config, load_config
from ..sources.plugin_files import PluginFiles, find_plugin_files


class Settings:
    def __init__(self, args: argparse.Namespace, *first_places: Path) -> None:
        """A pyproject.toml is looked for from those places, this folder, and the first PATH."""
        self._args = args
        places = (*first_places, Path.cwd(), *map(Path, getattr(args, "paths", [])[:1]))
        self.config = load_config(args.config) if args.config else find_config(*places)

    def path(self, name: str) -> Path | None:
        """The option of that name, or else the setting of `check`."""
        given: Path | None = getattr(self._args, name)
        defaults = self.config.check
        return given or (self.config.root / defaults[name] if name in defaults else None)

    def plugin_files(self) -> PluginFiles:
        defaults, root = self.config.check, self.config.root
        paths = self._args.paths or [str(root / path) for path in defaults.get("paths", ())]
        if not paths:
            raise CompatError("Name the plugin's folder, or set paths in [tool.vllm-compat.check].")
        return find_plugin_files(paths, defaults.get("exclude", ()), root)

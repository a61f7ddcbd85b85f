"""Which of the plugin's lines a commit can affect."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Mapping, Sequence

from ..._errors import CompatError
from ...outline import Function, Module
from ..analysis.core.context import FileContext
from ..analysis.core.plugin import Plugin
from ..analysis.core.release import Release
from ..analysis.core.side import Side
from ..analysis.core.uses import ImportUse, MemberUse
from ..analysis.pair import alone
from ..analysis.walk import Walk
from ..base import collector
from ..base.workers import in_batches
from ..sources.snapshot import Snapshot
from .keys import Key, used_by

# The lines of each of the plugin's files. None stands for the whole file.
Places = Mapping[str, Collection[int] | None]


class Surface:
    def __init__(self) -> None:
        self._places: dict[Key, set[tuple[str, int]]] = {}
        # vLLM's files that the plugin's uses lead through.
        self.files: set[str] = set()
        # The plugin's files that import each of vLLM's modules.
        self.importers: dict[str, set[str]] = {}

    @classmethod
    def of(cls, plugin: Plugin, vllm: Snapshot, places: Places) -> Surface:
        release, whole = Release(vllm, {}), cls()

        def read(paths: Sequence[str]) -> Surface:
            part = cls()
            for path in paths:
                module = plugin.by_path[path]
                context = FileContext(plugin, is_a_test=module.is_test)
                # `check` has reported each file that cannot be read.
                with context, contextlib.suppress(CompatError, RecursionError):
                    part._add(alone(release, context), module, places[path])
                module.drop_bodies()
                collector.collect_recent()
            part.files = release.paths_read()
            return part

        for part in in_batches(read, {path: len(plugin.by_path[path].source) for path in places}):
            whole.files |= part.files
            for key, found in part._places.items():
                whole._places.setdefault(key, set()).update(found)
            for name, importers in part.importers.items():
                whole.importers.setdefault(name, set()).update(importers)
        return whole

    def _add(self, side: Side, module: Module, lines: Collection[int] | None) -> None:
        path = module.path
        for use in Walk(side, module).run_at(lines).uses:
            written = use.written if isinstance(use, MemberUse) else ()
            patches = (f.line for f in written if isinstance(f, Function) and f.module is module)
            places = [(path, line) for line in (use.line, *patches)]
            for key in used_by(use, side):
                self._places.setdefault(key, set()).update(places)
            if isinstance(use, ImportUse):
                found = side.find(f"{use.module}.{use.name}") if use.name else None
                homes = (
                    d if isinstance(d, Module) else getattr(d, "module", None) for d in found or ()
                )
                for name in (use.module, *(home.name for home in homes if home)):
                    self.importers.setdefault(name, set()).add(path)

    def touched_by(self, changed: set[Key]) -> dict[str, set[int]]:
        places: dict[str, set[int]] = {}
        for key in changed & self._places.keys():
            for path, line in self._places[key]:
                places.setdefault(path, set()).add(line)
        return places

"""Ties findings to the commits that cause them."""

from __future__ import annotations

import bisect
import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from ...outline import Module
from ...outline.skeleton import SourceError
from ..analysis.core.plugin import Plugin
from ..analysis.core.release import SharedModules, shared_key
from ..analysis.lost_names import names_left
from ..base import collector
from ..base.findings import Finding
from ..base.progress import progress
from ..base.workers import in_batches
from ..engine.run_rules import Engine
from ..engine.suppression import not_suppressed
from ..sources.history import History
from ..sources.plugin_files import PluginFile
from ..sources.snapshot import module_name
from . import copied_lines
from .keys import Key, changed_by
from .surface import Places, Surface

_Item = TypeVar("_Item")
# For sharing out the work, one commit or search counts as a file of this many bytes.
_WEIGHT = 40_000
_MAX_MODULES = 2500


class Caused(NamedTuple):
    finding: Finding
    # The state of the history in which it first shows, and the one in which it is gone again.
    state: int
    undone_in: int | None = None


class Causes:
    def __init__(self, history: History, files: Sequence[PluginFile]) -> None:
        self._history = history
        self._files = {file.path: file for file in files}
        self._plugin = Plugin(files)
        self._shared: SharedModules = {}
        self._end = len(history.mainline)
        self._squeezed = functools.cache(
            lambda path: copied_lines.Squeezed(self._plugin.by_path[path])
        )
        self._engine = functools.lru_cache(maxsize=8)(self._new_engine)

    def of(self, findings: Sequence[Finding]) -> list[Caused]:
        """The causes of findings between the history's start and end. One may have several."""
        places: dict[str, set[int]] = {}
        for finding in findings:
            places.setdefault(finding.path, set()).add(finding.line)
        wanted = {finding.site for finding in findings}
        found = [c for c in self._scan(places, with_copies=False) if c.finding.site in wanted]
        return found + self._search_for_the_rest(findings, found, must_show=True)

    def of_everything(self, findings: Sequence[Finding]) -> list[Caused]:
        """Like `of`, but also with faults that are undone later, and with copied lines."""
        checked = dict.fromkeys(path for path, file in self._files.items() if file.is_checked)
        lasting, passing = [], []
        for caused in self._scan(checked, with_copies=True):
            is_mild = caused.finding.severity == "review"
            finals = (final for final in findings if is_mild or final.severity != "review")
            is_lasting = any(_is_related(caused.finding, final) for final in finals)
            if is_lasting or self._is_a_lasting_copy(caused):
                lasting.append(caused)
            elif not is_mild:
                passing.append(caused)
        last = {c.finding.site: c.state for c in sorted(lasting, key=lambda c: c.state)}
        passing += [
            c for c in lasting if c.finding.severity != "review" and c.state < last[c.finding.site]
        ]
        lasting = [caused for caused in lasting if caused not in passing]
        undone = self._spread(
            lambda c: self._undoing(c, last.get(c.finding.site, self._end + 1) - 1), passing
        )
        return lasting + undone + self._search_for_the_rest(findings, lasting)

    def _scan(self, places: Places, *, with_copies: bool) -> list[Caused]:
        with progress("Finding what the plugin uses"):
            surface = Surface.of(self._plugin, self._history.state(self._end), places)
            self._history.start.prepare_to_search()
        states = range(1, self._end + 1)
        with progress("Reading the commits"):
            return self._spread(lambda state: self._caused_in(state, surface, with_copies), states)

    def _caused_in(self, state: int, surface: Surface, with_copies: bool) -> Iterator[Caused]:
        changed: set[Key] = set()
        copies: list[Finding] = []
        for path, blob in self._history.changes[state - 1].items():
            name = module_name(path)
            if blob is None:
                changed.add(Key("module", name))
            if not path.endswith(".py") or not (path in surface.files or name in surface.importers):
                continue
            before, after = (self._module(name, path, index) for index in (state - 1, state))
            importers = surface.importers.get(name, ()) if with_copies else ()
            try:
                changed.update(changed_by(before, after))
                if importers:
                    copies += copied_lines.copies(
                        before, after, [*map(self._squeezed, sorted(importers))]
                    )
            except (SourceError, RecursionError):
                # Skip this file. If a fault lasts until the end, the later search finds its cause.
                continue
        found = [
            finding
            for path, lines in sorted(surface.touched_by(changed).items())
            for finding in self._check(state - 1, state, path, lines) or ()
        ]
        for copy in copies:
            if not_suppressed([copy], self._files[copy.path]):
                found = [f for f in found if not _only_repeats(f, copy)]
                if not any(_is_related(f, copy) for f in found):
                    found.append(copy)
        yield from (Caused(finding, state) for finding in {f.site: f for f in found}.values())

    def _is_a_lasting_copy(self, caused: Caused) -> bool:
        """Whether the copied line is still changed at the end of the history."""
        finding = caused.finding
        if finding.rule != copied_lines.RULE:
            return False
        if finding.bodies is None:
            return True
        path = finding.bodies[0][0]
        name = module_name(path)
        before, last = (self._module(name, path, index) for index in (caused.state - 1, self._end))
        copies = copied_lines.copies(before, last, [self._squeezed(finding.path)])
        return any(copy.symbol == finding.symbol for copy in copies)

    def _undoing(self, caused: Caused, until: int) -> Iterator[Caused]:
        finding, state, _ = caused
        # If it still shows at `until`, the commit only reversed an earlier change.
        if not self._shows(finding, state - 1, until):
            later = range(state + 1, until + 1)
            index = bisect.bisect(
                later, False, key=lambda s: not self._shows(finding, state - 1, s)
            )
            yield Caused(finding, state, later[index])

    def _search_for_the_rest(
        self, findings: Sequence[Finding], found: list[Caused], *, must_show: bool = False
    ) -> list[Caused]:
        """Bisects for what the scan missed, such as an override that a new call breaks."""
        known = {(c.finding.site, c.finding.severity) for c in found}
        copied = [c.finding for c in found if c.finding.rule == copied_lines.RULE]
        rest = [
            finding
            for finding in findings
            if (finding.site, finding.severity) not in known
            and not any(_only_repeats(finding, copy) for copy in copied)
        ]
        states = range(1, self._end)

        def search(finding: Finding) -> Iterator[Caused]:
            if self._shows(finding, 0, self._end):
                index = bisect.bisect(states, False, key=lambda s: self._shows(finding, 0, s))
                yield Caused(finding, index + 1)
            elif not must_show:
                # No commit causes it. The version guards answer differently after the start.
                yield Caused(finding, 1)

        with progress("Searching for causes"):
            return self._spread(search, rest) if self._end else []

    def _shows(self, finding: Finding, old: int, new: int) -> bool:
        """A state that cannot be read counts as the next one that can."""
        for state in range(new, self._end + 1):
            found = self._check(old, state, finding.path, [finding.line])
            if found is not None:
                return any((f.site, f.severity) == (finding.site, finding.severity) for f in found)
        return False

    def _check(
        self, old: int, new: int, path: str, lines: Collection[int]
    ) -> Sequence[Finding] | None:
        result = self._engine(old, new).check(path, lines)
        if result.problem:
            return None
        return not_suppressed([f for f in result.findings if not f.is_inherited], self._files[path])

    def _new_engine(self, old: int, new: int) -> Engine:
        before, after = self._history.state(old), self._history.state(new)
        return Engine(before, after, self._plugin, names_left(before, after), self._shared)

    def _module(self, name: str, path: str, state: int) -> Module:
        snapshot = self._history.state(state)
        source = snapshot.read(path) if path in snapshot.blobs else b""
        module = Module(name, path, source)
        return self._shared.setdefault(shared_key(module), module)

    def _spread(
        self, work: Callable[[_Item], Iterator[Caused]], items: Sequence[_Item]
    ) -> list[Caused]:
        def batch(indices: Sequence[str]) -> list[Caused]:
            found = [caused for index in indices for caused in work(items[int(index)])]
            if len(self._shared) > _MAX_MODULES:
                self._shared.clear()
                self._engine.cache_clear()
                collector.collect_all()
            return found

        weights: Mapping[str, int] = {str(index): _WEIGHT for index in range(len(items))}
        return [caused for part in in_batches(batch, weights) for caused in part]


def _only_repeats(finding: Finding, copy: Finding) -> bool:
    """A note on a copied function adds nothing to a finding about one of its lines."""
    is_a_note = finding.rule == "copied-body" and finding.severity == "review"
    return is_a_note and _is_related(finding, copy)


def _is_related(one: Finding, other: Finding) -> bool:
    """Whether they are at one place, or in one file and about one thing or a part of it."""
    short, long = sorted((f"{one.symbol}.", f"{other.symbol}."), key=len)
    is_same_place = one.line == other.line and "review" not in (one.severity, other.severity)
    return one.path == other.path and (is_same_place or long.startswith(short))

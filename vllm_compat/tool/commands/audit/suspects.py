"""The lines on which a merge may have left a use dangling. Only text is read to find them.

A new fault comes from a use on one side and a changed definition on the other side.
"""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ...analysis.mentions import lines_at
from ...sources.snapshot import module_name
from .changed_names import Changed, changed_names
from .merge import Merge
from .trees import Sides

# If more files than this have a name, upstream's own stale uses of it are not looked for.
_RARE = 12
_VARIABLE = re.compile(r"\benvs\.(\w+)")
_STRETCH = re.compile(r"\n(?: {4})?(?:def|async def|class) ")
# An import's list of names, up to the start of one.
_IMPORTS = r" import(?:\s*\((?:[^)#]|#.*\n)*| (?:.*\\\n)*.*)\b"


@dataclass
class Suspect:
    """The lines to check in one file."""

    # The lines that use a name which has changed, by that name.
    uses: dict[str, set[int]] = field(default_factory=dict)
    # The lines that are not upstream's, in a file that the merge has changed.
    own: set[int] = field(default_factory=set)
    # The names that upstream changed. A stale use of one counts even in upstream's own code.
    upstreams: set[str] = field(default_factory=set)


class Suspects:
    def __init__(self, merge: Merge, sides: Sides) -> None:
        self._merge = merge
        self._sides = sides
        self._tree = sides.merged.snapshot
        self.by_path: dict[str, Suspect] = {}
        self._texts: dict[str, str] = {}
        self._found: dict[tuple[str, str], list[int]] = {}

    def collect(self) -> None:
        self._of_upstreams_definitions()
        self._of_the_forks_changes()

    def _of_upstreams_definitions(self) -> None:
        merge = self._merge
        for changed in changed_names(self._sides.fork, self._sides.merged, merge.from_fork.files):
            for path, lines in self._uses(changed):
                self._add(path, changed, lines, is_upstreams=True)
        declared = self._tree.read("vllm/envs.py") if "vllm/envs.py" in self._tree.blobs else b""
        for path, added in self._added():
            for line, text in added.items():
                for name in _VARIABLE.findall(text):
                    if f'"{name}":'.encode() not in declared:
                        changed = Changed("global", name, "envs", True)
                        self._add(path, changed, [line], is_upstreams=True)

    def _uses(self, changed: Changed) -> Iterator[tuple[str, list[int]]]:
        """The lines of each file that may use a name which upstream has changed."""
        merge, tree, holder = self._merge, self._tree, changed.holder
        # An imported name is used with its module's name, and fewer files have that name.
        paths = tree.anywhere(holder if changed.kind == "import" else changed.name)
        is_rare = len(paths) <= _RARE or changed.kind in {"module", "import"}
        if changed.kind == "global" and all(holder in path for path in tree.anywhere(holder)):
            # No other file names its module.
            paths = [path for path in paths if holder in path]
        for path in paths:
            is_forks = path in merge.from_upstream.by_new_path
            # In a file that upstream changed, it has probably adapted the calls too.
            is_left = changed.is_gone or path not in merge.from_fork.by_new_path
            if is_rare and (is_forks or is_left):
                yield path, self._lines(path, changed)
                continue
            if is_forks:
                yield path, self._lines_of_the_forks(path, changed)
            if is_forks or changed.is_gone:
                yield path, self._lines(path, changed, near=True)

    def _lines_of_the_forks(self, path: str, changed: Changed) -> list[int]:
        """Of a member's uses, only those in functions that the fork has changed."""
        lines = self._lines(path, changed)
        if not lines or changed.kind != "member":
            return lines
        text, file = self._text(path), self._merge.from_upstream.by_new_path[path]
        starts = lines_at(text, (match.end() for match in _STRETCH.finditer(text)))
        touched = {
            bisect.bisect(starts, line)
            for hunk in file.hunks or ()
            for line in hunk.new_lines or (hunk.new_line - 1, hunk.new_line)
        }
        return [n for n in lines if not file.hunks or bisect.bisect(starts, n) in touched]

    def _of_the_forks_changes(self) -> None:
        merge = self._merge
        names = changed_names(self._sides.upstream, self._sides.merged, merge.from_upstream.files)
        for path, added in self._added():
            text = "\n".join(added.values())
            if own := merge.from_upstream.by_new_path.get(path):
                self.by_path.setdefault(path, Suspect()).own.update(own.added_lines())
            for changed in names:
                if own or changed.name in text:
                    lines = (n for n in self._lines(path, changed) if own or n in added)
                    self._add(path, changed, lines, is_upstreams=False)

    def _added(self) -> Iterator[tuple[str, dict[int, str]]]:
        for path, file in self._merge.from_fork.by_new_path.items():
            if path in self._tree.blobs:
                yield path, file.added_lines()

    def _add(
        self, path: str, changed: Changed, lines: Iterable[int], *, is_upstreams: bool
    ) -> None:
        if lines := set(lines):
            suspect = self.by_path.setdefault(path, Suspect())
            names = [changed.name, "__init__"] if changed.kind == "class" else [changed.name]
            for name in names:
                suspect.uses.setdefault(name, set()).update(lines)
            suspect.upstreams.update(names if is_upstreams else ())

    def _lines(self, path: str, changed: Changed, *, near: bool = False) -> list[int]:
        """With `near`, only in a file that names its class or module too."""
        source, (kind, name, holder, _) = self._tree.read(path), changed
        package, _, holder = holder.rpartition(".")
        if name.encode() not in source or (near and holder.encode() not in source):
            return []
        text, word = self._text(path), re.escape(name)
        if kind in {"module", "import"}:
            # Such names are common words, so the name of the holder must come right before.
            pattern = rf"{re.escape(holder)}(?:\.|{_IMPORTS}){word}\b"
            folder = f"{package}.{holder}.".lstrip(".").replace(".", "/")
            if kind == "module" and path.startswith(folder):
                pattern += rf"|(?:from|import) \.*{word}\b|\. import .*\b{word}\b"
        elif kind == "member":
            pattern = rf"""{word}\b(?:(?<=[."']{word})|(?<=def {word}))"""
        elif kind == "class":
            pattern = rf"{word}(?<!\w{word})(?=[(\[,)])"
            if re.search(rf"class \w+\([^:]*\b{word}\b", text):
                pattern += r"|\.__init__(?=\()"
        else:
            # Without an import, the bare name is a local variable's or another's.
            origin = re.escape(holder) if near else ""
            binds = rf"{origin}(?: import \*|{_IMPORTS}{word}\b)"
            is_home = module_name(path).rpartition(".")[2] == holder
            is_bound = is_home or re.search(binds, text)
            pattern = rf"{word}\b(?<!\w{word})" if is_bound else rf"""{word}\b(?<=[.:"']{word})"""
        if (path, pattern) not in self._found:
            ends = (match.end() for match in re.finditer(pattern, text))
            self._found[path, pattern] = lines_at(text, ends)
        return self._found[path, pattern]

    def _text(self, path: str) -> str:
        """The text with plain line ends. A decoding error is reported later, by the check."""
        if path not in self._texts:
            text = self._tree.read(path).decode(errors="replace")
            self._texts[path] = re.sub(r"\r\n?", "\n", text) if "\r" in text else text
        return self._texts[path]

"""Everything that a merge adds to the fork. Code that seems lost may only have moved there."""

from __future__ import annotations

from functools import cached_property

from .code_lines import DISTINCTIVE, Line, code_tokens, only_headers, plain, words
from .merge import Merge


class Additions:
    def __init__(self, merge: Merge) -> None:
        self._merge = merge

    def not_moved(self, lines: list[Line], source: str | None) -> tuple[list[Line], set[str]]:
        """The lines that no other file gains, and the new tokens of files that gain most lines."""
        telling = [line.squeezed for line in lines if len(line.squeezed) >= DISTINCTIVE]
        left, beside = lines, set[str]()
        for path, text in self._text.items() if telling else ():
            if path != source and (moved := [line for line in telling if line in text]):
                left = [line for line in left if line.squeezed not in text]
                if 2 * len(moved) > len(telling):
                    beside.update(self._tokens[path])
        if not left:
            return left, beside
        # A short line may match upstream's code by chance, but rarely a line added by hand.
        carried = {"".join(line) for path, line in self._by_hand if path != source}
        is_carried = all(line.squeezed in carried for line in left)
        return [] if is_carried and not only_headers(left) else left, beside

    def lines_by_hand(self, path: str) -> set[int]:
        """The lines of a merged file that neither parent has."""
        diffs = self._merge.from_fork, self._merge.from_upstream
        one, other = (diff.by_new_path.get(path) for diff in diffs)
        return one.added_lines().keys() & other.added_lines() if one and other else set()

    @cached_property
    def plain_words(self) -> set[str]:
        return set(map(plain, set().union(*self._tokens.values())))

    @cached_property
    def words_by_hand(self) -> set[str]:
        return words({token for _, line in self._by_hand for token in line})

    @cached_property
    def _by_hand(self) -> list[tuple[str, list[str]]]:
        """The path and the tokens of each line that was added by hand and has a word."""
        found = []
        for path in self._merge.of_both:
            added = self._merge.from_fork.by_new_path[path].added_lines()
            lines = (code_tokens(path, [added[n]]) for n in self.lines_by_hand(path))
            found += [(path, line) for line in lines if words(set(line))]
        return found

    @cached_property
    def _tokens(self) -> dict[str, list[str]]:
        files = self._merge.from_fork.by_new_path
        return {path: code_tokens(path, f.added_lines().values()) for path, f in files.items()}

    @cached_property
    def _text(self) -> dict[str, str]:
        return {path: "".join(found) for path, found in self._tokens.items()}

"""Reads a git repository's objects. It never touches a work tree or the index."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Collection, Container
from pathlib import Path

from ..._errors import CompatError
from ..._project.config import refuse_if_huge
from ..._project.git import environment_in, git_bytes, require_git


class Repository:
    # For `rev-list --no-commit-header`.
    _oldest_git, _purpose = (2, 33), "Reading a clone"

    def __init__(self, path: Path | None) -> None:
        """Without a path, it is the repository that git finds from the current folder."""
        self.path = path or Path.cwd()
        if not self.path.is_dir():
            raise CompatError(f"Expected a git repository at {path}, found no such folder.")
        require_git(self._oldest_git, self._purpose)
        # Git can be set to refuse a bare repository that the user did not name, but this one is
        # named. `--git-dir` would also work, but it skips git's check of who owns the repository.
        self._options = ("-c", "safe.bareRepository=all") if path else ()
        self._readers: dict[int, subprocess.Popen[bytes]] = {}
        self.env = environment_in(self.path)
        self.git("rev-parse", "--git-dir")

    def git(self, *args: str, stdin: str | None = None, succeeds: Container[int] = (0,)) -> str:
        """For hashes and messages. File names are read with `trees.fields_of`."""
        output = self.git_bytes(*args, stdin=stdin, succeeds=succeeds)
        return output.decode(errors="replace").strip()

    def git_bytes(
        self, *args: str, stdin: str | None = None, succeeds: Container[int] = (0,)
    ) -> bytes:
        return git_bytes(
            *args,
            cwd=self.path,
            stdin=stdin,
            env=self.env,
            succeeds=succeeds,
            options=self._options,
        )

    def git_path(self, name: str) -> Path:
        """Where git keeps `objects`, `index` or the like."""
        return (self.path / self.git("rev-parse", "--git-path", name)).absolute()

    @property
    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository") == "true"

    def is_ancestor(self, commit: str, of: str) -> bool:
        return not self.git("rev-list", "-1", commit, f"^{of}")

    def merge_bases(self, one: str, other: str) -> list[str]:
        return self.git("merge-base", "--all", one, other, succeeds=(0, 1)).split()

    def merge_base(self, one: str, other: str) -> str | None:
        return next(iter(self.merge_bases(one, other)), None)

    def commit(self, revision: str) -> str | None:
        """The full hash of the commit that `revision` names, if there is one."""
        if "\n" in revision:
            return None
        found = self._object(f"{revision}^{{commit}}")
        return found and found[0]

    def blob(self, name: str) -> bytes:
        found = self._object(name)
        if not found:
            raise CompatError(
                f"{self.path} lacks the object {name}. If it is a partial clone, fetch it whole."
            )
        return found[1]

    def missing(self, names: Collection[str]) -> set[str]:
        asked = "".join(f"{name}\n" for name in names)
        headers = self.git_bytes("cat-file", "--batch-check", stdin=asked).splitlines()
        pairs = zip(names, headers, strict=True)
        return {name for name, header in pairs if object_size(header) is None}

    def close(self) -> None:
        if reader := self._readers.pop(os.getpid(), None):
            reader.communicate()

    def _object(self, name: str) -> tuple[str, bytes] | None:
        # A forked worker must not share its parent's pipe.
        if os.getpid() not in self._readers:
            self._readers[os.getpid()] = subprocess.Popen(
                ["git", *self._options, "cat-file", "--batch"],
                cwd=self.path,
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        reader = self._readers[os.getpid()]
        assert reader.stdin
        assert reader.stdout
        reader.stdin.write(os.fsencode(name) + b"\n")
        reader.stdin.flush()
        header = reader.stdout.readline()
        if not header:
            self.close()
            return None
        if (size := object_size(header)) is None:
            return None
        refuse_if_huge(size, f"The object {name}")
        return header.split()[0].decode(), reader.stdout.read(size + 1)[:-1]


def object_size(header: bytes) -> int | None:
    """Reads the line that `git cat-file --batch` prints for a name. None means no such object."""
    last = header.split()[-1]
    return int(last) if last.isdigit() else None

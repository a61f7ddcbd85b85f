"""Git histories of any shape, made without a work tree."""

import subprocess

from tests.trees import git


def text(name, **lines):
    """A file of twenty lines, in which `l3="x"` replaces the third."""
    return "".join(f"{lines.get(f'l{n}', f'{name} has line {n} here')}\n" for n in range(20))


class Histories:
    """Commits are known by their marks until `hash` or `path` is asked for."""

    def __init__(self, path):
        self._path, self._stream, self._hashes = path, [], {}
        self.trees, self.tips = {None: {}}, {}
        path.mkdir()
        git(path, "init", "--quiet", "--bare", "--initial-branch=main")

    def commit(self, branch, files=None, message="Change", *, merging=None, written=None):
        """A file's value is its text, a mode and a text, or None to delete it."""
        mark, parent = len(self.trees), self.tips.get(branch)
        tree = self.trees[mark] = {
            path: value
            for path, value in (self.trees[parent] | (files or {})).items()
            if value is not None
        }
        lines = [f"commit refs/heads/{branch}", f"mark :{mark}"]
        for role, order in (("author", written or mark), ("committer", mark)):
            lines.append(f"{role} test <test@example.invalid> {1_700_000_000 + 60 * order} +0000")
        lines += [_data(message), *[f"from :{parent}"] * bool(parent)]
        lines += [*[f"merge :{merging}"] * bool(merging), "deleteall"]
        for path, value in tree.items():
            mode, content = value if isinstance(value, tuple) else ("100644", value)
            quoted = "".join(f"\\{byte:03o}" for byte in _bytes(path))
            lines += [f'M {mode} inline "{quoted}"', _data(content)]
        self._stream += lines
        self.tips[branch] = mark
        return mark

    def branch(self, name, at):
        self.tips[name] = self.tips.get(at, at)
        self.ref(f"refs/heads/{name}", at)

    def ref(self, name, at):
        self._stream += [f"reset {name}", f"from :{self.tips.get(at, at)}"]

    def files(self, branch):
        return self.trees[self.tips[branch]]

    def hash(self, mark):
        self._write()
        return self._hashes[self.tips.get(mark, mark)]

    def lose(self, name):
        """Delete an object, as a copy that left out large files would."""
        found = git(self.path, "rev-parse", name)
        (self.path / "objects" / found[:2] / found[2:]).unlink()

    @property
    def path(self):
        self._write()
        return self._path

    def _write(self):
        if self._stream:
            marks = self._path / "marks"
            options = ["--quiet", "--force", f"--import-marks-if-exists={marks}"]
            command = ["git", "fast-import", *options, f"--export-marks={marks}"]
            stream = _bytes("\n".join(self._stream) + "\n")
            subprocess.run(command, cwd=self._path, input=stream, check=True)
            pairs = map(str.split, marks.read_text().splitlines())
            self._stream, self._hashes = [], {int(mark[1:]): found for mark, found in pairs}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _bytes(value):
    return value.encode(errors="surrogateescape")


def _data(value):
    return f"data {len(_bytes(value))}\n{value}"

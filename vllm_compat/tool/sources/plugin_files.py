"""Finds a plugin's Python files, and the names under which they import each other."""

from __future__ import annotations

import contextlib
import fnmatch
import os
import re
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..._errors import CompatError
from ..._project.config import refuse_if_huge

_NEVER_SOURCE = {"__pycache__", "node_modules", "site-packages"}
_BUILD_OUTPUT = {"build", "dist"}
_BUILD_FILES = ("pyproject.toml", "setup.py", "CMakeLists.txt")
# The prefixes of Emacs's lock files and of macOS's metadata files.
_LEFT_BESIDE = (".#", "._")


class PluginFile(NamedTuple):
    # As the user would type it, from the current directory.
    path: str
    module: str
    source: bytes
    # False for the rest of a package of which only some files were asked for.
    is_checked: bool


class PluginFiles(NamedTuple):
    files: list[PluginFile]
    # Why a file or folder could not be read, by its path.
    unreadable: dict[str, str]


def find_plugin_files(paths: Sequence[str], exclude: Sequence[str], root: Path) -> PluginFiles:
    """`exclude` holds glob patterns, which start at `root`."""
    unreadable: dict[str, str] = {}
    checked: dict[str, None] = {}
    for path in paths:
        if not os.path.exists(path):
            raise CompatError(f"There is no file or folder {path}.")
        if os.path.isfile(path) and not path.endswith(".py"):
            raise CompatError(f"Expected Python files or folders, found {path}.")
        checked.update(dict.fromkeys(_python_files(os.path.abspath(path), unreadable)))
    if not checked:
        raise CompatError(
            " ".join(unreadable.values()) or f"There is no Python file in {', '.join(paths)}."
        )

    packages = _Packages()
    context = dict(checked)
    walked = {os.path.abspath(path) for path in paths}
    for package in {packages.top(os.path.dirname(file)) for file in checked}:
        if package and not any(Path(package).is_relative_to(path) for path in walked):
            context.update(dict.fromkeys(_python_files(package, {})))

    patterns = [spelling for pattern in exclude for spelling in _spellings(pattern, root)]
    wanted = {file for file in checked if not _is_excluded(file, patterns, root)}
    if not wanted:
        raise CompatError(f"The setting `exclude` covers every Python file in {', '.join(paths)}.")
    files = []
    for file in sorted(context):
        is_checked = file in wanted
        try:
            name = packages.module_name(file)
            files.append(PluginFile(_shown(file), name, _read(file), is_checked))
        except (OSError, CompatError) as error:
            if is_checked:
                unreadable[_shown(file)] = _reason(file, error)
    return PluginFiles(files, unreadable)


def _python_files(path: str, unreadable: dict[str, str]) -> list[str]:
    if os.path.isfile(path):
        return [path]

    def note(error: OSError) -> None:
        unreadable[_shown(error.filename)] = _reason(error.filename, error)

    # Links are walked last, so that a file is named by its real folder and not by a link to it.
    # A folder that may be build output is walked last too, and only if another file imports it.
    tops, seen, found = [path], set(), list[str]()
    for top in tops:
        if top != path and _may_be_output(top) and not _is_imported(top, found):
            continue
        for folder, children, names in os.walk(top, onerror=note):
            real = os.path.realpath(folder)
            if real in seen:
                children.clear()
                continue
            seen.add(real)
            children[:] = sorted(
                child for child in children if _may_hold_source(os.path.join(folder, child), real)
            )
            for child in list(children):
                place = os.path.join(folder, child)
                if os.path.islink(place) or _may_be_output(place):
                    children.remove(child)
                    tops.append(place)
            sources = (n for n in names if n.endswith(".py") and not n.startswith(_LEFT_BESIDE))
            found += (os.path.join(folder, name) for name in sources)
    return found


def _may_be_output(folder: str) -> bool:
    parent, name = os.path.split(folder)
    if name not in _BUILD_OUTPUT or os.path.exists(os.path.join(folder, "__init__.py")):
        return False
    is_built_here = any(os.path.exists(os.path.join(parent, each)) for each in _BUILD_FILES)
    return is_built_here or _Packages().top(parent) is None


def _is_imported(folder: str, files: Sequence[str]) -> bool:
    """Whether one of the files imports it: relatively, by its own name, or below its parent's."""
    parent, name = (re.escape(os.fsencode(part)) for part in Path(folder).parts[-2:])
    holder = rb"(?:\.+|[\w.]*\b%b)" % parent
    dotted = rb"(?:from|import) +(?:%b\.?)?%b\b" % (holder, name)
    listed = rb"from +%b +import (?:\([^)]*|.*)\b%b\b" % (holder, name)
    statement = re.compile(rb"(?m)^[^\w#\n]*(?:lazy +)?(?:%b|%b)" % (dotted, listed))
    for file in files:
        # A file that cannot be read is reported later.
        with contextlib.suppress(OSError, CompatError):
            if statement.search(_read(file)):
                return True
    return False


def _read(file: str) -> bytes:
    status = os.stat(file)
    # Opening a pipe would wait forever.
    if not stat.S_ISREG(status.st_mode):
        raise CompatError(f"Cannot read {_shown(file)}: it is not a regular file.")
    refuse_if_huge(status.st_size, _shown(file))
    return Path(file).read_bytes()


def _may_hold_source(folder: str, real_parent: str) -> bool:
    def holds(name: str) -> bool:
        return os.path.exists(os.path.join(folder, name))

    name = os.path.basename(folder)
    is_environment = holds("pyvenv.cfg") or holds("conda-meta")
    is_vllm_itself = name == "vllm" and holds("envs.py") and holds("sampling_params.py")
    leads_up = os.path.islink(folder) and Path(real_parent).is_relative_to(os.path.realpath(folder))
    is_named_so = name.startswith(".") or name in _NEVER_SOURCE
    return not (is_named_so or is_environment or is_vllm_itself or leads_up)


def _spellings(pattern: str, root: Path) -> list[str]:
    """The pattern with and without each `**/`, which in `fnmatch` cannot match zero folders."""
    if not pattern:
        return []
    if os.path.isabs(pattern):
        pattern = os.path.relpath(pattern, root)
    first, *rest = os.path.normpath(pattern).split("**/")
    spellings = [first]
    for part in rest:
        spellings = [start + folders + part for start in spellings for folders in ("", "*/")]
    return spellings


def _is_excluded(file: str, patterns: Sequence[str], root: Path) -> bool:
    if not patterns:
        return False
    # A link may lead to the root, or to what is excluded.
    routes = {
        Path(os.path.relpath(file, root)),
        Path(os.path.relpath(os.path.realpath(file), os.path.realpath(root))),
    }
    names = [path.as_posix() for route in routes for path in (route, *route.parents)]
    return any(fnmatch.fnmatchcase(name, pattern) for name in names for pattern in patterns)


class _Packages:
    def __init__(self) -> None:
        self._tops: dict[str, str | None] = {}

    def top(self, folder: str) -> str | None:
        """The outermost package around `folder`. Folders between may lack an __init__.py."""
        if folder not in self._tops:
            parent = os.path.dirname(folder)
            is_project = any(
                os.path.exists(os.path.join(folder, name)) for name in ("pyproject.toml", ".git")
            )
            can_be_part = parent != folder and os.path.basename(folder).isidentifier()
            if is_project or not can_be_part:
                self._tops[folder] = None
            else:
                is_package = os.path.exists(os.path.join(folder, "__init__.py"))
                self._tops[folder] = self.top(parent) or (folder if is_package else None)
        return self._tops[folder]

    def module_name(self, file: str) -> str:
        folder = os.path.dirname(file)
        package = self.top(folder)
        relative = file[len(os.path.dirname(package) if package else folder) :].strip(os.sep)
        name = relative.removesuffix(".py").replace(os.sep, ".").removesuffix(".__init__")
        # No import can spell a name that is not UTF-8, and no search could encode it.
        return os.fsencode(name).decode(errors="replace")


def _shown(path: str) -> str:
    here = os.path.join(os.getcwd(), "")
    return path.removeprefix(here).replace(os.sep, "/")


def _reason(path: str, error: Exception) -> str:
    return (
        f"Cannot read {_shown(path)}: {error.strerror}."
        if isinstance(error, OSError)
        else str(error)
    )

"""Turns a pin into something that an installer takes, and says what that needs."""

from __future__ import annotations

import dataclasses
import datetime
import email
import itertools
import tarfile
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from packaging.requirements import Requirement

from .._errors import CompatError
from .._project.config import parse_toml, read_text
from .._project.git import git
from .._project.index import fetch_release
from .._project.index_settings import IndexSettings
from .._project.lane_pin import Archive, Checkout, Pin, Release, Revision

_COMMON = "requirements/common.txt"
_METADATA_FILES = (_COMMON, "pyproject.toml")
# These only compile kernels, and the lane has a torch of its own.
_UNUSED_BUILD_TOOLS = {"cmake", "ninja", "torch"}


@dataclasses.dataclass(frozen=True)
class Installable:
    path: Path
    # What vLLM needs on any device, and to be built for none.
    requirements: tuple[str, ...]
    # Its `requires-python`, which may be empty.
    python: str
    # None where it pins no single version.
    torch: str | None
    # When it was published, so that its dependencies can be taken as of then.
    date: datetime.datetime | None


def identity(pin: Pin) -> str:
    """A text that changes exactly when the pin needs installing again."""
    if isinstance(pin, Archive):
        stat = pin.path.stat()
        return f"{pin} {stat.st_size} {stat.st_mtime_ns}"
    if isinstance(pin, Checkout):
        return f"{pin} {_head(pin.path, '%H')} {_from_directory(pin.path)}"
    return str(pin)


def settle(pin: Pin) -> Pin:
    """The pin itself, or for a branch or tag the commit that it names now."""
    if not isinstance(pin, Revision) or pin.is_commit:
        return pin
    name = pin.revision
    candidates = (name, f"refs/tags/{name}^{{}}", f"refs/tags/{name}", f"refs/heads/{name}")
    listed = git("ls-remote", "--", pin.url, *candidates).splitlines()
    commits = {ref: commit for commit, ref in map(str.split, listed)}
    for ref in candidates:
        if ref in commits:
            return Revision(pin.url, commits[ref])
    raise CompatError(f"{pin} names no commit, branch or tag of that repository.")


def obtain(pin: Pin, scratch: Path, settings: IndexSettings) -> Installable:
    if isinstance(pin, Release):
        download = fetch_release(pin.version, settings)
        return dataclasses.replace(_from_archive(download.path), date=download.uploaded)
    if isinstance(pin, Revision):
        return _from_directory(_clone(pin, scratch / "vllm"))
    return _from_directory(pin.path) if isinstance(pin, Checkout) else _from_archive(pin.path)


def _clone(pin: Revision, target: Path) -> Path:
    # The history and tags give the build its true version. Old commits' files are not downloaded.
    git("clone", "--quiet", "--filter=blob:none", "--no-checkout", "--", pin.url, str(target))
    if not git("rev-parse", f"--disambiguate={pin.revision}", cwd=target):
        # The commit is on no branch. It may be the head of a pull request.
        git("fetch", "--quiet", "origin", pin.revision, cwd=target)
    # No build reads docs/, and its pictures are much of what a checkout would download.
    git("config", "core.sparseCheckout", "true", cwd=target)
    (target / ".git/info").mkdir(exist_ok=True)
    (target / ".git/info/sparse-checkout").write_text("/*\n!/docs/\n", encoding="utf-8")
    git("checkout", "--quiet", "--detach", pin.revision, cwd=target)
    # The URL may hold credentials.
    git("config", "remote.origin.url", "unused", cwd=target)
    return target


def _head(checkout: Path, placeholder: str) -> str | None:
    if not (checkout / ".git").exists():
        return None
    return git("log", "-1", "--no-show-signature", f"--format={placeholder}", cwd=checkout)


def _from_directory(path: Path) -> Installable:
    files = {name: read_text(path / name) for name in _METADATA_FILES}
    committed = _head(path, "%ct")
    return _from_source(path, files, _utc(int(committed)) if committed else None)


def _from_archive(path: Path) -> Installable:
    try:
        return _from_wheel(path) if path.suffix == ".whl" else _from_sdist(path)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise CompatError(f"Cannot read {path}: {error}.") from error


def _from_sdist(path: Path) -> Installable:
    files = {}
    with tarfile.open(path) as archive:
        for member in archive:
            name = member.name.partition("/")[2]
            if name in _METADATA_FILES and (content := archive.extractfile(member)):
                files[name] = content.read().decode("utf-8-sig")
                if len(files) == len(_METADATA_FILES):
                    return _from_source(path, files, _utc(member.mtime))
    raise CompatError(f"Expected a vLLM sdist, but {path} lacks {' or '.join(_METADATA_FILES)}.")


def _from_wheel(path: Path) -> Installable:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".dist-info/METADATA")]
        if not names or "vllm/__init__.py" not in archive.namelist():
            raise CompatError(f"Expected a vLLM wheel, but {path} holds no vllm package.")
        name = min(names, key=len)
        metadata = email.message_from_bytes(archive.read(name))
        built = datetime.datetime(*archive.getinfo(name).date_time, tzinfo=datetime.timezone.utc)
    required = metadata.get_all("Requires-Dist", [])
    # The list is common.txt followed by the device's own file, which starts with one of these.
    common = itertools.takewhile(lambda r: Requirement(r).name not in {"numba", "torch"}, required)
    needed = tuple(line for line in common if "extra ==" not in line)
    python = metadata.get("Requires-Python", "")
    return Installable(path, needed, python, _pinned_torch(required), _utc(built.timestamp()))


def _from_source(
    path: Path, files: Mapping[str, str], date: datetime.datetime | None
) -> Installable:
    document = parse_toml(files["pyproject.toml"], "vLLM's pyproject.toml")
    build = document.get("build-system", {}).get("requires", [])
    tools = [tool for tool in build if Requirement(tool).name not in _UNUSED_BUILD_TOOLS]
    requirements = (*files[_COMMON].splitlines(), *tools)
    python = document.get("project", {}).get("requires-python", "")
    return Installable(path, requirements, python, _pinned_torch(build), date)


def _pinned_torch(requirements: Iterable[str]) -> str | None:
    for required in map(Requirement, requirements):
        if required.name == "torch" and (not required.marker or required.marker.evaluate()):
            for clause in required.specifier:
                if clause.operator == "==":
                    # What follows a "+" names one device's build.
                    return clause.version.partition("+")[0]
    return None


def _utc(timestamp: float) -> datetime.datetime | None:
    moment = datetime.datetime.fromtimestamp(timestamp, datetime.timezone.utc)
    # Reproducible builds stamp their files with a fixed date, from before vLLM existed.
    return moment if moment.year >= 2023 else None

"""Checks `--oldest`. A number that is too high would delete the branches that are in use."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from packaging.version import Version

from ...._errors import CompatError
from ...._project import lane_pin as pins
from ...._project.config import Config
from ...._releases import RELEASE_OF_COMMIT, SUPPORTED

# The last patch of each 0.x that is older than the runtime's table.
_LAST_PATCH = {6: 6, 7: 3, 8: 5, 9: 2, 10: 2, 11: 2, 12: 0, 13: 0, 14: 1, 15: 1, 16: 0, 17: 1}
_LAST_PATCH |= {18: 1, 19: 1}
_KNOWN = {
    *map(Version, (*SUPPORTED, *RELEASE_OF_COMMIT.values())),
    *(Version(f"0.{minor}.{n}") for minor, last in _LAST_PATCH.items() for n in range(last + 1)),
}


def checked_oldest(text: str, config: Config, published: Callable[[], Sequence[Version]]) -> str:
    """The index is asked only about a number that is not known to be a release."""
    oldest = pins.release_number(text)
    if oldest is None or Version(oldest).is_devrelease:
        raise CompatError(f"Expected --oldest to be a release such as 0.28.0, found {text!r}.")
    number = _base(oldest)
    lanes = {lane: release for lane in config.lanes if (release := _release_of(lane, config))}
    for lane, release in lanes.items():
        if Version(release.public) < Version(Version(oldest).public):
            raise CompatError(
                f"--oldest {oldest} would remove code that the lane {lane} needs, since that is "
                f"pinned to {release}. Correct the number, or move the pin first."
            )
    if number in _KNOWN or any(number == _base(str(release)) for release in lanes.values()):
        return oldest
    try:
        releases = published()
    except CompatError as error:
        raise CompatError(f"Cannot tell whether --oldest {oldest} is a release. {error}") from error
    if not any(number == _base(str(release)) for release in releases):
        below = [release for release in releases if release < number]
        hint = f" The nearest below it is {max(below)}." if below else ""
        raise CompatError(f"--oldest {oldest} is no release of vLLM on your index.{hint}")
    return oldest


def _base(version: str) -> Version:
    return Version(Version(version).base_version)


def _release_of(lane: str, config: Config) -> Version | None:
    text = config.lanes[lane]
    # A checkout that is not on this machine names no release.
    is_here = os.path.exists(config.root / os.path.expanduser(text))
    if lane != "release" and "://" not in text and not is_here:
        number = pins.release_number(text)
    else:
        pin = pins.parse_pin(text, config)
        number = pins.release_number(pin.revision if isinstance(pin, pins.Revision) else str(pin))
    return Version(number) if number else None

"""Which of a plugin's lanes have a commit, once the pin has moved."""

from __future__ import annotations

from ...testing import pins
from ...testing.config import Config
from ..sources.repository import Repository


class Lanes:
    def __init__(self, config: Config, repository: Repository) -> None:
        self._repository = repository
        self._others: dict[str, str | None] = {}
        for lane in config.lanes:
            if lane != "main":
                pin = pins.parse_pin(config.pin_text(lane), config)
                revision = (
                    f"v{pin}" if isinstance(pin, pins.Release) else getattr(pin, "revision", "")
                )
                self._others[lane] = repository.commit(revision) if revision else None

    def having(self, commit: str) -> list[str]:
        """A lane whose pin is not in the clone has a question mark."""
        others = (
            lane if pinned else f"{lane}?"
            for lane, pinned in self._others.items()
            if not pinned or self._repository.is_ancestor(commit, pinned)
        )
        return ["main", *others]

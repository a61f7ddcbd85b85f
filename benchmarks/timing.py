"""Side-by-side timing. Rivals take turns, so that drift in the machine hits all alike."""

from __future__ import annotations

import statistics
import subprocess
import time
import timeit
from collections.abc import Container, Mapping, Sequence
from typing import Any


def nanoseconds(statements: Sequence[str], names: Mapping[str, Any]) -> list[float]:
    """The best time of one run of each statement, less that of the loop around it."""
    timers = [timeit.Timer(code, globals=dict(names)) for code in ("pass", *statements)]
    once = timers[-1].timeit(100) / 100
    number = max(10, int(0.002 / once))
    rounds = [[timer.timeit(number) / number for timer in timers] for _ in range(150)]
    empty, *best = map(min, zip(*rounds, strict=True))
    return [(seconds - empty) * 1e9 for seconds in best]


def process_seconds(
    commands: Sequence[Sequence[str]],
    runs: int,
    env: Mapping[str, str] | None = None,
    succeeds: Container[int] = (0,),
) -> list[float]:
    """The median wall time of each command."""

    def once(command: Sequence[str]) -> float:
        start = time.perf_counter()
        status = subprocess.run(command, env=env, stdout=subprocess.DEVNULL).returncode
        if status not in succeeds:
            raise SystemExit(f"{command} exited with {status}")
        return time.perf_counter() - start

    rounds = [[once(command) for command in commands] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]

"""Side-by-side timing. Rivals take turns, so that drift in the machine hits all alike."""

from __future__ import annotations

import contextlib
import statistics
import subprocess
import time
import timeit
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

_Command = Sequence[str | Path]


def nanoseconds(statements: Sequence[str], names: Mapping[str, Any]) -> list[float]:
    """The best time of one run of each statement, less that of the loop around it."""
    timers = [timeit.Timer(code, globals=dict(names)) for code in ("pass", *statements)]
    once = timers[-1].timeit(100) / 100
    number = max(10, int(0.002 / once))
    rounds = [[timer.timeit(number) / number for timer in timers] for _ in range(150)]
    empty, *best = map(min, zip(*rounds, strict=True))
    return [(seconds - empty) * 1e9 for seconds in best]


def seconds(
    command: _Command, env: Mapping[str, str] | None = None, succeeds: Container[int] = (0, 1)
) -> float:
    start = time.perf_counter()
    status = subprocess.run(command, env=env, stdout=subprocess.DEVNULL).returncode
    if status not in succeeds:
        raise SystemExit(f"{command} exited with {status}")
    return time.perf_counter() - start


def process_seconds(
    commands: Sequence[_Command],
    runs: int,
    env: Mapping[str, str] | None = None,
    succeeds: Container[int] = (0,),
) -> list[float]:
    """The median wall time of each command."""
    rounds = [[seconds(command, env, succeeds) for command in commands] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def seconds_and_megabytes(command: _Command) -> tuple[float, float]:
    """The peak of the process and its workers together, with each shared page counted once."""
    # Late: the lanes, which run the other benchmarks, do not have it.
    import psutil

    start, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = (process, *process.children(recursive=True))
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        # Looking costs time too, so a long run is looked at less often.
        with contextlib.suppress(psutil.TimeoutExpired):
            process.wait(min(0.5, 0.03 + (time.perf_counter() - start) / 50))
    if process.returncode not in {0, 1}:
        raise SystemExit(f"{command} exited with {process.returncode}")
    return time.perf_counter() - start, peak / 1e6

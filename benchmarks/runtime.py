"""What the guards and adapters cost. Run it in a lane: `nox -s benchmark`."""

from __future__ import annotations

import compileall
import functools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import vllm_compat

from .timing import nanoseconds, process_seconds

_TIMED = "import time; t = time.perf_counter(); {}; print(time.perf_counter() - t)"
_PICK_SHAPES = (
    "from vllm_compat.adapters._catalog import all_contracts; [c.shape for c in all_contracts()]"
)


def row(what: str, ours: float, baseline: float, unit: str, limit: float | None) -> None:
    ratio = ours / baseline
    verdict = f"limit {limit:<5}{'ok' if ratio <= limit else 'OVER'}" if limit else ""
    print(f"{what:38}{ours:9.1f}{baseline:10.1f} {unit:3}{ratio:7.3f}  {verdict}")


def start_up() -> None:
    with tempfile.TemporaryDirectory() as site:
        # With bytecode, as an install has; a checkout may not.
        shutil.copytree(Path(vllm_compat.__file__).parent, Path(site, "vllm_compat"))
        compileall.compile_dir(site, quiet=1)
        env = {**os.environ, "PYTHONPATH": site, "PYTHONSAFEPATH": "1"}

        def python(code: str) -> list[str]:
            return [sys.executable, "-c", code]

        def inside(code: str) -> float:
            command = python(_TIMED.format(code))
            runs = [subprocess.check_output(command, env=env).split()[-1] for _ in range(5)]
            return statistics.median(map(float, runs)) * 1e3

        guard = "from vllm_compat import vllm_version_is; vllm_version_is('0.28.0')"
        ours, baseline = process_seconds(
            [python(guard), python("import packaging.version")], 100, env
        )
        row("process: import and one guard", ours * 1e3, baseline * 1e3, "ms", 1.3)
        scheduler = inside("import vllm.v1.core.sched.scheduler")
        row("all shapes / importing the scheduler", inside(_PICK_SHAPES), scheduler, "ms", 0.05)


def repeated_guards() -> None:
    @functools.cache
    def cached(*args: str, **kwargs: str) -> bool:
        return True

    names = {**vars(vllm_compat), "cached": cached}
    for guard, arguments in (
        ("vllm_version_is", "'0.28.0'"),
        ("vllm_version_is", "'0.27.1', '0.28.*'"),
        ("vllm_version_at_least", "'0.26.0'"),
        ("vllm_has", "'vllm.LLM'"),
        ("vllm_has", "'vllm.LLM', param='model'"),
    ):
        ours, baseline = nanoseconds([f"{guard}({arguments})", f"cached({arguments})"], names)
        row(f"{guard}, {arguments.count(',') + 1} argument(s)", ours, baseline, "ns", 2)


def main() -> None:
    print(f"vLLM {vllm_compat.installed_vllm()}, Python {sys.version.split()[0]}")
    print(f"{'':38}{'ours':>9}{'baseline':>10}")
    os.environ["VLLM_LOGGING_LEVEL"] = "ERROR"
    start_up()
    repeated_guards()

    from .adapter_calls import comparisons

    def call() -> None:
        pass

    for what, ours, by_hand, names in comparisons():
        mine, allowed = nanoseconds([ours, f"{by_hand}\ncall(); call()"], {**names, "call": call})
        # adapt() wraps any function, so it pays for *args and **kwargs; it has no limit.
        row(what, mine, allowed, "ns", None if what == "adapt" else 1)


if __name__ == "__main__":
    main()

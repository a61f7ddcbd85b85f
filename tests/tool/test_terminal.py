"""Progress and Ctrl-C. Each command is held at a point of the test's choice, so none is timed."""

import contextlib
import os
import pty
import select
import signal
import subprocess
import sys
import threading

import pytest

from tests import index_server
from tests.index_server import sdist
from tests.trees import ROOT
from tests.workspace import COMMANDS, NEW, arguments, lay_out

# Only so that a failing test ends.
PATIENCE_SECONDS = 60
MAIN = """
import os, signal, sys, threading
from vllm_compat.tool.main import main
from vllm_compat.tool.base import progress, workers

def hold(*args, **options):
    os.write(2, b"held %d;" % os.getpid())
    threading.Event().wait()

progress._QUIET_SECONDS = progress._REDRAW_SECONDS = 0.02
os.register_at_fork(before=lambda: threading.active_count() == 1 or os.write(2, b"Traceback"))
signal.signal(signal.SIGINT, signal.default_int_handler)
{}
sys.exit(main())
"""
IN_WORKERS = """
from vllm_compat.tool.engine.run_rules import Engine
workers._BYTES_WORTH_A_WORKER, workers._cores, Engine.check = 1, lambda: 2, hold
"""


class Terminal:
    def __init__(self, root, setup, args):
        self._screen, inner = pty.openpty()
        self.shown = ""
        self.process = subprocess.Popen(
            [sys.executable, "-c", MAIN.format(setup), *args],
            cwd=root,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            stdout=inner,
            stderr=inner,
            start_new_session=True,
        )
        os.close(inner)

    def _read(self):
        assert select.select([self._screen], [], [], PATIENCE_SECONDS)[0], self.shown
        # Linux reports the end as an error.
        with contextlib.suppress(OSError):
            more = os.read(self._screen, 1 << 16).decode(errors="replace")
            self.shown += more
            return more

    def wait_for(self, text):
        while text not in self.shown:
            assert self._read(), self.shown
            assert len(self.shown) < 100_000, self.shown[-200:]

    def end(self):
        """The status and the last line, once no process has the terminal open."""
        while self._read():
            pass
        assert "Traceback" not in self.shown
        return self.process.wait(), self.shown.rstrip().rpartition("\r")[2]

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)
        return self.end()

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self._screen)


@pytest.fixture
def start(tmp_path, cli):
    lay_out(tmp_path)
    with contextlib.ExitStack() as stack:
        yield lambda setup, *args: stack.enter_context(
            contextlib.closing(Terminal(tmp_path, setup, args))
        )


@pytest.mark.parametrize("command", COMMANDS)
def test_a_slow_start_shows_and_can_be_stopped(start, command):
    setup = "import vllm_compat._project.config as config; config.load_config = hold"
    terminal = start(setup, *arguments(command))

    terminal.wait_for(f" s  Running {command}")

    assert terminal.press_ctrl_c() == (130, "vllm-compat: Interrupted.")


@pytest.mark.parametrize("command", ["check", "steps", "audit"])
def test_forks_meet_no_thread_and_the_line_is_cleared(start, command):
    setup = "workers._BYTES_WORTH_A_WORKER, workers._cores = 1, lambda: 2"
    terminal = start(setup, *arguments(command))

    assert terminal.end()[0] == 1
    *_, last_line, _, covering, report = terminal.shown.replace("\r\n", "\n").split("\r")
    assert covering == " " * len(last_line.rstrip())
    assert COMMANDS[command][2] in report


def test_ctrl_c_does_not_wait_for_workers(start):
    terminal = start(IN_WORKERS, "check")
    terminal.wait_for("held")
    terminal.wait_for("Checking 0%")

    assert terminal.press_ctrl_c() == (130, "vllm-compat: Interrupted.")


def test_workers_end_with_their_parent(start):
    terminal = start(IN_WORKERS, "check")
    terminal.wait_for("held")

    terminal.process.kill()

    assert terminal.end()[0] == -signal.SIGKILL


def test_a_killed_worker_is_explained(start):
    terminal = start(IN_WORKERS, "check")
    terminal.wait_for(";")

    os.kill(int(terminal.shown.partition("held ")[2].partition(";")[0]), signal.SIGKILL)

    assert terminal.end() == (2, "vllm-compat: A worker process was killed. Is memory short?")


def test_ctrl_c_during_a_download(start, cli, index, monkeypatch):
    index.publish("vllm-0.29.0.tar.gz", sdist("0.29.0", NEW))
    send, is_over = index_server._Handler._send, threading.Event()

    def stall(handler, body, kind, cut_short=False):
        is_held = "octet" in kind and not is_over.is_set()
        send(handler, body, kind, is_held)
        if is_held:
            is_over.wait(PATIENCE_SECONDS)

    monkeypatch.setattr(index_server._Handler, "_send", stall)
    terminal = start("", "check", "--to", "0.29.0")
    terminal.wait_for("Downloading vLLM 0.29.0")

    assert terminal.press_ctrl_c() == (130, "vllm-compat: Interrupted.")
    is_over.set()
    assert cli("check", "--to", "0.29.0").status == 1

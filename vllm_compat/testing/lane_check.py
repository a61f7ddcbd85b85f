"""Fails a lane that proved nothing: it ran on another vLLM than its pin, or ran no test."""

from __future__ import annotations

import sys

import pytest

from .._errors import CompatError
from .._installed import package_dir
from .stamp import Stamp


class LaneCheck:
    def __init__(self, stamp: Stamp) -> None:
        self._stamp = stamp
        self._tests_run = 0
        self._checked: object = object()

    def pytest_report_header(self) -> str:
        return f"vllm lane: pinned to {self._stamp.pin}"

    def pytest_collection_finish(self) -> None:
        if problem := self._problem():
            raise pytest.UsageError(problem)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_teardown(self) -> None:
        # Any test can change sys.path before the first import, or leave a mock behind.
        if sys.modules.get("vllm") is not self._checked and (problem := self._problem()):
            pytest.fail(problem, pytrace=False)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._tests_run += report.when == "call" and not report.skipped

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_xdist_worker = hasattr(session.config, "workerinput")
        if self._tests_run or is_xdist_worker or session.config.option.collectonly:
            return
        if session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not self._tests_run and not terminalreporter.config.option.collectonly:
            terminalreporter.write_line("This lane ran no test, so it fails.", red=True)

    def _problem(self) -> str | None:
        try:
            problem = self._stamp.mismatch(package_dir())
        except CompatError as error:
            problem = f"This lane pins vLLM {self._stamp.pin}. {error}"
        if not problem:
            self._checked = sys.modules.get("vllm")
        return problem

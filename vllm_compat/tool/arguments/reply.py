"""What a command has to say, and the one place that prints it."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

from ..._project.secrets import redact
from ..base.escapes import printable, without_commands
from ..report.comment import fitted


class Reply(NamedTuple):
    report: str
    status: int
    # Why something could not be examined.
    incomplete: Sequence[str] = ()
    # It is printed first, and as bytes, so that it applies whatever the files' encodings are.
    diff: bytes = b""


def send(reply: Reply, form: str) -> int:
    report = reply.report if form == "github" else without_commands(reply.report)
    encoding = sys.stdout.encoding
    report = report.encode(encoding, "backslashreplace").decode(encoding)
    # Cut it last, since each escape makes the report longer.
    if form == "markdown":
        report = fitted(report)
    text = f"{report}\n".encode(encoding) if report else b""
    # A reader such as `head` may have seen enough. The status still says what was found.
    with contextlib.suppress(BrokenPipeError):
        _write(reply.diff + text if form == "text" else text)
    for problem in reply.incomplete:
        complain(printable(problem))
    return reply.status


def complain(message: str) -> None:
    lines = map(printable, redact(message).split("\n"))
    print(without_commands("vllm-compat: " + "\n".join(lines)), file=sys.stderr)


def _write(content: bytes) -> None:
    try:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes again as it exits, and would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        error.filename = "standard output"
        raise

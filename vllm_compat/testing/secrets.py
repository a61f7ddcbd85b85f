"""Keeps the credentials in URLs out of messages."""

import re


def redact(text: str) -> str:
    # The first form is a password with a "/" that should have been quoted. A port is none.
    return re.sub(r"(?<=://)(?:[^/\s:@\[]*:(?!\d+/)[^/\s@]*/[^\s@]*|[^/\s]*)@", "***@", text)


def root_cause(error: BaseException, timeout: float) -> str:
    """Why a request failed. An HTTP library's own text would quote the URL."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, TimeoutError):
        return f"it was silent for {timeout:g} s"
    return (isinstance(error, OSError) and error.strerror) or type(error).__name__

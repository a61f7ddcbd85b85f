"""Keeps the credentials in URLs out of messages."""

import re


def redact(text: str) -> str:
    # The first form finds a password with an unquoted "/". It does not match a port number.
    return re.sub(r"(?<=://)(?:[^/\s:@\[]*:(?!\d+/)[^/\s@]*/[^\s@]*|[^/\s]*)@", "***@", text)


def only_servers(text: str) -> str:
    """Cuts each web address down to its server, since its path or query can hold a token."""
    return re.sub(r"(https?://[^/?#\s`'\"]*)[/?#][^\s`'\"]*[^\s`'\")]", r"\1/***", redact(text))


def root_cause(error: BaseException, timeout: float) -> str:
    """Why a request failed. An HTTP library's own text would quote the URL."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, TimeoutError):
        return f"it was silent for {timeout:g} s"
    if refusal := re.match(r"Tunnel connection failed: (\d+)", str(error)):
        return f"the proxy answers {refusal[1]}"
    return (isinstance(error, OSError) and error.strerror) or type(error).__name__

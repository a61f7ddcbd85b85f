"""Keeps the credentials in URLs out of messages."""

import re


def redact(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "***@", text)

"""Finds the login for a package index, as the value of an Authorization header."""

from __future__ import annotations

import base64
import json
import os
import shutil
import subprocess
import sysconfig
from urllib.parse import unquote, urlsplit


def login_in(url: str) -> str | None:
    parts = urlsplit(url)
    if not (parts.username or parts.password):
        return None
    return _basic(unquote(parts.username or ""), unquote(parts.password or ""))


def stored_by_uv(url: str) -> str | None:
    """What `uv auth login` has stored for the URL."""
    answer = _ask("uv", "auth", "helper", "--protocol=bazel", "get", stdin=json.dumps({"uri": url}))
    values = json.loads(answer or "{}").get("headers", {}).get("Authorization")
    return str(values[0]) if values else None


def stored_in_keyring(url: str, user: str | None) -> str | None:
    """pip and uv both file a login under the index's URL, or under its host."""
    for service in (url, urlsplit(url).netloc):
        if user and (password := _ask("keyring", "get", service, user)):
            return _basic(user, password)
        if not user and (both := _ask("keyring", "--mode=creds", "get", service)):
            name, _, password = both.partition("\n")
            return _basic(name, password)
    return None


def _basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(os.fsencode(f"{user}:{password}")).decode()


def _ask(program: str, *args: str, stdin: str = "") -> str | None:
    """None where the program is not installed, or fails, which is how it says "no login"."""
    path = shutil.which(program) or shutil.which(program, path=sysconfig.get_path("scripts"))
    if path is None:
        return None
    done = subprocess.run([path, *args], input=stdin, capture_output=True, text=True)
    return None if done.returncode else done.stdout.removesuffix("\n")

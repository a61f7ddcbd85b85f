"""Asks pip for its index settings, so that its files and variables mean what they do to pip."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import subprocess
import sys
from typing import Any

from .._errors import CompatError

# `pip config list` does not say which file wins, so this has pip's parser settle the options.
_QUESTION = """
import sys
sys.path[:] = filter(None, sys.path)  # The current folder holds the user's code.
import json
from pip._internal.commands import create_command

command = create_command("install")
defaults = json.loads(json.dumps(command.parser.defaults, default=str))
options = json.loads(json.dumps(vars(command.parse_args([])[0]), default=str))
print(json.dumps({name: value for name, value in options.items() if value != defaults.get(name)}))
"""
_AS_THEY_ARE = (
    *("index_url", "extra_index_urls", "find_links", "no_index", "trusted_hosts"),
    *("client_cert", "keyring_provider", "timeout", "retries"),
)


def pip_settings() -> dict[str, Any]:
    """The fields of `IndexSettings` that the user has set for pip."""
    options = _changed_options()
    settings = {name: options[name] for name in _AS_THEY_ARE if name in options}
    if "find_links" in settings:
        # pip expands "~" when it uses these, and uv never does.
        settings["find_links"] = [os.path.expanduser(link) for link in settings["find_links"]]
    bundles = (options.get("cert"), *map(os.environ.get, ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")))
    if bundle := next(filter(None, bundles), None):
        settings["authorities"] = [bundle]
    if options.get("proxy") or options.get("no_proxy_env"):
        settings["proxies"] = dict.fromkeys(("http", "https"), options.get("proxy") or "")
    return settings


def _changed_options() -> dict[str, Any]:
    if importlib.util.find_spec("pip") is None:
        raise CompatError("Reading pip's settings needs pip. Install vllm-compat[cli] again.")
    done = subprocess.run(
        [sys.executable, "-c", _QUESTION], stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        raise CompatError(_failure((done.stdout + done.stderr).decode(errors="replace")))
    options: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return options


def _failure(complaint: str) -> str:
    """Where pip's settings are wrong. Its own words quote the line, which may hold a token."""
    file = next(filter(os.path.isfile, re.findall(r"'([^'\n]+)'", complaint)), None)
    line = re.search(r"\bline:? +(\d+)", complaint)
    place = f"line {line[1]} of {file}" if file and line else "its settings"
    if "\\ufeff" in complaint or "contains invalid" in complaint:
        return f"pip cannot read {place}. Save pip.conf as UTF-8 without a byte order mark."
    return f"pip cannot read {place}. Run `pip install` to see why."

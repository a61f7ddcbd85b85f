#!/bin/sh
# Runs nox with the given arguments, on a machine that has only Python and git.
set -eu
cd "$(dirname "$0")"
bootstrap=.nox/bootstrap
# The copy is made last, so an install that was interrupted or is out of date is done again.
if [ ! -x "$bootstrap/bin/python" ] || ! cmp -s pyproject.toml "$bootstrap/pyproject.toml"; then
    # Standard output is kept for nox, whose list of sessions other programs read.
    "${PYTHON:-python3}" -m venv --clear "$bootstrap" >&2
    "$bootstrap/bin/python" -m pip install --quiet --editable ".[testing]" >&2
    cp pyproject.toml "$bootstrap/"
fi
exec "$bootstrap/bin/nox" "$@"

#!/bin/sh
# Runs nox with the given arguments, on a machine that has only Python and git.
set -eu
cd "$(dirname "$0")"
if [ ! -x .nox/bootstrap/bin/nox ]; then
    "${PYTHON:-python3}" -m venv .nox/bootstrap
    .nox/bootstrap/bin/pip install --quiet nox
fi
exec .nox/bootstrap/bin/nox "$@"

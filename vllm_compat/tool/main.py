"""Arguments in, report out. Each command's module loads only when that command runs."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn

from .._errors import CompatError
from .._project.secrets import redact

if TYPE_CHECKING:
    from .arguments.reply import Reply

_COMMANDS = {
    "check": "show what moving a plugin to another vLLM breaks",
    "steps": "cut a range of vLLM's commits into steps, by what each does to a plugin",
    "prune": "remove the guards and branches for vLLMs that are no longer supported",
    "audit": "show what a merge of upstream into a fork breaks or loses",
    "batches": "plan a fork's catch-up with upstream, by where the conflicts are",
    "contains": "say whether a build, image or revision has an upstream change",
    "pin": "show, move and verify the pins of lanes and images, or find the build to pin",
    "info": "show the installed vLLM, and the shape that each adapter picks for it",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # From Python 3.14, colour would add a quarter to the time of --help.
        self.color = False

    def error(self, message: str) -> NoReturn:
        # It quotes the arguments, and a URL among them may hold a password.
        super().error(redact(message))


def main(argv: Sequence[str] | None = None) -> int:
    """Exit 0: nothing to fix. 1: something to fix. 2: could not run."""
    # Python leaves a stream that the shell has closed as None.
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:
            setattr(sys, stream, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    parser = _Parser(
        prog="vllm-compat", description="Keep a vLLM plugin working across vLLM's versions."
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary, add_help=False)
    chosen, rest = parser.parse_known_args(argv)
    command = import_module(f".commands.{chosen.command}", __package__)
    parser = _Parser(prog=f"vllm-compat {chosen.command}", description=_COMMANDS[chosen.command])
    command.add_arguments(parser)
    return _run(chosen.command, command.run, parser.parse_args(rest))


def _run(name: str, run: Callable[[argparse.Namespace], Reply], args: argparse.Namespace) -> int:
    from .arguments.reply import complain, send
    from .base.progress import progress, showing_progress

    try:
        with showing_progress(), progress(f"Running {name}"):
            reply = run(args)
        return send(reply, args.format)
    except (CompatError, OSError) as error:
        complain(str(error))
    except ModuleNotFoundError as error:
        complain(f"{name} needs {error.name}. Install vllm-compat[cli].")
    except KeyboardInterrupt:
        complain("Interrupted.")
        return 130
    except Exception:  # noqa: BLE001
        # Python's own status for this is 1, which would read as "something to fix".
        import traceback

        complain(traceback.format_exc().rstrip())
    return 2

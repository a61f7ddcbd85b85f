"""Arguments in, report out. Each command's module loads only when that command runs."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from ..._errors import CompatError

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


def main(argv: Sequence[str] | None = None) -> int:
    """Exit 0: nothing to fix. 1: something to fix. 2: could not run."""
    parser = argparse.ArgumentParser(
        prog="vllm-compat", description="Keep a vLLM plugin working across vLLM's versions."
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary, add_help=False)
    chosen, rest = parser.parse_known_args(argv)
    try:
        command = import_module(f".{chosen.command}", __name__)
        parser = argparse.ArgumentParser(
            prog=f"vllm-compat {chosen.command}", description=_COMMANDS[chosen.command]
        )
        command.add_arguments(parser)
        status: int = command.run(parser.parse_args(rest))
    except CompatError as error:
        print(f"vllm-compat: {error}", file=sys.stderr)
        return 2
    except ModuleNotFoundError as error:
        print(
            f"vllm-compat: {chosen.command} needs {error.name}. Install vllm-compat[cli].",
            file=sys.stderr,
        )
        return 2
    except OSError as error:
        print(f"vllm-compat: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except Exception:  # noqa: BLE001
        # Python's own status for this is 1, which would read as "something to fix".
        import traceback

        traceback.print_exc()
        return 2
    return status

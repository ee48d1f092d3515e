"""The `ol-authoring` command. Nothing here imports Airflow before a command needs it."""

from __future__ import annotations

import importlib
import sys
import traceback
from argparse import Namespace
from typing import NoReturn

from ol_authoring._cli import arguments, console
from ol_authoring._core.errors import PolicyError

_COULD_NOT_RUN = 2
_INTERRUPTED = 130


def main() -> NoReturn:
    options = arguments.parse(sys.argv[1:])
    exit_with(options.command, options)


def exit_with(command: str, options: Namespace) -> NoReturn:
    status = run(command, options)
    console.end_results()
    sys.exit(status)


def run(command: str, options: Namespace) -> int:
    """Run the module of the command's name, and return the exit status."""
    with console.opened(verbose=options.verbose) as streams:
        try:
            return int(importlib.import_module(f"{__name__}.commands.{command}").run(options, streams))
        except PolicyError as error:
            streams.err.line(f"ol-authoring: {error}")
        except KeyboardInterrupt:
            return _INTERRUPTED
        except Exception:  # Python's own status would be 1, which means findings
            for line in traceback.format_exc().splitlines():
                streams.err.line(line)
            streams.err.line("ol-authoring: the command failed. Please report this.")
    return _COULD_NOT_RUN

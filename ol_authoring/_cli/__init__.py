"""The `ol-authoring` command. Nothing here imports Airflow before a command needs it."""

import importlib
import sys
import traceback
from argparse import Namespace
from contextlib import suppress
from functools import partial
from typing import NoReturn

from ol_authoring._cli import arguments, console
from ol_authoring._cli.arguments import COMMANDS, STATUSES, SUMMARY
from ol_authoring._core.errors import PolicyError

_COULD_NOT_RUN = 2
_INTERRUPTED = 130


def main() -> NoReturn:
    options = arguments.parse(sys.argv[1:])
    _forget_current_folder()
    exit_with(options.command, options)


def _forget_current_folder() -> None:
    """`python -m` puts it first in `sys.path`, where its modules would hide those of a bundle."""
    run_as_module = sys.modules["__main__"].__spec__ is not None
    if run_as_module and not getattr(sys.flags, "safe_path", sys.flags.isolated):
        del sys.path[0]


def airflow_commands() -> list[object]:
    """The same as `airflow lineage-policy ...`. Every `airflow` command imports this file."""
    from airflow.cli.cli_config import ActionCommand, Arg, GroupCommand

    actions = [
        ActionCommand(
            name=name,
            help=command.help,
            func=partial(exit_with, name),
            args=[Arg((flag,), **keywords) for flag, keywords in command.arguments.items()],
            epilog=STATUSES,
        )
        for name, command in COMMANDS.items()
    ]
    return [GroupCommand(name="lineage-policy", help=SUMMARY, subcommands=actions)]


def exit_with(command: str, options: Namespace) -> NoReturn:
    status = run(command, options)
    console.end_results()
    sys.exit(status)


def run(command: str, options: Namespace) -> int:
    """Run the module of the command's name, and return the exit status."""
    verbose = getattr(options, "verbose", False)
    with console.opened(verbose=verbose) as streams:
        try:
            return int(importlib.import_module(f"{__name__}.commands.{command}").run(options, streams))
        except PolicyError as error:
            lines = [f"ol-authoring: {error}"]
        except KeyboardInterrupt:
            return _INTERRUPTED
        except Exception as error:  # Python's own status would be 1, which means findings
            lines = traceback.format_exc().splitlines() if verbose else []
            lines.append(
                f"ol-authoring: it failed with {type(error).__name__}. Please report this, with --verbose."
            )
        with suppress(PolicyError):  # standard error may be on the full disk too
            for line in lines:
                streams.err.line(line)
    return _COULD_NOT_RUN

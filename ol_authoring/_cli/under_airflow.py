"""The same commands as `airflow lineage-policy ...`. Every `airflow` command imports this file."""

from __future__ import annotations

from functools import partial

from ol_authoring._cli import exit_with
from ol_authoring._cli.arguments import COMMANDS, STATUSES, SUMMARY


def commands() -> list[object]:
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

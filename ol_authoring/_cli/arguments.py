"""The commands and their arguments, as one table for our own parser and for Airflow's."""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from ol_authoring import __version__
from ol_authoring._core.errors import brief, did_you_mean
from ol_authoring._core.text import printable

SUMMARY = "Ask what DAGs and tasks send to OpenLineage, and who decided that."
STATUSES = "Exit status: 0 clean, 1 findings or differences, 2 could not run."


class Command(NamedTuple):
    help: str
    #: The keywords of `add_argument`, by flag.
    arguments: Mapping[str, Mapping[str, Any]]


def _formats(*names: str) -> dict[str, dict[str, object]]:
    return {"--format": {"choices": names, "default": names[0], "help": f"default: {names[0]}"}}


def _events(help_of_dags: str) -> dict[str, dict[str, object]]:
    return {
        "events": {"nargs": "+", "metavar": "EVENTS", "help": "a file or folder of events, or - for stdin"},
        "--dags": {"dest": "paths", "metavar": "PATH", "action": "append", "help": help_of_dags},
    }


_PATHS = {
    "paths": {"nargs": "*", "default": [], "metavar": "PATH", "help": "default: Airflow's local bundles"},
}
_BACKEND = {
    "--backend": {"metavar": "NAME", "help": "answer for the transport of this name, not for all"},
}
_COMMON = {
    "--rules": {
        "metavar": "FILE",
        "action": "append",
        "help": "JSON or YAML rules to use in place of the configured ones; several apply in their order",
    },
    "--verbose": {"action": "store_true", "help": "show what Airflow and DAG files print, on standard error"},
}

COMMANDS = {
    "scan": Command(
        "show what captured events hold, and find secrets and personal data in them",
        {
            **_events("also find what the policy of these DAGs forbids"),
            "--find": {"metavar": "TEXT", "action": "append", "help": "also find this text; can be repeated"},
            **_BACKEND,
            **_formats("text", "json"),
            **_COMMON,
        },
    ),
    "redact": Command(
        "write captured events as the policy would let them leave",
        {
            **_events("follow the policies of these DAGs, not only the global rules"),
            "--diff": {"action": "store_true", "help": "show each event before and after, with its values"},
            **_BACKEND,
            **_COMMON,
        },
    ),
    "explain": Command(
        "show what each DAG and task sends, and why",
        {
            **_PATHS,
            "--dag": {"metavar": "ID", "help": "only this DAG"},
            "--task": {"metavar": "ID", "help": "only this task, with every control"},
            "--kind": {"help": "say in sentences why this kind, such as sql, is sent or withheld"},
            **_BACKEND,
            **_formats("table", "json"),
            **_COMMON,
        },
    ),
    "report": Command(
        "write a page or a table with a row for each DAG",
        {**_PATHS, **_BACKEND, **_formats("html", "csv"), **_COMMON},
    ),
    "check": Command(
        "find faults in rules and DAGs",
        {
            **_PATHS,
            "--strict": {"action": "store_true", "help": "fail on warnings too"},
            "--ignore": {
                "metavar": "CODE",
                "action": "append",
                "help": "leave out the warnings with this code; can be repeated",
            },
            **_formats("text", "json", "github"),
            **_COMMON,
        },
    ),
    "snapshot": Command("print the file to commit and review, which `diff` reads", {**_PATHS, **_COMMON}),
    "diff": Command(
        "compare today's decisions with a snapshot",
        {
            "old": {"metavar": "OLD.json", "help": "saved by `snapshot`"},
            **_PATHS,
            "--details": {"action": "store_true", "help": "name every DAG and task that has a difference"},
            **_BACKEND,
            **_COMMON,
        },
    ),
    "migrate": Command("print the rules that replace the legacy options", {**_PATHS, **_COMMON}),
    "doctor": Command(
        "say whether policies are enforced here, and where the rules come from",
        {
            **_COMMON,
            "--verbose": {"action": "store_true", "help": "list every seam, and show what Airflow prints"},
        },
    ),
    "schema": Command("print a JSON Schema of the rules file, for editors", {}),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="ol-authoring", description=SUMMARY, epilog=STATUSES)
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        own = choices.add_parser(name, help=command.help, description=command.help, epilog=STATUSES)
        own.set_defaults(command=name)
        for flag, keywords in command.arguments.items():
            own.add_argument(flag, **keywords)
    if argv and argv[0] in COMMANDS:
        # Only a parser without subcommands lets options stand between paths.
        return choices.choices[argv[0]].parse_intermixed_args(argv[1:])
    if argv and not argv[0].startswith("-"):
        parser.error(f"unknown command {brief(argv[0])}. {did_you_mean(argv[0], COMMANDS)}")
    return parser.parse_args(argv)

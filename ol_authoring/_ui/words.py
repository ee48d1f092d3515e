"""What the tab calls kinds, layers and rules."""

from __future__ import annotations

from pathlib import PurePath
from typing import NamedTuple

from ol_authoring._decisions.origin import Origin
from ol_authoring._rules.rule import Rule, RulePosition


class KindWords(NamedTuple):
    title: str
    covers: str


KINDS = {
    "lineage": KindWords("Lineage", "Names of jobs, tables, files and columns"),
    "source": KindWords("Source code", "Python code and shell commands"),
    "sql": KindWords("SQL", "Statements, with the values in them"),
    "errors": KindWords("Error details", "Messages, stack traces and what checks found"),
    "conf": KindWords("Run conf", "The input that a run was started with"),
    "values": KindWords("Other values", "Arguments, settings and data from a run"),
    "people": KindWords("People", "Owners, e-mail addresses and who started a run"),
    "docs": KindWords("Descriptions", "Documentation, labels and notes"),
    "tags": KindWords("Tags", "Those of DAGs, runs and datasets"),
    "links": KindWords("Links", "Log addresses, code locations and run names"),
    "unknown": KindWords("Unknown fields", "Whatever else a provider or a plugin adds"),
}

#: The record holds no line numbers, so an author's setting is known by its level.
_LEVELS = {
    "task": "the task's own policy",
    "block": "a block or a decorated function around it",
    "group": "the policy of its task group",
    "DAG": "the DAG's policy",
    "class": "the policy of its operator class",
}


def for_position(position: RulePosition) -> str:
    """The option and the file each number their rules from 1, so a number alone would not do."""
    holder, number, line = position
    if not number:
        return holder
    if line:
        holder = PurePath(holder).name
    return f"rule {number} of {holder}"


def for_rule(rule: Rule) -> str:
    if rule.fault:
        return f"the invalid {for_position(rule.position)}"
    if not rule.description:
        return for_position(rule.position)
    return f"{for_position(rule.position)} ({rule.short_description()})"


def for_origin(origin: Origin) -> str:
    if origin.rule:
        return for_rule(origin.rule)
    if origin.level and origin.is_from_record:
        return _LEVELS[origin.level]
    return origin.where

"""What a reader is told that kinds, masks, layers and rules are called."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from ol_authoring._core.text import listed
from ol_authoring._decisions.decision import Decisions, Origin, hook_filters
from ol_authoring._rules.scopes import HOOK


class KindWords(NamedTuple):
    title: str
    #: What a sentence calls it.
    noun: str
    covers: str
    is_plural: bool = True


KINDS = {
    "lineage": KindWords("Lineage", "lineage", "Names of jobs, tables, files and columns", is_plural=False),
    "source": KindWords("Source code", "source code", "Python code and shell commands", is_plural=False),
    "sql": KindWords("SQL", "SQL", "Statements, with the values in them", is_plural=False),
    "errors": KindWords("Error details", "error details", "Messages, stack traces and what checks found"),
    "conf": KindWords("Run conf", "run conf", "The input that a run was started with", is_plural=False),
    "values": KindWords("Other values", "other values", "Arguments, settings and data from a run"),
    "people": KindWords("People", "names of people", "Owners, e-mail addresses and who started a run"),
    "docs": KindWords("Descriptions", "descriptions", "Documentation, labels and notes"),
    "tags": KindWords("Tags", "tags", "Those of DAGs, runs and datasets"),
    "links": KindWords("Links", "links", "Log addresses, code locations and run names"),
    "unknown": KindWords("Unknown fields", "unknown fields", "Whatever else a provider or a plugin adds"),
}

MASKS = {
    "secrets": "passwords and keys",
    "emails": "e-mail addresses",
    "cards": "card numbers",
    "sql_literals": "SQL literals",
    "mask_patterns": "custom patterns",
}
#: The record holds no line numbers, so an author's setting is known by its level.
LEVELS = {
    "task": "the task's own policy",
    "block": "a block or a decorated function in the DAG's code",
    "group": "the policy of its task group",
    "DAG": "the DAG's policy",
    "class": "the policy of its operator class",
}


def for_kinds(kinds: Collection[str]) -> str:
    if len(kinds) == len(KINDS):
        return "every kind"
    return listed([words.noun for kind, words in KINDS.items() if kind in kinds])


def for_masks(masks: Collection[str]) -> str:
    return ", ".join(words for mask, words in MASKS.items() if mask in masks)


def for_origin(origin: Origin) -> str:
    """The same for a live DAG and a stored one."""
    if origin.rule:
        return origin.rule.label
    return LEVELS[origin.level] if origin.level else origin.where


def about_hooks(decided: Iterable[Decisions]) -> list[str]:
    """A sentence on each rule with a `hook` that bears on any of the tasks."""
    sentences = set()
    for each in (hook_filter for decisions in decided for hook_filter in hook_filters(decisions)):
        hook = f"a hook that matches {each.rule.scope[HOOK]}" if each.rule.regex else each.rule.scope[HOOK]
        what = f"the datasets that match {' or '.join(each.datasets)}"
        what = "every dataset and query" if each.drops_all else what
        sentences.add(f"Of what {hook} reports, {each.rule.label} withholds {what}.")
    return sorted(sentences)

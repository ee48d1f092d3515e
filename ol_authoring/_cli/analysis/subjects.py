"""A task or a DAG with its decisions."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ol_authoring._core.places import Place
from ol_authoring._core.target import Target
from ol_authoring._decisions.backends import Backend, tightened
from ol_authoring._decisions.decision import Decisions
from ol_authoring._decisions.origin import Origin
from ol_authoring._resolution.decide import Question

#: Airflow names a DAG file's module after a hash of its absolute path.
PATH_HASH = re.compile(r"(?<=^unusual_prefix_)[0-9a-f]{40}")


class Subject(NamedTuple):
    target: Target
    decisions: Decisions
    #: The DAG's file.
    file: str
    #: Whether `enable_lineage()` was called on it.
    opted_in: bool = False
    #: What the rules were asked. None if its layers could not be gathered.
    question: Question | None = None

    def place_of(self, origin: Origin) -> Place:
        """The provider's own functions leave no line behind, so their place is the DAG's file."""
        if origin.rule or origin.place.line:
            return origin.place
        return Place(self.file)


#: Subjects share their Decisions, so each of those is judged once for all who have it.
Shared = Mapping[Decisions, Sequence[Subject]]


def by_decisions(subjects: Iterable[Subject]) -> Shared:
    groups: dict[Decisions, list[Subject]] = {}
    for subject in subjects:
        groups.setdefault(subject.decisions, []).append(subject)
    return groups


def with_each_backend(shared: Shared) -> Shared:
    """The same, and the decisions that the rules for each backend make of them."""
    more = dict(shared)
    for decisions, subjects in shared.items():
        for name in dict.fromkeys(rule.backend for rule in decisions.backend_rules):
            more[tightened(decisions, Backend((str(name),)))] = subjects
    return more


def by_dag(subjects: Iterable[Subject]) -> dict[str, list[Subject]]:
    groups: dict[str, list[Subject]] = {}
    for subject in subjects:
        groups.setdefault(subject.target.dag_id, []).append(subject)
    return groups


def mention(subjects: Sequence[Subject]) -> str:
    """The first subject's name, and how many others there are."""
    first = subjects[0].target.name
    if len(subjects) == 1:
        return first
    return f"{first} and {len(subjects) - 1} more"


def portable_operator(operator: str) -> str:
    """An operator's name without what depends on where its DAG file lies."""
    return PATH_HASH.sub("*", operator)

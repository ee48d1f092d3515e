"""What differs by backend: the rules that tighten its copy of an event, and the tasks hidden from it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ol_authoring._core.errors import brief
from ol_authoring._core.patterns import compiled
from ol_authoring._decisions.decision import Decisions
from ol_authoring._decisions.merge import tightened_by
from ol_authoring._rules.rule import Rule

_PLAIN_NAME = re.compile(r"[\w -]*")


class Backend(NamedTuple):
    """A transport, as rules see it. Where one is optional, None stands for the common decision."""

    #: Those of the transports around it, outermost first, and then its own. Empty if it has none itself.
    names: tuple[str, ...]
    #: The names of all transports, if those are known.
    in_use: frozenset[str] | None = None

    def __str__(self) -> str:
        return f"the backend {self.names[-1]!r}" if self.names else "the backend without a name"

    def gets(self, rule: Rule) -> bool:
        """In doubt it does: if it has no name, or if no transport has the rule's."""
        if rule.backend is None or not self.names or _is_among(rule, self.names):
            return True
        return _names_exactly(rule) and self.in_use is not None and not _is_among(rule, self.in_use)


def _is_among(rule: Rule, names: Iterable[str]) -> bool:
    """Case does not count, as the client lower-cases the names that come from environment variables."""
    if _names_exactly(rule):
        return str(rule.backend).lower() in map(str.lower, names)
    (pattern,) = compiled((f"(?i){rule.backend}",))
    return any(map(pattern.may_match, names))


def backend_named(name: str, configured: Iterable[Backend]) -> Backend:
    """The backend or composite that someone asks about. It need not be configured here."""
    for backend in configured:
        if name.lower() in (names := [each.lower() for each in backend.names]):
            return backend._replace(names=backend.names[: names.index(name.lower()) + 1])
    return Backend((name,))


def _names_exactly(rule: Rule) -> bool:
    """`match_mode` holds for a whole scope, and may be meant for another key."""
    return not rule.regex or bool(_PLAIN_NAME.fullmatch(rule.backend or ""))


def unknown_backend_warnings(
    rules: Iterable[Rule], backends: Sequence[Backend]
) -> Iterator[tuple[Rule, str]]:
    """Each rule that names none of a client's backends, with a warning."""
    in_use = sorted({name for backend in backends for name in backend.in_use or ()})
    fix = "Give each transport a name."
    if in_use:
        fix = f"Correct it to one of: {', '.join(map(brief, in_use))}."
    for rule in (rule for rule in rules if not _is_among(rule, in_use)):
        name = brief(rule.backend)
        if _names_exactly(rule):
            yield rule, f"No transport has the name {name}, so its rules apply to every backend. {fix}"
        elif all(backend.names for backend in backends):
            yield rule, f"No transport's name matches {name}, so its rules withhold nothing. {fix}"


def tightened(decisions: Decisions, backend: Backend | None) -> Decisions:
    """The decisions for one backend. They are the very same if it gets no rule of its own."""
    if backend is None:
        return decisions
    return tightened_by(decisions, tuple(filter(backend.gets, decisions.backend_rules)))


class Hidden(NamedTuple):
    dag_id: str = ""
    #: The ids of the hidden tasks, and of the groups that hold no other.
    ids: frozenset[str] = frozenset()
    #: The ids of all other tasks and groups. None if they are not known.
    shown: frozenset[str] | None = None

    def covers_instance(self, task_id: str) -> bool:
        """Whether a run's states must not name a task. One that the DAG has lost counts as hidden."""
        return task_id in self.ids or (self.shown is not None and task_id not in self.shown)


NONE_HIDDEN = Hidden()


class DecidedTasks(NamedTuple):
    """All tasks of a DAG, or None if nothing can hide one. A task that cannot be decided has None."""

    dag_id: str = ""
    #: The ids of some tasks and of the groups around them, with the decisions that those tasks share.
    tasks: Sequence[tuple[Sequence[str], Decisions | None]] | None = None

    def hidden(self, backend: Backend | None = None) -> Hidden:
        if self.tasks is None:
            return NONE_HIDDEN
        hidden: set[str] = set()
        shown: set[str] = set()
        for ids, decisions in self.tasks:
            (hidden if is_hidden(decisions, backend) else shown).update(ids)
        return Hidden(self.dag_id, frozenset(hidden - shown), frozenset(shown))


def is_hidden(decisions: Decisions | None, backend: Backend | None) -> bool:
    """A task that cannot be decided is silent, and may be meant to be hidden."""
    return decisions is None or tightened(decisions, backend).hidden

"""The table of scope keys."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import NamedTuple

from ol_authoring._core.target import Target

#: The tier of a rule with an empty scope.
GLOBAL_TIER = 0


class ScopeKey(NamedTuple):
    name: str
    #: A rule's tier is the highest of its keys, and a higher tier wins.
    tier: int
    #: A target's names under this key. A rule must match one of them.
    names_of: Callable[[Target], Collection[str]]
    #: Completes the message "... matches no".
    noun: str
    #: Whether a rule with this key can match no DAG, and so has no say on DAG-run events.
    tasks_only: bool = False
    #: A key that must stand beside this one, and keys that must not.
    needs: str | None = None
    excludes: tuple[str, ...] = ()


def _one(name: str | None) -> tuple[str, ...]:
    if name is None:
        return ()
    return (name,)


#: A rule's keys are tried in this order, so those that many tasks share stand first.
_TABLE = (
    ScopeKey("dag_id", 30, lambda target: (target.dag_id,), "DAG"),
    ScopeKey(
        "task_id",
        50,
        lambda target: _one(target.task_id),
        "task of that DAG",
        tasks_only=True,
        needs="dag_id",
    ),
    ScopeKey(
        "operator",
        10,
        lambda target: _one(target.operator),
        "operator in use",
        tasks_only=True,
        excludes=("dag_id", "task_id"),
    ),
)
SCOPE_KEYS = {key.name: key for key in _TABLE}

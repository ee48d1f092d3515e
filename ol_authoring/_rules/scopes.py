"""What rules are matched against, and the table of scope keys."""

from collections.abc import Callable
from typing import NamedTuple


class Target(NamedTuple):
    """A task or a DAG, as plain data."""

    dag_id: str
    #: None for the DAG itself.
    task_id: str | None = None
    #: The full name of the task's class.
    operator: str | None = None
    #: Those of its base classes, the nearest first. None for a stored task whose record lacks them.
    bases: tuple[str, ...] | None = ()
    #: The DAG's tags.
    tags: tuple[str, ...] = ()
    #: The task's owners. A DAG has those of all its tasks.
    owners: tuple[str, ...] = ()
    #: The ids of the groups around the task, the nearest first.
    groups: tuple[str, ...] = ()

    @property
    def is_dag(self) -> bool:
        return self.task_id is None

    @property
    def name(self) -> str:
        """The DAG's id, or `dag_id.task_id`. It is also the job's name in events."""
        if self.is_dag:
            return self.dag_id
        return f"{self.dag_id}.{self.task_id}"


#: The tier of a rule with an empty scope.
GLOBAL_TIER = 0
BACKEND = "backend"
HOOK = "hook"

NamesOf = Callable[[Target], tuple[str, ...]]


class ScopeKey(NamedTuple):
    name: str
    #: A rule's tier is the highest of its keys, and a higher tier wins.
    tier: int
    #: A target's names under this key. A rule must match one of them. None if it names no target.
    names_of: NamesOf | None
    #: Completes the message "... matches no".
    noun: str
    #: What an editor shows for the key.
    summary: str
    #: Whether a rule with this key can match no DAG, and so has no say on DAG-run events.
    tasks_only: bool = False
    #: A key that must stand beside this one, and keys that must not.
    needs: str | None = None
    excludes: tuple[str, ...] = ()


def _one(name: str | None) -> tuple[str, ...]:
    return () if name is None else (name,)


def class_and_bases(target: Target) -> tuple[str, ...]:
    """The names that `operator` is matched against under `subclasses`."""
    if target.operator is None:
        return ()
    return (target.operator, *(target.bases or ()))


#: A rule's keys are tried in this order, so those that many tasks share stand first.
_TABLE = (
    ScopeKey("dag_id", 30, lambda target: (target.dag_id,), "DAG", "The DAG's id"),
    ScopeKey("tag", 20, lambda target: target.tags, "tag", "One of the DAG's tags"),
    ScopeKey(
        "owner",
        20,
        lambda target: target.owners,
        "owner",
        "One of the task's owners. For DAG events, an owner of any of its tasks",
    ),
    ScopeKey(
        "group",
        40,
        lambda target: target.groups,
        "task group",
        "The full id of a task group that holds the task, at any depth",
        tasks_only=True,
    ),
    ScopeKey(
        "task_id",
        50,
        lambda target: _one(target.task_id),
        "task of that DAG",
        "The task's full id",
        tasks_only=True,
        needs="dag_id",
    ),
    ScopeKey(
        "operator",
        10,
        lambda target: _one(target.operator),
        "operator in use",
        "The full name of the task's class, with its module",
        tasks_only=True,
        excludes=("dag_id", "task_id"),
    ),
    ScopeKey(
        BACKEND,
        GLOBAL_TIER,
        None,
        "transport",
        "The name of a transport, or of a composite around it. Such a rule can only withhold more",
    ),
    ScopeKey(HOOK, GLOBAL_TIER, None, "hook", "The full name of a hook's class. It covers what that reports"),
)
SCOPE_KEYS = {key.name: key for key in _TABLE}

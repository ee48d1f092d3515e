"""What may leave during one call into the provider, and which permit is in force."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ol_authoring._compat import patching

if TYPE_CHECKING:
    from ol_authoring._core.receipt import Receipt
    from ol_authoring._decisions.backends import DecidedTasks
    from ol_authoring._decisions.decision import Decisions
    from ol_authoring._redaction.facts import Facts
    from ol_authoring._redaction.plan import Plan
    from ol_authoring._rules.rule import Rule

T = TypeVar("T")

#: The controls that the provider knows too, and applies itself as it builds an event.
PROVIDER_CONTROLS = (
    "emit",
    "extract_operator_metadata",
    "include_source_code",
    "hook_lineage",
    "include_full_task_info",
)
ALL_OFF = (False,) * len(PROVIDER_CONTROLS)


class ForBackends(NamedTuple):
    """What each backend's plan needs. Which backends there are shows only where the event is sent."""

    tasks: DecidedTasks
    #: The rules whose names are yet to be compared with those of the transports.
    unchecked: list[Rule]


class Permit(NamedTuple):
    """Plain data, so that it can follow an event into another process. The default permits nothing."""

    #: The DAG's id, or `dag_id.task_id`.
    name: str
    #: The value of each of PROVIDER_CONTROLS.
    flags: tuple[bool, ...] = ALL_OFF
    #: What must be taken out of each event first, and what is known of the run. None if nothing must.
    plan: Plan | None = None
    facts: Facts | None = None
    is_for_dag: bool = False
    receipt: Receipt | None = None
    #: The common decision. None unless a rule names a backend or a hook.
    decisions: Decisions | None = None
    #: None unless a rule names a backend.
    backends: ForBackends | None = None
    #: While the provider sends the queries that hooks have reported, the class of each one's hook.
    query_hooks: tuple[str, ...] = ()

    @property
    def emit(self) -> bool:
        return self.flags[0]


#: For a call whose task or DAG is not known. An event that comes of it all the same is a fault.
UNDECIDED = Permit("an event")

_in_force: ContextVar[Permit | None] = ContextVar("ol_authoring.permit", default=None)


def in_force() -> Permit | None:
    return _in_force.get()


@contextmanager
def under(permit: Permit) -> Iterator[None]:
    token = _in_force.set(permit)
    try:
        yield
    finally:
        _in_force.reset(token)


def call_under(permit: Permit, function: Callable[..., T], /, *args: object, **kwargs: object) -> T:
    with under(permit):
        return function(*args, **kwargs)


def enter(permit: Permit, original: Callable[..., object], /, *args: object, **kwargs: object) -> object:
    """Call the provider under a permit. While a seam is missing, it is not trusted to stop by itself."""
    if not permit.emit and patching.missing_seam():
        return None
    return call_under(permit, original, *args, **kwargs)

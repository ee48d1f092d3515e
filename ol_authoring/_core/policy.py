"""An author's controls, as a value and as a layer on an object."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import FrameType, MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypedDict

from ol_authoring._core import controls as table
from ol_authoring._core.controls import Value
from ol_authoring._core.errors import PolicyError, brief
from ol_authoring._core.places import caller, place_of, warn_at

if TYPE_CHECKING:
    from typing_extensions import Unpack

# `Sequence[str]` would let a bare string through.
Names = list[str] | tuple[str, ...] | set[str] | frozenset[str]


class Controls(TypedDict, total=False):
    """The controls as keywords or as a dict. `None` leaves one unset."""

    emit: bool | None
    emit_task_events: bool | None
    emit_dag_events: bool | None
    extract_operator_metadata: bool | None
    include_source_code: bool | None
    hook_lineage: bool | None
    include_full_task_info: bool | None
    include_sql: bool | None
    include_error_details: bool | None
    include_run_conf: bool | None
    hide_silenced_tasks: bool | None
    exclude_datasets: Names | None
    exclude_facets: Names | None


class Policy:
    """An immutable, hashable, validated set of controls. `a | b` layers `b` over `a`."""

    __slots__ = ("_controls", "_expanded", "_hash")
    _controls: dict[str, Value]
    _expanded: dict[str, Value]
    _hash: int

    def __init__(self, **controls: Unpack[Controls]) -> None:
        _fill(self, _validated(controls, caller(sys._getframe(1))))

    @property
    def controls(self) -> Mapping[str, Value]:
        """The controls that are set, as they were written."""
        return MappingProxyType(self._controls)

    def __or__(self, other: Policy) -> Policy:
        if not isinstance(other, Policy):
            return NotImplemented
        merged = dict(self._controls)
        if "emit" in other._controls:
            merged.pop(table.TASK_EVENTS, None)
            merged.pop(table.DAG_EVENTS, None)
        for name, value in other._controls.items():
            below = merged.get(name)
            adds = isinstance(value, tuple) and isinstance(below, tuple)
            merged[name] = table.union(below, value) if adds else value  # type: ignore[arg-type]
        return trusted(merged)

    def __eq__(self, other: object) -> bool:
        return self._expanded == other._expanded if isinstance(other, Policy) else NotImplemented

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"Policy({', '.join(f'{name}={value!r}' for name, value in self._controls.items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        return trusted, (self._controls,)

    if not TYPE_CHECKING:  # a visible __setattr__ would tell type checkers that assignments are fine

        def __setattr__(self, name: str, value: object = None) -> NoReturn:
            raise AttributeError("a Policy is immutable. Make a new one: policy | Policy(...)")

        __delattr__ = __setattr__


#: What the authoring forms take. Checkers infer a dict in a variable as `dict[str, ...]`, which no
#: TypedDict accepts, hence the Mapping. `Controls` stays so that editors complete a literal's keys.
PolicyLike = Policy | Controls | Mapping[str, object] | None


def _fill(policy: Policy, controls: dict[str, Value]) -> Policy:
    expanded = table.expand(controls)
    object.__setattr__(policy, "_controls", controls)
    object.__setattr__(policy, "_expanded", expanded)
    object.__setattr__(policy, "_hash", hash(frozenset(expanded.items())))
    return policy


def trusted(controls: dict[str, Value]) -> Policy:
    """A Policy of values that have been checked already."""
    return _fill(object.__new__(Policy), controls)


def _validated(controls: Mapping[Any, object], frame: FrameType) -> dict[str, Value]:
    try:
        cleaned = {
            name: table.clean(name, value)
            for name, value in controls.items()
            if value is not None or name not in table.NAMES
        }
    except ValueError as error:
        raise PolicyError(f"{place_of(frame)}: {error}") from None
    for doubt in table.doubts(cleaned):
        warn_at(place_of(frame), doubt)
    return {name: value for name, value in cleaned.items() if value != ()}


def as_policy(given: object, frame: FrameType) -> Policy:
    """The Policy for what an author passed at `frame`: a Policy, a dict or None."""
    if isinstance(given, Policy):
        return given
    if given is None or isinstance(given, Mapping):
        return trusted(_validated(given or {}, frame))
    raise PolicyError(
        f"{place_of(frame)}: a policy is a Policy or a dict of controls, not {brief(given)}. "
        "For example: Policy(emit=False)."
    )


Kind = Literal["task", "block", "group", "DAG", "class"]


@dataclass(frozen=True, slots=True)
class Layer:
    """A policy with the place where it was applied."""

    policy: Policy
    kind: Kind
    #: `file:line`, or the kind where only the record is at hand.
    where: str

    def get(self, control: str) -> Value | None:
        return self.policy._expanded.get(control)

    def __deepcopy__(self, memo: object) -> Layer:
        # Airflow deep-copies `default_args`, and inherited layers are told from own ones by identity.
        return self


#: An object's layers, the nearest first.
Layers = tuple[Layer, ...]


def only_stricter(layers: Sequence[Layer]) -> Layers:
    """The layers without the settings that could let more out."""
    return tuple(
        Layer(
            trusted({n: v for n, v in layer.policy._expanded.items() if table.is_stricter(n, v)}),
            layer.kind,
            layer.where,
        )
        for layer in layers
    )

"""An author's controls, as a value and as a layer on an object."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal, NoReturn, TypedDict

from typing_extensions import Unpack

from ol_authoring._core import controls as table
from ol_authoring._core.errors import Place, PolicyError, author_place, brief, warn_at
from ol_authoring._core.values import Mask, Value
from ol_authoring._fields.kinds import Kind

# `Sequence[str]` would let a bare string through.
Names = list[str] | tuple[str, ...] | set[str] | frozenset[str]
# A path is any string, so `Names` does the checking, and the words are there for editors to offer.
# They stand apart from `str`, as pyright offers nothing inside a `list[Kind | str]`.
_Included = Literal[Kind, "everything"]
_Excluded = Literal["source", "sql", "errors", "conf", "values", "people", "docs", "tags", "links", "unknown"]
IncludedFields = list[_Included] | tuple[_Included, ...] | set[_Included] | Names
ExcludedFields = list[_Excluded] | tuple[_Excluded, ...] | set[_Excluded] | Names
MaskNames = list[Mask] | tuple[Mask, ...] | set[Mask] | Names


class Controls(TypedDict, total=False):
    """The controls, as keywords or as a dict. `None` leaves one unset.

    Attributes:
        emit: Shorthand for the next two.
        emit_task_events: Send task events, with their query events. On by default.
        emit_dag_events: Send DAG-run events. On by default.
        extract_operator_metadata: Run the extractors that find datasets and source code. On by default.
        include_source_code: Send Bash and Python source. On by default.
        hook_lineage: Use the datasets and queries that hooks reported. On by default.
        include_full_task_info: Send every attribute of the operator. Off by default.
        include_sql: Send SQL text. Tables and column lineage are sent either way. On by default.
        include_error_details: Send exception text and stack traces. On by default.
        include_run_conf: Send the run's conf. On by default. Off, it also withholds what a run
            that has a conf makes at run time, such as errors.
        hide_silenced_tasks: Name a task that sends nothing in no other event either. Off by default.
        exclude_datasets: Regexes for datasets to withhold, each a full match on `<namespace>/<name>`.
        exclude_facets: Names of run, job or dataset facets to withhold.
        include_only: The kinds of content, and the paths, that may be sent. "lineage" always may.
            The default is ["everything"].
        exclude_fields: Kinds, such as "people", and paths, such as "run.facets.airflow.task.op_kwargs",
            to withhold.
        mask: What to mask in all that is not lineage: "secrets", "emails", "cards" or "sql_literals".
        mask_patterns: Regexes whose matches are masked in all that is not lineage, and in datasets' names.
        rename_datasets: New names for datasets, by a regex that is a full match on `<namespace>/<name>`.
        max_event_bytes: An event that is larger loses fields until it fits. No limit by default.

    Example:
        >>> private: Controls = {"include_sql": False, "include_run_conf": False}
        >>> Policy(**private)
        Policy(include_sql=False, include_run_conf=False)
    """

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
    include_only: IncludedFields | None
    exclude_fields: ExcludedFields | None
    mask: MaskNames | None
    mask_patterns: Names | None
    rename_datasets: dict[str, str] | None
    max_event_bytes: int | None


class Policy:
    """An immutable, hashable set of controls that a team can share. `a | b` layers `b` over `a`.

    Args:
        **controls: Any of those that `Controls` lists. `None` leaves one unset.

    Raises:
        PolicyError: A control is unknown, or its value is wrong.

    Example:
        >>> private = Policy(include_sql=False, exclude_facets=["ownership"])
        >>> private | Policy(include_sql=True, exclude_facets=["tags"])
        Policy(include_sql=True, exclude_facets=('ownership', 'tags'))
    """

    __slots__ = ("_controls", "_expanded", "_hash")
    _controls: dict[str, Value]
    _expanded: dict[str, Value]
    _hash: int

    def __init__(self, **controls: Unpack[Controls]) -> None:
        _fill(self, _validated(controls, author_place()))

    @property
    def controls(self) -> Mapping[str, Value]:
        """The controls that are set, as they were written."""
        return MappingProxyType(self._controls)

    def __or__(self, other: Policy) -> Policy:
        if not isinstance(other, Policy):
            return NotImplemented
        replaced_by_shorthand = other._expanded.keys() - other._controls.keys()
        merged = {name: value for name, value in self._controls.items() if name not in replaced_by_shorthand}
        for name, value in other._controls.items():
            if name in merged:
                value = table.TYPES[name].combine(value, merged[name])
            merged[name] = value
        return trusted(merged)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Policy):
            return NotImplemented
        return table.non_empty(self._expanded) == table.non_empty(other._expanded)

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        keywords = ", ".join(f"{name}={value!r}" for name, value in self._controls.items())
        return f"Policy({keywords})"

    def __reduce__(self) -> tuple[Callable[..., Policy], tuple[object, ...]]:
        return trusted, (self._controls,)

    if not TYPE_CHECKING:  # a visible __setattr__ would tell type checkers that assignments are fine

        def __setattr__(self, name: str, value: object = None) -> NoReturn:
            raise AttributeError("a Policy is immutable. Make a new one: policy | Policy(...)")

        __delattr__ = __setattr__


#: What the authoring forms take. Checkers infer a dict in a variable as `dict[str, ...]`, which no
#: TypedDict accepts, hence the Mapping. `Controls` stays so that editors complete a literal's keys.
PolicyLike = Policy | Controls | Mapping[str, object] | None


def trusted(controls: dict[str, Value]) -> Policy:
    """A Policy of values that have been checked already. Pickles name this function, so it must not move."""
    return _fill(object.__new__(Policy), controls)


def as_policy(given: object, place: Place) -> Policy:
    """The Policy for what an author passed at `place`: a Policy, a dict or None."""
    if isinstance(given, Policy):
        return given
    if given is None or isinstance(given, Mapping):
        return trusted(_validated(given or {}, place))
    raise PolicyError(
        f"{place}: a policy is a Policy or a dict of controls, not {brief(given)}. "
        "For example: Policy(emit=False)."
    )


def _fill(policy: Policy, controls: dict[str, Value]) -> Policy:
    expanded = table.expand(controls)
    object.__setattr__(policy, "_controls", controls)
    object.__setattr__(policy, "_expanded", expanded)
    object.__setattr__(policy, "_hash", hash(frozenset(table.non_empty(expanded).items())))
    return policy


def _validated(controls: Mapping[str, object], place: Place) -> dict[str, Value]:
    cleaned = {}
    for name, written in controls.items():
        if written is None and name in table.TYPES:
            continue
        try:
            cleaned[name] = table.clean(name, written)
        except ValueError as error:
            raise PolicyError(f"{place}: {error}") from None
    for message in table.warnings_about(cleaned):
        warn_at(place, message)
    return cleaned


#: What a policy was put on.
Level = Literal["task", "block", "group", "DAG", "class"]


@dataclass(frozen=True, slots=True)
class Layer:
    """A policy, with what it was put on and where."""

    policy: Policy
    level: Level
    #: For a layer that was read from the record, which holds no lines, this is the level's name.
    place: Place

    @property
    def expanded(self) -> Mapping[str, Value]:
        return self.policy._expanded

    def no_looser_than(self, otherwise: Mapping[str, Value]) -> Layer:
        """This layer without what would let more out than the values that hold without it."""
        strict = {}
        for name, asked in self.expanded.items():
            held = otherwise.get(name, otherwise["emit"])  # `emit` stands for the two specific ones
            if (value := table.TYPES[name].tightened(asked, held)) != held:
                strict[name] = value
        return replace(self, policy=trusted(strict))

    def __deepcopy__(self, memo: object) -> Layer:
        # Airflow deep-copies `default_args`, and inherited layers are told from own ones by identity.
        return self


#: An object's layers, the nearest first.
Layers = tuple[Layer, ...]

"""From the values of controls to the kinds of content that leave."""

from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import Literal, cast

from ol_authoring._core.values import EVERYTHING, Value
from ol_authoring._fields import paths
from ol_authoring._fields.event import kinds_below
from ol_authoring._fields.kinds import KINDS, Kinds

Values = Mapping[str, Value]
#: What becomes of one kind of content, and of each.
Fate = Literal["sent", "masked", "withheld"]
Sends = Mapping[str, Fate]

#: The kind that each switch withholds when it is off.
SWITCHES = {
    "include_source_code": "source",
    "include_sql": "sql",
    "include_error_details": "errors",
    "include_run_conf": "conf",
}
_NOTHING: Sends = MappingProxyType(dict.fromkeys(KINDS, "withheld"))


def sends_of(values: Values) -> Sends:
    """What becomes of each kind in the events of one task or DAG. In doubt, a kind is "sent"."""
    if not values["emit"]:
        return _NOTHING
    withheld = left_out(_items(values, "include_only")) | denied(values)
    fates: dict[str, Fate] = {}
    for kind in KINDS:
        if kind in withheld:
            fates[kind] = "withheld"
        elif masks_on(kind, values):
            fates[kind] = "masked"
        else:
            fates[kind] = "sent"
    return MappingProxyType(fates)


@lru_cache(256)
def left_out(allowed: tuple[str, ...]) -> Kinds:
    """The kinds that a value of `include_only` names neither whole nor by a path."""
    values = {"include_only": allowed}
    return unlisted(values).difference(*map(kinds_below, included_paths(values)))


def denied(values: Values) -> Kinds:
    """The kinds that nothing may send."""
    switched_off = {kind for control, kind in SWITCHES.items() if not values[control]}
    return frozenset(switched_off | set(_items(values, "exclude_fields")).intersection(KINDS))


def unlisted(values: Values) -> Kinds:
    """The kinds that `include_only` lacks. They leave only under one of its paths."""
    allowed = _items(values, "include_only")
    if EVERYTHING in allowed:
        return frozenset()
    return frozenset(KINDS).difference(allowed)


def included_paths(values: Values) -> set[paths.Path]:
    return paths.with_twins(_paths_in(values, "include_only"))


def excluded_paths(values: Values) -> set[paths.Path]:
    return paths.with_copies(_paths_in(values, "exclude_fields"))


def masks_on(kind: str, values: Values) -> tuple[str, ...]:
    """The masks that apply to a kind. `mask_patterns` counts as one."""
    if kind == "lineage":
        return ()
    masks = [mask for mask in _items(values, "mask") if mask != "sql_literals" or kind == "sql"]
    if values["mask_patterns"]:
        masks.append("mask_patterns")
    return tuple(masks)


def _paths_in(values: Values, control: str) -> list[paths.Path]:
    return [paths.parsed(item) for item in _items(values, control) if item not in (*KINDS, EVERYTHING)]


def _items(values: Values, control: str) -> tuple[str, ...]:
    return cast("tuple[str, ...]", values[control])

"""Words the change between two values of a control, and says of each part whether it lets more out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from ol_authoring._core.controls import TYPES
from ol_authoring._core.values import Exclusions, sorted_set
from ol_authoring._core.values.selections import AllowList, allows
from ol_authoring._core.values.shaping import Renames, RenameTable
from ol_authoring._core.values.spelling import spell


class Difference(NamedTuple):
    lets_more_out: bool
    text: str


def between(control: str, before: Any, after: Any) -> Iterator[Difference]:
    """The parts of the change between two unequal values."""
    value_type = TYPES[control]
    if isinstance(value_type, Exclusions):
        yield from _of_exclusions(before, after)
    elif isinstance(value_type, AllowList):
        yield from _of_allow_lists(before, after)
    elif isinstance(value_type, RenameTable):
        yield from _of_renames(before, after)
    else:
        yield Difference(value_type.withholds_more(before, after), f"{spell(before)} -> {spell(after)}")


def _of_exclusions(before: tuple[str, ...], after: tuple[str, ...]) -> Iterator[Difference]:
    if dropped := sorted_set(set(before) - set(after)):
        yield Difference(True, f"no longer has {spell(dropped)}")
    if added := sorted_set(set(after) - set(before)):
        yield Difference(False, f"now has {spell(added)}")


def _of_allow_lists(before: tuple[str, ...], after: tuple[str, ...]) -> Iterator[Difference]:
    gained = tuple(item for item in after if not allows(before, item))
    lost = tuple(item for item in before if not allows(after, item))
    if gained and lost:
        yield Difference(True, f"now has {spell(gained)}")
        yield Difference(False, f"no longer has {spell(lost)}")
    else:
        yield Difference(bool(gained), f"{spell(before)} -> {spell(after)}")


def _of_renames(before: Renames, after: Renames) -> Iterator[Difference]:
    kept = [pair for pair in before.items() if pair in after.items()]
    if dropped := Renames(pair for pair in before.items() if pair not in after.items()):
        yield Difference(True, f"no longer has {spell(dropped)}")
    if added := Renames(pair for pair in after.items() if pair not in before.items()):
        # Tried before an older rename, one with groups can send parts of a name that the older hid.
        goes_first = list(after.items())[: len(kept)] != kept
        has_groups = any("\\" in new for new in added.values())
        yield Difference(goes_first and has_groups, f"now has {spell(added)}")
    if kept != [pair for pair in after.items() if pair in before.items()]:
        yield Difference(True, f"now has the order {spell(after)}")

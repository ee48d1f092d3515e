"""The one pass over an event. Its steps withhold, rename, mask, and make the event fit."""

from __future__ import annotations

from typing import TypeVar

from ol_authoring._core.errors import brief
from ol_authoring._fields.paths import Path
from ol_authoring._redaction import size, tree
from ol_authoring._redaction.datasets.names import AssetNames, NewNames
from ol_authoring._redaction.datasets.renames import Renaming
from ol_authoring._redaction.masks import Masks
from ol_authoring._redaction.plan import RedactionPlan
from ol_authoring._redaction.withholding import Withholding

T = TypeVar("T")

_NAMED_IN_A_WARNING = 20


def redact(event: T, plan: RedactionPlan, asset_names: AssetNames = lambda uri: [uri]) -> T:
    """A copy of an event, of the client's classes or of plain JSON, as the plan lets it leave."""
    return Redaction(plan, asset_names).finish(event)


def upstream_jobs(event: object) -> list[str]:
    dependencies = tree.items_at(event, "run", "facets", "jobDependencies", "upstream")
    return [str(tree.get(entry, "job", "name")) for entry in dependencies]


class Redaction:
    """The redaction of one event. `finish` alone is enough, and `begin` can go before it."""

    def __init__(self, plan: RedactionPlan, asset_names: AssetNames) -> None:
        self._plan = plan
        self._asset_names = asset_names
        self._withholding = Withholding(plan, asset_names)
        #: What the log should say about the event. It quotes none of its content.
        self.warnings: list[str] = []

    def begin(self, event: T) -> T:
        """For an event that others will still add to, and whose withheld parts they need not walk."""
        plan = self._plan
        if plan.withheld or plan.excluded or plan.datasets or plan.facets:
            return self._withholding.begin(event)
        return event

    def finish(self, event: T) -> T:
        """Masks come after withholding, which would not know a value again that is partly masked."""
        plan = self._plan
        event = self._withholding.finish(event)
        if plan.renames:
            event = Renaming(NewNames(plan.renames, self._asset_names)).apply(event)
        if plan.masks or plan.patterns:
            event = self._masked(event)
        if plan.max_bytes:
            event = self._fitted(event, plan.max_bytes)
        return event

    def _masked(self, event: T) -> T:
        masks = Masks(self._plan.masks, self._plan.patterns)
        event = masks.apply(event)
        for pattern in sorted(masks.too_slow):
            self.warnings.append(
                f"the regex {brief(pattern)} of mask_patterns took too long on a text, which is withheld "
                "whole. Rewrite it without a repeat or overlapping choices inside a repeat."
            )
        return event

    def _fitted(self, event: T, limit: int) -> T:
        event, before, after, lost = size.fitted(event, limit, _without)
        if before <= limit:
            return event
        warning = f"the event has {before:,} bytes, and max_event_bytes is {limit:,}."
        if lost:
            warning += f" It is sent with {after:,}, without {_listed(lost)}."
        if after > limit:
            warning += " The rest is lineage, which is sent although it is too large."
        self.warnings.append(warning)
        return event


def _without(event: T, paths: list[Path]) -> T:
    return Withholding(RedactionPlan(excluded=frozenset(paths))).finish(event)


def _listed(paths: list[Path]) -> str:
    """The last to go are named too, as they are the ones that a catalog misses most."""
    gone = set(paths)
    outermost = [path for path in paths if not any(path[:end] in gone for end in range(1, len(path)))]
    names = [".".join(path) for path in outermost]
    half = _NAMED_IN_A_WARNING // 2
    if len(names) > _NAMED_IN_A_WARNING:
        names[half:-half] = [f"{len(names) - 2 * half} more fields"]
    return ", ".join(names)

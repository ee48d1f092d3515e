"""The plan: what the decisions take out of an event."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ol_authoring._core.caching import cached_property
from ol_authoring._core.controls import DAG_EVENTS
from ol_authoring._core.receipt import Receipt
from ol_authoring._core.values import Renames
from ol_authoring._decisions import sends
from ol_authoring._decisions.backends import NONE_HIDDEN, Hidden
from ol_authoring._decisions.decision import Decisions
from ol_authoring._fields.kinds import KINDS, Kinds
from ol_authoring._fields.paths import Path


@dataclass(frozen=True)
class Plan:
    """It holds nothing of a run, which is in `Facts`. It is plain data, to follow an event into a pool."""

    #: Kinds that nothing may send.
    denied: Kinds = frozenset()
    #: Kinds that `include_only` lacks. They leave only under one of its paths.
    unlisted: Kinds = frozenset()
    included: frozenset[Path] = frozenset()
    excluded: frozenset[Path] = frozenset()
    datasets: tuple[str, ...] = ()
    facets: frozenset[str] = frozenset()
    masks: frozenset[str] = frozenset()
    patterns: tuple[str, ...] = ()
    renames: Renames = field(default_factory=Renames)
    max_bytes: int | None = None
    hidden: Hidden = NONE_HIDDEN
    #: By job name, the plans of the tasks whose asset events started the run. None hides the job.
    upstream: Mapping[str, Plan | None] = field(default_factory=dict)

    @cached_property
    def withheld(self) -> Kinds:
        return self.denied | self.unlisted

    @property
    def masks_sql(self) -> bool:
        return "sql_literals" in self.masks

    def for_upstream(self, theirs: Plan) -> Plan:
        """What holds where a run's events repeat the asset events of a task under the plan `theirs`."""
        return replace(
            self,
            denied=self.denied | theirs.withheld,
            datasets=tuple(dict.fromkeys(self.datasets + theirs.datasets)),
            renames=Renames(theirs.renames | self.renames),
            masks=self.masks | theirs.masks,
            patterns=tuple(dict.fromkeys(self.patterns + theirs.patterns)),
            upstream={},
        )


NOTHING = Plan()
SILENT = Plan(denied=frozenset(KINDS) - {"lineage"})


def plan_for(decisions: Decisions, hidden: Hidden = NONE_HIDDEN) -> Plan:
    """The plan for some decisions, in a DAG that hides `hidden`. It equals NOTHING if all may leave."""
    facets = set(decisions.names("exclude_facets"))
    # A DAG's event names the instances of tasks that the DAG has lost, which may have been hidden.
    hides_lost_tasks = decisions.events == DAG_EVENTS and decisions.flag("hide_silenced_tasks")
    if not hidden.ids and not hides_lost_tasks:
        hidden = NONE_HIDDEN
    return Plan(
        denied=sends.denied(decisions.values),
        unlisted=sends.unlisted(decisions.values),
        included=frozenset(sends.included_paths(decisions.values)),
        excluded=frozenset(sends.excluded_paths(decisions.values)),
        datasets=decisions.names("exclude_datasets"),
        facets=frozenset(facets),
        masks=frozenset(decisions.names("mask")),
        patterns=decisions.names("mask_patterns"),
        renames=decisions.renames,
        max_bytes=decisions.max_bytes,
        hidden=hidden,
    )


def withheld_onwards(decisions: Decisions) -> Kinds:
    """The kinds that stay withheld in what a task hands on. A silent task withholds all that it can."""
    return plan_for(decisions).withheld if decisions.flag("emit") else SILENT.denied


def receipt_for(decisions: Decisions, fingerprint: str) -> Receipt:
    withheld = sorted(kind for kind, fate in sends.sends_of(decisions.values).items() if fate == "withheld")
    return Receipt(fingerprint, tuple(withheld), sends.masks_on("sql", decisions.values))  # all apply to SQL

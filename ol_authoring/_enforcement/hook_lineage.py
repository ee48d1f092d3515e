"""The datasets and queries that hooks report, and the rules with a `hook` that withhold them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ol_authoring._compat import assets, objects
from ol_authoring._compat.assets import Asset
from ol_authoring._core.patterns import compiled
from ol_authoring._decisions.decision import Decisions, HookFilter, hook_filters
from ol_authoring._enforcement import current_task, hand_offs
from ol_authoring._enforcement.permits import Permit
from ol_authoring._redaction import tree
from ol_authoring._redaction.datasets import Name, NewNames
from ol_authoring._redaction.plan import Plan

if TYPE_CHECKING:
    from airflow.models.taskinstance import TaskInstance

_collecting_for: tuple[object, ...] | None = None


def collect_for(ti: TaskInstance) -> None:
    """Forget what an earlier task reported, as under `airflow dags test`: it is not this task's to send."""
    global _collecting_for
    earlier = _collecting_for
    _collecting_for = (ti.dag_id, ti.run_id, ti.task_id, ti.map_index, ti.try_number)
    if earlier not in (None, _collecting_for):
        assets.clear_collector()


def database_types() -> tuple[str, ...]:
    """The connection types of the SQL hooks that the running task holds, or that have reported a query."""
    now = current_task.current()
    if now is None or now.task is None:
        return ()
    hooks = list(vars(now.task).values())
    hooks += assets.hooks_with_queries()
    classes = [type(hook) for hook in hooks if hasattr(type(hook), "get_openlineage_database_dialect")]
    return tuple(str(getattr(cls, "conn_type", "")) for cls in classes)


def is_excluded_or_merged_dataset(
    newest: tuple[Asset, object], collected: Collection[tuple[Asset, object]]
) -> bool:
    """Whether a hook's dataset is excluded, or is renamed to the name that another has been given."""
    try:
        now = current_task.current()
        if now is None:
            return False
        decisions = hand_offs.current_decisions(now)
        if matches_asset(decisions.names("exclude_datasets"), *newest):
            return True
        if withholds(hook_filters(decisions), *newest):
            return True
        names = NewNames(decisions.renames, assets.names_of_uri, (asset.uri for asset, _ in collected))
        new = names.of_uri(newest[0].uri)
        return new is not None and sum(names.of_uri(asset.uri) == new for asset, _ in collected) > 1
    except Exception:  # the task's event meets the same fault, reports it and is withheld
        return False


def withholds(filters: Sequence[HookFilter], asset: Asset, hook: object) -> bool:
    """Whether a rule for the hook withholds a dataset that it has reported."""
    own = [each for each in filters if each.covers(objects.full_name(type(hook)))]
    return any(each.drops_all for each in own) or matches_asset(_datasets_of(own), asset, hook)


def matches_asset(patterns: tuple[str, ...], asset: Asset, hook: object) -> bool:
    if not patterns:
        return False
    names = assets.names_of(asset, hook)
    return any(
        each.matches(name) for each in compiled(patterns) for name in (*names, *Name.parsed(names[-1]).forms)
    )


def drop_datasets(permit: Permit) -> None:
    """Take them out of the collector before the provider reads it. Another hook's report of one stays."""
    if permit.decisions and (filters := hook_filters(permit.decisions)):
        assets.discard_assets(lambda asset, hook: withholds(filters, asset, hook))


def plan_under(decisions: Decisions, plan: Plan, event: object, query_hooks: Sequence[str]) -> Plan | None:
    """The plan for one backend's copy of a task's event. None for the query of a hook that is withheld."""
    filters = hook_filters(decisions)
    if not filters:
        return plan
    if query_hooks:  # the provider numbers their jobs from 1
        hook = query_hooks[int(tree.text_at(event, "job", "name").rpartition(".")[2]) - 1]
        own = [each for each in filters if each.covers(hook)]
        if any(each.drops_all for each in own):
            return None
        return replace(plan, datasets=plan.datasets + _datasets_of(own))
    # Only the datasets that a backend's own rule withholds are still in the collector.
    withheld: set[str] = set()
    of_other_hooks: set[str] = set()
    for asset, reporter in assets.collected_assets():
        names = withheld if withholds(filters, asset, reporter) else of_other_hooks
        names.add(assets.names_of(asset, reporter)[-1])
    return replace(plan, datasets=(*plan.datasets, *map(re.escape, sorted(withheld - of_other_hooks))))


def _datasets_of(filters: Iterable[HookFilter]) -> tuple[str, ...]:
    return tuple(pattern for each in filters for pattern in each.datasets)

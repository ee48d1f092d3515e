"""The collector in which hooks report datasets and queries. A process has one, for all its tasks."""

from __future__ import annotations

import sys
from collections.abc import Collection
from functools import lru_cache
from typing import TYPE_CHECKING

from ol_authoring._compat import versions
from ol_authoring._compat.patching import Function, Seam
from ol_authoring._compat.versions import Release
from ol_authoring._core.concurrency import delaying_forks
from ol_authoring._core.patterns import compiled
from ol_authoring._enforcement import running

if TYPE_CHECKING:
    from airflow.models.taskinstance import TaskInstance

    from ol_authoring._compat.assets import Asset
    from ol_authoring._core.values.shaping import Renames

_STORES = ("_inputs", "_outputs", "_input_counts", "_output_counts", "_extra", "_extra_counts")
_collecting_for: tuple[object, ...] | None = None


def seams(release: Release) -> list[Seam]:
    module = release.modules.hook_lineage
    return [
        Seam(module, f"HookLineageCollector.add_input_{release.asset_word}", _skip_excluded_input),
        Seam(module, f"HookLineageCollector.add_output_{release.asset_word}", _skip_excluded_output),
    ]


def _skip_excluded_input(original: Function) -> Function:
    return _skip_excluded(original, "_inputs")


def _skip_excluded_output(original: Function) -> Function:
    return _skip_excluded(original, "_outputs")


def _skip_excluded(original: Function, store: str) -> Function:
    """The collector holds 100 datasets a side, and any dataset in it displaces the task's own outlets."""

    def add(self: object, *args: object, **kwargs: object) -> None:
        collected = getattr(self, store, {})
        size = len(collected)
        original(self, *args, **kwargs)
        if len(collected) > size:
            newest = next(reversed(collected))
            if _is_needless(collected[newest], collected.values()):
                del collected[newest]

    return add


def _is_needless(newest: tuple[Asset, object], collected: Collection[tuple[Asset, object]]) -> bool:
    """Whether a dataset is excluded, or is renamed to the name that another has been given."""
    try:
        with delaying_forks():
            from ol_authoring._compat import assets, config
            from ol_authoring._resolution import decide

        now = running.current()
        if now is None:
            return False
        decisions = decide.for_task(config.rulebook(), now.task, now.task.dag_id, now.task.task_id)
        patterns = compiled(decisions.names("exclude_datasets"))
        if patterns and any(
            pattern.matches(name) for name in assets.names_of(*newest) for pattern in patterns
        ):
            return True
        if not decisions.renames or not (new := _new_name(newest[0].uri, decisions.renames)):
            return False
        return sum(_new_name(asset.uri, decisions.renames) == new for asset, _ in collected) > 1
    except Exception:  # the task's event meets the same fault, reports it and is withheld
        return False


@lru_cache(1024)
@delaying_forks()
def _new_name(uri: str, renames: Renames) -> object:
    from ol_authoring._compat import assets
    from ol_authoring._redaction.datasets.names import NewNames

    return NewNames(renames, assets.names_of_uri).of_uri(uri)


def databases() -> tuple[str, ...]:
    """The connection types of the SQL hooks that the running task holds, or that have reported a query."""
    now = running.current()
    if now is None:
        return ()
    hooks = list(vars(now.task).values())
    if module := sys.modules.get(versions.modules().hook_lineage):
        extras = getattr(module.get_hook_lineage_collector(), "_extra", {})
        hooks += [context for _, _, context in extras.values()]
    classes = [type(hook) for hook in hooks if hasattr(type(hook), "get_openlineage_database_dialect")]
    return tuple(str(getattr(cls, "conn_type", "")) for cls in classes)


def collect_for(ti: TaskInstance) -> None:
    """Forget what an earlier task reported, as under `airflow dags test`: it is not this task's to send."""
    global _collecting_for
    earlier = _collecting_for
    _collecting_for = (ti.dag_id, ti.run_id, ti.task_id, ti.map_index, ti.try_number)
    module = sys.modules.get(versions.modules().hook_lineage)
    if module is None or earlier in (None, _collecting_for):
        return
    collector = module.get_hook_lineage_collector()
    for store in _STORES:
        getattr(collector, store, {}).clear()

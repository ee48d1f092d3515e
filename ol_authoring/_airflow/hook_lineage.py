"""The collector in which hooks report datasets and queries. A process has one, for all its tasks."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ol_authoring._airflow import assets, decide, settings, verdict, versions
from ol_authoring._core.redaction.datasets import compiled

if TYPE_CHECKING:
    from airflow.models.taskinstance import TaskInstance

Function = Callable[..., Any]
_STORES = ("_inputs", "_outputs", "_input_counts", "_output_counts", "_extra", "_extra_counts")
_collecting_for: tuple[object, ...] | None = None


def begin(ti: TaskInstance) -> None:
    """Forget what an earlier task reported, as under `airflow dags test`: it is not this task's to send."""
    global _collecting_for
    before, _collecting_for = _collecting_for, (ti.dag_id, ti.run_id, ti.task_id, ti.map_index, ti.try_number)
    if before not in (None, _collecting_for) and versions.modules().hook_lineage in sys.modules:
        collector = sys.modules[versions.modules().hook_lineage].get_hook_lineage_collector()
        for name in _STORES:
            getattr(collector, name, {}).clear()


def add_input(original: Function) -> Function:
    return _without_excluded(original, "_inputs")


def add_output(original: Function) -> Function:
    return _without_excluded(original, "_outputs")


def _without_excluded(original: Function, store: str) -> Function:
    # The collector holds 100 datasets a side, and any dataset in it displaces the task's declared outlets.
    def add(self: object, *args: Any, **kwargs: Any) -> None:
        collected = getattr(self, store, {})
        size = len(collected)
        original(self, *args, **kwargs)
        if len(collected) > size and _is_excluded(*collected[key := next(reversed(collected))]):
            del collected[key]

    return add


def _is_excluded(asset: object, context: object) -> bool:
    try:
        if (owner := verdict.running()) is None:
            return False
        outcome = decide.task(settings.rulebook(), owner.task, owner.task.dag_id, owner.task.task_id)
        patterns = compiled(outcome.names("exclude_datasets"))
        return bool(patterns) and any(p.matches(n) for n in assets.names_of(asset, context) for p in patterns)
    except Exception:  # the task's event meets the same fault, reports it and is withheld
        return False

"""The seams in the provider's `api`, with which a task's own code sends events."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ol_authoring._compat.patching import Function, Seam
from ol_authoring._compat.versions import PROVIDER, Release
from ol_authoring._enforcement import permits

if TYPE_CHECKING:
    from airflow.models.taskinstance import TaskInstance


def seams(release: Release) -> list[Seam]:
    return [
        Seam(f"{PROVIDER}.api.datasets", "emit_dataset_lineage", _on_lineage),
        Seam(f"{PROVIDER}.api.sql", "emit_query_lineage", _on_lineage),
        Seam(f"{PROVIDER}.api.core", "emit", _on_bare_event),
    ]


def _on_lineage(original: Function) -> Function:
    from airflow.providers.openlineage.api.core import is_openlineage_active
    from airflow.providers.openlineage.utils import utils

    from ol_authoring._enforcement import issuing

    def permit_for(ti: TaskInstance | None) -> permits.Permit:
        try:
            if not is_openlineage_active():
                return permits.UNDECIDED
            if ti is None:
                ti = utils.get_task_instance_from_context()
            run, _, task = utils.get_dag_run_dag_and_task_from_ti(ti)
            return issuing.for_task(task, ti.dag_id, ti.task_id, run)
        except Exception:  # no task is found, which the provider reports itself
            return permits.UNDECIDED

    def emit_lineage(*args: object, **kwargs: Any) -> object:
        return permits.enter(permit_for(kwargs.get("task_instance")), original, *args, **kwargs)

    return emit_lineage


def _on_bare_event(original: Function) -> Function:
    """Issue the permit that the gate would, so that the event is withheld if the gate is missing."""
    from airflow.providers.openlineage.api.core import is_openlineage_active

    from ol_authoring._enforcement import issuing

    def emit(*args: object, **kwargs: object) -> object:
        if not is_openlineage_active():
            return original(*args, **kwargs)
        return permits.enter(permits.in_force() or issuing.for_bare_event(), original, *args, **kwargs)

    return emit

"""`TriggerDagRunOperator` names its task as the parent in the conf of the run that it starts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ol_authoring._compat import objects
from ol_authoring._compat.patching import Function, Seam
from ol_authoring._compat.versions import Release
from ol_authoring._core.concurrency import delaying_forks
from ol_authoring._enforcement import audit

if TYPE_CHECKING:
    from airflow.models.taskinstance import TaskInstance

_SWITCH = "openlineage_inject_parent_info"


def seams(release: Release) -> list[Seam]:
    module = "airflow.providers.standard.utils.openlineage"
    function = "safe_inject_openlineage_properties_into_dagrun_conf"
    return [Seam(module, function, _omit_hidden_parent, optional=True)]


def keep_hidden_parent_out(ti: TaskInstance) -> None:
    """Turn off the operator's own switch as a hidden task starts, in case the seam is missing."""
    task = getattr(ti, "task", None)
    if getattr(task, _SWITCH, False) and not _may_be_named(ti):
        setattr(task, _SWITCH, False)


def _omit_hidden_parent(original: Function) -> Function:
    def inject(dr_conf: object, ti: TaskInstance, *args: object, **kwargs: object) -> object:
        if _may_be_named(ti):
            return original(dr_conf, ti, *args, **kwargs)
        return dr_conf

    return inject


def _may_be_named(ti: TaskInstance) -> bool:
    task = getattr(ti, "task", None)
    if not objects.is_task(task):
        return True
    try:
        with delaying_forks():
            from ol_authoring._compat import config
            from ol_authoring._resolution import decide

        return not decide.for_task(config.rulebook(), task, ti.dag_id, ti.task_id).hidden
    except Exception as error:
        audit.log.error("%s.%s: the run that it starts gets no parent: %s", ti.dag_id, ti.task_id, error)
        return False

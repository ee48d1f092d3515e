"""The seams that tie each event of the provider to the decision for its task or DAG."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ol_authoring._airflow import audit, decide, hook_lineage, objects, settings, stored, verdict
from ol_authoring._airflow.verdict import Occasion, Running

if TYPE_CHECKING:
    from airflow.models.dagrun import DagRun
    from airflow.models.taskinstance import TaskInstance

    from ol_authoring._airflow.objects import Task

Function = Callable[..., Any]


def task_event(original: Function) -> Function:
    starts = original.__name__.endswith("running")

    def on_task(
        self: object, task_instance: TaskInstance, dag: object, dagrun: Any, task: Task, *args: Any, **kw: Any
    ) -> None:
        try:
            hook_lineage.begin(task_instance)
        except Exception as error:
            audit.withheld(f"{task_instance.dag_id}.{task_instance.task_id}", error)
            return
        if starts:
            verdict.started = Running(task, dagrun)
        with verdict.during(Occasion(lambda: dagrun)):
            original(self, task_instance, dag, dagrun, task, *args, **kw)

    return on_task


def dag_event(original: Function) -> Function:
    def on_dag_run(self: object, dag_run: DagRun, msg: str) -> None:
        verdict.started = None
        with verdict.during(Occasion(lambda: dag_run)):
            original(self, dag_run, msg)

    return on_dag_run


def state_change(original: Function) -> Function:
    def on_change(self: object, ti: TaskInstance, dagrun: DagRun, *args: Any, **kwargs: Any) -> None:
        with verdict.during(Occasion(lambda: dagrun)) as now:
            if not getattr(ti, "task", None):  # the provider would emit without asking
                try:
                    task = stored.task_of(dagrun, ti.task_id)
                    _, now.verdict = verdict.on_task(task, ti.dag_id, ti.task_id, now.run)
                except Exception as error:
                    audit.withheld(f"{ti.dag_id}.{ti.task_id}", error)
                    return
                if not now.verdict.emit:
                    return
            original(self, ti, dagrun, *args, **kwargs)

    return on_change


def api_call(original: Function) -> Function:
    def emit_lineage(*args: Any, **kwargs: Any) -> Any:
        with verdict.during(Occasion(functools.partial(_run_of, kwargs.get("task_instance")))):
            return original(*args, **kwargs)

    return emit_lineage


def _run_of(task_instance: Any) -> Any:
    from airflow.providers.openlineage.utils.utils import get_dag_run_dag_and_task_from_ti

    if task_instance is None and (owner := verdict.running()):
        return owner.run
    return get_dag_run_dag_and_task_from_ti(task_instance)[0]


def carry(original: Function) -> Function:
    def hand_over(self: object, callable: Function, *args: Any, **kwargs: Any) -> Any:
        now = verdict.occasion.get()
        carried = functools.partial(verdict.call_under, now.verdict if now else None, callable)
        return original(self, carried, *args, **kwargs)

    return hand_over


def name_parent(original: Function) -> Function:
    def inject(dr_conf: object, ti: Any, *args: Any, **kwargs: Any) -> Any:
        task = getattr(ti, "task", None)
        try:
            if objects.is_task(task) and decide.task(settings.rulebook(), task, ti.dag_id, ti.task_id).hidden:
                return dr_conf
        except Exception as error:
            audit.withheld(f"{ti.dag_id}.{ti.task_id}", error)
            return dr_conf
        return original(dr_conf, ti, *args, **kwargs)

    return inject

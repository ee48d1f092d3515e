"""The task that this process is running, for events and datasets that name none."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, cast

from ol_authoring._compat import objects

if TYPE_CHECKING:
    from airflow.models.dagrun import DagRun

    from ol_authoring._compat.objects import Task


class Running(NamedTuple):
    task: Task
    run: DagRun


#: The task that this process last started. Its callbacks run outside any task context.
_last_started: Running | None = None


def task_started(task: Task, run: DagRun) -> None:
    global _last_started
    _last_started = Running(task, run)


def forget_task() -> None:
    global _last_started
    _last_started = None


def current() -> Running | None:
    if context := objects.running_context():
        return Running(context["task"], cast("DagRun", context.get("dag_run")))
    return _last_started

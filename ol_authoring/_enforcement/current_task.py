"""The task or the DAG's callback that this process is running, for events and datasets that name none.

Airflow has a current context only while a task renders and executes. The seams here cover the rest of
its life, such as its callbacks. The provider's listener cannot stand in for them: it hears nothing of a
task that fails to render, or of a sensor that was rescheduled, until the callbacks have run.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from ol_authoring._compat import objects
from ol_authoring._compat.objects import DAG, Task
from ol_authoring._compat.patching import Function, Seam, around
from ol_authoring._compat.versions import Release

if TYPE_CHECKING:
    from airflow.models.dagrun import DagRun
    from airflow.models.taskinstance import TaskInstance


class CurrentTask(NamedTuple):
    dag: DAG
    #: None in a callback of the DAG itself.
    task: Task | None
    run: DagRun

    @property
    def conf(self) -> dict[str, object]:
        """Airflow does not give every callback its run."""
        return getattr(self.run, "conf", None) or {}


#: Looks the task up when it is needed, as Airflow replaces the task object while it runs.
_find_task: Callable[[], CurrentTask] | None = None


def seams(release: Release) -> list[Seam]:
    if not release.has_task_runner:
        return [
            Seam("airflow.models.taskinstance", "TaskInstance._run_raw_task", around(_note_start)),
            Seam("airflow.models.taskinstance", "TaskInstance.handle_failure", around(_note_failure)),
            Seam("airflow.models.dag", "DAG.execute_callback", around(_note_callback)),
        ]
    return [
        Seam("airflow.sdk.execution_time.task_runner", "run", around(_note_start)),
        Seam("airflow.dag_processing.processor", "_execute_callbacks", around(_note_requests)),
        Seam(
            "airflow.models.dagrun", f"DagRun.{release.test_run_callbacks}", around(_note_test_run_callback)
        ),
    ]


def current() -> CurrentTask | None:
    if context := objects.running_context():
        return CurrentTask(context["dag"], context["task"], cast("DagRun", context.get("dag_run")))
    if _find_task is None:
        return None
    return _find_task()


def forget_task() -> None:
    global _find_task
    _find_task = None


def _note_start(original: Function, ti: TaskInstance, *args: object, **kwargs: object) -> object:
    """The task stays noted after the call: its last callbacks come later, and its threads may live on."""
    global _find_task
    _find_task = partial(_of_instance, ti)
    objects.note_shared_attributes(getattr(ti, "task", None))
    return original(ti, *args, **kwargs)


def _note_failure(original: Function, ti: TaskInstance, *args: object, **kwargs: object) -> object:
    """Airflow 2's DAG processor calls this for a task that was killed, and so runs its callbacks."""
    with _noted(partial(_of_instance, ti)):
        return original(ti, *args, **kwargs)


def _note_requests(
    original: Function, dagbag: object, callback_requests: Iterable[object], *args: object, **kwargs: object
) -> None:
    """The DAG processor runs the callbacks of a DAG, and those of a task that has ended without them."""
    for request in callback_requests:
        with _noted(partial(_of_request, dagbag, request)):
            original(dagbag, [request], *args, **kwargs)


def _note_callback(
    original: Function, cls: object, callbacks: object, context: Any, *args: object, **kwargs: object
) -> object:
    with _noted(lambda: CurrentTask(context["dag"], None, context["dag_run"])):
        return original(cls, callbacks, context, *args, **kwargs)


def _note_test_run_callback(
    original: Function, run: DagRun, dag: DAG, *args: object, **kwargs: object
) -> object:
    with _noted(lambda: CurrentTask(dag, None, run)):
        return original(run, dag, *args, **kwargs)


@contextmanager
def _noted(find_task: Callable[[], CurrentTask]) -> Iterator[None]:
    global _find_task
    earlier = _find_task
    _find_task = find_task
    try:
        yield
    finally:
        _find_task = earlier


def _of_instance(ti: TaskInstance) -> CurrentTask:
    from airflow.providers.openlineage.utils import utils

    run, dag, task = utils.get_dag_run_dag_and_task_from_ti(ti)
    return CurrentTask(dag, task, run)


def _of_request(dagbag: Any, request: Any) -> CurrentTask:
    run = cast("DagRun", getattr(getattr(request, "context_from_server", None), "dag_run", None))
    if not hasattr(request, "ti"):
        return CurrentTask(dagbag.dags[request.dag_id], None, run)
    dag = dagbag.dags[request.ti.dag_id]
    return CurrentTask(dag, dag.task_dict[request.ti.task_id], run)

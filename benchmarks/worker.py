"""Does what a worker does with one task, short of running it, so that its events can be repeated."""

import os
import uuid
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from typing import Any

from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter
from airflow.providers.openlineage.plugins.listener import get_openlineage_listener
from airflow.sdk import DAG, TaskInstanceState
from airflow.sdk.api.datamodels._generated import DagRun, TIRunContext
from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import RunEvent
from openlineage.client.serde import Serde
from openlineage.client.transport import Transport

_DAY = datetime(2026, 1, 2, tzinfo=timezone.utc)


class Keeping(Transport):
    """A transport that keeps what it is given."""

    kind = "keeping"

    def __init__(self) -> None:
        self.events: list[RunEvent] = []

    def emit(self, event: RunEvent) -> None:
        self.events.append(event)


def instance(dag: DAG, task_id: str, conf: dict[str, Any] | None = None) -> RuntimeTaskInstance:
    """The first try of a task in a scheduled run, with its templates rendered."""
    run = DagRun(
        dag_id=dag.dag_id,
        run_id=f"scheduled__{_DAY.isoformat()}",
        run_type="scheduled",
        state="running",
        conf=conf or {},
        logical_date=_DAY,
        run_after=_DAY,
        start_date=_DAY,
        end_date=None,
        data_interval_start=_DAY - timedelta(days=1),
        data_interval_end=_DAY,
        consumed_asset_events=[],
        partition_key=None,
    )
    ti = RuntimeTaskInstance.model_construct(
        id=uuid.uuid4(),
        dag_version_id=uuid.uuid4(),
        dag_id=dag.dag_id,
        run_id=run.run_id,
        task_id=task_id,
        try_number=1,
        max_tries=0,
        start_date=_DAY,
        state=TaskInstanceState.RUNNING,
        task=dag.get_task(task_id).prepare_for_execution(),
        _ti_context_from_server=TIRunContext(dag_run=run, max_tries=0),
    )
    ti.render_templates()
    return ti


def start(ti: RuntimeTaskInstance) -> None:
    get_openlineage_listener().on_task_instance_running(TaskInstanceState.QUEUED, ti)


def succeed(ti: RuntimeTaskInstance) -> None:
    get_openlineage_listener().on_task_instance_success(TaskInstanceState.RUNNING, ti)


def event_of(ti: RuntimeTaskInstance, error: str | None = None) -> RunEvent:
    """The COMPLETE event as the transport gets it, or with an error's message the FAIL event."""
    os.environ["AIRFLOW__OPENLINEAGE__EXECUTE_IN_THREAD"] = "True"  # a fork's event would be out of reach
    listener, transport = get_openlineage_listener(), Keeping()
    listener.adapter = OpenLineageAdapter(OpenLineageClient(transport=transport))
    if error is None:
        succeed(ti)
    else:
        try:
            raise RuntimeError(error)
        except RuntimeError as raised:
            listener.on_task_instance_failed(TaskInstanceState.RUNNING, ti, raised)
    (event,) = transport.events
    return event


def redactor(task: Any, run: Any, event: RunEvent) -> Callable[[], RunEvent]:
    """Our whole share of an event: the decision and the redaction, without the adapter and the client."""
    from ol_authoring._enforcement import issuer, transport

    keeping = Keeping()
    adapter = OpenLineageAdapter(OpenLineageClient(transport=keeping))

    def to_transport(sender: OpenLineageAdapter, event: RunEvent) -> None:
        sender.get_or_create_openlineage_client().transport.emit(event)

    def decide_and_redact() -> RunEvent:
        permit = issuer.for_task(task, task.dag_id, task.task_id, run)
        assert permit.emit
        transport.emit(to_transport, adapter, event, permit)
        return keeping.events.pop()

    return decide_and_redact


def run_of(ti: RuntimeTaskInstance) -> DagRun:
    return ti.get_template_context()["dag_run"]


def as_text(event: RunEvent) -> str:
    return Serde.to_json(event)

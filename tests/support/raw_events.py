"""Events that DAG code sends by itself, through the provider's `api.emit()`."""

from airflow.providers.openlineage import api
from openlineage.client.event_v2 import Job, Run, RunEvent, RunState
from openlineage.client.facet_v2 import sql_job
from openlineage.client.uuid import generate_new_uuid


def raw_event(name):
    job = Job("custom", name, facets={"sql": sql_job.SQLJobFacet(f"SELECT 'text of {name}'")})
    api.emit(
        RunEvent(
            eventType=RunState.OTHER,
            eventTime="2026-01-01T00:00:00Z",
            run=Run(str(generate_new_uuid())),
            job=job,
        )
    )


def from_callback(context):
    raw_event(f"callback_{context['ti'].task_id}")

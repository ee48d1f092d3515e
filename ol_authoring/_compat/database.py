"""Serialized DAGs from the database, for the UI and where Airflow hands the listener none."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from airflow import settings
from sqlalchemy import func, select, text
from sqlalchemy.orm import Session, object_session

from ol_authoring._compat.objects import DAG, Task
from ol_authoring._core.errors import PolicyError

if TYPE_CHECKING:
    from airflow.models.dagrun import DagRun
    from airflow.models.serialized_dag import SerializedDagModel

#: Marking a run changes many tasks of one DAG, and deserializing it for each would be slow.
_recent: dict[tuple[str, str], DAG] = {}
_RECENT_SIZE = 8
_ROWS_AT_ONCE = 50


class Version(NamedTuple):
    """One stored version of a DAG. Airflow rewrites it in place until a task has run under it."""

    row_id: object
    dag_hash: str


def latest(dag_id: str) -> DAG | None:
    """The DAG's latest version, if it has one."""
    with _session(None) as session:
        row = _newest(dag_id, session)
        return None if row is None else _deserialized(row)


def latest_versions() -> dict[str, Version]:
    """By id, that of each DAG which is still in its file. It needs Airflow 3, and reads no DAG itself."""
    from airflow.models.dag import DagModel
    from airflow.models.dag_version import DagVersion
    from airflow.models.serialized_dag import SerializedDagModel as Row

    newest = (
        select(DagVersion.dag_id, func.max(DagVersion.version_number).label("number"))
        .join(Row, Row.dag_version_id == DagVersion.id)
        .group_by(DagVersion.dag_id)
        .subquery()
    )
    query = (
        select(Row.dag_id, Row.id, Row.dag_hash)
        .join(DagVersion, Row.dag_version_id == DagVersion.id)
        .join(newest, (newest.c.dag_id == DagVersion.dag_id) & (newest.c.number == DagVersion.version_number))
        .join(DagModel, DagModel.dag_id == Row.dag_id)
        .where(~DagModel.is_stale)
    )
    with _session(None) as session:
        return {dag_id: Version(row_id, dag_hash) for dag_id, row_id, dag_hash in session.execute(query)}


def rows_of(versions: Sequence[Version]) -> Iterator[SerializedDagModel]:
    """A few at a time, as each holds a whole DAG."""
    from airflow.models.serialized_dag import SerializedDagModel as Row

    for start in range(0, len(versions), _ROWS_AT_ONCE):
        ids = [version.row_id for version in versions[start : start + _ROWS_AT_ONCE]]
        with _session(None) as session:
            yield from session.scalars(select(Row).where(Row.id.in_(ids))).all()


def dag_of(run: DagRun) -> DAG:
    """The DAG as the scheduler would see it for this run."""
    for dag in _versions(run):
        return dag
    raise PolicyError(f"DAG {run.dag_id!r} is not in the database, so its policy is unknown.")


def task_of(run: DagRun, task_id: str) -> Task:
    for dag in _versions(run):
        if task_id in dag.task_dict:
            return dag.task_dict[task_id]
    raise PolicyError(f"the task is not in the serialized DAG {run.dag_id!r}, so its policy is unknown.")


def tasks_named(job_name: str) -> Iterator[tuple[DAG, str]]:
    """Each stored DAG and task id that `dag_id.task_id` can stand for. Both ids may hold dots."""
    parts = job_name.split(".")
    with _session(None) as session:
        for cut in range(1, len(parts)):
            if row := _newest(".".join(parts[:cut]), session):
                yield _deserialized(row), ".".join(parts[cut:])


def confs_of(dag_id: str, run_ids: Collection[str]) -> list[dict[str, object]]:
    """The conf of each of those runs that the database still has."""
    from airflow.models.dagrun import DagRun  # no task's process needs it

    with _session(None) as session:
        query = select(DagRun).where(DagRun.dag_id == dag_id, DagRun.run_id.in_(run_ids))
        return [run.conf or {} for run in session.scalars(query).unique()]


def writers_by_alias(dag_id: str) -> list[str]:
    """On Airflow 2, the jobs that have written the assets which the aliases in a DAG's schedule stand for."""
    query = text(
        "SELECT DISTINCT e.source_dag_id, e.source_task_id FROM dag_schedule_dataset_alias_reference r "
        "JOIN dataset_alias_dataset a ON a.alias_id = r.alias_id "
        "LEFT JOIN dataset_event e ON e.dataset_id = a.dataset_id WHERE r.dag_id = :dag_id"
    )
    with _session(None) as session:
        return [f"{dag}.{task}" for dag, task in session.execute(query, {"dag_id": dag_id})]


def _versions(run: DagRun) -> list[DAG]:
    """The latest version first, unless the run is pinned to the one that it was created with."""
    with _session(run) as session:
        newest = _newest(run.dag_id, session)
        created = getattr(getattr(run, "created_dag_version", None), "serialized_dag", None)
        rows = [newest, created]
        if getattr(run, "bundle_version", None):
            rows.reverse()
        return [_deserialized(row) for row in rows if row is not None]


def _newest(dag_id: str, session: Session) -> SerializedDagModel | None:
    from airflow.models.serialized_dag import SerializedDagModel  # slow, and no task's process needs it

    return SerializedDagModel.get(dag_id, session=session)


@contextmanager
def _session(run: DagRun | None) -> Iterator[Session]:
    """The run's own session, left as it was. Airflow's shared one would be committed on exit."""
    if run is not None and (own := object_session(run)) is not None:
        with own.no_autoflush:
            yield own
    else:
        with Session(settings.engine) as separate:
            yield separate


def _deserialized(row: SerializedDagModel) -> DAG:
    key = row.dag_id, row.dag_hash
    dag = _recent.get(key)
    if dag is None:
        if len(_recent) >= _RECENT_SIZE:
            _recent.clear()
        dag = _recent[key] = row.dag
    return dag

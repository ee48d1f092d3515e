"""Cases for the page for all DAGs."""

from benchmarks.measuring import Numbers, cpu

_TASKS = 20


def store(dags: int) -> Numbers:
    """Each DAG has a policy, and so has one of its tasks."""
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.sdk import DAG

    from tests.support import stored

    def dag(number: int) -> DAG:
        policy = {"include_sql": number % 2 == 0, "exclude_datasets": [f"s3://team_{number % 50}/.*"]}
        default_args = {"owner": f"team_{number % 50}", "lineage_policy": policy}
        with DAG(f"big_{number}", tags=[f"domain_{number % 7}"], default_args=default_args) as made:
            for task in range(_TASKS):
                own = None if task else {"emit": False}
                BashOperator(task_id=f"task_{task}", bash_command="true", lineage_policy=own)
        return made

    for start in range(0, dags, 100):
        stored.store([dag(number) for number in range(start, start + 100)])
    return {}


def deserialize(dags: int) -> Numbers:
    from airflow.models.serialized_dag import SerializedDagModel
    from airflow.utils.session import create_session
    from sqlalchemy import select

    def read_all() -> None:
        with create_session() as session:
            rows = session.scalars(select(SerializedDagModel))
            assert sum(len(row.dag.task_dict) for row in rows) == dags * _TASKS

    SerializedDagModel.get("none")  # connects
    return {"time": cpu(read_all)}


def load(dags: int) -> Numbers:
    """The whole route, with the simple auth manager's check of each DAG, twice."""
    from airflow.api_fastapi.app import init_auth_manager
    from airflow.api_fastapi.auth.managers.simple.user import SimpleAuthManagerUser
    from airflow.models.serialized_dag import SerializedDagModel
    from fastapi import Request

    from ol_authoring._ui.app import all_dags

    request = Request({"type": "http", "root_path": "/lineage-policy"})

    def page() -> None:
        body = all_dags(request, SimpleAuthManagerUser(username="reader", role="viewer")).body
        assert f"<b>SQL</b> may be sent by <data>{dags // 2} of {dags} DAGs".encode() in body

    init_auth_manager()
    SerializedDagModel.get("none")
    return {"first": cpu(page), "later": cpu(page)}

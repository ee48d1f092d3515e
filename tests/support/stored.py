"""Stores DAGs in the database of Airflow 3.1 or later, as its DAG processor does."""

from airflow.dag_processing.bundles.manager import DagBundlesManager
from airflow.dag_processing.collection import update_dag_parsing_results_in_db
from airflow.serialization.serialized_objects import LazyDeserializedDAG
from airflow.utils.session import create_session


def store(dags):
    DagBundlesManager().sync_bundles_to_db()
    for dag in dags:
        dag.fileloc, dag.relative_fileloc = __file__, "dags.py"  # Airflow stores the file too
    with create_session() as session:
        update_dag_parsing_results_in_db(
            bundle_name="dags-folder",
            bundle_version=None,
            dags=[LazyDeserializedDAG.from_dag(dag) for dag in dags],
            import_errors={},
            parse_duration=0,
            warnings=set(),
            session=session,
        )

"""The marker DAG for Airflow to load, once for each of a few policies."""

from tests.dags import markers

globals().update(
    {name: markers.build(name, case.policy, full=True) for name, case in markers.FEW_CASES.items()}
)

"""A DAG that uses its team's shared policies and operator class."""

from airflow.sdk import dag, task
from team_policies import HOUSEKEEPING, PERSONAL_DATA, VaultBashOperator

from ol_authoring import Policy, lineage_policy


@lineage_policy(PERSONAL_DATA | Policy(exclude_facets=["ownership"]))
@dag(schedule=None, tags=["pii"])
def crm_export() -> None:
    fetch = VaultBashOperator(task_id="fetch", bash_command="echo fetching with token tk-90210")

    @task
    def export(region: str) -> str:
        return f"{region}.csv"

    @task(lineage_policy=HOUSEKEEPING)
    def sweep_temp_files() -> None:
        print("swept")

    fetch >> export.expand(region=["emea", "apac"]) >> sweep_temp_files()


crm_export_dag = crm_export()

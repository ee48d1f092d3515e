from airflow.providers.common.compat.sdk import Asset, dag  # on Airflow 3 alone: from airflow.sdk
from airflow.providers.standard.operators.bash import BashOperator

from ol_authoring import emission_policy, lineage_policy


@lineage_policy(include_only=["lineage"])
@dag(schedule=None, default_args={"owner": "payroll-team"})
def payroll() -> None:
    extract = BashOperator(
        task_id="extract",
        bash_command="echo reading the salary of {{ dag_run.conf.get('employee') }}",
        inlets=[Asset("file:///hr/salaries.csv")],
        outlets=[Asset("file:///hr/payslips.csv")],
    )

    with emission_policy(emit=False):
        decrypt = BashOperator(task_id="decrypt", bash_command="echo key k-7731")

    publish = BashOperator(
        task_id="publish",
        bash_command="echo done",
        lineage_policy={"include_only": ["lineage", "people", "source"]},
    )

    # The admin has locked this task to lineage alone, so the override is blocked.
    export = BashOperator(
        task_id="export",
        bash_command="API_TOKEN=tk-90210 echo exported",
        lineage_policy={"include_only": ["everything"]},
    )

    extract >> decrypt >> publish >> export


payroll_dag = payroll()

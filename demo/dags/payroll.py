from airflow.providers.common.compat.sdk import dag  # on Airflow 3 alone: from airflow.sdk
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.python import PythonOperator

from ol_authoring import emission_policy, lineage_policy


@lineage_policy(include_run_conf=False)
@dag(schedule=None)
def payroll() -> None:
    @lineage_policy(include_source_code=False)
    def read_salaries() -> None:
        print("reading salaries")

    extract = PythonOperator(task_id="extract", python_callable=read_salaries)

    with emission_policy(emit=False):
        decrypt = BashOperator(task_id="decrypt", bash_command="echo key k-7731")
        publish = BashOperator(task_id="publish", bash_command="echo done", lineage_policy={"emit": True})

    # The admin has locked this task's source off, so the override is blocked.
    export = BashOperator(
        task_id="export", bash_command="echo token tk-90210", lineage_policy={"include_source_code": True}
    )

    extract >> decrypt >> publish >> export


payroll_dag = payroll()

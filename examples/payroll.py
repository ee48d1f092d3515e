"""A personal-data pipeline: the catalog learns which tables it touches, and nothing about people."""

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import Asset, dag, task

from ol_authoring import emission_policy, lineage_policy

SALARIES = Asset("file:///hr/salaries.csv")
PAYSLIPS = Asset("file:///hr/payslips.csv")
SCRATCH = Asset("file:///scratch/draft.csv")


@lineage_policy(include_run_conf=False, include_error_details=False, exclude_datasets=[".*/scratch/.*"])
@dag(schedule=None, tags=["pii"], default_args={"owner": "hr"})
def payroll() -> None:
    @lineage_policy(hook_lineage=False)
    @task(inlets=[SALARIES], outlets=[PAYSLIPS, SCRATCH])
    def calculate() -> int:
        return round(52_000 * 1.07)

    with emission_policy(emit=False):
        decrypt = BashOperator(task_id="decrypt", bash_command="echo decrypting with key k-7731")

    notify = BashOperator(
        task_id="notify",
        bash_command="echo payslip ready for {{ dag_run.conf.get('employee', 'everyone') }}",
        lineage_policy={"exclude_facets": ["ownership"]},
    )

    decrypt >> calculate() >> notify


payroll_dag = payroll()

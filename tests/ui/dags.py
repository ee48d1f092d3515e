"""The DAGs that the browser looks at. Airflow parses only files that hold its name."""

from ol_authoring import emission_policy, lineage_policy
from tests.support.compat import DAG, TaskGroup, bash, task

with DAG("payroll", default_args={"lineage_policy": {"include_run_conf": False}}):

    @task
    def notify(team): ...

    @lineage_policy(include_sql=False, exclude_datasets=["postgres://hr/.*salaries"])
    @task
    def compute_salaries(): ...

    with TaskGroup("fetch") as fetch:
        bash("contracts")
        bash("timesheets")
    with emission_policy(emit=False):
        decrypt = bash("decrypt_accounts")
    export = bash("export_to_bank", lineage_policy={"include_source_code": True})
    fetch >> decrypt >> compute_salaries() >> export >> notify.expand(team=["finance", "hr"])

with DAG("weather"):
    bash("forecast")

with DAG("tables"):
    for number in range(120):
        bash(f"copy_{number:03}", lineage_policy={"exclude_datasets": [f".*/table_{number}"]})

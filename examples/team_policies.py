"""What a data platform team shares between its DAGs: two policies and an operator class."""

from airflow.providers.standard.operators.bash import BashOperator

from ol_authoring import Policy, lineage_policy

#: Keeps the lineage, and withholds the SQL, conf and errors that could hold a person's data.
PERSONAL_DATA = Policy(include_sql=False, include_run_conf=False, include_error_details=False)

#: For tasks that nobody who reads the catalog needs to know about.
HOUSEKEEPING = Policy(emit=False, hide_silenced_tasks=True)


@lineage_policy(include_source_code=False)
class VaultBashOperator(BashOperator):
    """Runs a command that may name a credential, so no instance sends its command."""

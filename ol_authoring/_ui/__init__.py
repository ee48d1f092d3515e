"""The "Lineage policy" tab of a DAG, and the page for all DAGs, in Airflow 3.1 and later."""

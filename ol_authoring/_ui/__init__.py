"""The "Lineage policy" tab on the DAG page of Airflow 3.1 and later."""

"""A DAG file that imports nothing of ours."""

from airflow_names import EmptyOperator
from team_operators import TeamOperator

EmptyOperator(task_id="a", lineage_policy={"emit": False})
EmptyOperator(task_id="b", lineage_policy={"emitt": False})  # wrong: plugin
TeamOperator(task_id="c", lineage_policy="quiet")  # wrong: plugin

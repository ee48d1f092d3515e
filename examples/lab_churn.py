"""Opt-in lineage, in place of `selective_enable`: a rule silences lab DAGs, and authors opt in."""

from airflow.sdk import dag, task

from ol_authoring import lineage_policy


@lineage_policy(emit_dag_events=True)
@dag(schedule=None)
def lab_churn() -> None:
    @task
    def explore() -> float:
        return 0.83

    @lineage_policy(emit=True)
    @task
    def publish_scores() -> None:
        print("published")

    explore() >> publish_scores()


lab_churn_dag = lab_churn()

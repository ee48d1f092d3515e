"""Controls, rules and decisions. Nothing in here imports Airflow."""

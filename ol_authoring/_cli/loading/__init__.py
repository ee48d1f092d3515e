"""Loads DAG files as Airflow's DAG processor does: each in its own process, and with no database."""

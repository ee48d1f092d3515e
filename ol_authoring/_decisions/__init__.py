"""From rules and layers to decisions, and the kinds that those let out. No Airflow."""

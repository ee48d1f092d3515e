"""From rules and layers to decisions, and the rows that explain them. No Airflow."""

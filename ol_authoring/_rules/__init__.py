"""The admin's rules: how they are read, checked and matched. No Airflow."""

"""The values that every other folder uses: controls, policies, errors and the record. No Airflow."""

"""The values that every other folder uses: controls, policies, targets and the record. No Airflow."""

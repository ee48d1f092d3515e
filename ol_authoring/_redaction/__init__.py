"""Takes out of an event what its policy withholds, and never changes the event itself. No Airflow."""

class AirflowPlugin:
    name: str | None

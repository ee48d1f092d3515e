"""These run in an environment of their own, which `make test-all` makes."""

import importlib.util
import os

if importlib.util.find_spec("cosmos") is None:
    collect_ignore_glob = ["test_*.py"]
else:
    os.environ.update(
        DO_NOT_TRACK="1",
        DBT_SEND_ANONYMOUS_USAGE_STATS="false",
        AIRFLOW__COSMOS__ENABLE_TELEMETRY="False",
        AIRFLOW__COSMOS__ENABLE_CACHE="False",
        AIRFLOW__DAG_FACTORY__ENABLE_TELEMETRY="False",
    )

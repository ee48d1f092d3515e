"""Gives the whole suite a throwaway Airflow home, before anything imports Airflow."""

import os
import shutil
import tempfile

_HOME = tempfile.mkdtemp(prefix="ol-authoring-tests-")
for _name in [name for name in os.environ if name.startswith(("AIRFLOW", "OPENLINEAGE"))]:
    del os.environ[_name]
os.environ.update(AIRFLOW_HOME=_HOME, AIRFLOW__CORE__LOAD_EXAMPLES="False")


def pytest_unconfigure():
    shutil.rmtree(_HOME, ignore_errors=True)

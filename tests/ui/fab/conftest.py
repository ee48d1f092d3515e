"""These run in an environment of their own, which `make test-all` makes."""

import importlib.util

from tests.support.compat import AIRFLOW

if AIRFLOW < (3, 1) or importlib.util.find_spec("flask_appbuilder") is None:
    collect_ignore_glob = ["test_*.py"]

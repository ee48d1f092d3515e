"""A plugin that lets the DAG runs of a test process share the routes of Airflow's execution API.

Building them takes most of a short run. Each fork still starts that API itself, on a database of its own.
"""

import functools
import gc

import pytest

from ol_authoring._compat import versions
from ol_authoring.testing import _runner


@pytest.fixture(scope="session", autouse=True)
def _quick_runs():
    original = _runner._preload

    @functools.cache
    def preload():
        original()
        if versions.release().has_task_runner:
            from airflow.sdk.execution_time import supervisor

            _runner._share_execution_api()
            supervisor.in_process_api_server().app._cadwyn_initialize()
        gc.freeze()  # or a collection in each fork would copy all of that memory

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_runner, "_preload", preload)
        yield

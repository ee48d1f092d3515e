import sys

import pytest

from ol_authoring.testing._runner import empty_database
from tests.support.home import Home

pytest.register_assert_rewrite("tests.support.markers", "tests.support.twins")


@pytest.fixture(scope="session")
def new_home(tmp_path_factory, pytestconfig):
    """Makes a throwaway Airflow home with a migrated database."""

    def make(**options):
        database = empty_database(pytestconfig.cache.mkdir("ol_authoring"))
        return Home(tmp_path_factory.mktemp("home"), database, **options)

    return make


@pytest.fixture
def configure(monkeypatch):
    """Sets Airflow options for this process, as `section__option=value`."""
    from ol_authoring._compat import config

    def set_options(**options):
        for name, value in options.items():
            monkeypatch.setenv(f"AIRFLOW__{name.upper()}", str(value))
        return config.rulebook(fresh=True)

    yield set_options
    monkeypatch.undo()
    config.rulebook(fresh=True)


@pytest.fixture
def usual_stack():
    """Python's own limit, as a user's process has it. Airflow and mypy raise it in the tests' process."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(1000)
    yield
    sys.setrecursionlimit(limit)

import warnings

import pytest

from ol_authoring import PolicyWarning, explain
from tests.support.compat import round_trip


@pytest.fixture(autouse=True)
def no_unexpected_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error", PolicyWarning)
        yield


@pytest.fixture
def silent():
    """Gives the ids of a DAG's silenced tasks, and "DAG" for itself. The scheduler's copy must agree."""

    def ids(dag):
        everything = {"DAG": dag, **dag.task_dict}
        return {name for name, obj in everything.items() if not explain(obj, rules=[])["emit"].value}

    def agreed(dag):
        assert ids(round_trip(dag)) == ids(dag)
        return ids(dag)

    return agreed

"""The overview follows Airflow's database, in one process that lasts."""

import json

import pytest

from tests.support.compat import AIRFLOW

pytestmark = [
    pytest.mark.every_version,
    pytest.mark.skipif(AIRFLOW < (3, 1), reason="Airflow shows a plugin's pages from 3.1 on"),
]

STEPS = """
import json
from airflow.models.dag import DagModel
from airflow.utils.session import create_session
from ol_authoring._compat import config
from ol_authoring._core import record
from ol_authoring._ui import views
from tests.support.compat import DAG, bash
from tests.support.stored import store

def dag(dag_id, policy=None):
    return bash("t", dag=DAG(dag_id, schedule=None), lineage_policy=policy).dag

def sql_of_each():
    found = views.overview_of(config.rulebook(), {"a", "b", "c"}, None, with_causes=False)
    return {it.target.dag_id: [it.answer and str(it.answer.senders["sql"]), it.fault] for it in found.rows}

store([dag("a"), dag("b"), dag("other")])
seen = [sql_of_each()]
store([dag("a", {"include_sql": False})])
record.encode = lambda _: "{"
store([dag("c", {"emit": False})])
with create_session() as session:
    session.get(DagModel, "b").is_stale = True
print(json.dumps([*seen, sql_of_each()]))
"""


def test_a_changed_dag_is_read_again_a_removed_one_goes_and_a_damaged_one_counts_as_sending(new_home):
    home = new_home(core__min_serialized_dag_update_interval=0)
    output = home.run("-c", STEPS).stdout
    before, after = json.loads(output.splitlines()[-1])
    assert before == {dag_id: ["may be sent by 1 of 1 task and the DAG itself", ""] for dag_id in "ab"}, (
        output
    )
    assert after == {
        "a": ["may be sent by the DAG itself", ""],
        "c": [None, "Its policy cannot be read, so every kind counts as sent."],
    }

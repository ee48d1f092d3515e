"""Events that do not come from the listener's own hooks, and what the provider alone would let through."""

import json

import pytest
from airflow.providers.common.compat.sdk import BaseHook
from airflow.providers.openlineage import api
from openlineage.client.event_v2 import Dataset

from tests.support.compat import DAG, BashOperator, PythonOperator, bash
from tests.support.raw_events import from_callback, raw_event


def use_the_api(ti):
    raw_event(f"raw_{ti.task_id}")
    api.emit_dataset_lineage(inputs=[Dataset("db", f"dataset_{ti.task_id}")], raise_on_error=True)
    api.emit_query_lineage(
        query_text=f"SELECT 'query of {ti.task_id}'", task_instance=ti, raise_on_error=True
    )


def query(ti):
    BaseHook.get_hook("warehouse").run(f"SELECT 'hook of {ti.task_id}'")


@pytest.fixture(scope="module")
def events(lineage_events, tmp_path_factory):
    with DAG("paths", schedule=None) as dag:
        for task_id, policy in {"on": {}, "off": {"emit": False}, "nosql": {"include_sql": False}}.items():
            PythonOperator(
                task_id=task_id,
                python_callable=use_the_api,
                on_success_callback=from_callback,
                lineage_policy=policy,
            )
        (
            PythonOperator(task_id="silent_sql", python_callable=query, lineage_policy={"emit": False})
            >> PythonOperator(
                task_id="unhooked_sql", python_callable=query, lineage_policy={"hook_lineage": False}
            )
            >> PythonOperator(task_id="next_sql", python_callable=query)
        )
        full = {"include_full_task_info": True}
        bash("with_source", bash_command="echo shown-command", lineage_policy=full)
        bash(
            "no_source",
            bash_command="echo secret-command",
            lineage_policy={**full, "include_source_code": False},
        )

        def rows():
            loose = {"include_full_task_info": True, "include_source_code": False}
            policies = [loose, {"emit": False}]
            return [{"bash_command": "echo late-command", "lineage_policy": policy} for policy in policies]

        BashOperator.partial(task_id="late").expand_kwargs(
            PythonOperator(task_id="rows", python_callable=rows, lineage_policy={"emit": False}).output
        )
    connection = {"conn_type": "sqlite", "host": str(tmp_path_factory.mktemp("db") / "warehouse.db")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIRFLOW_CONN_WAREHOUSE", json.dumps(connection))
        return lineage_events(dag)


@pytest.mark.parametrize("prefix", ["raw_", "callback_", "dataset_", "query of "])
def test_the_providers_api_obeys_the_calling_tasks_policy(events, prefix):
    assert events.find(f"{prefix}on")
    events.assert_absent(f"{prefix}off")


def test_events_sent_through_the_api_are_redacted(events):
    assert events.find("text of raw_on")
    assert events.find("raw_nosql") and events.find("callback_nosql") and events.find("nosql.manual_query")
    for text in ("text of raw_nosql", "text of callback_nosql", "query of nosql"):
        events.assert_absent(text)


def test_a_tasks_sql_does_not_go_out_under_the_next_tasks_name(events):
    assert events.for_task("next_sql").find("hook of next_sql")
    events.assert_absent("hook of silent_sql")
    events.assert_absent("hook of unhooked_sql")


def test_full_task_info_holds_no_source_when_source_is_off(events):
    assert any(place.endswith("airflow.task.bash_command") for place in events.find("shown-command"))
    assert events.for_task("no_source").types == ["START", "COMPLETE"]
    events.assert_absent("secret-command")


def test_a_policy_that_arrives_at_run_time_can_only_keep_more_in(events):
    assert events.for_task("late").types == ["START", "COMPLETE"]
    events.assert_absent("late-command")
    assert not events.for_task("late").find("do_xcom_push")
    assert events.for_task("with_source").find("do_xcom_push")


WITH_A_MOCK = """
from unittest.mock import MagicMock
from airflow.providers.openlineage.api import emit_dataset_lineage
from openlineage.client.event_v2 import Dataset

instance = MagicMock(dag_id="d", task_id="t")
emit_dataset_lineage(inputs=[Dataset("db", "orders")], task_instance=instance)
print("returned")
"""


def test_a_users_test_that_hands_the_provider_a_mock_task_returns(new_home):
    output = new_home().run("-c", WITH_A_MOCK, timeout=90).stdout
    assert "returned" in output and "ol_authoring" not in output

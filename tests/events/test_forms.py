"""Every form, run by `airflow dags test` with nothing set up but the installed package."""

import copy
import json
import re
import sqlite3
from collections import Counter
from contextlib import closing
from importlib.metadata import version

import pytest

from ol_authoring import emission_policy, explain, extend_global_openlineage_emission_policy, lineage_policy
from tests.support.compat import DAG, BashOperator, bash, task
from tests.support.home import ROOT

RULES = [
    {"scope": {"dag_id": "forms", "task_id": "o.*_rule"}, "match_mode": "regex", "controls": {"emit": False}},
    {"scope": {"dag_id": "forms", "task_id": "off_locked"}, "controls": {"emit": False}, "locked": True},
]
# What the provider alone would obey.
CONF = {"_openlineage_emission_policy": {"emit": True, "include_source_code": True}}


@pytest.fixture(scope="module")
def run(new_home):
    home = new_home(openlineage__emission_policy=RULES)
    home.add_dags(ROOT / "tests/dags/forms.py")
    log = home.airflow("dags", "test", "forms", "--conf", json.dumps(CONF)).stdout
    with closing(sqlite3.connect(home.path / "airflow.db")) as database:
        states = set(database.execute("SELECT task_id, state FROM task_instance"))
    return home.events(), log, states


@pytest.fixture(scope="module")
def tasks():
    from tests.dags.forms import forms_dag

    return forms_dag.task_dict


def test_exactly_the_allowed_tasks_emit_whatever_the_conf_says(run, tasks):
    expected = {f"forms.{task_id}": 2 for task_id in tasks if task_id.rpartition(".")[2].startswith("on_")}
    expected["forms.on_mapped"] = 4
    if not version("apache-airflow-providers-openlineage").startswith("2.19."):  # it loses the DAG's event
        expected["forms"] = 1
    assert Counter(event["job"]["name"] for event in run[0]) == expected


def test_every_task_ran_to_success(run, tasks):
    assert run[2] == {(task_id, "success") for task_id in tasks}


def test_only_the_task_that_overrides_its_dag_sends_source(run):
    assert {e["job"]["name"] for e in run[0] if "sourceCode" in e["job"]["facets"]} == {
        "forms.on_with_source"
    }


def test_a_mapped_task_with_a_policy_keeps_its_other_defaults(run):
    mapped = [event for event in run[0] if event["job"]["name"] == "forms.on_mapped"]
    assert {event["run"]["facets"]["airflow"]["task"]["retries"] for event in mapped} == {3}


def test_explain_agrees_with_the_events(run, tasks):
    explained = {f"forms.{name}" for name, each in tasks.items() if explain(each, rules=RULES)["emit"].value}
    assert explained == {event["job"]["name"] for event in run[0]} - {"forms"}


def test_the_log_says_why(run):
    log = run[1]
    assert "forms.off_rule: emit=false (rule 1: " in log
    assert "forms.py:" in next(line for line in log.splitlines() if "forms.off_block: emit=false" in line)
    assert re.search("has no effect: .* locks it to false", log)


@pytest.mark.parametrize("policy", [{"include_only": ["lineage"]}, {"exclude_fields": ["people"]}], ids=str)
def test_kinds_are_withheld_in_every_form(lineage_events, policy):
    @lineage_policy(**policy)
    class Covered(BashOperator): ...

    @task
    def work(x=0): ...

    with DAG("kinds", schedule=None, default_args={"owner": "ann-7731"}) as dag:
        bash("twin")
        bash("keyword", lineage_policy=policy)
        Covered(task_id="by_class", bash_command="true")
        lineage_policy(**policy)(work).override(task_id="decorator").expand(x=[1])
        extend_global_openlineage_emission_policy(bash("extend"), **policy)
        with emission_policy(**policy):
            bash("block")
        bash("locked", lineage_policy={"include_only": ["everything"], "exclude_fields": []})
    lock = {"scope": {"dag_id": "kinds", "task_id": "locked"}, "controls": policy, "locked": True}
    events = lineage_events(dag, rules=[lock])

    assert {tuple(events.for_task(task_id).types) for task_id in dag.task_dict} == {("START", "COMPLETE")}
    assert [task_id for task_id in dag.task_dict if events.for_task(task_id).find("ann-7731")] == ["twin"]


def test_a_policy_that_was_filtered_wrapped_or_copied_holds_in_real_events(lineage_events):
    class Filtering(BashOperator):
        def __init__(self, task_id, **ignored):
            super().__init__(task_id=task_id, bash_command="true")

    def timed(function):
        return lambda **arguments: function(arguments.get("x"))

    with DAG("kept", schedule=None) as dag:
        for name, policy in [("on", None), ("off", {"emit": False})]:
            function = lineage_policy(policy)(lambda x=0: x)
            Filtering(task_id=f"{name}_filtered", lineage_policy=policy)
            task(timed(function), task_id=f"{name}_inner")()
            task(function, task_id=f"{name}_outer")().operator.python_callable = timed(str)
            task(lambda x: x, task_id=f"{name}_copied", lineage_policy=policy).expand(x=[1])
            dag.task_dict[f"{name}_copied"] = copy.copy(dag.get_task(f"{name}_copied"))
    events = lineage_events(dag)
    emitting = {task_id for task_id in dag.task_dict if events.for_task(task_id)}
    assert emitting == {"on_filtered", "on_inner", "on_outer", "on_copied"}

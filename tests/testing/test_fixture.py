import pytest
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator

from ol_authoring import PolicyWarning
from ol_authoring.testing._events import Events
from tests.support.compat import AIRFLOW, DAG, bash, dag


def one_task(command):
    return bash("work", bash_command=command, dag=DAG("d", schedule=None), lineage_policy={"emit": False}).dag


def test_a_run_that_fails_does_not_pass_as_no_events(lineage_events):
    with pytest.raises(pytest.fail.Exception, match=r"failed, in: work\..*expect_failure=True"):
        lineage_events(one_task("exit 1"))


@pytest.mark.once
def test_a_run_that_should_fail_must_fail(lineage_events):
    with pytest.raises(pytest.fail.Exception, match="succeeded, but"):
        lineage_events(one_task("true"), expect_failure=True)


def test_invalid_rules_do_not_pass_as_no_events(lineage_events):
    with pytest.raises(pytest.fail.Exception, match="Did you mean 'emit'"):
        lineage_events(one_task("true"), rules=[{"scope": {}, "controls": {"emitt": False}}])


@pytest.mark.once
def test_a_rule_may_hold_a_set_and_the_events_say_which_kinds_they_hold(lineage_events):
    rules = [{"scope": {}, "controls": {"include_only": {"people"}}}]
    events = lineage_events(one_task("true"), rules=rules)
    assert (events.kinds, events.for_task("work").kinds) == ({"lineage", "people"}, set())


@pytest.mark.every_version
def test_a_dag_that_triggers_another_runs_without_that_one(lineage_events):
    with DAG("d", schedule=None) as built:
        for name, arguments in {"fires": {}, "waits": {"wait_for_completion": True}}.items():
            start = TriggerDagRunOperator(task_id=name, trigger_dag_id="{{ 'other' }}", **arguments)
        (
            bash("next", bash_command="test -n '{{ ti.xcom_pull('waits', key='trigger_run_id') or '' }}'")
            << start
        )
        if AIRFLOW < (3, 0):
            from airflow.operators.trigger_dagrun import TriggerDagRunOperator as AirflowsOwn

            AirflowsOwn(task_id="own", trigger_dag_id="other")
    events = lineage_events(built)
    assert all(events.for_task(task_id).types == ["START", "COMPLETE"] for task_id in built.task_dict)


def test_a_dag_function_is_no_dag(lineage_events):
    with pytest.raises(pytest.fail.Exception, match="call it first"):
        lineage_events(dag(schedule=None)(lambda: None))


def event(job, parent=None, **facets):
    facets = {**facets, "parent": {"job": {"name": parent}}} if parent else facets
    return {"eventType": "START", "job": {"name": job}, "run": {"facets": facets}}


EVENTS = Events(
    [
        event("d"),
        event("d.a", "d", x={"rows": ["a secret"]}),
        event("d.a.query.1", "d.a"),
        event("d.a.b", "d"),
    ],
    "d",
    ["a", "a.b"],
)


def test_events_are_picked_by_task_with_its_queries_or_by_dag():
    assert [each["job"]["name"] for each in EVENTS.for_task("a")] == ["d.a", "d.a.query.1"]
    assert EVENTS.for_dag() == EVENTS[:1]
    with pytest.raises(LookupError, match=r"Did you mean 'a\.b'"):
        EVENTS.for_task("a.c")


def test_a_text_that_was_sent_is_shown_with_its_event_and_path():
    EVENTS.assert_absent("another secret")
    with pytest.raises(
        AssertionError, match=r'(?s)START d\.a: event\.run\.facets\.x\.rows\[0\].*"name": "d\.a"'
    ):
        EVENTS.assert_absent("secret")
    assert EVENTS.find("rows") == ["START d.a: event.run.facets.x.rows"]


@pytest.mark.once
def test_a_backend_that_nothing_names_gets_a_warning_with_the_known_names(lineage_events):
    rules = [{"scope": {"backend": "vendor"}, "controls": {"emit": False}}]
    dag = bash("t", dag=DAG("misspelt_backend", schedule=None)).dag
    with pytest.warns(PolicyWarning, match="The known names are: vendor"):
        assert lineage_events(dag, rules=rules, backend="vendr").for_task("t")

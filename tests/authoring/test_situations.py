"""Situations that DAG authors meet, each standing for its kind."""

import copy

import pytest

from ol_authoring import Policy, emission_policy, explain, lineage_policy
from ol_authoring import extend_global_openlineage_emission_policy as extend
from tests.support.compat import DAG, BashOperator, TaskGroup, bash, round_trip, task, task_group

pytestmark = pytest.mark.every_version
OFF, ON = Policy(emit=False), Policy(emit=True)


def test_a_dags_policy_reaches_every_task_whenever_it_is_set(silent):
    with extend(DAG("early", schedule=None), OFF) as early:
        bash("a"), bash("own", lineage_policy=ON)
    with DAG("late", schedule=None) as late:
        bash("a"), bash("own", lineage_policy=ON)
    extend(late, OFF)
    assert silent(early) == silent(late) == {"DAG", "a"}


def test_one_task_of_a_third_party_group_can_opt_out_of_the_block(silent):
    class Vendor(TaskGroup):
        def __init__(self, last_args):
            super().__init__(group_id="vendor")
            for number in range(30):
                bash(f"t{number}", task_group=self, **(last_args if number == 29 else {}))

    with DAG("d", schedule=None) as dag, emission_policy(OFF):
        Vendor({"lineage_policy": {"emit": True}})
    assert set(dag.task_dict) - silent(dag) == {"vendor.t29"}


def test_wrapping_a_shared_task_function_leaves_its_other_dags_alone(silent):
    @task
    def shared(): ...

    with DAG("wrapped", schedule=None) as wrapped:
        lineage_policy(OFF)(shared)()
    with DAG("other", schedule=None) as other:
        shared()
    assert (silent(wrapped), silent(other)) == ({"shared"}, set())


def test_no_policy_passes_through_shared_dicts_and_they_stay_unchanged(silent):
    defaults, params = {"retries": 1, "lineage_policy": {"hook_lineage": False}}, {"day": 1}
    before = copy.deepcopy((defaults, params))
    first, second = (DAG(name, schedule=None, default_args=defaults) for name in ("first", "second"))
    tasks = [bash(name, dag=dag, params=params) for dag in (first, second) for name in "ab"]
    extend(first, emit_dag_events=False)
    extend(tasks[0], OFF)
    assert (silent(first), silent(second)) == ({"DAG", "a"}, set())
    assert not any(explain(each, rules=[])["hook_lineage"].value for each in tasks)
    assert (defaults, params) == before
    assert [set(each.params) for each in tasks] == [{"day"}] * 4


def test_a_mapped_tasks_own_policy_beats_the_dags_default_and_keeps_the_others(silent):
    @task
    def work(x): ...

    with DAG("d", schedule=None, default_args={"lineage_policy": OFF, "retries": 4}) as dag:
        BashOperator.partial(task_id="classic", lineage_policy=ON).expand(bash_command=["a"])
        work.override(task_id="flow").partial(lineage_policy=ON).expand(x=[1])
        BashOperator.partial(task_id="inherits").expand(bash_command=["a"])
        work.override(task_id="inherits_too").expand(x=[1])
    assert silent(dag) == {"DAG", "inherits", "inherits_too"}
    assert {each.retries for each in round_trip(dag).tasks} == {4}
    assert not any("lineage_policy" in each.partial_kwargs for each in dag.tasks)


def test_a_silenced_task_group_is_silent_whatever_it_returns(silent):
    @lineage_policy(OFF)
    @task_group
    def group():
        return bash("a") >> bash("b").output

    with DAG("d", schedule=None) as dag:
        group() >> bash("after")
    assert silent(dag) == {"group.a", "group.b"}

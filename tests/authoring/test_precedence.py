import copy
import random
import warnings

import pytest
from airflow.providers.openlineage.api.emission_policy import (
    extend_global_openlineage_emission_policy as providers_extend,
)

from ol_authoring import Policy, PolicyWarning, emission_policy, explain, lineage_policy
from ol_authoring import extend_global_openlineage_emission_policy as extend
from tests.support.compat import (
    DAG,
    BashOperator,
    PythonOperator,
    TaskGroup,
    bash,
    dag,
    round_trip,
    task,
    task_group,
)

pytestmark = pytest.mark.every_version
OFF, ON = Policy(emit=False), Policy(emit=True)

#: The nearest first.
LAYERS = """later_extend extend keyword decorator own_defaults provider inner_block inner_group function
    outer_group outer_block dag_extend dag_decorator dag_defaults around_dag subclass base""".split()  # noqa: SIM905


def build(values, mapped):
    """One task under every kind of layer, each of which sets `hook_lineage` if it has a value."""
    at = {name: Policy(hook_lineage=values.get(name)) for name in LAYERS}

    @lineage_policy(at["base"])
    class Base(PythonOperator): ...

    @lineage_policy(at["subclass"])
    class Sub(Base): ...

    @lineage_policy(at["function"])
    def create():
        with (
            TaskGroup("inner", default_args={"lineage_policy": at["inner_group"]}),
            emission_policy(at["inner_block"]),
        ):
            arguments = {
                "task_id": "t",
                "python_callable": lineage_policy(at["decorator"])(lambda: None),
                "lineage_policy": at["keyword"],
                "default_args": {"lineage_policy": at["own_defaults"]},
            }
            return Sub.partial(**arguments).expand(op_args=[[]]) if mapped else Sub(**arguments)

    @lineage_policy(at["dag_decorator"])
    @dag(schedule=None, default_args={"lineage_policy": at["dag_defaults"]})
    def d():
        with emission_policy(at["outer_block"]), TaskGroup("outer") as outer:
            made = create()
        extend(outer, at["outer_group"])
        extend(extend(made, at["extend"]), at["later_extend"])
        if "provider" in values:
            providers_extend(made, hook_lineage=values["provider"])

    with emission_policy(at["around_dag"]):
        return extend(d(), at["dag_extend"])


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("nearest", LAYERS)
def test_each_layer_beats_all_that_are_farther(nearest, mapped):
    values = {name: name != nearest for name in LAYERS[LAYERS.index(nearest) :]}
    live = build(values, mapped)
    for version in (live, round_trip(live)):
        assert explain(version.tasks[0], rules=[])["hook_lineage"].value is False


def test_a_tasks_emit_beats_its_dags_specific_control(silent):
    with DAG("d", schedule=None, default_args={"lineage_policy": {"emit_task_events": True}}) as built:
        bash("off", lineage_policy=OFF), bash("on", lineage_policy={"emit": False, "emit_task_events": True})
    assert silent(built) == {"off"}


def test_a_group_ranks_where_it_is_entered(silent):
    with DAG("d", schedule=None) as built:
        group = TaskGroup("g", default_args={"lineage_policy": ON})
        with emission_policy(OFF):
            with group:
                bash("inside")
            bash("joined", task_group=group)
    assert silent(built) == {"g.joined"}


def test_a_block_covers_what_later_joins_its_dags_and_groups(silent):
    with emission_policy(OFF):
        covered = DAG("covered", schedule=None)
    covered.add_task(bash("later"))
    with DAG("d", schedule=None) as built:
        with emission_policy(OFF):
            group, homeless = TaskGroup("g"), bash("homeless", dag=None)
        bash("later", task_group=TaskGroup("sub", parent_group=group)), bash("outside")
    assert silent(covered) == {"DAG", "later"}
    assert silent(built) == {"g.sub.later", homeless.task_id}


@pytest.mark.parametrize("above", [True, False])
def test_a_decorator_above_or_below_is_the_dags_or_groups_own(silent, above):
    def decorate(airflows, function):
        ours = lineage_policy(OFF)
        return ours(airflows(function)) if above else airflows(ours(function))

    def group():
        bash("inner")

    def whole():
        bash("a")

    assert silent(decorate(dag(schedule=None), whole)()) == {"DAG", "a"}
    assert silent(extend(decorate(dag(schedule=None), whole)(), ON)) == set()
    with DAG("d", schedule=None) as built:
        bash("later", task_group=decorate(task_group, group)())
        extend(decorate(task_group(group_id="extended"), group)(), ON)
    assert silent(built) == {"group.inner", "group.later"}


def test_taskflow_layers_its_keywords_and_keeps_its_own_default_args(silent):
    @task(lineage_policy={"hook_lineage": False}, default_args={"lineage_policy": OFF})
    def work(x=0): ...

    with DAG("d", schedule=None) as built:
        work(), work.override(task_id="mapped").expand(x=[1])
        overridden = work.override(task_id="overridden", lineage_policy=ON)()
    assert silent(built) == {"work", "mapped"}
    assert explain(overridden, rules=[])["hook_lineage"].value is False


def test_extend_reaches_every_task_behind_an_xcom_arg_or_in_a_list(silent):
    with DAG("d", schedule=None) as built:
        a, b, c, d, e, _ = map(bash, "abcdef")
        zipped, listed = a.output.zip(b.output.map(str)), [c, (d.output["key"], e)]
        assert extend(zipped, OFF) is zipped
        assert extend(listed, OFF) is listed
    assert silent(built) == set("abcde")


def test_a_policy_put_into_a_groups_default_args_later_warns_once_and_is_left_as_it_was():
    policy = {"emit": False, "exclude_facets": ["ownershp"]}
    with DAG("d", schedule=None) as built, TaskGroup("g") as group:
        bash("a"), bash("b")
    group.default_args["lineage_policy"] = policy
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", PolicyWarning)
        assert [explain(each, rules=[])["emit"].value for each in built.tasks] == [False, False]
    assert [warning.category for warning in caught].count(PolicyWarning) == 1
    assert group.default_args["lineage_policy"] is policy


def test_a_policy_put_into_default_args_later_is_the_dags(silent):
    with DAG("d", schedule=None) as built:
        bash("before")
        built.default_args["lineage_policy"] = {"emit": False}
        with emission_policy(ON):
            bash("after")
    assert silent(built) == {"DAG", "before"}


def test_copies_of_a_dag_keep_its_policy():
    with DAG("d", schedule=None) as built:
        with TaskGroup("g") as group:
            PythonOperator(task_id="a", python_callable=lineage_policy(hook_lineage=False)(lambda: None))
        extend(group, OFF)
    for twin in (copy.deepcopy(built), built.partial_subset(["g.a"])):
        decisions = explain(twin.get_task("g.a"), rules=[])
        assert (decisions["emit"].value, decisions["hook_lineage"].value) == (False, False)


@pytest.mark.parametrize("seed", range(25))
def test_the_order_of_calls_on_different_objects_never_matters(seed):
    rng = random.Random(seed)
    names = ["emit", "emit_task_events", "hook_lineage", "include_sql"]
    calls = [(i, {name: rng.random() < 0.5 for name in rng.sample(names, 2)}) for i in range(6)]

    def decisions(order):
        with DAG("d", schedule=None) as built, TaskGroup("outer") as outer:
            targets = [built, outer, TaskGroup("inner"), bash("a")]
            targets.append(bash("b", task_group=targets[2]))
            targets.append(
                BashOperator.partial(task_id="c", task_group=targets[2]).expand(bash_command=["x"])
            )
            late = rng.randrange(6)
            for step, (index, controls) in enumerate(order):
                if step == late:
                    bash("late", task_group=targets[2])
                extend(targets[index], controls)
        return {name: dict(explain(each, rules=[])) for name, each in built.task_dict.items()}

    assert decisions(calls) == decisions(rng.sample(calls, len(calls)))

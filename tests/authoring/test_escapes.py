"""However Airflow builds a task, a group or a DAG, no task inside lacks the policy, in any of its forms.

The last tests fail when a release of Airflow offers a way to build that is not tried here.
"""

import functools
import importlib
import sys
from contextlib import nullcontext
from importlib import metadata

import pytest

from ol_authoring import emission_policy, explain, lineage_policy
from ol_authoring import extend_global_openlineage_emission_policy as extend
from ol_authoring._compat import versions
from tests.support.compat import (
    AIRFLOW,
    DAG,
    Asset,
    BashOperator,
    TaskGroup,
    bash,
    dag,
    round_trip,
    task,
    task_group,
)

pytestmark = pytest.mark.every_version
POLICY = {"include_only": ["lineage"]}
decorators = importlib.import_module(versions.modules().decorators)


def covered(built):
    """The ids of the tasks that have the policy. The scheduler's copy of the DAG must agree."""

    def ids(copy_of_dag):
        tasks = copy_of_dag.task_dict.items()
        return {name for name, each in tasks if explain(each, rules=[]).sends["conf"] == "withheld"}

    live = ids(built)
    assert ids(round_trip(built)) == live
    return live


def assert_covers_all_but(built, *outside):
    inside = set(built.task_dict) - set(outside)
    assert inside
    with_policy = covered(built)
    assert not (escaped := inside - with_policy), f"these tasks lack the policy: {sorted(escaped)}"
    assert with_policy == inside


def available(ways):
    """Each way comes with the first Airflow that has it."""
    return {name: way for name, (since, way) in ways.items() if since <= AIRFLOW}


def foreign(function):
    """Someone else's decorator."""
    return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


def work(x=0): ...


def until(): ...


# Tasks

#: What each flavour of `@task` needs besides its function.
FLAVOURS = {
    **{name: {} for name in ("python", "bash", "branch", "sensor", "short_circuit", "stub")},
    **{name: {} for name in ("virtualenv", "branch_virtualenv")},
    **{name: {"python": sys.executable} for name in ("external_python", "branch_external_python")},
    "sql": {"conn_id": "warehouse"},
    "analytics": {"datasource_configs": []},
}
INSTALLED_FLAVOURS = {
    flavour["name"]
    for provider in metadata.entry_points(group="apache_airflow_provider")
    for flavour in provider.load()().get("task-decorators", ())
}

#: From a `@task` to its task.
TASKFLOW_WAYS = available(
    {
        "call": ((2, 11), lambda made: made()),
        "override": ((2, 11), lambda made: made.override(task_id="other", default_args={"retries": 1})()),
        "expand": ((2, 11), lambda made: made.expand(x=[1])),
        "partial": ((2, 11), lambda made: made.partial().expand(x=[1])),
        "expand_kwargs": ((2, 11), lambda made: made.expand_kwargs([{"x": 1}])),
        "setup": ((2, 11), lambda made: decorators.setup(made)()),
        "teardown": ((2, 11), lambda made: decorators.teardown(made)()),
        "run_if": ((2, 11), lambda made: task.run_if(bool)(made)()),
        "skip_if": ((2, 11), lambda made: task.skip_if(bool)(made)()),
        "result": ((3, 3), lambda made: decorators.result(made)()),
    }
)
#: Each takes a flavour of `@task`, and gives it a function and the policy.
TASKFLOW_FORMS = {
    "above": lambda flavour: lineage_policy(POLICY)(flavour()(work)),
    "below": lambda flavour: flavour()(lineage_policy(POLICY)(work)),
    "below another": lambda flavour: flavour()(foreign(lineage_policy(POLICY)(work))),
    "keyword": lambda flavour: flavour(lineage_policy=POLICY)(work),
    "default_args": lambda flavour: flavour(default_args={"lineage_policy": POLICY})(work),
    "override": lambda flavour: flavour()(work).override(lineage_policy=POLICY),
}
#: From an operator's class and some keywords to its task.
OPERATOR_WAYS = {
    "call": lambda cls, **own: cls(task_id="t", bash_command="true", **own),
    "expand": lambda cls, **own: cls.partial(task_id="t", **own).expand(bash_command=["true"]),
    "expand_kwargs": lambda cls, **own: cls.partial(task_id="t", **own).expand_kwargs([{"bash_command": ""}]),
}
OPERATOR_FORMS = {
    "class": lambda way: way(lineage_policy(POLICY)(BashOperator)),
    "keyword": lambda way: way(BashOperator, lineage_policy=POLICY),
    "default_args": lambda way: way(BashOperator, default_args={"lineage_policy": POLICY}),
    "extend": lambda way: extend(way(BashOperator), POLICY),
}


@pytest.mark.parametrize("form", TASKFLOW_FORMS)
def test_no_taskflow_task_escapes(form):
    with DAG("d", schedule=None) as built:
        bash("outside")
        for flavour in sorted(INSTALLED_FLAVOURS & FLAVOURS.keys()):
            with TaskGroup(flavour):
                TASKFLOW_FORMS[form](functools.partial(getattr(task, flavour), **FLAVOURS[flavour]))(1)
        for name, way in TASKFLOW_WAYS.items():
            with TaskGroup(name):
                way(TASKFLOW_FORMS[form](lambda **own: functools.partial(task, **own)))
    assert_covers_all_but(built, "outside")


@pytest.mark.parametrize("form", OPERATOR_FORMS)
def test_no_operator_escapes(form):
    with DAG("d", schedule=None) as built:
        bash("outside")
        for name, way in OPERATOR_WAYS.items():
            with TaskGroup(name):
                OPERATOR_FORMS[form](way)
    assert_covers_all_but(built, "outside")


# Groups


def body(x=0):
    """Tasks of each sort, which end in one, as a loop needs."""
    with TaskGroup("inner", prefix_group_id=False):
        nested = task(work)()
    nested >> BashOperator.partial(task_id="mapped").expand(bash_command=["true"]) >> bash("last")


def flat_body(x=0):
    """Airflow maps no task inside a mapped group."""
    task(work)(x) >> bash("last")


#: From a `@task_group` to its group, with a body that Airflow accepts there.
GROUP_WAYS = available(
    {
        "call": ((2, 11), (body, lambda made: made())),
        "override": (
            (2, 11),
            (body, lambda made: made.override(group_id="g", default_args={"retries": 1})()),
        ),
        "expand": ((2, 11), (flat_body, lambda made: made.expand(x=[1]))),
        "partial": ((2, 11), (flat_body, lambda made: made.partial().expand(x=[1]))),
        "expand_kwargs": ((2, 11), (flat_body, lambda made: made.expand_kwargs([{"x": 1}]))),
        "loop": ((3, 4), (body, lambda made: made.loop(max_iterations=2))),
        "loop until": ((3, 4), (body, lambda made: made.partial(x=1).loop(max_iterations=2, until=until))),
        "loop override": ((3, 4), (body, lambda made: made.override(group_id="g").loop(max_iterations=2))),
    }
)


def in_block(make):
    with emission_policy(POLICY):
        return make()


#: Each takes a body and a way, and builds the group with the policy.
GROUP_FORMS = {
    "above": lambda fill, way: way(lineage_policy(POLICY)(task_group(fill))),
    "below": lambda fill, way: way(task_group(lineage_policy(POLICY)(fill))),
    "below another": lambda fill, way: way(task_group(foreign(lineage_policy(POLICY)(fill)))),
    "default_args": lambda fill, way: way(task_group(default_args={"lineage_policy": POLICY})(fill)),
    "block": lambda fill, way: in_block(lambda: way(task_group(fill))),
    "function": lambda fill, way: lineage_policy(POLICY)(way)(task_group(fill)),
    "extend": lambda fill, way: extend(way(task_group(fill)), POLICY),
}


@pytest.mark.parametrize("way", GROUP_WAYS)
@pytest.mark.parametrize("form", GROUP_FORMS)
def test_no_task_of_a_decorated_group_escapes(form, way):
    with DAG("d", schedule=None) as built:
        bash("before")
        with TaskGroup("around", prefix_group_id=False):
            group = GROUP_FORMS[form](*GROUP_WAYS[way])
            bash("after")
        bash("joined_later", task_group=group)
    assert_covers_all_but(built, "before", "after")


@pytest.mark.parametrize("way", GROUP_WAYS)
def test_without_a_policy_no_task_of_a_group_counts_as_covered(way):
    fill, use = GROUP_WAYS[way]
    with DAG("d", schedule=None) as built:
        use(task_group(fill))
    assert built.task_dict and not covered(built)


#: Each takes a group's or a DAG's class, and builds one with the policy.
CONTAINER_FORMS = {
    "default_args": lambda make: make(default_args={"lineage_policy": POLICY}),
    "block": in_block,
    "function": lambda make: lineage_policy(POLICY)(lambda: make())(),
    "extend": lambda make: extend(make(), POLICY),
}


def fill_in_every_way(container, **joining):
    """`joining` is the argument that puts a task into the container from outside."""
    with container:
        for name, (fill, way) in GROUP_WAYS.items():
            with TaskGroup(name.replace(" ", "_")):
                way(task_group(fill))
    bash("by_argument", **joining)
    task(work, task_id="by_decorator", **joining)()
    BashOperator.partial(task_id="by_partial", **joining).expand(bash_command=["true"])


@pytest.mark.parametrize("form", CONTAINER_FORMS)
def test_no_task_of_a_plain_group_escapes(form):
    with DAG("d", schedule=None) as built:
        bash("outside")
        group = CONTAINER_FORMS[form](functools.partial(TaskGroup, "g"))
        fill_in_every_way(group, task_group=group)
        bash("by_parent", task_group=TaskGroup("child", parent_group=group))
    assert_covers_all_but(built, "outside")


# DAGs


@pytest.mark.parametrize("form", CONTAINER_FORMS)
def test_no_task_of_a_plain_dag_escapes(form):
    built = CONTAINER_FORMS[form](functools.partial(DAG, "d", schedule=None))
    fill_in_every_way(built, dag=built)
    built.add_task(bash("added"))
    built.add_tasks([bash("added_with_others")])
    built.task(work, task_id="by_the_dags_decorator")()
    bash("assigned").dag = built
    built.get_task("added") >> bash("by_an_edge")
    assert_covers_all_but(built)


DAG_FORMS = {
    "above": lambda make, fill: lineage_policy(POLICY)(make()(fill)),
    "below": lambda make, fill: make()(lineage_policy(POLICY)(fill)),
    "below another": lambda make, fill: make()(foreign(lineage_policy(POLICY)(fill))),
}


@pytest.mark.parametrize("form", DAG_FORMS)
def test_no_task_of_a_decorated_dag_escapes(form):
    def fill():
        fill_in_every_way(nullcontext())

    built = DAG_FORMS[form](functools.partial(dag, schedule=None), fill)()
    bash("joined_later", dag=built)
    assert_covers_all_but(built)


@pytest.mark.skipif(AIRFLOW < (3, 0), reason="it has no @asset")
@pytest.mark.parametrize("form", DAG_FORMS)
def test_no_task_of_an_asset_escapes(form):
    from airflow.sdk import asset

    def produce(): ...

    produce.__qualname__ = "produce"  # Airflow refuses a nested function
    for make in (asset, functools.partial(asset.multi, outlets=[Asset("a")])):
        made = DAG_FORMS[form](functools.partial(make, schedule=None), produce)
        assert explain(made, rules=[]).sends_with_tasks["conf"] == "withheld"


@pytest.mark.skipif(AIRFLOW < (3, 4), reason="loops came with Airflow 3.4")
@pytest.mark.parametrize("wrap", [lambda function: function, foreign, functools.partial])
def test_a_policy_on_a_loops_condition_covers_its_gate_alone(wrap):
    with DAG("d", schedule=None) as built:
        loop = task_group(body).loop(max_iterations=2, until=wrap(lineage_policy(POLICY)(until)))
    assert covered(built) == {loop.gate_task_id}


# Ways that Airflow adds


def public_methods(module, name):
    cls = getattr(importlib.import_module(module), name)
    return {name for name in dir(cls) if not name.startswith("_") and callable(getattr(cls, name, None))}


#: The names that Airflow offers, and those among them that are tried above or build nothing.
OFFERS = {
    "methods of a @task_group": (
        lambda: public_methods(versions.modules().group_decorator, "_TaskGroupFactory"),
        {*GROUP_WAYS, "apply_function_doc", "tg_class"},
    ),
    "methods of a @task": (
        lambda: public_methods(versions.modules().task_decorator, "_TaskDecorator"),
        {*TASKFLOW_WAYS},
    ),
    "methods of a .partial()": (
        lambda: public_methods(versions.modules().mapped, "OperatorPartial"),
        {*OPERATOR_WAYS},
    ),
    "decorators": (
        lambda: {name for name in (*decorators.__all__, *vars(type(task))) if name[0].islower()},
        {*TASKFLOW_WAYS, *FLAVOURS, *(f"{name}_task" for name in FLAVOURS), "dag", "task", "task_group"},
    ),
    "flavours of @task": (lambda: INSTALLED_FLAVOURS, {*FLAVOURS}),
    "classes of groups": (
        lambda: {cls.__name__ for cls in TaskGroup.__subclasses__() if cls.__module__.startswith("airflow.")},
        {"MappedTaskGroup", "LoopTaskGroup"},
    ),
    "functions of the SDK": (
        lambda: {
            name for name in getattr(sys.modules.get("airflow.sdk"), "__all__", ()) if name[0].islower()
        },
        {
            *TASKFLOW_WAYS,
            *("asset", "dag", "task", "task_group", "chain", "chain_linear", "cross_downstream", "conf"),
            *(
                "deadline_reference",
                "get_current_context",
                "get_parsing_context",
                "lineage",
                "literal",
                "macros",
            ),
        },
    ),
}


@pytest.mark.parametrize("offer", OFFERS)
def test_airflow_offers_no_way_to_build_that_is_not_tried(offer):
    offered, known = OFFERS[offer]
    assert offered() or AIRFLOW < (3, 0)
    new = offered() - known
    assert not new, f"new {offer}: {sorted(new)}. Try each form of a policy on them, in this file."

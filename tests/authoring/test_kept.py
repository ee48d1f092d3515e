"""A policy stays on its task, whatever filters, wraps or copies it. Each task has a twin that emits."""

import copy
import functools
import inspect
import pickle

import cloudpickle
import pytest

from ol_authoring import Policy, PolicyError, PolicyWarning, emission_policy, explain, lineage_policy
from ol_authoring import extend_global_openlineage_emission_policy as extend
from ol_authoring._boot import dag_policy
from tests.support.compat import (
    AIRFLOW,
    DAG,
    BaseOperator,
    BashOperator,
    PythonOperator,
    TaskGroup,
    bash,
    dag,
    task,
    task_group,
)

pytestmark = pytest.mark.every_version
OFF = Policy(emit=False)


class Filtering(BaseOperator):
    """It passes on only the keywords that it knows of."""

    def __init__(self, **kwargs):
        known = set(inspect.signature(BaseOperator.__init__).parameters) - {"default_args"}
        super().__init__(**{name: value for name, value in kwargs.items() if name in known})


def test_a_subclass_that_filters_its_keywords_cannot_drop_the_policy(silent):
    class Presetting(Filtering):
        def __init__(self, **kwargs):
            super().__init__(lineage_policy=OFF, **kwargs)

    with DAG("d", schedule=None) as built:
        Filtering(task_id="twin")
        Filtering(task_id="keyword", lineage_policy={"emit": False})
        Filtering(task_id="defaults", default_args={"lineage_policy": OFF})
        Presetting(task_id="preset")
        with pytest.raises(PolicyError, match=r"test_kept\.py:\d+: .*Did you mean 'emit'"):
            Filtering(task_id="misspelt", lineage_policy={"emitt": False})
    assert silent(built) == {"keyword", "defaults", "preset"}
    assert not any(name.endswith("_notes") for each in built.tasks for name in vars(each))


def test_a_subclass_that_replaces_the_policy_has_the_last_word_on_its_own_controls_alone():
    class Replacing(BashOperator):
        def __init__(self, lineage_policy=None, **kwargs):
            super().__init__(bash_command="true", lineage_policy={"include_sql": False}, **kwargs)

    decisions = explain(Replacing(task_id="t", lineage_policy={"include_sql": True, "emit": False}), rules=[])
    assert (decisions["include_sql"].value, decisions["emit"].value) == (False, False)


def test_an_operators_own_argument_of_that_name_is_left_to_it():
    class Own(BaseOperator):
        def __init__(self, lineage_policy, **kwargs):
            super().__init__(**kwargs)

    assert explain(Own(task_id="t", lineage_policy="weekly"), rules=[])["emit"].source == "default"
    with pytest.raises(PolicyError, match="a policy is a Policy or a dict"):
        Filtering(task_id="t", lineage_policy="off")


def timed(function):
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


class Retrying:
    def __init__(self, function):
        self.function = function

    def __call__(self):
        return self.function()


def work(x=0):
    return x


@lineage_policy(OFF)
def quiet(x=0):
    return x


def test_a_cluster_policy_that_wraps_or_replaces_the_function_leaves_the_policy(silent):
    with DAG("d", schedule=None) as built:
        for function in (work, quiet):
            name = function.__name__
            PythonOperator(task_id=f"{name}_classic", python_callable=function)
            PythonOperator.partial(task_id=f"{name}_mapped", python_callable=function).expand(op_args=[[1]])
            task(function, task_id=f"{name}_flow")()
            task(function, task_id=f"{name}_mapped_flow").expand(x=[1])
    for each in built.tasks:
        if hasattr(each, "python_callable"):
            each.python_callable = timed(work)
        else:
            each.partial_kwargs["python_callable"] = timed(work)
    assert silent(built) == {"quiet_classic", "quiet_mapped", "quiet_flow", "quiet_mapped_flow"}


def test_a_decorator_without_wraps_between_airflows_and_ours_leaves_the_policy(silent):
    @dag(dag_id="d", schedule=None)
    def tasks():
        for function in (work, quiet):
            name = function.__name__
            task(timed(function), task_id=f"{name}_once")()
            task(timed(functools.partial(timed(function))), task_id=f"{name}_twice").expand(x=[1])
            PythonOperator(task_id=f"{name}_by_class", python_callable=Retrying(function))

        @task(task_id="stacked")
        @timed
        @lineage_policy(OFF)
        def function(): ...

        function()

    @dag(dag_id="whole", schedule=None)
    @(lambda body: lambda: body())
    @lineage_policy(OFF)
    def whole():
        bash("a")

    assert silent(tasks()) == {"quiet_once", "quiet_twice", "quiet_by_class", "stacked"}
    assert silent(whole()) == {"DAG", "a"}


def test_a_function_that_merely_calls_a_decorated_one_does_not_get_its_policy(silent):
    with DAG("d", schedule=None) as built:

        @lineage_policy(OFF)
        def helper(): ...

        @task
        def caller(**context):
            return helper(), quiet()

        caller()
    assert silent(built) == set()


def by_pickle(obj):
    return pickle.loads(cloudpickle.dumps(obj))


COPIES = [copy.copy, copy.deepcopy, by_pickle]


def every_sort_of_task():
    with DAG("d", schedule=None) as built:
        for name, policy in [("on", None), ("off", OFF)]:
            bash(f"{name}_classic", lineage_policy=policy)
            BashOperator.partial(task_id=f"{name}_mapped", lineage_policy=policy).expand(bash_command=["a"])
            task(work, task_id=f"{name}_flow", lineage_policy=policy).expand(x=[1])
            with emission_policy(policy):
                task(work, task_id=f"{name}_block").expand(x=[1])
            with TaskGroup(f"{name}_group", default_args={"lineage_policy": policy}):
                task(work).expand(x=[1])
            lineage_policy(policy)(task_group(group_id=f"{name}_made")(lambda: task(work).expand(x=[1])))()
            with extend(TaskGroup(f"{name}_outer"), policy), TaskGroup("inner"):
                bash("nested")
        task(lineage_policy(OFF)(lambda x: x), task_id="off_function").expand(x=[1])
    return built, {task_id for task_id in built.task_dict if task_id.startswith("off")}


def not_emitting(tasks):
    return {each.task_id for each in tasks if not explain(each, rules=[])["emit"].value}


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_of_a_task_keeps_its_policy(duplicate):
    built, off = every_sort_of_task()
    assert not_emitting(map(duplicate, built.tasks)) == off


def test_a_pickle_of_a_mapped_taskflow_task_keeps_its_policy():
    with DAG("d", schedule=None) as built:
        task(work, task_id="twin").expand(x=[1])
        task(work, task_id="keyword", lineage_policy=OFF).expand(x=[1])
        task(lineage_policy(OFF)(lambda x: x), task_id="function").expand(x=[1])
    assert not_emitting(map(by_pickle, built.tasks)) == {"keyword", "function"}


@pytest.mark.parametrize("duplicate", [*COPIES, lambda built: built.partial_subset(list(built.task_dict))])
def test_a_copy_of_a_dag_keeps_its_tasks_policies(duplicate):
    if duplicate is by_pickle and AIRFLOW < (3, 0):
        pytest.skip("Airflow 2's own groups lose their ids in a pickle")
    built, off = every_sort_of_task()
    twin = duplicate(built)
    assert (not_emitting(twin.tasks), len(twin.tasks)) == (off, len(built.tasks))


@pytest.mark.parametrize("duplicate", COPIES)
def test_a_copy_of_a_decorated_function_keeps_its_policies(duplicate, silent):
    @lineage_policy(include_sql=False)
    @lineage_policy(emit=False, include_sql=True)
    def local():
        return 7

    with DAG("d", schedule=None) as built:
        PythonOperator(task_id="twin", python_callable=duplicate(work))
        PythonOperator(task_id="of_module", python_callable=duplicate(quiet))
        PythonOperator(task_id="renamed", python_callable=duplicate(lineage_policy(OFF)(work)))
        PythonOperator(task_id="local", python_callable=duplicate(local))
        duplicate(task(local, task_id="flow"))()
    assert silent(built) == {"of_module", "renamed", "local", "flow"}
    assert explain(built.get_task("local"), rules=[])["include_sql"].value is True
    assert duplicate(local)() == 7
    assert vars(work) == {}


def test_a_pickle_of_a_decorated_function_opens_without_this_package():
    assert b"ol_authoring" not in cloudpickle.dumps(lineage_policy(OFF)(lambda: 7))


def test_replacing_default_args_later_leaves_the_policy_that_was_in_them(silent):
    with DAG("d", schedule=None, default_args={"lineage_policy": {"emit_dag_events": False}}) as built:
        bash("twin")
        with TaskGroup("g", default_args={"lineage_policy": OFF}) as group:
            bash("a")
    built.default_args = group.default_args = {"retries": 1}
    assert silent(built) == {"DAG", "g.a"}


def test_a_misspelt_keyword_in_a_groups_default_args_warns():
    with (
        DAG("d", schedule=None) as built,
        TaskGroup("g", default_args={"lineage_polcy": OFF}),
        TaskGroup("h"),
    ):
        bash("a")
    with pytest.warns(PolicyWarning, match="'lineage_polcy' in the default_args of the group 'g'") as caught:
        dag_policy(built)
    assert len(caught) == 1


MISSPELT = {"lineage_polcy": OFF}


@pytest.mark.parametrize(
    "slip",
    [
        lambda: Filtering(task_id="a", **MISSPELT),
        lambda: BashOperator(task_id="a", bash_command="a", default_args=MISSPELT),
        lambda: task(work, default_args=MISSPELT)(),
        lambda: task(work, default_args=MISSPELT).expand(x=[1]),
        lambda: BashOperator.partial(task_id="a", default_args=MISSPELT).expand(bash_command=["a"]),
    ],
)
def test_a_misspelt_keyword_that_airflow_lets_pass_on_a_task_warns(slip):
    class Own(Filtering):
        def __init__(self, lineage_policies, **kwargs):
            super().__init__(**kwargs)

    with DAG("d", schedule=None):
        Own(task_id="twin", lineage_policies=[], default_args={"retry_policy": None, 7: 7})
        with pytest.warns(
            PolicyWarning, match=r"test_kept\.py:\d+: 'lineage_polcy' .* sets no lineage policy"
        ):
            slip()


def test_an_override_of_default_args_is_layered_over_the_policy_in_them(silent):
    private = {"lineage_policy": {"include_sql": False}}
    with DAG("d", schedule=None) as built:
        for name, policy in [("twin", None), ("off", OFF)]:
            flow = task(work, default_args={"lineage_policy": policy})
            flow.override(task_id=f"{name}_flow", default_args={"retries": 2})()
            flow.override(task_id=f"{name}_mapped", default_args=private).expand(x=[1])
            group = task_group(default_args={"lineage_policy": policy})(lambda: bash("a"))
            group.override(group_id=f"{name}_group", default_args=private)()
        flow.override(task_id="on_again", default_args={"lineage_policy": {"emit": True}})()
    assert silent(built) == {"off_flow", "off_mapped", "off_group.a"}
    assert built.get_task("off_flow").retries == 2
    assert explain(built.get_task("off_group.a"), rules=[])["include_sql"].value is False


def test_a_policy_on_the_call_method_of_a_tasks_callable_holds(silent):
    class Quiet:
        @lineage_policy(OFF)
        def __call__(self): ...

    with DAG("d", schedule=None) as built:
        PythonOperator(task_id="twin", python_callable=Retrying(work))
        PythonOperator(task_id="object", python_callable=Quiet())
        PythonOperator(task_id="as_default", python_callable=lambda function=quiet: function())
    assert silent(built) == {"object", "as_default"}


def test_a_policy_on_execute_warns_and_names_the_class():
    class Vault(BaseOperator):
        @lineage_policy(OFF)
        def execute(self, context): ...

    with DAG("d", schedule=None) as built:
        Vault(task_id="a")
    with pytest.warns(PolicyWarning, match="covers no task. Put it on the class Vault"):
        dag_policy(built)


def test_a_group_whose_default_args_are_none_loads(silent):
    with DAG("d", schedule=None) as built, TaskGroup("g", default_args=None), TaskGroup("h"):
        bash("twin"), bash("a", lineage_policy=OFF)
    dag_policy(built)
    assert silent(built) == {"g.h.a"}


def test_a_block_that_is_open_in_a_generator_covers_the_callers_tasks_and_a_decorator_does_not(silent):
    def with_block():
        with emission_policy(OFF):
            yield bash("block")

    @lineage_policy(OFF)
    def decorated():
        yield bash("decorated")

    with DAG("d", schedule=None) as built:
        for generator in (with_block, decorated):
            for made in generator():
                bash(f"beside_{made.task_id}")
        bash("after")
    assert silent(built) == {"block", "beside_block", "decorated"}

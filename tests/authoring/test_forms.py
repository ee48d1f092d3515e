"""What the decorator and the block promise beyond the policy itself, and what every form refuses."""

import asyncio
import contextvars
import copy
import functools
import inspect
import pickle
import threading
import types

import pytest

from ol_authoring import Policy, PolicyError, PolicyWarning, emission_policy, explain, lineage_policy
from ol_authoring import extend_global_openlineage_emission_policy as extend
from tests.support.compat import (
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


@lineage_policy(OFF)
def documented(a: int, b: str = "x") -> dict[str, int]:
    """Its text."""
    return {b: a}


def plain(x=0): ...


def test_a_decorated_function_keeps_its_type_signature_source_and_identity():
    assert isinstance(documented, types.FunctionType)
    assert str(inspect.signature(documented)) == "(a: int, b: str = 'x') -> dict[str, int]"
    assert (documented.__name__, documented.__doc__, documented(1)) == ("documented", "Its text.", {"x": 1})
    assert "return {b: a}" in inspect.getsource(documented)
    assert copy.deepcopy(documented) is documented
    assert task(documented).multiple_outputs


def test_a_decorated_function_keeps_its_policy_through_pickle(silent):
    import json

    with DAG("d", schedule=None) as built:
        PythonOperator(
            task_id="a", python_callable=pickle.loads(pickle.dumps(lineage_policy(OFF)(json.loads)))
        )
    assert silent(built) == {"a"}


def test_a_decorated_coroutine_function_stays_one():
    @lineage_policy(OFF)
    async def create():
        return bash("a")

    assert inspect.iscoroutinefunction(create)
    assert explain(asyncio.run(create()), rules=[])["emit"].value is False


def test_a_function_covers_what_it_creates_and_the_tasks_that_call_it(silent):
    class Jobs:
        @lineage_policy(OFF)
        def run(self): ...

    @lineage_policy(OFF)
    def generate():
        yield bash("first")
        yield bash("second")

    with DAG("d", schedule=None) as built:
        for made in generate():
            made >> bash(f"after_{made.task_id}")
        PythonOperator(task_id="partial", python_callable=functools.partial(documented, 1))
        PythonOperator(task_id="method", python_callable=Jobs().run)
    assert silent(built) == {"first", "second", "partial", "method"}
    assert set(copy.deepcopy(built).task_dict) == set(built.task_dict)


def test_decorating_a_dag_leaves_its_file_and_signature_alone(silent):
    @dag(schedule=None)
    def factory(day: int = 1):
        bash("a")

    decorated = lineage_policy(OFF)(factory)
    assert inspect.signature(decorated) == inspect.signature(factory)
    assert decorated(2).fileloc == DAG("other", schedule=None).fileloc == __file__
    assert (silent(decorated()), silent(factory())) == ({"DAG", "a"}, set())


def test_decorating_a_class_that_others_use_leaves_it_alone(silent):
    quiet = lineage_policy(OFF)(BashOperator)
    with DAG("d", schedule=None) as built:
        quiet(task_id="quiet", bash_command="true"), bash("stock")
    assert silent(built) == {"quiet"}
    rule = {
        "scope": {"operator": f"{BashOperator.__module__}.BashOperator"},
        "controls": {"hook_lineage": False},
    }
    assert explain(built.get_task("quiet"), rules=[rule])["hook_lineage"].source == "admin"


def test_a_block_nests_is_reused_and_unwinds(silent):
    block = emission_policy(OFF)
    with DAG("d", schedule=None) as built:
        with block:
            with emission_policy(emit=True):
                bash("inner")
                with block:
                    bash("innermost")
            bash("outer")
        with pytest.raises(KeyError), block:
            raise KeyError
        bash("after")
    assert silent(built) == {"innermost", "outer"}


def test_a_block_does_not_reach_other_threads(silent):
    built = DAG("d", schedule=None)
    with emission_policy(OFF):
        create = functools.partial(bash, "other", dag=built)
        thread = threading.Thread(target=contextvars.copy_context().run, args=[create])
        thread.start(), thread.join()
        bash("own", dag=built)
    assert silent(built) == {"own"}


def test_a_decision_names_the_line_of_each_form():
    class Own(BashOperator):
        def __init__(self, **kwargs):
            super().__init__(bash_command="true", **kwargs)

    line = inspect.currentframe().f_lineno
    with DAG("d", schedule=None, default_args={"lineage_policy": {"include_sql": False}}):
        flow = task(lineage_policy={"hook_lineage": False})(plain)
        with emission_policy(include_run_conf=False):
            classic = Own(task_id="a", lineage_policy=OFF)
    extend(classic, include_source_code=False)
    found = [
        explain(classic)[name] for name in ("include_sql", "include_run_conf", "emit", "include_source_code")
    ]
    found.append(explain(flow())["hook_lineage"])
    assert [decision.where for decision in found] == [f"{__file__}:{line + step}" for step in (1, 3, 4, 5, 2)]


def mapped_bash():
    partial = BashOperator.partial(task_id="m")
    partial._expand_called = True  # or it warns that it was never mapped
    return partial


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: BaseOperator(task_id="a", lineage_policy={"emitt": False}), "Did you mean 'emit'"),
        (lambda: BaseOperator(task_id="a", lineage_policy=False), "a Policy or a dict"),
        (lambda: BaseOperator(task_id="a", default_args={"lineage_policy": {"emit": 0}}), "true or false"),
        (lambda: BashOperator.partial(task_id="a", lineage_policy={"emit": "no"}), "true or false"),
        (lambda: task(lineage_policy={"hook": False})(plain), "unknown control"),
        (lambda: task(plain).override(lineage_policy="off"), "a Policy or a dict"),
        (
            lambda: DAG("e", schedule=None, default_args={"lineage_policy": {"emit": "false"}}),
            "Drop the quotes",
        ),
        (lambda: TaskGroup("g", default_args={"lineage_policy": {"emit": 1}}), "true or false"),
        (lambda: emission_policy(exclude_datasets=["("]), "bad regex"),
        (lambda: lineage_policy(plain), "needs parentheses"),
        (lambda: lineage_policy(task(plain)), "needs parentheses"),
        (lambda: lineage_policy(OFF)(dict), "cannot decorate"),
        (lambda: lineage_policy(OFF)(bash("a")), "use extend_global"),
        (lambda: lineage_policy(OFF).__enter__(), "use emission_policy"),
        (lambda: emission_policy(OFF)(plain), "use @lineage_policy"),
        (lambda: extend("a", OFF), "cannot be set on 'a'"),
        (lambda: extend(task(plain), OFF), "pass what calling or expanding it returns"),
        (lambda: explain(TaskGroup("g")), "takes a DAG, a task"),
        (lambda: explain(bash("a"), rules="[]"), "must be a list"),
        (lambda: mapped_bash().expand(lineage_policy=[OFF]), "cannot be mapped"),
        (lambda: mapped_bash().expand_kwargs([{"lineage_policy": OFF}]), "cannot be mapped"),
        (lambda: mapped_bash().expand(python_callable=[documented]), "cannot be mapped"),
        (lambda: task(plain).expand(x=[1], lineage_policy=OFF), "cannot be mapped"),
        (lambda: task(plain).expand_kwargs(kwargs=[{"lineage_policy": OFF}]), "cannot be mapped"),
        (lambda: task_group(plain).expand_kwargs([{"x": 1, "lineage_policy": OFF}]), "cannot be mapped"),
    ],
)
def test_misuse_is_an_error_at_its_line(misuse, message):
    with DAG("d", schedule=None), pytest.raises(PolicyError, match=rf"test_forms\.py:\d+: .*{message}"):
        misuse()


def test_a_list_with_a_wrong_item_changes_nothing(silent):
    with DAG("d", schedule=None) as built, pytest.raises(PolicyError):
        extend([bash("a"), None], OFF)
    assert silent(built) == set()


def in_block(policy, create):
    with emission_policy(policy):
        create()


DAG_ONLY = Policy(emit_dag_events=False)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: in_block(OFF, plain), "covers nothing"),
        (lambda: emission_policy(OFF) and None, "Write `with"),
        (lambda: extend([], OFF), "covers nothing"),
        (lambda: in_block(DAG_ONLY, lambda: bash("a")), "no DAG is covered"),
        (lambda: BaseOperator(task_id="a", lineage_policy=DAG_ONLY), "no DAG is covered"),
        (lambda: extend(TaskGroup("g"), DAG_ONLY), "no DAG is covered"),
        (lambda: lineage_policy(DAG_ONLY)(task_group(plain))(), "no DAG is covered"),
        (lambda: lineage_policy(DAG_ONLY)(BashOperator), "no DAG is covered"),
    ],
)
def test_a_policy_without_effect_warns_at_its_line(use, message):
    with DAG("d", schedule=None), pytest.warns(PolicyWarning, match=message) as caught:
        use()
    assert [warning.filename for warning in caught if warning.category is PolicyWarning] == [__file__]


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda _: lineage_policy(DAG_ONLY)(task(plain))(), "no DAG is covered"),
        (lambda _: setattr(bash("a"), "lineage_policy", OFF), "d.a has 'lineage_policy' as an attribute"),
        (lambda built: setattr(built, "lineage_policy", OFF), "d has 'lineage_policy' as an attribute"),
        (lambda _: task(lambda **_: 0, task_id="a")(lineage_policy={"emit": False}), "function's argument"),
        (lambda built: built.default_args.update(lineage_polcy=OFF), "sets no lineage policy"),
        (lambda built: built.default_args.update(emission_policy=OFF), "sets no lineage policy"),
        (lambda built: built.default_args.update(emit=False), "sets no lineage policy"),
    ],
)
def test_what_only_the_finished_dag_shows_warns_when_it_is_loaded(slip, message):
    from airflow import settings

    def load(built):
        settings.dag_policy(built)
        for each in built.tasks:
            settings.task_policy(each)

    with DAG("d", schedule=None, default_args={"retry_policy": None}) as built:
        bash("twin")
        load(built)
        slip(built)
    with pytest.warns(PolicyWarning, match=message):
        load(built)

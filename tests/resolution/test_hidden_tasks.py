"""A DAG's alike tasks are decided once, which must hide the very tasks that deciding each would."""

import json
import random
from contextlib import ExitStack

import pytest
from airflow.providers.openlineage.api.emission_policy import extend_global_openlineage_emission_policy

from ol_authoring import emission_policy, explain, lineage_policy
from ol_authoring._compat import config
from ol_authoring._resolution import decide
from tests.support.compat import DAG, BashOperator, TaskGroup, round_trip

pytestmark = pytest.mark.every_version


class Other(BashOperator): ...


@lineage_policy(emit=False)
class Quiet(BashOperator): ...


SCOPES = [
    {"owner": "hr"},
    {"group": "g1"},
    {"dag_id": "d", "task_id": "t3"},
    {"operator": f"{Other.__module__}.Other"},
]
BY_REGEX = {"scope": {"dag_id": "d", "task_id": ".*[17]"}, "match_mode": "regex"}


def random_dag(rng):
    with DAG("d", schedule=None, default_args={"lineage_policy": {"hide_silenced_tasks": True}}) as dag:
        for part in range(6):
            with ExitStack() as stack:
                if rng.random() < 0.3:
                    stack.enter_context(emission_policy(emit=rng.random() < 0.5))
                if rng.random() < 0.5:
                    stack.enter_context(TaskGroup(f"g{part}", prefix_group_id=False))
                for number in range(part * 8, part * 8 + 8):
                    add_task(rng, f"t{number}")
    return dag


def add_task(rng, task_id):
    cls = rng.choice([BashOperator, BashOperator, Other, Quiet])
    arguments = {"task_id": task_id, "owner": rng.choice(["hr", "sales", "sales"])}
    if rng.random() < 0.1:
        arguments["lineage_policy"] = {"emit": rng.random() < 0.5}
    if rng.random() < 0.3:
        cls.partial(**arguments).expand(bash_command=["true"])
        return
    task = cls(bash_command="true", **arguments)
    if rng.random() < 0.1:
        extend_global_openlineage_emission_policy(task, emit=False)


@pytest.mark.parametrize("seed", range(12))
def test_the_hidden_tasks_are_those_that_explain_calls_silent(seed, configure):
    rng = random.Random(seed)
    rules = [{"scope": scope} for scope in rng.sample(SCOPES, 2)] + [BY_REGEX] * (seed % 3 == 0)
    configure(
        openlineage__emission_policy=json.dumps([{**each, "controls": {"emit": False}} for each in rules])
    )
    live = random_dag(rng)
    for dag in (live, round_trip(live)):
        silent = {task_id for task_id, task in dag.task_dict.items() if not explain(task)["emit"]}
        assert 0 < len(silent) < len(dag.task_dict)
        assert decide.all_tasks(config.rulebook(), dag).hidden().ids & dag.task_dict.keys() == silent

"""Airflow 3.4's loops, whose gate task is added after the group's body has run."""

import pytest

from ol_authoring import lineage_policy
from tests.support.compat import AIRFLOW, DAG, bash, task_group
from tests.support.twins import assert_withheld

pytestmark = [
    pytest.mark.every_version,
    pytest.mark.skipif(AIRFLOW < (3, 4), reason="loops came with Airflow 3.4"),
]
private = lineage_policy(include_only=["lineage"])
FAULT = "bad row of Zoe Park"


def body():
    bash("step", bash_command="echo k-7731")


def fails(loop):
    """Asks the bank."""
    if loop.index == 2:
        raise ValueError(FAULT)
    return False


@pytest.fixture(scope="module")
def events(lineage_events):
    with DAG(
        "loops", schedule=None, default_args={"lineage_policy": {"include_full_task_info": True}}
    ) as dag:
        for group_id, group, until in [
            ("twin", task_group(body), fails),
            ("above", private(task_group(body)), fails),
            ("below", task_group(private(body)), fails),
            ("condition", task_group(body), private(fails)),
        ]:
            group.override(group_id=group_id).loop(max_iterations=3, until=until)
    return lineage_events(dag, conf={"employee": "E-20417"}, expect_failure=True)


@pytest.mark.parametrize("group", ["above", "below", "condition"])
def test_the_gate_follows_a_policy_on_its_group_or_its_condition_in_every_pass(events, group):
    assert events.for_task(f"{group}.fails").types == ["START", "COMPLETE", "START", "FAIL"]
    assert_withheld(events, f"{group}.fails", "E-20417", FAULT, "Asks the bank", twin="twin.fails")


def test_the_body_follows_its_groups_policy_and_not_that_of_the_condition(events):
    for group in ("above", "below"):
        assert_withheld(events, f"{group}.step", "E-20417", "k-7731", twin="twin.step")
    assert events.for_task("condition.step").find("k-7731")

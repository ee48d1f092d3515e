import pytest

from ol_authoring._compat import objects
from tests.support.compat import DAG, BaseOperator, BashOperator, TaskGroup, bash, round_trip, task

pytestmark = pytest.mark.every_version

BASH = f"{BashOperator.__module__}.BashOperator"


class Vault(BashOperator):
    pass


@pytest.fixture(scope="module")
def live():
    with DAG("d", schedule=None, tags=["pii"], default_args={"owner": "hr, payroll"}) as dag:
        bash("plain", owner="ops")
        with TaskGroup("outer"), TaskGroup("inner", prefix_group_id=False):
            Vault(task_id="classic", bash_command="true")
            Vault.partial(task_id="mapped").expand(bash_command=["true"])
            task(lambda x: x, task_id="flow").expand(x=[1])
    return dag


def target(dag, task_id):
    return objects.task_target(dag.get_task(task_id), "d", task_id)


@pytest.mark.parametrize("task_id", ["classic", "mapped"])
def test_a_task_has_its_class_tags_owners_and_groups(live, task_id):
    found = target(live, task_id)._asdict()
    nearest, *others = found.pop("bases")
    assert nearest == BASH and f"{BaseOperator.__module__}.BaseOperator" in others
    assert found == {
        "dag_id": "d",
        "task_id": task_id,
        "operator": f"{__name__}.Vault",
        "tags": ("pii",),
        "owners": ("hr", "payroll"),
        "groups": ("outer.inner", "outer"),
    }


def test_a_deserialized_task_gives_the_same_target_if_its_bases_were_recorded(live):
    stored = round_trip(live)
    assert len(live.task_dict) == 4
    for task_id in live.task_dict:
        without = objects.task_target(stored.get_task(task_id), "d", task_id, {})
        assert without == target(live, task_id)._replace(bases=None)
        assert objects.task_target(stored.get_task(task_id), "d", task_id, objects.bases_in(live)) == target(
            live, task_id
        )


def test_a_dag_has_the_owners_of_all_its_tasks(live):
    for dag in (live, round_trip(live)):
        found = objects.dag_target(dag, "d")
        assert (found.is_dag, found.tags, sorted(found.owners)) == (True, ("pii",), ["hr", "ops", "payroll"])


def test_a_task_whose_owner_is_none_has_no_owners():
    task = bash("t", dag=DAG("d", schedule=None, default_args={"owner": None}))
    assert objects.dag_target(task.dag, "d").owners == target(task.dag, "t").owners == ()

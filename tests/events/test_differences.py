"""Where the provider sends although it cannot know the policy, and we do not."""

import inspect

import pytest
from airflow.providers.openlineage import conf
from airflow.providers.openlineage.utils.emission_policy import resolve_dag_emission_policy as resolve
from airflow.providers.openlineage.utils.selective_enable import enable_lineage

from tests.support.compat import AIRFLOW, DAG, bash

DAG_FILE = """
from tests.support.compat import DAG, bash

with DAG("d", schedule=None) as dag:  # airflow
    bash("kept")
"""
#: What the API server does when a state is set by hand, for a task of the DAG and for one that it lacks.
MARK_FAILED = """
from airflow.listeners.listener import get_listener_manager
from airflow.models import TaskInstance
from airflow.providers.openlineage.plugins.listener import get_openlineage_listener
from airflow.settings import Session
from sqlalchemy.orm.attributes import set_committed_value

ti = Session().query(TaskInstance).one()
for task_id in ("removed", "kept"):
    set_committed_value(ti, "task_id", task_id)
    get_listener_manager().hook.on_task_instance_failed(previous_state=None, task_instance=ti, error=None)
get_openlineage_listener().executor.shutdown()
"""


@pytest.mark.skipif(AIRFLOW < (3, 0), reason="Airflow 2 tells no listener of a state that is set by hand")
def test_a_state_set_by_hand_on_a_task_that_the_serialized_dag_lacks_is_withheld(new_home):
    home = new_home()
    (home.dags / "d.py").write_text(DAG_FILE)
    home.airflow("dags", "reserialize")
    home.airflow("dags", "trigger", "d")
    output = home.run("-c", MARK_FAILED).stdout
    assert [event["job"]["name"] for event in home.events()] == ["d.kept"]
    assert "d.removed: the event is withheld: the task is not in the serialized DAG" in output


@pytest.mark.filterwarnings("ignore:.*legacy config options")
def test_a_dag_that_is_not_at_hand_has_not_opted_in(configure, monkeypatch):
    configure(openlineage__selective_enable=True)
    monkeypatch.setattr(conf, "selective_enable", inspect.unwrap(conf.selective_enable))  # it is cached
    dag = DAG("d", schedule=None)
    bash("t", dag=dag)
    assert resolve("d", enable_lineage(dag)).emit
    assert not resolve("d", None).emit
    provider = inspect.unwrap(resolve)
    assert not provider("d", DAG("d", schedule=None)).emit
    assert provider("d", None).emit

"""Faults injected into our own code: the task succeeds, the event is withheld, and an ERROR says why."""

import pytest

from ol_authoring._authoring import layering
from ol_authoring._core import record
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._redaction.redactor import Redactor
from ol_authoring._rules.rule import RuleIndex
from ol_authoring.testing import _runner
from tests.support.compat import AIRFLOW, DAG, bash

STAGES = ("record", "rules", "merge", "redaction")


def break_when(patch, owner, name, applies, stage):
    original = getattr(owner, name)

    def broken(*args, **kwargs):
        if applies(*args):
            raise RuntimeError(f"fault in {stage}")
        return original(*args, **kwargs)

    patch.setattr(owner, name, broken)


@pytest.fixture(scope="module")
def result(tmp_path_factory, pytestconfig):
    with DAG("faults", schedule=None, default_args={"lineage_policy": {"include_sql": False}}) as dag:
        for task_id in (*STAGES, "twin", "slow_regex_" + "a" * 60):
            bash(task_id)
    slow = {"dag_id": "faults", "task_id": "slow_regex_(a|aa)+b"}
    rules = [{"scope": slow, "match_mode": "regex", "controls": {"emit": True}}]
    with pytest.MonkeyPatch.context() as patch:
        break_when(patch, layering, "task_layers", lambda task, _: task.task_id == "record", "record")
        break_when(patch, RuleIndex, "matching", lambda _, target: target.task_id == "rules", "rules")
        break_when(patch, Rulebook, "decide", lambda _, target, *__: target.task_id == "merge", "merge")
        break_when(
            patch, Redactor, "redacted", lambda self: self._event.job.name == "faults.redaction", "redaction"
        )
        patch.setattr(record, "encode", lambda _: '{"v":1,"dag":[[')
        return _runner.run(
            dag, tmp_path_factory.mktemp("home"), pytestconfig.cache.mkdir("ol_authoring"), rules, None
        )


def jobs(result):
    return {event["job"]["name"] for event in result.events}


def test_every_task_succeeds_and_only_the_unharmed_one_emits(result):
    assert (result.failed, result.failed_tasks) == (False, [])
    assert jobs(result) - {"faults"} == {"faults.twin"}


@pytest.mark.parametrize("stage", STAGES)
def test_an_error_names_the_task_and_the_fault(result, stage):
    start = f"faults.{stage}: the event is withheld"
    assert any(line.startswith(start) and f"fault in {stage}" in line for line in result.errors)


def test_a_regex_without_an_answer_in_time_withholds_the_event(result):
    assert any("slow_regex_" in line and "in bounded time" in line for line in result.errors)


@pytest.mark.skipif(AIRFLOW < (3, 1), reason="`dag.test()` gives the listener the live DAG there")
def test_a_damaged_record_withholds_the_dags_events(result):
    assert "faults" not in jobs(result)
    assert any(line.startswith("faults: ") and "record is damaged" in line for line in result.errors)

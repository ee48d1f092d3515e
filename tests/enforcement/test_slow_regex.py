"""A regex that is too slow costs a process little, however many tasks meet it."""

import json
import pickle

import pytest

from ol_authoring._core.patterns import Pattern, SlowPatternError, timed
from ol_authoring._enforcement import audit, issuing
from ol_authoring._resolution import decide
from tests.support.compat import DAG, bash

SLOW = r"(a|aa)+\d+"


def test_a_thousand_tasks_give_one_error_and_share_one_wait(configure, caplog, monkeypatch):
    allowed, groups = [], timed.groups

    def noting(text, subject, seconds):
        allowed.append(seconds)
        return groups(text, subject, seconds)

    monkeypatch.setattr(timed, "groups", noting)
    monkeypatch.setattr(audit.log, "handlers", [caplog.handler])
    monkeypatch.setattr(audit.log, "propagate", False)
    rule = {
        "scope": {"dag_id": "d", "task_id": SLOW},
        "match_mode": "regex",
        "controls": {"include_sql": False},
    }
    book = configure(openlineage__emission_policy=json.dumps([rule]))
    with DAG("d", schedule=None):
        tasks = [bash(f"{'a' * 60}_{number}") for number in range(1000)]
        twins = [bash("aaa1"), bash("load")]

    def sends(task):
        return issuing.for_task(task, "d", task.task_id, run=None).emit

    with pytest.raises(SlowPatternError):  # as when the DAG's START lists its tasks, which logs nothing
        decide.for_task(book, tasks[0], "d", tasks[0].task_id)
    assert not any(map(sends, tasks + tasks))
    assert len(allowed) == 20 and sum(allowed) < 0.3
    (error,) = [record.getMessage() for record in caplog.records if record.levelname == "ERROR"]
    assert "in bounded time" in error
    assert all(map(sends, twins))


def test_the_error_can_cross_to_another_process():
    with pytest.raises(SlowPatternError) as raised:
        Pattern(SLOW).matches("a" * 80)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.pattern, str(copy)) == (SLOW, str(raised.value))

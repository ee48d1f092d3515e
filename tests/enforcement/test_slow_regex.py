"""A regex that is too slow costs a process little, however many tasks meet it."""

import json
import pickle

import pytest

from ol_authoring._core.patterns import Pattern, SlowPatternError
from ol_authoring._enforcement import issuer
from ol_authoring._resolution import audit, decide
from tests.support.compat import DAG, bash

SLOW = r"(a|aa)+\d+"


def test_a_thousand_tasks_are_withheld_and_share_one_wait(configure, caplog, monkeypatch):
    allowed, seconds_for = [], Pattern._seconds_for

    def noting(pattern, subject):
        seconds = seconds_for(pattern, subject)
        allowed.extend([seconds] if pattern.text == SLOW else [])
        return seconds

    monkeypatch.setattr(Pattern, "_seconds_for", noting)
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
        return issuer.for_task(task, "d", task.task_id, run=None).emit

    assert decide.for_task(book, tasks[0], "d", tasks[0].task_id).hidden
    assert not any(map(sends, tasks + tasks))
    assert sum(map(bool, allowed)) == 20 and sum(allowed) < 0.3
    errors = [record.getMessage() for record in caplog.records if record.levelname == "ERROR"]
    assert len(errors) == 2000 and all("rule 1: the regex" in error for error in errors)
    assert all(map(sends, twins))


def test_the_error_can_cross_to_another_process():
    with pytest.raises(SlowPatternError) as raised:
        Pattern(SLOW).matches("a" * 80)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert str(copy) == str(raised.value)

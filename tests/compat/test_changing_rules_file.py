"""What is decided while a YAML rules file may still be half written."""

import os
import time
from types import SimpleNamespace

import pytest

from ol_authoring._compat import config
from ol_authoring._core.target import Target
from ol_authoring._enforcement import issuing
from ol_authoring._rules import rules_file
from tests.support.compat import DAG, bash, round_trip

HOUR = 3600


def silence(*dag_ids):
    return "".join(f"- scope: {{dag_id: {dag_id}}}\n  controls: {{emit: false}}\n" for dag_id in dag_ids)


class Clock:
    """The time as the reader of the file sees it. It passes only by sleeping."""

    def __init__(self):
        self.start = time.time() + 1
        self.passed = 0.0

    def monotonic(self):
        return self.passed

    def time(self):
        return self.start + self.passed

    def sleep(self, seconds):
        self.passed += seconds


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(rules_file, "time", clock)
    return clock


@pytest.fixture
def write(configure, monkeypatch, tmp_path, clock):
    """Writes the rules file of a process that has not read any yet."""
    path = tmp_path / "rules.yaml"
    configure(ol_authoring__rules_file=path)
    monkeypatch.setattr(config, "_state", None)

    def write(text, age=0):
        path.write_text(text)
        os.utime(path, (clock.time() - age,) * 2)

    return write


def new_task(dag_id):
    with DAG(dag_id, schedule=None):
        return bash("t")


def scheduler_sends(dag_id):
    """The same for a DAG's event and for a state that the scheduler sets on a task."""
    dag = round_trip(new_task(dag_id).dag)
    run = SimpleNamespace(dag=dag, dag_id=dag_id, conf={})
    sends = issuing.for_dag(run).emit
    assert issuing.for_task(dag.get_task("t"), dag_id, "t", run).emit == sends
    return sends


def worker_sends(dag_id):
    return issuing.for_task(new_task(dag_id), dag_id, "t", run=None).emit


def test_the_scheduler_never_sleeps_and_sends_what_both_texts_allow(write, clock):
    write(silence("old"), age=HOUR)
    assert [scheduler_sends(name) for name in ("old", "new", "other")] == [False, True, True]
    write(silence("new"))
    assert [scheduler_sends(name) for name in ("old", "new", "other")] == [False, False, True]
    assert clock.passed == 0
    clock.sleep(0.5)
    assert [scheduler_sends(name) for name in ("old", "new", "other")] == [True, False, True]


def test_content_that_either_text_withholds_is_withheld_meanwhile(write):
    rule = "- scope: {{}}\n  controls: {{include_only: [lineage, {}], exclude_facets: [{}], {}: false}}\n"
    write(rule.format("sql", "ownership", "include_sql"), age=HOUR)
    config.rulebook(fresh=True)
    write(rule.format("people", "tags", "hook_lineage"))
    book = config.rulebook(fresh=True, wait=False)
    for decisions in (book.decide(Target("d", "t")), book.decide_unowned()):
        assert decisions.names("include_only") == ("lineage",)
        assert decisions.names("exclude_facets") == ("ownership", "tags")
        assert decisions.flags(("emit", "include_sql", "hook_lineage")) == (True, False, False)


def test_a_scheduler_that_knows_no_earlier_text_withholds_until_the_file_has_settled(write, clock):
    write(silence("hr"))
    assert not scheduler_sends("other")
    assert "still being written" in config.rulebook().unreadable.message
    assert clock.passed == 0
    clock.sleep(0.5)
    assert scheduler_sends("other")


def test_a_task_waits_for_the_rest_of_the_half_second_and_loses_no_event(write, clock):
    write(silence("hr"), age=0.25)
    assert worker_sends("other") and not worker_sends("hr")
    assert clock.passed == pytest.approx(0.25, abs=0.001)


def test_a_task_gives_up_on_a_file_that_keeps_changing(write, clock, monkeypatch):
    def sleep_while_it_grows(seconds):
        clock.passed += seconds
        write(silence(*(f"d{n}" for n in range(round(clock.passed * 10)))))

    write(silence("hr"))
    monkeypatch.setattr(clock, "sleep", sleep_while_it_grows)
    assert not worker_sends("other")
    assert clock.passed <= 1


def test_a_file_from_the_future_counts_as_just_written_and_becomes_readable(write, clock):
    clock.start -= HOUR  # as with a file server whose clock is ahead
    write(silence("hr"), age=-HOUR)
    assert not scheduler_sends("other")
    clock.sleep(0.5)
    assert scheduler_sends("other") and not scheduler_sends("hr")


def test_no_task_waits_for_a_file_that_was_dated_ahead_long_ago(write, clock):
    write(silence("hr"), age=-2 * HOUR)
    clock.start += HOUR
    assert worker_sends("other") and not worker_sends("hr")
    assert clock.passed == 0


@pytest.mark.parametrize("age", [0, -HOUR])
def test_a_file_that_is_touched_and_unchanged_is_no_fault(write, clock, age):
    write(silence("hr"), age=HOUR)
    book = config.rulebook(fresh=True)
    write(silence("hr"), age=age)
    assert config.rulebook(fresh=True) is book
    assert scheduler_sends("other") and clock.passed == 0


def test_a_file_that_is_touched_all_the_time_becomes_readable(write, clock):
    sent = []
    for _ in range(3):
        write(silence("hr"))
        sent.append(scheduler_sends("other"))
        clock.sleep(0.3)
    assert sent == [False, False, True]


def test_text_in_brackets_applies_at_once(write, clock):
    write("# ours\n[{scope: {dag_id: hr}, controls: {emit: false}}]")
    assert worker_sends("other") and not scheduler_sends("hr")
    assert clock.passed == 0

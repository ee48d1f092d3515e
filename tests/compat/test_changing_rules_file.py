"""What is decided while a YAML rules file may still be half written."""

import os
import time
from types import SimpleNamespace

import pytest

from ol_authoring._compat import config
from ol_authoring._enforcement import issuer
from ol_authoring._rules import parsing
from tests.support.compat import DAG, bash, round_trip

HOUR = 3600


def silence(*dag_ids):
    return "".join(f"- scope: {{dag_id: {dag_id}}}\n  controls: {{emit: false}}\n" for dag_id in dag_ids)


class Clock:
    """The time as the reader of the file sees it. It passes only by sleeping."""

    def __init__(self):
        self.start = time.time() + 1
        self.passed = 0.0
        self.while_sleeping = lambda: None

    def time(self):
        return self.start + self.passed

    def sleep(self, seconds):
        self.passed += seconds
        self.while_sleeping()


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(parsing, "time", clock)
    return clock


@pytest.fixture
def write(configure, monkeypatch, tmp_path, clock):
    path = tmp_path / "rules.yaml"
    configure(ol_authoring__rules_file=path)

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
    sends = issuer.for_dag(run).emit
    assert issuer.for_task(dag.get_task("t"), dag_id, "t", run).emit == sends
    return sends


def worker_sends(dag_id):
    return issuer.for_task(new_task(dag_id), dag_id, "t", run=None).emit


in_any_process = pytest.mark.parametrize("sends", [scheduler_sends, worker_sends])


@in_any_process
def test_a_process_waits_for_the_rest_of_the_half_second_and_loses_no_event(write, clock, sends):
    clock.start -= 0.75
    write(silence("hr"), age=0.25)
    assert sends("other") and not sends("hr")
    assert clock.passed == pytest.approx(0.25, abs=0.1)


@in_any_process
def test_the_first_half_of_a_file_is_never_trusted_even_if_it_was_seen_before(write, clock, sends):
    def write_the_rest():
        clock.while_sleeping = lambda: None
        write(silence("lab", "hr"), age=0.4)

    for _ in range(2):
        clock.start = time.time() - clock.passed
        write(silence("lab"))
        clock.while_sleeping = write_the_rest
        assert not sends("hr") and sends("other")
        clock.sleep(3)


@in_any_process
def test_no_earlier_text_is_kept(write, clock, sends):
    write(silence("old"), age=HOUR)
    assert not sends("old")
    write(silence("new"))
    assert sends("old") and not sends("new")


@in_any_process
def test_a_file_that_keeps_changing_is_unreadable_after_a_second(write, clock, sends):
    clock.start -= HOUR
    clock.while_sleeping = lambda: write(silence("hr") * round(clock.passed * 10))
    write(silence("hr"))
    assert "still being written" in config.rulebook(fresh=True).unreadable.message
    assert clock.passed == 1
    assert not sends("other")


def test_a_file_from_a_server_whose_clock_is_ahead_costs_a_process_one_wait(write, clock):
    clock.start -= HOUR
    write(silence("hr"), age=-HOUR)
    assert scheduler_sends("other") and not scheduler_sends("hr")
    assert clock.passed == 0.5


def test_no_task_waits_for_a_file_that_was_dated_ahead_long_ago(write, clock):
    write(silence("hr"), age=-2 * HOUR)
    clock.start += HOUR
    assert worker_sends("other") and not worker_sends("hr")
    assert clock.passed == 0


def test_a_file_that_is_touched_and_unchanged_is_not_parsed_again(write):
    write(silence("hr"), age=HOUR)
    book = config.rulebook(fresh=True)
    write(silence("hr"))
    assert config.rulebook(fresh=True) is book


def test_text_in_brackets_applies_at_once(write, clock):
    clock.start -= HOUR
    write("# ours\n[{scope: {dag_id: hr}, controls: {emit: false}}]")
    assert worker_sends("other") and not scheduler_sends("hr")
    assert clock.passed == 0

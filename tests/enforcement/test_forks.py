"""The provider builds events in a fork, which never gets a lock that another thread held."""

import subprocess
import sys

import pytest

from tests.support.home import ROOT

# A thread stops in the middle of a decision, at the first call of a function with the given name.
# The alarm only ends a child that hangs.
FORK_BESIDE_A_THREAD = """
import os, signal, sys, threading
from ol_authoring._rules.scopes import Target
from ol_authoring._decisions.rulebook import Rulebook, Sources

RULES = b"- {scope: {dag_id: hr}, controls: {emit: false}}"
stopped = threading.Event()

def decide():
    return list(Rulebook(Sources(files={"rules.yaml": RULES})).decide(Target("hr", "t")).changed)

def stop(frame, event, argument):
    if frame.f_code.co_name == sys.argv[1]:
        stopped.set()
        threading.Event().wait()

threading.Thread(target=lambda: (sys.settrace(stop), decide()), daemon=True).start()
assert stopped.wait(60)
if os.fork() == 0:
    signal.alarm(30)
    print(decide(), flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.once
@pytest.mark.parametrize("function", ["changed", "tier", "rule_of"])
def test_a_child_decides_wherever_the_other_thread_stood(function):
    done = subprocess.run(
        [sys.executable, "-c", FORK_BESIDE_A_THREAD, function], capture_output=True, text=True
    )
    assert done.stdout == "['emit']\n", done.stderr


ISSUE_A_PERMIT = """
import sys
import airflow.providers.openlineage.plugins.listener
from ol_authoring._enforcement import issuer
from tests.support.compat import DAG, bash

for policy in ({"mask": ["secrets"]}, {"mask_patterns": ["E-1"]}, {"mask": ["sql_literals"]}):
    task = bash("t", dag=DAG("d", schedule=None), lineage_policy=policy)
    task.sql = "SELECT 1"
    assert issuer.for_task(task, "d", "t", None).emit
    print("loaded:", *(name for name in ("regex", "sqlglot") if name in sys.modules))
"""


def test_what_only_some_policies_need_is_imported_for_those_and_before_the_fork():
    done = subprocess.run([sys.executable, "-c", ISSUE_A_PERMIT], capture_output=True, text=True, cwd=ROOT)
    loaded = [line for line in done.stdout.splitlines() if line.startswith("loaded:")]
    assert loaded == ["loaded:", "loaded: regex", "loaded: regex sqlglot"], done.stderr


LOAD_THE_LISTENER = """
import inspect, re, sys
import airflow.providers.openlineage.plugins.listener
from airflow.timetables.trigger import CronTriggerTimetable
from ol_authoring._enforcement import issuer

assert "airflow.providers.common.compat.lineage.entities" in sys.modules
before = len(re._cache)
CronTriggerTimetable("0 0 * * *", timezone="UTC"), inspect.getsource(issuer.for_dag)
assert len(re._cache) == before
"""


@pytest.mark.every_version
def test_what_each_fork_would_load_is_loaded_with_the_listener():
    done = subprocess.run([sys.executable, "-c", LOAD_THE_LISTENER], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

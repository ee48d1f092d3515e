"""A process forks while another thread decides."""

import ast
import subprocess
import sys
import threading
import warnings

import pytest

from ol_authoring._core.concurrency import ignoring_warnings
from tests.support.home import ROOT

pytestmark = pytest.mark.once

# A thread stops in the middle of a decision, at the first call of a function with the given name. It goes
# on once the fork is over, or has begun to wait for it. The alarm only ends a child that hangs.
FORK = """
import os, signal, sys, threading, time, warnings
from ol_authoring._core.target import Target
from ol_authoring._decisions.rulebook import Rulebook, Sources

function, file = sys.argv[1:]
RULES = b"- {scope: {dag_id: '([a-z]+_?)+_prod'}, match_mode: regex, controls: {emit: false}}"
stopped, go_on = threading.Event(), threading.Event()

def decide():
    book = Rulebook(Sources(path="rules.yaml", content=RULES))
    return list(book.decide(Target("hr_prod", "t")).changed)

def stop_once(frame, event, argument):
    if frame.f_code.co_name == function and frame.f_code.co_filename.endswith(file):
        sys.settrace(None)
        stopped.set()
        go_on.wait()

def decide_and_stop():
    sys.settrace(stop_once)
    decide()

def notice_waiting(frame, event, argument):
    if event == "c_call" and argument is time.sleep:
        go_on.set()

filters = list(warnings.filters)
threading.Thread(target=decide_and_stop, daemon=True).start()
assert stopped.wait(60)
sys.setprofile(notice_waiting)
if os.fork() == 0:
    signal.alarm(30)
    print(decide(), warnings.filters == filters, flush=True)
    os._exit(0)
go_on.set()
os.wait()
"""


@pytest.mark.parametrize(
    ("function", "file"),
    [
        ("changed", "decision.py"),
        ("tier", "rule.py"),
        ("<module>", "yaml_text.py"),
        ("<module>", "timed.py"),
        ("sequence", "timed.py"),
    ],
)
def test_a_child_decides_wherever_the_other_thread_stood(function, file):
    done = subprocess.run([sys.executable, "-c", FORK, function, file], capture_output=True, text=True)
    assert done.stdout == "['emit'] True\n", done.stderr


def test_only_this_threads_warnings_are_ignored_and_only_for_the_block():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with ignoring_warnings():
            warnings.warn("ours", stacklevel=1)
            other = threading.Thread(target=warnings.warn, args=["theirs"])
            other.start()
            other.join()
        warnings.warn("later", stacklevel=1)
    assert [str(warning.message) for warning in caught] == ["theirs", "later"]


FOLDERS = ("_fields", "_core", "_rules", "_decisions", "_redaction", "_compat", "_resolution", "_enforcement")
DECIDING = [
    file
    for folder in FOLDERS
    for file in sorted((ROOT / "ol_authoring" / folder).rglob("*.py"))
    if file.name != "concurrency.py"
]
LOCKS = {"Lock", "RLock", "Condition", "Semaphore", "BoundedSemaphore", "catch_warnings"}


def hazards(node, in_function=False, guarded=False):
    """The line of each lock, and of each import in a function that a fork would not wait for."""
    if isinstance(node, ast.FunctionDef):
        # A function that wraps an `original` runs as Airflow imports its module, not as an event is decided.
        wraps = [argument.arg for argument in node.args.args][:1] == ["original"]
        in_function = not wraps
        guarded = "delaying_forks()" in map(ast.unparse, node.decorator_list)
    elif isinstance(node, ast.With):
        guarded = guarded or "delaying_forks()" in map(ast.unparse, node.items)
    elif isinstance(node, ast.Attribute) and node.attr in {*LOCKS, "cached_property"}:
        yield node.lineno
    elif isinstance(node, (ast.Import, ast.ImportFrom)):
        names = {alias.name for alias in node.names}
        is_locking = "cached_property" in names and node.module == "functools"
        if is_locking or names & LOCKS or (in_function and not guarded):
            yield node.lineno
    for child in ast.iter_child_nodes(node):
        yield from hazards(child, in_function, guarded)


def test_nothing_that_decides_or_redacts_takes_a_lock_that_a_child_could_inherit():
    found = [f"{file}:{line}" for file in DECIDING for line in hazards(ast.parse(file.read_text()))]
    assert DECIDING and found == [], "Use what ol_authoring._core.concurrency has in its place."


@pytest.mark.parametrize(
    "code",
    [
        "from functools import cached_property",
        "lock = threading.Lock()",
        "with warnings.catch_warnings(): pass",
        "def decide():\n import yaml",
        "def wrap(original):\n def decide():\n  import yaml",
    ],
)
def test_that_check_finds_each_kind(code):
    assert len(list(hazards(ast.parse(code)))) == 1

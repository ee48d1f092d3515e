"""No DAG file can end the command, hang it, or change another file's result."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from ol_authoring._cli import fork_pool
from tests.cli.project import rule
from tests.support.compat import AIRFLOW

TIMEOUT = "dag_processor" if AIRFLOW >= (3, 0) else "core"
SOUND = "with DAG('{}', schedule=None): bash('load')"
#: Writes its process's id, and then never ends.
STUCK = """
    import os, pathlib, signal, time
    signal.signal(signal.SIGALRM, signal.SIG_IGN), signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pathlib.Path("pid.new").write_text(str(os.getpid())), os.rename("pid.new", "pid")
    time.sleep(600)
"""


def emitting(done):
    return {dag["dag_id"]: dag["controls"]["emit"]["value"] for dag in done.json["dags"]}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def has_ended(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.every_version
@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("os._exit(0)", "it ended its process, with status 0"),
        ("os.fork() or time.sleep(600); os._exit(3)", "it ended its process, with status 3"),
        ("os.abort()", f"signal {signal.SIGABRT:d}"),
        ("import ctypes; ctypes.string_at(0)", f"signal {signal.SIGSEGV:d}"),
        ("os.kill(os.getpid(), signal.SIGKILL)", f"signal {signal.SIGKILL:d}"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
    ],
)
def test_a_file_that_ends_its_process_is_named_and_the_rest_are_judged(project, code, cause):
    quietly = "faulthandler.disable(); resource.setrlimit(resource.RLIMIT_CORE, (0, 0))"
    project.dag("a", f"import faulthandler, os, resource, signal, time; {quietly}\n{code}")
    project.dag("b", SOUND.format("b"))
    done = project.on_dags("check")
    assert done.status == 1
    assert done.out.startswith("dags/a.py")
    assert cause in done.words
    assert done.out.endswith("Checked 1 DAG and 1 task: 1 error and 0 warnings.\n")


@pytest.mark.parametrize(
    "code",
    [
        "sys.stdout.close(); sys.stderr.close()",
        "os.close(1); os.close(2)",
        "threading.Thread(target=time.sleep, args=[600]).start()",
        "import atexit; atexit.register(time.sleep, 600)",
        "os.fork() or time.sleep(600)",
        "os.fork() and os.wait()",
        "os._exit = print",
        "assert os.read(0, 1) == b''",
    ],
)
def test_a_file_that_loads_is_judged_whatever_it_leaves_behind(project, code):
    project.dag("a", f"import os, sys, threading, time\n{code}\n{SOUND.format('a')}")
    project.dag("b", SOUND.format("b"))
    assert project.on_dags("check", "--strict") == (0, "Checked 2 DAGs and 2 tasks: no findings.\n", "")


def test_a_process_that_a_file_started_is_ended(project):
    project.dag(
        "a",
        "import subprocess\nprint(subprocess.Popen(['sleep', '600']).pid, file=open('pid', 'w'), flush=True)",
    )
    project.on_dags("check")
    assert wait_for(lambda: has_ended(project.path / "pid"))


@pytest.mark.every_version
def test_a_file_that_hangs_is_ended_at_the_time_out(project, configure):
    configure(**{f"{TIMEOUT}__dag_file_processor_timeout": 2})
    project.dag("a", STUCK)
    project.dag("b", SOUND.format("b"))
    done = project.on_dags("explain", "--format=json")
    assert (done.status, emitting(done)) == (1, {"b": True})
    assert "dags/a.py: error: import-error" in done.err
    assert f"after 2 s. Move slow work into a task, or raise [{TIMEOUT}] dag_file_processor" in done.words
    assert has_ended(project.path / "pid")


@pytest.mark.once
def test_a_command_that_is_stopped_leaves_no_child(project, environment):
    project.dag("a", STUCK)
    with subprocess.Popen(
        [sys.executable, "-m", "ol_authoring", "check", "dags"], env=environment
    ) as command:
        wait_for((project.path / "pid").exists)
        command.terminate()
    assert command.returncode == 128 + signal.SIGTERM
    assert has_ended(project.path / "pid")


@pytest.mark.once
@pytest.mark.skipif(fork_pool.CORES < 2, reason="needs two cores")
def test_files_load_side_by_side(project):
    for own, other in ("ab", "ba"):
        wait = f"while not os.path.exists('{other}'): time.sleep(0.01)"
        project.dag(own, f"import os, time\nos.mkdir('{own}')\n{wait}\n{SOUND.format(own)}")
    assert project.on_dags("check").out == "Checked 2 DAGs and 2 tasks: no findings.\n"


@pytest.mark.parametrize(
    ("change", "shows"),
    [
        ("import shared; shared.QUIET = True", "__import__('shared').QUIET"),
        ("DAG.quiet = True", "hasattr(DAG, 'quiet')"),
        ("sys.path.append('/quiet')", "'/quiet' in sys.path"),
        ("os.environ['QUIET'] = '1'", "'QUIET' in os.environ"),
        ("os.chdir('dags')", "os.getcwd().endswith('dags')"),
    ],
)
def test_what_a_file_changes_holds_for_that_file_alone(project, change, shows):
    (project.path / "dags" / "shared.py").write_text("QUIET = False")
    dag = "import os, sys\n{}\nd = extend(DAG('{}', schedule=None), emit=not ({}))"
    project.dag("a", dag.format(change, "a", shows))
    others = [f"b{number}" for number in range(3)]
    for name in others:
        project.dag(name, dag.format("", name, shows))
    assert emitting(project.on_dags("explain", "--format=json")) == {
        "a": False,
        **dict.fromkeys(others, True),
    }
    assert "QUIET" not in os.environ


@pytest.mark.every_version
def test_the_warm_up_leaves_no_dag_behind(project):
    project.dag("a", SOUND.format("a"))
    assert emitting(project.on_dags("explain", "--format=json")) == {"a": True}


def test_names_of_the_authors_own_types_arrive_as_text(project):
    (project.path / "dags" / "names.py").write_text("import enum\nclass Name(str, enum.Enum): HR = 'hr'")
    project.dag("a", "from names import Name\nd = DAG(Name.HR, schedule=None, tags=[Name.HR])")
    project.rules(rule({"dag_id": "hr"}, emit=False))
    assert emitting(project.on_dags("explain", "--format=json")) == {"hr": False}
    assert "names" not in sys.modules


@pytest.mark.once
def test_a_dag_too_large_for_a_pipes_buffer_arrives_whole(project):
    project.dag("a", "with DAG('a', schedule=None): [bash(f'{n:0240}') for n in range(400)]")
    assert project.on_dags("check").out == "Checked 1 DAG and 400 tasks: no findings.\n"

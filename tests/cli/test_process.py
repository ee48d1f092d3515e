"""What holds for every command: streams, exit statuses, and starting Airflow."""

import configparser
import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ol_authoring._cli import arguments, console, startup
from tests.cli.project import rule, run_and_list_imports, without_untested_note
from tests.support.compat import AIRFLOW
from tests.support.home import ROOT

NOISY = """
    import atexit, logging, os, subprocess
    print("noise"); os.write(1, b"noise"); subprocess.run(["echo", "noise"])
    logging.getLogger("airflow.task").error("noise")
    with DAG("noisy", schedule=None):
        bash("load")
"""
SCRIPT = Path(sys.executable).with_name("ol-authoring")


def start(environment, *command):
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300, check=False)
    done.stdout, done.stderr = map(without_untested_note, (done.stdout, done.stderr))
    return done


@pytest.mark.every_version
def test_the_command_applies_cluster_policies_prints_only_results_and_leaves_no_home(project, environment):
    project.dag("noisy", f"{NOISY}    atexit.register(print, 'noise')")
    project.dag("exits", "raise SystemExit(0)")
    project.dag("warns", "with emission_policy(emit=False): pass")
    project.rules(rule(include_sql=False, locked=True))
    (project.path / "airflow_local_settings.py").write_text(
        "import ol_authoring\n"
        "def task_policy(task):\n"
        "    ol_authoring.extend_global_openlineage_emission_policy(task, include_sql=True)\n"
    )
    environment["PYTHONPATH"] += f"{os.pathsep}{project.path}"
    done = start(environment, SCRIPT, "check", "dags", "--rules", "rules.json", "--format", "json")
    assert done.returncode == 1 and "noise" not in done.stderr
    assert [(f["code"], f["where"]) for f in json.loads(done.stdout)["findings"]] == [
        ("blocked-override", "../airflow_local_settings.py:3"),
        ("import-error", "exits.py:2"),
        ("no-effect", "warns.py:2"),
    ]
    assert not Path(environment["AIRFLOW_HOME"]).exists()


@pytest.mark.every_version
@pytest.mark.skipif(AIRFLOW < (3, 2), reason="Airflow takes commands from 3.2 on")
def test_airflow_offers_the_same_commands(project, environment):
    project.dag("noisy", NOISY)
    project.rules(rule({"dag_id": "gone"}, emit=False))
    flags = ("check", "--strict", "dags", "--rules", "rules.json")
    done = start(environment, sys.executable, "-m", "airflow", "lineage-policy", *flags)
    results = re.sub(r".*\[py\.warnings\].*\n", "", done.stdout)  # Airflow's own, before our command starts
    assert (done.returncode, results) == (1, project.run(*flags).out)


@pytest.mark.once
@pytest.mark.skipif(AIRFLOW < (3, 2), reason="Airflow takes commands from 3.2 on")
def test_airflow_offers_scan_too(project, environment):
    project.dag(
        "quiet", "quiet = DAG('quiet', schedule=None, default_args={'lineage_policy': {'emit': False}})"
    )
    (project.path / "events").write_text('{"job": {"name": "quiet"}}')
    flags = ("scan", "events", "--dags", "dags")
    done = start(environment, sys.executable, "-m", "airflow", "lineage-policy", *flags)
    assert (done.returncode, done.stdout) == (1, project.run(*flags).out)


@pytest.mark.skipif(AIRFLOW >= (3, 0), reason="a DAG file reaches the database most directly on Airflow 2")
def test_a_dag_that_reads_a_variable_creates_no_database(project, environment):
    home = Path(environment["AIRFLOW_HOME"])
    home.mkdir()
    project.dag("d", "from airflow.models import Variable\nd = DAG(Variable.get('id', 'd'), schedule=None)")
    assert start(environment, SCRIPT, "check", "dags").stdout == "Checked 1 DAG and 0 tasks: no findings.\n"
    assert list(home.iterdir()) == []


def test_a_closing_bracket_in_column_0_of_airflow_cfg_gets_one_message(project, environment):
    config = project.path / "airflow.cfg"
    config.write_text('[openlineage]\nemission_policy = [\n  {"scope": {}, "controls": {"emit": false}}\n]\n')
    done = start({**environment, "AIRFLOW_CONFIG": str(config)}, SCRIPT, "doctor")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith(f"ol-authoring: {config}:4: ")
    assert "indent it" in done.stderr


@pytest.mark.once
@pytest.mark.parametrize(
    ("text", "line"),
    [("[s]\ntransport = {\nsecret}", 3), ("secret = 1", 1), ('[s]\np = [\n{"secret": 1},\n{"secret": 2}', 4)],
)
def test_a_fault_in_airflow_cfg_is_named_by_its_line_and_never_quoted(text, line):
    with pytest.raises(configparser.Error) as caught:
        configparser.ConfigParser().read_string(text, "airflow.cfg")
    message = startup.config_fault(caught.value)
    assert message.startswith(f"airflow.cfg:{line}: ")
    assert "secret" not in message


@pytest.mark.once
@pytest.mark.parametrize("argv", [["--help"], ["check", "--help"], ["check", "no-such-folder"]])
def test_help_and_a_wrong_path_are_answered_without_importing_airflow(environment, argv):
    done, imported = run_and_list_imports(environment, *argv)
    assert "usage: ol-authoring" in done.stdout or "no such file or folder" in done.stderr
    assert "ol_authoring" in imported and "airflow" not in imported
    assert not Path(environment["AIRFLOW_HOME"]).exists()


def test_verbose_shows_the_noise_on_standard_error(project):
    project.dag("noisy", NOISY)
    done = project.on_dags("check", "--verbose")
    assert done.out == "Checked 1 DAG and 1 task: no findings.\n"
    assert done.err.count("noise") >= 3


@pytest.mark.once
@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["check", "dag"], "dag: there is no such file or folder. Did you mean 'dags'?"),
        (["explain", "dags/sale.py"], "Did you mean 'dags/sales.py'?"),
        (["check", "dags", "--rules", "rule.json"], "Did you mean 'rules.json'?"),
        (["check", "dags", "--rules", ""], "there is no such file or folder. Check the path."),
        (["check", "rules.json"], "this is no DAG file or folder. For a file of rules, use --rules."),
        (["check", "cut.zip"], "cut.zip: this zip file is damaged."),
        (["diff", "dags"], "dags: this is no snapshot, or a damaged one (Is a directory)."),
        (["check"], "Airflow's DAGs folder does not exist. Give the path of your DAGs."),
    ],
)
def test_a_wrong_path_gets_one_line(project, argv, message):
    project.dag("sales", "")
    (project.path / "cut.zip").write_text("PK")
    done = project.run(*argv)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err


@pytest.mark.once
def test_a_wrong_command_gets_the_nearest_one(capsys):
    with pytest.raises(SystemExit, match="2"):
        arguments.parse(["chekc"])
    assert "Did you mean 'check'?" in capsys.readouterr().err


@pytest.mark.once
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("argv", [["check"], ["explain", "--format=json"], ["migrate"]])
def test_a_full_disk_gets_one_line(project, argv):
    project.dag("d", "d = DAG('d', schedule=None)")
    assert project.on_dags(*argv).status == 0
    with Path("/dev/full").open("w") as full, os.fdopen(os.dup(1), "w") as captured:
        os.dup2(full.fileno(), 1)
        try:
            done = project.on_dags(*argv)
        finally:
            os.dup2(captured.fileno(), 1)
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert done.err.startswith("ol-authoring: the output cannot be written (No space left on device).")


@pytest.mark.once
@pytest.mark.parametrize(
    ("argv", "closed", "status"),
    [("scan -", "<&-", 2), ("scan events", ">&-", 0), ("scan - ", "<&- >&- 2>&-", 2), ("schema", ">&-", 0)],
)
def test_a_closed_standard_stream_gives_no_traceback(project, environment, argv, closed, status):
    (project.path / "events").write_text('{"job": {"name": "a"}}')
    done = start(environment, "sh", "-c", f'"$0" {argv} {closed}', SCRIPT)
    assert done.returncode == status and "Traceback" not in done.stderr and "report this" not in done.stderr


@pytest.mark.once
@pytest.mark.parametrize(("no_color", "shown"), [("", b"\x1b[31mfault\x1b[0m\r\n"), ("1", b"fault\r\n")])
def test_a_terminal_gets_colour_unless_no_color_is_set(monkeypatch, no_color, shown):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb") as reader, os.fdopen(terminal, "w") as writer:
        console.Stream(writer).line("fault", "red")
        assert reader.readline() == shown


def test_the_version_is_that_of_the_changelog_and_needs_no_command(environment):
    done = start(environment, SCRIPT, "--version")
    (newest, *_) = re.findall(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)
    assert (done.returncode, done.stdout) == (0, f"ol-authoring {newest}\n")

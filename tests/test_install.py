"""The package as users get it: installed into a new environment, away from this checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib import metadata

import pytest
from uv import find_uv_bin

from tests.support.compat import AIRFLOW
from tests.support.docs import blocks
from tests.support.home import ROOT, copy_source

pytestmark = pytest.mark.slow

# The very versions that the suite runs on, so that nothing needs to be downloaded again.
PINS = "\n".join(f"{d.name}=={d.version}" for d in metadata.distributions() if d.name != "ol-authoring")


def run(*command, cwd, **environment):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTEST", "AIRFLOW"))
    }
    done = subprocess.run(command, cwd=cwd, env=inherited | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    folder = tmp_path / "ol-authoring"
    copy_source(ROOT / "ol_authoring", folder / "ol_authoring")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "copy"]):
        run("git", *command, cwd=folder)
    return folder


def install(folder, *requirements):
    (folder / "pins.txt").write_text(PINS)
    run(find_uv_bin(), "venv", "-q", "-p", sys.executable, "env", cwd=folder)
    run(find_uv_bin(), "pip", "install", "-q", "-p", "env", "-c", "pins.txt", *requirements, cwd=folder)
    return folder / "env/bin"


README_TEST = """
def test_the_example(lineage_events):
    events = lineage_events(payroll(), conf={"employee": "E-20417"})
    assert events.kinds == {"lineage"} and events.find("/hr/pay.csv")
"""


def assert_the_readme_example_runs(programs, folder):
    folder.mkdir()
    (folder / "test_readme.py").write_text(blocks("README.md")[0].text + README_TEST)
    assert "1 passed" in run(programs / "pytest", cwd=folder, AIRFLOW_HOME=str(folder))
    assert "1 DAG and 1 task" in run(
        programs / "ol-authoring", "check", "test_readme.py", cwd=folder, AIRFLOW_HOME=str(folder)
    )
    script = "from importlib.metadata import version; print(version('ol-authoring'))"
    installed = run(programs / "python", "-c", script, cwd=folder)
    assert run(programs / "ol-authoring", "--version", cwd=folder) == f"ol-authoring {installed}"


def test_with_the_wheel_the_fixture_works_in_another_project_and_leaves_its_airflow_alone(clone, tmp_path):
    run(find_uv_bin(), "build", "-q", "--wheel", "-p", sys.executable, cwd=clone)
    programs = install(tmp_path, *clone.glob("dist/*.whl"), "pytest")
    (example,) = blocks("docs/testing.md", "install")
    text = example.text
    if AIRFLOW < (3, 0):
        text = text.replace("airflow.sdk", "airflow").replace("providers.standard.", "")
    project, home = tmp_path / "project", tmp_path / "users-home"
    project.mkdir(), home.mkdir()
    (project / "test_payroll.py").write_text(text)
    backend = f'{{"type": "file", "log_file_path": "{home}/backend", "append": true}}'
    (project / "openlineage.yml").write_text(f"transport: {backend}")
    (home / "airflow.cfg").write_text(f"[openlineage]\ntransport = {backend}\nselective_enable = True\n")

    assert "2 passed" in run(programs / "pytest", cwd=project, AIRFLOW_HOME=str(home))
    assert [file.name for file in home.rglob("*") if file.is_file()] == ["airflow.cfg"]
    assert list(tmp_path.glob("env/lib/*/site-packages/ol_authoring/py.typed"))
    if AIRFLOW >= (3, 0):
        assert_the_readme_example_runs(programs, tmp_path / "readme")


@pytest.mark.once
def test_from_a_git_url_the_demo_runs(clone, tmp_path):
    programs = install(tmp_path, f"git+{clone.as_uri()}", "pytest")
    assert_the_readme_example_runs(programs, tmp_path / "readme")
    copy_source(ROOT / "demo", tmp_path / "demo")
    output = run(programs / "python", "demo/run.py", cwd=tmp_path)

    without, _, output = output.partition("== With the policy")
    assert '@lineage_policy(mask=["secrets", "emails"])' in without
    assert "dagRun.conf.employee" in without and "of 1 DAG: no findings." in output
    sections = {text.split("\n")[0]: text for text in output.split("\n\n")[1:]}
    assert "sent: nothing" in sections["payroll.decrypt"]
    assert "source: echo done; owner: payroll-team; run conf: none" in sections["payroll.publish"]
    assert "/hr/payslips.csv; source: none; owner: none; run conf: none" in sections["payroll.extract"]
    assert "source: none" in sections["payroll.export"] and "BLOCKED" in sections["payroll.export"]
    assert "sent: COMPLETE" in sections["payroll"]

    pip, doctor = map(shlex.split, blocks("README.md", "install")[0].text.splitlines())
    run(find_uv_bin(), *pip, "-p", "env", "-c", "pins.txt", cwd=tmp_path)
    assert "seams" in run(programs / doctor[0], *doctor[1:], cwd=tmp_path, AIRFLOW_HOME=str(tmp_path)).lower()


#: As in Airflow's constraints for 2.11.0.
OLD_PINS = {
    "apache-airflow-providers-common-compat": "1.7.0",
    "apache-airflow-providers-common-sql": "1.27.1",
    "apache-airflow-providers-openlineage": "2.3.0",
    "openlineage-integration-common": "1.33.0",
    "openlineage-python": "1.33.0",
    "openlineage_sql": "1.33.0",
    "requests": "2.32.3",
}
WITHOUT_THE_PACKAGE = """
import json
from airflow.providers.openlineage.utils.emission_policy import resolve_task_emission_policy as resolve
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, TaskGroup, task

POLICY = {"lineage_policy": {"emit": False}}
def load(day=None): ...
def bash(dag=None, **kwargs):
    return BashOperator(task_id="t", bash_command="true", dag=dag, **kwargs)
def mapped():
    return task(**POLICY)(load).expand(day=[1]).operator

forms = {
    "import": lambda: __import__("ol_authoring"),
    "keyword": lambda: bash(**POLICY),
    "partial": lambda: BashOperator.partial(task_id="t", **POLICY),
    "@task": lambda: task(**POLICY)(load)(),
    "override": lambda: task(load).override(**POLICY)(),
    "mapped @task": mapped,
    "mapped @task as it runs": lambda: mapped().unmap({"op_kwargs": {"day": 1}}),
    "default_args of a task": lambda: bash(default_args=POLICY),
    "default_args of a group": lambda: bash(task_group=TaskGroup("g", default_args=POLICY)),
    "default_args of a DAG": lambda: bash(DAG("other", default_args=POLICY)),
    "no policy": bash,
}
results = {}
for name, form in forms.items():
    try:
        with DAG("d"):
            answer = resolve(form(), "d", "t")
        results[name] = {"emit": answer.emit, "hook_lineage": answer.hook_lineage}
    except (TypeError, ImportError) as error:
        assert "lineage_policy" in str(error) or "ol_authoring" in str(error)
        results[name] = "fails"
print(json.dumps(results))
"""


@pytest.mark.once
def test_with_the_manuals_pins_lifted_it_installs_and_an_uninstall_does_what_the_manual_says(clone, tmp_path):
    kept = [pin for pin in PINS.splitlines() if pin.split("==")[0] not in OLD_PINS]
    old = [f"{name}=={version}" for name, version in OLD_PINS.items()]
    (tmp_path / "constraints.txt").write_text("\n".join(kept + old))
    grep, pip = blocks("docs/upgrading.md", "install")[0].text.splitlines()
    run("sh", "-c", grep, cwd=tmp_path)
    assert (tmp_path / "lifted.txt").read_text().splitlines() == kept
    pip = re.sub(r"==\S+", f"=={metadata.version('apache-airflow')}", pip)
    run(find_uv_bin(), "venv", "-q", "-p", sys.executable, "env", cwd=tmp_path)
    run(find_uv_bin(), *shlex.split(pip), "-p", "env", cwd=tmp_path)

    run(find_uv_bin(), "pip", "uninstall", "-p", "env", "ol-authoring", cwd=tmp_path)
    ours = {"scope": {}, "controls": {"emit": False, "include_sql": False}}
    theirs = {"scope": {}, "controls": {"hook_lineage": False}}
    environment = {
        "PYTHONPATH": "",
        "AIRFLOW_HOME": str(tmp_path / "home"),
        "AIRFLOW__OPENLINEAGE__EMISSION_POLICY": json.dumps([ours, theirs]),
    }
    (tmp_path / "forms.py").write_text(WITHOUT_THE_PACKAGE)
    output = run(tmp_path / "env/bin/python", "forms.py", cwd=tmp_path, **environment)
    results = json.loads(output.splitlines()[-1])
    sent = results.pop("no policy")
    assert sent == {"emit": True, "hook_lineage": False}
    assert {form for form, result in results.items() if result == sent} == {
        "mapped @task",
        *(f"default_args of a {holder}" for holder in ("task", "group", "DAG")),
    }
    assert all(result in (sent, "fails") for result in results.values())

"""The range of tested versions, and what is said of a newer one."""

import json
import re
import subprocess
import sys

import pytest

from ol_authoring._compat.versions import TESTED, TESTED_PROVIDER
from tests.support.home import ROOT


@pytest.mark.once
def test_the_readme_the_requirements_and_the_test_matrix_have_that_range():
    airflow, provider = TESTED
    readme = (ROOT / "README.md").read_text()
    assert f"Airflow {airflow.oldest} to {airflow.newest}," in readme
    assert f"`{provider.name}` {provider.oldest} to {provider.newest}." in readme
    requirements, matrix = ((ROOT / name).read_text() for name in ("pyproject.toml", "Makefile"))
    assert f'"apache-airflow>={airflow.oldest}"' in requirements
    assert f'"{provider.name}>={provider.oldest}"' in requirements
    airflows = sorted(re.findall(r"^python_([\d.]+) :=", matrix, re.MULTILINE))
    assert [airflows[0], airflows[-1]] == [airflow.oldest, airflow.newest]
    assert sorted(re.findall(rf"{provider.name}==(\d+\.\d+)", matrix)) == [provider.oldest, provider.newest]


@pytest.mark.parametrize("package", TESTED, ids=lambda package: package.module)
def test_doctor_and_check_give_a_note_on_a_newer_release_and_do_not_fail(package, project, monkeypatch):
    def outputs(version):
        monkeypatch.setattr(sys.modules[package.module], "__version__", version)
        as_json = project.on_dags("check", "--strict", "--format=json")
        assert as_json.json["findings"] == []
        return [project.run("doctor"), project.on_dags("check", "--strict"), as_json]

    project.drops_untested_note = False
    project.dag("d", "with DAG('d', schedule=None): bash('t', lineage_policy={'emit': False})")
    assert project.run("doctor").status == 0  # Airflow reads its version too, as its modules are imported
    major, minor = package.newest.split(".")
    newer = f"{major}.{int(minor) + 1}.0b1"
    for done in outputs(newer):
        assert done.status == 0
        assert f"note: ol-authoring is not tested with {package.name} {newer}" in done.words
        assert f"only up to {package.name} {package.newest}" in done.words
    assert [
        done for done in outputs(f"{package.newest}.9") if f"tested with {package.name}" in done.words
    ] == []


RUN = """
import json, logging, pathlib, sys
import airflow.providers.openlineage as provider
from ol_authoring.testing import _runner
from tests.support.compat import DAG, bash

provider.__version__ = "2.999.0"
home, databases, policy, rules = sys.argv[1:]
logging.getLogger("ol_authoring").addHandler(logging.FileHandler(f"{home}/log"))
with DAG("d", schedule=None) as dag:
    for task_id in "ab":
        bash(task_id, lineage_policy=json.loads(policy))
result = _runner.run(dag, pathlib.Path(home), pathlib.Path(databases), json.loads(rules), None)
print("sent", sum(event["job"]["name"] != "d" for event in result.events), result.errors)
"""
NO_SQL = {"include_sql": False}


@pytest.mark.once
@pytest.mark.parametrize(
    ("policy", "rules", "warnings"),
    [(NO_SQL, [], 1), (None, [{"scope": {}, "controls": NO_SQL}], 1), (None, [], 0)],
    ids=["a policy", "a rule", "neither"],
)
def test_a_process_with_a_policy_logs_one_warning_and_sends_its_events(
    tmp_path, pytestconfig, policy, rules, warnings
):
    arguments = [tmp_path, pytestconfig.cache.mkdir("ol_authoring"), json.dumps(policy), json.dumps(rules)]
    done = subprocess.run([sys.executable, "-c", RUN, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert "sent 4 []" in done.stdout, done.stderr
    assert (tmp_path / "log").read_text().count(f"not tested with {TESTED_PROVIDER.name} 2.999.0") == warnings

"""Tests that test_recipes.py runs against its changed copy of the package."""

import json
import logging
from pathlib import Path

import pytest
from airflow.providers.openlineage.plugins.listener import OpenLineageListener

from ol_authoring import Policy, PolicyError, explain
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._ui import views
from tests.cli.project import Project, rule
from tests.support.compat import DAG, bash, round_trip


@pytest.fixture
def project(tmp_path, capfd, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, capfd)


def test_the_new_control_and_scope_key_decide_real_events(lineage_events):
    with DAG("hr", schedule=None) as dag:
        bash("by_rule")
        bash("twin", lineage_policy={"include_job_type": True})
    events = lineage_events(dag, rules=[rule({"domain": "hr"}, include_job_type=False)])
    with_facet = {event["job"]["name"] for event in events if "jobType" in event["job"]["facets"]}
    assert {event["job"]["name"] for event in events} == {"hr", "hr.by_rule", "hr.twin"}
    assert with_facet == {"hr.twin"}


@pytest.mark.parametrize("form", [lambda dag: dag, round_trip], ids=["live", "stored"])
def test_the_new_scope_key_has_its_tier_and_combines_with_the_others(form):
    task = form(bash("t", dag=DAG("hr_pay", schedule=None)).dag).get_task("t")
    by_domain = rule({"domain": "h."}, regex=True, emit=False)
    assert not explain(task, rules=[by_domain, rule(emit=True)])["emit"]
    assert explain(task, rules=[rule({"dag_id": "hr_pay"}, emit=True), by_domain])["emit"]
    assert not explain(task, rules=[rule({"dag_id": "hr_pay", "domain": "hr"}, emit=False)])["emit"]
    assert explain(task, rules=[rule({"dag_id": "hr_pay", "domain": "other"}, emit=False)])["emit"]


def test_a_number_is_checked_layered_locked_recorded_and_shown():
    with pytest.raises(PolicyError, match="must be a number"):
        Policy(max_rows="5")
    assert Policy(max_rows=5) | Policy(max_rows=7) == Policy(max_rows=7)
    stored = round_trip(bash("t", dag=DAG("d", schedule=None), lineage_policy={"max_rows": 5}).dag)
    assert explain(stored.get_task("t"))["max_rows"].value == 5
    lock = rule(max_rows=900, locked=True)
    assert "max_rows = 900 (admin, locked)" in " ".join(
        str(explain(stored.get_task("t"), rules=[lock])).split()
    )
    html = views.render(
        "tab.html", page=views.tab_of(Rulebook(Sources(text=json.dumps([lock]))), stored, with_causes=True)
    )
    assert "max_rows=5 (the task&#39;s own policy) has no effect" in html and "locks it to 900" in html


def test_the_new_control_is_recorded_in_its_format_and_read_back():
    task = bash("t", dag=DAG("d", schedule=None), lineage_policy={"include_job_type": False})
    stored = round_trip(task.dag)
    assert not explain(stored.get_task("t"))["include_job_type"]
    Path("record.json").write_text(stored.default_args["_ol_authoring"])


def test_the_command_line_knows_them(project):
    project.dag("d", "with DAG('finance_d', schedule=None): bash('t')")
    project.save()
    project.rules(rule({"domain": "finance"}, max_rows=500), rule({"domain": "finanse"}, emit=False))
    assert "Lets more out + to every backend: max_rows goes from 100 to 500" in project.diff().words
    assert (
        project.only_finding("dead-rule")["message"] == '"finanse" matches no domain. Did you mean "finance"?'
    )

    assert all(name in project.run("schema").out for name in ("domain", "max_rows", "include_job_type"))


def test_the_new_seam_is_applied(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("ol_authoring"), "handlers", [caplog.handler])
    OpenLineageListener().before_stopping(component=None)
    assert "The listener stops." in caplog.text

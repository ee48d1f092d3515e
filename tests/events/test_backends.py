"""One real run of the marker DAG, under seeded common rules, to many backends with seeded rules."""

import json
import random
import re

import pytest

from ol_authoring import redact
from ol_authoring.testing._events import Events
from tests.cli.project import Project, rule
from tests.dags import markers
from tests.support import catalog
from tests.support.backends import composite, receipt_of, transformed

TIGHTENING = {
    "include_run_conf": [False],
    "include_sql": [False],
    "include_source_code": [False],
    "include_error_details": [False],
    "hide_silenced_tasks": [True],
    "include_only": [
        ["lineage"],
        ["source", "sql", "errors"],
        ["conf", "job.facets.sql", "run.facets.airflow.task"],
    ],
    "exclude_fields": [["values"], ["docs", "links", "people"], ["run.facets.airflow.dagRun"]],
    "exclude_datasets": [[".*mk_(table|alias|file|hook_file)_x"]],
    "exclude_facets": [["acme_audit", "errorMessage"]],
    "rename_datasets": [{".*mk_file_x": "newspace://newhost/newname"}],
    "mask": [["secrets", "emails", "cards"], ["sql_literals"]],
    "mask_patterns": [["mk_(command|exception)_x"]],
}
TASK_IDS = list(markers.build("d").task_dict)
SEEDED = [f"seeded_{number}" for number in range(8)]
DAG_FILE = "from tests.dags import markers; dag = markers.build('d', full=True)  # airflow"


def controls(rng, count):
    return {name: rng.choice(TIGHTENING[name]) for name in rng.sample(list(TIGHTENING), count)}


def seeded_rules():
    rng = random.Random(23)
    rules = [rule({"dag_id": "d", "task_id": task_id}, **controls(rng, 2)) for task_id in TASK_IDS]
    rules.append(rule({"dag_id": "d", "task_id": TASK_IDS[0]}, hide_silenced_tasks=False))
    for name in SEEDED:
        rules.append(rule({"backend": name}, **controls(rng, 2)))
        rules.append(
            rule({"backend": name, "dag_id": "d", "task_id": rng.choice(TASK_IDS)}, **controls(rng, 3))
        )
    return [
        *rules,
        rule({"backend": "listed"}, include_only=["lineage"], hide_silenced_tasks=True),
        rule({"backend": "small"}, max_event_bytes=4000),
    ]


@pytest.fixture(scope="module")
def home(new_home):
    home = new_home(openlineage__emission_policy=seeded_rules(), ol_authoring__receipts=True)
    files = {
        name: {"type": "file", "log_file_path": str(home.path / name), "append": True}
        for name in ("company", "small", "listed", *SEEDED)
    }
    home.configure(openlineage__transport=composite({**files, "listed": transformed(files["listed"])}))
    home.env["AIRFLOW_CONN_WAREHOUSE"] = json.dumps(
        {"conn_type": "sqlite", "host": f"{home.path}/warehouse.db"}
    )
    (home.dags / "d.py").write_text(DAG_FILE)
    home.airflow("dags", "test", "d", "--conf", json.dumps(markers.RUN_CONF), check=False)
    return home


def events_of(home, name):
    return Events([json.loads(line) for line in (home.path / name).read_text().splitlines()], "d", TASK_IDS)


def words_in(event):
    return set(
        re.findall(r"[^\W_]+", re.sub(r"\{\{.*?\}\}|\\+n", " ", json.dumps(event, ensure_ascii=False)))
    )


def without_receipt(event):
    facets = {name: facet for name, facet in event["run"]["facets"].items() if name != "olAuthoring_receipt"}
    return {**event, "run": {**event["run"], "facets": facets}}


@pytest.mark.parametrize("name", SEEDED)
def test_a_backends_copy_never_holds_what_the_common_decision_withholds(home, name):
    common, own = events_of(home, "company"), events_of(home, name)
    assert len(common) == len(own) > 15 and own != common
    for theirs, ours in zip(common, own, strict=True):
        known = f"{json.dumps(theirs, ensure_ascii=False)} redacted withheld__1970 newspace newhost newname"
        assert {word for word in words_in(without_receipt(ours)) if word not in known} == set()


@pytest.mark.parametrize("name", ["company", "small", "listed", *SEEDED])
def test_a_receipt_is_true_of_its_event(home, name):
    events = events_of(home, name)
    for event in events:
        withheld, text = set(receipt_of(event)["withheld"]), json.dumps(event)
        assert withheld.isdisjoint(Events([event], "d", ()).kinds)
        planted = [name for name, marker in markers.MARKERS.items() if withheld & set(marker.reasons.split())]
        assert [name for name in planted if f"mk_{name}_x" in text] == []
        if "emails" in receipt_of(event)["masks"]:
            assert "mk_email_x@" not in text
    assert len({receipt_of(event)["rules"] for event in events}) == 1
    assert any(receipt_of(event)["trimmed"] for event in events) == (name == "small")
    assert catalog.violations(events) <= catalog.violations(events_of(home, "company"))


def test_the_allow_list_leaves_no_marker_of_any_kind_but_lineage(home):
    listed = events_of(home, "listed")
    assert listed.kinds == {"lineage"} and not listed.find("mk_added_x") and not listed.find("mk_hidden_")
    assert events_of(home, "company").find("mk_hidden_task_x")


def test_redact_keeps_a_receipt(home):
    for event in events_of(home, "company"):
        assert receipt_of(redact(event, {"exclude_fields": ["run.facets"]})) == receipt_of(event)


@pytest.mark.once
def test_scan_and_doctor_agree_with_the_run(home, tmp_path, capfd, monkeypatch):
    project = Project(tmp_path / "checkout", capfd)
    monkeypatch.chdir(project.path)
    project.dag("d", DAG_FILE)
    project.rules(*seeded_rules())

    def forbidden(events, backend):
        options = ("--dags", "dags", "--rules", "rules.json", "--backend", backend, "--format=json")
        findings = project.run("scan", home.path / events, *options).json["findings"]
        return [finding for finding in findings if finding["code"] == "forbidden"]

    for name in ("company", "small", *SEEDED[:2]):
        assert forbidden(name, name) == []
    assert forbidden("company", SEEDED[0])
    assert (
        receipt_of(events_of(home, "company")[0])["rules"]
        in project.run("doctor", "--rules", "rules.json").out
    )


@pytest.mark.services
def test_a_real_catalog_parses_events_with_receipts(home):
    events = [event for name in ("company", "listed", "small", *SEEDED) for event in events_of(home, name)]
    assert catalog.refusals(events) == [None] * len(events)

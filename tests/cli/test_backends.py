"""Asking about one backend, and `scan` on receipts."""

import copy
import json
from pathlib import Path

import pytest

from ol_authoring import PolicyError, explain
from tests.cli.project import _forget_transport, rule
from tests.support.backends import RECEIPT, box, composite
from tests.support.compat import DAG, bash

pytestmark = pytest.mark.once

VENDOR = {"backend": "vendor"}
RULES = [rule(VENDOR, include_only=["lineage"]), rule({**VENDOR, "tag": "pii"}, emit=False)]
NESTED = composite(
    {"company": box("c"), "outside": composite({"vendor": box("v", url="https://k-7731@host")})}
)
STORED = json.loads((Path(__file__).parent / "receipt-version-1.json").read_text())


def sales(project, tags=(), policy=None):
    project.dag(
        "sales", f"with DAG('sales', tags={[*tags]}) as dag: Bash(task_id='load', lineage_policy={policy})"
    )


def test_explain_answers_for_one_backend_and_otherwise_names_those_that_get_less():
    task = bash("t", dag=DAG("d", schedule=None), lineage_policy={"include_only": ["sql"]})
    common, vendors = (explain(task.dag, rules=RULES, backend=name) for name in (None, "vendor"))
    assert (common.sends_with_tasks["sql"], vendors.sends_with_tasks["sql"]) == ("sent", "withheld")
    assert any("get less: vendor" in note for note in common.notes)
    decision = explain(task, rules=RULES, backend="vendor")["include_only"]
    assert (decision.value, decision.source) == (("lineage",), "admin") and '"backend"' in decision.where
    assert [(lost.value, lost.source) for lost in decision.overruled] == [(("lineage", "sql"), "author")]
    other = explain(task, rules=RULES, backend="vendr")
    assert other.sends["sql"] == "sent" and any("known names are: vendor" in note for note in other.notes)
    with pytest.raises(PolicyError, match="name of a transport"):
        explain(task, backend=["vendor"])


def test_where_transports_are_configured_the_answer_follows_them(configure):
    configure(openlineage__transport=json.dumps(NESTED))
    _forget_transport()
    task = bash("t", dag=DAG("d", schedule=None))

    def sql(name_in_rule, asked):
        return explain(task, rules=[rule({"backend": name_in_rule}, include_sql=False)], backend=asked).sends[
            "sql"
        ]

    found = sql("outside", "vendor"), sql("outside", "company"), sql("vendr", "company")
    _forget_transport()
    assert found == ("withheld", "sent", "withheld")


def test_explain_on_the_command_line(project):
    sales(project)
    project.rules(*RULES)
    assert "get less: vendor. Ask about one with --backend vendor." in project.on_dags("explain").words
    saved = project.on_dags("explain", "--backend", "vendor", "--format=json").json
    assert "The known names are: vendor." in project.on_dags("explain", "--backend", "vendr").words
    assert saved["backend"] == "vendor" and saved["dags"][0]["tasks"][0]["sends"]["sql"] == "withheld"


@pytest.mark.parametrize(
    ("rules", "policy", "codes"),
    [
        (RULES, None, []),
        (
            [rule(locked="floor", include_only=["sql"]), rule(VENDOR, include_only=["sql"], mask=["cards"])],
            None,
            [],
        ),
        ([rule(VENDOR, include_sql=False)], {"include_sql": True}, []),
        ([rule(VENDOR, emit=False)], {"hide_silenced_tasks": True}, []),
        ([rule({**VENDOR, "tag": "absent"}, emit=False)], None, ["dead-rule"]),
        ([rule(VENDOR, hook_lineage=False)], None, ["invalid-rule"]),
        ([rule(VENDOR, exclude_facets=["sql"])], None, ["partial-effect"]),
    ],
)
def test_check_knows_the_key_without_a_transport(project, rules, policy, codes):
    sales(project, tags=["pii"], policy=policy)
    project.rules(*rules)
    assert [finding["code"] for finding in project.findings()] == codes


@pytest.mark.parametrize(
    ("name", "messages"),
    [("vendor", []), ("ven.*", []), ("vendr", ["apply to every backend"]), ("vendr.*", ["withhold nothing"])],
)
def test_check_finds_a_name_that_no_configured_transport_has(project, configure, name, messages):
    configure(openlineage__transport=json.dumps(NESTED))
    sales(project)
    project.rules(rule({"backend": name}, regex=True, include_sql=False))
    for finding, message in zip(project.findings(), messages, strict=True):
        assert finding["code"] == "dead-rule" and message in finding["message"]


@pytest.mark.parametrize(
    ("name", "regex", "status"), [("vendr", False, 1), ("vendr.*", True, 1), ("VENDOR", False, 0)]
)
def test_doctor_fails_on_a_rule_that_matches_no_configured_transport(project, configure, name, regex, status):
    configure(
        openlineage__transport=json.dumps(composite({each: box(each) for each in ("company", "vendor")}))
    )
    project.rules(rule({"backend": name}, regex=regex, include_sql=False))
    done = project.run("doctor", "--rules", "rules.json")
    assert done.status == status and ("Correct it to one of" in done.words) == bool(status)


def test_check_names_the_rules_that_a_transport_gets_for_want_of_a_name(project, configure):
    project.dag("d", "with DAG('d', schedule=None): bash('t')")
    shape = composite({"company": composite([box("company")]), "vendor": box("vendor")})
    configure(openlineage__transport=json.dumps(shape))
    project.rules(rule({"backend": "vendor"}, include_sql=False))
    assert "Give each one a `name`" in project.only_finding("partial-effect")["message"]


def test_doctor_lists_the_names_and_what_each_gets_but_no_settings(project, configure):
    configure(openlineage__transport=json.dumps(NESTED))
    project.rules(rule({"backend": "outside"}, include_sql=False))
    words = project.run("doctor", "--rules", "rules.json").words
    assert (
        "company: the common decision outside > vendor: the common decision, tightened by the rule" in words
    )
    assert "k-7731" not in words
    project.rules(rule({"backend": "vendr"}, include_sql=False))
    words = project.run("doctor", "--rules", "rules.json").words
    assert "company: the common decision, tightened" in words and "No transport has the name 'vendr'" in words
    project.rules(rule(VENDOR, include_sql=True))
    words = project.run("doctor", "--rules", "rules.json").words
    assert "vendor: the common decision, tightened by a broken rule" in words


def event(time, job="payroll.pay", facets=None, **receipt):
    found = copy.deepcopy(STORED)
    found["run"]["facets"][RECEIPT].update(receipt)
    return {**found, "eventTime": time, "job": {"name": job, "facets": facets or {}}}


def scan(project, *events, flags=("--format=json",)):
    (project.path / "events").write_text("\n".join(map(json.dumps, events)))
    return project.run("scan", "events", *flags)


def test_scan_holds_an_event_to_its_receipt_without_dags(project):
    facets = {"sql": {"query": "SELECT 1"}, "documentation": {"description": "stays"}}
    assert scan(project, STORED, event("", facets=facets, withheld=["conf"])).status == 0
    done = scan(project, event("", facets=facets))
    assert done.status == 1
    assert [(each["code"], each["path"]) for each in done.json["findings"]] == [
        ("forbidden", "job.facets.sql")
    ]


def test_scan_lists_each_fingerprint_and_counts_the_events_without_a_receipt(project):
    bare = {"eventTime": "2026-12-03T00:00:00Z", "job": {"name": "old.worker"}, "run": {}}
    events = [
        event("2026-12-05T00:00:00Z", rules="000000000000"),
        event("2026-12-02T00:30:00", "payroll.last"),
        event("2026-12-02T01:00:00+02:00", "payroll.first"),
        event("no time"),
        bare,
    ]
    receipts = scan(project, *events).json["receipts"]
    assert [(each["rules"], each["events"]) for each in receipts["fingerprints"]] == [
        ("3f9a1c07be52", 3),
        ("0" * 12, 1),
    ]
    assert receipts["fingerprints"][0]["first"] == {
        "time": "2026-12-01T23:00:00+00:00",
        "job": "payroll.first",
    }
    assert receipts["fingerprints"][0]["last"]["job"] == "payroll.last"
    assert receipts["missing"]["events"] == 1
    done = scan(project, *events, flags=())
    assert done.status == 0 and "Without a receipt: 1 event" in done.words and "old.worker" in done.words
    assert "Receipts" not in scan(project, bare, flags=()).out


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "Upgrade"),
        ({"rules": "k-7731"}, "'rules'"),
        ({"withheld": [{"k-7731": 1}]}, "'withheld'"),
    ],
)
def test_a_receipt_that_cannot_be_read_is_a_finding(project, change, cause):
    done = scan(project, event("", **change))
    (finding,) = done.json["findings"]
    assert finding["code"] == "unreadable-event" and cause in finding["message"] and "k-7731" not in done.out


def test_scan_for_a_backend_needs_the_dags(project):
    done = scan(project, STORED, flags=("--backend", "vendor"))
    assert done.status == 2 and "--backend needs --dags" in done.words

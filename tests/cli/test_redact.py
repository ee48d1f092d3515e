"""`redact` on the command line."""

import json

import pytest
import time_machine

from ol_authoring.testing._events import Events
from tests.cli.project import lifting, rule
from tests.support.home import ROOT
from tests.support.scanning import event, lines

pytestmark = pytest.mark.once
REAL = (ROOT / "examples/events.jsonl").read_text()


@pytest.fixture
def redact(project):
    def run(content, *flags, policy=None):
        project.dag(
            "invoices",
            f"with DAG('invoices', default_args={{'lineage_policy': {policy}}}): Bash(task_id='send')",
        )
        (project.path / "events").write_text(content)
        return project.run("redact", "events", "--rules", "rules.json", *flags)

    return run


def sent(done):
    return Events(list(map(json.loads, done.out.splitlines())), "invoices", ())


def test_real_events_leave_as_the_policy_says_and_a_scan_then_finds_nothing(redact, project):
    assert list(sent(redact(REAL, "--dags", "dags"))) == list(map(json.loads, REAL.splitlines()))
    done = redact(REAL, "--dags", "dags", policy={"include_only": ["lineage"]})
    assert (done.status, done.err) == (0, "Redacted 3 events: none withheld whole.\n")
    assert sent(done).kinds == {"lineage"} and sent(done).find("/data/invoices.csv")
    (project.path / "redacted").write_text(done.out)
    assert [project.run("scan", file, "--dags", "dags").status for file in ("events", "redacted")] == [1, 0]


def test_a_silent_task_is_left_out_and_hidden(redact):
    assert sent(redact(REAL, "--dags", "dags")).find("send")
    done = redact(REAL, "--dags", "dags", policy={"emit_task_events": False, "hide_silenced_tasks": True})
    assert [each["job"]["name"] for each in sent(done)] == ["invoices"]
    assert "send" not in done.out and "2 withheld whole" in done.err


def test_what_the_provider_would_not_have_built_goes(redact):
    assert not sent(redact(REAL, "--dags", "dags", policy={"extract_operator_metadata": False})).find(
        "hunter2"
    )


def test_a_name_is_renamed_even_if_the_new_one_matches_too(redact):
    done = redact(REAL, "--dags", "dags", policy={"rename_datasets": {"file//data/.*": "file//data/all"}})
    assert "/data/all" in done.out and "invoices.csv" not in done.out


def test_an_event_of_no_known_dag_follows_the_global_rules_with_a_note(redact, project):
    project.rules(
        rule(include_source_code=False, emit_dag_events=False), rule({"dag_id": "invoices"}, emit=False)
    )
    done = redact(REAL)
    assert done.status == 0 and "`redact` follows the global rules" in done.words
    assert "1 event: other." in redact(lines(event("other.t")), "--dags", "dags").words
    assert len(sent(done)) == 2 and "hunter2" not in done.out and "customer@example.org" in done.out


def test_a_task_that_its_dag_has_lost_follows_that_dag(redact):
    events = lines(event("invoices.gone", message="mk_x"))
    assert "mk_x" in redact(events, "--dags", "dags").out
    assert sent(done := redact(events, "--dags", "dags", policy={"include_error_details": False}))
    assert "mk_x" not in done.out


def test_it_follows_a_backend_and_todays_rules(redact, project):
    project.rules(
        rule({"backend": "vendor"}, include_source_code=False),
        rule(mask=["emails"]),
        lifting(mask=["emails"]) | {"expires": "2026-12-27"},
    )
    with time_machine.travel("2027-01-01"):
        common, vendors = redact(REAL), redact(REAL, "--backend", "vendor")
    assert "hunter2" in common.out and "hunter2" not in vendors.out and "customer@" not in common.out


def test_a_fault_lets_nothing_out(redact, project):
    project.dag("broken", "raise ValueError")
    done = redact(
        lines(event("invoices.send"), event("of_broken.load")) + '{"job": {"name": "mk_x', "--dags", "dags"
    )
    assert (done.status, len(sent(done))) == (1, 1) and "mk_x" not in done.words
    assert (
        "events:3: error: this is left out, as this is cut off" in done.err and "failed to load" in done.err
    )
    (project.path / "rules.json").write_text("[{")
    assert redact(REAL)[:2] == (1, "")


def test_diff_shows_what_goes_what_changes_and_what_stays(redact):
    given = event(
        "invoices.send",
        message="no zoe@example.org\x1b[2J",
        source="./send",
        inputs=[{"namespace": "file", "name": "/tmp/a"}, {"namespace": "s3://lake", "name": "b"}],
    )
    policy = {"mask": ["emails"], "include_source_code": False, "exclude_datasets": ["file//tmp/.*"]}
    assert redact(lines(given), "--diff", "--dags", "dags", policy=policy).out.splitlines() == [
        "invoices.send FAIL (events:1): changed",
        '  eventType: "FAIL"',
        '- run.facets.errorMessage.message: "no zoe@example.org\\u001b[2J"',
        '+ run.facets.errorMessage.message: "no [redacted]\\u001b[2J"',
        '  job.name: "invoices.send"',
        '- job.facets.sourceCode.sourceCode: "./send"',
        '- inputs.namespace: "file"',
        '- inputs.name: "/tmp/a"',
        '  inputs.namespace: "s3://lake"',
        '  inputs.name: "b"',
        "",
    ]
    silent = redact(lines(given), "--diff", "--dags", "dags", policy={"emit": False}).out.splitlines()
    assert silent[0].endswith("withheld whole") and {line[:1] for line in silent[1:-1]} == {"-"}


def test_a_querys_event_counts_as_of_a_run_with_a_conf(redact):
    query = event("invoices.send.query.1")
    query["job"]["facets"]["sql"] = {"query": "SELECT * FROM mk_table_x"}
    assert "mk_table_x" in redact(lines(query), "--dags", "dags").out
    done = redact(lines(query), "--dags", "dags", policy={"exclude_fields": ["conf"]})
    assert len(sent(done)) == 1 and "mk_table_x" not in done.out

"""`scan` on exports, logs, folders, and the events of other producers and other days."""

import gzip
import json

import pytest
import time_machine
import yaml

from ol_authoring._cli.captures import MAX_CHARACTERS
from tests.cli.project import rule
from tests.support.home import ROOT
from tests.support.scanning import event, lines, spots

pytestmark = pytest.mark.once
TIMED = event(eventTime="2026-12-01T00:00:00Z")
LEAK = event(message="no zoe@example.org")


@pytest.mark.parametrize("indent", [None, 2])
def test_an_export_over_the_limit_of_one_event_is_read_whole(report, indent):
    events = [event(source="x " * 5000)] * 1100 + [LEAK]
    text = json.dumps(
        {"query": {"limit": [9999]}, "events": events, "page": {"next": None}, "total": 1}, indent=indent
    )
    assert len(text) > 1.1 * MAX_CHARACTERS
    found = report(text)
    assert (found["events"], spots(found)) == (1101, [("email", "run.facets.errorMessage.message")])


def test_several_exports_in_one_file_are_read_and_one_that_is_cut_off_is_a_finding(report):
    export = json.dumps({"events": [event(), event()], "totalCount": 2})
    assert (report(f"{export}\n{export}")["events"], spots(report(f"{export}\n{export}"))) == (4, [])
    for end, events in ((-1, 2), (-19, 2), (-30, 1)):
        found = report(export[:end])
        assert found["events"] == events and "cut off" in found["findings"][0]["message"]


def test_an_event_with_a_list_called_events_is_no_export(report):
    found = report(lines(event(run={"facets": {"acme": {"events": [1]}}}), event()))
    assert (found["events"], spots(found)) == (2, [])


def test_a_dataset_event_gets_its_kinds_and_other_producers_jobs_are_no_dags(scan):
    facets = {"documentation": {"description": "ask zoe@example.org"}, "schema": {"fields": [{"name": "id"}]}}
    about_dataset = {"dataset": {"namespace": "s3://lake", "name": "orders", "facets": facets}}
    spark = event("etl.insert_orders", "no zoe@example.org", producer="https://example.org/integration/spark")
    done = scan(lines(about_dataset, spark))
    assert "etl.insert_orders, a job of another producer: 1 event" in done.out
    assert "DAG" not in done.out and "@lineage_policy" not in done.out
    assert done.out.endswith("Scanned 2 events of 1 other job: 2 findings.\n")
    found = scan(lines(about_dataset, spark), "--format=json").json
    assert found["dags"] == [] and [list(job["kinds"]) for job in found["other_jobs"]] == [
        ["docs"],
        ["errors"],
    ]


def test_files_without_events_are_one_note(project):
    files = {
        "events.jsonl": lines(event()),
        "README.md": '# Events\n\n[Docs](x) say {this}, of the "job": too.\n' * 200,
        "package.json": json.dumps({"name": "x"}, indent=2),
        "notes.md": "[\n] done",
    }
    (project.path / "sent").mkdir()
    for name, text in files.items():
        (project.path / "sent" / name).write_text(text)
    done = project.run("scan", "sent")
    assert done.status == 0 and done.out.count("note:") == 1
    assert (
        "3 files, hidden or without events: sent/README.md, sent/notes.md and sent/package.json."
        in done.words
    )


LOG_LINES = {
    "Airflow 2": lambda text: f"[2026-12-01T00:00:00.000+0000] {{console.py:41}} INFO - {text}",
    "Airflow 3": lambda text: json.dumps(
        {"timestamp": "2026-12-01T00:00:00Z", "level": "info", "event": text}
    ),
    "terminal": lambda text: (
        f"2026-12-01T00:00:00Z [\x1b[32minfo\x1b[0m] \x1b[1m{text}\x1b[0m [console] loc=a:1"
    ),
}


@pytest.mark.parametrize("logged", LOG_LINES.values(), ids=LOG_LINES)
def test_the_events_in_a_log_of_the_console_transport_are_read_once(report, logged):
    real = (ROOT / "examples/events.jsonl").read_text()
    messages = ["Starting"]
    for line in real.splitlines():
        messages += [f"will *try* to emit event {line.encode()}", line, '{"job": 1}']
    assert report("\n".join([*map(logged, messages), "Traceback:", "  {'a': 1}"])) == report(real)
    cut_off = f"Starting\n{logged(real[:200])}\n{logged(json.dumps(event(eventTime='x'), sort_keys=True))}"
    assert spots(report(cut_off)) == [("unreadable-event", "events:2")]


def test_each_event_is_judged_by_the_rules_of_its_own_day(project, report):
    project.dag("payroll", 'with DAG("payroll"): Bash(task_id="notify")')
    granted = {"exception": True, "description": "x", "expires": "2026-11-30"}
    project.rules(rule(include_error_details=False), rule(include_error_details=True) | granted)

    def is_forbidden(time):
        events = lines(event(message="disk is full", eventTime=time))
        return bool(spots(report(events, "--dags", "dags", "--rules", "rules.json")))

    with time_machine.travel("2026-12-15"):
        times = ["2026-11-30T23:59:59Z", "2026-12-01T00:30:00+01:00", "2026-12-01T00:00:00Z", "no time"]
        assert list(map(is_forbidden, times)) == [False, False, True, True]


def test_the_masks_and_the_allow_list_are_suggested(scan):
    out = scan(lines(LEAK)).out
    assert '@lineage_policy(mask=["emails"])' in out and '@lineage_policy(include_only=["lineage"])' in out


def test_events_in_a_wrapper_are_a_finding_and_no_file_to_pass_over(project):
    (project.path / "plain").write_text(lines(event()))
    wrapped = {"topic": "lineage", "payload": event(eventTime="2026-12-01T00:00:00Z")}
    for text in (lines(wrapped), '1,"' + lines(wrapped).replace('"', '""')):
        (project.path / "wrapped").write_text(text)
        assert spots(project.run("scan", "plain", "wrapped", "--format=json").json) == [
            ("unreadable-event", "wrapped:1")
        ]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"events": [], "failed": [TIMED]}),
        json.dumps({"events": [], "failed": [TIMED]}, indent=2),
        repr(TIMED),
        yaml.safe_dump(TIMED),
        gzip.compress(gzip.compress(lines(TIMED).encode())),
    ],
    ids=["beside an export", "beside an indented export", "Python", "YAML", "packed twice"],
)
def test_an_event_that_is_not_read_is_a_finding(project, content):
    (project.path / "plain").write_text(lines(event()))
    (project.path / "other").write_bytes(content if isinstance(content, bytes) else content.encode())
    (finding,) = project.run("scan", "plain", "other", "--format=json").json["findings"]
    assert finding["code"] == "unreadable-event" and finding["path"].startswith("other")

"""`scan` on single events: what it reports, and the files that it reads."""

import copy
import gzip
import json
import random
import shutil

import pytest

from ol_authoring._cli import captures
from tests.cli.project import rule, run_and_list_imports
from tests.support.home import ROOT
from tests.support.scanning import event, lines, spots

pytestmark = pytest.mark.once
PLANTED = ("hunter2", "zoe@example.org", "4111111111111111")


def test_findings_are_counted_by_job_and_path_with_a_policy_that_stops_them(scan):
    failure = event(message="no account for zoe@example.org or ann@example.org")
    done = scan(
        lines(failure, failure, event("payroll.pay", source="./pay --password hunter2")), "--format=json"
    )
    assert (done.status, done.json["version"], done.json["events"]) == (1, 1, 3)
    assert done.json["findings"] == [
        {"code": "email", "job": "payroll.notify", "path": "run.facets.errorMessage.message", "count": 2},
        {"code": "secret", "job": "payroll.pay", "path": "job.facets.sourceCode.sourceCode", "count": 1},
    ]
    (dag,) = done.json["dags"]
    assert (dag["dag_id"], dag["policy"]) == ("payroll", {"mask": ["secrets", "emails"]})
    assert {kind: found["events"] for kind, found in dag["kinds"].items()} == {"source": 1, "errors": 2}


def test_the_bytes_of_a_kind_are_what_withholding_it_saves(report):
    holding = event(message="é" * 500)
    without = copy.deepcopy(holding)
    del without["run"]["facets"]["errorMessage"]["message"]
    (dag,) = report(lines(holding))["dags"]
    assert dag["kinds"]["errors"]["bytes"] == pytest.approx(len(lines(holding)) - len(lines(without)), abs=2)


def test_ordinary_events_are_clean(scan):
    done = scan(lines(event(message="disk is full"), event("sales.load")))
    assert (done.status, done.err) == (0, "")
    assert "sales: 1 event, holding lineage alone" in done.out.splitlines()
    assert done.out.endswith("Scanned 2 events of 2 DAGs: no findings.\n")


def test_an_owners_own_address_is_no_finding(report):
    owned = event(message="ask Zoe@example.org")
    owned["job"]["facets"]["ownership"] = {"owners": [{"name": "zoe@example.org"}]}
    assert spots(report(lines(owned))) == []
    owned["run"]["facets"]["errorMessage"]["message"] = "no account for ann@example.org"
    assert spots(report(lines(owned))) == [("email", "run.facets.errorMessage.message")]


@pytest.mark.parametrize("output", ["text", "json"])
def test_no_value_is_printed_wherever_it_stands(scan, output):
    text = "password=hunter2 zoe@example.org 4111111111111111"
    keyed = event(f"{text}\x1b[2J", text)
    keyed["run"]["facets"][text] = {text: {text: text}}
    done = scan(lines(keyed) + f"{text}\n" + json.dumps(keyed)[:-3], "--format", output)
    assert all(code in done.out for code in ("secret", "email", "card", "unreadable-event"))
    assert [value for value in (*PLANTED, "\x1b") if value in done.out + done.err] == []


def test_keys_that_are_data_do_not_make_the_report_grow(report):
    events = [event(run={"facets": {"acme": {"_".join(str(n)): "zoe@example.org"}}}) for n in range(500)]
    findings = report(lines(*events))["findings"]
    assert (len(findings), sum(finding["count"] for finding in findings)) == (101, 500)


@pytest.mark.parametrize("key", ["Zoe Park", "E-20417", "Zoë"])
def test_a_key_that_looks_like_data_is_not_printed(report, key):
    keyed = event(run={"facets": {"acme": {"s3_staff": {key: {"mail": "zoe@example.org"}}}}})
    assert spots(report(lines(keyed))) == [("email", "run.facets.acme.s3_staff.*.mail")]


def test_a_field_that_many_jobs_share_is_listed_once(scan):
    events = lines(*(event(f"payroll.task_{n}", "no zoe@example.org") for n in range(4)))
    assert scan(events).out.count("run.facets.errorMessage.message") == 1
    assert "in 4 events of payroll.task_0, payroll.task_1," in scan(events).words
    assert len(scan(events, "--format=json").json["findings"]) == 4


@pytest.mark.parametrize(
    ("namespace", "name"),
    [
        ("file", "/out/zoe@example.org"),
        ("s3://a", "4111111111111111.csv"),
    ],
)
def test_a_find_in_a_datasets_name_is_a_finding(scan, namespace, name):
    plain = event("sales.load", inputs=[{"namespace": "abfss://raw@lake.dfs.core.windows.net", "name": "in"}])
    done = scan(lines(plain, event(outputs=[{"namespace": namespace, "name": name}])), "--format=json")
    assert [(each["job"], each["path"]) for each in done.json["findings"]] == [
        ("payroll.notify", "outputs.name")
    ]
    assert done.status == 1 and [value for value in PLANTED if value in done.out] == []


@pytest.mark.parametrize(
    ("dataset", "path"),
    [
        ({"namespace": "s3a://KEY:hunter2@lake"}, "outputs.namespace"),
        (
            {"facets": {"dataSource": {"uri": "jdbc:sqlserver://erp:1433;password=hunter2"}}},
            "outputs.facets.dataSource.uri",
        ),
    ],
)
def test_a_password_in_a_namespace_or_a_uri_is_a_finding(scan, dataset, path):
    done = scan(lines(event(outputs=[{"namespace": "a", "name": "b", **dataset}])), "--format=json")
    assert (done.status, spots(done.json)) == (1, [("secret", path)])
    assert list(done.json["dags"][0]["kinds"]) == ["values"]
    assert "hunter2" not in done.out and "rename_datasets" not in done.err


def test_text_in_the_place_of_a_name_counts_with_its_kind(report):
    def kinds(table):
        checked = event()
        checked["run"]["facets"]["test"] = {"tests": [{"name": "rows", "params": {"tested_table": table}}]}
        return list(report(lines(checked))["dags"][0]["kinds"])

    assert (kinds("hr.pay"), kinds("(SELECT * FROM pay WHERE n = 'x') s")) == ([], ["sql"])


TWO = [event(message="no zoë@example.org"), event("sales.load")]
PLAIN = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in TWO)
FORMS = {
    "no last newline": PLAIN.strip(),
    "blank lines and CRLF": "\r\n" + PLAIN.replace("\n", "\r\n\r\n"),
    "BOM": PLAIN.encode("utf-8-sig"),
    "UTF-16": PLAIN.encode("utf-16"),
    "two on a line": PLAIN.replace("\n", ""),
    "gzip": gzip.compress(PLAIN.encode()),
    "array": json.dumps(TWO),
    "indented array": json.dumps(TWO, indent=2),
    "gzipped array": gzip.compress(json.dumps(TWO).encode()),
    "indented events": "\n".join(json.dumps(each, indent=2) for each in TWO),
    "a backend's answer": json.dumps({"events": TWO, "totalCount": 2}),
}


@pytest.mark.parametrize("form", FORMS)
def test_what_is_plainly_events_is_read(report, form):
    assert report(FORMS[form]) == report(PLAIN)
    assert report(PLAIN)["events"] == 2


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_gets_one_finding(project, kind):
    (project.path / "sent").mkdir()
    (project.path / "sent/events").write_text(PLAIN * 100)
    archive = shutil.make_archive(project.path / "packed", kind, project.path / "sent")
    (project.path / "sent/events").write_text(lines(event()))
    assert project.run("scan", archive).status == 2
    (finding,) = project.run("scan", archive, "sent", "--format=json").json["findings"]
    assert "Unpack it" in finding["message"]


def test_a_folder_of_single_files_is_read(project, report):
    (project.path / "sent/monday").mkdir(parents=True)
    for name, each in zip(("sent/e-1.json", "sent/monday/e-2.json"), TWO, strict=True):
        (project.path / name).write_text(json.dumps(each))
    (project.path / "sent/.DS_Store").write_bytes(b"\0\1")
    assert project.run("scan", "sent", "sent/e-1.json", "--format=json").json == report(PLAIN)


def test_a_linked_folder_is_read_too_and_a_loop_of_links_once(project, report):
    for name, each in zip(("sent", "elsewhere"), TWO, strict=True):
        (project.path / name).mkdir()
        (project.path / name / "e.json").write_text(json.dumps(each))
    (project.path / "sent/linked").symlink_to(project.path / "elsewhere")
    (project.path / "elsewhere/back").symlink_to(project.path / "sent")
    assert project.run("scan", "sent", "--format=json").json == report(PLAIN)


def test_standard_input_is_read_without_importing_airflow(report, environment):
    done, imported = run_and_list_imports(environment, "scan", "-", "--format=json", given=PLAIN)
    assert (done.returncode, json.loads(done.stdout)) == (1, report(PLAIN))
    assert "ol_authoring._cli.commands.scan" in imported
    assert imported.isdisjoint({"airflow", "sqlglot", "openlineage"})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (json.dumps(TWO[0])[:-20], "cut off"),
        ('{"job": {"name": "a"}, oops}', "damaged"),
        ("INFO - sending an event", "no OpenLineage event"),
        ('{"level": "info"}', "no OpenLineage event"),
        ('{"a":' * 100_000, "nested too deep"),
        (f'{{"a": "{"x" * captures.MAX_CHARACTERS}"}}', "longer than 10,000,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_a_line_that_is_no_event_is_a_finding_and_the_rest_is_read(scan, line, cause):
    done = scan(f"{lines(TWO[1])}{line}\n{lines(TWO[1])}", "--format=json")
    assert (done.status, done.json["events"], spots(done.json)) == (1, 2, [("unreadable-event", "events:2")])
    assert cause in done.json["findings"][0]["message"]


def test_an_event_that_ends_anywhere_is_called_cut_off(report):
    whole = json.dumps(event(message="zoë 🙂\n", sizes=[-1.5e-07, True, False, None]))
    for first in range(1, len(whole), 100):
        cuts = [whole[:end] for end in range(first, min(first + 100, len(whole)))]
        findings = report(lines(TWO[1]) + "\n".join(cuts))["findings"]
        assert ["cut off" in finding["message"] for finding in findings] == [True] * len(cuts)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([TWO[1]] * 3)[:-30],
        json.dumps([TWO[1]] * 2, indent=2)[:-1],
        gzip.compress(lines(TWO[1], TWO[1]).encode())[:-4],
    ],
    ids=["array", "array without its end", "gzip"],
)
def test_a_file_that_is_cut_off_is_read_up_to_there(report, content):
    found = report(content)
    (finding,) = found["findings"]
    assert (found["events"], "cut off" in finding["message"]) == (2, True)


@pytest.mark.parametrize("depth", [70, 600, 5000])
@pytest.mark.parametrize(("opening", "closing"), [('{"a":', "}"), ("[", "]")])
def test_a_deep_event_is_read_whole_or_is_a_finding(scan, usual_stack, opening, closing, depth):
    deep = f'{opening * depth}"zoe@example.org"{closing * depth}'
    line = lines(event(run={"facets": {"acme": "DEEP"}})).replace('"DEEP"', deep)
    found = scan(lines(TWO[1]) + line + lines(TWO[1]), "--format=json").json
    (finding,) = found["findings"]
    assert (finding["code"], found["events"]) in (("email", 3), ("unreadable-event", 2))


def test_fields_of_any_type_are_scanned(report, usual_stack):
    whole = event(message="a", source="b", inputs=[{"namespace": "a", "name": "b", "facets": {"schema": {}}}])
    whole["run"]["facets"]["airflow"] = {"dag": {"dag_id": "d"}, "task": {"task_id": "t", "inlets": "[]"}}
    deep = json.loads("[" * 400 + "]" * 400)
    rng, events = random.Random(3), []
    for _ in range(600):
        events.append(node := copy.deepcopy(whole))
        key = rng.choice(["run", "inputs"])
        while node[key] and isinstance(node[key], (dict, list)) and rng.random() < 0.8:
            node = node[key]
            key = rng.choice(list(node)) if isinstance(node, dict) else 0
        node[key] = rng.choice([None, 7, 1.5, True, "a", "[", [], [None, 7], {}, {"a": [7]}, deep])
    found = report(lines(*events))
    assert found["events"] == 600


@pytest.mark.parametrize("output", ["text", "json"])
@pytest.mark.parametrize(
    "content",
    [
        "",
        (ROOT / "docs/ui.png").read_bytes(),
        lines({"topic": "lineage", "offset": 7, "payload": json.dumps(event(eventTime="2026-12-01"))}),
    ],
    ids=["empty", "picture", "Kafka"],
)
def test_a_file_in_which_no_event_is_read_is_not_called_clean(scan, content, output):
    done = scan(content, "--format", output)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert "no event was read" in done.err and "set [openlineage] transport" in done.err


@pytest.mark.parametrize("text", ["C-20417", 'Zoë "Z" Park'])
def test_find_reports_each_job_and_path_that_holds_the_text_and_never_prints_it(scan, text):
    events = lines(
        event(message=f"no account for {text}"),
        event("sales.load", outputs=[{"namespace": "s3://a", "name": f"out/{text}.csv"}]),
        event("sales.check", run={"facets": {"acme": {text: 1, "nested": json.dumps({"id": text})}}}),
        event("sales.other", message="C-20418"),
    )
    assert scan(events).status == 0
    done = scan(events, "--find", text, "--find", "absent", "--format=json")
    assert [(each["code"], each["job"], each["path"]) for each in done.json["findings"]] == [
        ("found", "payroll.notify", "run.facets.errorMessage.message"),
        ("found", "sales.check", "run.facets.acme.*"),
        ("found", "sales.check", "run.facets.acme.nested"),
        ("found", "sales.load", "outputs.name"),
    ]
    assert done.status == 1 and text not in scan(events, "--find", text).words


def test_many_dags_end_with_a_summary_and_one_without_findings_takes_a_line(scan):
    events = [event(f"dag_{n:03}.task_{t}", source="true") for n in range(300) for t in range(6)]
    shown = scan(lines(*events, event("dag_007.fail", "no zoe@example.org"))).out.splitlines()
    assert shown[0] == "dag_000: 6 events, holding source" and len(shown) < 315
    summary = " ".join(" ".join(shown[shown.index("In all, besides lineage") :]).split())
    assert "in 1,800 events, from 300 of 300 DAGs" in summary.replace("1800", "1,800")
    assert "Looks like an e-mail address: in dag_007" in summary


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["evnts"], "Did you mean 'events'?"),
        (["dags/sales.py"], "Give DAG files to --dags."),
        (["events", "--rules", "rules.json"], "--rules needs --dags"),
        (["events", "--find", ""], "the text is empty"),
    ],
)
def test_a_wrong_argument_gets_one_line(project, argv, message):
    project.dag("sales", "")
    (project.path / "events").write_text(PLAIN)
    done = project.run("scan", *argv)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err


def test_a_new_rule_is_tried_on_old_events(project, scan):
    project.dag(
        "payroll",
        """
        with DAG("payroll", schedule=None) as payroll:
            Bash(task_id="notify")
            Bash(task_id="decrypt", lineage_policy={"emit": False})
        """,
    )
    events = lines(event(message="disk is full", source="true"), event("payroll.decrypt"), event("gone.load"))
    flags = ("--dags", "dags", "--rules", "rules.json", "--format=json")
    assert spots(scan(events, *flags).json) == [("forbidden", "*")]
    project.rules(rule(include_error_details=False))
    done = scan(events, *flags)
    assert spots(done.json) == [("forbidden", "*"), ("forbidden", "run.facets.errorMessage")]
    assert "No DAG or task under --dags has the job of 1 event: gone." in done.words


def test_a_query_with_a_name_of_its_own_and_a_dag_named_like_a_task_get_their_own_policies(project, scan):
    project.dag("a", 'with DAG("a", schedule=None) as a: Bash(task_id="b", lineage_policy={"emit": False})')
    project.dag("ab", 'ab = DAG("a.b", schedule=None)')
    query, of_dag = event("totals"), event("a.b")
    query["job"]["facets"]["jobType"] = {"jobType": "QUERY"}
    query["run"]["facets"]["parent"] = {"job": {"name": "a.b"}}
    of_dag["job"]["facets"]["jobType"] = {"jobType": "DAG"}
    findings = scan(lines(query, of_dag), "--dags", "dags", "--format=json").json["findings"]
    assert [(each["job"], each["path"]) for each in findings] == [("totals", "*")]

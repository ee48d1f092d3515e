"""Events to scan, and a scan of real ones against the policy of a DAG."""

import json

from tests.cli.project import Project


def forbidden(events, folder, capfd, code):
    """The jobs and paths that `scan` finds forbidden by the DAG that some code builds."""
    project = Project(folder, capfd)
    project.dag("scanned", code)
    (folder / "events").write_text("\n".join(map(json.dumps, events)))
    done = project.run("scan", folder / "events", "--dags", folder / "dags", "--format=json")
    assert (done.json["events"], done.err) == (len(events), "")
    return {(each["job"], each["path"]) for each in done.json["findings"] if each["code"] == "forbidden"}


def event(job="payroll.notify", message=None, source=None, **more):
    run = {"errorMessage": {"message": message}} if message else {}
    facets = {"sourceCode": {"sourceCode": source}} if source else {}
    return {"eventType": "FAIL", "run": {"facets": run}, "job": {"name": job, "facets": facets}, **more}


def lines(*events):
    return "".join(json.dumps(each) + "\n" for each in events)


def spots(report):
    return [(finding["code"], finding["path"]) for finding in report["findings"]]

"""Scans real events against the policy of a DAG."""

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

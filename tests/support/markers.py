"""What must hold for the events of the marker DAG, wherever it ran."""

import re
from collections import defaultdict

from ol_authoring.testing._events import Events
from tests.dags import markers
from tests.support import catalog
from tests.support.compat import AIRFLOW


def as_events(events, dag_id):
    own = [event for event in events if event["job"]["name"].split(".")[0] == dag_id]
    return Events(own, dag_id, list(markers.build(dag_id).task_dict))


def assert_only_these_are_withheld(events, case, *, full, scheduler=False):
    at_hand = {"full": full, "scheduler": scheduler}
    at_hand |= {"3.1": AIRFLOW >= (3, 1), "3.2": AIRFLOW >= (3, 2)}
    leaked, lost = {}, []
    for name, marker in markers.MARKERS.items():
        places = events.find(f"mk_{name}_x")
        if set(marker.reasons.split()) & set(case.withholds):
            if places:
                leaked[name] = places
        elif not places and all(at_hand[need] for need in marker.needs.split()):
            lost.append(name)
    assert (leaked, lost) == ({}, [])


_OF_THE_GRAPH = "task_id|operator_class|upstream_task_ids|downstream_task_ids|trigger_rule|inlets|outlets"
#: For each thing that a policy can withhold, the fields that may differ though they hold none of its markers.
MAY_CHANGE = {
    "source": r"\.sourceCode\.|\.stackTrace$",
    "sql": r"\.sql(\.|$)|\.sourceCode\.|[eE]rrorMessage|\.check_results|\.tests\.content$",
    "errors": r"[eE]rrorMessage|\.check_results|\.tests\.(content|expected)$",
    # Templates are sent as outlines, and what is made at run time goes.
    "conf": (
        r"\.task\.(env|op_kwargs|check_results)|\.conf\.|[eE]rrorMessage|\.sql\.query$|\.subset\."
        r"|\.(acme_audit|ownership|tags)\.|\.tests\.(actual|content|description|expected|params)"
        r"|\.task\.(_\w+|on_\w+_callback|deps|op_args|output_processor|pool|returns_dag_result|subprocess_hook)$"
        r"|\.task\.weight_rule$"
    ),
    "values": (
        r"\.(subset|unknownSourceAttribute)\.|\.tests\.(content|actual)$|\.pool$"
        rf"|\.task\.(?!({_OF_THE_GRAPH})\b)"
    ),
    "people": r"\.(ownership|owner_links)\.|\.email_on_|\.triggering_user_name$",
    "docs": r"\.documentation\.|\.(ui_label|label|tooltip|_task_display_name|description)$",
    "tags": r"\.tags\.",
    "links": r"\.sourceCodeLocation\.|\.(fileloc|log_url|dag_bundle_name|AIRFLOW_CTX_DAG_RUN_ID)$",
    "unknown": r"\.acme_audit\.",
    "facet": r"\.acme_audit\.",
    "dataset": r"^inputs\.(name|namespace)$|\.symlinks\.",
    "hidden": r"\.tasks\.[\w.]+\.task_group$",
    "path": r"\.executor_config",
}

#: Times, UUIDs, addresses in memory, and the ports and folders of one run.
VOLATILE = re.compile(
    r"\d{4}-\d\d-\d\d[T ][\d:.%A]+(?:\+00:00|Z|%2B00%3A00)?(?:_\w{8}\b)?"
    r"|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|0x[\da-f]+|\d+\.\d+|/tmp/[^\s'\"]+"
)


def fields(events):
    """The values of each field of each job's events, without what differs from run to run."""
    dag_id = events[0]["job"]["name"].split(".")[0]
    found = defaultdict(set)

    def steady(text):
        return VOLATILE.sub("~", re.sub(rf"\b{dag_id}(?=\b|_[ab]\b)", "DAG", text))

    def walk(node, where, path):
        if isinstance(node, dict):
            for key, value in node.items():
                walk(value, where, f"{path}.{steady(key)}")
        elif isinstance(node, list):
            for item in node:
                walk(item, where, path)
        elif AIRFLOW >= (3, 0) or not path.endswith(".try_number"):  # Airflow 2 can count one try twice
            found[where, path[1:]].add(steady(str(node)))

    for event in events:
        walk(event, f"{event['eventType']} {steady(event['job']['name'])}", "")
    return found


def assert_the_rest_is_unchanged(twin, events, case):
    before, after = fields(twin), fields(events)
    assert {where for where, _ in after} == {where for where, _ in before}
    gone = [
        f"mk_{name}_x"
        for name, marker in markers.MARKERS.items()
        if set(marker.reasons.split()) & set(case.withholds)
    ]
    may_change = "|".join(MAY_CHANGE[reason] for reason in case.withholds) or "(?!)"
    changed = {
        (where, path): (before.get((where, path)), after.get((where, path)))
        for where, path in before | after
        if before.get((where, path)) != after.get((where, path))
        and not any(marker in f"{path} {before.get((where, path))}" for marker in gone)
        and not re.search(may_change, path)
    }
    assert not changed, "\n".join(sorted({f"{path}: {values}" for (_, path), values in changed.items()}))


def assert_valid_and_paired(twin, events):
    """Redaction breaks no schema, and each run that starts also ends."""
    ended = {event["run"]["runId"] for event in events if event["eventType"] in ("COMPLETE", "FAIL")}
    assert {event["run"]["runId"] for event in events if event["eventType"] == "START"} <= ended
    assert catalog.violations(events) <= catalog.violations(twin)


def assert_all(twin, events, case, *, full, scheduler=False):
    assert_only_these_are_withheld(events, case, full=full, scheduler=scheduler)
    assert_valid_and_paired(twin, events)
    assert_sql_lineage_survives(events)
    assert_the_rest_is_unchanged(twin, events, case)


def assert_sql_lineage_survives(events):
    done = events.for_task("load")[-1]
    dag_id = done["job"]["name"].split(".")[0]
    assert done["eventType"] == "COMPLETE"
    assert any(dataset["name"].endswith(f"{dag_id}_a") for dataset in done["inputs"] + done["outputs"])
    (target,) = (dataset for dataset in done["outputs"] if dataset["name"].endswith(f"{dag_id}_b"))
    (origin,) = target["facets"]["columnLineage"]["fields"]["id"]["inputFields"]
    assert origin["name"].endswith(f"{dag_id}_a")

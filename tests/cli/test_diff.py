import codecs
import json
from pathlib import Path

import pytest

from ol_authoring._cli.analysis import snapshot
from ol_authoring._core.target import Target
from tests.cli.project import rule

VERSION_1 = Path(__file__).with_name("snapshot-version-1.json")
RENAMES = {"z/.*": "z/z", "a/.*": "a/a"}


def sales(project, top="", **policies):
    tasks = "".join(
        f"    Bash(task_id={task!r}, lineage_policy={policy})\n" for task, policy in policies.items()
    )
    project.dag("sales", f"{top}with DAG('sales', schedule=None):\n{tasks}")


def sections(done):
    """The text under each heading, after the two summaries."""
    parts = (part.partition("\n") for part in done.out.split("\n\n")[2:-1])
    return {title: " ".join(body.split()) for title, _, body in parts}


def test_a_moved_line_or_rule_is_no_difference(project):
    sales(project, load={"emit": False})
    project.rules(rule(include_sql=False))
    project.save()
    sales(project, top="# a comment\n", load={"emit": False})
    project.rules(rule(emit=True), rule(include_sql=False))
    assert project.diff() == (0, "Compared 1 DAG and 1 task: no differences.\n", "")


def test_what_lets_more_out_comes_first(project):
    sales(project, a={}, b={"emit": False}, gone={}, z={"include_sql": False})
    project.save()
    sales(project, a={"include_sql": False}, b={"emit": False, "hook_lineage": False}, new={}, z={})
    done = project.diff()
    assert done.status == 1
    assert list(sections(done).items()) == [
        (
            "Lets more out",
            "+ sales.new new task, which emits, by the default "
            "+ sales.z include_sql: false -> true, by the default",
        ),
        (
            "Lets less out",
            "- sales.a include_sql: true -> false, by dags/sales.py:3 - sales.gone task is gone",
        ),
        ("Lets out the same", "~ sales.b hook_lineage: true -> false, by dags/sales.py:4"),
    ]
    assert done.out.endswith("5 differences, 2 letting more out.\n")


@pytest.mark.parametrize(
    ("before", "after", "titles"),
    [
        ({"emit": False}, {}, ["Lets more out"]),
        ({}, {"include_full_task_info": True}, ["Lets more out"]),
        ({"emit": False, "hide_silenced_tasks": True}, {"emit": False}, ["Lets more out"]),
        ({"hide_silenced_tasks": True}, {}, ["Lets out the same"]),
        ({"emit": False, "include_sql": False}, {"emit": False}, ["Lets out the same"]),
        ({"exclude_datasets": ["a", "b"]}, {"exclude_datasets": ["a"]}, ["Lets more out"]),
        ({"exclude_datasets": ["a"]}, {"exclude_datasets": ["a", "b"]}, ["Lets less out"]),
        ({"exclude_datasets": ["a"]}, {"exclude_datasets": ["b"]}, ["Lets more out", "Lets less out"]),
        ({}, {"include_only": []}, ["Lets less out"]),
        ({"include_only": []}, {}, ["Lets more out"]),
        ({"include_only": []}, {"include_only": ["lineage"]}, []),
        ({"include_only": ["docs"]}, {"include_only": ["docs", "people"]}, ["Lets more out"]),
        ({"include_only": ["docs"]}, {"include_only": ["people"]}, ["Lets more out", "Lets less out"]),
        (
            {"include_only": ["run.facets.acme"]},
            {"include_only": ["run.facets.acme.cost"]},
            ["Lets less out"],
        ),
        ({"exclude_fields": ["people"]}, {}, ["Lets more out"]),
        ({"exclude_fields": ["people"]}, {"exclude_fields": ["people", "docs"]}, ["Lets less out"]),
        ({"include_sql": False}, {"exclude_fields": ["sql"]}, ["Lets out the same"]),
        ({"exclude_fields": ["sql"]}, {"include_sql": False}, ["Lets out the same"]),
        ({"exclude_fields": ["sql", "tags"]}, {"include_sql": False}, ["Lets more out", "Lets out the same"]),
        ({"include_sql": False}, {"include_only": []}, ["Lets less out", "Lets out the same"]),
        ({"include_sql": False}, {"include_only": ["job.facets.sql"]}, ["Lets more out", "Lets less out"]),
        ({"mask": ["cards"]}, {"mask": ["emails"]}, ["Lets more out", "Lets less out"]),
        ({"mask_patterns": ["E-1"]}, {}, ["Lets more out"]),
        ({}, {"max_event_bytes": 9000}, ["Lets less out"]),
        ({"max_event_bytes": 9000}, {"max_event_bytes": 9001}, ["Lets more out"]),
        ({"max_event_bytes": 9000}, {}, ["Lets more out"]),
        ({}, {"rename_datasets": RENAMES}, ["Lets less out"]),
        ({"rename_datasets": RENAMES}, {"rename_datasets": RENAMES}, []),
        ({"rename_datasets": RENAMES}, {}, ["Lets more out"]),
        ({"rename_datasets": RENAMES}, {"rename_datasets": dict(sorted(RENAMES.items()))}, ["Lets more out"]),
    ],
)
def test_each_kind_of_change_has_its_direction(project, before, after, titles):
    sales(project, load=before)
    project.save()
    sales(project, load=after)
    assert list(sections(project.diff())) == titles


def test_a_dag_differs_only_in_what_bears_on_its_own_events(project):
    project.dag("empty", "d = DAG('empty', schedule=None)")
    project.save()
    project.rules(rule(hook_lineage=False, include_run_conf=False))
    assert sections(project.diff()) == {
        "Lets less out": "- empty include_run_conf: true -> false, by rule 1 (rules.json:2)"
    }


def test_a_changed_list_names_only_the_rule_that_changed_it(project):
    sales(project, load={"mask": ["cards"]})
    project.rules(rule(mask=["secrets"]))
    project.save()
    project.rules(rule(mask=["emails"]))
    found = sections(project.diff())
    assert found["Lets more out"].endswith("+ sales.load mask: no longer has [secrets]")
    assert found["Lets less out"].endswith("- sales.load mask: now has [emails], by rule 1 (rules.json:2)")


def test_an_authors_new_item_names_the_author_and_no_rule(project):
    sales(project, load={})
    project.rules(rule(mask=["secrets"]))
    project.save()
    sales(project, load={"mask": ["cards"]})
    assert sections(project.diff()) == {
        "Lets less out": "- sales.load mask: now has [cards], by dags/sales.py:3"
    }


def test_a_lost_lock_is_a_difference(project):
    sales(project, load={})
    project.rules(rule(hook_lineage=False, locked=True))
    project.save()
    project.rules(rule(hook_lineage=False))
    assert sections(project.diff()) == {"Lets out the same": "~ sales.load hook_lineage: no longer locked"}


def test_an_import_error_keeps_it_from_looking_clean(project):
    sales(project, load={})
    project.save()
    project.dag("broken", "raise ValueError")
    done = project.diff()
    assert done.status == 1
    assert "incomplete until you mend 1 error" in done.out
    assert "import-error" in done.err


@pytest.mark.parametrize("saved_while_disabled", [False, True])
def test_the_kill_switch_neither_hides_a_difference_nor_makes_one(project, configure, saved_while_disabled):
    sales(project, load={"emit": False}, report={})
    configure(openlineage__disabled=saved_while_disabled)
    project.save()
    configure(openlineage__disabled=True)
    assert project.diff() == (0, "Compared 1 DAG and 2 tasks: no differences.\n", "")
    sales(project, load={}, report={})
    assert sections(project.diff()) == {"Lets more out": "+ sales.load emit: false -> true, by the default"}


def test_a_stored_version_1_snapshot_still_opens(project):
    sales(project, load={"emit": False}, report={"exclude_datasets": ["s3://tmp/.*"]})
    project.rules(rule(include_sql=False, locked=True))
    assert project.on_dags("diff", VERSION_1) == (0, "Compared 1 DAG and 2 tasks: no differences.\n", "")


@pytest.mark.once
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: json.dumps(json.loads(text), sort_keys=True, indent="\t").encode(),
    ],
)
def test_a_snapshot_reads_the_same_as_shells_and_formatters_save_it(resave):
    assert snapshot.read(resave(VERSION_1.read_text())) == snapshot.read(VERSION_1.read_bytes())


@pytest.mark.once
def test_a_control_that_a_snapshot_does_not_have_was_at_its_default():
    dag = {"dag_id": "d", "controls": {"emit": {"value": False, "locked": False}}, "tasks": []}
    saved = snapshot.read(json.dumps({"version": 1, "dags": [dag]}).encode())[Target("d")].controls
    assert (saved["emit"].value, saved["include_run_conf"].value) == (False, True)


@pytest.mark.once
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace('"version": 1', '"version": 2'), "has version 2"),
        (lambda text: text.replace('"version": 1', '"version": true'), "this is no snapshot"),
        (lambda text: "[]", "this is no snapshot"),
        (lambda text: "", "it is empty"),
        (lambda text: text[:200], "is not JSON"),
        (lambda text: "[" * 100_000, "nested too deep"),
        (lambda text: '{"version": 1, "findings": []}', "needs a list under 'dags'"),
        (lambda text: text.replace('"value": true', '"value": "true"'), "needs true or false under 'value'"),
        (lambda text: text.replace('"value": []', '"value": [1]'), "needs a list of strings"),
        (lambda text: text.replace('"report"', '"load"'), "'sales.load' stands twice"),
        (lambda text: text.replace('"hook_lineage"', '"emit"'), "the key 'emit' stands twice"),
        (lambda text: text.replace('"hook_lineage"', '"hooks"'), "unknown control 'hooks'"),
    ],
)
def test_a_later_or_damaged_snapshot_is_refused_in_one_line(project, damage, message):
    (project.path / "old.json").write_text(damage(VERSION_1.read_text()))
    done = project.diff()
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert done.err.startswith("ol-authoring: old.json: ")
    assert message in done.err

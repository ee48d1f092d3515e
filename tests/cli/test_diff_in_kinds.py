"""`diff` as it speaks by default."""

import pytest
import time_machine

from tests.cli.project import rule

pytestmark = pytest.mark.once
PII = rule({"tag": "pii"}, include_sql=False)


def dag(project, name, tags=(), on_dag=None, **policies):
    tasks = "".join(f"    Bash(task_id={task!r}, lineage_policy={each})\n" for task, each in policies.items())
    project.dag(
        name, f"with DAG({name!r}, tags={[*tags]}, default_args={{'lineage_policy': {on_dag}}}):\n{tasks}"
    )


def told(project):
    """The sentences, each with its sign."""
    out = project.on_dags("diff", "old.json").out.partition("--details")[0]
    lines = [line for line in out.splitlines() if line.startswith(" ")]
    marked = " ".join(f"|{line}" if line[2] in "+-~" else line for line in lines)
    return [" ".join(part.split()) for part in marked.split("|")[1:]]


def test_it_says_who_now_sends_what_and_why(project):
    tasks = {"a": None, "b": None, "c": None, "d": {"include_sql": False}, "e": {"emit": False}}
    dag(project, "payroll", ["pii", "hr"], **tasks)
    project.rules(PII)
    project.save()
    dag(project, "payroll", **tasks)
    assert (
        told(project)[0]
        == "+ payroll now sends SQL, in 3 of 5 tasks, as it lost the tag pii tasks: a, b and c"
    )
    assert project.on_dags("diff", "old.json").status == project.diff().status == 1


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({}, {"exclude_fields": ["sql", "docs"]}, ["- d no longer sends SQL and descriptions"]),
        (
            {},
            {"include_only": ["people"], "include_sql": False},
            ["- d now sends only lineage and names of people"],
        ),
        ({"include_only": []}, {"include_only": ["source"]}, ["+ d now sends source code"]),
        ({}, {"emit": False, "include_sql": False}, ["- d now sends nothing"]),
        ({"emit": False}, {"include_sql": False}, ["+ d now sends every kind but SQL"]),
        (
            {"mask": ["cards"]},
            {"mask": ["emails"]},
            ["+ d no longer masks card numbers", "- d now masks e-mail addresses"],
        ),
        ({"include_sql": False}, {"exclude_fields": ["sql"]}, ["~ d changes a setting or a lock"] * 2),
        ({"exclude_datasets": ["a"]}, {}, ["+ d changes exclude_datasets (no longer has [a])"]),
        (
            {"mask_patterns": ["a", "b"]},
            {"mask_patterns": ["a"]},
            ["+ d changes mask_patterns (no longer has [b])"],
        ),
        (
            {"emit": False, "hide_silenced_tasks": True},
            {"emit": False},
            ["+ d changes hide_silenced_tasks (true -> false)"],
        ),
        (
            {"exclude_fields": ["tags", "job.facets.sql"]},
            {},
            ["+ d now sends tags", "+ d changes exclude_fields (no longer has [job.facets.sql, tags])"],
        ),
    ],
)
def test_each_change_is_told_in_kinds_or_else_by_its_control(project, before, after, expected):
    dag(project, "d", t=before)
    project.save()
    dag(project, "d", t=after)
    assert [each.partition(", in 1 of 1 task")[0] for each in told(project)] == expected


def test_an_authors_line_and_an_expired_rule_are_named(project):
    dag(project, "d", t=None)
    project.rules(rule(include_run_conf=False) | {"expires": "2026-11-30"})
    with time_machine.travel("2026-11-01"):
        project.save()
    dag(project, "d", t={"include_sql": False})
    assert told(project) == [
        "+ d now sends run conf, in 1 of 1 task, as rule 1 (rules.json:2) has expired",
        "- d no longer sends SQL, in 1 of 1 task, by dags/d.py:3",
    ]


def test_what_is_new_says_what_it_sends(project):
    dag(project, "old", t=None)
    dag(project, "kept", a=None, b=None)
    project.save()
    (project.path / "dags/old.py").unlink()
    dag(project, "kept", a=None, c={"include_sql": False})
    dag(project, "closed", on_dag={"include_only": ["lineage"]}, t=None)
    dag(project, "open", t=None)
    assert told(project) == [
        "+ closed is new, and sends only lineage",
        "+ kept gains tasks that send every kind but SQL, in 1 of 2 tasks tasks: c",
        "+ open is new, and sends every kind",
        "- kept loses tasks, 1 in all tasks: b",
        "- old is gone",
    ]


def test_four_new_rules_on_71_dags_fit_one_screen(project):
    project.dag(
        "many",
        """
        for n in range(71):
            with DAG(f"dag_{n:02}", tags=["pii"] * (n % 3 == 0), default_args={"owner": f"team_{n % 4}"}):
                for t in range(n % 9 + 1):
                    Bash(task_id=f"t{t}", lineage_policy={"emit": (n + t) % 7 > 0})
        """,
    )
    project.save()
    project.rules(
        rule(locked="floor", mask=["secrets", "emails"]),
        rule({"tag": "pii"}, locked="floor", include_only=["lineage"]),
        rule({"owner": "team_1"}, include_sql=False, include_run_conf=False),
        rule(exclude_datasets=["file//tmp/.*"]),
    )
    assert len(project.on_dags("diff", "old.json").out.splitlines()) < 40
    assert len(project.diff().out.splitlines()) > 1000
    assert any("and 16 more now send only lineage, in " in each for each in told(project))


def test_a_lost_lock_is_named(project):
    dag(project, "d", t=None)
    project.rules(rule(locked="floor", include_sql=False))
    project.save()
    project.rules(rule(include_sql=False))
    assert told(project) == ["~ d changes include_sql (no longer locked), in 1 of 1 task"]

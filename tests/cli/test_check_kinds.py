"""`check` on floors, exceptions, and settings that do less than they seem to."""

import re

import pytest

from ol_authoring._core.errors import ERRORS, WARNINGS
from tests.cli.project import lifting, rule
from tests.support.home import ROOT, today

pytestmark = pytest.mark.once

SALES = {"dag_id": "sales"}
GRANTED = {"exception": True, "description": "Ticket 4120"}


def sales(project, **policy):
    project.dag("sales", f"with DAG('sales', schedule=None): Bash(task_id='load', lineage_policy={policy})")


@pytest.mark.parametrize("locked", [False, True, "floor"])
@pytest.mark.parametrize(
    ("control", "floor", "looser"),
    [
        ("include_only", ["lineage"], ["everything"]),
        ("include_sql", False, True),
        ("max_event_bytes", 2000, 3000),
        ("rename_datasets", {"a/(.*)": "a/b"}, {"a/(.*)": r"c/\1"}),
    ],
)
def test_a_rule_that_loses_to_a_floor_is_reported_unless_it_is_an_exception(
    project, control, floor, looser, locked
):
    sales(project)
    company, team = rule(locked="floor", **{control: floor}), rule(SALES, locked=locked, **{control: looser})
    project.rules(company, team)
    finding = project.only_finding("shadowed-lock")
    assert finding["where"] == "rules.json:3" and "`exception: true`" in finding["message"]
    lifts = {"lifts": {control: list(floor)}} if control == "rename_datasets" else {}
    project.rules(company, {**team, **GRANTED, **lifts})
    assert project.findings() == []


def test_a_lock_that_would_force_past_a_floors_mask_is_told_what_to_lift(project):
    sales(project)
    project.rules(rule(locked="floor", mask=["emails"]), rule(SALES, locked=True, mask=[]))
    (shadowed,) = [finding for finding in project.findings() if finding["code"] == "shadowed-lock"]
    assert shadowed["where"] == "rules.json:3" and 'lifts: {"mask": ["emails"]}' in shadowed["message"]


def test_a_lock_that_forces_sending_is_reported_where_a_more_specific_floor_beats_it(project):
    sales(project)
    lock, floor = rule(locked=True, emit=True), rule(SALES, locked="floor", emit=False)
    project.rules(lock, floor)
    assert project.only_finding("shadowed-lock")["where"] == "rules.json:2"
    project.rules(lock, floor | GRANTED)
    assert project.findings() == []


def test_a_rename_that_a_floors_comes_before_is_reported(project):
    sales(project)
    floor = rule(locked="floor", rename_datasets={"s3://lake/.*": "s3://lake/all"})
    project.rules(floor, rule(SALES, rename_datasets={"s3://lake/clicks/.*": "s3://lake/clicks"}))
    assert "s3://lake/.*" in project.only_finding("shadowed-lock")["message"]
    project.rules(floor, rule(SALES, rename_datasets={"s3://pond/.*": "s3://pond/all"}))
    assert project.findings() == []


def test_a_lock_that_lets_a_stricter_author_through_is_told_to_say_floor(project):
    sales(project, mask=["cards"])
    project.rules(rule(locked=True, mask=["emails"]))
    finding = project.only_finding("partial-effect")
    assert finding["where"] == "rules.json:2" and "Write `locked: floor`" in finding["message"]
    project.rules(rule(locked="floor", mask=["emails"]))
    assert project.findings() == []


@pytest.mark.parametrize(("hook", "regex"), [("S3Hook", False), ("S3Hook", True), (".*[.]S3Hook", False)])
def test_a_hook_without_its_module_is_a_dead_rule(project, hook, regex):
    sales(project)
    project.rules(rule({"hook": hook}, regex=regex, hook_lineage=False))
    assert "full name" in project.only_finding("dead-rule")["message"]


def test_under_an_exception_a_floor_holds_the_granted_value(project):
    sales(project)
    rules = [rule(locked="floor", include_only=[]), {**rule(SALES, include_only=["sql", "docs"]), **GRANTED}]
    for allowed, codes in [(["sql"], []), (["conf"], ["shadowed-lock"])]:
        project.rules(*rules, rule({**SALES, "task_id": "load"}, include_only=allowed))
        assert [finding["code"] for finding in project.findings()] == codes


@pytest.mark.parametrize(
    ("rules", "policy", "where", "winner"),
    [
        (
            [rule(mask=["emails"]), rule(SALES, mask=[])],
            {},
            "rules.json:3",
            "[emails] of the rule (rules.json:2)",
        ),
        (
            [rule(locked="floor", mask=["emails"])],
            {"mask": []},
            "sales.py:2",
            "[emails] of the rule (rules.json:2)",
        ),
        (
            [rule(locked="floor", mask=["emails", "cards"]), {**rule(SALES, mask=["cards"]), **GRANTED}],
            {},
            "rules.json:3",
            'write `lifts: {"mask": ["emails"]}`',
        ),
        (
            [rule(mask=["emails"]), lifting(SALES, mask=["cards"])],
            {},
            "rules.json:3",
            "Spell it as that rule does",
        ),
        ([lifting(mask=["emails"]), rule(mask=["emails"])], {}, "rules.json:2", "a later place"),
        (
            [rule(mask=["emails"]), lifting({**SALES, "task_id": "load"}, mask=["emails"])],
            {"mask": ["emails"]},
            "rules.json:3",
            "never an author",
        ),
        (
            [rule({"hook": "a.B"}, exclude_datasets=["a/.*"]), lifting(SALES, exclude_datasets=["a/.*"])],
            {},
            "rules.json:3",
            "a rule for a hook",
        ),
        ([rule({"hook": "a.Hook"}, exclude_datasets=["/vault/.*"])], {}, "rules.json:2", "has no namespace"),
        ([rule({"hook": "a.Hook"}, hook_lineage=True)], {}, "rules.json:2", "only withholds more"),
        (
            [rule(mask=["emails", "cards"]), rule(SALES, mask=["cards"])],
            {},
            "rules.json:3",
            "of the rule (rules.json:2)",
        ),
        ([rule(SALES, mask=[])], {}, "rules.json:2", "adds nothing"),
        ([{**rule(mask=[]), **GRANTED}, rule(SALES, mask=["emails"])], {}, "rules.json:2", "less specific"),
        ([{**rule(mask=[]), **GRANTED}, rule(mask=["emails"])], {}, "rules.json:2", "a later place"),
        (
            [rule(include_sql=False), {**rule(exclude_fields=[]), **GRANTED}],
            {},
            "rules.json:3",
            "set the same",
        ),
    ],
)
def test_a_setting_that_another_makes_void_names_what_wins(project, rules, policy, where, winner):
    sales(project, **policy)
    project.rules(*rules)
    finding = project.only_finding("no-effect")
    assert finding["where"] == where
    assert winner in finding["message"]


@pytest.mark.parametrize(
    ("rules", "policy"),
    [
        ([rule(include_sql=False)], {"include_sql": True}),
        # The task's attributes and a stack trace hold source code too.
        ([rule(include_source_code=False, extract_operator_metadata=False)], {"include_source_code": True}),
        ([rule(include_only=["lineage"])], {"include_sql": False, "mask": ["sql_literals"]}),
        ([rule(mask=["emails"]), lifting(SALES, mask=["emails"])], {}),
        ([rule(locked=True, mask=["emails"])], {"mask": ["emails"]}),
        ([], {"mask": []}),
        ([rule(mask=["emails"]), rule(SALES, mask=["cards"])], {}),
        ([rule(SALES, locked=True, mask=[])], {}),
        ([], {"exclude_facets": ["sql"], "include_sql": False}),
        (
            [],
            {"exclude_datasets": ["s3.*", ".*salaries", "postgres://db:5432/hr.salaries", "bigquery/a.b.c"]},
        ),
    ],
)
def test_a_setting_that_works_and_a_precaution_are_no_finding(project, rules, policy):
    sales(project, **policy)
    project.rules(*rules)
    assert project.findings() == []


@pytest.mark.parametrize("text", ["hr.salaries", "(?i)^salaries|bonus", "/data/pay.csv"])
def test_a_regex_without_a_namespace_has_no_effect(project, text):
    sales(project, exclude_datasets=[text])
    assert "Put '.*' before the name" in project.only_finding("no-effect")["message"]


def test_the_bare_name_of_an_asset_needs_no_namespace(project):
    project.dag("d", "with DAG('d', schedule=None): bash('load', outlets=[Asset('salaries')])")
    project.rules(rule(exclude_datasets=["salaries"]))
    assert project.findings() == []


@pytest.mark.parametrize("policy", [{"exclude_facets": ["sql"]}, {"exclude_fields": ["job.facets.sql"]}])
def test_one_facet_is_not_the_whole_kind(project, policy):
    sales(project, **policy)
    message = project.only_finding("partial-effect")["message"]
    assert "can still leave in other fields" in message and "Add 'sql' to 'exclude_fields'" in message


@pytest.mark.parametrize(
    ("key", "argument"), [("tag", "tags=[{!r}]"), ("owner", "default_args={{'owner': {!r}}}")]
)
def test_a_name_that_a_rule_misses_by_its_case_is_a_warning(project, key, argument):
    for dag_id, name in [("a", "pii"), ("b", "PII")]:
        project.dag(dag_id, f"with DAG({dag_id!r}, schedule=None, {argument.format(name)}): bash('t')")
    project.rules(rule({key: "pii"}, include_sql=False))
    assert f'the {key} "pii", but not "PII" on b' in project.only_finding("near-miss")["message"]
    project.rules(rule({key: "pii"}, include_sql=False), rule({key: "PII"}, include_sql=False))
    assert project.findings() == []


def test_an_ignored_warning_does_not_fail_strict(project):
    sales(project)
    end = today().fromordinal(today().toordinal() + 10).isoformat()
    project.rules(rule(mask=["emails"]), lifting(SALES, mask=["emails"]) | {"expires": end})
    assert project.on_dags("check", "--strict", "--ignore", "dead-rule").status == 1
    done = project.on_dags("check", "--strict", "--ignore", "dead-rule", "--ignore", "expiring-rule")
    assert done == (0, "Checked 1 DAG and 1 task: no findings, with 1 warning ignored.\n", "")


@pytest.mark.parametrize(
    ("code", "hint"),
    [
        ("invalid-rule", "only warnings"),
        ("expiring", "'expiring-rule'"),
        ("no-dags,dead-rule", "once for each"),
    ],
)
def test_only_a_warning_can_be_ignored(project, code, hint):
    done = project.on_dags("check", "--ignore", code)
    assert done.status == 2 and hint in done.words


def test_the_manual_lists_each_code_with_its_severity():
    rows = re.findall(
        r"^\| `([a-z-]+)` \| (error|warning) \|", (ROOT / "docs/cli.md").read_text(), re.MULTILINE
    )
    assert dict(rows) == dict.fromkeys(ERRORS, "error") | dict.fromkeys(WARNINGS, "warning")


def test_a_broken_floor_is_one_error_that_says_what_it_costs(project):
    sales(project, include_full_task_info=True)
    project.rules(rule(SALES, locked="floor", mask=["secret"]))
    assert project.only_finding("invalid-rule")["message"].endswith(
        "Until then no event of its scope is sent."
    )
    assert "sales (dags/sales.py) sends nothing" in project.on_dags("explain").words


def test_explain_calls_a_value_that_an_exception_gave_an_exception_and_no_floor(project):
    sales(project)
    project.rules(rule(locked="floor", mask=["emails"]), lifting(SALES, mask=["emails"]))
    assert "mask = [] (admin, exception)" in project.on_dags("explain").words
    assert "(admin, floor)" not in project.on_dags("explain").words
    (dag,) = project.on_dags("explain", "--format", "json").json["dags"]
    assert dag["controls"]["mask"]["exception"] is True

from pathlib import Path

import pytest

from tests.cli.project import BASH, lifting, rule
from tests.support.compat import AIRFLOW
from tests.support.home import ROOT

SALES = """
    with DAG("staging_sales", schedule=None):
        bash("load")
        with TaskGroup("checks"):
            bash("probe")
"""
OVERRIDES = """
    with DAG("payroll", schedule=None), emission_policy(include_source_code=True):
        for number in range(30):
            bash(f"step_{number}")
"""


def test_sound_rules_and_dags_are_clean(project):
    project.dag("sales", SALES)
    project.rules(rule({"operator": BASH}, include_source_code=False), rule(include_sql=False, locked=True))
    assert project.on_dags("check", "--strict") == (0, "Checked 1 DAG and 2 tasks: no findings.\n", "")


def test_warnings_fail_only_with_strict(project):
    project.dag("sales", SALES)
    project.rules(rule({"dag_id": "gone"}, emit=False))
    assert [project.on_dags("check", *flags).status for flags in ([], ["--strict"])] == [0, 1]


def test_an_unreadable_policy_is_an_error_at_its_line(project):
    project.dag("sales", SALES)
    (project.path / "rules.json").write_text('[\n{"scope": {}\n"controls": {}}]')
    done = project.on_dags("check", "--format", "json")
    assert (done.status, done.json["version"]) == (1, 1)
    (finding,) = done.json["findings"]
    assert list(finding) == ["code", "severity", "where", "message"]
    assert list(finding.values())[:3] == ["unreadable-policy", "error", "rules.json:3"]


def test_an_invalid_rule_is_an_error_at_its_line(project):
    project.dag("sales", SALES)
    project.rules(rule(emit=True), rule(include_source=False))
    finding = project.only_finding("invalid-rule")
    assert finding["where"] == "rules.json:3"
    assert "Did you mean 'include_source_code'?" in finding["message"]


def test_without_a_rules_file_the_configured_rules_are_checked(project, configure):
    project.dag("sales", SALES)
    configure(openlineage__emission_policy='[{"scope": {"dag_id": "gone"}, "controls": {"emit": false}}]')
    assert "[openlineage] emission_policy, rule 1: warning: dead-rule" in project.run("check", "dags").out
    assert project.findings() == []


@pytest.mark.parametrize(
    ("code", "line", "cause"),
    [
        ("pass\nimport no_such_module", 3, "No module named 'no_such_module'"),
        ("def broken(:", 2, "SyntaxError"),
        ("import sys\nsys.exit(0)", 3, "SystemExit: 0"),
        ("import json\njson.loads('{')", 3, "JSONDecodeError"),
        ("pass\n\nPolicy(emitt=False)", 4, "unknown control 'emitt'. Did you mean 'emit'?"),
    ],
)
def test_a_file_that_fails_to_load_is_an_error_and_the_rest_are_judged(project, code, line, cause):
    project.dag("broken", code)
    project.dag("payroll", OVERRIDES)
    project.rules(rule(include_source_code=False, locked=True))
    broken, blocked = project.findings()
    assert (broken["code"], broken["where"]) == ("import-error", f"broken.py:{line}")
    assert cause in broken["message"]
    assert blocked["code"] == "blocked-override"


def test_a_dag_id_in_two_files_is_an_error_in_the_second(project):
    project.dag("a", SALES)
    project.dag("b", SALES)
    finding = project.only_finding("import-error")
    assert finding["where"] == "b.py"
    assert "also found in a.py" in finding["message"]


def test_a_dag_id_twice_in_one_file_is_an_error(project):
    project.dag("a", "one = DAG('x', schedule=None)\ntwo = DAG('x', schedule=None)\nbash('t', dag=two)")
    assert "2 DAGs here have the id 'x'" in project.only_finding("import-error")["message"]


def test_a_file_given_twice_is_loaded_once(project):
    project.dag("sales", SALES)
    assert project.run("check", "dags", "--strict", "dags/sales.py").status == 0


def test_airflowignore_hides_files_and_neighbours_can_be_imported(project):
    project.dag("cli_neighbour", "NAME = 'imported'")
    project.dag("hidden", "raise ValueError")
    project.dag("user", "from cli_neighbour import NAME\nd = DAG(NAME, schedule=None)")
    (project.path / "dags" / ".airflowignore").write_text("hidden.py\n")
    assert project.on_dags("check").out == "Checked 1 DAG and 0 tasks: no findings.\n"


def test_a_blocked_place_is_one_error_however_many_tasks_it_covers(project):
    project.dag("payroll", OVERRIDES)
    project.rules(rule(include_source_code=False, locked=True))
    finding = project.only_finding("blocked-override")
    assert (finding["severity"], finding["where"]) == ("error", "payroll.py:2")
    assert finding["message"].startswith("payroll.step_0 and 29 more: include_source_code=True")
    assert "the rule (rules.json:2) locks it to false" in finding["message"]


def test_the_kill_switch_hides_no_blocked_override(project, configure):
    configure(openlineage__disabled=True)
    project.dag("d", "with DAG('d', schedule=None): Bash(task_id='t', lineage_policy={'emit': True})")
    project.rules(rule(emit=False, locked=True))
    assert project.only_finding("blocked-override")["where"] == "d.py:2"


@pytest.mark.parametrize(
    ("scope", "regex", "advice", "mended"),
    [
        ({"operator": "BashOperator"}, False, f'Did you mean "{BASH}"?', rule({"operator": BASH})),
        ({"operator": "BashOperater"}, False, f'Did you mean "{BASH}"?', None),
        ({"operator": "BashOperator"}, True, BASH.replace(".", r"\\."), None),
        (
            {"dag_id": "staging_*"},
            False,
            'write "staging_.*" with "match_mode": "regex"',
            rule({"dag_id": "staging_.*"}, regex=True),
        ),
        ({"dag_id": "staging_*"}, True, 'write "staging_.*"', None),
        ({"dag_id": "staging_.*"}, False, 'with "match_mode": "regex"', None),
        ({"dag_id": "staging"}, True, 'mean "staging.*"', None),
        ({"dag_id": "stagin_sales"}, False, 'Did you mean "staging_sales"?', None),
        ({"dag_id": "Staging_Sales", "task_id": "load"}, False, 'Did you mean "staging_sales"?', None),
        ({"dag_id": "staging_sales", "task_id": "laod"}, False, 'Did you mean "load"?', None),
        ({"dag_id": "staging_.*", "task_id": "probe"}, True, r'mean "checks\\.probe"', None),
        ({"dag_id": "unheard_of"}, False, "matches no DAG. Correct it, or remove it.", None),
    ],
)
def test_a_dead_rule_gets_the_spelling_that_works(project, scope, regex, advice, mended):
    project.dag("sales", SALES)
    project.rules(rule(scope, regex=regex, emit=False))
    finding = project.only_finding("dead-rule")
    assert (finding["severity"], finding["where"]) == ("warning", "rules.json:2")
    assert advice in finding["message"]
    if mended:
        project.rules({**mended, "controls": {"emit": False}})
        assert project.findings() == []


@pytest.mark.skipif(AIRFLOW < (3, 0), reason="the path has not moved yet")
def test_an_airflow_2_path_gets_the_airflow_3_one(project):
    project.dag("sales", SALES)
    project.rules(rule({"operator": "airflow.operators.bash.BashOperator"}, emit=False))
    assert f'Did you mean "{BASH}"?' in project.only_finding("dead-rule")["message"]


def test_a_rule_is_not_called_dead_or_idle_unless_all_dags_were_judged(project):
    project.dag("sales", SALES)
    project.rules(rule({"tag": "pii"}, locked="floor", include_sql=False), lifting(mask=["emails"]))
    assert sorted(finding["code"] for finding in project.findings()) == ["dead-rule", "no-effect"]
    done = project.run("check", "dags/sales.py", "--rules", "rules.json", "--strict")
    assert done.status == 0 and "Not all DAGs were judged" in done.words
    project.dag("broken", "raise ValueError")
    project.only_finding("import-error")


def test_a_subclass_that_a_rule_misses_is_named_in_a_spelling_that_works(project):
    project.dag(
        "sales",
        """
        class Vault(BashOperator): ...
        with DAG("sales", schedule=None):
            bash("plain")
            Vault.partial(task_id="mapped").expand(bash_command=["true"])
        """,
    )
    project.rules(rule({"operator": BASH}, emit=False))
    message = project.only_finding("uncovered-subclass")["message"]
    assert r'"unusual_prefix_\\w+_sales\\.Vault" with "match_mode": "regex"' in message
    vault = rule({"operator": r"unusual_prefix_\w+_sales\.Vault"}, regex=True, emit=False)
    project.rules(rule({"operator": BASH}, emit=False), vault)
    assert project.findings() == []


def test_two_rules_of_a_tier_that_disagree_are_one_contradiction(project):
    project.dag("sales", SALES)
    project.rules(
        rule({"dag_id": "staging_sales"}, emit=False), rule({"dag_id": ".*"}, regex=True, emit=True)
    )
    finding = project.only_finding("contradiction")
    assert finding["where"] == "rules.json:3"
    assert "the rule (rules.json:2) and the rule (rules.json:3)" in finding["message"]


def test_an_unlocked_rule_that_changes_a_locked_value_shadows_the_lock(project):
    project.dag("sales", SALES)
    lock, scope = rule(hook_lineage=False, locked=True), {"dag_id": "staging_sales"}
    project.rules(lock, rule(scope, hook_lineage=True))
    assert project.only_finding("shadowed-lock")["where"] == "rules.json:3"
    project.rules(lock, rule(scope, hook_lineage=True, locked=True))
    assert project.findings() == []


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("with emission_policy(emit=False): pass", "this block covers nothing"),
        ("Bash(task_id='t', lineage_policy={'emit_dag_events': False})", "no DAG is covered"),
        ("Bash(task_id='t', lineage_policy={'exclude_facets': ['sourcecod']})", "Did you mean 'sourceCode'?"),
        (
            "Bash(task_id='t', lineage_policy={'hide_silenced_tasks': True})",
            "every task that it covers emits",
        ),
    ],
)
def test_a_setting_that_cannot_matter_has_no_effect(project, code, cause):
    project.dag("d", f"with DAG('d', schedule=None):\n    {code}")
    finding = project.only_finding("no-effect")
    assert finding["where"] == "d.py:3"
    assert cause in finding["message"]
    assert not finding["message"].startswith("d.py")


def test_a_precaution_or_a_setting_that_matters_somewhere_is_no_finding(project):
    project.dag(
        "d",
        """
        import warnings; warnings.warn("someone else's warning")
        with DAG("d", schedule=None), emission_policy(include_full_task_info=True, hide_silenced_tasks=True):
            Bash(task_id="quiet", lineage_policy={"emit": False, "include_sql": False})
            bash("loud")
        """,
    )
    assert project.findings() == []


def test_each_legacy_option_is_a_warning(project, configure):
    project.dag("sales", SALES)
    configure(openlineage__disable_source_code="yes", openlineage__disabled_for_operators=BASH)
    assert [(f["code"], f["where"]) for f in project.findings()] == [
        ("legacy-option", "[openlineage] disable_source_code"),
        ("legacy-option", "[openlineage] disabled_for_operators"),
    ]


def test_a_regex_that_gives_no_answer_in_time_is_one_error(project):
    project.dag("slow", f"with DAG('{'a' * 60}', schedule=None):\n    bash('one'), bash('two')")
    project.rules(rule(include_sql=False), rule({"dag_id": r"(a|aa)+\d"}, regex=True, emit=False))
    finding = project.only_finding("invalid-rule")
    assert finding["where"] == "rules.json:3"
    assert "bounded time" in finding["message"]


def test_github_annotations_name_the_file_from_the_checkout_and_the_line(project):
    project.dag("payroll", OVERRIDES)
    project.rules(rule(include_source_code=False, locked=True), rule({"dag_id": "gone"}, emit=False))
    error, warning, _ = project.on_dags("check", "--format", "github").out.splitlines()
    assert error.startswith("::error file=dags/payroll.py,line=2,title=blocked-override::payroll.step_0")
    assert warning.startswith('::warning file=rules.json,line=3,title=dead-rule::"gone" matches no DAG')


def test_text_stays_text_in_github_annotations(project):
    project.dag("a,b::c\n%0A", r"raise ValueError('100%0A\n::error::forged\x1b[2J')")
    annotation, _ = project.on_dags("check", "--format", "github").out.splitlines()
    assert annotation.startswith("::error file=dags/a%2Cb%3A%3Ac%0A%250A.py,line=")
    assert annotation.endswith(r"100%250A ::error::forged\x1b[2J")


def test_control_characters_never_reach_the_terminal(project):
    project.dag("bell\x07", r"print('\x1b[2J'); raise ValueError('\x1b]0;title\x07 \x9b \u202e')")
    project.rules(rule({"dag_id": "\x9b2J"}, emit=False))
    for command in ("check", "explain"):
        done = project.on_dags(command)
        assert r"\x1b]0;title\x07 \x9b \u202e" in done.words
        assert (done.out + done.err).replace("\n", "").isprintable()


@pytest.mark.skipif(AIRFLOW < (3, 0), reason="the examples are for Airflow 3")
@pytest.mark.parametrize("rules", [ROOT / "examples" / "rules.yaml", "rules.json"], ids=["theirs", "none"])
def test_our_examples_have_no_finding(project, rules):
    done = project.run("check", ROOT / "examples", "--strict", "--rules", rules)
    assert done.status == 0, done.out
    assert not done.out.startswith("Checked 0 DAGs")


def test_airflows_own_examples_have_no_finding_but_import_errors(project):
    from airflow import example_dags

    done = project.run(
        "check", Path(example_dags.__file__).parent, "--rules", "rules.json", "--format=github"
    )
    *annotations, summary = done.out.splitlines()
    assert [line for line in annotations if "title=import-error" not in line] == []
    assert int(summary.split()[1]) > 30


@pytest.mark.parametrize("name", ["*", "source.*", "airflow.task"])
def test_a_pattern_or_a_path_in_exclude_facets_is_a_finding_in_code_and_in_a_rule(project, name):
    project.dag(
        "d",
        f"with DAG('d', schedule=None): Bash(task_id='t', lineage_policy={{'exclude_facets': [{name!r}]}})",
    )
    project.rules(rule(exclude_facets=[name]))
    findings = project.findings()
    assert len({finding["where"] for finding in findings}) == 2
    assert all("exclude_fields" in finding["message"] for finding in findings)

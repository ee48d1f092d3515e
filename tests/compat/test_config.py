"""The configuration as Airflow hands it over, and what the log says about it."""

import json
import logging
import os
import subprocess
import sys
import types
import warnings

import pytest
from airflow.providers.openlineage.utils import emission_policy as provider
from airflow.providers.openlineage.utils import utils as provider_utils

from ol_authoring import explain
from ol_authoring._cli.commands import doctor
from ol_authoring._compat import config
from ol_authoring._core import record
from ol_authoring._enforcement import issuer, permits
from ol_authoring._resolution import audit
from tests.support.compat import DAG, BashOperator, bash, round_trip

BASH = f"{BashOperator.__module__}.BashOperator"
SILENCE = json.dumps([{"scope": {}, "controls": {"emit": False}}])


@pytest.fixture
def log(caplog, monkeypatch):
    """Gives our log lines of one level."""
    monkeypatch.setattr(audit.log, "handlers", [caplog.handler])
    monkeypatch.setattr(audit.log, "propagate", False)
    caplog.set_level(logging.INFO, "ol_authoring")
    return lambda level: [
        r.getMessage() for r in caplog.records if (r.name, r.levelname) == ("ol_authoring", level)
    ]


def new_task(**policy):
    return BashOperator(task_id="t", bash_command="true", dag=DAG("d", schedule=None), lineage_policy=policy)


def resolve(task):
    """The provider's answer at the start of one of the task's events."""
    with permits.under(issuer.for_task(task, "d", "t", run=None)):
        return provider.resolve_task_emission_policy(operator=task, dag_id="d", task_id="t")


@pytest.mark.parametrize("separator", [";", ",", " ", "\n", " ;\n"])
def test_disabled_operators_are_read_with_any_separator(configure, separator):
    configure(openlineage__disabled_for_operators=separator.join(["a.B", BASH, "c.D"]))
    decision = explain(new_task())["emit"]
    assert (decision.value, decision.source) == (False, "legacy")
    assert explain(new_task(emit=True))["emit"].value


@pytest.mark.parametrize(
    ("text", "on"),
    [("yes", True), ("On", True), ("1 # why", True), ("no", False), ("off", False), ("", False)],
)
def test_a_legacy_boolean_is_read_as_people_spell_it(configure, text, on):
    configure(openlineage__disable_source_code=text)
    answer = resolve(new_task())
    assert (answer.emit, answer.include_source_code) == (True, not on)


def test_a_legacy_boolean_that_means_nothing_sends_nothing(configure, log):
    configure(openlineage__disable_source_code="ture")
    assert not resolve(new_task()).emit
    assert "[openlineage] disable_source_code: 'ture' is neither true nor false" in log("ERROR")[0]


def test_the_providers_environment_variable_turns_source_off(configure, monkeypatch):
    monkeypatch.setenv("OPENLINEAGE_AIRFLOW_DISABLE_SOURCE_CODE", "true")
    assert explain(new_task())["include_source_code"].source == "legacy"


def test_warnings_as_errors_do_not_change_a_decision(configure):
    task = new_task()
    configure(openlineage__disable_source_code="True")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        answer = resolve(task)
    assert (answer.emit, answer.include_source_code) == (True, False)


def test_the_kill_switch_beats_everything_and_a_missing_transport_is_only_a_note(configure):
    task = new_task(emit=True)
    assert explain(task)["emit"].value
    assert "No OpenLineage transport" in str(explain(task))
    configure(openlineage__disabled="True")
    decision = explain(task, rules=[{"scope": {}, "controls": {"emit": True}, "locked": True}])["emit"]
    assert (decision.value, decision.where) == (False, "[openlineage] disabled")


def test_a_decision_is_logged_on_one_line_with_its_origins(configure, log):
    rule = {"scope": {}, "controls": {"hook_lineage": False, "include_source_code": True}, "locked": True}
    configure(openlineage__emission_policy=json.dumps([rule]))
    resolve(new_task(include_sql=False, include_source_code=False, hook_lineage=False))
    (line,), (blocked,) = log("INFO"), log("WARNING")
    assert line.startswith(
        f"d.t: hook_lineage=false (rule 1: {json.dumps(rule)}), include_sql=false ({__file__}:"
    )
    assert blocked.startswith(f"d.t: include_source_code=False ({__file__}:")
    assert "has no effect: rule 1 of [openlineage] emission_policy locks it to true" in blocked


def test_defaults_and_listing_a_dags_tasks_log_nothing(configure, log):
    resolve(new_task())
    facet = provider_utils.get_airflow_job_facet(
        types.SimpleNamespace(dag=round_trip(new_task(emit=False).dag))
    )
    assert facet["airflow"].tasks["t"]["emits_ol_events"] is False
    assert log("INFO") == log("WARNING") == []


def test_faults_in_rules_are_logged_once(configure, log):
    rules = "[{scope: {}, controls: {emit: true}}, {scope: {}, controls: {emit: false}}, {scope: {}}]"
    configure(openlineage__emission_policy=rules)
    resolve(new_task()), resolve(new_task())
    skipped, lenient = log("WARNING")
    assert "rule 3 is invalid" in skipped and "not strict JSON" in lenient


def test_an_unreadable_policy_logs_an_error_and_is_not_parsed_again(configure, log):
    book = configure(openlineage__emission_policy=SILENCE[:-1])
    assert not resolve(new_task(emit=True)).emit
    assert "[openlineage] emission_policy: line 1, column 44: " in log("ERROR")[0]
    assert config.rulebook(fresh=True) is book


def test_a_rules_file_is_followed_through_a_swapped_symlink(configure, tmp_path):
    def swap(name, text):
        (tmp_path / name).mkdir()
        (tmp_path / name / "rules.json").write_text(text)
        os.utime(tmp_path / name / "rules.json", (0, 0))  # nothing but the content tells them apart
        (tmp_path / "next").symlink_to(name)
        (tmp_path / "next").replace(tmp_path / "..data")
        return explain(new_task())["emit"]

    (tmp_path / "rules.json").symlink_to("..data/rules.json")
    configure(ol_authoring__rules_file=tmp_path / "rules.json")
    assert "cannot be read" in explain(new_task())["emit"].where
    assert swap("first", SILENCE.replace("false", "true ")).value is True
    assert swap("second", SILENCE).value is False


@pytest.mark.parametrize(
    ("defaults", "message"),
    [
        ({record.KEY: '{"v": 3}'}, "has format 3"),
        ({record.KEY: {"v": 1}}, "is damaged"),
        ({"lineage_policy": {"emit": False}}, "serialized without ol-authoring"),
    ],
)
def test_a_record_that_cannot_be_trusted_withholds_the_dags_events(log, defaults, message):
    stored = round_trip(new_task().dag)
    assert provider.resolve_dag_emission_policy("d", stored).emit
    stored.default_args = defaults
    assert not provider.resolve_dag_emission_policy("d", stored).emit
    assert not resolve(stored.get_task("t")).emit
    assert [message in line for line in log("ERROR")] == [True, True]


def test_a_relative_rules_file_is_looked_for_in_airflows_home(configure):
    book = configure(ol_authoring__rules_file="rules/lineage.yaml")
    assert book.unreadable.place.name == f"{os.environ['AIRFLOW_HOME']}/rules/lineage.yaml"


def test_an_option_under_a_name_that_nothing_reads_is_found(configure):
    configure(ol_authoring__strict="False", openlineage__namespace="x", other__rules_file="x")
    assert list(doctor.misplaced_options()) == []
    configure(**{"ol-authoring__rules_file": "x"}, ol_authoring__rule_file="x", openlineage__rules_file="x")
    assert [f.message.endswith("[ol_authoring] rules_file?") for f in doctor.misplaced_options()] == [
        True
    ] * 3


def test_a_decision_is_as_true_as_its_value():
    assert explain(new_task())["emit"] and not explain(new_task(emit=False))["emit"]


def test_a_dags_explanation_leads_with_what_it_and_its_tasks_send(tmp_path):
    dag = new_task(include_only=["sql", "docs"], mask=["sql_literals"]).dag
    (tmp_path / "rules.json").write_text('[{"scope": {}, "controls": {"include_only": []}}]')
    explanation = explain(dag, rules=tmp_path / "rules.json")
    assert [explanation.sends[kind] for kind in ("lineage", "sql", "docs")] == [
        "sent",
        "withheld",
        "withheld",
    ]
    assert explanation.sends_with_tasks == {**explanation.sends, "sql": "masked", "docs": "sent"}
    assert str(explanation).splitlines()[1:5] == [
        "may be sent by 1 of 1 task and the DAG itself: lineage",
        "may be sent by 1 of 1 task, with SQL literals masked: sql",
        "may be sent by 1 of 1 task: docs",
        "never sent: source, errors, conf, values, people, tags, links, unknown",
    ]


def test_a_task_on_which_a_regex_is_too_slow_counts_as_silent_in_its_dags_explanation():
    dag = bash("a" * 80, dag=DAG("d", schedule=None)).dag
    scope = {"dag_id": "d", "task_id": r"(a|aa)+\d"}
    rules = [{"scope": scope, "match_mode": "regex", "controls": {"hook_lineage": False}}]
    assert "may be sent by the DAG itself: every kind" in str(explain(dag, rules=rules))


def test_an_explanation_prints_what_was_overruled():
    rules = [
        {"scope": {}, "controls": {"emit": False}},
        {"scope": {}, "controls": {"include_sql": True}, "locked": True},
    ]
    explanation = explain(new_task(emit=True, include_sql=False), rules=rules)
    text = " ".join(str(explanation).split())
    assert "may be sent: every kind emit = true (author) from" in text
    assert "false from rule 1 of rules is overruled include_sql = true (admin, locked) from rule 2" in text
    assert "is blocked by the lock" in text
    assert explanation["emit_task_events"] == explanation["emit"]
    assert explain(round_trip(new_task(emit=False).dag).get_task("t"))["emit"].where == "task"


def test_airflow_lists_our_options_and_a_bare_percent_sign_is_unreadable(tmp_path):
    (tmp_path / "airflow.cfg").write_text(
        f"[openlineage]\nemission_policy = {SILENCE.replace('{}', '{dag_id: 5%}')}\n"
    )
    code = (
        "import sys; from airflow.__main__ import main; from ol_authoring._compat import config\n"
        "sys.argv[1:] = 'config list --section ol_authoring'.split(); main()\n"
        "print(config.rulebook().unreadable)"
    )
    environment = {**os.environ, "AIRFLOW_HOME": str(tmp_path)}
    output = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    ).stdout
    assert "rules_file =" in output and "strict =" in output
    assert "Write %% for each %" in output

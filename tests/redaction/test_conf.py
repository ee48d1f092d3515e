"""A run's conf inside text that was made at run time."""

import jinja2
import pytest

from ol_authoring._redaction.facts import Operator, code_of
from ol_authoring._redaction.guesses.conf import MAX_CHARACTERS, MAX_VALUES
from tests.support.redaction import PlanAndFacts, error, plan, run_facets, source, task_info


def without(conf):
    return plan(conf=conf, include_run_conf=False)


def test_conf_values_are_masked_in_arguments_but_not_in_identifiers():
    conf = {"who": "Ann", "ids": [1234567, 12], "country": "DE", "step": "load"}
    task = {"task_id": "load", "text": "Annual for Ann_1234567: 12 in 2012", "op_kwargs": {"place": "DE"}}
    assert task_info(without(conf), **task) == {
        "task_id": "load",
        "text": "Annual for [redacted]_[redacted]: [redacted] in 2012",
        "op_kwargs": {"place": "[redacted]"},
    }


@pytest.mark.parametrize(
    ("value", "text", "expected"),
    [
        ("58317", "no EMP58317X", "no EMP[redacted]X"),
        (58317, "no EMP58317", "no EMP[redacted]"),
        ("58317", "员工58317不存在", "员工[redacted]不存在"),
        ("王小明", "找不到王小明的记录", "找不到[redacted]的记录"),
        ("acmecorporation", "no oldACMECORPORATIONtable", "no old[redacted]table"),
        ("art", "start the art fair", "start the [redacted] fair"),
        ({"Zoe Park": 1000}, "no rate for Zoe Park", "no rate for [redacted]"),
    ],
)
def test_a_value_is_masked_inside_a_longer_word_unless_it_is_a_short_plain_word(value, text, expected):
    assert error(without({"key": value}), text)["message"] == expected


def test_dates_and_neighbours_stay_when_a_conf_value_is_spelt_the_same():
    conf = {"day": "2026-01-01", "step": "load"}
    run = {"logical_date": "2026-01-01T00:00:00"}
    facet = {"dagRun": {**run, "conf": conf}, "task": {"upstream_task_ids": "['load']"}}
    assert run_facets(without(conf), airflow=facet)["airflow"] == {**facet, "dagRun": run}


@pytest.mark.parametrize(
    "spelling",
    [
        r"Zo\u00eb O\u0027Brien",
        "Zo%C3%AB%20O%27Brien",
        "Zoë O&#39;Brien",
        "ZOË O''BRIEN",
        "Zoë O'\"'\"'Brien",
    ],
)
def test_a_conf_value_is_masked_however_it_was_escaped(spelling):
    assert source(without({"name": "Zoë O'Brien"}), f"greet {spelling} today") == "greet [redacted] today"


@pytest.mark.parametrize(
    ("within", "past"),
    [
        ([f"v{number}" for number in range(MAX_VALUES)], [f"v{number}" for number in range(MAX_VALUES + 1)]),
        ("v" * MAX_CHARACTERS, "v" * (MAX_CHARACTERS + 1)),
    ],
    ids=["values", "characters"],
)
def test_past_the_limit_text_that_may_hold_conf_is_withheld_whole(within, past):
    task = {"task_id": "t", "op_kwargs": {"size": 7}, "text": "any text"}
    assert task_info(without({"key": within}), **task) == task
    assert task_info(without({"key": past}), **task) == {"task_id": "t"}
    assert error(without({"key": past}), "any text")["message"] == "[redacted]"


@pytest.mark.parametrize(
    ("run_id", "stays"),
    [("redo-zoe-park", False), ("redo-2", True), ("manual__2026-01-01T00:00:00+00:00", True)],
)
def test_a_run_id_that_was_made_of_conf_is_withheld_with_the_log_url(run_id, stays):
    withholding = plan(conf={"who": "Zoe Park", "day": "2026-01-01"}, run_id=run_id, include_run_conf=False)
    info = {"dagRun": {"run_id": run_id}, "taskInstance": {"log_url": f"http://airflow/runs/{run_id}"}}
    sent = run_facets(withholding, airflow=info)["airflow"]
    assert sent == (info if stays else {"dagRun": {"run_id": "withheld__"}, "taskInstance": {}})


def test_a_piece_of_a_statement_goes_only_if_something_was_rendered_into_it():
    written = "SELECT MAX(pay) FROM t WHERE who = '{{ dag_run.conf.who | reverse }}'"
    operator = Operator({"sql": "SELECT MAX(pay) FROM t WHERE who = 'eoZ'"})
    code = code_of(operator, {"sql": written}, frozenset(), [])
    checks = {
        "tests": [
            {"content": "MAX(pay)"},
            {"content": "who = 'eoZ'"},
            {"content": operator.attributes["sql"]},
        ]
    }
    sent = run_facets(plan(conf={"who": "Zoe"}, code=code, include_run_conf=False), test=checks)
    assert [check["content"] for check in sent["test"]["tests"]] == ["MAX(pay)", "[redacted]", written]


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("a {{ conf.who | upper }} b", "a {{ conf.who | upper }} b"),
        ("a {{ conf['who'] }} {{ conf.who[0] }}", "a {{ conf['who'] }} {{ conf.who[0] }}"),
        ("a {{ conf.get('to', 'Ann') }}", "a {{ conf.get('[redacted]', '[redacted]') }}"),
        ("a {{ ['Ann', conf.who][1] }}", "a {{ ['[redacted]', conf.who][1] }}"),
        ("a {# Ann #}{{ conf.who }}", "a {{ conf.who }}"),
        ("a {% if conf.who %}{% if 1 %}b{% endif %}{% else %}Ann{% endif %} c", "a [redacted] c"),
        ("{% set b = 'Ann' %}a {{ conf.who }}", "a {{ conf.who }}"),
        ("{% set b %}Ann{% endset %}a {{ conf.who }}", "[redacted]"),
    ],
)
def test_a_template_is_sent_without_what_its_result_lacks(written, sent):
    conf = {"who": "Zoe"}
    rendered = jinja2.Template(written).render(conf=conf)
    code = code_of(Operator({"bash_command": rendered}), {"bash_command": written}, frozenset(), [])
    withholding = plan(conf=conf, code=code, include_run_conf=False)
    assert source(withholding, rendered) == sent
    assert task_info(withholding, bash_command=rendered) == {"bash_command": sent}


def test_a_secret_of_airflows_and_a_conf_value_each_go_whole_where_one_is_part_of_the_other():
    withholding, facts = without({"env": "production", "login": "etl_user:hunter2-x"})

    def as_airflow_masks(text):
        return text.replace("key-production-7731", "***").replace("hunter2-x", "***")

    both = PlanAndFacts(withholding, facts._replace(as_airflow_masks=as_airflow_masks))
    assert error(both, "key-production-7731 for etl_user:hunter2-x")["message"] == "*** for [redacted]:***"

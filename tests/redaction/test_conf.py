"""Where conf is withheld, a run that has one sends nothing that was made at run time."""

import json

import jinja2
import pytest

from ol_authoring import redact
from ol_authoring._redaction.facts import code_of
from tests.support.redaction import error, plan, redacted, run_facets, source, task_info

CONF = {"who": "Zoe"}
START = "Traceback (most recent call last):\n"
FRAME = '  File "dag.py", line 3, in load\n'
CAUSE = "The above exception was the direct cause of the following exception:\n"


def without(conf=CONF, **more):
    return plan(conf=conf, include_run_conf=False, **more)


def rendering(written, **more):
    """The plan for a task with these template fields, and what they become."""

    def render(value):
        if isinstance(value, dict):
            return {key: render(part) for key, part in value.items()}
        return [*map(render, value)] if isinstance(value, list) else jinja2.Template(value).render(conf=CONF)

    rendered = render(written)
    return without(code=code_of(rendered, written, frozenset(), []), **more), rendered


@pytest.mark.parametrize("conf", [CONF, {"paths": [f"part-{number}" for number in range(5000)]}])
def test_what_is_made_at_run_time_goes_whole_and_lineage_and_settings_stay(conf):
    kept = {"task_id": "Zoe", "upstream_task_ids": "['Zoe']", "retries": 2}
    facets = {
        "airflow": {
            "task": {**kept, "text": "eoZ", "op_kwargs": {"size": 3}, "email": "z@example.org"},
            "taskInstance": {"rendered_map_index": "Zo", "map_index": 0},
        },
        "acme": {"_producer": "p", "_schemaURL": "s", "hash": "Wm9l"},
        "tags": {"tags": [{"key": "for", "value": "ZOE", "source": "USER"}]},
    }
    assert run_facets(without(conf), **facets) == {
        "airflow": {"task": kept, "taskInstance": {"map_index": 0}},
        "tags": {"tags": []},
    }
    assert error(without(conf), "no Zo")["message"] == "[redacted]"


@pytest.mark.parametrize("conf", [{}, {"openlineage": {"parentJobName": "a.b"}}])
def test_a_run_without_a_conf_of_its_own_loses_nothing_else(conf):
    facets = {"errorMessage": {"message": "disk full"}, "acme": {"cost": 3}}
    event = {"job": {"name": "d.t"}, "run": {"facets": {**facets, "airflow": {"dagRun": {"conf": conf}}}}}
    assert redact(event, {"include_run_conf": False})["run"]["facets"] == {
        **facets,
        "airflow": {"dagRun": {}},
    }


def test_an_asset_events_extra_goes_and_a_declared_assets_stays():
    assets = [{"uri": "s3://a/b", "extra": {"by": "etl"}, "type": sort} for sort in ("asset", "asset_event")]
    sent = task_info(without(), outlets=str(assets))
    assert sent == {"outlets": str([assets[0], {"uri": "s3://a/b", "type": "asset_event"}])}


def test_a_trace_keeps_its_frames_and_types_and_nothing_of_a_message():
    trace = f"{START}{FRAME}    run()\nKeyError: 'Zoe'\n\n{CAUSE}\n{START}{FRAME}a.Failed: no\nZoe\nZoe: x\n"
    assert error(without(), "no", trace)["stackTrace"] == (
        f"{START}{FRAME}KeyError: [redacted]\n{CAUSE}{START}{FRAME}a.Failed: [redacted]\n"
    )
    assert "stackTrace" not in error(without(), "no", "Zoe.Failed: no\n\tat Zoe.run(Zoe.java:3)")


def test_a_message_that_quotes_a_trace_does_not_pass_for_frames():
    quoted = f'{START}  File "Zoe.py", line 1, in Zoe\nZoe: x\n'
    trace = f"{START}{FRAME}ValueError: got\n{quoted}\n{CAUSE}\n{quoted}"
    assert error(without(), "got", trace)["stackTrace"] == f"{START}{FRAME}ValueError: [redacted]\n"


@pytest.mark.parametrize(
    ("run_id", "stays"), [("redo-2", False), ("manual__2026-01-01T00:00:00+00:00", True)]
)
def test_a_chosen_run_id_is_withheld_with_the_log_url(run_id, stays):
    info = {"dagRun": {"run_id": run_id}, "taskInstance": {"log_url": f"http://airflow/runs/{run_id}"}}
    sent = run_facets(without(run_id=run_id), airflow=info)["airflow"]
    assert sent == (info if stays else {"dagRun": {"run_id": "withheld__"}, "taskInstance": {}})


def test_a_facet_gets_the_outline_of_a_whole_statement_and_nothing_of_any_other():
    written = "SELECT MAX(pay) FROM t WHERE who = '{{ conf.who | reverse }}'"
    withholding, rendered = rendering({"sql": f"{written}; -- of Ann", "preoperator": "SELECT 1"})
    contents = [rendered["sql"].partition(";")[0], "SELECT  1", "who = 'eoZ'", "SELECT 1 -- Zoe"]
    sent = run_facets(withholding, test={"tests": [{"content": each} for each in contents]})
    assert sent["test"]["tests"] == [{"content": written}, {"content": "SELECT  1"}]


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
        ("{% set b %}Ann{% endset %}a {{ conf.who }}", None),
    ],
)
def test_a_template_is_sent_without_what_its_result_lacks(written, sent):
    withholding, rendered = rendering({"bash_command": written})
    assert source(withholding, rendered["bash_command"]) == (sent or "[redacted]")
    assert task_info(withholding, **rendered).get("bash_command") == sent


def test_each_part_of_an_argument_is_code_an_outline_or_withheld():
    env = {"WHO": "{{ conf.who }}", "TO": "ann@example.org", "CC": "{{ conf.who }}@example.org", "TOKEN": "t"}
    withholding, rendered = rendering({"env": env, "op_args": ["{{ conf.who }}"]}, mask=["secrets", "emails"])
    assert task_info(withholding, env={**rendered["env"], "Zoe": "added"}, op_args="['Zoe']") == {
        "env": {"WHO": "{{ conf.who }}", "TO": "[redacted]", "TOKEN": "[redacted]"},
        "op_args": "['{{ conf.who }}']",
    }


@pytest.mark.parametrize(
    ("written", "more"),
    [
        ("curl -u {{ conf.who }}:hunter2 https://a", {"mask": ["secrets"]}),
        ("hunter2{{ conf.who }}", {"mask_patterns": ["hunter2Zoe"]}),
        ("hunter2 s3://{{ conf.who }}/a", {"exclude_datasets": ["s3://Zoe/.*"]}),
    ],
)
def test_there_is_no_outline_of_a_text_that_another_control_would_touch(written, more):
    for controls, is_sent in [({}, True), (more, False)]:
        withholding, rendered = rendering({"bash_command": written}, **controls)
        job = {"sourceCode": {"sourceCode": rendered["bash_command"]}}
        event = redacted(withholding, {"airflow": {"task": rendered}}, job)
        assert json.dumps(event).count("hunter2") == 2 * is_sent


def test_a_captured_event_loses_a_rendered_param_and_keeps_a_functions_source_and_the_dags_own_words():
    def sent(language):
        info = {"dagRun": {"conf": CONF}, "dag": {"description": "Pays", "owner": "hr, it"}}
        job = {
            "sourceCode": {"language": language, "sourceCode": "pay(p-7731)"},
            "documentation": {"description": "Pays"},
            "ownership": {"owners": [{"name": "it"}]},
            "tags": {"tags": [{"key": "pii", "value": "pii", "source": "AIRFLOW"}]},
        }
        event = {"job": {"facets": job}, "run": {"facets": {"airflow": info}}}
        facets = redact(event, {"include_run_conf": False})["job"]["facets"]
        assert {**facets, "sourceCode": None} == {**job, "sourceCode": None}
        return facets["sourceCode"]["sourceCode"]

    assert (sent("bash"), sent("python")) == ("[redacted]", "pay(p-7731)")


def test_a_captured_query_of_airflows_may_be_of_a_run_with_a_conf():
    def sent(integration):
        facets = {
            "jobType": {"integration": integration, "jobType": "QUERY"},
            "sql": {"query": "SELECT 'Zoe'"},
        }
        return json.dumps(redact({"job": {"facets": facets}}, {"include_run_conf": False}))

    assert "Zoe" not in sent("AIRFLOW") and "Zoe" in sent("DBT")

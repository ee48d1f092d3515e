"""The places and spellings that the runs with markers do not reach."""

import copy
import traceback
from dataclasses import replace

import pytest
from openlineage.client.event_v2 import Dataset, Job, Run, RunEvent, RunState
from openlineage.client.facet_v2 import error_message_run, extraction_error_run, source_code_job
from openlineage.client.serde import Serde

from ol_authoring import Policy, PolicyError
from ol_authoring._core.places import Place
from ol_authoring._core.policy import Layer
from ol_authoring._core.target import Target
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._redaction.event import redact
from ol_authoring._redaction.plan import NOTHING, Operator, RedactionPlan, plan_for

RUN_ID = "01a2ad05-6b6f-72f6-8b22-86c6a4e0592d"


def redacted(plan, run=None, job=None, inputs=()):
    event = RunEvent(
        eventType=RunState.FAIL,
        eventTime="2026-01-01T00:00:00Z",
        run=Run(RUN_ID, run or {}),
        job=Job("ns", "d.t", job or {}),
        inputs=list(inputs),
    )
    before = copy.deepcopy(event)
    result = Serde.to_dict(redact(event, plan, lambda uri: [uri]))
    assert event == before
    return result


def task_info(plan, **task):
    return redacted(plan, run={"airflow": {"task": task}})["run"]["facets"]["airflow"]["task"]


def source(plan, text):
    facets = {"sourceCode": source_code_job.SourceCodeJobFacet("python", text)}
    return redacted(plan, job=facets)["job"]["facets"]["sourceCode"]["sourceCode"]


def error(plan, text):
    facets = {"errorMessage": error_message_run.ErrorMessageRunFacet(text, "python")}
    return redacted(plan, run=facets)["run"]["facets"]["errorMessage"]["message"]


def plan(attributes=None, renderers=None, conf=None, **controls):
    decisions = Rulebook(Sources()).decide(
        Target("d", "t", "op"), (Layer(Policy(**controls), "task", Place("dag.py", 1)),)
    )
    return replace(plan_for(decisions, Operator(attributes or {}, renderers or {})), conf=conf)


def test_at_the_defaults_there_is_nothing_to_redact():
    assert plan({"sql": "SELECT 1"}, hook_lineage=False) == NOTHING


def test_sql_leaves_attributes_by_name_by_declaration_and_by_its_look():
    attributes = {
        "sql": "VACUUM secret",
        "script": "ANALYZE secret",
        "parameters": {"name": "secret"},
        "configuration": {"query": {"query": "x secret"}, "labels": "kept"},
        "op_args": "['delete from t where k = secret']",
        "copied": "ran: VACUUM secret",
        "split_statements": True,
        "table": "orders",
    }
    assert task_info(plan(attributes, {"script": "postgresql"}, include_sql=False), **attributes) == {
        "configuration": {"labels": "kept"},
        "op_args": "[redacted]",
        "copied": "ran: [redacted]",
        "split_statements": True,
        "table": "orders",
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("run(\"SELECT a \"\n    f\"FROM t WHERE k = 'secret'\", 'kept')", "run(\"[redacted]\", 'kept')"),
        ("run('update t set k = ' + key + ' secret'); kept()", 'run("[redacted]"); kept()'),
        ('q = """\n  create user u password \'secret\'\n"""\nkept', 'q = "[redacted]"\nkept'),
        ("psql <<END\ninsert into t\n\nvalues (secret);\nEND", "psql <<END\n[redacted]"),
        ("from os import path\nwith open(path) as file: select(file)", None),
    ],
)
def test_sql_leaves_source_code_and_the_code_stays(text, expected):
    assert source(plan(include_sql=False), text) == (expected or text)


@pytest.mark.parametrize(
    "message",
    [
        "syntax error\nLINE 1: ...WHERE k = 'secr",
        "syntax error\n[SQL: FROB secr]\n[parameters: ('secr',)]",
        'syntax error near "secr"',
        'syntax error: invalid integer: "secret"',
        "syntax error\nQuery:\nFROB t\nWHERE k = 'secret'",
    ],
)
def test_sql_leaves_error_messages_as_drivers_quote_it(message):
    text = error(plan({"sql": "FROB t\nWHERE k = 'secret'"}, include_sql=False), message)
    assert text.startswith("syntax error")
    assert "secr" not in text and "FROB" not in text


@pytest.mark.parametrize(("control", "task"), [("include_sql", None), ("include_error_details", "FROB x")])
def test_extraction_errors_lose_the_parsers_words(control, task):
    errors = [extraction_error_run.Error("found: x", "trace", "FROB x", 0)]
    facets = {"extractionError": extraction_error_run.ExtractionErrorRunFacet(1, 1, errors)}
    (kept,) = redacted(plan(**{control: False}), run=facets)["run"]["facets"]["extractionError"]["errors"]
    assert (kept["errorMessage"], kept.get("stackTrace"), kept.get("task")) == ("[redacted]", None, task)


def test_a_stack_trace_keeps_its_frames_and_loses_their_source():
    try:
        raise ValueError(
            "kept" if "secret" else "",
        )
    except ValueError:
        trace = traceback.format_exc()
    text = error(plan(include_source_code=False), trace)
    assert "raise ValueError" in trace and "raise ValueError" not in text and "secret" not in text
    assert "test_event.py" in text and text.endswith("ValueError: kept\n")


def test_source_leaves_mapped_arguments_and_container_environments():
    task = {
        "partial_kwargs": {"bash_command": "secret", "cwd": "kept"},
        "expand_input": "[{'bash_command': ['secret']}]",
        "environment": {"__PYTHON_SCRIPT": "c2VjcmV0", "LANG": "kept"},
        "env_vars": "[{'name': '__PYTHON_SCRIPT', 'value': 'c2VjcmV0'}]",
    }
    assert task_info(plan(include_source_code=False), **task) == {
        "partial_kwargs": {"cwd": "kept"},
        "expand_input": "[redacted]",
        "environment": {"LANG": "kept"},
        "env_vars": "[redacted]",
    }


def test_conf_values_are_masked_where_templates_put_them_but_not_in_identifiers():
    conf = {"who": "Ann", "ids": [1234567, 12], "country": "DE", "step": "load"}
    task = {"task_id": "load", "text": "Annual for Ann_1234567: 12", "op_kwargs": {"owner": "DE"}}
    assert task_info(plan(conf=conf, include_run_conf=False), **task) == {
        "task_id": "load",
        "text": "Annual for [redacted]_[redacted]: 12",
        "op_kwargs": {"owner": "[redacted]"},
    }


def test_dates_and_neighbours_stay_when_a_conf_value_is_spelt_the_same():
    conf = {"day": "2026-01-01", "step": "load"}
    run = {"logical_date": "2026-01-01T00:00:00"}
    facet = {"dagRun": {**run, "conf": conf}, "task": {"upstream_task_ids": "['load']"}}
    event = redacted(plan(conf=conf, include_run_conf=False), run={"airflow": facet})
    assert event["run"]["facets"]["airflow"] == {**facet, "dagRun": run}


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
def test_a_conf_value_is_masked_however_a_template_escaped_it(spelling):
    masked = source(plan(conf={"name": "Zoë O'Brien"}, include_run_conf=False), f"greet {spelling} today")
    assert masked == "greet [redacted] today"


def test_a_hidden_id_leaves_lists_and_text_and_similar_ids_stay():
    task = {"upstream_task_ids": "['load', 'g.load', 'load_2']", "text": "pull('load') d.load e.load reload"}
    assert task_info(RedactionPlan(dag_id="d", hidden=frozenset({"load"})), **task) == {
        "upstream_task_ids": "['g.load', 'load_2']",
        "text": "pull('[redacted]') [redacted] e.load reload",
    }


def test_an_excluded_dataset_leaves_schedules_inlets_and_attributes():
    assets = [{"uri": "s3://hr/pay", "extra": {}}, {"uri": "s3://open/a", "extra": {}}]
    facet = {
        "dag": {"timetable": {"objects": assets}},
        "task": {
            "inlets": str(assets),
            "outlets": "[{'uri': 's3://hr/pay', 'extra': <Thing>}]",
            "key": "salaries",
        },
    }
    inputs = [Dataset("s3://hr", "salaries"), Dataset("s3://hr2", "a")]
    event = redacted(plan(exclude_datasets=["s3://hr/.*"]), run={"airflow": facet}, inputs=inputs)
    assert [dataset["namespace"] for dataset in event["inputs"]] == ["s3://hr2"]
    assert event["run"]["facets"]["airflow"] == {
        "dag": {"timetable": {"objects": assets[1:]}},
        "task": {"inlets": str(assets[1:]), "outlets": "[redacted]", "key": "[redacted]"},
    }


def test_source_does_not_spell_out_the_regex_that_excludes_a_dataset():
    text = '@lineage_policy(exclude_datasets=["db/hr\\\\..*"])\ndef db(): ...'
    assert source(plan(exclude_datasets=[r"db/hr\..*"]), text) == text.replace(r"db/hr\\..*", "[redacted]")


def test_an_event_that_refers_to_itself_is_refused_with_the_likely_cause():
    context = {}
    context["task"] = {"op_kwargs": context}
    with pytest.raises(PolicyError, match="name the arguments"):
        redact({"run": {"facets": {"airflow": context}}}, plan(include_sql=False), list)


def test_dataset_facets_can_be_excluded():
    dataset = Dataset("db", "t", facets={"schema": {"fields": []}, "storage": {"storageLayer": "iceberg"}})
    assert list(redacted(plan(exclude_facets=["schema"]), inputs=[dataset])["inputs"][0]["facets"]) == [
        "storage"
    ]

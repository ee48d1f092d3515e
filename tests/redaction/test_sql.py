"""SQL inside source, arguments, errors and docs."""

import pytest
from openlineage.client.facet_v2 import extraction_error_run

from tests.support.redaction import error, plan, redacted, run_facets, source, task_info

NO_SQL = plan(include_sql=False)


def test_sql_leaves_attributes_by_name_by_declaration_and_by_its_look():
    attributes = {
        "sql": "frob secret",
        "script": "twiddle secret",
        "parameters": {"name": "secret"},
        "configuration": {"query": {"query": "x secret"}, "labels": "kept"},
        "op_args": "['delete from t where k = secret']",
        "split_statements": True,
        "table": "orders",
    }
    assert task_info(plan(attributes, {"script": "postgresql"}, include_sql=False), **attributes) == {
        "configuration": {"labels": "kept"},
        "split_statements": True,
        "table": "orders",
    }


@pytest.mark.parametrize(
    "text",
    [
        "run(\"SELECT a \"\n    f\"FROM t WHERE k = 'secret'\", 'kept')",
        "run('update t set k = ' + key + ' secret'); kept()",
        'q = """\n  create user u password \'secret\'\n"""\nkept',
        "psql <<END\ninsert into t\n\nvalues (secret);\nEND",
        "run(\"select id::text from t where n = 'secret'\")",
        "run('select t.a b from t')",
        "run(\"select /* all */ 'secret'\")",
        "run(\"select -- all\\n 'secret'\")",
        "run(\"set app.key = 'secret'\")",
        "cursor.execute(statement_of('secret'))",
        'mysql -e "$QUERY secret"',
    ],
)
def test_source_that_may_hold_sql_is_withheld_whole(text):
    assert source(NO_SQL, text) == "[redacted]"


@pytest.mark.parametrize(
    "text",
    [
        "from os import path\nwith open(path) as file:\n    print(file.read())",
        "totals.update(rows)\nfor value in totals.values(): ...",
        "set -e\ncp -r from_here to_there && echo created",
    ],
)
def test_other_source_stays(text):
    assert source(NO_SQL, text) == text


@pytest.mark.parametrize(
    "message",
    [
        "syntax error\nLINE 1: ...WHERE k = 'secr",
        "syntax error\n[SQL: FROB secr]\n[parameters: ('secr',)]",
        'syntax error near "secr"',
        'syntax error: invalid integer: "secret"',
        "syntax error\nQuery:\nFROB t\nWHERE k = 'secret'",
        "could not run: select name from staff where pin = 'secr'",
        "duplicate key\nDETAIL:  Key (name)=(secr) already exists.",
    ],
)
def test_sql_leaves_error_messages_as_drivers_quote_it(message):
    text = error(plan({"sql": "FROB t\nWHERE k = 'secret'"}, include_sql=False), message)["message"]
    assert "secr" not in text and "FROB" not in text


def test_a_databases_error_keeps_its_type_and_frames_also_when_another_takes_it_up():
    frames = ['  File "dag.py", line 3, in load\n', '  File "dag.py", line 5, in load\n']
    start = "Traceback (most recent call last):\n"
    cause = "The above exception was the direct cause of the following exception:\n"
    trace = (
        f"{start}{frames[0]}    run(secret)\npsycopg2.errors.RaiseException: no secret\n\n{cause}\n"
        f"{start}{frames[1]}    raise Failed(secret)\nFailed: it said no secret\n"
    )
    sent = error(NO_SQL, "it said no secret", trace)
    assert sent["message"] == "[redacted]"
    assert sent["stackTrace"] == (
        f"{start}{frames[0]}psycopg2.errors.RaiseException: [redacted]\n"
        f"{cause}{start}{frames[1]}Failed: [redacted]\n"
    )


def test_an_error_does_not_repeat_a_literal_of_the_statement_that_the_event_reports():
    run = {"errorMessage": {"message": "job failed on secret", "stackTrace": "Failed: job failed on secret"}}
    sent = redacted(NO_SQL, run, job={"sql": {"query": "FROB t WHERE k = 'secret'"}})
    assert sent["run"]["facets"]["errorMessage"]["message"] == "[redacted]"


def test_sql_leaves_a_runs_conf():
    conf = {"sql": "frob", "filter": "select id from t where k = 'secret'", "day": "monday"}
    sent = run_facets(plan({"sql": "frob 'monday'"}, include_sql=False), airflow={"dagRun": {"conf": conf}})
    assert sent["airflow"]["dagRun"]["conf"] == {"day": "monday"}


ENGLISH = [
    "Could not create the index file: disk is full",
    "Failed to create table orders: permission denied",
    "Please select a region from the list",
    "Update the settings, then delete from the queue whatever is left",
    "We drop duplicates and insert into the lake",
    "Select one of: a, b",
    "Look where it is in the lake, and set it to zero",
]


@pytest.mark.parametrize("text", ENGLISH)
def test_english_stays_in_errors_and_docs(text):
    assert error(NO_SQL, text)["message"] == text
    job = {"documentation": {"description": text}}
    assert redacted(NO_SQL, job=job)["job"]["facets"] == job
    assert task_info(NO_SQL, doc_md=text) == {"doc_md": text}


def test_a_doc_that_holds_a_statement_is_withheld():
    job = {"documentation": {"description": "Runs `SELECT name FROM staff WHERE pin = 4711` each night."}}
    assert redacted(NO_SQL, job=job)["job"]["facets"] == {}


@pytest.mark.parametrize(("control", "task"), [("include_sql", None), ("include_error_details", "FROB x")])
def test_extraction_errors_lose_the_parsers_words(control, task):
    errors = [extraction_error_run.Error("found: x", "trace", "FROB x", 0)]
    facet = extraction_error_run.ExtractionErrorRunFacet(1, 1, errors)
    (kept,) = run_facets(plan(**{control: False}), extractionError=facet)["extractionError"]["errors"]
    assert (kept["errorMessage"], kept.get("stackTrace"), kept.get("task")) == ("[redacted]", None, task)

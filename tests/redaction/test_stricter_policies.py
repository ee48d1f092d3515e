"""Adding a control never reveals a character. All here goes through the public `redact`."""

import json
import random
import re

import pytest

from ol_authoring import Policy, redact

pytestmark = pytest.mark.once
SECRETS = {"mask": ["secrets"]}
TASK = "run.facets.airflow.task"


def event(text, *, conf=None, sql=None, command=None, table="staff", argument=None):
    job = {}
    if sql:
        job["sql"] = {"query": sql}
    if command:
        job["sourceCode"] = {"language": "bash", "sourceCode": command}
    run = {
        "airflow": {"dagRun": {"conf": conf or {}}, "task": {"op_kwargs": {"given": argument or text}}},
        "errorMessage": {"message": text},
    }
    return {
        "job": {"namespace": "hr", "name": "d.t", "facets": job},
        "run": {"facets": run},
        "inputs": [{"namespace": "db", "name": table}],
    }


NO_CONF = {"include_run_conf": False}


@pytest.mark.parametrize(
    ("mask", "added", "given", "secret"),
    [
        ("secrets", NO_CONF, event("postgres://etl:hunter2@db/hr", conf={"user": "etl"}), "hunter2"),
        ("cards", NO_CONF, event("5500 0055 5555 5559", conf={"last4": "5559"}), "5500"),
        ("emails", {"include_sql": False}, event("zoe.park@acme.com", sql="SELECT 'acme.com'"), "zoe.park"),
        ("secrets", {"exclude_datasets": ["db/token"]}, event("token=abc123XYZ", table="token"), "abc123XYZ"),
        (
            "secrets",
            {"include_source_code": False},
            event("mysql -uroot -phunter2", command="mysql -uroot"),
            "hunter2",
        ),
        (
            "secrets",
            {"exclude_fields": [f"{TASK}.op_kwargs.given.name"]},
            event("", argument={"name": "DB_PASSWORD", "value": "hunter2"}),
            "hunter2",
        ),
    ],
    ids=["conf", "card", "sql", "table", "command", "pair"],
)
def test_what_a_mask_hides_stays_hidden_under_one_more_control(mask, added, given, secret):
    assert secret in json.dumps(redact(given, {}))
    assert secret not in json.dumps(redact(given, {"mask": [mask]}))
    assert secret not in json.dumps(redact(given, {"mask": [mask], **added}))


#: Each is also a value of the conf, a literal, a part of the command or a dataset's name in some event.
WORDS = ["etl", "token", "password", "acme.com", "5559", "mysql -uroot", "zoe.park", "salaries", "curl -u"]
PIECES = [
    *WORDS,
    "postgres://etl:hunter2@db/hr",
    "5500 0055 5555 5559",
    "zoe.park@acme.com",
    "token=abc123XYZ",
    "mysql -uroot -pwombat7",
    "curl -u etl:quince9 https://acme.com",
    "--password kumquat4",
    "E-20417 of salaries",
    "s3://lake/salaries/E-30528.csv?token=medlar5",
    "SELECT pin FROM salaries WHERE name = 'etl'",
    "Command 'etl' returned non-zero exit status 2.",
]
CONTROLS = [
    *({"mask": [mask]} for mask in ("secrets", "emails", "cards", "sql_literals") * 2),
    *({"mask_patterns": [each]} for each in (r"E-\d{5}", "etl", r"token=\w+", "'", r"\w+\.py", "://")),
    *({switch: False} for switch in ("include_sql", "include_source_code", "include_run_conf") * 2),
    {"include_error_details": False},
    *({"exclude_datasets": [each]} for each in (".*token", ".*salaries.*", "s3://.*", ".*/etl", "hive/.*")),
    *({"exclude_fields": [kind]} for kind in ("values", "links", "docs", "people", "unknown")),
    *(
        {"exclude_fields": [path]}
        for path in (
            f"{TASK}.op_kwargs.pair.name",
            f"{TASK}.bash_command",
            f"{TASK}.sql",
            f"{TASK}.inlets",
            "run.facets.airflow.dagRun.conf",
            "run.facets.airflow.dagRun.logical_date",
            "run.facets.errorMessage.stackTrace",
            "inputs.facets.dataSource.uri",
        )
    ),
    *({"exclude_facets": [facet]} for facet in ("sql", "symlinks", "airflow", "sourceCode")),
]
ALLOW_LISTS = [
    ["lineage", "errors", "values", "source", "sql", "docs", "run.facets.acme.note"],
    ["lineage", "errors", "values", "run.facets.acme.note"],
    ["lineage", "errors"],
]


def random_event(rng):
    def text():
        return " ".join(rng.sample(PIECES, rng.randint(1, 3)))

    def name():
        return rng.choice([*WORDS, *PIECES[9:14], "hr.salaries", "etl:sorrel8@acme.com/zoe.park@acme.com?x"])

    command = rng.choice(["mysql -uroot", "curl -u etl", text()])
    sql = f"SELECT '{rng.choice(WORDS)}', 5559 FROM {rng.choice(['token', 'salaries', 'etl'])} -- {text()}"
    message, origin = text(), {"namespace": "db", "name": name(), "field": "id"}
    trace = (
        f'Traceback (most recent call last):\n  File "etl.py", line 3, in token\n    {text()}\nE: {message}\n'
    )
    described = {
        "symlinks": {"identifiers": [{"namespace": "hive", "name": name(), "type": "TABLE"}]},
        "dataSource": {"name": "lake", "uri": f"s3://etl:sorrel8@lake/{origin['name']}"},
        "columnLineage": {"fields": {"id": {"inputFields": [origin]}}},
        "schema": {"fields": [{"name": "id", "type": f"enum('{name()}')", "description": text()}]},
    }
    task = {
        "inlets": str([{"uri": f"s3://lake/{name()}", "extra": {"for": text()}}]),
        "op_args": str([text(), "--password", "tansy3"]),
        "op_kwargs": {
            "pair": {"name": "DB_PASSWORD", "value": "yarrow6"},
            "flags": ["--token", "vetch2", text()],
            "keys": {rng.choice(PIECES): 5500005555555559},
        },
        **rng.choice([{}, {"bash_command": command}, {"sql": sql}, {"sql": str([sql, sql])}]),
    }
    run = {"conf": {"given": rng.sample(WORDS, 2)} if rng.random() < 0.8 else {}}
    job = {"documentation": {"description": text()}}
    job |= rng.choice([{"sql": {"query": sql}}, {"sourceCode": {"language": "bash", "sourceCode": command}}])
    return {
        "job": {"namespace": "hr", "name": "d.t", "facets": job},
        "run": {
            "facets": {
                "airflow": {"dagRun": {**run, "run_id": text(), "logical_date": "2026-03-01"}, "task": task},
                "errorMessage": {"message": message, "stackTrace": trace},
                "acme": {"note": text(), "more": [text()]},
            }
        },
        "inputs": [{**origin, "facets": described}, {"namespace": "s3://etl:sorrel8@lake", "name": name()}],
    }


def shown(node, path=""):
    """By path, the texts that are sent, without stand-ins. A key that is data counts as a text."""
    if isinstance(node, dict):
        for key, value in node.items():
            is_data = path.endswith(".keys")
            yield from shown([key, value] if is_data else value, path if is_data else f"{path}.{key}")
    elif isinstance(node, list):
        for item in node:
            yield from shown(item, path)
    else:
        yield path, re.sub(r"\[redacted\]|withheld__.*", " ", str(node))


def revealed(looser, stricter):
    """The words and parts of words that a field has under the stricter policy, and not under the looser."""
    before = {}
    for path, text in shown(looser):
        before[path] = f"{before.get(path, '')} {text}"
    words = ((path, word) for path, text in shown(stricter) for word in re.findall(r"[^\W_]+", text))
    return {(path, word) for path, word in words if word not in before.get(path, "")}


def combined(parts):
    controls = {}
    for part in parts:
        for name, value in part.items():
            controls[name] = value and list(dict.fromkeys(controls.get(name, []) + value))
    return controls


def test_whatever_a_policy_hides_every_stricter_one_hides_too():
    rng = random.Random(29)
    failures, stricter_pairs = [], 0
    for _ in range(2000):
        given, parts = random_event(rng), rng.sample(CONTROLS, rng.randint(2, 6))
        looser, stricter = combined(parts[: rng.randrange(1, len(parts))]), combined(parts)
        wide, narrow = sorted(rng.choices(range(-9, len(ALLOW_LISTS)), k=2))
        for controls, number in [(looser, wide), (stricter, narrow)]:
            if number >= 0:
                controls["include_only"] = ALLOW_LISTS[number]
        before, after = redact(given, Policy(**looser)), redact(given, Policy(**stricter))
        stricter_pairs += before != after
        if words := revealed(before, after):
            failures.append((looser, stricter, words))
    assert not failures, f"{len(failures)} pairs reveal more, such as {failures[0]}"
    assert stricter_pairs > 1500

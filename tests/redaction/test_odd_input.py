"""No input makes redaction fail. What is too deep or of an odd type goes in its place."""

import copy
import enum
import json
import random
import threading
from datetime import date
from decimal import Decimal

import pytest
from lazy_object_proxy import Proxy
from openlineage.client.serde import Serde

from ol_authoring import redact
from ol_authoring._redaction.redactor import MAX_DEPTH
from tests.support.redaction import plan, warnings_for

pytestmark = [pytest.mark.once, pytest.mark.usefixtures("usual_stack")]
POLICIES = [
    {"include_only": ["lineage", "run.facets.airflow.dagRun.conf.a"]},
    {"include_sql": False, "include_run_conf": False, "include_source_code": False},
    {"exclude_datasets": [".*tmp.*"], "exclude_fields": ["people"]},
    {"mask": ["secrets", "emails", "cards", "sql_literals"], "mask_patterns": ["x+"]},
    {"rename_datasets": {"db/.*": "db/all"}},
    {"max_event_bytes": 1000},
]


def with_conf(conf):
    return {
        "job": {"namespace": "a", "name": "d.t"},
        "run": {"facets": {"airflow": {"dagRun": {"conf": conf}}}},
    }


def nested(depth, bottom="bottom"):
    for _ in range(depth):
        bottom = {"a": bottom}
    return bottom


@pytest.mark.parametrize("policy", [{}, {"mask": ["cards"]}, {"exclude_fields": ["people"]}])
def test_past_the_stated_depth_only_the_deep_part_goes(policy):
    room = MAX_DEPTH - 6  # the conf itself is the sixth level
    sent = redact(with_conf({"fits": nested(room), "deep": nested(5000)}), policy)
    assert sent == with_conf({"fits": nested(room), "deep": nested(room, "[redacted]")})


def test_a_deep_schema_stays_valid():
    column = {"name": "leaf"}
    for _ in range(500):
        column = {"name": "part", "fields": [column]}
    given = with_conf({}) | {
        "inputs": [{"namespace": "a", "name": "b", "facets": {"schema": {"fields": [column]}}}]
    }
    text = json.dumps(redact(given, {"include_only": ["lineage"]}))
    assert text.count("part") > 25 and "redacted" not in text


def test_a_value_that_holds_itself_goes_with_a_warning_and_its_neighbours_stay():
    circle = {"name": "x"}
    circle.update(left=[circle], right=[circle])
    shared = ["twice"]
    sent = redact(with_conf({"circle": circle, "a": shared, "b": shared}), {"include_sql": False})
    assert sent == with_conf({"circle": "[redacted]", "a": shared, "b": shared})
    (warning,) = warnings_for(plan(include_sql=False), run={"acme": {"deep": nested(100)}})
    assert "nested over 64 deep or holds itself" in warning


@pytest.mark.parametrize("more", [{}, {"max_event_bytes": 100_000}])
def test_keys_of_several_types_are_sent_as_text(more):
    sent = redact(
        with_conf({"cards": {1: "a", 4111111111111111: "b", None: "c", (1, 2): "d"}}),
        {"mask": ["cards"], **more},
    )
    assert json.loads(Serde.to_json(sent)) == with_conf({"cards": {"1": "a", "[redacted]": "b", "null": "c"}})


class Level(enum.Enum):
    SECRET = "password=hunter2"


class Touchy:
    """As a data frame is."""

    def __eq__(self, other):
        raise ValueError

    __bool__ = __hash__ = None


def test_a_value_of_an_odd_type_is_judged_as_the_client_would_write_it():
    conf = {"bytes": b"password=hunter2", "enum": Level.SECRET, "day": date(2026, 1, 2), "huge": 10**5000}
    sent = redact(with_conf(conf), {"mask": ["secrets"]})
    assert sent == with_conf(
        {"bytes": "<<non-serializable: bytes>>", "enum": "password=[redacted]", "day": "2026-01-02"}
    )


@pytest.mark.parametrize("policy", POLICIES)
def test_a_lazy_value_of_a_tasks_context_is_never_loaded(policy):
    """It would ask the database, or the task's supervisor, from the provider's fork."""
    loads = []
    lazy = Proxy(lambda: loads.append(1))
    event = copy.deepcopy(WHOLE)
    event["run"]["facets"]["airflow"]["task"]["op_kwargs"] = {"last_run": lazy, "runs": [lazy], "day": 2}
    assert "last_run" not in json.dumps(redact(event, policy))
    assert loads == []


def dataset(name):
    origin = {"namespace": "db", "name": "tmp", "field": "id"}
    facets = {
        "schema": {"fields": [{"name": "id", "type": "enum('x')", "description": "x" * 300}]},
        "columnLineage": {"fields": {"id": {"inputFields": [origin]}}, "dataset": [origin]},
        "symlinks": {"identifiers": [origin]},
        "dataSource": {"uri": "db://a:b@c"},
        "dataQualityAssertions": {
            "assertions": [{"name": "a_b", "column": "f(a)", "params": {"values": ["b"]}}]
        },
    }
    subset = {"inputCondition": {"type": "location", "locations": ["tmp/a"]}}
    counted = {"inputStatistics": {"rowCount": 1}, "dataQualityMetrics": {"rowCount": 1}, "subset": subset}
    return {"namespace": "db", "name": name, "facets": facets, "inputFacets": counted}


WHOLE = {
    "job": {
        "namespace": "a",
        "name": "d.t",
        "facets": {
            "sql": {"query": "SELECT 'x'", "dialect": "postgres"},
            "sourceCode": {"language": "bash", "sourceCode": "./load --all"},
            "jobType": {"jobType": "TASK"},
        },
    },
    "run": {
        "facets": {
            "airflow": {
                "dagRun": {"conf": {"a": ["Zoe"], "token": "x"}, "run_id": "for Zoe", "logical_date": "2026"},
                "task": {
                    "sql": "SELECT 1",
                    "inlets": "[{'uri': 's3://tmp/a'}]",
                    "outlets_list": [{"uri": "db://a"}],
                    "op_kwargs": {"name": "a", "value": ["--token", "x"], "uri": "b"},
                },
            },
            "errorMessage": {"message": "no Zoe", "stackTrace": "Error: no Zoe"},
            "externalQuery": {"source": "db"},
            "jobDependencies": {"upstream": [{"job": {"namespace": "a", "name": "b"}}]},
        }
    },
    "inputs": [dataset("a"), dataset("b"), dataset("tmp")],
}
ODD = [
    None,
    7,
    1.5,
    True,
    "",
    "a",
    "[",
    "\ud800\0",
    b"x",
    [],
    [None, 7],
    {},
    {"a": [7]},
    {1: 2, "a": 3},
    (1,),
    {2},
]
ODD += [
    Level.SECRET,
    Decimal(1),
    date(2026, 1, 2),
    10**5000,
    float("nan"),
    threading.Lock(),
    Touchy(),
    nested(2000),
]


def places(node):
    for key, part in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(part, (dict, list)):
            yield from places(part)


def test_an_event_with_any_value_in_any_place_is_sent():
    rng = random.Random(21)
    for _ in range(1000):
        event = copy.deepcopy(WHOLE)
        for node, key in rng.sample(list(places(event))[3:], 2):  # all but the job's own name
            node[key] = rng.choice([*ODD, node])
        policy = {name: value for each in rng.sample(POLICIES, 2) for name, value in each.items()}
        assert '"job"' in Serde.to_json(redact(event, policy))


@pytest.mark.parametrize("policy", POLICIES)
def test_no_text_or_name_makes_redaction_fail(policy):
    rng = random.Random(29)
    signs = [
        *"@:/?#;=[]'\"\\\n ({",
        "://",
        "jdbc:",
        "a",
        "1",
        "x=",
        'File "a", line 1',
        "[redacted]",
        "\ud800",
    ]
    event = copy.deepcopy(WHOLE)
    texts = [(node, key) for node, key in places(event) if isinstance(node[key], str)]
    for _ in range(100):
        for node, key in texts:
            node[key] = "".join(rng.choices(signs, k=rng.randint(1, 9)))
        sent = redact(event, policy)
        assert all(dataset["namespace"] and dataset["name"] for dataset in sent["inputs"])

"""Which kinds are said to leave."""

import json

import pytest

from ol_authoring import Policy
from ol_authoring._core.errors import Place
from ol_authoring._core.policy import Layer
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._fields.kinds import KINDS
from ol_authoring._rules.scopes import Target

pytestmark = pytest.mark.once
CONTENT = set(KINDS) - {"lineage"}
NAMED = {"source", "sql", "errors", "conf", "people", "docs", "links"}


def sends(target=Target("d", "t", "op"), rules=(), **controls):  # noqa: B008
    layer = Layer(Policy(**controls), "DAG", Place("dag.py", 1))
    return Rulebook(Sources(text=json.dumps(rules))).decide(target, (layer,)).sends


def with_fate(fate, answer):
    assert tuple(answer) == KINDS
    return {kind for kind in answer if answer[kind] == fate}


@pytest.mark.parametrize("target", [Target("d", "t", "op"), Target("d")], ids=["task", "DAG"])
@pytest.mark.parametrize(
    ("controls", "withheld", "masked"),
    [
        ({}, set(), set()),
        ({"emit": False, "mask": ["emails"]}, set(KINDS), set()),
        ({"include_source_code": False, "include_run_conf": False}, {"source", "conf"}, set()),
        ({"include_sql": False, "include_error_details": False}, {"sql", "errors"}, set()),
        ({"exclude_fields": ["people", "job.facets.sql"]}, {"people"}, set()),
        ({"include_only": []}, CONTENT, set()),
        ({"include_only": ["sql", "docs"], "include_sql": False}, CONTENT - {"docs"}, set()),
        ({"mask": ["sql_literals"]}, set(), {"sql"}),
        ({"mask": ["sql_literals"], "include_sql": False}, {"sql"}, set()),
        ({"mask": ["cards"], "exclude_fields": ["tags"]}, {"tags"}, CONTENT - {"tags"}),
        ({"mask_patterns": ["E-1"]}, set(), CONTENT),
        # Each of these takes a part of a kind at most.
        ({"extract_operator_metadata": False, "hook_lineage": False}, set(), set()),
        ({"exclude_facets": ["sql", "ownership"], "max_event_bytes": 1000}, set(), set()),
    ],
)
def test_each_control_gives_its_kinds_their_fate(target, controls, withheld, masked):
    answer = sends(target, **controls)
    assert (with_fate("withheld", answer), with_fate("masked", answer)) == (withheld, masked)


@pytest.mark.parametrize(
    ("path", "kinds"),
    [
        ("outputs.facets.schema.fields.name", set()),
        ("run.facets.airflow.dag.fileloc", {"links"}),
        ("run.facets.*.dag.owner", CONTENT),
        ("job.facets.sql.query", {"sql"}),
        ("run.facets.airflow.task.retries", {"values"}),
        ("run.facets.airflow.task.inlets.uri", {"values"}),
        ("run.facets.airflow.task.op_kwargs", {"values"} | NAMED),
        ("run.facets.acme_audit", {"unknown"} | NAMED),
        ("run.facets", CONTENT),
    ],
)
def test_a_path_of_the_allow_list_sends_each_kind_that_it_can_lead_to(path, kinds):
    assert with_fate("sent", sends(include_only=[path])) == kinds | {"lineage"}
    assert sends(include_only=[path], include_sql=False)["sql"] == "withheld"

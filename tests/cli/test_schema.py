import json
import random

import jsonschema
import pytest
import yaml

from ol_authoring._cli.commands.schema import of_rules_file
from ol_authoring._core.controls import NAMES
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._rules import validation
from ol_authoring._rules.scopes import SCOPE_KEYS
from tests.support.home import ROOT

pytestmark = pytest.mark.once
SCHEMA = json.loads(json.dumps(of_rules_file()))
VALIDATOR = jsonschema.Draft7Validator(SCHEMA, format_checker=jsonschema.FormatChecker())


def test_the_command_prints_the_schema_that_is_shipped(project):
    done = project.run("schema")
    assert (done.status, done.out) == (0, (ROOT / "docs/rules.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(done.json)


def test_every_key_is_offered_and_described():
    rule = SCHEMA["definitions"]["rule"]["properties"]
    offered = [rule, *(rule[part]["properties"] for part in ("scope", "controls", "lifts"))]
    assert [*map(tuple, offered)] == [validation.RULE_KEYS, tuple(SCOPE_KEYS), NAMES, validation.LIFTABLE]
    assert all(key["description"].endswith(".") for keys in offered for key in keys.values())


def test_the_example_is_valid_as_a_list_and_rule_by_rule():
    rules = yaml.safe_load((ROOT / "examples/rules.yaml").read_text())
    assert all(map(VALIDATOR.is_valid, [rules, *rules]))


VALUES = {
    "exception": [True, False, "true"],
    "match_mode": ["exact", "regex", "glob"],
    "locked": [True, False, "floor", "true", 1],
    "subclasses": [True, False, "yes"],
    "description": ["text", "text", ["a"]],
    "expires": ["2027-01-31", "2027-01-31", "31.01.2027", "2027-02-30"],
    "reason": ["text"],
    "lifts": [{"mask": ["emails"]}, {"mask": ["email"]}, {"rename_datasets": ["a/.*"]}, {"emit": [""]}, {}],
}
CONTROLS = [
    *({name: value} for name in ("emit", "emit_dag_events", "include_sql") for value in (True, False, "no")),
    *(
        {name: value}
        for name in ("include_only", "exclude_fields")
        for value in (["sql"], ["job.facets.a"], ["sq"])
    ),
    *({"exclude_facets": value} for value in (["a"], [], "a", [""])),
    *({"mask": value} for value in (["secrets", "sql_literals"], ["passwords"], "emails")),
    *({"mask_patterns": value} for value in (["E-[0-9]+"], [""])),
    *({"rename_datasets": value} for value in ({"a/.*": "a/b"}, {}, {"a": ""}, {"a": None}, ["a"])),
    *({"max_event_bytes": value} for value in (300_000, 0, 1.5, True, "300000")),
    *({"hook_lineage": value} for value in (True, False)),
    *({"exclude_datasets": value} for value in (["a/.*"], [])),
    {"include_only": ["lineage"]},
    {"exclude_fields": ["lineage"]},
    {"emitt": False},
    {},
]


def is_read(rule):
    return "invalid-rule" not in [finding.code for finding in Rulebook(Sources(entries=[rule])).findings]


def test_the_schema_refuses_no_rule_that_is_read():
    rng, valid = random.Random(2027), 0
    for _ in range(1000):
        scope = {
            key: rng.choice([*"abcdefg", 7]) for key in rng.sample([*SCOPE_KEYS, "tags"], rng.randint(0, 2))
        }
        rule = {"scope": scope, "controls": rng.choice(CONTROLS)}
        rule.update({key: rng.choice(VALUES[key]) for key in rng.sample(list(VALUES), rng.randint(0, 2))})
        if rng.random() < 0.2:
            rule.update(exception=True, description="x", lifts=rng.choice(VALUES["lifts"]))
            del rule[rng.choice(["controls", "controls", "exception", "description"])]
        assert VALIDATOR.is_valid([rule]) or not is_read(rule), rule
        valid += VALIDATOR.is_valid([rule])
    assert 100 < valid < 900

"""Which rules with a `backend` are valid, and the fingerprint of the rules."""

import json
from datetime import date

import pytest
from jsonschema import Draft7Validator

from ol_authoring._cli.commands.schema import of_rules_file
from ol_authoring._decisions.backends import Backend, tightened
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._rules.scopes import Target
from tests.cli.project import lifting, rule

pytestmark = pytest.mark.once

GRANTED = {"exception": True, "description": "x"}
VENDOR = {"backend": "vendor"}
TASK = Target("d", "t", "op", tags=("pii",), owners=("hr",), groups=("g",))
SCHEMA = Draft7Validator(of_rules_file())


def book(*rules, **sources):
    return Rulebook(Sources(text=json.dumps(rules), **sources))


def emits(rules, name, target=TASK):
    return tightened(rules.decide(target), Backend((name,))).flag("emit")


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"dag_id": "d"},
        {"dag_id": "d", "task_id": "t"},
        {"tag": "pii"},
        {"owner": "hr"},
        {"group": "g"},
        {"operator": "op"},
    ],
)
def test_it_combines_with_every_key_and_leaves_the_common_decision_alone(keys):
    written = rule({**VENDOR, **keys}, emit=False)
    rules = book(written)
    assert rules.findings == [] and SCHEMA.is_valid(written)
    assert rules.decide(TASK).flag("emit") and emits(rules, "company") and not emits(rules, "vendor")
    assert emits(rules, "vendor", Target("other", "t", "other")) == bool(keys)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        *(
            (rule(VENDOR, **{name: False}), "while an event is built")
            for name in ("hook_lineage", "extract_operator_metadata", "include_full_task_info")
        ),
        (rule(VENDOR, include_sql=True), "withholds nothing"),
        (rule(VENDOR, emit=False, emit_dag_events=True), "withholds nothing"),
        (rule(VENDOR, hide_silenced_tasks=False), "withholds nothing"),
        (rule(VENDOR, include_only=["everything"]), "withholds nothing"),
        (rule(VENDOR, mask=[]), "withholds nothing"),
        (rule(VENDOR, mask=["secret"]), "Did you mean 'secrets'"),
        ({**rule(VENDOR, mask=["cards"]), "exception": True, "description": "x"}, "is no exception"),
    ],
)
def test_one_that_cannot_tighten_is_invalid_and_withholds_its_scope(written, cause):
    rules = book(written)
    (finding,) = rules.findings
    assert cause in finding.message
    assert emits(rules, "company") and not emits(rules, "vendor")


@pytest.mark.parametrize(
    "written",
    [
        *(rule({key: "vendor"}, include_sql=False) for key in ("bakend", "Backend", "backends", "transport")),
        {**rule(include_sql=False), **VENDOR},
        rule(include_sql=False, **VENDOR),
        rule({"backend": ["vendor"]}, include_sql=False),
        {"scpoe": VENDOR, "controls": {"include_sql": False}},
    ],
)
def test_a_misspelt_or_misplaced_key_withholds_everything(written):
    assert not book(written).decide(TASK).flag("emit")


def test_a_rule_with_subclasses_holds_where_the_bases_are_unknown_but_is_not_promised():
    rules = book({**rule({**VENDOR, "operator": "base"}, include_sql=False), "subclasses": True})
    common = rules.decide(TASK._replace(bases=None))
    vendors = tightened(common, Backend(("vendor",)))
    assert common.flag("include_sql") and not vendors.flag("include_sql")
    assert vendors.sends["sql"] == "sent"


FLOOR = rule(
    {"tag": "pii"}, locked="floor", mask=["emails", "cards"], emit_task_events=False, emit_dag_events=False
)
FOR_VENDOR = rule(VENDOR, include_only=["lineage", "docs"])
RESPELT = b"""
- {controls: {include_only: [docs]}, scope: {backend: vendor}, locked: no}  # another tier, so any place
- description: No addresses
  locked: floor
  match_mode: exact
  scope: {tag: "pii"}
  controls: {emit: no, mask: [cards, emails, cards]}
- {scope: {}, controls: {emit: false}, expires: 2020-01-01}
"""


def test_the_fingerprint_is_the_same_however_the_rules_are_spelt():
    assert book(FLOOR, FOR_VENDOR).fingerprint == book(files={"r.yaml": RESPELT}).fingerprint


def test_the_fingerprint_changes_with_whatever_bears_on_a_decision():
    renames = [("a/.*", "x/y"), ("a/b", "x/z")]
    on, off = rule(include_sql=True), rule(include_sql=False)
    ending = {**off, "expires": "2027-01-31"}
    books = [
        book(),
        book(on, off),
        book(off, on),
        book(FLOOR),
        book({**FLOOR, "locked": True}),
        book({**FLOOR, "scope": {"owner": "pii"}}),
        book({**FLOOR, "match_mode": "regex"}),
        book({**FLOOR, "exception": True, "description": "x"}),
        book({**FLOOR, "descripton": "x"}),
        *(book(lifting(mask=[mask])) for mask in ("emails", "cards")),
        *(book(rule({"hook": "a.Hook"}, hook_lineage=value)) for value in (True, False)),
        book(FLOOR, FOR_VENDOR),
        book(ending, today=date(2027, 1, 31)),
        book(rule(rename_datasets=dict(renames))),
        book(rule(rename_datasets=dict(reversed(renames)))),
        book(legacy={"disable_source_code": "true"}),
    ]
    assert len({each.fingerprint for each in books}) == len(books)
    assert book(ending, today=date(2027, 2, 1)).fingerprint == book().fingerprint


def test_a_wrong_word_for_receipts_is_a_warning_and_withholds_nothing():
    rules = book(receipts="Ture")
    assert [finding.code for finding in rules.findings] == ["no-effect"]
    assert not rules.receipts and rules.decide(TASK).flag("emit") and book(receipts="yes").receipts


def test_the_fingerprint_is_the_one_that_stored_receipts_have():
    assert book(FLOOR, FOR_VENDOR, {**rule(emit=True), **GRANTED}).fingerprint == "0c98680b20ba"


def test_a_broken_regex_rule_costs_no_other_backend_its_events():
    common = book(rule({"backend": "vend.*"}, regex=True, mask=["secret"])).decide(TASK)
    backends = [Backend((name,), frozenset({"company", "vendor"})) for name in ("company", "vendor")]
    assert [tightened(common, backend).flag("emit") for backend in backends] == [True, False]

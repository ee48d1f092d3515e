"""An invalid rule withholds the events of its scope, unless it is written for the provider alone."""

import json
import random

import pytest
import yaml

from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._rules.scopes import Target
from tests.support.home import ROOT
from tests.support.typos import each_typo

pytestmark = pytest.mark.once

BASH = "airflow.providers.standard.operators.bash.BashOperator"
TARGETS = {
    "hr": Target("hr", tags=("pii",), owners=("hr",)),
    "hr.load": Target("hr", "load", "ours.Vault", (BASH,), ("pii",), ("hr",), ("checks",)),
    "lab_a.try": Target("lab_a", "try", "ours.Other"),
    "vendor_sync.load": Target("vendor_sync", "load", BASH, groups=("checks",)),
    "payroll.notify": Target("payroll", "notify", "ours.Other"),
    "sales": Target("sales"),
    "sales.load": Target("sales", "load", "ours.Other"),
}
HR, EVERYTHING = {"hr", "hr.load"}, set(TARGETS)
OF_BASH = {"hr.load", "vendor_sync.load"}
SOUND = "- scope: {dag_id: gone}\n  controls: {include_sql: false}\n"


def in_yaml(text):
    return Rulebook(Sources(files={"r.yaml": text.encode()}))


def in_json(*rules):
    return Rulebook(Sources(files={"r.json": json.dumps(rules).encode()}))


def in_option(*rules):
    return Rulebook(Sources(text=json.dumps(rules)))


def silent(book):
    return {name for name, target in TARGETS.items() if not book.decide(target).flag("emit")}


@pytest.mark.parametrize(
    ("text", "withheld"),
    [
        ("{descripton: HR, scope: {tag: pii}, controls: {include_sql: false}, locked: floor}", HR),
        ("{scope: {tag: pii}, controls: {emitt: false}}", HR),
        ("{scope: {dag_id: hr}, controls: {mask: [secret]}}", HR),
        ("{scope: {dag_id: hr}, controls: {maks: [secrets]}}", HR),
        ("{scope: {dag_id: hr}, controls: {emit: false}, locekd: floor}", HR),
        ("{scope: {dag_id: hr}, controls: {emit: false}, floor: true}", HR),
        ("{scope: {dag_id: hr}, controls: {emit: false, locked: floor}}", HR),
        ("{scope: {dag_id: hr}, controls: {emit: false}, expires: soon}", HR),
        ("{scope: {dag_id: hr}, controls: {emitt: false}, expires: '2020-01-01'}", HR),
        ("{scope: {dag_id: hr}, controls: {exclude_datasets: vault}}", HR),
        ("{scope: {dag_id: hr}, control: {mask: [secrets]}}", HR),
        ("{scope: {dag_id: hr}, lifts: {mask: [emails]}}", HR),
        ("{scope: {dag_id: hr, hook: a.Hook}, controls: {emit: false}}", HR),
        ("{scope: {dag_id: h.}, match_mod: regex, controls: {mask: [secrets]}}", HR),
        (f"{{scope: {{operator: {BASH}}}, subclases: true, controls: {{mask: [cards]}}}}", OF_BASH),
        # Keys of the scope that cannot be read match everything.
        ("{scope: {tags: pii}, controls: {mask: [secrets]}}", EVERYTHING),
        ("{scope: {tags: pii, dag_id: hr}, controls: {mask: [secrets]}}", HR),
        (
            "{scope: {tag: [pii, phi], group: checks}, controls: {emit: false}}",
            {"hr.load", "vendor_sync.load"},
        ),
        ("{scope: {tag: '(', dag_id: h.}, match_mode: regex, controls: {emit: false}}", HR),
        ("{tag: pii, controls: {emit: false}}", EVERYTHING),
    ],
)
def test_it_withholds_its_scope_wherever_it_stands(text, withheld):
    entry = yaml.safe_load(text)
    first, last = in_yaml(f"- {text}\n{SOUND}"), in_yaml(f"{SOUND}- {text}")
    for book in (first, last, in_json(entry), in_option(entry), Rulebook(Sources(entries=[entry]))):
        assert silent(book) == withheld
        (finding,) = book.findings
        assert finding.code == "invalid-rule"
        scope = "" if withheld == EVERYTHING else " of its scope"
        assert book.with_consequence(finding).message.endswith(f"Until then no event{scope} is sent.")


@pytest.mark.parametrize(
    "changes",
    [
        {"controls": {"emitt": False}},
        {"controls": {"include_sq": False}, "locked": True},
        {"controls": {"emit": "false"}},
        {"locked": "flor"},
        {"scope": {"dag_id": "hr", "bakend": "vendor"}},
        *({"author": name} for name in ("Anna", "Florian", True)),
    ],
    ids=str,
)
def test_without_a_word_that_only_we_know_it_is_skipped_in_the_providers_option_alone(changes):
    entry = {"scope": {"dag_id": "hr"}, "controls": {"emit": False}, **changes}
    assert silent(in_json(entry)) == silent(in_yaml(yaml.safe_dump([entry]) + SOUND)) == HR
    book = in_option(entry)
    assert silent(book) == set()
    assert book.with_consequence(book.findings[0]).message.endswith("the whole rule is skipped.")


def test_an_id_that_is_spelt_like_one_of_our_words_is_none():
    assert (
        silent(in_option({"scope": {"dag_id": "floor", "task": "x"}, "controls": {"emit": False}})) == set()
    )


@pytest.mark.parametrize(
    ("text", "withheld"),
    [
        ('{"scope": {"dag_id": "hr"}, "controls": {"emit": false, "emit": false}}', HR),
        ('{"scope": {"dag_id": "hr", "dag_id": "sales"}, "controls": {"emit": false}}', EVERYTHING),
        (
            '{"scope": {"dag_id": "hr"}, "scope": {"dag_id": "sales"}, "controls": {"emit": false}}',
            EVERYTHING,
        ),
        ('{"scope": {"dag_id": "hr"}, "controls": {"rename_datasets": {"a/b": "a/c", "a/b": "a/d"}}}', HR),
    ],
)
def test_a_key_that_stands_twice_is_never_skipped_as_the_provider_would_apply_the_rule(text, withheld):
    for book in (Rulebook(Sources(text=f"[{text}]")), in_yaml(f"- {text}")):
        assert silent(book) == withheld
        assert "stands twice" in book.findings[0].message


def test_no_author_and_no_other_rule_gets_past_a_broken_rule():
    broken = {"scope": {"tag": "pii"}, "controls": {"mask": ["secret"]}, "locked": "floor"}
    granted = {"scope": {"dag_id": "hr"}, "controls": {"emit": True}, "exception": True, "description": "x"}
    decisions = in_option(broken, granted).decide(TARGETS["hr.load"])
    assert decisions.hidden
    assert "rule 1 is invalid" in decisions["emit"].where


FLOORS = [
    {"description": "x", "scope": {"tag": "pii"}, "controls": {"include_only": ["lineage", "people"]}},
    {"scope": {}, "controls": {"mask": ["secrets", "cards"], "exclude_fields": ["conf", "sql"]}},
    {"scope": {"dag_id": "lab_.*"}, "match_mode": "regex", "controls": {"include_run_conf": False}},
    {"scope": {"operator": BASH}, "subclasses": True, "controls": {"include_source_code": False}},
    {
        "scope": {"operator": ".*Bash.*"},
        "subclasses": True,
        "match_mode": "regex",
        "controls": {"emit": False},
    },
    {"scope": {"owner": "hr", "group": "checks"}, "controls": {"emit": False, "hide_silenced_tasks": True}},
    {
        "scope": {"dag_id": "hr", "task_id": "load"},
        "controls": {"include_sql": False},
        "expires": "2999-01-01",
    },
]


@pytest.mark.parametrize("floor", FLOORS)
def test_whatever_is_mistyped_in_a_floor_all_that_it_covered_is_withheld(floor):
    floor, rng = {**floor, "locked": "floor"}, random.Random(22)
    covered = [target for target in TARGETS.values() if in_option(floor).decide(target).rules]
    assert covered
    for wrong in (wrong for _ in range(15) for wrong in each_typo(floor, rng)):
        book = in_yaml(yaml.safe_dump([wrong], sort_keys=False) + SOUND)
        assert all(book.decide(target).hidden for target in covered), wrong


BLOCK_STYLE = """\
- description: Personal data
  scope:
    tag: pii
  controls:
    mask:
      - emails
      - secrets
    include_sql: false
  locked: floor
- scope:
    dag_id: lab_.*
  controls:
    exclude_fields:
      - errors
  match_mode: regex
  expires: 2999-01-31
- scope:
    operator: airflow.providers.standard.operators.bash.BashOperator
  controls:
    include_source_code: false
  subclasses: true
  locked: true
"""


@pytest.mark.parametrize(
    "text", [(ROOT / "examples/rules.yaml").read_text(), BLOCK_STYLE], ids=["ours", "block"]
)
def test_each_cut_outside_a_scope_that_leaves_an_invalid_last_rule_withholds_that_rules_scope(text):
    whole, outcomes = in_yaml(text), set()
    assert whole.findings == []
    for cut in range(len(text)):
        book = in_yaml(text[:cut])
        if book.unreadable:
            assert silent(book) == EVERYTHING
        elif any(finding.code == "invalid-rule" for finding in book.findings):
            meant = whole.rules[len(book.rules)]
            scope = {name for name, target in TARGETS.items() if meant in whole.index.matching(target)}
            (broken,) = book.broken.values()
            is_cut_in_a_name = not broken.scope.items() <= meant.scope.items()
            assert scope and (scope <= silent(book) or is_cut_in_a_name), text[:cut]
            outcomes.add(silent(book) == EVERYTHING)
    assert outcomes == {True, False}

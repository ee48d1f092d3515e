"""`[openlineage] emission_policy` as admins type it."""

import json
import random

import pytest

from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._rules.scopes import Target

pytestmark = pytest.mark.once

RULE = '{"scope": {"dag_id": "hr"}, "controls": {"emit": false}, "locked": true}'


def read(text, **sources):
    return Rulebook(Sources(text=text, **sources))


def emits(book):
    return {dag_id: book.decide(Target(dag_id, "t", "op")).flag("emit") for dag_id in ("hr", "other")}


@pytest.mark.parametrize(
    "text",
    [
        f"[{RULE}]",
        f"[{RULE},]",
        "[{'scope': {'dag_id': 'hr'}, 'controls': {'emit': False}, 'locked': True}]",
        RULE,
        f"\ufeff[{RULE}]",
        f"[\n  {RULE}  # payroll data\n]",
        f"// it's [ours\n[ /* a 'note' */ {RULE}, # last\r\n]",
        "[{scope: {dag_id: r'hr',}, controls: {emit: false}, locked: true}]",
        f"[\u00a0{RULE}]",
    ],
)
def test_an_ordinary_form_reads_as_the_clean_one(text):
    book = read(text)
    assert book.findings == []
    assert [rule.as_written() for rule in book.rules] == [json.loads(RULE)]
    assert emits(book) == {"hr": False, "other": True}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('"a # b // c,]"', "a # b // c,]"),
        ('"True"', "True"),
        (r"'it\'s \"x\" " + '"y"' + "'", 'it\'s "x" "y"'),
        (r"'hr_\\d+'", r"hr_\d+"),
        (r"r'hr_\d+'", r"hr_\d+"),
    ],
)
def test_respelling_never_changes_a_string(written, meant):
    (rule,) = read(f"[{{'scope': {{'dag_id': {written}}}, 'controls': {{'emit': False}},}}]").rules
    assert rule.scope == {"dag_id": meant}


@pytest.mark.parametrize("text", ["", "  \n ", "null", "None", "[]"])
def test_an_empty_value_means_no_rules(text):
    assert (read(text).findings, emits(read(text))) == ([], {"hr": True, "other": True})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"scope": {"dag_id": "hr"}, "controls":', "line 1, column 41: the text ends"),
        (f"[{RULE} {RULE}]", "line 1, column 75: a comma"),
        ("[\n {scope: {dag_id: 'hr'} controls: {}}]", "line 2, column 25: a comma"),
        (f"[{RULE}]".replace('"hr"', "\u201chr\u201d"), "column 23: this is a curly quote"),
        (f"[{RULE}]".replace('"hr"', r'"hr_\d+"'), "backslash starts no valid escape. In a regex, double it"),
        (f"[{RULE}]".replace('"hr"', r"'hr_\d+'"), "double it"),
        (f"[{RULE}]".replace('"hr"', "hr"), "Put text in quotes"),
        (f"[{RULE}]".replace('"hr"', '"h" "r"'), "a comma"),
        (f"[{RULE}]".replace('"hr"', "'hr"), "not closed"),
        (f"[{RULE}] [{RULE}]", "one pair of square brackets"),
        (f"[{RULE}] /* the rest", "never closed"),
        (f"[,{RULE}]", "cannot stand here"),
        ("[,]", "cannot stand here"),
        (f"'[{RULE}]'", "Remove the quotes"),
        (f"[[{RULE}]]", "Remove the inner brackets"),
        (f'{{"rules": [{RULE}]}}', "Write a list of rules"),
        (f"# [{RULE}]", "write [] for no rules"),
        ("false", "not a list of rules"),
        pytest.param("[" * 33 + "]" * 33, "nested more than 32 deep", id="deep"),
        pytest.param(
            "[" + "{a: " * 32 + "']'" + "}" * 32 + "]", "nested more than 32 deep", id="deep objects"
        ),
        pytest.param("[" * 32 + '"\\"[["' + "]" * 32, "Remove the inner brackets", id="just shallow enough"),
        pytest.param("[" * 4_000_000, "nested more than 32 deep", id="very deep"),
        pytest.param(f"[{RULE}]" + " " * 5_000_000, "larger than 5 MB", id="large"),
    ],
)
def test_anything_else_sends_nothing_and_says_where_and_why(text, message):
    book = read(text)
    assert message in str(book.unreadable)
    assert emits(book) == {"hr": False, "other": False}
    assert not book.decide(Target("other")).flag("emit")


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ('{"scope": {}, "controls": {"emit": false}, "lock": true}', ["'lock'", "Did you mean 'locked'?"]),
        ('{"scope": {}, "controls": {"emit": "false"}}', ["'emit'", "Drop the quotes"]),
        ('{"scope": {"dag_id": ["a", "b"]}, "controls": {"emit": false}}', ['write "a|b"']),
        ('{"scope": {"dag_id": 7}, "match_mode": "regex", "controls": {"emit": false}}', ["'dag_id'"]),
        ('{"scope": {"dag_id": "*_tmp"}, "match_mode": "regex", "controls": {"emit": false}}', ["'.*'"]),
        (r'{"scope": {"dag_id": "a\b"}, "match_mode": "regex", "controls": {"emit": false}}', ["double it"]),
        ('{"scope": {}, "match_mode": "regexp", "controls": {"emit": false}}', ["'exact' or 'regex'"]),
        ('{"scope": {}, "controls": {"emit": false}, "locked": 1}', ["'locked' is 1"]),
        ('{"scope": {}, "controls": {"emit": null}}', ["must be true or false"]),
        ('{"scope": {}, "controls": {}}', ["sets no control"]),
        ('{"scope": {}, "emit": false}', ["Move it into 'controls'"]),
        ('{"scope": {}, "controls": {"emit": false, "locked": true}}', ["Move it out"]),
        ('{"scope": null, "dag_id": "a", "controls": {"emit": false}}', ["'scope' is None"]),
        ('{"controls": {"emit": false}}', ["no 'scope'"]),
        ('{"scope": {"task_id": "t"}, "controls": {"emit": false}}', ["needs a 'dag_id'"]),
        ('{"scope": {"operator": "op", "dag_id": "a"}, "controls": {"emit": false}}', ["cannot be combined"]),
        (
            '{"scope": {"operator": "op"}, "controls": {"emit_dag_events": false}}',
            ["means nothing for a task"],
        ),
        ('"emit"', ["keys in braces"]),
    ],
)
def test_an_invalid_rule_is_skipped_or_with_strict_makes_all_unreadable(second, words):
    book = read(f"[{RULE}, {second}]")
    (finding,) = book.findings
    assert finding.code == "invalid-rule"
    assert all(word in finding.message for word in ["rule 2", *words])
    assert emits(book) == {"hr": False, "other": True}
    assert emits(read(f"[{RULE}, {second}]", strict="True")) == {"hr": False, "other": False}


def test_a_control_that_only_a_newer_provider_knows_keeps_its_rule_valid():
    text = '[{"scope": {"dag_id": "hr"}, "controls": {"emit": false, "include_weather": false}}]'
    assert emits(Rulebook(Sources(text=text), lambda: {"include_weather"})) == {"hr": False, "other": True}
    assert read(text).findings[0].code == "invalid-rule"


YAML = "- scope: &hr\n    dag_id: hr\n  controls: {emit: false}\n  locked: true\n"
NOISE = [
    *"[]{}:,\"'\\#/*&!|>%@-? \n\t\0\ufeff\u201c\ud800",
    "//",
    "/*",
    "<<",
    "!!set",
    "null",
    "1e999",
    "9" * 5000,
]


@pytest.mark.parametrize(("name", "clean"), [("", f"[{RULE}]"), ("r.json", f"[{RULE}]"), ("r.yaml", YAML)])
def test_damaged_text_never_crashes_and_never_loses_the_rule_in_silence(name, clean):
    rng = random.Random(7)
    refused = 0
    for _ in range(4000):
        text = clean
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(["", rng.choice(NOISE)]) + text[at + rng.choice([0, 0, 1, 3]) :]
        source = {"files": {name: text.encode(errors="surrogatepass")}} if name else {"text": text}
        book = Rulebook(Sources(**source, strict="true"))
        refused += book.unreadable is not None
        if emits(book)["hr"]:
            # Only damage to the id itself, which no reader could notice, may let the DAG through.
            (rule,) = book.rules
            assert rule.scope["dag_id"] != "hr", text
            assert rule.controls == {"emit": False}
    assert 1000 < refused < 4000

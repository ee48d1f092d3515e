"""The sentences that say why one kind is sent, masked or withheld."""

import json
import random
import re
from collections import Counter

import pytest

from ol_authoring import Policy, PolicyError, explain
from ol_authoring._answers import why
from ol_authoring._core.errors import Place
from ol_authoring._core.policy import Layer
from ol_authoring._decisions.backends import Backend, tightened
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._rules.scopes import Target
from tests.cli.project import lifting, rule
from tests.support.compat import DAG, bash

pytestmark = pytest.mark.once

RULE_1, RULE_2 = "rule 1 of rules", "rule 2 of rules"
NEARER = {"dag_id": "d"}


def task(policy=None, on_dag=None):
    return bash(
        "t", dag=DAG("d", schedule=None, default_args={"lineage_policy": on_dag}), lineage_policy=policy
    )


def test_it_gives_the_rule_with_its_description_line_and_end_and_what_asked_for_the_opposite(tmp_path):
    (tmp_path / "rules.yaml").write_text(
        "# HR\n\n\n- description: Statements quote salaries\n  scope: {}\n  expires: 2999-01-31\n"
        "  controls: {include_sql: false}\n  locked: floor\n"
    )
    explanation = explain(task({"include_sql": True}), rules=tmp_path / "rules.yaml")
    assert explanation.why("sql") == (
        'SQL is withheld by the rule "Statements quote salaries" (rules.yaml:4, which ends after '
        "2999-01-31). The task's `include_sql=True` has no effect on this."
    )
    assert explanation.why("conf") == "Run conf may be sent, because no rule or policy withholds it."


@pytest.mark.parametrize(
    ("rules", "policy", "expected"),
    [
        ([], {"emit": True}, "SQL may be sent, because no rule or policy withholds it."),
        ([rule(locked=True, emit=True)], None, "SQL may be sent, because no rule or policy withholds it."),
        ([], {"exclude_fields": ["sql"]}, "SQL is withheld by the task's own policy."),
        ([], {"include_only": ["docs"], "include_sql": False}, "SQL is withheld by the task's own policy."),
        (
            [rule(include_sql=False)],
            {"include_sql": False},
            f"SQL is withheld by the task's own policy. The same is asked for by {RULE_1}.",
        ),
        (
            [rule(exclude_fields=["sql"])],
            {"include_only": ["sql"]},
            f"SQL is withheld by {RULE_1}. "
            "The task's `include_only=['lineage', 'sql']` has no effect on this.",
        ),
        (
            [rule(exclude_fields=["sql"]), rule(include_sql=False) | {"expires": "2999-01-31"}],
            None,
            f"SQL is withheld by {RULE_1} and the rule ({RULE_2}, which ends after 2999-01-31).",
        ),
        ([rule(emit=False)], None, f"SQL is withheld, as the task's events are turned off by {RULE_1}."),
        (
            [rule(exclude_datasets=["s3://kyc/.*"])],
            {"exclude_facets": ["schema"], "exclude_fields": ["run.facets.acme", "docs"]},
            "SQL may be sent, because no rule or policy withholds all of it. "
            "The task's `exclude_facets=['schema']` withholds what it names. "
            "The task's `exclude_fields=['run.facets.acme']` withholds what it names. "
            f"The setting `exclude_datasets=['s3://kyc/.*']` of {RULE_1} withholds what it names.",
        ),
        (
            [rule(include_sql=False)],
            {"include_sql": True},
            "SQL may be sent, as allowed by the task's own policy. "
            f"The setting `include_sql=False` of {RULE_1} is overruled.",
        ),
        (
            [rule(locked=True, exclude_fields=[])],
            {"exclude_fields": ["sql"]},
            f"SQL may be sent, as allowed by {RULE_1}. The task's `exclude_fields=['sql']` is overruled.",
        ),
        (
            [rule(mask=["emails", "secrets"]), lifting(NEARER, mask=["emails"])],
            {"mask": ["sql_literals"]},
            "SQL may be sent, because no rule or policy withholds it. In it, SQL literals are masked by the "
            "task's own policy. In it, passwords and keys are masked by "
            f"{RULE_1}. The setting `mask=['emails']` of {RULE_1} is lifted by the exception "
            f'"Ticket 4120" ({RULE_2}).',
        ),
        (
            [rule(locked="floor", exclude_fields=["sql"]), lifting(NEARER, exclude_fields=["sql"])],
            None,
            f'SQL may be sent, as allowed by the exception "Ticket 4120" ({RULE_2}). '
            f"The setting `exclude_fields=['sql']` of {RULE_1} is overruled.",
        ),
        (
            [rule(locked="floor", include_sql=False), rule(NEARER, locked=True, include_sql=True)],
            None,
            f"SQL is withheld by {RULE_1}. The setting `include_sql=True` of {RULE_2} has no effect on this.",
        ),
        (
            [rule(locked="floor", mask=["merger"])],
            None,
            f"SQL is withheld, as no event is sent: it may be protected by a broken rule ({RULE_1}).",
        ),
    ],
)
def test_each_way_to_decide_has_its_sentences(rules, policy, expected):
    assert explain(task(policy), rules=rules).why("sql") == expected


def test_a_description_is_given_whole_and_as_written():
    text = 'Keep `pay` and {names} "private", ' + "really " * 30 + "so"
    assert f'"{text}"' in explain(task(), rules=[rule(include_sql=False) | {"description": text}]).why("sql")


def test_a_dags_answer_says_where_its_tasks_differ():
    explanation = explain(task({"include_sql": True}, on_dag={"include_sql": False}).dag)
    assert explanation.why("sql").endswith("The answer differs for 1 of 1 task.")
    assert explanation.why("errors") == "Error details may be sent, because no rule or policy withholds them."


def test_it_answers_for_a_backend():
    rules = [rule({"backend": "vendor"}, include_only=["lineage"])]
    assert explain(task(), rules=rules, backend="vendor").why("sql") == f"SQL is withheld by {RULE_1}."


def test_a_misspelt_kind_is_an_error():
    with pytest.raises(PolicyError, match=r"'SQL' is no kind\. Did you mean 'sql'"):
        explain(task()).why("SQL")


SETTINGS = [
    *({"emit": value} for value in (True, True, False)),
    *({"include_sql": value} for value in (True, False)),
    *({"include_only": value} for value in ([], ["sql"], ["docs"], ["everything"], ["job.facets.sql"])),
    *({"exclude_fields": value} for value in ([], ["sql"], ["docs"], ["job.facets.sql"])),
    *({"mask": value} for value in ([], ["sql_literals"], ["cards"])),
    {"mask_patterns": ["E-1"]},
]
LIFTS = [{"exclude_fields": ["sql"]}, {"exclude_fields": ["docs"]}, {"mask": ["cards", "sql_literals"]}]
SCOPES = [{}, {"tag": "pii"}, NEARER, {**NEARER, "task_id": "t"}]
#: What a sentence calls a layer that decides, and one that has lost.
LEVELS = {
    "task": ("the task's own policy", "The task's `"),
    "group": ("the policy of its task group", "Its group's `"),
    "DAG": ("the DAG's policy", "The DAG's `"),
}


def seeded_settings(rng):
    """Rules and layers of one setting each, by the words that name them."""
    controls = rng.sample(sorted({name for each in SETTINGS for name in each}), 2)
    pool = [each for each in SETTINGS if each.keys() <= set(controls)]
    rules = {}
    for number in range(rng.randint(0, 4)):
        entry = rule(rng.choice(SCOPES), locked=rng.choice([False, True, "floor"]), **rng.choice(pool))
        if rng.random() < 0.3:
            entry |= {"exception": True, **rng.choice([{}, {"controls": {}, "lifts": rng.choice(LIFTS)}])}
        rules[f'"R{number}"',] = entry | {"description": f"R{number}"}
    if rng.random() < 0.2:
        strict = rng.choice([{"include_sql": False}, {"include_only": ["docs"]}, {"mask": ["cards"]}])
        rules['"V"',] = rule({"backend": "vendor"}, **strict) | {"description": "V"}
    layers = {
        names: Layer(Policy(**rng.choice(pool)), level, Place("dag.py", line))
        for line, (level, names) in enumerate(LEVELS.items(), 1)
        if rng.random() < 0.5
    }
    return rules, layers


def decided(rules, layers, without=""):
    """`without` is a text. What it names is left out."""

    def kept(by_names):
        return [each for names, each in by_names.items() if not any(name in without for name in names)]

    book = Rulebook(Sources(text=json.dumps(kept(rules))))
    assert not book.broken and len(book.rules) == len(kept(rules))
    return tightened(
        book.decide(Target("d", "t", "op", tags=("pii",)), tuple(kept(layers))), Backend(("vendor",))
    )


def test_without_all_that_it_names_the_fate_of_a_kind_changes():
    rng, seen = random.Random(24), Counter()
    for _ in range(2500):
        rules, layers = seeded_settings(rng)
        decisions = decided(rules, layers)
        for kind in ("sql", "docs"):
            fate, text = decisions.sends[kind], why.sentences_for(decisions, kind)
            first = text.partition(". ")[0]
            assert (" withheld" in first) == (fate == "withheld")
            assert ("are masked by" in text) == (fate == "masked")
            if fate == "sent":  # those that asked for the opposite have to stay
                winners = re.findall(r"(?:allowed|lifted|overruled) by .*?(?:\. |$)", text)
                if not winners:
                    assert "no rule or policy withholds" in first
                    continue
                text = " ".join(winners)
            seen[fate] += 1
            assert decided(rules, layers, without=text).sends[kind] != fate, f"{text} {rules} {layers}"
    assert min(seen[fate] for fate in ("sent", "masked", "withheld")) > 100

"""`exception: true`."""

import pytest

from ol_authoring import explain
from ol_authoring._core.target import Target
from ol_authoring._decisions.rulebook import Rulebook, Sources
from tests.decisions.test_merge import decide, rule
from tests.support.compat import DAG

pytestmark = pytest.mark.once

DAG_D, TASK_T = {"dag_id": "d"}, {"dag_id": "d", "task_id": "t"}


def exception(scope, **controls):
    return {**rule(scope, **controls), "exception": True, "description": "Ticket 4120"}


@pytest.mark.parametrize("locked", [False, True, "floor"])
@pytest.mark.parametrize(
    ("control", "company", "granted", "value"),
    [
        ("mask", ["secrets", "emails"], [], ()),
        ("mask", ["secrets", "emails"], ["secrets"], ("secrets",)),
        ("exclude_fields", ["sql"], ["docs"], ("docs",)),
        ("exclude_datasets", ["a/.*"], [], ()),
        ("rename_datasets", {"a/.*": "a/b"}, {}, {}),
        ("include_sql", False, True, True),
    ],
)
def test_it_replaces_less_specific_and_earlier_rules(control, company, granted, value, locked):
    for scope in ({}, DAG_D):
        decisions = decide(
            [rule(scope, locked, **{control: company}), exception(DAG_D, **{control: granted})]
        )
        assert (decisions[control].value, decisions[control].locked) == (value, bool(locked))
        assert decisions.contradictions == ()


def test_it_leaves_other_controls_and_stronger_rules_alone():
    rules = [
        rule({}, mask=["secrets"], exclude_fields=["conf"]),
        rule(TASK_T, mask=["cards"]),
        exception(DAG_D, mask=[]),
        rule(DAG_D, mask=["emails"]),
    ]
    assert (decide(rules).names("mask"), decide(rules).names("exclude_fields")) == (
        ("cards", "emails"),
        ("conf",),
    )


def test_authors_lists_still_add_up_and_locks_still_bind_them():
    def mask(locked):
        return decide([rule({}, locked, mask=["secrets"]), exception(DAG_D, mask=[])], {"mask": ["cards"]})

    assert [mask(locked).names("mask") for locked in (False, "floor", True)] == [("cards",), ("cards",), ()]
    floor, granted = rule({}, "floor", include_only=[]), exception(DAG_D, include_only=["sql"])
    decisions = decide([floor, granted], {"include_only": ["everything"]})
    assert decisions.names("include_only") == ("lineage", "sql") and decisions.blocked


@pytest.mark.parametrize("description", [{}, {"description": " "}])
def test_it_needs_a_description(description):
    rules = [rule({}, mask=["secrets"]), {**rule(DAG_D, mask=[]), "exception": True, **description}]
    (finding,) = Rulebook(Sources(entries=rules)).findings
    assert "an exception needs a 'description'" in finding.message
    assert decide(rules).names("mask") == ("secrets",)


def test_it_lifts_nothing_where_it_is_unknown_whether_it_matches():
    rules = [rule({}, mask=["secrets"]), {**exception({"operator": "base"}, mask=[]), "subclasses": True}]
    book = Rulebook(Sources(entries=rules))
    assert book.decide(Target("d", "t", "op", bases=("base",))).names("mask") == ()
    unsure = book.decide(Target("d", "t", "op", bases=None))
    assert (unsure.names("mask"), unsure.sends["sql"]) == (("secrets",), "sent")


def test_explain_names_it_and_what_it_lifts():
    text = repr(explain(DAG("d", schedule=None), rules=[rule({}, mask=["cards"]), exception(DAG_D, mask=[])]))
    assert '"exception": true' in text
    assert "lifted by an exception [cards]" in " ".join(text.split())

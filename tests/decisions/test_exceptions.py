"""`exception: true`."""

import pytest

from ol_authoring import explain
from ol_authoring._decisions.backends import Backend, tightened
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._rules.scopes import Target
from tests.cli.project import lifting
from tests.decisions.test_merge import decide, rule
from tests.support.compat import DAG

pytestmark = pytest.mark.once

DAG_D, TASK_T = {"dag_id": "d"}, {"dag_id": "d", "task_id": "t"}


def exception(scope, **controls):
    return {**rule(scope, **controls), "exception": True, "description": "Ticket 4120"}


COMPANY = {
    "mask": ["emails", "secrets"],
    "mask_patterns": ["E-1", "E-2"],
    "exclude_fields": ["docs", "sql"],
    "exclude_facets": ["ownership", "sourceCode"],
    "exclude_datasets": ["a/.*", "b/.*"],
    "rename_datasets": {"a/.*": "a/all", "b/.*": "b/all"},
}


@pytest.mark.parametrize("locked", [False, True, "floor"])
@pytest.mark.parametrize("control", COMPANY)
def test_it_lifts_the_items_that_it_names_from_less_specific_and_earlier_rules(control, locked):
    lifted, kept = COMPANY[control]
    for scope in ({}, DAG_D):
        decisions = decide([rule(scope, locked, **COMPANY), lifting(DAG_D, **{control: [lifted]})])
        assert (list(decisions[control].value), decisions[control].locked) == ([kept], bool(locked))
        assert all(
            list(decisions[other].value) == list(COMPANY[other]) for other in COMPANY.keys() - {control}
        )


@pytest.mark.parametrize("locked", [False, True, "floor"])
@pytest.mark.parametrize(
    ("control", "company", "granted"),
    [("include_sql", False, True), ("include_only", [], ("everything",)), ("max_event_bytes", 2000, 3000)],
)
def test_for_a_single_value_it_gives_the_value(control, company, granted, locked):
    for scope in ({}, DAG_D):
        decisions = decide(
            [rule(scope, locked, **{control: company}), exception(DAG_D, **{control: granted})]
        )
        assert (decisions[control].value, decisions[control].locked) == (granted, bool(locked))
        assert decisions.contradictions == ()


def test_an_item_that_joins_a_floor_later_reaches_the_excepted_dag():
    for masks, left in [(["emails"], ()), (["emails", "cards"], ("cards",))]:
        assert decide([rule({}, "floor", mask=masks), lifting(DAG_D, mask=["emails"])]).names("mask") == left


def test_its_own_lists_add_up_like_any_rules():
    rules = [rule({}, "floor", mask=["emails", "secrets"]), exception(DAG_D, mask=["cards"])]
    assert decide(rules).names("mask") == ("cards", "emails", "secrets")
    rules[1]["lifts"] = {"mask": ["emails", "cards"]}
    assert decide(rules).names("mask") == ("cards", "secrets")


def test_it_lifts_nothing_of_an_author_a_backend_or_a_stronger_rule():
    granted = lifting(DAG_D, mask=["emails"]) | {"locked": True}
    for other in (rule(TASK_T, mask=["emails"]), rule(DAG_D, mask=["emails"])):
        assert decide([granted, other]).names("mask") == ("emails",)
    assert decide([rule({}, mask=["emails"]), granted], {"mask": ["emails"]}).names("mask") == ("emails",)
    common = decide([rule({"backend": "vendor"}, mask=["emails"]), granted])
    assert tightened(common, Backend(("vendor",))).names("mask") == ("emails",)


def test_it_sets_aside_no_floor_that_outranks_it():
    rules = [exception(DAG_D, include_sql=True), rule(TASK_T, "floor", include_sql=False)]
    assert not decide(rules)["include_sql"]


def test_the_floor_then_holds_the_granted_value_against_authors_and_rules():
    rules = [rule({}, "floor", include_only=[]), exception(DAG_D, include_only=["sql"])]
    decisions = decide(rules, {"include_only": ["everything"]})
    assert decisions.names("include_only") == ("lineage", "sql") and decisions.blocked
    decisions = decide([*rules, rule(TASK_T, include_only=["everything"])])
    assert decisions.names("include_only") == ("lineage", "sql")


@pytest.mark.parametrize("description", ["", " "])
def test_it_needs_a_description(description):
    rules = [rule({}, mask=["secrets"]), lifting(DAG_D, mask=["secrets"]) | {"description": description}]
    (finding,) = Rulebook(Sources(entries=rules)).findings
    assert "an exception needs a 'description'" in finding.message
    assert not decide(rules).flag("emit")


def test_it_lifts_nothing_where_it_is_unknown_whether_it_matches():
    granted = lifting({"operator": "base"}, mask=["secrets"]) | {"subclasses": True}
    book = Rulebook(Sources(entries=[rule({}, mask=["secrets"]), granted]))
    assert book.decide(Target("d", "t", "op", bases=("base",))).names("mask") == ()
    unsure = book.decide(Target("d", "t", "op", bases=None))
    assert (unsure.names("mask"), unsure.sends["sql"]) == (("secrets",), "sent")


def test_explain_names_it_and_what_it_lifts():
    rules = [rule({}, "floor", mask=["cards", "emails"]), lifting(DAG_D, mask=["cards"])]
    text = " ".join(repr(explain(DAG("d", schedule=None), rules=rules)).split())
    assert "mask = [emails] (admin, exception)" in text and '"lifts": {"mask": ["cards"]}' in text
    assert "[cards] from rule 1 of rules is lifted by an exception" in text

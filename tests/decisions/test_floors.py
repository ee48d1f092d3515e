"""`locked: floor`, and rules with `subclasses` where a task's bases are not known."""

from itertools import chain, combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ol_authoring._core.controls import CONTROLS
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._rules.scopes import Target
from tests.decisions.test_merge import LIMITS, SCOPES, controls, decide, layers_of, rule, valid

pytestmark = pytest.mark.once
seeded = settings(derandomize=True, database=None, max_examples=150, deadline=None)
FLOOR = "floor"


def lets_out(control, value):
    """As a set, so that "no looser" is "a subset". Lists hold only the items of `controls`."""
    items = {"x", "y", "z", "people", "docs", "tags", "secrets", "emails", "cards"}
    if control == "max_event_bytes":
        return {size for size in (*LIMITS, 10**9) if value is None or size <= value}
    if control == "include_only":
        return items if value == ("everything",) else set(value) - {"lineage"}
    if isinstance(value, (tuple, dict)):
        return items - set(value)
    return {"all"} if value != (control == "hide_silenced_tasks") else set()


@pytest.mark.parametrize(
    ("control", "floor", "asked", "value", "source", "is_blocked"),
    [
        ("include_sql", True, False, False, "author", False),
        ("include_sql", False, True, False, "admin", True),
        ("include_sql", False, False, False, "admin", False),
        ("hide_silenced_tasks", False, True, True, "author", False),
        ("hide_silenced_tasks", True, False, True, "admin", True),
        ("exclude_facets", ["a"], ["b"], ("a", "b"), "author", False),
        ("exclude_facets", [], ["b"], ("b",), "author", False),
        ("include_only", ["people"], [], ("lineage",), "author", False),
        ("include_only", ["people"], ["everything"], ("lineage", "people"), "admin", True),
        ("include_only", ["people", "docs"], ["people", "sql"], ("lineage", "people"), "author", True),
        ("include_only", ["job.facets"], ["job.facets.sql"], ("job.facets.sql", "lineage"), "author", False),
        ("mask", ["secrets"], ["cards"], ("cards", "secrets"), "author", False),
        ("max_event_bytes", 2000, 1000, 1000, "author", False),
        ("max_event_bytes", 2000, 3000, 2000, "admin", True),
    ],
)
def test_under_a_floor_the_stricter_wins(control, floor, asked, value, source, is_blocked):
    decisions = decide([rule({}, FLOOR, **{control: floor})], {control: asked})
    decision = decisions[control]
    assert (decision.value, decision.source, bool(decision.blocked)) == (value, source, is_blocked)
    assert decision.locked is decision.floor is True
    assert all("is looser than the floor" in str(blocked) for blocked in decisions.blocked)


def test_under_a_floor_the_admins_renames_come_first():
    floor = rule({}, FLOOR, rename_datasets={"b.*": "admin/b"})
    decisions = decide([floor], {"rename_datasets": {".*": "author/all", "b.*": "author/b"}})
    assert list(decisions.renames.values()) == ["admin/b", "author/all"]
    assert len(decisions.blocked) == 1
    assert decide([floor], {"rename_datasets": {".*": "author/all"}}).blocked == ()


@pytest.mark.parametrize("scopes", [SCOPES[:2], SCOPES[1::-1]])
def test_a_whole_lock_beats_a_floor_in_any_tier(scopes):
    rules = [rule(scope, lock, include_sql=True) for scope, lock in zip(scopes, (True, FLOOR), strict=True)]
    decision = decide(rules, {"include_sql": False})["include_sql"]
    assert (decision.value, decision.locked, decision.floor) == (True, True, False)


@pytest.mark.parametrize("locked", [False, True, FLOOR])
@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize(
    ("control", "floor", "asked", "value"),
    [
        ("emit", False, True, False),
        ("include_sql", False, True, False),
        ("include_only", ["lineage"], ["lineage", "conf"], ("lineage",)),
        ("include_only", ["docs", "tags"], ["docs", "conf"], ("docs", "lineage")),
        ("mask", ["cards"], [], ("cards",)),
        ("max_event_bytes", 2000, 3000, 2000),
        ("max_event_bytes", 2000, 1000, 1000),
        ("rename_datasets", {"a/.*": "a/all"}, {"a/.*": r"\g<0>"}, {"a/.*": "a/all"}),
    ],
)
def test_a_floor_holds_against_any_other_rule(control, floor, asked, value, scope, locked):
    decisions = decide([rule({}, FLOOR, **{control: floor}), rule(scope, locked, **{control: asked})])
    assert decisions[control].value == value
    assert decisions.contradictions == ()


def test_a_floors_renames_come_before_those_of_a_more_specific_rule():
    floor = rule({}, FLOOR, rename_datasets={"a/.*": "a/all"})
    assert list(decide([floor, rule(SCOPES[2], rename_datasets={".*": "x/y"})]).renames) == ["a/.*", ".*"]


@pytest.mark.parametrize(
    ("control", "locked", "asked", "value"),
    [
        ("mask", ["secrets"], ["emails"], ("emails", "secrets")),
        ("exclude_datasets", ["a"], ["b"], ("a", "b")),
        ("include_only", ["docs"], [], ("lineage",)),
        ("max_event_bytes", 2000, 1000, 1000),
        ("include_sql", False, True, False),
    ],
)
def test_on_a_control_of_ours_a_lock_that_withholds_something_is_a_floor(control, locked, asked, value):
    for more in ([], [rule(SCOPES[2], **{control: asked})]):
        decision = decide([rule({}, True, **{control: locked}), *more], {control: asked})[control]
        assert (decision.value, decision.floor) == (value, True)


@pytest.mark.parametrize(
    ("control", "locked", "asked"),
    [("mask", (), ["emails"]), ("include_only", ("everything",), []), ("include_sql", True, False)],
)
def test_a_lock_that_withholds_nothing_forces_sending(control, locked, asked):
    decision = decide([rule({}, True, **{control: locked})], {control: asked})[control]
    assert (decision.value, decision.floor, len(decision.blocked)) == (locked, False, 1)


def is_no_looser(control, value, floor):
    if control == "rename_datasets":  # the floor's are tried first
        return list(value.items())[: len(floor)] == list(floor.items())
    return lets_out(control, value) <= lets_out(control, floor)


any_rule = st.tuples(st.sampled_from(SCOPES), controls, st.sampled_from([False, True, FLOOR]))


@seeded
@given(
    st.lists(any_rule, min_size=1, max_size=4), any_rule, st.integers(0, 4), st.lists(controls, max_size=2)
)
def test_adding_a_rule_that_is_no_exception_never_makes_a_decision_looser_than_its_floors(
    written, added, place, policies
):
    rules = valid(
        [rule(scope, lock, **own) for scope, own, lock in [*written[:place], added, *written[place:]]]
    )
    decisions, each_alone = decide(rules, *policies), [decide([each]) for each in rules]
    for name in CONTROLS:
        floors = [alone[name].value for alone in each_alone if alone[name].floor and alone[name].value != {}]
        holding = [is_no_looser(name, decisions[name].value, floor) for floor in floors]
        # Of two floors' renames, only one's can come first.
        assert any(holding) if name == "rename_datasets" and holding else all(holding)


@seeded
@given(
    st.lists(st.tuples(st.sampled_from(SCOPES), controls, st.sampled_from([False, FLOOR])), max_size=4),
    st.lists(controls, max_size=3),
    st.booleans(),
)
def test_under_a_floor_no_author_is_looser_and_every_stricter_one_applies(written, policies, opted_in):
    rules = valid([{"scope": scope, "controls": own, "locked": lock} for scope, own, lock in written])
    legacy = {"selective_enable": str(opted_in)}
    admins, both = decide(rules, legacy=legacy), decide(rules, *policies, opted_in=opted_in, legacy=legacy)
    authors = decide((), *policies)
    for name in (name for name in CONTROLS if admins[name].floor):
        expected = lets_out(name, admins[name].value)
        if authors[name].source == "author":
            expected &= lets_out(name, authors[name].value)
        assert lets_out(name, both[name].value) == expected


@seeded
@given(
    st.lists(
        st.tuples(
            st.sampled_from(
                [*SCOPES, *({"operator": base} for base in "abc"), {"operator": "a", "tag": "x"}]
            ),
            controls,
            st.sampled_from([False, True, FLOOR]),
        ),
        max_size=5,
    ),
    st.lists(controls, max_size=2),
)
def test_without_its_bases_a_task_lets_out_no_more_than_with_any(written, policies):
    rules = [
        {"scope": scope, "controls": own, "locked": lock, "subclasses": "operator" in scope}
        for scope, own, lock in written
    ]
    book, layers = Rulebook(Sources(entries=valid(rules))), layers_of(policies)
    unknown = book.decide(Target("d", "t", "op", None, ("x",)), layers)
    for bases in chain.from_iterable(combinations("abc", count) for count in range(4)):
        known = book.decide(Target("d", "t", "op", bases, ("x",)), layers)
        assert all(
            lets_out(name, unknown[name].value) <= lets_out(name, known[name].value) for name in CONTROLS
        )


def test_without_its_bases_a_task_gets_only_the_stricter_part_of_rules_that_may_match():
    rules = [
        {**rule({"operator": "base"}, include_sql=False, include_full_task_info=True), "subclasses": True},
        {**rule({"operator": "base", "tag": "other"}, emit=False), "subclasses": True},
        rule({"operator": "base"}, hook_lineage=False),
    ]
    decisions = Rulebook(Sources(entries=rules)).decide(Target("d", "t", "op", None))
    assert (list(decisions.changed), decisions.lacks_bases) == (["include_sql"], True)


def test_one_rule_that_may_match_can_lock_what_another_withholds():
    rules = [rule({"operator": "a"}, True, include_sql=True), rule({"operator": "b"}, include_sql=False)]
    book = Rulebook(Sources(entries=[{**each, "subclasses": True} for each in rules]))
    assert not book.decide(Target("d", "t", "op", None), layers_of([{"include_sql": True}]))["include_sql"]

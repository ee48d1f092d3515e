import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ol_authoring import Policy
from ol_authoring._core.controls import CONTROLS, NAMES, TYPES
from ol_authoring._core.errors import Place
from ol_authoring._core.policy import Layer
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._rules.scopes import Target

pytestmark = pytest.mark.once

SCOPES = [{}, {"operator": "op"}, {"dag_id": "d"}, {"dag_id": "d", "task_id": "t"}]
LIMITS = (1000, 2000, 3000)


def rule(scope, locked=False, **controls):
    return {"scope": scope, "controls": controls, "locked": locked}


def valid(entries):
    return [each.as_written() for each in Rulebook(Sources(entries=entries)).rules]


def layers_of(policies):
    return tuple(
        Layer(Policy(**policy), "task", Place("dag.py", line)) for line, policy in enumerate(policies, 1)
    )


def decide(rules=(), *policies, opted_in=False, **sources):
    layers = layers_of(policies)
    return Rulebook(Sources(entries=rules, **sources)).decide(Target("d", "t", "op"), layers, opted_in)


@pytest.mark.parametrize("strongest", range(1, 4))
def test_a_higher_tier_wins_wherever_it_stands(strongest):
    rules = [rule(SCOPES[strongest], emit=False), *(rule(scope, emit=True) for scope in SCOPES[:strongest])]
    decision = decide(rules)["emit"]
    assert (decision.value, decision.source, decision.where[:7]) == (False, "admin", "rule 1:")
    assert len(decision.overruled) == strongest


def test_a_specific_control_beats_emit_only_inside_one_rule():
    assert decide([rule({}, emit=False, emit_task_events=True)]).flag("emit")
    assert not decide([rule({}, emit_task_events=True), rule({}, emit=False)]).flag("emit")


def test_a_lock_freezes_a_control_against_stricter_authors_too():
    decisions = decide([rule({}, True, hook_lineage=True)], {"hook_lineage": False, "include_sql": False})
    assert (decisions.flag("hook_lineage"), decisions.flag("include_sql")) == (True, False)
    assert [(name, setting.where) for name, _, setting in decisions.blocked] == [("hook_lineage", "dag.py:1")]


def test_an_override_that_agrees_with_its_lock_is_not_blocked():
    assert decide([rule({}, True, emit=False)], {"emit": False}, {"emit": True}).blocked == ()


def test_a_locked_value_still_comes_from_the_tiers():
    decision = decide([rule({}, True, emit=False), rule(SCOPES[2], emit=True)], {"emit": False})["emit"]
    assert (decision.value, decision.locked, decision.where[:7]) == (True, True, "rule 2:")


def test_lists_add_up_over_rules_and_layers():
    rules = [rule({}, exclude_datasets=["a"]), rule(SCOPES[3], exclude_datasets=[])]
    decision = decide(rules, {"exclude_datasets": ["c"]}, {"exclude_datasets": ["b"]})["exclude_datasets"]
    assert decision.value == ("a", "b", "c")
    assert decision.where.startswith("dag.py:1; dag.py:2; rule 1: ")


def test_a_lock_on_an_empty_list_stops_authors_but_not_other_rules():
    rules = [rule({}, True, exclude_datasets=[]), rule(SCOPES[2], exclude_datasets=["b"])]
    decisions = decide(rules, {"exclude_datasets": ["b"]}, {"exclude_datasets": ["c"]})
    assert decisions.names("exclude_datasets") == ("b",)
    assert [setting.where for setting in decisions["exclude_datasets"].blocked] == ["dag.py:2"]


def test_enable_lineage_opts_in_unless_a_lock_holds():
    selective = {"legacy": {"selective_enable": "true"}}
    assert not decide(**selective).flag("emit")
    assert decide([rule({}, emit=False)], opted_in=True, **selective).flag("emit")
    locked = decide([rule({}, True, emit=False)], opted_in=True, **selective)
    assert not locked.flag("emit")
    assert [setting.where for *_, setting in locked.blocked] == ["enable_lineage()"]


def test_only_rules_of_one_tier_contradict_each_other():
    assert decide([rule({}, emit=False), rule(SCOPES[2], emit=True)]).contradictions == ()
    (found,) = decide([rule({}, emit=False), rule({}, emit_task_events=True)]).contradictions
    assert str(found).startswith("rule 1 of rules and rule 2 of rules both match")


def test_the_nearest_allow_list_wins_whole():
    rules = [rule({}, include_only=["docs"]), rule(SCOPES[2], include_only=["tags"])]
    assert decide()["include_only"].value == ("everything",)
    assert decide(rules)["include_only"].value == ("lineage", "tags")
    assert decide(rules, {"include_only": []}, {"include_only": ["sql"]})["include_only"].value == (
        "lineage",
    )
    assert decide(rules, {"include_only": ["everything"]})["include_only"].value == ("everything",)


def test_excluded_fields_add_up():
    decisions = decide(
        [rule({}, exclude_fields=["docs"])], {"exclude_fields": []}, {"exclude_fields": ["tags"]}
    )
    assert decisions["exclude_fields"].value == ("docs", "tags")


def test_masks_add_up_and_the_nearest_size_limit_wins():
    rules = [rule({}, mask=["secrets"], mask_patterns=["a"], max_event_bytes=1000)]
    nearest = {"mask": [], "mask_patterns": ["b"], "max_event_bytes": 3000}
    decisions = decide(rules, nearest, {"mask": ["cards"], "max_event_bytes": 2000})
    assert (decisions.names("mask"), decisions.names("mask_patterns")) == (("cards", "secrets"), ("a", "b"))
    assert (decide().max_bytes, decide(rules).max_bytes, decisions.max_bytes) == (None, 1000, 3000)


def test_renames_add_up_with_the_nearest_first():
    rules = [
        rule(SCOPES[2], rename_datasets={"c": "dag/c"}),
        rule({}, rename_datasets={"d": "all/d", "b": "all/b"}),
    ]
    nearest, farther = {"z": "near/z", "b": "near/b"}, {"a": "far/a", "b": "far/b"}
    renames = decide(rules, {"rename_datasets": nearest}, {"rename_datasets": farther}).renames
    assert list(renames.values()) == ["near/z", "near/b", "far/a", "dag/c", "all/d"]


values = {name: st.lists(st.sampled_from("xyz")) if TYPES[name].adds_up else st.booleans() for name in NAMES}
values["include_only"] = values["exclude_fields"] = st.lists(st.sampled_from(["people", "docs", "tags"]))
values["mask"] = st.lists(st.sampled_from(["secrets", "emails", "cards"]))
values["rename_datasets"] = st.dictionaries(st.sampled_from("xyz"), st.sampled_from(["a/b", "a/c"]))
values["max_event_bytes"] = st.sampled_from(LIMITS)
controls = st.fixed_dictionaries({}, optional=values)
rules = st.fixed_dictionaries(
    {"scope": st.sampled_from(SCOPES), "controls": controls, "locked": st.booleans()}
)


@settings(derandomize=True, database=None, max_examples=300, deadline=None)
@given(
    st.lists(rules, max_size=4), st.lists(controls, max_size=3), st.booleans(), st.sampled_from(["true", ""])
)
def test_no_author_input_changes_a_control_that_is_locked_and_no_floor(
    entries, policies, opted_in, selective
):
    book = Rulebook(Sources(entries=valid(entries), legacy={"selective_enable": selective}))
    layers = tuple(Layer(Policy(**policy), "task", Place("dag.py", 1)) for policy in policies)
    named = {name for each in book.rules if each.locked for name in each.controls}
    locked = {"emit" if name == "emit_task_events" else name for name in named} & set(CONTROLS)
    alone, authored = (
        book.decide(Target("d", "t", "op")),
        book.decide(Target("d", "t", "op"), layers, opted_in),
    )
    assert {name for name, decision in authored.by_control.items() if decision.locked} == locked
    assert all(authored[name].value == alone[name].value for name in locked if not alone[name].floor)

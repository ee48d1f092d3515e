"""What the tab says about a serialized DAG."""

import json
import re
from html import unescape

import pytest

from ol_authoring import emission_policy
from ol_authoring._core import record
from ol_authoring._core.controls import CONTROLS
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._ui import page, report
from tests.support.compat import AIRFLOW, DAG, bash, round_trip

pytestmark = pytest.mark.skipif(AIRFLOW < (3, 1), reason="Airflow shows a plugin's tabs from 3.1 on")

LOCK = {"scope": {}, "controls": {"include_source_code": False}, "locked": True}
SECRET_AND_INVALID = {"scope": {"dag_id": "merger_("}, "match_mode": "regex", "controls": {"emit": False}}


def stored(**policies):
    with DAG("payroll") as live:
        for task_id, policy in (policies or {"load": None}).items():
            bash(task_id, lineage_policy=policy)
    return round_trip(live)


def render(dag, *rules, with_causes=True, **sources):
    book = Rulebook(Sources(**{"text": json.dumps(rules), **sources}))
    return page.render(report.of_dag(book, dag, with_causes=with_causes))


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html.rpartition("<body>")[2])).split())


def row(html, name):
    (found,) = [body for body in re.findall(r"<tbody.*?</tbody>", html, re.S) if f"<li>{name}</li>" in body]
    return found


def cells(html, name):
    return dict(zip(CONTROLS, map(words, re.findall(r"<td.*?</td>", row(html, name), re.S)), strict=False))


@pytest.mark.every_version
def test_each_value_is_marked_in_words_with_its_origin():
    rule = {"scope": {"dag_id": "payroll"}, "controls": {"hook_lineage": False}}
    shown = cells(render(stored(load={"include_sql": False}), LOCK, rule), "load")
    assert shown["emit"] == "true default"
    assert shown["include_sql"] == "false author task"
    assert shown["hook_lineage"] == "false admin rule 2"
    assert shown["include_source_code"] == "false locked rule 1"


def test_the_dags_row_leaves_out_controls_that_only_tasks_have():
    rule = {"scope": {}, "controls": {"emit_dag_events": False, "hook_lineage": False}}
    html = render(stored(), rule)
    assert cells(html, "payroll")["emit"] == "false admin rule 1"
    assert cells(html, "payroll")["hook_lineage"] == "\N{EN DASH}"
    assert cells(html, "load")["emit"] == "true default"


def test_the_reason_names_the_winner_and_what_it_overrules():
    rule = {"scope": {}, "controls": {"emit": False}}
    text = words(row(render(stored(load={"emit": True}), rule), "load"))
    assert f"emit = true the task's own policy Overrules false from rule 1: {json.dumps(rule)}" in text


def test_a_lock_is_named_when_another_rule_gives_the_value():
    rule = {"scope": {"dag_id": "payroll"}, "controls": {"include_source_code": True}}
    html = render(stored(), LOCK, rule)
    assert cells(html, "load")["include_source_code"] == "true locked rule 2"
    assert f"Locked by rule 1: {json.dumps(LOCK)}" in words(html)


def test_a_list_is_counted_in_its_cell_and_spelt_out_in_the_reason():
    rule = {"scope": {}, "controls": {"exclude_facets": ["sql"]}}
    html = render(stored(load={"exclude_facets": ["schema"]}), rule)
    assert cells(html, "load")["exclude_facets"] == "2 listed author task"
    assert "exclude_facets = [schema, sql]" in words(row(html, "load"))


def test_a_legacy_option_counts_as_the_admins():
    html = render(stored(), legacy={"disable_source_code": "True"})
    assert cells(html, "load")["include_source_code"] == "false admin config"
    assert "[openlineage] disable_source_code" in words(html)


def test_a_blocked_override_comes_first_and_names_both_sides():
    html = render(stored(a=None, z={"include_source_code": True}), LOCK)
    assert cells(html, "z")["include_source_code"] == "false locked rule 1 blocked"
    assert "include_source_code=True (task) has no effect: rule 1 locks it to false" in words(row(html, "z"))
    assert re.findall(r"<li>(.*?)</li>", html) == ["payroll", "z", "a"]


def test_rules_that_contradict_each_other_are_named():
    rules = [{"scope": {}, "controls": {"hook_lineage": value}} for value in (True, False)]
    assert "rule 1 and rule 2 both match" in words(row(render(stored(), *rules), "load"))


def test_an_unreadable_policy_is_shown_with_its_cause_and_silences_every_row():
    html = render(stored(), text='[{"scope": ')
    assert "The policy is unreadable, so no event is sent. [openlineage] emission_policy: line 1" in words(
        html
    )
    assert cells(html, "load")["emit"] == cells(html, "payroll")["emit"] == "false locked config"


@pytest.mark.parametrize("strict", ["False", "True"])
def test_a_fault_in_the_rules_is_quoted_only_to_who_may_know_its_cause(strict):
    full, bare = (
        render(stored(), SECRET_AND_INVALID, strict=strict, with_causes=may) for may in (True, False)
    )
    assert "merger_" in full
    assert "merger_" not in bare
    assert "emission_policy, rule 1 is invalid" in words(bare)


def test_many_invalid_rules_do_not_bury_the_table():
    text = words(render(stored(), *[SECRET_AND_INVALID] * 40))
    assert text.count("A rule is skipped") == 5
    assert "40 rules are skipped in all" in text


def test_the_rules_of_other_dags_stay_out():
    other = {"scope": {"dag_id": "merger"}, "controls": {"exclude_facets": ["schemas"]}}
    html = render(stored(), other)
    assert "merger" not in html
    assert "schemas" not in html


def test_the_kill_switch_is_shown(configure):
    html = page.render(report.of_dag(configure(openlineage__disabled=True), stored(), with_causes=False))
    assert "No event is sent. OpenLineage is switched off by [openlineage] disabled" in words(html)
    assert cells(html, "load")["emit"] == "false locked config"


@pytest.mark.parametrize(("text", "cause"), [("{", "is damaged"), ('{"v": 99}', "has format 99")])
def test_a_record_that_cannot_be_read_is_shown_in_place_of_the_table(text, cause):
    dag = stored(load={"emit": False})
    dag.default_args[record.KEY] = text
    html = render(dag)
    assert f"This DAG's events are withheld: the DAG's policy record {cause}" in words(html)
    assert "<table>" not in html


def test_a_regex_without_an_answer_withholds_only_the_task_that_it_is_slow_on():
    scope = {"dag_id": "payroll", "task_id": r"(a|aa)+\d"}
    html = render(stored(**{"a" * 80: None, "load": None}), {**LOCK, "scope": scope, "match_mode": "regex"})
    assert "Events are withheld: the regex" in words(row(html, "a" * 80))
    assert cells(html, "load")["emit"] == "true default"


def test_ids_and_rule_text_stay_text():
    markup = "<img src=x>&amp;"
    dag = stored()
    dag.dag_id = markup
    dag.task_dict[markup + "task"] = dag.task_dict["load"]
    html = render(dag, {"scope": {}, "controls": {"exclude_datasets": [markup]}}, {markup: 1})
    assert "<img" not in html + page.render(report.of_missing(markup))
    assert f"exclude_datasets = [{markup}]" in words(html)
    assert f"{markup}task" in words(html)


def test_tasks_with_the_same_decisions_share_a_row_so_a_large_dag_stays_small():
    with DAG("payroll") as live, emission_policy(include_sql=False):
        for number in range(2000):
            bash(f"task_{number}", lineage_policy={"emit": bool(number % 2)})
    html = render(round_trip(live), LOCK)
    assert html.count("<li>") == 2001
    assert html.count("<tbody") == 3
    assert len(html) < 60_000


def test_a_floor_a_description_and_unknown_bases_are_shown():
    floor = {"description": "<b>HR</b>", "scope": {"owner": "airflow"}, "controls": {"include_sql": True}}
    by_class = {"scope": {"operator": "a.B"}, "subclasses": True, "controls": {"hook_lineage": False}}
    html = render(stored(load={"include_sql": False}), {**floor, "locked": "floor"}, by_class)
    assert cells(html, "load")["include_sql"] == "false locked task"
    assert cells(html, "load")["hook_lineage"] == "false admin rule 2"
    shown = words(row(html, "load"))
    assert "The lock is a floor" in shown and "does not list this operator's base classes" in shown
    assert "<b>HR</b>" in shown and "<b>HR" not in html

"""What the tab says about a serialized DAG."""

import json
import re
from html import unescape

import pytest

from ol_authoring import emission_policy, explain, lineage_policy
from ol_authoring._answers import words as ui_words
from ol_authoring._core import record
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._fields.kinds import KINDS
from ol_authoring._ui import views
from tests.support.compat import AIRFLOW, DAG, bash, dag, round_trip, task_group

pytestmark = pytest.mark.skipif(AIRFLOW < (3, 1), reason="Airflow shows a plugin's tabs from 3.1 on")

LOCK = {"scope": {}, "controls": {"include_source_code": False}, "locked": True}
SECRET_AND_INVALID = {"scope": {"dag_id": "merger_("}, "match_mode": "regex", "controls": {"emit": False}}
RULE_1, RULE_2 = (f"rule {number} of [openlineage] emission_policy" for number in (1, 2))


def stored(on_dag=None, /, **policies):
    with DAG("payroll", default_args={"lineage_policy": on_dag}) as live:
        for task_id, policy in (policies or {"load": None}).items():
            bash(task_id, lineage_policy=policy)
    return round_trip(live)


def html_of(book, dag, backend=None, *, with_causes=False):
    return views.render("tab.html", page=views.tab_of(book, dag, backend, with_causes=with_causes))


def render(dag, *rules, with_causes=True, **sources):
    book = Rulebook(Sources(**{"text": json.dumps(rules), **sources}))
    return html_of(book, dag, with_causes=with_causes)


def words(html):
    inline = re.sub(r"</?code>", "", html.rpartition("<body>")[2])
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", inline)).split())


def row(html, name):
    (found,) = [it for it in re.findall(r"<article.*?</article>", html, re.S) if f">{name}</li>" in it]
    return found


def marks(html, name):
    return sorted(set(re.search(r'data-marks="(.*?)"', row(html, name))[1].split()))


def summary(html):
    return [words(line) for line in re.findall(r"<span><b>.*?</span>", html)]


def test_every_kind_has_words():
    assert tuple(ui_words.KINDS) == KINDS


@pytest.mark.every_version
def test_the_summary_counts_who_may_send_each_kind_and_has_what_leaves_first():
    policies = {"a": {"include_only": ["sql"]}, "b": {"include_only": ["sql", "docs"]}, "c": {"emit": False}}
    lines = summary(render(stored({"include_only": ["tags"]}, **policies)))
    assert lines[:5] == [
        "Lineage: may be sent by 2 of 3 tasks and the DAG itself",
        "SQL: may be sent by 2 of 3 tasks",
        "Descriptions: may be sent by 1 of 3 tasks",
        "Tags: may be sent by the DAG itself",
        "Source code: never sent",
    ]
    assert "Run conf: never sent" in lines[5:] and len(lines) == len(KINDS)


def test_masked_content_counts_as_sent_and_only_the_masks_of_every_sender_are_named():
    html = render(stored({"mask": ["secrets"]}, a=None, b={"mask": ["sql_literals"]}))
    assert "SQL: may be sent by 2 of 2 tasks and the DAG itself, with passwords and keys masked" in summary(
        html
    )
    assert "Lineage: may be sent by 2 of 2 tasks and the DAG itself" in summary(html)
    assert "May send Lineage Source code SQL" in words(row(html, "a"))
    assert "Masks passwords and keys where" in words(row(html, "a"))
    assert "Masks passwords and keys, SQL literals where" in words(row(html, "b"))


def test_what_is_never_sent_comes_with_its_caveat():
    assert "can still leave if the DAG copies it" in words(render(stored({"include_run_conf": False})))


def test_a_dag_that_sends_nothing_says_so_first():
    html = render(stored({"emit": False}))
    assert words(html).startswith("This DAG sends nothing to the lineage catalog")
    assert [line.endswith(": never sent") for line in summary(html)] == [True] * len(KINDS)


def test_a_silent_task_sends_nothing_and_may_still_be_named():
    html = render(stored(a={"emit": False}, b={"emit": False, "hide_silenced_tasks": True}))
    assert words(row(html, "a")).startswith("a Sends nothing Other events of this DAG can still name it.")
    assert words(row(html, "b")).startswith("b Sends nothing No other event names it.")


def test_the_dags_row_leaves_out_controls_that_only_tasks_have():
    html = render(stored(), {"scope": {}, "controls": {"emit_dag_events": False, "hook_lineage": False}})
    assert f"Controls and rules emit = false (admin) from {RULE_1} {RULE_1}:" in words(row(html, "payroll"))
    assert "hook_lineage = false" in words(row(html, "load"))


def test_the_reason_names_the_winner_and_what_it_overrules():
    rule = {"scope": {}, "controls": {"emit": False}}
    text = words(row(render(stored(load={"emit": True}), rule), "load"))
    assert f"emit = true (author) from the task's own policy false from {RULE_1} is overruled" in text
    assert text.endswith(json.dumps(rule))


def test_a_lock_is_named_when_another_rule_gives_the_value():
    rule = {"scope": {"dag_id": "payroll"}, "controls": {"include_source_code": True}}
    text = words(row(render(stored(), LOCK, rule), "load"))
    assert f"include_source_code = true (admin, locked) from {RULE_2} locked by {RULE_1}" in text


def test_a_list_says_who_added_each_item():
    rule = {"scope": {}, "controls": {"exclude_facets": ["sql", "tags"]}}
    dag = stored({"exclude_facets": ["tags"]}, load={"exclude_facets": ["schema"]})
    assert (
        f"[schema] from the task's own policy [tags] from the DAG's policy [sql, tags] from {RULE_1}"
    ) in words(row(render(dag, rule), "load"))


def test_one_decorator_is_credited_once():
    @lineage_policy(exclude_facets=["sql"])
    @task_group
    def steps():
        bash("load")

    @lineage_policy(exclude_facets=["tags"])
    @dag
    def payroll():
        steps()

    text = words(row(render(round_trip(payroll())), "steps.load"))
    assert text.endswith("[sql] from the policy of its task group [tags] from the DAG's policy")


def test_the_first_rule_of_the_option_and_of_the_file_have_different_names():
    content = b'[{"scope": {}, "controls": {"include_source_code": true}}]'
    html = render(stored(), LOCK, files={"/etc/private/rules.json": content})
    assert f"from rules.json:1 locked by {RULE_1}" in words(row(html, "load"))
    assert f"Contradiction: {RULE_1} and the rule (rules.json:1) both match" in words(html)
    assert "private" not in html


@pytest.mark.parametrize(
    ("rules", "policy", "expected"),
    [
        ([], None, []),
        ([], {"include_sql": False}, ["author"]),
        ([{**LOCK, "locked": False}], None, ["admin"]),
        ([LOCK], None, ["admin", "locked"]),
        ([LOCK], {"include_source_code": True}, ["admin", "blocked", "locked"]),
        ([{"scope": {}, "controls": {"mask": ["cards"]}}], {"mask": ["emails"]}, ["admin", "author"]),
    ],
)
def test_the_filter_counts_every_rule_as_the_admins_locked_or_not(rules, policy, expected):
    assert marks(render(stored(load=policy), *rules), "load") == expected


def test_a_legacy_option_counts_as_the_admins():
    html = render(stored(), legacy={"disable_source_code": "True"})
    assert marks(html, "load") == ["admin"]
    assert "from [openlineage] disable_source_code" in words(html)


def test_a_blocked_override_of_the_dag_is_told_once_with_whom_it_concerns():
    policies = {name: {"exclude_facets": [f"facet_{name}"]} for name in "abcde"}
    text = words(render(stored({"include_source_code": True}, **policies), LOCK))
    assert text.count("Blocked override") == 1
    assert f"include_source_code=True (the DAG's policy) has no effect: {RULE_1} locks it to false" in text
    assert "Concerns the DAG itself, a, b and 3 more." in text


def test_unreadable_rules_are_shown_as_a_fault_and_not_as_a_protection():
    text = words(render(stored(), files={"/etc/rules.json": b'[\n{"scope": '}))
    assert text.startswith("The rules are unreadable, so no event is sent. /etc/rules.json: line 2, column")
    assert "never sent" not in text and "nothing" not in text


@pytest.mark.parametrize("strict", ["False", "True"])
def test_a_fault_in_the_rules_is_quoted_only_to_who_may_know_its_cause(strict):
    full, bare = (
        render(stored(), SECRET_AND_INVALID, strict=strict, with_causes=may) for may in (True, False)
    )
    assert "merger_" in full
    assert "merger_" not in bare
    assert "emission_policy, rule 1" in words(bare) and "ol-authoring check" in words(bare)


def test_many_invalid_rules_do_not_bury_the_tasks():
    text = words(render(stored(), *[SECRET_AND_INVALID] * 40))
    assert text.partition("More notices")[0].count("A rule is skipped") == 3
    assert "40 rules are skipped in all" in text


def test_the_rules_of_other_dags_stay_out():
    other = {"scope": {"dag_id": "merger"}, "controls": {"exclude_facets": ["schemas"]}}
    html = render(stored(), other)
    assert "merger" not in html
    assert "schemas" not in html


def test_the_kill_switch_is_shown(configure):
    html = html_of(configure(openlineage__disabled=True), stored())
    assert words(html).startswith("No event is sent. OpenLineage is switched off by [openlineage] disabled")
    assert "This DAG sends nothing" in html


def test_a_missing_transport_is_said_of_the_server_and_not_of_the_dag():
    text = words(render(stored()))
    assert "No OpenLineage transport is configured on this API server. Workers and schedulers" in text
    assert "SQL: may be sent by 1 of 1 task" in text


@pytest.mark.parametrize(("text", "cause"), [("{", "is damaged"), ('{"v": 99}', "has format 99")])
def test_a_record_that_cannot_be_read_is_shown_in_place_of_an_answer(text, cause):
    dag = stored(load={"emit": False})
    dag.default_args[record.KEY] = text
    html = render(dag)
    assert f"This DAG's policy cannot be shown: the DAG's policy record {cause}" in words(html)
    assert "<main" not in html


@pytest.mark.parametrize("with_causes", [True, False])
def test_a_slow_regex_silences_its_task_and_is_quoted_only_to_who_may_read_the_rules(with_causes):
    scope = {"dag_id": ".*", "task_id": r"merger|(a|aa)+\d"}
    rule = {**LOCK, "scope": scope, "match_mode": "regex"}
    html = render(stored(**{"a" * 80: None, "load": None}), rule, with_causes=with_causes)
    assert "Sends nothing A broken rule covers it" in words(row(html, "a" * 80))
    assert "May send" in words(row(html, "load"))
    assert ("merger" in html) == with_causes


def test_ids_and_rule_text_stay_text():
    markup = "`<img src=x>`&amp;"
    dag = stored()
    dag.dag_id = markup
    dag.task_dict[markup + "task"] = dag.task_dict["load"]
    rule = {"description": markup, "scope": {}, "controls": {"exclude_datasets": [markup]}}
    html = render(dag, rule, {markup: 1})
    assert "<img" not in html
    assert f"exclude_datasets = [{markup}]" in words(html)
    assert f"{markup}task" in words(html)


def test_tasks_with_the_same_decisions_share_a_row_so_a_large_dag_stays_small():
    with DAG("payroll") as live, emission_policy(include_sql=False):
        for number in range(2000):
            bash(f"task_{number}", lineage_policy={"emit": bool(number % 2)})
    html = render(round_trip(live), LOCK)
    assert html.count("<li>") == 2001
    assert html.count("<article") == 3
    assert len(html) < 70_000


def test_a_floor_and_a_description_are_shown():
    floor = {"description": "HR", "scope": {}, "controls": {"include_sql": True}, "locked": "floor"}
    text = words(row(render(stored(load={"include_sql": False}), floor), "load"))
    assert f"include_sql = false (author, floor) from the task's own policy locked by {RULE_1}" in text
    assert '"description": "HR"' in text


def test_what_a_rule_withholds_that_may_not_match_is_not_called_never_sent():
    by_class = {"scope": {"operator": "a.B"}, "subclasses": True, "controls": {"include_sql": False}}
    html = render(stored({"include_run_conf": False}), by_class)
    assert "SQL: may be sent by 1 of 1 task and the DAG itself" in summary(html)
    assert "does not list this operator's base classes" in words(html)


def test_a_broken_floor_is_told_on_the_dags_that_it_covers_and_quoted_only_to_admins():
    broken = {"scope": {"dag_id": "payroll"}, "controls": {"mask": ["merger"]}, "locked": "floor"}
    full, bare = (words(render(stored(), broken, with_causes=may)) for may in (True, False))
    assert bare.startswith("A broken rule withholds events of this DAG.")
    assert "This DAG sends nothing" in bare and "skipped" not in bare and "never sent" not in bare
    assert "merger" in full and "merger" not in bare
    assert "broken" not in words(render(stored(), {**broken, "scope": {"dag_id": "other"}}))


def test_an_exception_is_shown_with_its_end_and_what_it_lifts():
    granted = {"exception": True, "description": "Ticket 4120", "expires": "2999-01-31"}
    rules = [
        {"scope": {}, "controls": {"mask": ["emails"]}},
        {"scope": {}, "lifts": {"mask": ["emails"]}, **granted},
    ]
    text = words(row(render(stored(), *rules), "load"))
    assert f'lifted by the exception "Ticket 4120" ({RULE_2}, which ends after 2999-01-31)' in text
    assert f"[emails] from {RULE_1} is lifted by an exception" in text


def test_a_backend_can_be_chosen_where_a_rule_names_one():
    rules = [{"scope": {"backend": "a&b", "dag_id": "payroll"}, "controls": {"include_sql": False}}]
    book = Rulebook(Sources(text=json.dumps(rules)))
    common, own = (html_of(book, stored(), name) for name in (None, "a&b"))
    assert '<a href="?backend=a%26b">a&amp;b (gets less)</a>' in common
    assert "SQL: never sent" in summary(own) and "SQL: never sent" not in summary(common)
    assert "What this DAG may send to a&b" in words(own) and RULE_1 in words(row(own, "load"))
    assert "<nav" not in render(stored(), {**rules[0], "scope": {"backend": "vendor", "dag_id": "other"}})


def why(html, name, kind):
    return [words(text) for text in re.findall(f'<p data-kind="{kind}">(.*?)</p>', row(html, name))]


def test_why_has_the_sentences_that_python_gives_for_each_kind():
    rules = [{"scope": {}, "controls": {"emit": True}, "locked": True}, LOCK]
    with DAG("payroll") as live:
        load = bash("load", lineage_policy={"exclude_fields": ["docs", "tags"], "include_source_code": True})
    html = html_of(Rulebook(Sources(entries=rules)), round_trip(live))
    for kind in KINDS:
        assert why(html, "load", kind) == [explain(load, rules=rules).why(kind)]
    assert why(html, "load", "sql") == ["SQL may be sent, because no rule or policy withholds it."]
    assert why(html, "load", "")[1] == "Descriptions and tags are withheld by the task's own policy."
    assert "is added" not in html and "A task that may send a kind may have none of it" in html


def test_a_description_is_shown_as_written():
    text = 'No `source` for "HR"'
    html = render(stored(load={"include_source_code": True}), {**LOCK, "description": text})
    notice = re.search(r"Blocked override.*?</p>", html, re.S)[0]
    assert text in words(notice) and text in why(html, "load", "source")[0]


@pytest.mark.parametrize(
    ("others", "policy", "days"),
    [
        ([], None, ["2999-01-31"]),
        ([{"scope": {}, "controls": {"exclude_fields": ["sql"]}}], None, []),
        (
            [{"scope": {}, "controls": {"exclude_fields": ["sql"]}, "expires": "2999-02-28"}],
            None,
            ["2999-02-28"],
        ),
        ([], {"include_sql": False}, []),
    ],
)
def test_the_summary_says_after_which_day_more_may_be_sent(others, policy, days):
    ending = {"scope": {}, "controls": {"include_sql": False}, "expires": "2999-01-31"}
    text = words(render(stored(policy), ending, *others))
    assert re.findall(r"SQL: never sent More may be sent after (\S+)", text) == days
    assert text.count("More may be sent") == len(days)


def test_a_backend_that_nothing_names_gets_a_notice_with_the_known_names():
    book = Rulebook(Sources(entries=[{"scope": {"backend": "vendor"}, "controls": {"include_sql": False}}]))
    assert "The known names are: vendor." in words(html_of(book, stored(), "vendr"))


def test_the_summary_tells_of_the_few_that_send_less():
    text = words(
        render(stored(a=None, b={"emit": False}, c={"include_sql": False}, d={"include_sql": False}))
    )
    assert re.findall(r"\d+ tasks? (?:send|withhold)s? \w+", text) == [
        "1 task sends nothing",
        "2 tasks withhold SQL",
    ]

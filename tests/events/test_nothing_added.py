"""A policy never adds content: seeded policies, templates and confs, on real runs."""

import json
import random
import re

import pytest
from airflow.providers.standard.sensors.python import PythonSensor

from ol_authoring import redact
from tests.dags.markers import Check, Query
from tests.dags.signatures import nothing, stop
from tests.support.compat import AIRFLOW, DAG, BashOperator, PythonOperator
from tests.support.markers import VOLATILE
from tests.support.twins import assert_withheld, last, twins

#: Each word that starts with `unsent` stands in a template, and in no result.
PIECES = [
    "{{ dag_run.conf.who }}",
    "EMP{{ dag_run.conf['pin'] }}",
    "{{ var.value.get('unsent_key', '') }}",
    "{{ dag_run.conf.get('who', 'unsent_fallback') | upper }}",
    "{{ dag_run.conf.pin | default(990077) }}",
    "{{ dag_run.conf.who | replace('unsent_old', 'unsent_new') }}",
    "{{ 'plain' if dag_run.conf else 'unsent_choice' }}",
    "{# unsent_comment #}",
    "{% if not dag_run.conf %}unsent_branch{% else %}taken{% endif %}",
    "{% for each in [] %}unsent_loop{% endfor %}",
    "{% set key = 'unsent_variable' %}",
    "{%- macro never() %}unsent_macro{% endmacro -%}",
    "{% raw %}as_it_is{% endraw %}",
    "{{ ds }}",
    "daily report",
]
CONTROLS = {
    "include_run_conf": [False] * 4,
    "include_sql": [False],
    "include_source_code": [False],
    "include_error_details": [False],
    "include_only": [["lineage"], ["lineage", "source", "sql", "values", "errors"]],
    "exclude_fields": [["values"], ["docs", "links"], ["run.facets.airflow.dagRun"]],
    "exclude_datasets": [[".*staff"]],
    "rename_datasets": [{".*staff": "newspace://newhost/newname"}],
    "mask": [["secrets", "emails", "cards"], ["sql_literals"]],
    "mask_patterns": [["rep.rt"]],
    "max_event_bytes": [3000],
}
STAND_INS = "redacted withheld 1970 newspace newhost newname"
NO_CONF, FULL = {"include_run_conf": False}, {"include_full_task_info": True}


def policy(rng):
    return {name: rng.choice(values) for name, values in CONTROLS.items() if rng.random() < 0.2 * len(values)}


def fail(*args):
    raise ValueError(args)


def build(seed, has_policies):
    rng = random.Random(seed)

    def text():
        return " ".join(rng.sample(PIECES, 4))

    def sql():
        return f"SELECT '{text()}' FROM staff -- unsent_remark\n/* unsent_note */ WHERE name != '{text()}'"

    with DAG("added", schedule=None) as dag:
        create = Query(
            task_id="create", conn_id="warehouse", sql="CREATE TABLE IF NOT EXISTS staff (name text)"
        )
        for number in range(2):
            for cls, arguments in [
                (BashOperator, {"bash_command": f"echo {text()}", "env": {"A": text()}}),
                (PythonOperator, {"python_callable": fail, "op_args": [text(), {"a": [text()]}]}),
                (Query, {"conn_id": "warehouse", "sql": f"{sql()};\n{sql()}", "split_statements": True}),
                (Check, {"conn_id": "warehouse", "sql": sql()}),
            ]:
                own = policy(rng)
                own = {"include_full_task_info": number == 0, **(own if has_policies else {})}
                create >> cls(task_id=f"{cls.__name__}_{number}", lineage_policy=own, **arguments)
        commands = [f"echo {text()} choice{number}" for number in range(2)]
        own = FULL | NO_CONF if has_policies else FULL
        BashOperator.partial(task_id="mapped", lineage_policy=own).expand(bash_command=commands)
    return dag


def added(event, twin):
    """The words that are not in the twin, no stand-in, no new name, and no name in a template's braces."""
    text = VOLATILE.sub(" ", json.dumps(event, ensure_ascii=False))
    text = re.sub(r"\{\{.*?\}\}", lambda hole: " ".join(re.findall(r"unsent\w*|\d{3,}", hole[0])), text)
    known = f"{json.dumps(twin, ensure_ascii=False)} {STAND_INS}"
    return {word for word in re.findall(r"[^\W_]+", re.sub(r"\\+n", " ", text)) if word not in known}


def by_job(events):
    def index(event):
        return event["run"]["facets"].get("airflow", {}).get("taskInstance", {}).get("map_index")

    return {(event["job"]["name"], event["eventType"], index(event) or 0): event for event in events}


@pytest.fixture(scope="module")
def run(lineage_events, tmp_path_factory):
    connection = {"conn_type": "sqlite", "host": str(tmp_path_factory.mktemp("added") / "warehouse.db")}

    def events_of(dag, conf):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("AIRFLOW_CONN_WAREHOUSE", json.dumps(connection))
            return lineage_events(dag, conf=conf, expect_failure=True)

    return events_of


@pytest.mark.once
@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_every_word_of_a_redacted_event_is_in_its_twin(run, seed):
    rng = random.Random(seed)
    conf = {"who": rng.choice(["Zoe Park", "zoë@example.org", "daily"]), "pin": rng.randrange(10**4, 10**6)}
    twin, sent = (by_job(run(build(seed, has_policies), conf)) for has_policies in (False, True))
    assert sent.keys() == twin.keys()
    assert "{{ dag_run" in json.dumps(list(sent.values()))
    assert {key: words for key in sent if (words := added(sent[key], twin[key]))} == {}
    for _ in range(300):
        event, controls = rng.choice(list(twin.values())), policy(rng)
        assert added(redact(event, controls), event) == set(), controls


SIBLINGS = ["echo {{ dag_run.conf.who }}", "echo {{ dag_run.conf.who }} eu", "echo us"]


@pytest.fixture(scope="module")
def events(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sql")
    (folder / "pay.sql").write_text("-- Ask Ann for the key\nSELECT '{{ dag_run.conf.who }}' /* or Lee */;\n")
    command = "echo run {{ var.value.get('t', 'FALLBACK') and dag_run.conf.who }} {# OLD KEY #}"
    with DAG("written", schedule=None, template_searchpath=str(folder)) as dag:
        twins("command", BashOperator, NO_CONF, bash_command=command)
        twins("file", Query, NO_CONF, conn_id="warehouse", sql="pay.sql")
        twins("slots", BashOperator, NO_CONF, FULL, bash_command="false")
        PythonSensor.partial(task_id="mapped", lineage_policy=NO_CONF | FULL).expand(
            python_callable=[nothing]
        )
        BashOperator.partial(task_id="siblings", lineage_policy=NO_CONF).expand(bash_command=SIBLINGS)
        twins(
            "named",
            BashOperator,
            {"exclude_fields": ["docs"]},
            FULL,
            task_display_name="For Kim",
            bash_command="false",
        )
        if AIRFLOW >= (3, 1):
            from airflow.providers.standard.operators.hitl import HITLOperator

            asked = {"subject": "Raise for Kim?", "body": "She has an offer", "params": {"amount": "p-7731"}}
            for kind in ("docs", "conf"):
                own = {"exclude_fields": [kind]}
                twins(f"ask_{kind}", HITLOperator, own, FULL, options=["yes"], pre_execute=stop, **asked)
    return run(dag, {"who": "Zoe Park", "limit": 1, "seconds": 60, "codes": [99]})


@pytest.mark.every_version
def test_a_templates_fallback_and_comments_are_not_sent(events):
    assert_withheld(events, "command", "Zoe Park")
    assert_withheld(events, "file", "Zoe Park")
    for text in ("FALLBACK", "OLD KEY", "Ask Ann", "or Lee"):
        events.assert_absent(text)
    assert last(events, "command", "job", "sourceCode")["sourceCode"] == (
        "echo run {{ var.value.get('[redacted]', '[redacted]') and dag_run.conf.who }} "
    )
    assert last(events, "file", "job", "sql")["query"] == "SELECT '{{ dag_run.conf.who }}'"


@pytest.mark.every_version
def test_what_a_mapped_task_expands_over_goes_whole(events):
    ended = sorted(each for each in by_job(events.for_task("siblings")).items() if each[0][1] == "COMPLETE")
    assert [event["job"]["facets"]["sourceCode"]["sourceCode"] for _, event in ended] == ["[redacted]"] * len(
        SIBLINGS
    )


@pytest.mark.every_version
@pytest.mark.parametrize("task_id", ["slots", "mapped"])
def test_a_tasks_settings_stay_though_the_withheld_conf_has_the_same_number(events, task_id):
    for event in events.for_task(task_id):
        info = event["run"]["facets"]["airflow"]["task"]
        assert (info["pool_slots"], info["priority_weight"]) == (1, 1)
        assert "redacted" not in json.dumps(info)


@pytest.mark.every_version
def test_a_display_name_goes_with_docs(events):
    assert_withheld(events, "named", "For Kim")


@pytest.mark.every_version
@pytest.mark.skipif(AIRFLOW < (3, 1), reason="no task can ask a human")
def test_what_a_task_asks_a_human_goes_with_its_kind(events):
    assert_withheld(events, "ask_docs", "Raise for Kim", "She has an offer")
    assert_withheld(events, "ask_conf", "p-7731")
    assert events.for_task("ask_conf").find("Raise for Kim")

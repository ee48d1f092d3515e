"""A kind that `sends` calls withheld is in no real event."""

import random

import pytest

from ol_authoring import explain
from ol_authoring import extend_global_openlineage_emission_policy as extend
from ol_authoring._fields.kinds import KINDS
from tests.dags import markers

PATHS = [
    "run.facets.acme_audit",
    "run.facets.airflow.task",
    "run.facets.airflow.task.op_kwargs",
    "run.facets.airflow.task.inlets",
    "run.facets.airflow.dag.owner",
    "run.facets.*.dagRun",
    "run.facets.errorMessage.message",
    "run.facets.test",
    "job.facets.sql.query",
    "job.facets.ownership",
    "outputs.facets.schema",
    "*.facets.tags",
]
SWITCHES = ["include_source_code", "include_sql", "include_error_details", "include_run_conf"]


def random_policy(choose):
    options = {
        "emit": choose.random() < 0.8,
        "include_only": choose.sample(KINDS, choose.randrange(5)) + choose.sample(PATHS, choose.randrange(2)),
        "exclude_fields": choose.sample(KINDS[1:], 2) + choose.sample(PATHS[2:], choose.randrange(2)),
        "mask": choose.sample(["secrets", "emails", "sql_literals"], 1),
        "include_full_task_info": True,
        "extract_operator_metadata": choose.random() < 0.7,
        **{switch: choose.random() < 0.3 for switch in SWITCHES},
    }
    return {name: value for name, value in options.items() if choose.random() < 0.5}


@pytest.fixture
def run(lineage_events, monkeypatch, tmp_path):
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", f'{{"conn_type": "sqlite", "host": "{tmp_path}/db"}}')
    conf = {**markers.RUN_CONF, "command": "echo mk_conf_x", "query": "SELECT 'mk_conf_x'"}
    return lambda dag, rules=None: lineage_events(dag, rules=rules, conf=conf, expect_failure=True)


def test_without_a_policy_the_events_hold_every_kind(run):
    dag = markers.build("d")
    assert run(dag).kinds == set(KINDS)
    assert set(explain(dag).sends.values()) == {"sent"}


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 7))])
def test_under_random_policies_and_rules_no_event_holds_a_withheld_kind(run, seed):
    choose = random.Random(seed)
    dag = markers.build("d")
    for target in (dag, *dag.tasks):
        extend(target, random_policy(choose))
    control = choose.choice(SWITCHES)
    rules = [{"scope": {}, "controls": {control: seed % 2 == 0}, "locked": choose.choice([True, "floor"])}]
    events = run(dag, rules)

    for target in (dag, *dag.tasks):
        own = events.for_dag() if target is dag else events.for_task(target.task_id)
        sends = explain(target, rules=rules).sends
        withheld = {kind for kind in sends if sends[kind] == "withheld"}
        assert own.kinds & withheld == set(), target
        assert ("lineage" in own.kinds) == (sends["lineage"] == "sent")
        # The markers are planted in the DAG, so this does not lean on the table of fields.
        planted = [name for name, marker in markers.MARKERS.items() if marker.reasons in withheld]
        assert [name for name in planted if own.find(f"mk_{name}_x")] == [], target

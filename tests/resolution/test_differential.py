"""On valid rules, our decision is that of the provider's own resolver."""

import json
import logging
import random
import warnings

import pytest
from airflow.providers.openlineage import conf as provider_conf
from airflow.providers.openlineage.api.emission_policy import (
    extend_global_openlineage_emission_policy as providers_extend,
)
from airflow.providers.openlineage.utils import emission_policy as provider
from airflow.providers.openlineage.utils.selective_enable import disable_lineage, enable_lineage

from ol_authoring import explain
from tests.support.compat import DAG, BashOperator, bash, round_trip, task

SHARED = sorted(provider._ALLOWED_CONTROL_KEYS)
BASH = f"{BashOperator.__module__}.BashOperator"
EXACT = {
    "dag_id": ["etl", "etl_eu", "hr"],
    "task_id": ["load", "fan", "flow"],
    "operator": [BASH, "BashOperator"],
}
REGEX = {
    "dag_id": ["etl", "etl.*", ".*_eu", "hr|etl", "(?i)ETL", "(e|t|l)+"],
    "task_id": [".*", "f.*", "lo", "(?!load).*", r"\w{,3}"],
    "operator": [r".*\.BashOperator", r"airflow\..*Decorated.*", "Bash"],
}


class Custom(BashOperator):
    pass


def random_controls(rng, without=()):
    return {
        name: rng.random() < 0.5
        for name in rng.sample([n for n in SHARED if n not in without], rng.randint(1, 3))
    }


def random_rule(rng):
    keys = rng.choice([(), ("operator",), ("dag_id",), ("dag_id", "task_id")])
    mode, values = rng.choice([("exact", EXACT), ("regex", REGEX)])
    scope = {key: rng.choice(values[key]) for key in keys}
    return {
        "scope": scope,
        "match_mode": mode,
        "controls": random_controls(rng),
        "locked": rng.random() < 0.25,
    }


def random_dag(rng):
    with DAG(rng.choice(EXACT["dag_id"]), schedule=None) as dag:
        if rng.random() < 0.2:
            providers_extend(dag, **random_controls(rng))
        bash("load"), Custom(task_id="custom", bash_command="true")
        BashOperator.partial(task_id="fan").expand(bash_command=["true"])
        task(lambda x: x, task_id="flow").expand(x=[1])
    for obj in rng.sample([dag, *dag.tasks], rng.randint(0, 3)):
        providers_extend(obj, **random_controls(rng))
    for obj in rng.sample([dag, *dag.tasks], rng.randint(0, 2)):
        rng.choice([enable_lineage, enable_lineage, disable_lineage])(obj)
    return dag


@pytest.fixture
def quiet():
    logging.disable(logging.WARNING)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
    logging.disable(logging.NOTSET)


def test_our_resolvers_agree_with_the_unpatched_ones(configure, quiet):
    rng = random.Random(2026)
    dags = [version for _ in range(40) for live in [random_dag(rng)] for version in (live, round_trip(live))]
    answers, excused = set(), 0
    for _ in range(2000):
        configure(
            openlineage__emission_policy=json.dumps([random_rule(rng) for _ in range(rng.randint(0, 6))]),
            openlineage__disabled_for_operators=rng.choice(["", "", f"{BASH}; x.Y"]),
            openlineage__disable_source_code=rng.random() < 0.2,
            openlineage__include_full_task_info=rng.random() < 0.2,
            openlineage__selective_enable=rng.random() < 0.2,
        )
        assert not hasattr(provider_conf.emission_policy, "cache_clear"), "the provider must not cache here"
        dag = rng.choice(dags)
        for obj in (dag, *rng.sample(dag.tasks, 2)):
            resolve = (
                provider.resolve_dag_emission_policy if obj is dag else provider.resolve_task_emission_policy
            )
            arguments = (dag.dag_id, dag) if obj is dag else (obj, dag.dag_id, obj.task_id)
            ours, theirs = resolve(*arguments), resolve.__wrapped__(*arguments)
            answers.add(ours)
            if ours != theirs:
                # The one intended difference here: a lock holds against enable_lineage().
                emit = explain(obj)["emit"]
                assert emit.locked and "enable_lineage()" in [setting.where for setting in emit.overruled]
                assert vars(theirs) == {**vars(ours), "emit": True}
                excused += 1
    assert len(answers) == 2**5
    assert 0 < excused < 200

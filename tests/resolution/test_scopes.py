"""Rules by tag, owner, group and subclass, on live DAGs and on what the scheduler has."""

import enum
import json
import random

import pytest
from airflow.providers.openlineage.utils import emission_policy as provider

from ol_authoring import Policy, explain, lineage_policy
from ol_authoring._core import record
from tests.support.compat import (
    DAG,
    BaseOperator,
    BashOperator,
    PythonOperator,
    TaskGroup,
    bash,
    round_trip,
    serializer,
    task,
    task_group,
)

pytestmark = pytest.mark.every_version


def name_of(cls):
    return f"{cls.__module__}.{cls.__name__}"


class Team(str, enum.Enum):
    HR = "hr"


class Audited:
    pass


class Vault(Audited, BashOperator):
    pass


class Renamed(Vault):
    task_type = "Other"


def off(scope, **keys):
    return {"scope": scope, "controls": {"emit": False}, **keys}


def company():
    with DAG("d", schedule=None, tags=["pii", "eu"]) as dag:
        bash("plain")
        bash("shared", owner="ops,  hr")
        with TaskGroup("etl", default_args={"owner": Team.HR}):
            Vault(task_id="vault", bash_command="true")
            with TaskGroup("ingest", prefix_group_id=False):
                Vault.partial(task_id="mapped").expand(bash_command=["true"])
                task(lambda: 0, task_id="flow", owner="ops")()
        task_group(group_id="each")(lambda x: task(lambda x: 0, task_id="flow")(x)).expand(x=[1])
        task(lambda x: 0, task_id="mapped_flow").expand(x=[1])
        Renamed(task_id="renamed", bash_command="true")
        lineage_policy(include_sql=False)(Vault)(task_id="decorated", bash_command="true")
    return dag


TASKS = {"plain", "shared", "etl.vault", "mapped", "flow", "each.flow", "mapped_flow", "renamed", "decorated"}
VAULTS = {"etl.vault", "mapped", "renamed", "decorated"}


def silent(dag):
    return {name for name, obj in {"DAG": dag, **dag.task_dict}.items() if not explain(obj)["emit"]}


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (off({"tag": "pii"}), {"DAG", *TASKS}),
        (off({"tag": "pi"}), set()),
        (off({"owner": "hr"}), {"DAG", "shared", "etl.vault", "mapped"}),
        (off({"owner": "airflow", "group": "each"}), {"each.flow"}),
        (off({"group": "etl"}), {"etl.vault", "mapped", "flow"}),
        (off({"group": "etl.ingest"}), {"mapped", "flow"}),
        (off({"group": ".*ingest", "owner": "o.s", "tag": "eu|us"}, match_mode="regex"), {"flow"}),
        (off({"tag": "eu", "dag_id": "d", "task_id": "plain"}), {"plain"}),
        (off({"operator": name_of(BashOperator), "tag": "eu"}), {"plain", "shared"}),
        (off({"operator": name_of(BashOperator)}, subclasses=True), {"plain", "shared", *VAULTS}),
        (off({"operator": name_of(Audited)}, subclasses=True), VAULTS),
        (off({"operator": name_of(Renamed)}, subclasses=True), {"renamed"}),
        (off({"operator": name_of(PythonOperator)}, subclasses=True), {"flow", "each.flow", "mapped_flow"}),
        (off({"operator": name_of(BaseOperator), "group": "each"}, subclasses=True), {"each.flow"}),
    ],
)
def test_a_scope_matches_alike_in_a_live_and_a_stored_dag(configure, rule, expected):
    configure(openlineage__emission_policy=json.dumps([rule]))
    live = company()
    assert silent(live) == silent(round_trip(live)) == expected


def test_a_bash_task_of_taskflow_is_a_subclass_of_the_bash_operator():
    with DAG("d", schedule=None):
        shell = task.bash(lambda: "true", task_id="t")()
    for cls, emits in [(BashOperator, False), (PythonOperator, True)]:
        assert explain(shell, rules=[off({"operator": name_of(cls)}, subclasses=True)])["emit"].value is emits


def test_the_most_specific_key_gives_the_tier():
    vault = company().get_task("etl.vault")
    scopes = [
        {"dag_id": "d", "task_id": "etl.vault"},
        {"group": "etl"},
        {"dag_id": "d", "tag": "eu"},
        {"tag": "pii"},
        {"operator": name_of(Vault)},
        {},
    ]
    for number, scope in enumerate(scopes):
        later = [{"scope": weaker, "controls": {"emit": True}} for weaker in scopes[number + 1 :]]
        assert not explain(vault, rules=[off(scope), *later])["emit"]
    by_owner = {"scope": {"owner": "hr"}, "controls": {"emit": True}}
    assert explain(vault, rules=[off({"tag": "pii"}), by_owner])["emit"]
    assert not explain(vault, rules=[by_owner, off({"tag": "pii"})])["emit"]


NAMES = {
    "tag": ["a", "b"],
    "owner": ["airflow", "hr", "ops"],
    "group": ["g", "h", "g.h"],
    "operator": [*map(name_of, (BashOperator, Vault, PythonOperator))],
}


def random_controls(rng):
    values = {
        "emit": [True, False],
        "include_sql": [True, False],
        "exclude_facets": [["x"], ["y"]],
        "include_only": [["people"], ["docs", "people"], ["everything"]],
    }
    return {name: rng.choice(values[name]) for name in rng.sample(list(values), 2)}


def random_rule(rng):
    scope = {key: rng.choice(NAMES[key]) for key in rng.sample(list(NAMES), rng.randint(1, 2))}
    subclasses = "operator" in scope and rng.random() < 0.7
    lock = rng.choice([False, True, "floor"])
    return {"scope": scope, "controls": random_controls(rng), "subclasses": subclasses, "locked": lock}


def random_dag(rng):
    def owned():
        return rng.choice([{}, {"owner": "hr"}, {"owner": "ops, hr"}, {"owner": "airflow"}])

    def add_tasks(prefix):
        keywords = {"lineage_policy": rng.choice([None, random_controls(rng)])}
        cls = rng.choice([BashOperator, Vault])
        cls(task_id=f"{prefix}_classic", bash_command="true", **owned(), **keywords)
        cls.partial(task_id=f"{prefix}_mapped", **owned()).expand(bash_command=["true"])
        task(lambda x: x, task_id=f"{prefix}_flow", **owned(), **keywords).expand(x=[1])

    with DAG(
        "d", schedule=None, tags=rng.sample(NAMES["tag"], rng.randint(0, 2)), default_args=owned()
    ) as dag:
        add_tasks("top")
        with (
            TaskGroup("g", prefix_group_id=rng.random() < 0.5, default_args=owned()),
            TaskGroup("h", prefix_group_id=rng.random() < 0.5),
        ):
            add_tasks("inner")
    return dag


def test_a_random_dag_and_its_stored_twin_get_the_same_decisions(configure):
    def decided(dag):
        explained = map(explain, [dag, *map(dag.get_task, sorted(dag.task_dict))])
        return [
            {name: (each.value, each.source, each.locked) for name, each in one.items()} for one in explained
        ]

    rng, answers = random.Random(2027), set()
    for _ in range(60):
        book = configure(openlineage__emission_policy=json.dumps([random_rule(rng) for _ in range(5)]))
        live = random_dag(rng)
        assert not book.findings
        assert decided(round_trip(live)) == decided(live)
        answers.update(map(str, decided(live)))
    assert len(answers) > 50


def test_bases_are_recorded_only_while_a_rule_uses_subclasses(configure):
    def stored(*rules):
        configure(openlineage__emission_policy=json.dumps(rules))
        return [serializer().to_json(dag) for dag in dags]

    dags = [
        bash("t", dag=DAG("d", schedule=None), lineage_policy=each).dag for each in (None, Policy(emit=False))
    ]
    by_class = off({"operator": "a.B"}, subclasses=True)
    new_keys = off({"tag": "a", "owner": "b", "group": "c"}, locked="floor", description="x")
    assert stored(new_keys, {**by_class, "expires": "2020-01-01"}) == stored()
    assert [record.KEY in text for text in stored()] == [False, True]
    for text in stored(by_class):
        written = serializer().from_json(text).default_args[record.KEY]
        assert json.loads(written)["v"] == 2
        assert name_of(BaseOperator) in record.decode(written).bases[name_of(BashOperator)]


def test_a_dag_that_was_stored_before_the_rule_gets_it_where_it_is_stricter_and_says_so():
    stored = round_trip(company())
    controls = {"include_source_code": False, "include_full_task_info": True}
    rule = {"scope": {"operator": name_of(Audited)}, "subclasses": True, "controls": controls}
    explanation = explain(stored.get_task("etl.vault"), rules=[rule])
    assert [explanation[name].value for name in controls] == [False, False]
    assert "does not list this operator's base classes" in str(explanation)


def test_unlike_classes_of_one_name_both_get_the_stricter_answer(configure):
    configure(openlineage__emission_policy=json.dumps([off({"operator": name_of(Audited)}, subclasses=True)]))
    with DAG("d", schedule=None) as live:
        for task_id, base in [("audited", Vault), ("other", BashOperator)]:
            type(base)("Made", (base,), {"__module__": __name__})(task_id=task_id, bash_command="true")
        bash("twin")
    assert (silent(live), silent(round_trip(live))) == ({"audited"}, {"audited", "other"})


@pytest.mark.parametrize(
    "keys",
    [
        {"scope": {"tag": "pii"}},
        {"scope": {"owner": "airflow"}},
        {"scope": {"dag_id": "d", "group": "each"}},
        {"scope": {"operator": ".*"}, "match_mode": "regex", "subclasses": True},
        {"locked": "floor"},
        {"description": "x"},
        {"expires": "2999-01-01"},
    ],
)
def test_the_provider_alone_skips_a_rule_with_a_new_key(configure, keys):
    arguments = company().get_task("each.flow"), "d", "each.flow"
    resolve = provider.resolve_task_emission_policy
    configure(openlineage__emission_policy=json.dumps([{**off({}), **keys}]))
    assert (resolve(*arguments).emit, resolve.__wrapped__(*arguments).emit) == (False, True)

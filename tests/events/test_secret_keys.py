"""What Airflow itself knows to be secret: names, values, and the params that are passwords."""

import copy
import importlib
import json
import random
from datetime import date
from uuid import UUID

import pytest
from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter
from airflow.providers.openlineage.utils.utils import OpenLineageRedactor
from openlineage.client.event_v2 import Run, RunState
from openlineage.client.serde import Serde

from ol_authoring import redact
from ol_authoring._compat import masker
from tests.cli.project import Project
from tests.dags import known_secrets
from tests.support.compat import AIRFLOW, DAG, BashOperator
from tests.support.twins import last

pytestmark = pytest.mark.every_version
MASKER = importlib.import_module(OpenLineageRedactor.__mro__[1].__module__)
SECRETS = {"mask": ["secrets"]}
#: Airflow hides these too. They are about a secret, or use its word in another sense.
HARMLESS = ["{}_id", "{}_name", "{}_file", "{}_path", "{}_type", "{}_enabled", "{}_expiry"]
RULE = {"scope": {}, "controls": SECRETS}
FORMS = ["{}", "db_{}", "{}_prod", "{}2", "my{}s", "spark.acme.{}.eu", "X-{}-B"]


def is_masked(key):
    facets = {"acme": {"by_key": {key: "x-7731"}, "in_text": f"run {key}=x-7731 now"}}
    sent = redact({"job": {"namespace": "a", "name": "b", "facets": facets}}, SECRETS)
    found = json.dumps(sent).count("x-7731")
    assert found in (0, 2), sent
    return not found


def is_hidden_by_airflow(key):
    if not hasattr(MASKER.SecretsMasker, "should_hide_value_for_key"):
        return MASKER.should_hide_value_for_key(key)
    theirs = MASKER.SecretsMasker()
    theirs.sensitive_variables_fields = list(MASKER.DEFAULT_SENSITIVE_FIELDS)
    return theirs.should_hide_value_for_key(key)


@pytest.mark.parametrize("name", sorted(MASKER.DEFAULT_SENSITIVE_FIELDS))
def test_a_key_that_airflow_hides_is_masked_or_on_the_list_of_harmless_keys(name):
    keys = [form.format(each) for form in FORMS for each in (name, name.upper())]
    harmless = [form.format(name) for form in HARMLESS if form.format(name) != "access_key_id"]
    assert all(map(is_hidden_by_airflow, keys + harmless))
    assert [key for key in keys if not is_masked(key)] == []
    assert [key for key in harmless if is_masked(key)] == []


#: Airflow 3.4.1 has a second list, of names that it hides only as a whole key.
WHOLE_NAMES = {"routing_key", "keytab", "kube_config", *getattr(MASKER, "DEFAULT_SENSITIVE_FIELD_NAMES", ())}


@pytest.mark.parametrize("name", sorted(WHOLE_NAMES))
def test_a_key_that_airflow_hides_by_its_whole_name_is_masked(name):
    keys = [name, name.upper(), name.title().replace("_", ""), f"extra__acme__{name}"]
    assert all(map(is_hidden_by_airflow, keys)) or AIRFLOW < (3, 4)
    assert [key for key in keys if not is_masked(key)] == []
    assert not is_masked(f"{name}_path")


def test_airflow_has_no_other_list_of_secret_names():
    lists = {name for name in vars(MASKER) if "SENSITIVE" in name}
    assert lists - {"DEFAULT_SENSITIVE_FIELD_NAMES"} == {"DEFAULT_SENSITIVE_FIELDS"}


def test_what_airflow_hides_in_the_log_is_hidden_in_events(lineage_events, monkeypatch, tmp_path):
    warehouse = json.dumps({"conn_type": "sqlite", "host": str(tmp_path / "warehouse.db")})
    for name, value in {**known_secrets.ENVIRONMENT, "AIRFLOW_CONN_WAREHOUSE": warehouse}.items():
        monkeypatch.setenv(name, value)
    for sort, values in [("CONN", known_secrets.CONNECTIONS), ("VAR", known_secrets.VARIABLES)]:
        for name, value in values.items():
            monkeypatch.setenv(f"AIRFLOW_{sort}_{name.upper()}", value)
    known_secrets.assert_hidden(list(lineage_events(known_secrets.build(), expect_failure=True)))


@pytest.fixture(scope="module")
def runs(lineage_events):
    """The events without a policy, and those under the mask."""
    if AIRFLOW >= (3, 0):
        from airflow.sdk import Param
    else:
        from airflow.models.param import Param

    params = {
        "pin": Param("", type="string", format="password"),
        "key": Param("d-7731", format="password"),
        "region": "us",
    }
    command = "ACME_LICENCE_NAME=l-7731 true {{ params.pin }} {{ params.key }} {{ params.region }}"
    with DAG("keys", schedule=None, params=params) as dag:
        BashOperator(task_id="load", bash_command=command)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIRFLOW__CORE__SENSITIVE_VAR_CONN_NAMES", "other, Licence")
        conf = {"pin": "open sesame", "region": "eu", "licence": "c-7731"}
        return lineage_events(dag, conf=conf), lineage_events(dag, rules=[RULE], conf=conf)


def test_the_admins_own_names_are_masked_in_every_event(runs):
    twin, sent = runs
    assert sent.types == twin.types and twin.find("l-7731")
    sent.assert_absent("l-7731")
    sent.assert_absent("c-7731")


def test_a_param_that_is_a_password_is_masked_in_the_conf_and_where_it_is_rendered(runs):
    twin, sent = runs
    assert twin.for_dag().find("open sesame") and twin.find("d-7731")
    sent.assert_absent("open sesame")
    assert last(sent, "load", "job", "sourceCode")["sourceCode"].endswith(" true [redacted] [redacted] eu")


@pytest.mark.once
def test_scan_knows_the_admins_names_where_it_has_airflow(runs, tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("AIRFLOW__CORE__SENSITIVE_VAR_CONN_NAMES", "licence")
    project = Project(tmp_path, capfd)
    (tmp_path / "events").write_text(json.dumps(runs[0].for_task("load")[0]))
    (tmp_path / "dag.py").write_text("from tests.support.compat import DAG  # airflow\ndag = DAG('other')")

    def paths(*flags):
        return [
            each["path"]
            for each in project.run("scan", tmp_path / "events", "--format=json", *flags).json["findings"]
        ]

    assert paths() == []
    assert "job.facets.sourceCode.sourceCode" in paths("--dags", tmp_path / "dag.py")


def random_value(rng, depth):
    """JSON's types and others, with a secret key here and there."""
    if depth == 0:
        return rng.choice(["text", 7, None, True, date(2026, 1, 2), RunState.FAIL, []])
    parts = [random_value(rng, depth - 1 if rng.random() < 0.6 else 0) for _ in range(2)]
    keys = rng.sample(["a", "b", "c", "d", "e", "f", "password"], 2)
    return rng.choice([parts, tuple(parts), *[dict(zip(keys, parts, strict=True))] * 2])


def test_without_a_policy_the_providers_masker_hides_what_it_would_have():
    rng, adapter, hidden = random.Random(7), OpenLineageAdapter(), 0
    for _ in range(200):
        event = Run(str(UUID(int=1)), facets={"acme": {"value": random_value(rng, rng.choice([2, 4, 13]))}})
        ours, theirs = (
            Serde.to_json(each._redacter.redact(copy.deepcopy(event), max_depth=20))
            for each in (masker.masking_by_key_alone(adapter), adapter)
        )
        assert ours == theirs
        hidden += "***" in ours
    assert 10 < hidden < 190

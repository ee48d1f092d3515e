"""The mask `secrets` knows every name that Airflow itself hides, and the params that are passwords."""

import importlib
import json

import pytest
from airflow.providers.openlineage.utils.utils import OpenLineageRedactor

from ol_authoring import redact
from tests.cli.project import Project
from tests.support.compat import AIRFLOW, DAG, BashOperator
from tests.support.twins import assert_withheld, last, twins

pytestmark = pytest.mark.every_version
MASKER = importlib.import_module(OpenLineageRedactor.__mro__[1].__module__)
SECRETS = {"mask": ["secrets"]}
#: Airflow hides these too. They are about a secret, or use its word in another sense.
HARMLESS = ["{}_id", "{}_name", "{}_file", "{}_path", "{}_type", "{}_enabled", "{}_expiry"]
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
    masker = MASKER.SecretsMasker()
    masker.sensitive_variables_fields = list(MASKER.DEFAULT_SENSITIVE_FIELDS)
    return masker.should_hide_value_for_key(key)


@pytest.mark.parametrize("name", sorted(MASKER.DEFAULT_SENSITIVE_FIELDS))
def test_a_key_that_airflow_hides_is_masked_or_on_the_list_of_harmless_keys(name):
    keys = [form.format(each) for form in FORMS for each in (name, name.upper())]
    harmless = [form.format(name) for form in HARMLESS if form.format(name) != "access_key_id"]
    assert all(map(is_hidden_by_airflow, keys + harmless))
    assert [key for key in keys if not is_masked(key)] == []
    assert [key for key in harmless if is_masked(key)] == []


@pytest.fixture(scope="module")
def events(lineage_events):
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
    with DAG("keys", schedule=None, params=params, default_args={"lineage_policy": {}}) as dag:
        twins("load", BashOperator, SECRETS, bash_command=command)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIRFLOW__CORE__SENSITIVE_VAR_CONN_NAMES", "other, Licence")
        return lineage_events(dag, conf={"pin": "open sesame", "region": "eu", "licence": "c-7731"})


def test_the_admins_own_names_are_masked_in_every_event(events):
    assert_withheld(events, "load", "l-7731")
    events.for_task("load").assert_absent("c-7731")


def test_a_param_that_is_a_password_is_masked_in_the_conf_and_where_it_is_rendered(events):
    assert_withheld(events, "load", "open sesame", "d-7731")
    assert last(events, "load", "job", "sourceCode")["sourceCode"].endswith(" true [redacted] [redacted] eu")


@pytest.mark.once
def test_scan_knows_the_admins_names_where_it_has_airflow(events, tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("AIRFLOW__CORE__SENSITIVE_VAR_CONN_NAMES", "licence")
    project = Project(tmp_path, capfd)
    (tmp_path / "events").write_text(json.dumps(events.for_task("load_twin")[0]))
    (tmp_path / "dag.py").write_text("from tests.support.compat import DAG  # airflow\ndag = DAG('other')")

    def paths(*flags):
        return [
            each["path"]
            for each in project.run("scan", tmp_path / "events", "--format=json", *flags).json["findings"]
        ]

    assert paths() == []
    assert "job.facets.sourceCode.sourceCode" in paths("--dags", tmp_path / "dag.py")

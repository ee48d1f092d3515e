"""A real scheduler that sends to a company's server and to a vendor's."""

import json

import pytest

from ol_authoring.testing._events import Events
from tests.cli.project import rule
from tests.support.backends import composite, receipt_of, transformed
from tests.support.cluster import Cluster, Receiver, free_port
from tests.support.compat import AIRFLOW

pytestmark = [pytest.mark.slow, pytest.mark.skipif(AIRFLOW == (3, 0), reason="it needs PostgreSQL there")]

RULES = [
    rule(mask=["cards"]),
    rule({"backend": "outside"}, include_only=["lineage"]),
    rule({"backend": "vendor", "group": "private"}, emit=False, hide_silenced_tasks=True),
]
DAGS = """
from datetime import datetime
from airflow.providers.openlineage.api.sql import emit_query_lineage
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from tests.support.compat import DAG, Asset, PythonOperator, TaskGroup, bash  # airflow

def look_up():
    emit_query_lineage(query_id="1", query_source_namespace="db://hr", query_text="SELECT 'mk_query_x'")

PAY = Asset("file:///hr/pay")
with DAG("payroll", schedule=None, description="mk_description_x") as payroll:
    with TaskGroup("private"):
        bash("decrypt", outlets=[PAY])
        TriggerDagRunOperator(task_id="call", trigger_dag_id="called")
    bash("pay", bash_command="echo mk_command_x 4111111111111111")
    PythonOperator(task_id="look_up", python_callable=look_up)
with DAG("called", schedule=None) as called:
    bash("task")
with DAG("follower", schedule=[PAY], start_date=datetime(2026, 1, 1)) as follower:
    bash("task")
"""
#: Two runs never send the same bytes. So each event also goes to a third server, as it would if no rule
#: named a backend.
SETTINGS = """
import copy
from openlineage.client import OpenLineageClient
from openlineage.client.transport import HttpConfig, HttpTransport
from ol_authoring._enforcement import permits
from ol_authoring._enforcement import transport

emit = transport.emit

def also_without_backend_rules(original, adapter, event, permit):
    if permit.backends:
        twin = copy.copy(adapter)
        twin._client = OpenLineageClient(transport=HttpTransport(HttpConfig(url={url!r})))
        with permits.under(permit._replace(backends=None)):
            twin.emit(copy.deepcopy(event))
    return emit(original, adapter, event, permit)

transport.emit = also_without_backend_rules
"""


def http(port):
    return {"type": "http", "url": f"http://127.0.0.1:{port}", "retry": {"total": 0}}


@pytest.fixture(scope="module")
def servers(new_home):
    home = new_home(
        core__executor="LocalExecutor", openlineage__emission_policy=RULES, ol_authoring__receipts=True
    )
    home.env["_AIRFLOW__SKIP_DATABASE_EXECUTOR_COMPATIBILITY_CHECK"] = "1"  # Airflow 2 on SQLite
    (home.dags / "payroll.py").write_text(DAGS)
    with Cluster(home) as cluster, Receiver() as vendor, Receiver() as reference:
        (home.path / "config").mkdir(exist_ok=True)
        settings = SETTINGS.format(url=f"http://127.0.0.1:{reference.server_port}")
        (home.path / "config/airflow_local_settings.py").write_text(settings)
        down = http(free_port())
        transports = {
            "COMPANY": composite(
                {"a": down, "b": http(cluster.receiver.server_port), "c": down}, continue_on_success=False
            ),
            "OUTSIDE": composite({"down": down, "vendor": transformed(http(vendor.server_port))}),
        }
        del home.env["AIRFLOW__OPENLINEAGE__TRANSPORT"]
        home.env["OPENLINEAGE__TRANSPORT__TYPE"] = "composite"
        for name, transport in transports.items():
            home.env[f"OPENLINEAGE__TRANSPORT__TRANSPORTS__{name}"] = json.dumps(transport)
        if AIRFLOW >= (3, 0):
            cluster.start("dag-processor", "api-server")
        cluster.start("scheduler")
        cluster.wait_for_dags("payroll", "called", "follower")
        cluster.trigger("payroll", conf={"who": "mk_conf_x"})
        for dag_id in ("payroll", "called", "follower"):
            cluster.wait_for_last_events(dag_id)
        if AIRFLOW >= (3, 0):
            for task_id in ("private.decrypt", "pay"):
                cluster.api("PATCH", f"/dags/payroll/dagRuns/run/taskInstances/{task_id}", new_state="failed")
                cluster.wait_for_event(f"payroll.{task_id}", "FAIL")

        def public():
            return [event for event in cluster.events() if "private" not in event["job"]["name"]]

        cluster.wait_for(
            lambda: len(vendor.events) == len(public()) and len(reference.events) == len(cluster.events()),
            "the vendor's last events",
        )
        for server in (vendor, reference):
            server.shutdown()
        yield cluster.receiver, vendor, reference


def test_the_company_gets_byte_for_byte_what_it_gets_without_the_backend_rules(servers):
    company, _, reference = servers
    assert sorted(company.bodies) == sorted(reference.bodies)
    sent = Events(company.events, "payroll", ())
    for text in ("mk_query_x", "mk_description_x", "mk_command_x", "mk_conf_x"):
        assert sent.find(text)
    sent.assert_absent("4111111111111111")


def test_the_vendor_gets_every_other_jobs_lineage_and_no_marker(servers):
    company, vendor, _ = servers

    def jobs(server):
        return sorted((event["job"]["name"], event["eventType"]) for event in server.events)

    assert jobs(vendor) == [job for job in jobs(company) if "private" not in job[0]]
    assert any("query" in name for name, _ in jobs(vendor))
    sent = Events(vendor.events, "payroll", ())
    sent.assert_absent("mk_")
    assert sent.kinds == {"lineage"}


def test_the_vendor_gets_no_name_of_a_task_that_is_hidden_from_it(servers):
    company, vendor, _ = servers
    for dag_id in ("payroll", "called", "follower"):
        assert "private." in json.dumps([event for event in company.events if event["job"]["name"] == dag_id])
    for name in ("private", "decrypt"):
        Events(vendor.events, "payroll", ()).assert_absent(name)


def test_every_component_gives_its_receipts_the_same_fingerprint(servers):
    company, vendor, _ = servers
    assert len({receipt_of(event)["rules"] for event in company.events + vendor.events}) == 1
    assert {len(receipt_of(event)["withheld"]) for event in company.events} == {0}
    assert {len(receipt_of(event)["withheld"]) for event in vendor.events} == {10}

"""Secrets from Airflow's database, in a real worker that sends to two backends."""

import json

import pytest

from tests.cli.project import rule
from tests.dags import known_secrets
from tests.support.backends import composite
from tests.support.cluster import Cluster, Receiver
from tests.support.compat import AIRFLOW

# Provider 2.19, which runs with Airflow 3.0, shares the scheduler's SQLite connections with its pool.
ON_POSTGRESQL = AIRFLOW == (3, 0)
pytestmark = [pytest.mark.every_version, pytest.mark.services if ON_POSTGRESQL else pytest.mark.slow]
STORE = """
from airflow.models import Connection, Variable
from airflow.utils.session import create_session
from tests.dags.known_secrets import CONNECTIONS, VARIABLES

with create_session() as session:
    session.add_all(Connection(conn_id=name, uri=uri) for name, uri in CONNECTIONS.items())
    session.add_all(Variable(key=name, val=value) for name, value in VARIABLES.items())
"""


def test_what_the_log_hides_is_hidden_for_each_backend_with_and_without_a_policy(new_home, request):
    rules = [rule({"backend": "vendor"}, exclude_fields=["people"])]
    home = new_home(core__executor="LocalExecutor", openlineage__emission_policy=rules)
    if ON_POSTGRESQL:
        home.configure(
            database__sql_alchemy_conn=f"postgresql+psycopg2://{request.getfixturevalue('postgres')}"
        )
        home.airflow("db", "migrate")
    home.env.update(
        known_secrets.ENVIRONMENT,
        _AIRFLOW__SKIP_DATABASE_EXECUTOR_COMPATIBILITY_CHECK="1",  # Airflow 2 on SQLite
        AIRFLOW_CONN_WAREHOUSE=json.dumps({"conn_type": "sqlite", "host": f"{home.path}/warehouse.db"}),
    )
    home.add_dags(known_secrets.__file__)
    home.run("-c", STORE)
    with Cluster(home) as cluster, Receiver() as vendor:
        servers = {"company": cluster.receiver, "vendor": vendor}
        urls = {name: f"http://127.0.0.1:{server.server_port}" for name, server in servers.items()}
        home.configure(
            openlineage__transport=composite({name: {"type": "http", "url": urls[name]} for name in urls})
        )
        if AIRFLOW >= (3, 0):
            cluster.start("dag-processor", "api-server")
        cluster.start("scheduler")
        cluster.wait_for_dags("known_secrets")
        cluster.trigger("known_secrets")
        cluster.wait_for_last_events("known_secrets")
        cluster.wait_for(lambda: len(vendor.events) == len(cluster.events()), "the vendor's last events")
        vendor.shutdown()
    (log,) = home.path.glob("logs/dag_id=known_secrets/*/task_id=plain_command/*.log")
    assert f"echo {known_secrets.SENT}" in log.read_text()
    for server in servers.values():
        known_secrets.assert_hidden(server.events)

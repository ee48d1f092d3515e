"""The marker DAG on PostgreSQL, under each control alone, with full task info off and on."""

import copy
import functools

import pytest
from airflow.providers.common.compat.sdk import BaseHook
from sqlalchemy import create_engine, text
from sqlalchemy.pool import NullPool

from tests.dags import markers
from tests.support import catalog
from tests.support import markers as checks
from tests.support.compat import DAG, PythonOperator
from tests.support.scanning import forbidden

pytestmark = pytest.mark.services
each_info = pytest.mark.parametrize("full", [False, True], ids=["brief", "full"])


@pytest.fixture(scope="module")
def run(lineage_events, postgres):
    database = create_engine(f"postgresql+psycopg2://{postgres}", poolclass=NullPool)

    @functools.cache
    def events_of(name, full):
        dag = markers.build("d", markers.CASES[name].policy, full)
        with database.begin() as connection:
            connection.execute(text("DROP TABLE IF EXISTS d_a, d_b"))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("AIRFLOW_CONN_WAREHOUSE", f"postgres://{postgres}")
            return lineage_events(dag, conf=markers.RUN_CONF, expect_failure=True)

    return events_of


@each_info
@pytest.mark.parametrize("name", markers.CASES)
def test_a_control_withholds_its_markers_and_changes_nothing_else(run, name, full):
    checks.assert_all(run("twin", full), run(name, full), markers.CASES[name], full=full)


@each_info
@pytest.mark.parametrize("name", markers.CASES)
def test_scan_finds_nothing_forbidden_under_a_policy_and_something_without(run, name, full, tmp_path, capfd):
    code = f"from tests.dags import markers as m; dag = m.build('d', m.CASES[{name!r}].policy, {full})"
    assert forbidden(run(name, full), tmp_path / "own", capfd, code) == set()
    assert bool(forbidden(run("twin", full), tmp_path / "twin", capfd, code)) == (name != "twin")


@each_info
def test_a_real_catalog_parses_every_event(run, full):
    events = [event for name in markers.CASES for event in run(name, full)]
    assert catalog.refusals(events) == [None] * len(events)


def cast():
    BaseHook.get_hook("warehouse").run("SELECT CAST(%s AS integer)", parameters=["x-" + str(7731)])


def test_a_literal_that_postgresql_quotes_in_rejecting_a_hooks_query_is_withheld(
    lineage_events, postgres, monkeypatch
):
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", f"postgres://{postgres}")
    with DAG("quoted", schedule=None) as dag:
        for task_id, is_sent in [("twin", True), ("cast", False)]:
            PythonOperator(task_id=task_id, python_callable=cast, lineage_policy={"include_sql": is_sent})
    events = lineage_events(dag, expect_failure=True)
    twin, error = (events.for_task(name)[-1]["run"]["facets"]["errorMessage"] for name in ("twin", "cast"))
    assert '"x-7731"' in twin["message"] and '"x-7731"' in twin["stackTrace"]
    events.for_task("cast").assert_absent("x-7731")
    assert error["stackTrace"].endswith(".InvalidTextRepresentation: [redacted]\n")
    assert "in cast\n" in error["stackTrace"]


def test_the_catalog_and_the_schemas_notice_a_missing_field(run):
    event = copy.deepcopy(run("twin", False).for_task("load")[0])
    before = catalog.violations([event])
    del event["run"]["facets"]["airflow"]["dagRun"]["run_id"]
    assert "run_id" in catalog.refusals([event])[0]
    (added,) = catalog.violations([event]) - before
    assert "'run_id' is a required property" in added

"""Finds the next `lineage` field that can hold other text than a name, from what Airflow's classes take."""

import json
import re
from datetime import timedelta

import pytest
from airflow.providers.openlineage.utils.utils import DagInfo
from openlineage.client.serde import Serde
from pendulum import datetime
from sqlalchemy import create_engine, text
from sqlalchemy.pool import NullPool

from ol_authoring import redact
from tests.dags import signatures
from tests.fields.test_real_events import TIMETABLES, cron
from tests.support import catalog
from tests.support.compat import DAG, Asset, round_trip

pytestmark = pytest.mark.filterwarnings("ignore")
ALLOW_LIST = {"include_only": ["lineage"]}
#: The arguments that are names, and so may leave.
NAMES = {
    "database",
    "trigger_dag_id",
    "external_dag_id",
    "external_task_id",
    "external_task_group_id",
    "follow_task_ids_if_true",
    "follow_task_ids_if_false",
    "name",  # of an asset
    "group",
}


def markers_in(value):
    """The class and the argument of each."""
    return set(re.findall(r"mk_([A-Za-z]+)_(\w+?)_x", json.dumps(value, default=repr)))


def leaked(events):
    return {(cls, argument) for cls, argument in markers_in(events) if argument not in NAMES}


@pytest.fixture(scope="module")
def runs(lineage_events, postgres):
    options = {"poolclass": NullPool, "isolation_level": "AUTOCOMMIT"}
    url = f"{postgres.rpartition('/')[0]}/{signatures.DATABASE}"
    with create_engine(f"postgresql+psycopg2://{postgres}", **options).connect() as connection:
        connection.execute(text(f"CREATE DATABASE {signatures.DATABASE}"))
    with create_engine(f"postgresql+psycopg2://{url}", **options).connect() as connection:
        connection.execute(text("CREATE TABLE pay AS SELECT 'Zoe' AS name"))
    paydays = TIMETABLES["EventsTimetable"]
    schedule = paydays(**signatures.marked_arguments(paydays))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(f"AIRFLOW_CONN_{signatures.CONNECTION.upper()}", f"postgres://{url}")
        dags = [signatures.build(policy, schedule) for policy in ({}, ALLOW_LIST)]
        return dags[0][1], *(lineage_events(dag, expect_failure=True) for dag, _ in dags)


@pytest.mark.services
def test_of_all_that_operators_and_assets_take_only_names_leave_under_the_allow_list(runs):
    arguments, twin, sent = runs
    assert leaked(sent) == set()
    assert {argument for _, argument in markers_in(sent)} >= NAMES - {
        "name",
        "group",
        "external_task_group_id",
    }
    assert [each["job"]["name"] for each in sent] != [] and len(sent) == len(twin)
    assert catalog.violations(sent) <= catalog.violations(twin)
    planted = markers_in(list(arguments.values()))
    assert len(arguments) > 40 and len(planted) > 700
    assert len(markers_in(twin) & planted) > 0.75 * len(planted)


@pytest.mark.services
def test_every_check_ran_and_reports_its_result(runs):
    arguments, twin, sent = runs
    checks = [cls.__name__ for cls in arguments if signatures.is_check(cls)]
    assert len(checks) >= 7
    for events in (twin, sent):
        assert [name for name in checks if not events.for_task(name).find("contentType")] == []
    assert twin.for_task("SQLTableCheckOperator").find("tested_table")
    assert sent.for_task("SQLColumnCheckOperator").find("id.min")


@pytest.mark.every_version
@pytest.mark.parametrize("name", TIMETABLES)
def test_of_all_that_a_timetable_takes_only_names_leave_under_the_allow_list(name):
    """A run has one timetable, so this builds only that part of an event, as workers and schedulers do."""
    cls, given = TIMETABLES[name], {}
    if "TimeSchedule" in name:
        paydays = TIMETABLES["EventsTimetable"]
        given["timetable"] = paydays(**signatures.marked_arguments(paydays))
    if name == "MultipleCronTriggerTimetable":
        schedule = cls("@daily", timezone="UTC")
    else:
        schedule = cls(**signatures.marked_arguments(cls, **given))
    live = DAG("d", schedule=schedule, start_date=datetime(2026, 1, 1), max_active_runs=1)
    for dag in (live, round_trip(live)):
        twin = of_dag(dag)
        assert leaked(redact(twin, ALLOW_LIST)) == set()
        if "Events" in name or given:
            assert leaked(redact(twin, {"exclude_fields": ["docs"]})) == set()
            assert leaked(twin) or dag is not live  # Airflow 2 does not store the description


@pytest.mark.every_version
@pytest.mark.parametrize("schedule", ["*/5 1-3 * JAN MON#2", "@daily", "@once", None, cron, "days", "assets"])
def test_a_schedule_stays_under_the_allow_list(schedule):
    others = {"days": timedelta(days=1), "assets": [Asset("file:///a")], cron: cron()}
    twin = of_dag(DAG("d", schedule=others.get(schedule, schedule), start_date=datetime(2026, 1, 1)))
    before, after = (each["run"]["facets"]["airflow"]["dag"] for each in (twin, redact(twin, ALLOW_LIST)))
    for key in ("timetable_summary", "schedule_interval"):
        assert after.get(key) == before.get(key)
    assert after["timetable"].get("expression") == before["timetable"].get("expression")
    assert "timetable_summary" in after


def of_dag(dag):
    facets = {"airflow": {"dag": DagInfo(dag)}}
    return json.loads(Serde.to_json({"job": {"namespace": "a", "name": "d"}, "run": {"facets": facets}}))

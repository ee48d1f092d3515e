"""The table lists each field of real events, which hold more than the provider declares."""

import copy
import importlib
import inspect
import json
import pkgutil
from datetime import timedelta

import pluggy
import pytest
from airflow import timetables
from airflow.providers.openlineage.utils.utils import DagInfo
from dateutil.relativedelta import relativedelta
from openlineage.client.serde import Serde
from pendulum import datetime

from ol_authoring._fields.event import EVENT
from ol_authoring.testing import _runner
from tests.dags import broad
from tests.support.compat import AIRFLOW, DAG, Asset, round_trip
from tests.support.fields import assert_all_are_listed, uncovered

pytestmark = [pytest.mark.every_version, pytest.mark.filterwarnings("ignore:Setting email")]


class WithDagStart(_runner._PoolRenewal):
    """The fixture's listener. It has the provider send the DAG's START too, which only a scheduler would."""

    @pluggy.HookimplMarker("airflow")
    def on_dag_run_failed(self, dag_run, msg):
        self._listener.adapter._client = None  # provider 2.19 would pickle it for its pool, which breaks it
        self._listener.on_dag_run_running(dag_run, msg)


@pytest.fixture(scope="module", params=[False, True], ids=["brief", "full"])
def events(request, lineage_events, tmp_path_factory):
    connection = {"conn_type": "sqlite", "host": str(tmp_path_factory.mktemp("broad") / "warehouse.db")}
    rules = [{"scope": {}, "controls": {"include_full_task_info": True}}] if request.param else []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIRFLOW_CONN_WAREHOUSE", json.dumps(connection))
        patch.setattr(_runner, "_PoolRenewal", WithDagStart)
        return lineage_events(broad.build(), rules=rules, conf={"day": 2}, expect_failure=True)


def test_the_table_lists_every_field_of_a_broad_dags_events(events):
    assert_all_are_listed(events)


def test_the_broad_dag_sends_every_sort_of_event(events):
    assert sorted(events.for_dag().types) == ["FAIL", "START"]
    assert set(events.for_task("report").types) == {"START", "RUNNING", "COMPLETE"}
    assert len({event["job"]["name"] for event in events.for_task("report")}) == 3  # with two queries'
    for facet in ("columnLineage", "errorMessage", "extractionError", "dataQualityAssertions", "taskGroups"):
        assert events.find(facet)


@pytest.mark.parametrize(
    "path", ["run.facets.airflow.task.outlets", "job.facets.airflow.tasks", "job.facets.sql"]
)
def test_a_field_that_is_taken_out_of_the_table_is_named(events, path):
    table = holder = copy.deepcopy(EVENT)
    *way, key = path.split(".")
    for step in way:
        holder = holder.parts[step]
    del holder.parts[key]
    assert path in uncovered(events, table)


def timetable(name, *args, **kwargs):
    """The class that authors would use, which from 3.2 on is the SDK's."""
    sdk = importlib.import_module("airflow.sdk") if AIRFLOW >= (3, 0) else None
    return getattr(sdk, name, TIMETABLES[name])(*args, **kwargs)


def _timetables():
    modules = [
        importlib.import_module(m.name)
        for m in pkgutil.iter_modules(timetables.__path__, "airflow.timetables.")
    ]
    classes = [cls for module in modules for cls in vars(module).values() if inspect.isclass(cls)]
    return {
        cls.__name__: cls
        for cls in classes
        if timetables.base.Timetable in cls.__mro__[1:] and not cls.__name__.startswith("_")
    }


TIMETABLES = _timetables()
A, B = Asset("file:///a", extra={"size": 1}), Asset("file:///b")
DAILY = {"timezone": "UTC"}


def cron():
    return timetable("CronTriggerTimetable", "0 0 * * *", interval=timedelta(hours=1), **DAILY)


#: A schedule for each of Airflow's timetables.
SCHEDULES = {
    "NullTimetable": lambda: None,
    "OnceTimetable": lambda: "@once",
    "ContinuousTimetable": lambda: "@continuous",
    "CronTriggerTimetable": cron,
    "CronDataIntervalTimetable": lambda: timetable("CronDataIntervalTimetable", "0 0 * * *", **DAILY),
    "CronPartitionTimetable": lambda: timetable("CronPartitionTimetable", "0 0 * * *", **DAILY),
    "MultipleCronTriggerTimetable": lambda: timetable(
        "MultipleCronTriggerTimetable", "@daily", "@hourly", **DAILY
    ),
    "DeltaDataIntervalTimetable": lambda: timetable("DeltaDataIntervalTimetable", relativedelta(months=1)),
    "DeltaTriggerTimetable": lambda: timetable("DeltaTriggerTimetable", timedelta(days=1)),
    "EventsTimetable": lambda: TIMETABLES["EventsTimetable"]([datetime(2026, 1, 2)], description="Paydays"),
    "AssetTriggeredTimetable": lambda: A | (A & B),
    "DatasetTriggeredTimetable": lambda: A | (A & B),
    "AssetOrTimeSchedule": lambda: timetable("AssetOrTimeSchedule", timetable=cron(), assets=[A]),
    "DatasetOrTimeSchedule": lambda: timetable("DatasetOrTimeSchedule", timetable=cron(), datasets=[A]),
    "AssetAndTimeSchedule": lambda: timetable("AssetAndTimeSchedule", timetable=cron(), assets=[A]),
    "PartitionedAssetTimetable": lambda: timetable("PartitionedAssetTimetable", assets=A),
    "PartitionedAtRuntime": lambda: timetable("PartitionedAtRuntime"),
}


@pytest.mark.parametrize("name", TIMETABLES)
def test_the_table_lists_what_the_provider_makes_of_each_timetable(name):
    """A run has one timetable, so this builds only that part of an event, as workers and schedulers do."""
    assert name in SCHEDULES, f"Airflow has the new timetable {name}. Add a schedule for it."
    live = DAG("d", schedule=SCHEDULES[name](), start_date=datetime(2026, 1, 1), max_active_runs=1)
    infos = [
        json.loads(json.dumps(Serde.remove_nulls_and_enums(DagInfo(dag)), default=str))
        for dag in (live, round_trip(live))
    ]
    assert_all_are_listed([{"run": {"facets": {"airflow": {"dag": info}}}} for info in infos])

"""The mark, Spark's settings and upstream jobs, in the forms that no run of the tests reaches."""

import copy
import json
import random
from base64 import b64decode, b64encode
from contextlib import contextmanager
from pathlib import Path

import pytest
from airflow.models import DagRun
from airflow.providers.openlineage.plugins.listener import get_openlineage_listener
from airflow.providers.openlineage.utils import spark
from openlineage.client import OpenLineageClient

from ol_authoring._compat import database
from ol_authoring._core import record
from ol_authoring._decisions import backends
from ol_authoring._enforcement import current_task, hand_offs
from ol_authoring._redaction.facts import Facts
from ol_authoring._redaction.plan import NOTHING
from ol_authoring._redaction.redactor import redact_event
from tests.cli.project import rule
from tests.support.backends import composite, transformed
from tests.support.compat import DAG, bash, round_trip
from tests.support.redaction import plan

pytestmark = pytest.mark.every_version

STORED = json.loads(Path(__file__).with_name("mark-version-1.json").read_text())
NO_CONF = {"scope": {}, "controls": {"include_run_conf": False}}
CUSTOMER = {"customer": "c-7731"}


@pytest.fixture
def in_task(configure):
    """Makes a task the running one."""

    @contextmanager
    def enter(policy=None, *rules, conf=None, params=None):
        configure(openlineage__emission_policy=json.dumps(rules))
        task = bash("t", dag=DAG("d", schedule=None, params=params), lineage_policy=policy)
        now = current_task.CurrentTask(task.dag, task, DagRun(conf=conf))
        with current_task._noted(lambda: now):
            yield now

    return enter


def mark(*rules, version=1):
    encoded = b64encode(json.dumps(rules, sort_keys=True).encode()).decode()
    return {"openlineage": {"olAuthoring_mark": {"version": version, "rules": encoded}}}


def test_the_stored_mark_of_version_1_is_what_is_written_and_still_opens(in_task):
    for_vendor = rule({"backend": "vendor.*"}, regex=True, include_only=["lineage"])
    with in_task({"mask": ["emails"], "mask_patterns": [r"E-\d+"]}, for_vendor):
        assert hand_offs.conf_to_hand_on(CUSTOMER, None) == STORED
    with in_task(conf=STORED) as now:
        company, vendor = (
            backends.tightened(hand_offs.current_decisions(now), backends.Backend((name,)))
            for name in ("company", "vendor2")
        )
    assert (company.flag("include_run_conf"), vendor.flag("include_run_conf")) == (True, False)
    assert (company.names("mask"), company.names("mask_patterns")) == (("emails",), (r"E-\d+",))


@pytest.mark.parametrize(
    "conf",
    [
        {"openlineage": "text"},
        {"openlineage": [1]},
        *({"openlineage": {"olAuthoring_mark": value}} for value in (None, "", 1, [], {}, {"version": 1})),
        {"openlineage": {"olAuthoring_mark": {"version": 1, "rules": "W3si"}}},
        mark(),
        mark(rule(mask=["emails"]), version=2),
        mark(None),
        mark(rule()),
        mark(rule(mask=[])),
        mark(rule(mask=["e-mails"])),
        mark(rule(mask_patterns=["("])),
        mark(rule(mask_patterns=[f"a{number}" for number in range(5000)])),
        mark(rule(include_run_conf=True)),
        mark(rule(emit=False)),
        mark(rule(include_full_task_info=True)),
        mark(rule({"dag_id": "other"}, mask=["emails"])),
        mark(rule({"backend": "("}, regex=True, mask=["emails"])),
    ],
    ids=lambda conf: str(conf)[:110],
)
def test_a_damaged_mark_withholds_the_conf_and_no_event(in_task, conf):
    with in_task(conf=conf) as now:
        decisions = hand_offs.current_decisions(now)
    assert set(decisions.changed) == {"include_run_conf", "exclude_fields"}  # the second is for the mark


def test_no_mark_makes_anything_looser(in_task):
    chance = random.Random(31)
    controls = {"include_run_conf": [True, False], "mask": [[], ["cards"]], "mask_patterns": [[], ["x+"]]}
    extras = [{}, {"locked": True}, {"exception": True, "description": "d", "lifts": {"mask": ["emails"]}}]
    with in_task({"include_run_conf": False}, rule(mask=["emails"])) as now:
        for _ in range(200):
            names = chance.sample(sorted(controls), chance.randint(1, 3))
            entry = rule(**{name: chance.choice(controls[name]) for name in names}) | chance.choice(extras)
            decisions = hand_offs.current_decisions(now._replace(run=DagRun(conf=mark(entry))))
            assert not decisions.flag("include_run_conf") and "emails" in decisions.names("mask"), entry


@pytest.mark.parametrize(("locked", "inherited"), [(False, True), ("floor", True), (True, False)])
def test_only_a_lock_that_forces_sending_beats_the_mark(in_task, locked, inherited):
    conf = mark(NO_CONF, rule({"backend": "vendor"}, mask=["emails"]))
    with in_task(
        {"include_run_conf": True}, rule(locked=locked, include_run_conf=True, mask=[]), conf=conf
    ) as now:
        decisions = backends.tightened(hand_offs.current_decisions(now), backends.Backend(("vendor",)))
    assert (not decisions.flag("include_run_conf"), bool(decisions.names("mask"))) == (inherited, inherited)
    assert decisions.contradictions == ()


@pytest.mark.parametrize(
    ("policy", "conf", "run_id"),
    [
        ({}, CUSTOMER, "c-7731"),
        ({"include_sql": False}, CUSTOMER, "c-7731"),
        ({"emit": False}, None, "manual__2026-01-01T00:00:00+00:00"),
        ({"emit": False}, {"openlineage": {"parentJobName": "d.t"}}, None),
        ({"emit": False}, "{no JSON", None),
        ({"emit": False}, ["no dict"], None),
        ({"emit": False}, {"openlineage": "the user's own"}, None),
    ],
)
def test_a_conf_stays_as_it_is_where_nothing_can_be_passed_on(in_task, policy, conf, run_id):
    with in_task(policy):
        assert hand_offs.conf_to_hand_on(conf, run_id) == conf


def test_a_conf_stays_as_it_is_outside_a_task_and_with_lineage_switched_off(in_task, configure):
    current_task.forget_task()
    configure(openlineage__emission_policy=json.dumps([NO_CONF]))
    assert hand_offs.conf_to_hand_on(CUSTOMER, None) == CUSTOMER
    with in_task({}, NO_CONF):
        assert hand_offs.conf_to_hand_on(json.dumps(CUSTOMER), None) == CUSTOMER | mark(NO_CONF)
        configure(openlineage__disabled=True)
        assert hand_offs.conf_to_hand_on(CUSTOMER, None) == CUSTOMER


def test_a_forwarded_mark_stays_in_force_and_does_not_grow(in_task):
    with in_task({"include_run_conf": False}):
        once = hand_offs.conf_to_hand_on(STORED, None)
        assert hand_offs.conf_to_hand_on(once, None) == once
    earlier = json.loads(b64decode(STORED["openlineage"]["olAuthoring_mark"]["rules"]))
    assert once == CUSTOMER | mark(*earlier, NO_CONF)


def test_a_password_param_that_the_task_masks_makes_the_other_run_withhold_its_conf(in_task):
    from airflow.providers.common.compat.sdk import Param

    with in_task({"mask": ["secrets"]}, params={"pin": Param("p-7731", type="string", format="password")}):
        conf = hand_offs.conf_to_hand_on({"code": "p-7731"}, None)
    assert conf == {"code": "p-7731"} | mark(rule(include_run_conf=False, mask=["secrets"]))


def test_a_fault_hands_on_a_withheld_conf_and_no_parent(in_task, monkeypatch):
    monkeypatch.setattr(hand_offs, "current_decisions", lambda now: 1 / 0)
    parent = {"openlineage": {"parentJobName": "d.t", "rootParentRunId": "1"}}
    with in_task():
        assert hand_offs.conf_to_hand_on(CUSTOMER | parent, None) == CUSTOMER | mark(NO_CONF)


def http(host, **settings):
    return {"type": "http", "url": f"http://127.0.0.1:1/{host}", **settings}


@pytest.fixture
def inject(monkeypatch):
    """What the provider would give Spark with this transport. Nothing is sent."""

    def properties_under(transport):
        client = OpenLineageClient(config={"transport": copy.deepcopy(transport)})
        monkeypatch.setattr(get_openlineage_listener().adapter, "_client", client)
        return spark.inject_transport_information_into_spark_properties({}, {})

    return properties_under


@pytest.mark.parametrize(
    ("transport", "kept"),
    [
        (http("cut"), False),
        (http("cut", name="vendor"), False),
        (http("kept", name="company"), True),
        (composite([http("cut"), http("cut")]), False),
        (composite([http("kept", name="company"), http("cut")]), True),
        (composite({"vendor": http("cut"), "company": transformed(http("other"))}), False),
        (composite({"company": http("kept"), "vendor": composite({"company": http("cut")})}), True),
    ],
)
def test_spark_gets_no_transport_of_a_backend_that_is_cut_off(in_task, inject, transport, kept):
    rules = [rule({"backend": "vendor|nobody"}, regex=True, emit=False)]
    with in_task():
        stock = inject(transport)
    with in_task({}, *rules):
        properties = inject(transport)
    assert stock and "/cut" not in str(properties)
    assert ("/kept" in str(properties)) == bool(properties) == kept
    if kept:
        assert properties["spark.openlineage.transport.type"] == transport["type"]


@pytest.mark.parametrize(
    ("policy", "conf", "off", "on"),
    [
        ({"include_error_details": False}, None, "errorMessage", "sql"),
        ({"mask": ["sql_literals"]}, None, "sql", "ownership"),
        ({"include_run_conf": False}, None, "spark_properties", "sql"),
        ({"include_run_conf": False}, CUSTOMER, "sql", "ownership"),
        ({}, mark(NO_CONF), "sql", "ownership"),
        ({"include_only": ["lineage"]}, None, "ownership", "columnLineage"),
    ],
)
def test_sparks_facets_are_switched_off_by_kind(in_task, inject, policy, conf, off, on):
    with in_task(policy, conf=conf):
        properties = inject(http("kept"))
    assert properties[f"spark.openlineage.facets.{off}.disabled"] == "true"
    assert f"spark.openlineage.facets.{on}.disabled" not in properties


def test_a_fault_injects_nothing_into_spark(in_task, inject, monkeypatch):
    monkeypatch.setattr(hand_offs, "current_decisions", lambda now: 1 / 0)
    with in_task():
        assert inject(http("cut")) == {}


@pytest.fixture
def consume(monkeypatch, configure):
    """The consumer's entry for an asset event of `p.t`. The producer is stored as Airflow would store it."""

    def entry_under(theirs, *, ours=NOTHING, job="p.t", run_id="r", conf=None, uri="s3://kyc/c-7731/id.png"):
        configure(openlineage__emission_policy="[]")
        dag = round_trip(bash("t", dag=DAG("p", schedule=None), lineage_policy=theirs).dag)
        monkeypatch.setattr(
            database, "tasks_named", lambda name: [(dag, name[2:])] if name[:2] == "p." else []
        )
        monkeypatch.setattr(database, "confs_of", lambda dag_id, ids: [conf or {} for _ in ids])
        asset_event = {"asset_uri": uri, "asset_event_extra": {"rows": "mk_extra"}, "dag_run_id": run_id}
        entry = {"job": {"namespace": "default", "name": job}, "airflow": {"asset_events": [asset_event]}}
        event = {"run": {"facets": {"jobDependencies": {"upstream": [entry]}}}}
        return json.dumps(redact_event(event, hand_offs.with_producers(ours, event, None), Facts()))

    return entry_under


def test_a_producers_run_passes_on_what_it_has_inherited(consume):
    assert "mk_extra" in consume({}, conf=CUSTOMER)
    assert "mk_extra" not in consume({}, conf=CUSTOMER | mark(NO_CONF))


def test_an_asset_event_from_outside_airflow_is_sent_as_it_is(consume):
    assert "mk_extra" in consume({}, job="elsewhere", run_id=None)
    assert "mk_extra" not in consume({}, job="elsewhere")


def test_an_unknown_producers_asset_is_not_named_unless_the_consumer_names_it(consume):
    sent = consume({}, job="p.lost")
    assert "p.lost" in sent and "s3://kyc" not in sent


def test_a_lost_task_of_a_dag_that_hides_tasks_is_not_named(consume):
    assert "p.lost" not in consume({"hide_silenced_tasks": True}, job="p.lost")


def test_a_lost_task_of_a_dag_whose_record_is_damaged_is_not_named(consume, monkeypatch):
    assert "p.lost" in consume({}, job="p.lost")
    monkeypatch.setattr(record, "encode", lambda _: "{")
    assert "p.lost" not in consume({}, job="p.lost")


def test_an_asset_goes_if_producer_and_consumer_give_it_different_names(consume):
    moving, hiding = {"s3://kyc/(.*)": r"s3://prod/\1"}, {"s3://kyc/.*": "s3://kyc/all"}
    assert "s3://kyc/all" in consume({"rename_datasets": hiding}, ours=plan(rename_datasets=hiding).plan)
    for theirs, ours in [(moving, hiding), (hiding, moving)]:
        sent = consume({"rename_datasets": theirs}, ours=plan(rename_datasets=ours).plan)
        assert "p.t" in sent and "c-7731" not in sent


@pytest.mark.once
def test_a_producers_slow_regex_takes_its_entry_and_not_the_event(consume):
    sent = consume({"exclude_datasets": [r"s3://kyc/(\w|\w\w)+\d"]}, uri="s3://kyc/" + "a" * 80)
    assert "jobDependencies" in sent and "s3://kyc" not in sent

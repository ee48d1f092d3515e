"""One event through the real adapter and client, to transports of many shapes."""

import json
import logging
import pickle

import pytest
from airflow.models import DagRun
from airflow.providers.openlineage.plugins import adapter
from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter
from openlineage.client.event_v2 import InputDataset, Job, Run, RunEvent, RunState
from openlineage.client.facet_v2 import sql_job

from ol_authoring._compat import transports
from ol_authoring._enforcement import issuer, permits
from ol_authoring._redaction.redactor import Redactor
from tests.cli.project import _forget_transport, rule
from tests.support.backends import BOXES, RECEIPT, box, composite, receipt_of, transformed
from tests.support.compat import DAG, bash
from tests.support.redaction import RUN_ID

pytestmark = pytest.mark.every_version

VENDOR = {"backend": "vendor"}
NO_SQL = rule(VENDOR, include_sql=False)
PAIR = composite({"company": box("company"), "vendor": box("vendor")})


@pytest.fixture
def send(configure):
    """Gives the text of the event that each box has got."""

    def send_under(transport, *rules, policy=None, receipts=False, times=1, run=None, facets=()):
        configure(
            openlineage__emission_policy=json.dumps(rules),
            openlineage__transport=json.dumps(transport),
            ol_authoring__receipts=receipts,
        )
        _forget_transport()
        task = bash("t", dag=DAG("d", schedule=None, tags=["pii"]), lineage_policy=policy)
        for _ in range(times):
            BOXES.clear()
            event = RunEvent(
                eventType=RunState.START,
                eventTime="2026-01-01T00:00:00Z",
                run=Run(RUN_ID, dict(facets)),
                job=Job(
                    "ns", "d.t", {"sql": sql_job.SQLJobFacet(f"SELECT 'mk_sql_x' -- {'padding ' * 300}")}
                ),
                inputs=[InputDataset("s3://lake", "staff")],
            )
            with permits.under(pickle.loads(pickle.dumps(issuer.for_task(task, "d", "t", run)))):
                OpenLineageAdapter().emit(event)
        return {name: text for name, (text,) in BOXES.items()}

    yield send_under
    _forget_transport()


def with_sql(sent):
    return {name for name, text in sent.items() if "mk_sql_x" in text}


SHAPES = {
    "keys": PAIR,
    "the vendor first": composite({"vendor": box("vendor"), "company": box("company")}),
    "names in a list": composite([box("company", name="company"), box("vendor", name="vendor")]),
    "nested": composite(
        {"all": composite({"company": box("company"), "out": composite({"vendor": box("vendor")})})}
    ),
    "a composite's name": composite(
        {"company": composite({"a": box("company")}), "vendor": composite([box("vendor")])}
    ),
    "a transformer's name": composite({"company": box("company"), "vendor": transformed(box("vendor"))}),
    "behind a transformer": composite(
        {"company": box("company"), "x": transformed(box("vendor", name="vendor"))}
    ),
    "one transformer for both": transformed(transformed(PAIR)),
    "one down": composite({"down": box("down"), "company": box("company"), "vendor": box("vendor")}),
    "failover": composite(
        {
            "company": composite(
                {name: box(name) for name in ("down", "company", "spare")}, continue_on_success=False
            ),
            "vendor": composite([box("down"), box("vendor"), box("spare")], continue_on_success=False),
        }
    ),
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_vendor_gets_less_and_the_company_the_very_same_bytes(send, shape):
    before, after = send(shape), send(shape, NO_SQL, times=2)  # a second client must still find the names
    assert with_sql(before) == before.keys() == after.keys() == {"company", "vendor"}
    assert with_sql(after) == {"company"} and after["company"] == before["company"]
    assert '"staff"' in after["vendor"]


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_settings_name_the_backends_that_a_client_has(send, shape):
    send(shape)
    client = OpenLineageAdapter().get_or_create_openlineage_client()
    assert transports.configured() == transports.backends_of(client.transport) != []


@pytest.mark.parametrize(
    ("settings", "order", "reached"),
    [
        ({"continue_on_success": False}, "company vendor", {"company"}),
        ({"continue_on_success": False}, "vendor company", {"vendor"}),
        ({"continue_on_success": False, "sort_transports": True}, "company vendor", {"vendor"}),
        ({"continue_on_failure": False}, "vendor down company", {"vendor"}),
        ({"continue_on_failure": False}, "vendor company", {"vendor", "company"}),
    ],
)
def test_order_priority_and_continuing_keep_their_meaning(send, settings, order, reached):
    shape = composite({name: box(name, priority=int(name == "vendor")) for name in order.split()}, **settings)
    assert send(shape).keys() == send(shape, NO_SQL).keys() == reached
    assert send(shape, rule(VENDOR, emit=False)).keys() == reached - {"vendor"}


def test_neither_an_author_nor_a_lock_nor_an_exception_beats_a_backends_rule(send):
    granted = {**rule({"dag_id": "d"}, locked=True, include_sql=True), "exception": True, "description": "x"}
    assert with_sql(send(PAIR, NO_SQL, granted, policy={"include_sql": True})) == {"company"}


@pytest.mark.parametrize(
    ("scope", "regex", "expected"),
    [
        ({**VENDOR, "tag": "pii"}, False, {"company"}),
        ({**VENDOR, "tag": "other"}, False, {"company", "vendor"}),
        ({"backend": "ven.*"}, True, {"company"}),
        ({"backend": "absent_.*"}, True, {"company", "vendor"}),
        ({"backend": "vendr", "dag_id": ".*"}, True, set()),
    ],
)
def test_every_key_of_the_scope_must_match(send, scope, regex, expected):
    assert with_sql(send(PAIR, rule(scope, regex=regex, include_sql=False))) == expected


def test_a_transport_without_a_name_gets_every_rule_also_in_a_composite_that_has_one(send):
    shape = composite([box("company", name="company"), box("vendor")], name="all")
    assert with_sql(send(shape)) == {"company", "vendor"}
    assert with_sql(send(shape, rule({"backend": "company"}, include_sql=False))) == set()
    assert with_sql(send(shape, rule({"backend": "vend.*"}, regex=True, include_sql=False))) == {"company"}


@pytest.mark.parametrize(("name", "regex"), [("VENDOR.*", True), ("VENDOR", False)])
def test_a_rule_applies_to_a_name_that_the_client_has_lower_cased(send, name, regex, monkeypatch):
    for key in ("COMPANY", "VENDOR"):
        monkeypatch.setenv(f"OPENLINEAGE__TRANSPORT__TRANSPORTS__{key}", json.dumps(box(key.lower())))
    sent = send({"type": "composite"}, rule({"backend": name}, regex=regex, include_sql=False))
    assert (sent.keys(), with_sql(sent)) == ({"company", "vendor"}, {"company"})


def test_a_transport_without_a_name_gets_every_rule(send):
    shape = composite([box("company", name="company"), box("vendor", name="vendor"), box("nameless")])
    assert with_sql(send(shape, NO_SQL)) == {"company"}
    assert (with_sql(send(box("only"))), with_sql(send(box("only"), NO_SQL))) == ({"only"}, set())


@pytest.mark.parametrize(("name", "unprotected"), [("vendr", set()), ("vendr.*", {"company", "vendor"})])
def test_a_name_that_no_transport_has_applies_to_all_and_a_regex_to_none(send, caplog, name, unprotected):
    with caplog.at_level(logging.WARNING, "ol_authoring"):
        sent = send(PAIR, rule({"backend": name}, regex=True, include_sql=False), times=3)
    assert (len(sent), with_sql(sent)) == (2, unprotected)
    (warning,) = [record.getMessage() for record in caplog.records if record.name == "ol_authoring"]
    assert repr(name) in warning and "'company', 'vendor'" in warning


@pytest.mark.parametrize("shape", ["keys", "the vendor first"])
@pytest.mark.parametrize("controls", [{"exclude_datasets": [".*"]}, {"mask_patterns": ["padding"]}])
def test_a_secret_that_airflow_knows_is_hidden_in_every_copy(send, shape, controls, monkeypatch):
    monkeypatch.setattr(adapter._secrets_masker(), "patterns", {"mk_sql_x"})
    sent = send(SHAPES[shape], rule(VENDOR, **controls))
    assert sent["company"] != sent["vendor"]
    assert all("SELECT '***'" in text for text in sent.values())


@pytest.mark.parametrize("is_behind_transformer", [False, True])
def test_a_fault_in_one_copy_withholds_that_copy_alone(send, is_behind_transformer, monkeypatch, caplog):
    shape = composite(
        {"vendor": transformed(box("vendor")), "company": box("company")}, continue_on_failure=False
    )
    before, original = send(shape), Redactor.redacted

    def redacted(self):
        fails = self._plan.denied and bool(self._facts.already_sent) == is_behind_transformer
        return 1 / 0 if fails else original(self)

    monkeypatch.setattr(Redactor, "redacted", redacted)
    assert send(shape, NO_SQL) == {"company": before["company"]}
    assert "d.t, for the backend 'vendor': the event is withheld" in caplog.text


def test_a_backend_that_gets_no_conf_does_not_get_the_password_that_a_floor_masks(send):
    rules = [rule(locked="floor", mask=["secrets"]), rule(VENDOR, include_run_conf=False)]
    error = {"errorMessage": {"message": "postgres://etl:hunter2@db/hr"}}
    sent = send(PAIR, *rules, run=DagRun("d", "run", conf={"user": "etl"}), facets=error)
    assert "postgres://etl:[redacted]@db/hr" in sent["company"]
    assert '"message": "[redacted]"' in sent["vendor"] and "hunter2" not in sent["vendor"]


def test_behind_a_transformer_a_run_with_a_conf_loses_the_facet_that_it_adds(send):
    shape, run = transformed(box("only")), DagRun("d", "run", conf={"user": "etl"})
    assert "mk_added_x" in send(shape, run=run)["only"]
    sent = send(shape, policy={"include_run_conf": False}, run=run)["only"]
    assert "mk_added_x" not in sent and "openlineage_client_version" in sent


def test_an_invalid_rule_withholds_its_own_backends_copy(send, caplog):
    assert send(PAIR, rule(VENDOR, hook_lineage=False)).keys() == {"company"}
    assert (
        "for the backend 'vendor': no event is sent, as a rule that may protect it is broken" in caplog.text
    )
    assert send(PAIR, rule({"bakend": "vendor"}, include_sql=False)) == {}


@pytest.mark.parametrize("scope", [{}, VENDOR], ids=["common", "vendor"])
def test_we_have_the_last_word_after_a_transformer(send, scope):
    shape = composite({"company": box("company"), "vendor": transformed(box("vendor"))})
    assert all(text in send(shape)["vendor"] for text in ("mk_added_x", "zoe@", '"added"'))
    assert "mk_added_x" not in send(shape, rule(scope, include_only=["lineage"]))["vendor"]
    assert '"added"' not in send(shape, rule(scope, exclude_datasets=[".*added"]))["vendor"]
    masked = send(shape, rule(scope, mask=["emails"]))["vendor"]
    assert "mk_added_x" in masked and "zoe@" not in masked
    renamed = json.loads(
        send(shape, rule(scope, rename_datasets={"s3://lake/(.*)": r"s3://lake/x_\1"}))["vendor"]
    )
    assert [dataset["name"] for dataset in renamed["inputs"]] == ["x_staff", "x_added"]  # each once


def test_a_receipt_is_each_backends_own_and_no_policy_or_transformer_removes_it(send):
    shape = composite({"company": box("company"), "vendor": transformed(box("vendor"), by="Strips")})
    policy = {
        "exclude_facets": [RECEIPT],
        "exclude_fields": ["run.facets", "conf"],
        "mask_patterns": [r"\d+"],
    }
    sent = send(shape, rule(VENDOR, include_sql=False, mask=["secrets"]), policy=policy, receipts=True)
    company, vendor = (receipt_of(json.loads(sent[name])) for name in ("company", "vendor"))
    assert (company["withheld"], company["masks"]) == (["conf"], ["mask_patterns"])
    assert (vendor["withheld"], vendor["masks"]) == (["conf", "sql"], ["secrets", "mask_patterns"])
    assert company["rules"] == vendor["rules"]


def test_without_a_policy_a_receipt_is_all_that_changes(send):
    plain, stamped = (json.loads(send(box("only"), receipts=on)["only"]) for on in (False, True))
    assert receipt_of(stamped)["withheld"] == []
    del stamped["run"]["facets"][RECEIPT]
    assert stamped == plain


@pytest.mark.parametrize("shape", [box("only"), transformed(box("only"))], ids=["plain", "transformed"])
def test_a_receipt_counts_towards_the_size_and_says_that_the_event_was_trimmed(send, shape):
    whole = len(send(shape, receipts=True)["only"])
    for limit, is_trimmed in [(whole, False), (whole - 1, True), (2000, True)]:
        text = send(shape, policy={"max_event_bytes": limit}, receipts=True)["only"]
        assert len(text) <= limit and receipt_of(json.loads(text))["trimmed"] is is_trimmed


def test_the_largest_receipt_adds_at_most_400_bytes(send):
    masks = {"mask": ["secrets", "emails", "cards", "sql_literals"], "mask_patterns": ["x"]}
    policy = {"include_only": ["lineage"], **masks}
    without, stamped = (send(box("only"), policy=policy, receipts=on)["only"] for on in (False, True))
    assert 300 < len(stamped) - len(without) <= 400

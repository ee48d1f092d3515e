"""Every code block of the README and the manual is run or checked, here or by the test that it names."""

import configparser
import json
import re
import subprocess
from pathlib import Path

import pytest
import time_machine
from airflow.models import DagRun
from openlineage.client import OpenLineageClient

from ol_authoring import Policy
from ol_authoring._compat import transports
from ol_authoring._core import record
from ol_authoring._core.controls import NAMES
from ol_authoring._decisions.backends import Backend, tightened
from ol_authoring._decisions.decision import hook_filters
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._enforcement import issuer
from ol_authoring._redaction.redactor import redact_event
from ol_authoring._rules.scopes import Target
from ol_authoring._seams import all_seams
from tests.support.docs import PAGES, blocks, is_part_of
from tests.support.home import ROOT

OWNERS = (
    "typing",
    "cli",
    "install",
    "record",
    "recipe",
    "libraries",
    "tutorial",
    "readme",
    "yaml",
    "transport",
)


def check_python(block, namespace):
    exec(compile(block.text, block.heading, "exec"), namespace)


def target_of(rule):
    names = {key: text.replace(".*", "x") for key, text in rule.scope.items()}
    lists = {f"{key}s": (names[key],) for key in ("tag", "owner", "group") if key in names}
    return Target(names.get("dag_id", "d"), names.get("task_id", "t"), names.get("operator", "op"), **lists)


@time_machine.travel("2026-12-01")  # an example expires
def check_rules(block, _):
    if block.language == "ini":
        config = configparser.ConfigParser()
        config.read_string(block.text)
        book = Rulebook(Sources(text=config["openlineage"]["emission_policy"]))
    else:
        book = Rulebook(Sources(files={f"rules.{block.language}": block.text.encode()}))
    assert book.rules and not book.findings and not book.lenient
    for rule in book.rules:
        decisions = tightened(book.decide(target_of(rule)), Backend((str(rule.backend),)))
        assert (
            hook_filters(decisions)
            if "hook" in rule.scope
            else all(decisions[control].value == value for control, value in rule.controls.items())
        )
        assert not any(
            item in decisions[control].value for control in rule.lifts for item in rule.lifts[control]
        )
    if block.file:
        Path(block.file).write_text(block.text)


def check_make(block, _):
    for line in block.text.splitlines():
        program, *arguments = line.partition("#")[0].split()
        assert program == "make"
        subprocess.run(["make", "--dry-run", *arguments], cwd=ROOT, check=True, capture_output=True)


def before_and_after(block):
    lines = block.text.splitlines()
    return [json.loads("".join(line[1:] for line in lines if line[0] != other)) for other in "+-"]


def check_before_and_after(block, namespace):
    """The control in the heading goes on the page's DAG, whose task then gets its permit as in a run."""
    before, after = before_and_after(block)
    conf = before.get("run", {}).get("facets", {}).get("airflow", {}).get("dagRun", {}).get("conf")

    def sent_under(policy):
        task = namespace["payroll"](policy).get_task("pay")
        run = DagRun("payroll", "manual__2026-03-01T00:00:00+00:00", conf=conf)
        permit = issuer.for_task(task, "payroll", "pay", run)
        return redact_event(before, permit.plan, permit.facts) if permit.plan else before

    policy = eval(f"Policy({block.heading.strip('`')})", {"Policy": Policy})
    assert sent_under(policy) == after != before
    assert sent_under(Policy()) == before


CHECKS = {
    "python": check_python,
    "sh": check_make,
    "diff": check_before_and_after,
    **dict.fromkeys(("ini", "json", "yaml"), check_rules),
}


@pytest.mark.once
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_hold_and_its_links_lead_somewhere(
    page, lineage_events, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": page.stem}
    for block in blocks(page):
        if block.owner:
            assert block.owner in OWNERS
        else:
            CHECKS[block.language](block, namespace)
    for name, test in namespace.items():
        if name.startswith("test_"):
            test(lineage_events)
    links = re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text())
    assert [link for link in links if not leads_somewhere(page, *link)] == []


def leads_somewhere(page, file, anchor):
    target = page.parent / file if file else page
    if not anchor:
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.once
def test_the_readme_shows_real_events_before_and_after(lineage_events):
    code = blocks("README.md")[0].text
    before, after = before_and_after(*blocks("README.md", "readme"))

    def event_of(text):
        namespace = {"__name__": "readme"}
        exec(text, namespace)
        return lineage_events(namespace["payroll"](), conf={"employee": "E-20417"}).for_task("pay")

    assert is_part_of(before, event_of(re.sub("@lineage_policy.*", "", code))[-1])
    events = event_of(code)
    assert is_part_of(after, events[-1])
    assert events.kinds == {"lineage"}


@pytest.mark.once
def test_the_transport_in_the_manual_has_the_names_that_its_rules_need():
    (block,) = blocks("docs/backends.md", "transport")
    config = configparser.ConfigParser()
    config.read_string(block.text)
    client = OpenLineageClient(config={"transport": json.loads(config["openlineage"]["transport"])})
    assert [each.names for each in transports.backends_of(client.transport)] == [("company",), ("vendor",)]


@pytest.mark.once
def test_the_record_in_the_manual_opens():
    (block,) = blocks("docs/architecture.md", "record")
    assert json.loads(record.encode(record.decode(block.text))) == json.loads(block.text)


@pytest.mark.once
def test_the_manual_lists_every_control():
    listed = re.findall(
        r"^\| `(\w+)` \| (?:true|false|none|everything) \|", (ROOT / "docs/authoring.md").read_text(), re.M
    )
    assert sorted(listed) == sorted(NAMES)
    assert listed[:4] == ["include_only", "exclude_fields", "mask", "emit"]


@pytest.mark.every_version
def test_the_manual_lists_every_seam():
    words = set(re.findall(r"\w+", (ROOT / "docs/architecture.md").read_text())) | {"class_method"}
    assert [str(seam) for seam in all_seams() if not words >= set(seam.attribute.split("."))] == []

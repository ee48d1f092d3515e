"""Every code block of the README and the manual is run or checked, here or by the test that it names."""

import configparser
import json
import re
import subprocess
from dataclasses import replace

import pytest
import time_machine

from ol_authoring import Policy
from ol_authoring._core import record
from ol_authoring._core.controls import NAMES
from ol_authoring._core.places import Place
from ol_authoring._core.policy import Layer
from ol_authoring._core.target import Target
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._redaction.event import redact
from ol_authoring._redaction.plan import plan_for
from ol_authoring._seams import all_seams
from tests.support.docs import PAGES, blocks
from tests.support.home import ROOT


def check_python(block, namespace):
    exec(compile(block.text, block.heading, "exec"), namespace)


@time_machine.travel("2026-12-01")  # an example expires
def check_rules(block, _):
    if block.language == "ini":
        config = configparser.ConfigParser()
        config.read_string(block.text)
        book = Rulebook(Sources(text=config["openlineage"]["emission_policy"]))
    else:
        book = Rulebook(Sources(path=f"rules.{block.language}", content=block.text.encode()))
    assert book.rules and not book.findings and not book.lenient


def check_make(block, _):
    for line in block.text.splitlines():
        program, *arguments = line.partition("#")[0].split()
        assert program == "make"
        subprocess.run(["make", "--dry-run", *arguments], cwd=ROOT, check=True, capture_output=True)


def check_before_and_after(block, _):
    lines = block.text.splitlines()
    before, after = (json.loads("".join(line[1:] for line in lines if line[0] != other)) for other in "+-")
    policy = eval(f"Policy({block.heading.strip('`')})", {"Policy": Policy})
    decisions = Rulebook(Sources()).decide(Target("d", "t", "op"), (Layer(policy, "task", Place("task")),))
    conf = before.get("run", {}).get("facets", {}).get("airflow", {}).get("dagRun", {}).get("conf")
    plan = replace(plan_for(decisions), conf=conf)
    if decisions.flag("hide_silenced_tasks"):
        plan = replace(plan, dag_id="d", hidden=frozenset({"decrypt"}))
    assert redact(before, plan) == after


CHECKS = {
    "python": check_python,
    "sh": check_make,
    "diff": check_before_and_after,
    **dict.fromkeys(("ini", "json", "yaml"), check_rules),
}


@pytest.mark.once
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_hold_and_its_links_lead_somewhere(page):
    namespace = {"__name__": page.stem}
    for block in blocks(page):
        if block.owner:
            assert block.owner in ("typing", "cli", "install", "record", "recipe", "libraries")
        else:
            CHECKS[block.language](block, namespace)
    links = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.once
def test_the_record_in_the_manual_opens():
    (block,) = blocks("docs/architecture.md", "record")
    assert json.loads(record.encode(record.decode(block.text))) == json.loads(block.text)


@pytest.mark.once
def test_the_manual_lists_every_control():
    listed = re.findall(
        r"^\| `(\w+)` \| (?:true|false|none|everything) \|", (ROOT / "docs/authoring.md").read_text(), re.M
    )
    assert tuple(listed) == NAMES


@pytest.mark.every_version
def test_the_manual_lists_every_seam():
    words = set(re.findall(r"\w+", (ROOT / "docs/architecture.md").read_text())) | {"class_method"}
    assert [str(seam) for seam in all_seams() if not words >= set(seam.attribute.split("."))] == []

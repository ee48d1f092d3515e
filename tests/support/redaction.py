"""Redacts single events of the client's own classes, for the places and spellings that no run reaches."""

import copy
from typing import NamedTuple

from openlineage.client.event_v2 import Job, Run, RunEvent, RunState
from openlineage.client.facet_v2 import error_message_run, source_code_job
from openlineage.client.serde import Serde

from ol_authoring import Policy
from ol_authoring._core.errors import Place
from ol_authoring._core.policy import Layer
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._redaction import redactor as redaction
from ol_authoring._redaction.facts import Facts, facts_of_operator, is_conf
from ol_authoring._redaction.outlines import Code
from ol_authoring._redaction.plan import Plan, plan_for
from ol_authoring._rules.scopes import Target

RUN_ID = "01a2ad05-6b6f-72f6-8b22-86c6a4e0592d"


class PlanAndFacts(NamedTuple):
    plan: Plan
    facts: Facts = Facts()


def plan(attributes=None, renderers=None, conf=None, run_id="", code=Code(), **controls):  # noqa: B008
    layer = Layer(Policy(**controls), "task", Place("dag.py", 1))
    decisions = Rulebook(Sources()).decide(Target("d", "t", "op"), (layer,))
    facts = facts_of_operator(attributes or {}, renderers or {})
    return PlanAndFacts(plan_for(decisions), facts._replace(has_conf=is_conf(conf), run_id=run_id, code=code))


def redact(event, plan):
    return redaction.redact_event(event, *plan)


def _event(run=None, job=None, inputs=()):
    return RunEvent(
        eventType=RunState.FAIL,
        eventTime="2026-01-01T00:00:00Z",
        run=Run(RUN_ID, run or {}),
        job=Job("ns", "d.t", job or {}),
        inputs=list(inputs),
    )


def redacted(plan, run=None, job=None, inputs=()):
    event = _event(run, job, inputs)
    before = copy.deepcopy(event)
    result = Serde.to_dict(redact(event, plan))
    assert event == before
    return result


def warnings_for(plan, **parts):
    warnings = []
    redaction.redact_event(_event(**parts), *plan, warn=warnings.append)
    return warnings


def run_facets(plan, **facets):
    return redacted(plan, run=facets)["run"]["facets"]


def task_info(plan, **task):
    return run_facets(plan, airflow={"task": task})["airflow"]["task"]


def source(plan, text):
    facets = {"sourceCode": source_code_job.SourceCodeJobFacet("python", text)}
    return redacted(plan, job=facets)["job"]["facets"]["sourceCode"]["sourceCode"]


def error(plan, message, trace=None):
    facet = error_message_run.ErrorMessageRunFacet(message, "python", trace)
    return run_facets(plan, errorMessage=facet)["errorMessage"]

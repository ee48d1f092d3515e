"""What a task hands on keeps its protection: a triggered run's conf, Spark's settings and asset events.

A run inherits rules by a mark in its conf. Anyone who can trigger a run can write one, so it can only
withhold more, and only by three controls. Spark sends its own events, so all that it can get is settings.
"""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any

from ol_authoring._compat import assets, config, database, objects, task_source, transports
from ol_authoring._core import controls as table
from ol_authoring._core.controls import TASK_EVENTS
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.record import RecordError
from ol_authoring._decisions import backends
from ol_authoring._decisions.backends import Backend, is_hidden
from ol_authoring._decisions.decision import Decisions
from ol_authoring._decisions.merge import tightened_by
from ol_authoring._enforcement import current_task
from ol_authoring._enforcement.current_task import CurrentTask
from ol_authoring._fields import paths, shapes
from ol_authoring._redaction import tree
from ol_authoring._redaction.datasets import NewNames, uri_of
from ol_authoring._redaction.facts import MARK, SECTION, has_mark, is_conf
from ol_authoring._redaction.plan import NOTHING, SILENT, Plan, plan_for, withheld_onwards
from ol_authoring._resolution import audit, decide
from ol_authoring._rules import validation
from ol_authoring._rules.rule import Rule, RulePosition
from ol_authoring._rules.scopes import BACKEND

VERSION = 1
_MAX_CHARACTERS = 20_000
_MASKS = ("mask", "mask_patterns")
_POSITION = RulePosition("inherited from the task that triggered this run")
#: What is inherited where it is not known what should be.
IN_DOUBT = Rule(_POSITION, {}, {"include_run_conf": False})


def apply_mark(decisions: Decisions, conf: Any, warn: Callable[[str], object] = lambda _: None) -> Decisions:
    """The decisions in a run with this conf. A lock that binds authors binds the mark too."""
    if not has_mark(conf):
        return decisions
    is_alone = isinstance(conf[SECTION], Mapping) and len(conf[SECTION]) == 1
    path = f"run.facets.airflow.dagRun.conf.{SECTION}" + ("" if is_alone else f".{MARK}")
    rules = [Rule(RulePosition("the mark itself"), {}, {"exclude_fields": (path,)})]
    for rule in _read_mark(conf):
        if rule is IN_DOUBT:
            warn(f"conf is withheld, as its key {SECTION!r} holds no mark that this release can read.")
        controls = dict(rule.controls)
        for name in [name for name in controls if decisions[name].locked and not decisions[name].floor]:
            warn(f"the run does not inherit {name!r}, which is locked: {decisions[name].where}")
            del controls[name]
        rules.append(replace(rule, controls=controls))
    result = tightened_by(decisions, tuple(rule for rule in rules if rule.backend is None))
    for_backends = (*decisions.backend_rules, *(rule for rule in rules if rule.backend))
    return replace(result, rules=decisions.rules, backend_rules=for_backends)


def rules_to_hand_on(decisions: Decisions, *, has_password: bool) -> list[Rule]:
    """What a task passes on to all backends, and then to each for which it passes on more."""
    common = _protection(decisions, has_password)
    rules = [Rule(_POSITION, {}, common)] if common else []
    for rule in decisions.backend_rules:
        if (own := _protection(tightened_by(decisions, (rule,)), has_password)) != common:
            rules.append(Rule(_POSITION, {BACKEND: str(rule.backend)}, own, match_mode=rule.match_mode))
    return rules


def with_mark(conf: Mapping[str, Any], rules: Iterable[Rule]) -> Mapping[str, Any]:
    """A copy of a conf with a mark. One that it has already, as a forwarded conf does, stays in force."""
    section = conf.get(SECTION) or {}
    if not isinstance(section, Mapping):  # that counts as a damaged mark
        return conf
    earlier = _read_mark(conf) if has_mark(conf) else []
    texts = dict.fromkeys(json.dumps(rule.as_written(), sort_keys=True) for rule in (*earlier, *rules))
    encoded = b64encode(f"[{', '.join(texts)}]".encode()).decode()  # a task may put its conf into a command
    return {**conf, SECTION: {**section, MARK: {"version": VERSION, "rules": encoded}}}


def _protection(decisions: Decisions, has_password: bool) -> dict[str, Any]:
    """The other run cannot tell which value is a password param's, so it withholds them all."""
    controls: dict[str, Any] = {name: decisions.names(name) for name in _MASKS if decisions.names(name)}
    if "conf" in withheld_onwards(decisions) or (has_password and "secrets" in decisions.names("mask")):
        controls["include_run_conf"] = False
    return controls


def _read_mark(conf: Any) -> list[Rule]:
    with suppress(Exception):  # it can be anything, and must not fail a task
        mark = conf[SECTION][MARK]
        if mark["version"] == VERSION and len(mark["rules"]) <= _MAX_CHARACTERS:
            rules = [validation.rule_of(entry, _POSITION) for entry in json.loads(b64decode(mark["rules"]))]
            if rules and all(map(_is_inheritable, rules)):
                return rules
    return [IN_DOUBT]


def _is_inheritable(rule: Rule) -> bool:
    has_known_keys = rule.scope.keys() <= {BACKEND} and rule.controls.keys() <= {*_MASKS, *IN_DOUBT.controls}
    return has_known_keys and {table.withholds(*setting) for setting in rule.controls.items()} == {True}


def current_decisions(now: CurrentTask) -> Decisions:
    book, dag_id = config.rulebook(), now.dag.dag_id
    if now.task is None:
        return apply_mark(decide.for_dag(book, now.dag, dag_id), now.conf)
    return apply_mark(decide.for_task(book, now.task, dag_id, now.task.task_id), now.conf)


def conf_to_hand_on(conf: Any, run_id: str | None) -> object:
    """The conf of a run that is being triggered, with what it inherits and without a hidden parent."""
    with suppress(ValueError):  # Airflow refuses such a conf itself
        conf = json.loads(conf) if isinstance(conf, str) else conf
    if conf and not isinstance(conf, Mapping):
        return conf
    try:
        now = current_task.current()
        if now is None or config.rulebook(fresh=True).sources.disabled:
            return conf
        decisions = current_decisions(now)
        passwords = task_source.password_values(now.dag, now.task, now.conf)
        hides_parent, rules = decisions.hidden, rules_to_hand_on(decisions, has_password=bool(passwords))
    except Exception as error:
        audit.log.error("The triggered run gets no parent and withholds its conf: %r", error)
        hides_parent, rules = True, [IN_DOUBT]
    if hides_parent and tree.text_at(conf, SECTION, "parentJobName"):
        rest = {key: value for key, value in conf[SECTION].items() if "parent" not in key.lower()}
        conf = {key: value for key, value in (conf | {SECTION: rest}).items() if key != SECTION or rest}
    if rules and (is_conf(conf) or (run_id and not shapes.is_generated_run_id(run_id))):
        return with_mark(conf or {}, rules)
    return conf


Properties = dict[str, str]
#: What may be injected, and the decisions that Spark's events are then to follow.
Allowed = tuple[Properties, list[Decisions]]

_TRANSPORT = "spark.openlineage.transport."
_NAMED = f"{_TRANSPORT}transports."
#: The facets of Spark's listener that can hold each kind. A plan or an error can quote a statement.
_SPARK_FACETS = {
    "sql": "sql spark.logicalPlan spark_unknown debug errorMessage spark_jobDetails icebergScanReport",
    "source": "spark_jobDetails",
    "errors": "errorMessage spark.exception debug",
    "conf": "spark_properties environment-properties environmentVariables debug",
    "values": "spark_properties environment-properties environmentVariables debug spark.logicalPlan "
    "spark_unknown subset dataQualityMetrics icebergScanReport icebergCommitReport",
    "people": "ownership spark_applicationDetails environment-properties",
    "docs": "documentation spark_jobDetails",
    "tags": "tags",
    "links": "spark_applicationDetails environment-properties gcp_dataproc gcp_lineage catalog",
}


def limit_spark_properties(properties: Properties) -> Properties:
    """The parent or the transports that the provider would inject, as the running task's policy allows."""
    try:
        now = current_task.current()
        if now is None or not properties:
            return properties
        decided = [common := current_decisions(now)]
        if f"{_TRANSPORT}type" in properties:
            properties, decided = _allowed_transports(properties, common)
        elif tightened_by(common, common.backend_rules).hidden:
            properties = {}  # Spark may have transports of its own, so it gets no parent that any must not
        withheld = {kind for each in decided for kind in withheld_onwards(each)}
        if any("sql_literals" in each.names("mask") for each in decided):  # Spark cannot mask
            withheld.add("sql")
        if "conf" in withheld and is_conf(now.conf):  # what Spark makes at run time can hold it
            withheld |= {"sql", "errors", "values"}
        facets = sorted({facet for kind in withheld for facet in _SPARK_FACETS.get(kind, "").split()})
        switches = {f"spark.openlineage.facets.{facet}.disabled": "true" for facet in facets}
        if "sql" in withheld:
            switches["spark.openlineage.columnLineage.descriptionsEnabled"] = "false"
        # What is injected replaces the task's own settings, which each operator has in a template field.
        own = str([getattr(now.task, name, None) for name in getattr(now.task, "template_fields", ())])
        return properties | {key: value for key, value in switches.items() if key not in own}
    except Exception as error:
        audit.log.error("Nothing is injected into Spark, as the task's policy is unknown: %r", error)
        return {}


def _allowed_transports(properties: Properties, decisions: Decisions) -> Allowed:
    """The provider injects an HTTP transport, or those that are directly inside a composite."""
    # The listener's module is still being imported when this one is.
    from airflow.providers.openlineage.plugins.listener import get_openlineage_listener

    root = get_openlineage_listener().adapter.get_or_create_openlineage_client().transport
    decided = []
    for leaf, backend in zip(transports.leaves(root), transports.backends_of(root), strict=True):
        if leaf.kind != "http" or leaf not in (root, *transports.children_of(root)):
            continue
        if (own := backends.tightened(decisions, backend)).flag("emit"):
            decided.append(own)
        elif leaf.name:
            prefix = f"{_NAMED}{leaf.name}."
            properties = {key: value for key, value in properties.items() if not key.startswith(prefix)}
        else:  # the provider writes a part without a name over the composite's own keys
            kept = (_NAMED, f"{_TRANSPORT}continueOnFailure")
            properties = {key: value for key, value in properties.items() if key.startswith(kept)}
            properties[f"{_TRANSPORT}type"] = "composite"
    return (properties, decided) if decided else ({}, [decisions])


_PARENT = paths.parsed("run.facets.parent")
_PARENT_IN_CONF = frozenset(paths.with_copies([paths.parsed("run.facets.airflow.dagRun.conf.openlineage")]))
_DAG = paths.with_twins([paths.parsed("run.facets.airflow.dag")])
#: Only Airflow 2 has this, and writes into it each asset that an alias has come to stand for.
_CONDITION = ("timetable", "dataset_condition")


def with_producers(plan: Plan, event: object, backend: Backend | None) -> Plan:
    """The plan with those of the tasks whose assets started the run, as its events repeat parts of theirs."""
    dags = [dag for path in _DAG if (dag := tree.get(event, *path))]
    if any(tree.get(dag, *_CONDITION) and _has_protected_alias(dag, backend) for dag in dags):
        plan, dags = replace(plan, excluded=plan.excluded | {(*path, *_CONDITION) for path in _DAG}), []
    by_job: dict[str, list[object]] = {}
    for entry in tree.items_at(event, "run", "facets", "jobDependencies", "upstream"):
        for asset_event in tree.items_at(entry, "airflow", "asset_events"):
            by_job.setdefault(tree.text_at(entry, "job", "name"), []).append(asset_event)
    plans = {job: _producer_plan(job, each, plan, dags, backend) for job, each in by_job.items()}
    return replace(plan, upstream={job: theirs for job, theirs in plans.items() if theirs != NOTHING})


def _producer_plan(
    job: str, asset_events: list[object], ours: Plan, our_dag: object, backend: Backend | None
) -> Plan | None:
    """None hides the job. An asset event is dropped where it is not known which name its asset may have."""
    uris = set(map(uri_of, asset_events))
    run_ids = {tree.text_at(each, "dag_run_id") for each in asset_events} - {""}
    try:
        plans = list(_plans_of(job, run_ids, backend))
        if None in plans:
            return None
        if run_ids and not plans:  # an asset event from outside Airflow has no run, and no policy
            raise PolicyError("it is in no stored DAG")
        theirs = reduce(Plan.for_upstream, filter(None, plans), NOTHING)
        # Of two new names, either could show what the other is there to hide.
        namings = [NewNames(plan.renames, assets.names_of_uri) for plan in (ours, theirs)]
        dropped = {uri for uri in uris if len({names.of_uri(uri) for names in namings} - {None}) > 1}
    except RecordError:  # the task may be a hidden one that the DAG has lost
        return None
    except Exception as error:
        audit.warn(job, f"its policy is unknown, so its asset events are repeated as lineage alone: {error}")
        theirs, dropped = SILENT, uris.difference(tree.texts_in(our_dag))  # our schedule names those anyway
    return replace(theirs, datasets=(*theirs.datasets, *map(re.escape, sorted(dropped))))


def _plans_of(job: str, run_ids: set[str], backend: Backend | None) -> Iterator[Plan | None]:
    """One for each task that the job's name can stand for, and each of its runs."""
    book = config.rulebook()
    for dag, task_id in database.tasks_named(job):
        if task_id not in dag.task_dict:
            if decide.all_tasks(book, dag).hidden(backend).covers_instance(task_id):
                yield None
            continue
        decisions = decide.for_task_or_none(book, dag, task_id)
        if decisions is None or is_hidden(decisions, backend):
            yield None
            continue
        confs: list[object] = [*database.confs_of(dag.dag_id, run_ids)]
        if len(confs) < len(run_ids):  # a deleted run may have had any
            confs.append("unknown")
        for conf in confs or [{}]:
            yield _in_run(backends.tightened(apply_mark(decisions, conf), backend), dag, conf)


def _in_run(decisions: Decisions, dag: objects.DAG, conf: object) -> Plan:
    """A task can write its run's conf, or a password in that, into an asset event or a run id."""
    plan, withheld = plan_for(decisions), withheld_onwards(decisions)
    had_password = (
        "secrets" in plan.masks and isinstance(conf, dict) and task_source.password_values(dag, None, conf)
    )
    if had_password or (is_conf(conf) and "conf" in withheld):
        withheld |= {"values", "links"}
    return replace(plan, denied=withheld)


def _has_protected_alias(dag: object, backend: Backend | None) -> bool:
    try:
        writers = database.writers_by_alias(tree.text_at(dag, "dag_id"))
        by_writer = [[*_plans_of(job, set(), backend)] for job in writers]
        return any(plan != NOTHING for plans in by_writer for plan in plans or [SILENT])
    except Exception:  # a policy that is unknown may protect it
        return True


def paths_naming_hidden_trigger(event: object, backend: Backend, *, is_for_dag: bool) -> set[paths.Path]:
    """The fields that name the task which triggered the run, if that may be hidden from this backend.

    A task that is hidden from all backends never gets into the run's conf.
    """
    name = next(filter(None, (tree.text_at(event, *path, "parentJobName") for path in _PARENT_IN_CONF)), None)
    if name is None:
        return set()
    book = config.rulebook()
    if not any(_may_hide(rule) and backend.gets(rule) for rule in book.backend_rules):
        return set()
    if not is_for_dag:  # a worker cannot read another DAG
        return {*_PARENT_IN_CONF}
    with suppress(Exception):  # a DAG that cannot be read may hide it
        tasks = database.tasks_named(name)
        if not any(is_hidden(decide.for_task_or_none(book, dag, task_id), backend) for dag, task_id in tasks):
            return set()
    return {*_PARENT_IN_CONF, _PARENT}


def _may_hide(rule: Rule) -> bool:
    return bool(rule.fault) or TASK_EVENTS in rule.expanded or "hide_silenced_tasks" in rule.expanded

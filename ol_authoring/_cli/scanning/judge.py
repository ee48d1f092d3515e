"""Finds what the policy of some DAGs forbids, by redacting each event and seeing what changes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ol_authoring._cli.analysis.subjects import Subject, by_dag
from ol_authoring._cli.scanning import jobs
from ol_authoring._cli.scanning.reading import Event
from ol_authoring._compat import assets, config
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.values.shaping import Renames
from ol_authoring._decisions.hidden import DecidedTasks
from ol_authoring._fields.event import EVENT
from ol_authoring._fields.field import REDACTED, Field
from ol_authoring._fields.paths import ANY, Path, parsed
from ol_authoring._redaction import facts, tree
from ol_authoring._redaction.datasets.names import Name, NewNames, names_in
from ol_authoring._redaction.event import redact
from ol_authoring._redaction.facts import Facts
from ol_authoring._redaction.guesses import statements
from ol_authoring._redaction.guesses.secret_keys import Secrets
from ol_authoring._redaction.plan import NOTHING, Plan, plan_for

_WHOLE_EVENT = (ANY,)
_TASK_INFO = parsed("run.facets.airflow.task")
#: Every operator has these attributes, and only full task info shows them.
_OF_FULL_INFO = ("do_xcom_push", "pool_slots")


class Judge:
    def __init__(self, subjects: Sequence[Subject]) -> None:
        self._by_ids = {(subject.target.dag_id, subject.target.task_id): subject for subject in subjects}
        self._by_name = {subject.target.name: subject for subject in subjects}
        self._dags = by_dag(subjects)
        self._hidden = {
            dag_id: DecidedTasks(dag_id, [(task.target, task.decisions) for task in tasks]).hidden()
            for dag_id, (_, *tasks) in self._dags.items()
        }
        self.secrets = Secrets(config.secret_names())
        #: By DAG, the number of events whose task or DAG was not loaded.
        self.not_judged: Counter[str] = Counter()

    def forbidden_in(self, event: Event) -> set[Path]:
        dag_id, task_id = jobs.dag_and_task_of(event)
        subject = self._by_ids.get((dag_id, task_id))
        if subject is None and task_id:  # ids that were read from a job's name can be cut at the wrong dot
            subject = self._by_name.get(f"{dag_id}.{task_id}")
        if subject is None:
            self.not_judged[dag_id] += 1
            return set()
        if not subject.decisions.flag("emit"):
            return {_WHOLE_EVENT}
        forbidden = set(_never_built(event, subject))
        plan = plan_for(subject.decisions, self._hidden[subject.target.dag_id])
        if plan == NOTHING:
            return forbidden
        try:
            allowed = redact(event, *_for_sent_event(event, plan, self.secrets))
        except PolicyError:  # it would be withheld
            return {_WHOLE_EVENT}
        return forbidden.union(_changes(event, allowed, EVENT, ()))

    def remarks_on(self, dag_id: str, masks: Sequence[str]) -> Iterator[str]:
        """Why it would not help to put some masks on a DAG."""
        lacking: set[str] = set()
        locks: set[str] = set()
        for subject in self._dags.get(dag_id, ()):
            missing = set(masks).difference(subject.decisions.names("mask"))
            lacking |= missing
            decision = subject.decisions["mask"]
            if missing and decision.lock and not decision.floor:
                locks.add(decision.lock.label)
        if dag_id in self._dags and (present := [mask for mask in masks if mask not in lacking]):
            yield f"Today's policy already masks {', '.join(present)}."
        for label in sorted(locks):
            yield f"Where {label} applies, it locks mask. Ask an admin to add the masks there."


def _for_sent_event(event: Event, plan: Plan, secrets: Secrets) -> tuple[Plan, Facts]:
    """The plan and the facts for an event that may have been redacted already, and must then stay."""
    known = facts.of_event(event)._replace(asset_names=assets.names_of_uri, secrets=secrets)
    if plan.masks_sql and not any(statements.databases_in(event)):
        # The event does not name its database. PostgreSQL's dialect leaves masked SQL as it is.
        known = known._replace(databases=("postgres",))
    if plan.renames and _may_be_renamed_already(event, plan.renames):
        plan = replace(plan, renames=Renames())
    return plan, known


def _never_built(event: Event, subject: Subject) -> Iterator[Path]:
    """What the provider would have left out by itself."""
    if subject.target.is_dag:
        return
    info = tree.get(event, *_TASK_INFO)
    is_full = any(tree.get(info, key) is not None for key in _OF_FULL_INFO)
    if is_full and not subject.decisions.flag("include_full_task_info"):
        yield _TASK_INFO
    if not subject.decisions.flag("extract_operator_metadata") and jobs.name_of(event) == subject.target.name:
        for path in map(parsed, ("inputs", "outputs", "job.facets.sourceCode", "job.facets.sql")):
            if tree.get(event, *path):
                yield path


def _may_be_renamed_already(event: Event, renames: Renames) -> bool:
    """Whether a name that matches a regex can be a new name itself, and only looks like an old one."""
    names = NewNames(renames, assets.names_of_uri)
    written = {Name.parsed(new) for new in renames.values()}
    moves = [(old, new) for old in names_in(event) if (new := names.of(old))]
    return any(old in written or names.of(new) for old, new in moves)


def _changes(before: Any, after: Any, field: Field, path: Path) -> Iterator[Path]:
    """The outermost fields that differ. A key that is data, such as a hidden task's id, is given as `*`."""
    if before == after or before in ({}, [], "", REDACTED):
        return
    if field.is_free:
        yield path
    elif isinstance(before, dict) and isinstance(after, dict):
        for key, value in before.items():
            entry = field.entry_for(key)
            is_data = key not in field.parts and field.rest is not None and field.role != "task"
            if value is not None:
                yield from _changes(value, after.get(key), entry, (*path, ANY if is_data else key))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for old, new in zip(before, after, strict=True):
            yield from _changes(old, new, field, path)
    else:
        yield path

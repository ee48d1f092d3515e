"""`redact`: what the policy of some DAGs makes of captured events. `scan --dags` asks the same."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ol_authoring._cli import captures
from ol_authoring._cli.captures import Captures, Event, Unreadable
from ol_authoring._cli.console import Console, Stream
from ol_authoring._cli.survey import Subject, Survey, by_dag
from ol_authoring._compat import assets, config
from ol_authoring._core.controls import DAG_EVENTS, TASK_EVENTS
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.text import counted, listed
from ol_authoring._core.values import Renames
from ol_authoring._decisions.backends import NONE_HIDDEN, DecidedTasks, Hidden
from ol_authoring._decisions.decision import Decisions
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._fields.event import EVENT
from ol_authoring._fields.field import ENVELOPE, REDACTED, Field
from ol_authoring._fields.paths import ANY, Path, parsed
from ol_authoring._redaction import tree
from ol_authoring._redaction.datasets import Name, NewNames, names_in
from ol_authoring._redaction.facts import Facts, databases_in, facts_of_event, is_dag_event
from ol_authoring._redaction.plan import NOTHING, Plan, plan_for
from ol_authoring._redaction.redactor import redact_event
from ol_authoring._redaction.secrets import Secrets
from ol_authoring._resolution.decide import DecisionInputs

_CACHE_SIZE = 4096
_NAMED = 5
_WHOLE_EVENT = (ANY,)
_TASK_INFO = parsed("run.facets.airflow.task")
#: Every operator has these attributes, and only full task info shows them.
_OF_FULL_INFO = ("do_xcom_push", "pool_slots")


class PolicyReplay:
    def __init__(self, options: Namespace, console: Console) -> None:
        self.survey = survey = Survey(options, console)
        survey.show_errors()
        self.secrets = Secrets(config.secret_names())
        self._by_ids = {(each.target.dag_id, each.target.task_id): each for each in survey.subjects}
        self._by_name = {each.target.name: each for each in survey.subjects}
        self._dags = by_dag(survey.subjects)
        self._hidden_in = lru_cache(_CACHE_SIZE)(self._find_hidden)
        #: Whether a file failed to load, which may hold the DAG of any event.
        self._is_incomplete = any(finding.code == "import-error" for finding in survey.findings)
        #: By DAG or other job, the number of events whose task or DAG was not loaded.
        self._not_judged: Counter[str] = Counter()

    def notes(self) -> Iterator[str]:
        yield from self.survey.notes(self.survey.subjects)
        if self._not_judged:
            names = listed([name for name, _ in self._not_judged.most_common()], _NAMED)
            yield (
                f"No DAG or task under --dags has the job of {counted(self._not_judged.total(), 'event')}: "
                f"{names}. `scan` does not judge those. `redact` follows the global rules, or a known DAG."
            )
            if self._is_incomplete:
                yield "A file that failed to load may hold their DAG, so `redact` withholds those of Airflow."

    def forbidden_in(self, event: Event) -> set[Path]:
        """The fields that redacting would change, under the rules that were in force on the event's day."""
        subject = self._subject_of(event)
        if subject is None:
            return set()
        book = self.survey.book
        if time := captures.event_time(event):
            book = book.on(time.date())
        decisions = self._decided(book, subject.question)
        if not decisions.flag("emit"):
            return {_WHOLE_EVENT}
        forbidden = set(_never_built(event, decisions))
        plan = plan_for(decisions, self._hidden_in(book, subject.target.dag_id))
        if plan == NOTHING:
            return forbidden
        try:
            known = self._facts_of(event, query_has_conf=False)
            allowed = redact_event(event, *_for_sent_event(event, plan, known))
        except PolicyError:  # it would be withheld
            return {_WHOLE_EVENT}
        return forbidden.union(_changes(event, allowed, EVENT, ()))

    def redacted(self, event: Event) -> Event | None:
        """The event as today's policy lets it leave, or None. Raises PolicyError if a fault withholds it."""
        book = self.survey.book
        subject, (dag_id, task_id) = self._subject_of(event), captures.dag_and_task_of(event)
        if subject is None and task_id and dag_id in self._dags and captures.is_airflow_event(event):
            dag = self._dags[dag_id][0]  # it no longer has that task
            question = dag.question._replace(target=dag.target._replace(task_id=task_id))
            subject = dag._replace(question=question)
        if subject:
            decisions = self._decided(book, subject.question)
            hidden = self._hidden_in(book, subject.target.dag_id)
        elif self._is_incomplete and captures.is_airflow_event(event):
            return None
        else:
            common = book.decide_unowned(DAG_EVENTS if is_dag_event(event) else TASK_EVENTS)
            decisions, hidden = self.survey.asked.tighten(common), NONE_HIDDEN
        if not decisions.flag("emit"):
            return None
        plan = plan_for(decisions, hidden)
        plan = replace(plan, excluded=plan.excluded.union(_never_built(event, decisions)))
        sent = redact_event(event, plan, self._facts_of(event, query_has_conf=True))
        return sent if "job" in sent or "dataset" in sent else None  # it told of an excluded dataset alone

    def _subject_of(self, event: Event) -> Subject | None:
        if not captures.is_airflow_event(event):
            self._not_judged[captures.job_name(event)] += 1
            return None
        dag_id, task_id = captures.dag_and_task_of(event)
        subject = self._by_ids.get((dag_id, task_id))
        if subject is None and task_id:  # ids that were read from a job's name can be cut at the wrong dot
            subject = self._by_name.get(f"{dag_id}.{task_id}")
        if subject is None:
            self._not_judged[dag_id] += 1
        return subject

    def _decided(self, book: Rulebook, question: DecisionInputs) -> Decisions:
        return self.survey.asked.tighten(book.decide(*question))

    def _find_hidden(self, book: Rulebook, dag_id: str) -> Hidden:
        tasks = [
            ((str(task.target.task_id), *task.target.groups), self._decided(book, task.question))
            for task in self._dags[dag_id][1:]
        ]
        return DecidedTasks(dag_id, tasks).hidden()

    def _facts_of(self, event: Event, *, query_has_conf: bool) -> Facts:
        """A query's event does not say whether its run has a conf, so the caller says what to assume."""
        known = facts_of_event(event)._replace(asset_names=assets.names_of_uri, secrets=self.secrets)
        return known._replace(has_conf=query_has_conf) if captures.is_query_event(event) else known


def _for_sent_event(event: Event, plan: Plan, known: Facts) -> tuple[Plan, Facts]:
    """The plan and the facts for an event that may have been redacted already, and must then stay."""
    if plan.masks_sql and not databases_in(event):
        # The event does not name its database. PostgreSQL's dialect leaves masked SQL as it is.
        known = known._replace(databases=("postgres",))
    if plan.renames and _may_be_renamed_already(event, plan.renames):
        plan = replace(plan, renames=Renames())
    return plan, known


def _never_built(event: Event, decisions: Decisions) -> Iterator[Path]:
    """What the provider would have left out by itself."""
    if decisions.events == DAG_EVENTS or not captures.is_airflow_event(event):
        return
    info = tree.get(event, *_TASK_INFO)
    is_full = any(tree.get(info, key) is not None for key in _OF_FULL_INFO)
    if is_full and not decisions.flag("include_full_task_info"):
        yield _TASK_INFO
    if not decisions.flag("extract_operator_metadata") and not captures.is_query_event(event):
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


def run(options: Namespace, console: Console) -> int:
    captures, judge = Captures(options.events), PolicyReplay(options, console)
    shorten = judge.survey.from_here
    events = withheld = faults = 0
    for item in captures:
        place = shorten(str(item.place))
        try:
            if isinstance(item, Unreadable):
                raise PolicyError(item.message)
            sent = judge.redacted(item.event)
            if options.diff:
                _show(item.event, sent, place, console.out)
            elif sent is not None:
                console.out.raw(f"{json.dumps(sent)}\n")
            events, withheld = events + 1, withheld + (sent is None)
        except (PolicyError, RecursionError) as error:
            faults += 1
            console.err.line(f"{place}: error: this is left out, as {error}", "red")
    console.err.notes([*map(shorten, captures.notes()), *judge.notes()])
    console.err.line(f"Redacted {counted(events, 'event')}: {withheld or 'none'} withheld whole.")
    return int(bool(judge.survey.errors or faults))


def _show(before: Event, sent: Event | None, place: str, out: Stream) -> None:
    title = f"{captures.job_name(before)} {tree.text_at(before, 'eventType')}".strip()
    outcome = "withheld whole" if sent is None else "unchanged" if sent == before else "changed"
    out.line(f"{title} ({place}): {outcome}", "bold")
    old, left = list(_values(before, "")), Counter(_values(sent, ""))
    new: dict[str, list[str]] = {}
    for path, value in (left - Counter(old)).elements():
        new.setdefault(path, []).append(value)
    for path, value in old:
        left[path, value] -= 1
        stays = left[path, value] >= 0
        out.line(f"{' ' if stays else '-'} {path}: {value}", "dim" if stays else "red")
        if new.get(path) and not stays:
            out.line(f"+ {path}: {new[path].pop(0)}", "green")
    for path, values in new.items():
        for value in values:
            out.line(f"+ {path}: {value}", "green")
    out.line()


def _values(node: object, path: str) -> Iterator[tuple[str, str]]:
    """Each value after its path, as a policy writes that. The two URLs that every facet has are left out."""
    if isinstance(node, dict):
        for key, part in node.items():
            yield from _values(part, f"{path}.{key}" if path else key)
    elif isinstance(node, list):
        for item in node:
            yield from _values(item, path)
    elif node is not None and not path.endswith(ENVELOPE):
        yield path, json.dumps(node, ensure_ascii=False)

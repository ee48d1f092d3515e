"""The redaction of one event: one walk over it, then its receipt, and last the limit on its size.

The walk decides each part by the original, and never by another's result. That is why adding a control
cannot reveal a character: no control can hide what another looks for.
"""

import copy
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from enum import Enum
from typing import Any, TypeVar
from uuid import UUID

from openlineage.client.serde import Serde

from ol_authoring._core import receipt
from ol_authoring._core.controls import DAG_EVENTS, TASK_EVENTS
from ol_authoring._core.errors import Place, PolicyError, author_place, brief
from ol_authoring._core.patterns import SlowPatternError
from ol_authoring._core.policy import Controls, Layer, Policy, as_policy
from ol_authoring._core.receipt import Receipt, ReceiptError
from ol_authoring._core.text import listed
from ol_authoring._decisions.merge import merge
from ol_authoring._fields import kinds, paths, shapes
from ol_authoring._fields.event import EVENT
from ol_authoring._fields.field import DATASET_ROLES, ENVELOPE, LINEAGE, REDACTED, UNKNOWN, Field
from ol_authoring._fields.paths import EVERYWHERE, NOWHERE, Path, Trail
from ol_authoring._redaction import inventory, size, tree
from ol_authoring._redaction.datasets import ExcludedDatasets, NewNames, datasets_in, uri_of
from ol_authoring._redaction.facts import Facts, facts_of_event, is_dag_event
from ol_authoring._redaction.masks import Masks
from ol_authoring._redaction.outlines import outline_for
from ol_authoring._redaction.plan import Plan, plan_for
from ol_authoring._redaction.renames import Renaming
from ol_authoring._redaction.texts import Position, Texts

T = TypeVar("T")
#: Is given what the log should say about an event. That quotes none of its content.
Warn = Callable[[str], object]

_NAMED_IN_A_WARNING = 20
_RUN_ID = frozenset(paths.with_copies([paths.parsed("run.facets.airflow.dagRun.run_id")]))
#: The levels of objects and lists that are walked, from the event itself. What is deeper goes.
MAX_DEPTH = 64
#: Most values have one of these very types, which is quicker to test than their bases.
_OF_JSON = frozenset({dict, list, str, int, float, bool})
#: Where no path leads and no key has added a kind.
_ANYWHERE = Position(NOWHERE, NOWHERE)
#: The roles of objects whose very keys can be withheld, or that tell more about their parts.
_KEYED = frozenset({"facets", "task", "by id", "by instance"})
_TIMES = ("logical_date", "execution_date", "run_after")


def redact_event(
    event: T, plan: Plan, facts: Facts, stamp: Receipt | None = None, warn: Warn = lambda _: None
) -> T:
    """An event, of the client's classes or of plain JSON, as the plan lets it leave.

    It gets the receipt `stamp`, or else keeps the one that it has.
    """
    stamp = stamp or receipt_in(event)
    if facts.has_conf and "conf" in plan.withheld and not shapes.is_generated_run_id(facts.run_id):
        plan = replace(plan, excluded=plan.excluded | _RUN_ID)
    redactor = Redactor(event, plan, facts)
    sent: T = _with_receipt(redactor.redacted(), stamp)
    if redactor.has_cut:
        warn(
            f"a part of the event is nested over {MAX_DEPTH} deep or holds itself, and is withheld. With "
            "full task info, a function that takes the whole context as **kwargs causes this."
        )
    for pattern, length in sorted(redactor.masks.too_slow.items()):
        warn(
            f"the regex {brief(pattern)} of mask_patterns took too long on a text of {length:,} "
            "characters, which is withheld whole. A regex is slow if it has a repeat or overlapping "
            "choices inside a repeat, or on long text if it starts with a repeat."
        )
    return _within_size_limit(sent, plan.max_bytes, stamp, warn) if plan.max_bytes else sent


def receipt_in(event: object) -> Receipt | None:
    facet = tree.get(event, "run", "facets", receipt.FACET)
    try:
        return None if facet is None else receipt.read(facet)
    except ReceiptError:  # it is then a facet like any other
        return None


def _within_size_limit(event: T, limit: int, stamp: Receipt | None, warn: Warn) -> T:
    def without(event: T, lost: list[Path]) -> T:
        return redact_event(event, Plan(excluded=frozenset(lost)), Facts())

    event, before, after, lost = size.fit_to_limit(event, limit, without)
    if before <= limit:
        return event
    warning = f"the event has {before:,} bytes, and max_event_bytes is {limit:,}."
    if lost:
        event = _with_receipt(event, stamp and stamp._replace(trimmed=True))  # a byte shorter
        names = [".".join(path) for path in reversed(lost)]  # first those that a catalog misses most
        warning += f" It is sent with {after:,}, without {listed(names, _NAMED_IN_A_WARNING)}."
    if after > limit:
        warning += " The rest is lineage, which is sent although it is too large."
    warn(warning)
    return event


def _with_receipt(event: T, stamp: Receipt | None) -> T:
    if stamp is None or not tree.is_object(tree.get(event, "run")):
        return event
    facets = tree.get(event, "run", "facets")
    others = facets if isinstance(facets, dict) else {}
    return tree.changed_at(event, ("run", "facets"), {**others, receipt.FACET: stamp.as_facet()})


class _CircleError(Exception):
    """A value holds itself. It has that value's id."""


class Redactor:
    """Goes through an event's lists, objects and single values, and copies only what is changed.

    Each `visit` method gives a value's replacement: the value itself if it stays, and None if it goes.
    """

    def __init__(self, event: object, plan: Plan, facts: Facts) -> None:
        self._event = event
        self._plan = plan
        self._facts = facts
        self.masks = Masks(plan.masks, plan.patterns, facts.secrets)
        datasets = datasets_in(event) if plan.datasets or plan.renames else []
        uris = [*facts.asset_uris, *filter(None, map(uri_of, datasets))]
        new_names = NewNames(plan.renames, facts.asset_names, uris, final=facts.already_sent)
        self._excluded = ExcludedDatasets(plan.datasets, datasets, facts.asset_names, new_names)
        changes_names = bool(plan.renames) or self.masks.cover_names
        self._renaming = Renaming(event, new_names, self.masks) if changes_names else None
        self._texts = Texts(event, plan, facts, self._excluded, self.masks)
        #: How many fields the paths of `include_only` have led to.
        self._arrivals = 0
        #: The lists and objects around the value that is being visited, by their ids.
        self._around: dict[int, Field] = {}
        #: Whether a part has gone because it is too deep, or holds itself.
        self.has_cut = False

    def redacted(self) -> Any:
        event = self._renaming.with_source_moved(self._event) if self._renaming else self._event
        start = Position(Trail.of(self._plan.included), Trail.of(self._plan.excluded))
        return self.visit(event, EVENT, start)

    def visit(self, value: Any, field: Field, at: Position) -> Any:
        if at.excluded.has_arrived:
            return None
        if field.otherwise:
            field = field.for_value(value)
        own = field.kinds | at.kinds
        if not own.isdisjoint(self._plan.denied):
            return None
        if "sql" in own and self._plan.masks_sql and not at.holds_statement(value, field):
            return None
        if type(value) is str and value in self._facts.already_sent and own.isdisjoint(self._plan.withheld):
            return value
        if self._texts.withholds_conf and self._texts.may_hold_conf(field, at):
            has_templates = isinstance(value, dict) and isinstance(at.template, dict)
            if not (has_templates or (isinstance(value, str) and field.role == "trace")):  # those go by parts
                return self._code_or_outline(value, field, at)
        if at.included.has_arrived:
            self._arrivals += 1
        elif at.is_barred or not own.isdisjoint(self._plan.unlisted):
            return self._only_included(value, field, at)
        return self._visit_by_type(value, field, at)

    def _visit_by_type(self, value: Any, field: Field, at: Position) -> Any:
        kind = type(value)
        is_list = kind is list or (kind not in _OF_JSON and isinstance(value, tree.SEQUENCES))
        if is_list and not value:
            return value
        if is_list or kind is dict or (kind not in _OF_JSON and tree.is_object(value)):
            identity = id(value)
            if identity in self._around or len(self._around) >= MAX_DEPTH:
                return self._cut(identity, field)
            self._around[identity] = field
            try:
                return self.visit_items(value, field, at) if is_list else self.visit_object(value, field, at)
            except _CircleError as circle:
                if circle.args != (identity,):
                    raise
                return REDACTED
            finally:
                del self._around[identity]
        if field.role == "listed" and isinstance(value, str):
            return self._visit_listed(value, field, at)
        if field.needs_parts:  # the value is not what the table describes
            return self.visit(value, UNKNOWN, at)
        return self.visit_single(value, field, at)

    def _cut(self, identity: int, field: Field) -> str | None:
        """An argument that holds itself, such as the DAG in a task's context, goes whole."""
        self.has_cut = True
        if identity in self._around and self._around[identity].is_free:
            raise _CircleError(identity)
        return REDACTED if field.is_free else None

    def _visit_listed(self, text: str, field: Field, at: Position) -> Any:
        items = shapes.parse_list(text)
        if items is None:
            return self.visit(text, inventory.UNREADABLE_LIST, at)
        new = self.visit(items, field, at)
        return text if new is items else str(new or [])

    def _code_or_outline(self, value: Any, field: Field, at: Position) -> Any:
        """Of what may hold conf, code stays, a rendered template becomes its outline, and all else goes."""
        written, as_code = at.template, at._replace(is_code=True)
        if isinstance(value, str) and field.text == "copy":
            written = self._facts.code.written_for(value)
        if written in (None, REDACTED):
            return None
        sent = self.visit(value, field, as_code)
        if tree.is_single(value) and value in (written, str(written)):  # the provider sends a list as text
            return sent
        if sent is not value:  # the outline could show what another control takes out of the result
            return None
        outline = outline_for(written, value)
        return outline if self.visit(outline, field, as_code) is outline else None

    def _only_included(self, value: Any, field: Field, at: Position) -> Any:
        """Of a field that `include_only` lacks, the parts that its paths lead to."""
        if not at.included or not (isinstance(value, tree.SEQUENCES) or tree.is_object(value)):
            return None
        before = self._arrivals
        kept = self._visit_by_type(value, field, at._replace(is_barred=True))
        return kept if self._arrivals > before else None

    def visit_items(self, items: Any, field: Field, at: Position) -> Any:
        kept, previous = [], None
        for item in items:
            new = None if tree.is_lazy(item) else self.visit(item, field, at)
            if new is None and field.otherwise and not field.parts and type(item) is str:
                new = REDACTED  # the rest of a list of columns is not the whole key
            elif new is not None and field.is_free and self.masks.is_secret_item(previous, item, items):
                new = REDACTED
            kept.append(new)
            previous = item
        if self._renaming and field.role in DATASET_ROLES:
            return self._renaming.merged(items, kept, are_inputs_or_outputs="facets" in field.parts)
        return tree.with_items(items, kept)

    def visit_object(self, node: Any, field: Field, at: Position) -> Any:
        if isinstance(node, dict):
            node = tree.with_text_keys(node)
        if field.role == "dependency" and (job := tree.text_at(node, "job", "name")) in self._plan.upstream:
            return self._under_both_plans(node, field, at, self._plan.upstream[job])
        is_dataset = field.role in DATASET_ROLES
        if self._plan.datasets and (is_dataset or field.is_free) and self._excluded.covers(node):
            return None
        if self._renaming and is_dataset:
            node = self._renaming.renamed(node)
        changes = self._changes_to(node, field, at)
        for key, new in changes.items():
            if new is None and key in field.parts and field.parts[key].is_required:
                changes[key] = self._stand_in(node, key, field.parts[key], at.excluded)
                if changes[key] is None and field is not EVENT:  # that one was invalid as it came
                    return None
        return self.masks.with_masked_keys(tree.changed(node, changes), field)

    def _changes_to(self, node: Any, field: Field, at: Position) -> dict[Any, Any]:
        """The replacement for each part of an object that does not stay as it is."""
        # Plain names and numbers are most of an event, and only a path or their key can withhold them.
        skipped = field.parts if at == _ANYWHERE and field.role not in _KEYED else {}
        changes = {}
        for key, value in node.items() if type(node) is dict else tree.parts_of(node):
            if value is None:
                continue
            if key in skipped and (entry := skipped[key]).is_mere_lineage:
                if type(value) is str:
                    if not (entry.values_in and entry.values_in(value)):
                        continue
                elif tree.is_single(value):
                    continue
            new = self.visit_part(node, str(key), value, field, at)
            if new is not value:
                changes[key] = new
        return changes

    def visit_part(self, node: Any, key: str, value: Any, parent: Field, at: Position) -> Any:
        """One part of the object `node`. `parent` and `at` are those of the object."""
        if tree.is_lazy(value) or self._is_withheld_key(node, key, parent):
            return None
        at = at.into(key)
        field = parent.entry_for(key)
        if key not in parent.parts:
            if key in ENVELOPE and isinstance(value, str) and parent is UNKNOWN:
                return value
            # A switch such as `split_statements` has the name of a kind, and none of its content.
            if field.is_free and parent.role != "facets" and not isinstance(value, bool):
                at = at.also_of(kinds.named(key))
                if "sql" in at.kinds and kinds.names_statement(key):
                    at = at._replace(is_statement=True)
        elif at.is_barred and field.is_required and tree.is_single(value):
            # What a path leads to would be invalid without its name.
            at = at._replace(is_barred=field.for_value(value).kinds != LINEAGE.kinds)
        if parent.role == "task":
            at = self._at_attribute(key, at)
        new = self.visit(value, field, at)
        if new is not None and field.kinds != LINEAGE.kinds and self.masks.is_secret_part(node, key, value):
            return None if parent.role == "facets" else REDACTED  # a facet must be an object
        return new

    def visit_single(self, value: Any, field: Field, at: Position) -> Any:
        """A value of an odd type is judged as the client would write it."""
        if isinstance(value, str):
            if field.text == "names" and self._renaming and self._renaming.is_old_name_in(value):
                return None
            sent = self._texts.sent(value, field, at)
            return value if sent == value else sent  # the very object, so that nothing around it is copied
        if tree.is_number(value):
            if field.text == "fixed" or not self.masks.find(str(value)):
                return value
            return REDACTED if field.is_free else None
        if value is None or isinstance(value, bool):
            return value
        if field.kinds == LINEAGE.kinds and isinstance(value, (Enum, date, UUID)):
            return value  # transports read the event's type as an enum
        return self.visit(_as_sent(value), field, at)

    def _at_attribute(self, name: str, at: Position) -> Position:
        """The position of one of the task's attributes, with what the running task tells about it."""
        code = self._facts.code
        if declared := self._facts.declared.get(name):
            at = at.also_of(declared)._replace(is_statement=at.is_statement or "sql" in declared)
        if name in code.unchanged:
            return at._replace(is_code=True)
        if name in code.templates:
            return at._replace(template=code.templates[name])
        return at

    def _under_both_plans(self, dependency: object, field: Field, at: Position, theirs: Plan | None) -> Any:
        """An upstream job's entry repeats that job's asset events and run id, so its plan holds too."""
        with suppress(SlowPatternError):  # another DAG's regex must not cost this one its event
            if theirs is not None:
                both = Redactor(self._event, self._plan.for_upstream(theirs), self._facts)
                return both.visit(dependency, field, at)
        return None

    def _is_withheld_key(self, node: object, key: str, parent: Field) -> bool:
        if parent.role == "facets":
            return key in self._plan.facets
        if parent.role == "by instance":
            return self._plan.hidden.covers_instance(key)
        if parent.role == "by id":
            return key in self._plan.hidden.ids
        is_data = parent.is_free and parent.text != "fixed" and isinstance(node, dict) and key not in ENVELOPE
        return is_data and self._texts.names_withheld(key)

    def _stand_in(self, parent: object, key: str, field: Field, excluded: Trail) -> object:
        """What a required field holds in place of its value. An object keeps its own required parts."""
        if field.role == "run id":
            # The same in all of a run's events, and made of nothing that the id holds or a path excludes.
            names = [name for name in _TIMES if not excluded.into(name).has_arrived]
            return f"withheld__{next(filter(None, (tree.text_at(parent, name) for name in names)), '')}"
        if field.stand_in is not None:
            return copy.copy(field.stand_in)
        value = tree.get(parent, key)
        if excluded.into(key).has_arrived and tree.is_object(value):
            return self.visit_object(value, field, Position(NOWHERE, EVERYWHERE))
        return None


def _as_sent(value: object) -> object:
    """What the client makes of a value that JSON lacks: an enum's value, a date's text, or a stand-in."""
    if isinstance(value, int):  # too long to write
        return None
    try:
        return json.loads(Serde.to_json({"value": value})).get("value")
    except (TypeError, ValueError):
        return None


def redact(
    event: Mapping[str, Any], policy: Policy | Controls | Mapping[str, object]
) -> dict[str, Any] | None:
    """A copy of an OpenLineage event, without what a policy withholds.

    It runs the code that redacts events in Airflow, and reads no configuration and no rules. Controls
    that act while Airflow builds an event have no effect: `extract_operator_metadata`, `hook_lineage`,
    `include_full_task_info` and `hide_silenced_tasks`.

    Args:
        event: An event from any producer, as `json.loads` gives it. It is not changed.
        policy: A `Policy`, or a dict of controls.

    Returns:
        The redacted copy, or None if the policy sends no such event, as under `emit=False`.

    Raises:
        PolicyError: The policy is wrong, or `event` is no event.

    Example:
        >>> job = {"namespace": "hr", "name": "pay", "facets": {"sql": {"query": "SELECT 1"}}}
        >>> redact({"job": job}, Policy(include_sql=False))
        {'job': {'namespace': 'hr', 'name': 'pay', 'facets': {}}}
        >>> redact({"job": job}, {"emit": False}) is None
        True
    """
    place = author_place()
    _check_arguments(event, policy, place)
    layer = Layer(as_policy(policy, place), "task", place)
    decisions = merge(DAG_EVENTS if is_dag_event(event) else TASK_EVENTS, (), (layer,))
    if not decisions.flag("emit"):
        return None
    given = dict(event)
    sent = redact_event(given, plan_for(decisions), facts_of_event(given))
    if "job" not in sent and "dataset" not in sent:  # it told of an excluded dataset alone
        return None
    return copy.deepcopy(sent)


def _check_arguments(event: object, policy: object, place: Place) -> None:
    if not isinstance(event, Mapping):
        raise PolicyError(
            f"{place}: redact() takes one event as a dict, not a {type(event).__name__}. For text, pass "
            "json.loads(text). For an object of the OpenLineage client, pass Serde.to_dict(event). "
            "For several events, call it once for each."
        )
    if not any(isinstance(event.get(key), Mapping) for key in ("job", "dataset")):
        raise PolicyError(
            f"{place}: this dict is no OpenLineage event, as it has no object under 'job' or 'dataset'. "
            "Pass one whole event first, and the policy second."
        )
    if policy is None:  # as from a lookup that missed, which must not let everything out
        raise PolicyError(f"{place}: redact() got None as the policy. To withhold nothing, pass Policy().")

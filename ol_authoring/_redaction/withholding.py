"""The step that withholds. It drops fields by their kinds and paths, and leaves text to `Texts`."""

from __future__ import annotations

import copy
import json
from datetime import date
from enum import Enum
from typing import Any, TypeVar
from uuid import UUID

from openlineage.client.serde import Serde

from ol_authoring._fields import kinds
from ol_authoring._fields.event import EVENT
from ol_authoring._fields.field import ENVELOPE, LINEAGE, REDACTED, UNKNOWN, VALUES, Field
from ol_authoring._fields.paths import EVERYWHERE, NOWHERE, Trail
from ol_authoring._redaction import tree
from ol_authoring._redaction.datasets.excluded import Excluded
from ol_authoring._redaction.datasets.names import NewNames
from ol_authoring._redaction.facts import Facts
from ol_authoring._redaction.guesses.texts import Texts
from ol_authoring._redaction.masks import Masking
from ol_authoring._redaction.plan import NOTHING, Plan
from ol_authoring._redaction.position import Position
from ol_authoring._redaction.walk import Walk

T = TypeVar("T")

#: Where no path leads and no key has added a kind.
_ANYWHERE = Position(NOWHERE, NOWHERE)
#: The roles of objects whose very keys can be withheld, or that tell more about their parts.
_KEYED = frozenset({"facets", "task", "by id", "by instance"})


class Withholding(Walk[Position]):
    """Takes out of one event what its plan withholds, and can do so again after others add to it."""

    def __init__(self, plan: Plan, facts: Facts) -> None:
        super().__init__()
        self._plan = plan
        self._facts = facts
        self.new_names = NewNames(plan.renames, facts.asset_names)
        self._datasets = Excluded(plan.datasets, facts.asset_names, self.new_names)
        self._texts = Texts(plan, facts, self._datasets)
        #: That of the input or output that is being visited.
        self._namespace = ""
        #: How many fields the paths of `include_only` have led to.
        self._arrivals = 0

    def learn_from(self, event: object) -> None:
        """Note an event's query and its excluded datasets, which any of its texts may repeat."""
        self._texts.note_query_of(event)
        if self._plan.renames:
            self.new_names.note_all_in(event)
        if self._plan.datasets:
            self._datasets.note_all_in(event)

    def apply(self, event: T) -> T:
        start = Position(Trail.of(self._plan.included), Trail.of(self._plan.excluded))
        redacted: T = self.visit(event, EVENT, start)
        return redacted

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
        if at.included.has_arrived:
            self._arrivals += 1
        elif at.is_barred or not own.isdisjoint(self._plan.unlisted):
            return self._only_included(value, field, at)
        return super().visit(value, field, at)

    def _only_included(self, value: Any, field: Field, at: Position) -> Any:
        """Of a field that `include_only` lacks, the parts that its paths lead to."""
        if not at.included or not (isinstance(value, tree.SEQUENCES) or tree.is_object(value)):
            return None
        before = self._arrivals
        kept = super().visit(value, field, at._replace(is_barred=True))
        if self._arrivals == before:
            return None
        return kept

    def needs_lineage(self, field: Field, at: Position) -> bool:
        return at != _ANYWHERE or field.role in _KEYED

    def visit_items(self, items: Any, field: Field, at: Position) -> Any:
        kept = [None if tree.is_lazy(item) else self.visit(item, field, at) for item in items]
        if field.otherwise and not field.parts:  # the rest of a list of columns is not the whole key
            kept = [
                REDACTED if new is None and isinstance(old, str) else new
                for new, old in zip(kept, items, strict=True)
            ]
        return tree.with_items(items, kept)

    def visit_object(self, node: Any, field: Field, at: Position) -> Any:
        if isinstance(node, dict):
            node = tree.with_text_keys(node)
        if self._is_excluded(node, field) or self._texts.cannot_search(field, at):
            return None
        if field.role == "dependency":
            node = self._as_its_job_allows(node, field)
        if field.role == "error":
            node = self._texts.error(node)
        changes = self.changes_to(node, field, at)
        for key, new in changes.items():
            if new is None and key in field.parts and field.parts[key].is_required:
                changes[key] = self._stand_in(node, key, field.parts[key], at.excluded.into(key))
                if changes[key] is None and field is not EVENT:  # that one was invalid as it came
                    return None
        return tree.changed(node, changes)

    def visit_part(self, node: Any, key: str, value: Any, parent: Field, at: Position) -> Any:
        if tree.is_lazy(value) or self._is_withheld_key(node, key, parent, at):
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
        elif at.is_barred and field.is_required and _is_name(value, field):
            at = at._replace(is_barred=False)  # what a path leads to would be invalid without it
        if parent.role == "task":
            at = self._texts.at_attribute(key, at)
        return self.visit(value, field, at)

    def visit_single(self, value: Any, field: Field, at: Position) -> Any:
        if not isinstance(value, str):
            return self._other_than_text(value, field, at)
        if field.role == "location" and self._datasets.covers_name(self._namespace, value):
            return None
        if field.bare and (bare := field.bare(value)) != value and self.visit(value, VALUES, at) is not value:
            value = bare
        return self._texts.text(value, field, at)

    def _other_than_text(self, value: object, field: Field, at: Position) -> object:
        """A value of an odd type is judged as the client would write it. No later step meets one."""
        if tree.is_number(value):
            return self._texts.number(value, field, at)
        if value is None or isinstance(value, bool):
            return value
        if field.kinds == LINEAGE.kinds and isinstance(value, (Enum, date, UUID)):
            return value  # the provider reads the event's type as an enum
        return self.visit(_as_sent(value), field, at)

    def _as_its_job_allows(self, dependency: object, field: Field) -> object:
        """An upstream job's entry under that job's plan, as it repeats the job's asset events and run id."""
        theirs = self._upstream_plan(dependency)
        if theirs is None or theirs is NOTHING:
            return dependency
        facts = self._facts.upstream.get(tree.text_at(dependency, "job", "name"), Facts())
        allowed = Withholding(theirs, facts).visit_object(dependency, field, _ANYWHERE)
        return Masking(theirs.masks, theirs.patterns, facts.secrets).apply(allowed, field)

    def _upstream_plan(self, dependency: object) -> Plan | None:
        return self._plan.upstream.get(tree.text_at(dependency, "job", "name"), NOTHING)

    def _is_excluded(self, node: object, field: Field) -> bool:
        if field.role == "dependency":
            return self._upstream_plan(node) is None
        if not self._plan.datasets or not (field.role in ("dataset", "listed") or field.is_free):
            return False
        if "facets" in field.parts:
            self._namespace = tree.text_at(node, "namespace")
        return self._datasets.covers(node)

    def _is_withheld_key(self, node: object, key: str, parent: Field, at: Position) -> bool:
        if parent.role == "facets":
            return key in self._plan.facets
        if parent.role == "by instance":
            return self._plan.hidden.covers_instance(key)
        if parent.role == "by id":
            return key in self._plan.hidden.ids
        return parent.is_free and isinstance(node, dict) and self._texts.gives_away(key, parent, at)

    def _stand_in(self, parent: object, key: str, field: Field, excluded: Trail) -> object:
        """What a required field holds in place of its value. An object keeps its own required parts."""
        if field.role == "run id":
            # The same in all of a run's events, and made of nothing that the id holds.
            times = (tree.text_at(parent, name) for name in ("logical_date", "execution_date", "run_after"))
            return f"withheld__{next(filter(None, times), '')}"
        if field.stand_in is not None:
            return copy.copy(field.stand_in)
        value = tree.get(parent, key)
        if excluded.has_arrived and tree.is_object(value):
            return self.visit_object(value, field, Position(NOWHERE, EVERYWHERE))
        return None


def _is_name(value: object, field: Field) -> bool:
    return tree.is_single(value) and field.for_value(value).kinds == LINEAGE.kinds


def _as_sent(value: object) -> object:
    """What the client makes of a value that JSON lacks: an enum's value, a date's text, or a stand-in."""
    if isinstance(value, int):  # too long to write
        return None
    try:
        return json.loads(Serde.to_json({"value": value})).get("value")
    except (TypeError, ValueError):
        return None

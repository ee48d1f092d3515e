"""The walk that withholds, led by the table of fields. It drops fields, and leaves text to `Texts`."""

from __future__ import annotations

import copy
import operator
from typing import Any, TypeVar

from ol_authoring._core.errors import PolicyError
from ol_authoring._fields import kinds
from ol_authoring._fields.event import EVENT
from ol_authoring._fields.field import ENVELOPE, LINEAGE, UNKNOWN, VALUES, Field
from ol_authoring._fields.paths import EVERYWHERE, NOWHERE, Trail
from ol_authoring._redaction import listed, tree
from ol_authoring._redaction.datasets.excluded import Excluded
from ol_authoring._redaction.datasets.names import AssetNames, NewNames, without_query
from ol_authoring._redaction.masks import Masks
from ol_authoring._redaction.plan import RedactionPlan
from ol_authoring._redaction.position import Position
from ol_authoring._redaction.statements import is_statement
from ol_authoring._redaction.texts import Texts

T = TypeVar("T")

_MAX_DEPTH = 40
_LINEAGE = LINEAGE.kinds
#: Where no path leads and no key has added a kind.
_ANYWHERE = Position(NOWHERE, NOWHERE)
#: The roles of objects whose very keys can be withheld, or that tell more about their parts.
_KEYED = frozenset({"facets", "task", "by id", "by instance"})


class Withholding:
    """Takes out of one event what its plan withholds. `finish` alone is enough, and `begin` can go before it.

    The other methods give a value's replacement, which is the value itself if it stays, and None if it goes.
    """

    def __init__(self, plan: RedactionPlan, asset_names: AssetNames = lambda uri: [uri]) -> None:
        self._plan = plan
        self._datasets = Excluded(plan.datasets, asset_names, NewNames(plan.renames, asset_names))
        self._texts = Texts(plan, self._datasets)
        self._event: object = None
        #: That of the input or output that is being visited.
        self._namespace = ""
        #: How many fields the paths of `include_only` have led to.
        self._arrivals = 0
        self._skips_columns = False

    def begin(self, event: T) -> T:
        """For an event that others will still add to. Its columns, often most of it, are left for later."""
        self._skips_columns = True
        begun = self._apply(event)
        # Airflow masks its secrets next, and a template would then bring them back.
        self._texts.restores_templates = False
        return begun

    def finish(self, event: T) -> T:
        self._skips_columns = False
        return self._apply(event)

    def _apply(self, event: T) -> T:
        self._event = event
        self._texts.note_query_of(event)
        if self._plan.datasets:
            self._datasets.note_all_in(event)
        start = Position(Trail.of(self._plan.included), Trail.of(self._plan.excluded))
        redacted: T | None = self._visit(event, EVENT, start, 0)
        if redacted is None:
            raise PolicyError("it would lack a field that the format requires.")
        return redacted

    def _visit(self, value: Any, field: Field, at: Position, depth: int) -> Any:
        """Decide by kinds and paths."""
        if at.excluded.has_arrived:
            return None
        if field.is_harmless and isinstance(value, str) and field.is_harmless(value):
            return value
        own = field.kinds | at.kinds
        if not own.isdisjoint(self._plan.denied):
            return None
        if "sql" in own and self._plan.masks_sql and not is_statement(value, field, at):
            return None
        if at.included.has_arrived:
            self._arrivals += 1
        elif at.is_barred or not own.isdisjoint(self._plan.unlisted):
            return self._only_included(value, field, at, depth)
        return self._allowed(value, field, at, depth)

    def _only_included(self, value: Any, field: Field, at: Position, depth: int) -> Any:
        """Of a field that `include_only` lacks, what its paths lead to."""
        if not at.included:
            return None
        before = self._arrivals
        kept = self._allowed(value, field, at._replace(is_barred=True), depth)
        if self._arrivals == before:
            return None
        return kept

    def _allowed(self, value: Any, field: Field, at: Position, depth: int) -> Any:
        """A field that may leave, without what is withheld inside it."""
        if depth > _MAX_DEPTH:
            raise PolicyError(
                "it holds objects that refer back to themselves, which can be neither redacted nor sent. "
                "With full task info, a function that takes the whole context as **kwargs causes this: "
                "name the arguments that it needs."
            )
        if isinstance(value, tree.SEQUENCES):
            # What is decided for a list holds for its items, unless a path has yet to lead into each.
            step = self._visit if at.is_barred else self._allowed
            items = [step(item, field, at, depth + 1) for item in value]
            if all(map(operator.is_, items, value)):
                return value
            return [item for item in items if item is not None]
        if tree.is_object(value):
            return self._object(value, field, at, depth)
        if at.is_barred and not at.included.has_arrived:
            return None
        if field.role == "listed" and isinstance(value, str):
            return self._listed(value, field, at, depth)
        if (field.parts or field.rest) and not field.or_single:  # it is not what the table describes
            return self._visit(value, UNKNOWN, at, depth)
        if isinstance(value, str):
            return self._text(value, field, at)
        return self._texts.number(value, field, at)

    def _object(self, node: Any, field: Field, at: Position, depth: int) -> Any:
        if field.role or field.is_free:
            if self._is_excluded(node, field) or self._texts.cannot_search(field, at):
                return None
            if field.role == "columns" and self._skips_columns:
                return node
            if field.role == "dependency":
                node = self._as_its_job_allows(node, field)
            if field.role == "error":
                node = self._texts.error(node, self._event)
        # Most of an event is names and numbers that nothing touches, so those take a short cut.
        is_plain = at == _ANYWHERE and field.role not in _KEYED
        changes = {}
        for key, value in tree.parts_of(node):
            if value is None:
                continue
            entry = field.parts.get(key)
            if not (is_plain and entry and entry.kinds == _LINEAGE):
                new = self._part(node, str(key), value, field, at, depth)
            elif entry.is_mere_lineage and type(value) in tree.SINGLE:
                continue
            else:
                new = self._allowed(value, entry, at, depth + 1)
            if new is None and entry and entry.is_required:
                new = self._stand_in(node, value, entry, at.excluded.into(key), depth)
                if new is None:
                    return None
            if new is not value:
                changes[key] = new
        return tree.changed(node, changes)

    def _part(self, node: object, key: str, value: Any, parent: Field, at: Position, depth: int) -> Any:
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
        elif at.is_barred and field.is_required and field.is_mere_lineage and type(value) in tree.SINGLE:
            at = at._replace(is_barred=False)  # what a path leads to would be invalid without it
        if parent.role == "task":
            value, at = self._texts.attribute(key, value, at)
        return self._visit(value, field, at, depth + 1)

    def _as_its_job_allows(self, dependency: object, field: Field) -> object:
        """An entry repeats what the upstream task put into its asset events, and the id of its run."""
        theirs = self._plan.upstream.get(tree.get(dependency, "job", "name"))
        if theirs is None:
            return dependency
        allowed = Withholding(theirs)._object(dependency, field, _ANYWHERE, 0)
        return Masks(theirs.masks, theirs.patterns).apply(allowed, field)

    def _is_excluded(self, node: object, field: Field) -> bool:
        if field.role == "dependency":
            return tree.get(node, "job", "name") in self._plan.hidden_jobs
        if not self._plan.datasets or not (field.role in ("dataset", "listed") or field.is_free):
            return False
        if "facets" in field.parts:
            self._namespace = str(tree.get(node, "namespace"))
        return self._datasets.covers(node)

    def _is_withheld_key(self, node: object, key: str, parent: Field, at: Position) -> bool:
        plan = self._plan
        if parent.role == "facets":
            return key in plan.facets
        if parent.role == "by instance" and plan.known_ids is not None and key not in plan.known_ids:
            return True
        if parent.role in ("by id", "by instance"):
            return key in plan.hidden
        return parent.is_free and isinstance(node, dict) and self._texts.gives_away(key, parent, at)

    def _stand_in(self, parent: object, value: object, field: Field, excluded: Trail, depth: int) -> object:
        """What a required field holds in place of its value. An object keeps its own required parts."""
        if field.role == "run id":
            # The same in all of a run's events, and made of nothing that the id holds.
            times = (tree.get(parent, name) for name in ("logical_date", "execution_date", "run_after"))
            return f"withheld__{next(filter(None, times), '')}"
        if field.stand_in is not None:
            return copy.copy(field.stand_in)
        if excluded.has_arrived and tree.is_object(value):
            return self._object(value, field, Position(NOWHERE, EVERYWHERE), depth + 1)
        return None

    def _listed(self, text: str, field: Field, at: Position, depth: int) -> Any:
        items = listed.parse(text)
        if items is None:
            return self._visit(text, UNKNOWN, at.also_of(VALUES.kinds), depth)
        kept = self._visit(items, field, at, depth + 1)
        if kept is items:
            return text
        return str(kept or [])

    def _text(self, text: str, field: Field, at: Position) -> str | None:
        if field.role == "location" and self._datasets.covers_name(self._namespace, text):
            return None
        if field.role == "uri":
            bare = without_query(text)
            if bare != text and self._visit(text, VALUES, at, 0) is not text:
                return bare
        return self._texts.text(text, field, at)

"""Makes every guess about one text: what it may hold of the content that is withheld."""

from __future__ import annotations

import re
from functools import partial
from typing import TypeVar

from ol_authoring._core.concurrency import cached_property
from ol_authoring._fields import kinds
from ol_authoring._fields.field import ENVELOPE, REDACTED, Field
from ol_authoring._fields.kinds import Kinds
from ol_authoring._redaction import tree
from ol_authoring._redaction.datasets.excluded import Excluded
from ol_authoring._redaction.facts import Facts
from ol_authoring._redaction.guesses import errors, hidden, sql
from ol_authoring._redaction.guesses.conf import Conf
from ol_authoring._redaction.guesses.known_values import Masker
from ol_authoring._redaction.guesses.statements import Statements
from ol_authoring._redaction.plan import Plan
from ol_authoring._redaction.position import Position

T = TypeVar("T")

_PROSE = frozenset({"errors", "docs"})
_SQL_STRING = re.compile(r"'((?:[^']|''){3,})'")
#: A shorter line or command, such as `FROM` or `true`, is a word that any text may have.
_TELLING_LENGTH = 8


class Texts:
    """Edits the texts of one event. Text that may not leave at all gives None."""

    def __init__(self, plan: Plan, facts: Facts, datasets: Excluded) -> None:
        self._plan = plan
        self._facts = facts
        self._datasets = datasets
        self._conf = Conf(facts.conf, facts.code, facts.as_airflow_masks)
        self._sql = Statements(facts.databases)
        self._queries: list[str] = []
        self._is_of_query = False

    def note_query_of(self, event: object) -> None:
        """Note the event's statement, which none of the operator's attributes need hold, and its database."""
        facet = tree.get(event, "job", "facets", "sql")
        if any(map(tree.is_object, (facet, tree.get(event, "run", "facets", "externalQuery")))):
            self._is_of_query = True
        if isinstance(query := tree.get(facet, "query"), str):
            self._queries.append(query)
        if self._plan.masks_sql:
            self._sql.note_databases_of(event)

    def text(self, text: str, field: Field, at: Position) -> str | None:
        if field.role == "ids":
            edited = hidden.out_of_ids(text, self._plan.hidden.ids)
        elif field.text == "fixed":
            return text
        elif field.text == "names":
            edited = self._without_names(text)
        else:
            is_code = at.is_code or field.text == "code"
            if field.text == "copy" and self._may_hold_conf(field, at):
                is_code = self._conf.is_code(text)
            # Airflow's masker would not know a secret again from which we have taken a part.
            edited = self._free_text(self._facts.as_airflow_masks(text), field, at, is_code=is_code)
        if edited and self._plan.masks_sql and at.holds_statement(text, field):
            edited = self._sql.masked(edited, is_expression=field.role == "expression")
        if edited == text:
            return text  # the very object, so that nothing around it is copied
        return edited

    def number(self, value: float, field: Field, at: Position) -> object:
        if self._may_hold_conf(field, at) and self._conf.has_number(value):
            return REDACTED
        return value

    def gives_away(self, key: str, parent: Field, at: Position) -> bool:
        """Whether the key of a free dict holds what is withheld."""
        if parent.text == "fixed" or key in ENVELOPE:
            return False
        if self._may_hold_conf(parent, at) and self._conf.masked(key) != key:
            return True
        return self._without_names(key) != key

    def cannot_search(self, field: Field, at: Position) -> bool:
        """Whether a free object may hold some of a conf that is too large to look for."""
        return field.is_free and self._may_hold_conf(field, at) and self._conf.is_too_large

    def at_attribute(self, name: str, at: Position) -> Position:
        """The position of one of the task's attributes, with what the running task tells about it."""
        code = self._facts.code
        declared = self._facts.declared.get(name, frozenset())
        at = at.also_of(declared)
        if "sql" in declared:
            at = at._replace(is_statement=True)
        if name in code.templates or name in code.unchanged:
            at = at._replace(is_code=True)
        return at

    def error(self, facet: T) -> T:
        """Of an error that quotes withheld or masked SQL, or its data, only the type and the frames stay."""
        if "sql" not in self._plan.withheld and not self._plan.masks_sql:
            return facet
        message, trace = (tree.text_at(facet, name) for name in ("message", "stackTrace"))
        if (
            (self._is_of_query and not trace)
            or errors.is_from_database(message, trace)
            or sql.holds_statement(message)
        ):
            last_type = [REDACTED, *errors.types_in(trace)][-1]
            frames = errors.with_messages(trace, lambda _: None)
            return tree.changed(facet, {"message": last_type, "stackTrace": frames or None})
        return facet

    def _withheld_in(self, field: Field, at: Position) -> Kinds:
        """The kinds to take out of a text. A path of `include_only` lets only its field's own kinds out."""
        withheld = self._plan.withheld
        if at.included.has_arrived:
            withheld = withheld - field.kinds - at.kinds
        if self._plan.masks_sql and not at.holds_statement("", field):
            return withheld | {"sql"}
        return withheld

    def _may_hold_conf(self, field: Field, at: Position) -> bool:
        if not self._facts.conf or at.is_code or field.text not in ("run", "copy"):
            return False
        return "conf" in self._withheld_in(field, at)

    def _free_text(self, text: str, field: Field, at: Position, *, is_code: bool) -> str | None:
        withheld = self._withheld_in(field, at)
        bare = text
        if withheld & {"source", "sql"}:  # a message, too, can quote a stack trace
            bare = errors.without_code(text)
        if field.role == "trace":
            in_message = partial(self._content, withheld=withheld, is_prose=True, is_code=False)
            edited: str | None = errors.with_messages(bare, in_message)
        else:
            is_prose = field.kinds <= _PROSE or "docs" in at.kinds
            edited = self._content(bare, withheld, is_prose=is_prose, is_code=is_code)
        if edited is None:
            return None
        edited = self._without_names(edited)
        if field.role == "document" and (edited != text or self._datasets.found_any):
            return None
        return edited

    def _without_names(self, text: str) -> str:
        if self._plan.datasets:
            text = self._datasets.out_of_text(text)
        if self._plan.hidden.ids:
            text = hidden.out_of_text(text, self._plan.hidden.ids, self._plan.hidden.dag_id)
        return text

    def _content(self, text: str, withheld: Kinds, *, is_prose: bool, is_code: bool) -> str | None:
        if not is_prose and "'" in text and _listed_key(withheld).search(text):
            return None
        if "sql" in withheld:
            holds_sql = sql.holds_statement if is_prose else sql.may_hold
            if holds_sql(text):
                return None
            if not is_code:
                text = self._statements(text)
        if "source" in withheld:
            text = self._commands(text)
        if "conf" in withheld and self._facts.conf and not is_code:
            return self._conf.masked(text)
        return text

    @cached_property
    def _statements(self) -> Masker:
        """Masks the task's SQL: whole, by the line, or one literal, as an error may quote it in each way."""
        statements = [*self._facts.statements, *self._queries]
        lines = [line for text in statements for line in text.splitlines() if _is_telling(line)]
        literals = [literal for text in statements for literal in _SQL_STRING.findall(text)]
        quoted = {*statements, *lines, *literals} - self._facts.checked
        return Masker(quoted, also_as=self._facts.as_airflow_masks)

    @cached_property
    def _commands(self) -> Masker:
        return Masker(filter(_is_telling, self._facts.commands), also_as=self._facts.as_airflow_masks)


def _is_telling(text: str) -> bool:
    return len(text.strip()) >= _TELLING_LENGTH


def _listed_key(withheld: Kinds) -> re.Pattern[str]:
    """Finds a key of a withheld kind in a list of dicts that the provider has turned into text."""
    names = "|".join(pattern for kind, pattern in kinds.NAMES.items() if kind in withheld) or "(?!)"
    return re.compile(f"^\\[.*'(?:{names})'[:,]", re.DOTALL)

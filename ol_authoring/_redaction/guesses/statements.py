"""Masks the statements of an event under `sql_literals`, in the dialect of the event's database."""

from __future__ import annotations

from collections.abc import Iterator

from ol_authoring._fields import listed
from ol_authoring._fields.field import REDACTED
from ol_authoring._redaction import tree
from ol_authoring._redaction.guesses import sql_literals


class Statements:
    """It remembers its results, as an event has one statement in several fields, and is walked twice."""

    def __init__(self, databases: tuple[str, ...]) -> None:
        self._databases = set(databases)
        self._results: dict[tuple[str, bool], str | None] = {}

    def note_databases_of(self, event: object) -> None:
        if isinstance(dialect := tree.get(event, "job", "facets", "sql", "dialect"), str):
            self._databases = {dialect}
        else:
            self._databases.update(databases_in(event))

    def masked(self, text: str, *, is_expression: bool) -> str | None:
        """The text without literals, or None if it cannot be read safely. A result stays as it is."""
        if (text, is_expression) not in self._results:
            result = self._results[text, is_expression] = self._masked(text, is_expression)
            if result is not None:
                self._results[result, is_expression] = result
        return self._results[text, is_expression]

    def _masked(self, text: str, is_expression: bool) -> str | None:
        if text == REDACTED:
            return text
        dialects = sql_literals.dialects_of(self._databases)
        items = listed.parse(text) if text.startswith("[") else None
        if items is None:
            return sql_literals.masked(text, dialects, is_expression=is_expression)
        masked = [sql_literals.masked(str(item), dialects, is_expression=is_expression) for item in items]
        return None if None in masked else str(masked)


def databases_in(event: object) -> Iterator[str]:
    """The databases that an event's namespaces name. Others are those of files and topics."""
    namespaces = [tree.text_at(event, "run", "facets", "externalQuery", "source")]
    for side in ("inputs", "outputs"):
        namespaces += [tree.text_at(dataset, "namespace") for dataset in tree.items_at(event, side)]
    schemes = (namespace.partition(":")[0] for namespace in namespaces)
    return filter(sql_literals.is_database, schemes)

"""The step that puts the outlines of a task's templates in place of what a run's conf was rendered into."""

from __future__ import annotations

from typing import Any, TypeVar

from ol_authoring._fields.event import EVENT
from ol_authoring._fields.field import REDACTED, Field
from ol_authoring._redaction import tree
from ol_authoring._redaction.guesses.conf import Code, Conf
from ol_authoring._redaction.guesses.outlines import Rendered
from ol_authoring._redaction.walk import Walk

T = TypeVar("T")


class Restoring(Walk[None]):
    """It runs before Airflow's secrets masker, after which a result would no longer fit its template."""

    def __init__(self, code: Code) -> None:
        super().__init__()
        self._templates = code.templates
        self._conf = Conf(None, code)

    def apply(self, event: T) -> T:
        restored: T = self.visit(event, EVENT, None)
        return restored

    def visit(self, value: Any, field: Field, at: None) -> Any:
        if tree.is_lazy(value) or field.is_free:
            return value
        return super().visit(value, field, at)

    def visit_part(self, node: Any, key: str, value: Any, parent: Field, at: None) -> Any:
        if parent.role != "task":
            return super().visit_part(node, key, value, parent, at)
        if key not in self._templates:
            return value
        sent = (each for each in tree.singles_in(value) if isinstance(each, str) or tree.is_number(each))
        outline = _outlined(self._templates[key], Rendered(map(str, sent)))
        return str(outline) if isinstance(outline, list) else outline  # as the provider sends a list

    def visit_single(self, value: Any, field: Field, at: None) -> Any:
        if field.text == "copy" and isinstance(value, str):
            return self._conf.outline_for(value, field.kinds) or value
        return value


def _outlined(written: object, result: Rendered) -> object:
    if isinstance(written, dict):
        return {result.outline(key): _outlined(value, result) for key, value in written.items()}
    if isinstance(written, list):
        return [_outlined(item, result) for item in written]
    if isinstance(written, str):
        return result.outline(written)
    if tree.is_number(written) and result.outline(str(written)) == REDACTED:
        return REDACTED
    return written

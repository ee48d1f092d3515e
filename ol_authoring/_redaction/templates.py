"""The step that puts a task's templates back in place of what a run's conf was rendered into."""

from __future__ import annotations

from typing import Any, TypeVar

from ol_authoring._fields.event import EVENT
from ol_authoring._fields.field import Field
from ol_authoring._redaction import tree
from ol_authoring._redaction.guesses.conf import Code, Conf
from ol_authoring._redaction.walk import Walk

T = TypeVar("T")


class Restoring(Walk[None]):
    """It must run before Airflow's secrets masker, as a template would bring back what that has masked."""

    def __init__(self, code: Code) -> None:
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
        if parent.role == "task":
            return self._templates.get(key, value)
        return super().visit_part(node, key, value, parent, at)

    def visit_single(self, value: Any, field: Field, at: None) -> Any:
        if field.text == "copy" and isinstance(value, str):
            return self._conf.template_of(value, field.kinds) or value
        return value

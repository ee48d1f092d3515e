"""What the way through an event says about the field at its end."""

from __future__ import annotations

from typing import NamedTuple

from ol_authoring._fields.field import Field
from ol_authoring._fields.kinds import Kinds
from ol_authoring._fields.paths import Trail
from ol_authoring._redaction import tree


class Position(NamedTuple):
    #: What is left of the paths of `include_only`, and of those of `exclude_fields`.
    included: Trail
    excluded: Trail
    #: The kinds that the field has beyond its entry's: those of the keys on the way.
    kinds: Kinds = frozenset()
    #: Whether it stands in the DAG's code.
    is_code: bool = False
    #: In one of a task's template fields, what the code has in this place.
    template: object = None
    #: True inside a withheld field that we enter only because `include_only` names a path below it.
    is_barred: bool = False
    #: Whether its key, or the operator, says that it holds statements of SQL.
    is_statement: bool = False

    def into(self, key: str) -> Position:
        if not (self.included or self.excluded or self.template is not None):
            return self
        template = self.template.get(key) if isinstance(self.template, dict) else self.template
        return self._replace(
            included=self.included.into(key), excluded=self.excluded.into(key), template=template
        )

    def also_of(self, kinds: Kinds) -> Position:
        if not kinds:
            return self
        return self._replace(kinds=self.kinds | kinds)

    def holds_statement(self, value: object, field: Field) -> bool:
        """Whether a value of the kind `sql` can be masked. Any other, such as parameters or a plan, goes."""
        if not self.is_statement and field.role not in ("statement", "expression"):
            return False
        if isinstance(value, tree.SEQUENCES):
            return all(isinstance(item, str) for item in value)
        return isinstance(value, str) or bool(field.parts)

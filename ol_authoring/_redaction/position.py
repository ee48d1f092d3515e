"""What the way through an event says about the field at its end."""

from __future__ import annotations

from typing import NamedTuple

from ol_authoring._fields.kinds import Kinds
from ol_authoring._fields.paths import Trail


class Position(NamedTuple):
    #: What is left of the paths of `include_only`, and of those of `exclude_fields`.
    included: Trail
    excluded: Trail
    #: The kinds that the field has beyond its entry's: those of the keys on the way.
    kinds: Kinds = frozenset()
    #: Whether it stands in the DAG's code.
    is_code: bool = False
    #: Whether `include_only` lacks something around it, which is entered only to follow a path.
    is_barred: bool = False
    #: Whether its key, or the operator, says that it holds statements of SQL.
    is_statement: bool = False

    def into(self, key: str) -> Position:
        if not (self.included or self.excluded):
            return self
        return self._replace(included=self.included.into(key), excluded=self.excluded.into(key))

    def also_of(self, kinds: Kinds) -> Position:
        if not kinds:
            return self
        return self._replace(kinds=self.kinds | kinds)

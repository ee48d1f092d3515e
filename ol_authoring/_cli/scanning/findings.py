"""What the masks would take out of an event, and where."""

from __future__ import annotations

from typing import Any, NamedTuple

from ol_authoring._fields.event import EVENT
from ol_authoring._fields.field import DATASET_NAME, DATASET_ROLES, ENVELOPE, LINEAGE, Field
from ol_authoring._fields.paths import Path
from ol_authoring._redaction import tree
from ol_authoring._redaction.datasets.names import Name
from ol_authoring._redaction.masks import Found, Masks, is_maskable
from ol_authoring._redaction.walk import Walk


class Hit(NamedTuple):
    #: Its keys are masked.
    path: Path
    mask: str
    text: str


def hits_in(event: object, masks: Masks) -> list[Hit]:
    search = _MaskSearch(masks)
    search.visit(event, EVENT, ())
    return search.hits


class _MaskSearch(Walk[Path]):
    def __init__(self, masks: Masks) -> None:
        super().__init__()
        self._masks = masks
        self.hits: list[Hit] = []

    def visit_object(self, node: Any, field: Field, at: Path) -> Any:
        if field.role in DATASET_ROLES and (uri := tree.text_at(node, "uri")):
            self.visit_single(Name.parsed(uri).name, DATASET_NAME, (*at, "uri"))
        self.changes_to(node, field, at)
        return node

    def visit_part(self, node: Any, key: str, value: Any, parent: Field, at: Path) -> Any:
        if field := parent.parts.get(key):
            path = (*at, key)
        elif key in ENVELOPE and isinstance(value, str):
            return value
        else:
            field, finds = parent.entry_for(key), self._masks.find(key) if is_maskable(key, parent) else []
            path = (*at, self._masks.masked(key) if finds else key)
            self._add(path, key, finds)
        if field.kinds != LINEAGE.kinds and self._masks.is_secret_part(node, key, value):
            self.hits.append(Hit(path, "secrets", ""))
            return value
        return self.visit(value, field, path)

    def visit_items(self, items: Any, field: Field, at: Path) -> Any:
        previous = None
        for item in items:
            if field.is_free and self._masks.is_secret_item(previous, item, items):
                self.hits.append(Hit(at, "secrets", ""))
            else:
                self.visit(item, field, at)
            previous = item
        return items

    def visit_single(self, value: Any, field: Field, at: Path) -> Any:
        if isinstance(value, str):
            values = field.values_in(value) if field.values_in else []
            self._add(at, value, self._masks.find_in_field(value, field, values))
        elif field.text != "fixed" and tree.is_number(value):
            self._add(at, str(value), self._masks.find(str(value)))
        return value

    def _add(self, path: Path, text: str, finds: list[Found]) -> None:
        for start, end, mask in finds:
            self.hits.append(Hit(path, mask, text[start:end]))

"""The receipt: a run facet that says under which rules an event was sent, and what it lacks."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ol_authoring._core.errors import PolicyError
from ol_authoring._core.values import MASKS
from ol_authoring._fields.kinds import KINDS

FACET = "olAuthoring_receipt"
VERSION = 1
_PRODUCER = "urn:ol-authoring"
_SCHEMA = f"{_PRODUCER}:receipt:{VERSION}"
_DIGITS = 12
_FINGERPRINT = re.compile(f"[0-9a-f]{{{_DIGITS}}}")


class ReceiptError(PolicyError):
    """The cause and the fix for a receipt that cannot be read. It never quotes the receipt."""


class Receipt(NamedTuple):
    #: The fingerprint of the rules.
    rules: str
    withheld: tuple[str, ...]
    masks: tuple[str, ...]
    #: Whether `max_event_bytes` took fields out.
    trimmed: bool = False

    def as_facet(self) -> dict[str, object]:
        return {
            "_producer": _PRODUCER,
            "_schemaURL": _SCHEMA,
            "version": VERSION,
            "rules": self.rules,
            "withheld": list(self.withheld),
            "masks": list(self.masks),
            "trimmed": self.trimmed,
        }


def fingerprint_of(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:_DIGITS]


def read(facet: object) -> Receipt:
    """The receipt that a facet of plain JSON holds, or ReceiptError."""
    fields = facet if isinstance(facet, Mapping) else {}
    version, rules, trimmed = fields.get("version"), fields.get("rules"), fields.get("trimmed")
    if type(version) is not int or version < 1:
        raise _damaged("version")
    if version > VERSION:
        raise ReceiptError(f"this event's receipt has a version after {VERSION}. Upgrade ol-authoring.")
    if not isinstance(rules, str) or not _FINGERPRINT.fullmatch(rules):
        raise _damaged("rules")
    if not isinstance(trimmed, bool):
        raise _damaged("trimmed")
    return Receipt(
        rules, _words(fields, "withheld", KINDS), _words(fields, "masks", (*MASKS, "mask_patterns")), trimmed
    )


def _words(fields: Mapping[str, object], key: str, known: Collection[str]) -> tuple[str, ...]:
    words = fields.get(key, [])  # a backend's export may leave an empty list out
    if not isinstance(words, list) or not all(isinstance(word, str) and word in known for word in words):
        raise _damaged(key)
    return tuple(words)


def _damaged(key: str) -> ReceiptError:
    return ReceiptError(f"this event's receipt is damaged under {key!r}. Find out what has edited the event.")

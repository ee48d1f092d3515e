"""The step that masks secrets, addresses, cards and a policy's patterns in all that is not lineage.

`scan` runs the same step, and is told what it would mask.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ol_authoring._core.patterns import SlowPatternError, Span, compiled
from ol_authoring._fields.event import EVENT
from ol_authoring._fields.field import ENVELOPE, LINEAGE, REDACTED, Field
from ol_authoring._fields.paths import Path
from ol_authoring._redaction import tree
from ol_authoring._redaction.guesses import personal, secret_keys, secrets
from ol_authoring._redaction.guesses.known_values import Masker, without_spans
from ol_authoring._redaction.guesses.secret_keys import Secrets
from ol_authoring._redaction.walk import Walk

T = TypeVar("T")

DETECTORS: dict[str, Callable[[str], Iterable[Span]]] = {
    "secrets": secrets.spans,
    "emails": personal.emails,
    "cards": personal.cards,
}
_LINEAGE = LINEAGE.kinds
#: In a name/value pair, the keys that can hold the name.
_PAIR_NAMES = ("name", "key", "Name", "Key", "ParameterKey")
_PAIR_VALUES = frozenset({"value", "Value", "ParameterValue"})
#: Most texts of an event stand in the next one too. These bound what is remembered about them.
_REMEMBERED_TEXTS, _REMEMBERED_LENGTH = 2000, 4000
_NONE_KNOWN = Secrets()
_MASKED = re.compile(re.escape(REDACTED))


class Found(NamedTuple):
    mask: str
    text: str


#: Is told of each find, with the path to it. The keys in that path are masked.
Listener = Callable[[Path, Found], None]


class Masking(Walk[Path]):
    def __init__(
        self,
        names: Iterable[str],
        patterns: tuple[str, ...] = (),
        known: Secrets = _NONE_KNOWN,
        tell: Listener | None = None,
    ) -> None:
        super().__init__()
        self._detectors = {name: DETECTORS[name] for name in names if name in DETECTORS}
        self._secret_names = known.names
        self._passwords = Masker(known.values if "secrets" in self._detectors else ())
        if "secrets" in self._detectors:
            self._detectors["secrets"] = partial(secrets.spans, names=known.names)
        self._patterns = compiled(patterns)
        if patterns:
            self._detectors["mask_patterns"] = self._matches
        self._tell = tell
        self._known: dict[str, tuple[str, list[Found]]] = {}
        #: The regexes that ran out of time, each with the length of the first text that this cost.
        self.too_slow: dict[str, int] = {}

    def apply(self, node: T, field: Field = EVENT) -> T:
        masked: T = self.visit(node, field, ())
        return masked

    def text(self, text: str) -> str:
        return self._searched(text)[0]

    def visit_object(self, node: Any, field: Field, at: Path) -> Any:
        changes = self.changes_to(node, field, at)
        masked = tree.changed(node, changes) if changes else node
        if not isinstance(masked, dict) or masked.keys() <= field.parts.keys():
            return masked
        shown = {key: self._key(str(key), field)[0] for key in masked}
        return _with_keys(masked, {key: new for key, new in shown.items() if new != str(key)})

    def visit_part(self, node: Any, key: str, value: Any, parent: Field, at: Path) -> Any:
        if field := parent.parts.get(key):
            path = (*at, key)
        elif key in ENVELOPE and isinstance(value, str):
            return value
        else:
            shown, finds = self._key(key, parent)
            field, path = parent.entry_for(key), (*at, shown)
            self._report(path, finds)
        if field.kinds != _LINEAGE and self._holds_secret(_name_of(node, key), value, path):
            return REDACTED
        return self.visit(value, field, path)

    def visit_items(self, items: Any, field: Field, at: Path) -> Any:
        masked, previous = [], None
        for item in items:
            if (
                field.is_free
                and _names_next(previous, item, items)
                and self._holds_secret(previous, item, at)
            ):
                masked.append(REDACTED)
            else:
                masked.append(self.visit(item, field, at))
            previous = item
        return tree.with_items(items, masked)

    def visit_single(self, value: Any, field: Field, at: Path) -> Any:
        if isinstance(value, str):
            return self._string(value, field, at)
        if tree.is_number(value) and field.text != "fixed":
            digits = str(value)
            if self._text(digits, at) is not digits:
                return REDACTED
        return value

    def _holds_secret(self, name: object, value: object, path: Path) -> bool:
        if "secrets" not in self._detectors or not isinstance(name, str):
            return False
        if not secret_keys.is_secret(name, self._secret_names):
            return False
        if isinstance(value, bool) or value in (None, {}, [], "[]"):
            return False
        if isinstance(value, str) and not secrets.can_be_secret(name, value):
            return False
        self._report(path, [Found("secrets", "")])
        return True

    def _string(self, text: str, field: Field, path: Path) -> str | None:
        if field.bare:
            text = self._bare_if_found(text, field.bare(text), path)
        if field.kinds == _LINEAGE:
            return text
        new = self._text(text, path)
        if field.role == "document" and new is not text:
            return None
        return new

    def _bare_if_found(self, text: str, bare: str, path: Path) -> str:
        """A URI or a type without its values, if they hold a find. The rest is a name, and stays."""
        if bare == text:
            return text
        scheme = "" if "://" in text else "x://"  # a login is known by its place after one
        in_name = self._searched(scheme + bare)[1]
        finds = self._searched(scheme + text)[1]
        if finds == in_name:
            return text
        known = set(in_name)
        self._report(path, [found for found in finds if found not in known])
        return bare

    def _key(self, key: str, parent: Field) -> tuple[str, list[Found]]:
        """A key as it is sent, and the finds in it. The table's own keys and names of lineage stay."""
        if key in parent.parts or key in ENVELOPE or parent.entry_for(key).kinds == _LINEAGE:
            return key, []
        return self._searched(key)

    def _text(self, text: str, path: Path) -> str:
        masked, finds = self._searched(text)
        self._report(path, finds)
        return text if masked == text else masked

    def _report(self, path: Path, finds: list[Found]) -> None:
        if self._tell:
            for found in finds:
                self._tell(path, found)

    def _searched(self, text: str) -> tuple[str, list[Found]]:
        if known := self._known.get(text):
            return known
        finds, spans = [], []
        rest = self._passwords(text)
        if rest != text:
            finds.append(Found("secrets", ""))
        for name, detector in self._detectors.items():
            for start, end in detector(rest):
                finds.append(Found(name, rest[start:end]))
                spans.append((start, end))
        result = without_spans(rest, sorted(spans)) if spans else rest, finds
        if len(text) <= _REMEMBERED_LENGTH:
            if len(self._known) >= _REMEMBERED_TEXTS:
                self._known.clear()
            self._known[text] = result
        return result

    def _matches(self, text: str) -> Iterator[Span]:
        """Where the policy's patterns match, except inside a mask that is there already."""
        masked = {place for found in _MASKED.finditer(text) for place in range(*found.span())}
        for pattern in self._patterns:
            try:
                spans = pattern.spans(text)
            except SlowPatternError:
                self.too_slow.setdefault(pattern.text, len(text))
                spans = [(0, len(text))]
            yield from (span for span in spans if not masked.issuperset(range(*span)))


def _name_of(node: object, key: str) -> object:
    """What a part is called. The value of a name/value pair is called by that name."""
    if key not in _PAIR_VALUES:
        return key
    return next(filter(None, (tree.get(node, name) for name in _PAIR_NAMES)), key)


def _names_next(previous: object, item: object, items: Any) -> bool:
    """Whether an item of a list can be the value of the one before it: that of a flag, or of a pair."""
    if not isinstance(previous, str) or (isinstance(item, str) and item.startswith("--")):
        return False
    is_flag = previous.startswith("-") and not previous.startswith("--no-") and "=" not in previous
    return is_flag or (len(items) == 2 and previous.isidentifier())


def _with_keys(node: dict[object, object], new_keys: dict[object, str]) -> dict[object, object]:
    """A copy with some keys replaced. Those that are masked alike get a number, so that no value is lost."""
    if not new_keys:
        return node
    result: dict[object, object] = {}
    for number, (key, value) in enumerate(node.items(), 1):
        new = new_keys.get(key, key)
        is_taken = key in new_keys and (new in result or new in node)
        result[f"{new} ({number})" if is_taken else new] = value
    return result

"""Finds secrets, addresses, cards and a policy's patterns, in linear time. Nothing else edits in a text."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

from ol_authoring._core.patterns import SlowPatternError, Span, compiled
from ol_authoring._fields.field import ENVELOPE, LINEAGE, REDACTED, Field
from ol_authoring._redaction import secrets, tree
from ol_authoring._redaction.secrets import Secrets

#: The first branch steps over the user of a URL, as in `abfss://raw@lake.dfs.core.windows.net`.
_DOMAIN = re.compile(r"""://[^\s/@"']{1,600}@|(?:@|%40)((?:[^\W_][\w-]{0,62}\.){1,8}[A-Za-z]{2,24})""")
#: It is matched backwards from the @.
_NAME = re.compile(r"[\w.+%-]+(?:'\w[\w.+%-]*)?")
_LONGEST_NAME = 64
_ESCAPE = re.compile(r"(?<=\\)[nrt]")
#: A call, as in `a@b.dot(c)`, or the path of scp.
_AFTER_NO_ADDRESS = re.compile(r"\(|:[/~]")
#: A file's name, as in `logo@2x.png` and `model@v2.1.tar.gz`.
_FILE = re.compile(
    r"[^.]+(?:\.\d+)*(?:\.(?:png|jpe?g|gif|svg|webp|js|css|csv|jsonl?|txt|parquet|avro|orc|service"
    r"|tar|t?gz|bz2|xz|zst|zip|jar|whl|pkl|onnx|bin|ya?ml))+"
)

#: Inside a lookahead, so that a number that fails does not hide one that starts within it.
_DIGITS = re.compile(
    r"(?=[2-6][0-9]{3})(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))(?<![0-9]\.)"
    r"(?=([0-9]{14,19}|[0-9]{4}([ -])(?:[0-9]{4}\2[0-9]{4}\2[0-9]{4}|[0-9]{6}\2[0-9]{4,5}))(?![A-Za-z0-9]))"
)
_DIGITS_HINT = re.compile(r"[0-9]{4}[ -]?[0-9]{4}[ -]?[0-9]{2}")
_ISSUED = re.compile(
    r"""
      4\d{15}(?:\d{3})?                                # Visa
    | (?:5[1-5]|2[2-7])\d{14}                          # Mastercard
    | 3[47]\d{13}                                      # American Express
    | (?:30[0-5]|3[689]\d)\d{11}                       # Diners Club
    | (?:35\d\d|6011|64[4-9]\d|65\d\d)\d{12}           # JCB, Discover
    | 62\d{14,17}                                      # UnionPay
    """,
    re.VERBOSE,
)


def find_emails(text: str) -> Iterator[Span]:
    if "@" not in text and "%40" not in text:
        return
    for domain in _DOMAIN.finditer(text):
        if not domain[1] or _FILE.fullmatch(domain[1]) or _AFTER_NO_ADDRESS.match(text, domain.end()):
            continue
        start = _start_of_name(text, domain.start())
        if text[start : domain.start()].strip(".+%-") not in ("", "git"):
            yield start, domain.end()


def _start_of_name(text: str, end: int) -> int:
    backwards = _NAME.match(text[max(end - _LONGEST_NAME, 0) : end][::-1])
    if not backwards:
        return end
    start = end - backwards.end()
    if escape := _ESCAPE.match(text, start):
        return escape.end()
    return start


def find_cards(text: str) -> Iterator[Span]:
    if not _DIGITS_HINT.search(text):
        return
    for found in _DIGITS.finditer(text):
        digits = found[1].replace(" ", "").replace("-", "")
        if _ISSUED.fullmatch(digits) and _has_checksum(digits):
            yield found.span(1)


def _has_checksum(digits: str) -> bool:
    """Luhn's: every second digit from the right counts as the digits of its double."""
    plain = sum(map(int, digits[::-2]))
    doubled = sum(sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (plain + doubled) % 10 == 0


#: A span, and what replaces it.
Edit = tuple[int, int, str]
Detector = Callable[[str], Iterable[Span]]
DETECTORS: dict[str, Detector] = {
    "secrets": secrets.find_secrets,
    "emails": find_emails,
    "cards": find_cards,
}
#: The mask for the secrets that Airflow knows, which no policy has to ask for.
_OF_AIRFLOW = "airflow"
#: In a name/value pair, the keys that can hold the name.
_PAIR_NAMES = ("name", "key", "Name", "Key", "ParameterKey")
_PAIR_VALUES = frozenset({"value", "Value", "ParameterValue"})
#: Most texts of an event stand in the next one too. These bound what is remembered about them.
_REMEMBERED_TEXTS, _REMEMBERED_LENGTH = 2000, 4000
_NONE_KNOWN = Secrets()
_USER = re.compile(r"^[^:/]*[:/]")
_MASKED = re.compile(re.escape(REDACTED))


class Found(NamedTuple):
    start: int
    end: int
    mask: str

    @property
    def edit(self) -> Edit:
        return self.start, self.end, "***" if self.mask == _OF_AIRFLOW else REDACTED

    def overlaps(self, spans: list[Span]) -> bool:
        return any(self.start < end and start < self.end for start, end in spans)


class Masks:
    """Each mask is given the original text and its original neighbours, whatever else is withheld."""

    def __init__(self, names: Collection[str], patterns: tuple[str, ...] = (), known: Secrets = _NONE_KNOWN):
        self._detectors = [(name, DETECTORS[name]) for name in ("emails", "cards") if name in names]
        self._secret_names = known.names
        self._masks_secrets = "secrets" in names
        if self._masks_secrets:
            self._detectors.append(("secrets", partial(secrets.find_secrets, names=known.names)))
            self._detectors.append(("secrets", _finder_of(known.passwords)))
        self._patterns = compiled(patterns)
        if patterns:
            self._detectors.append(("mask_patterns", self._matches))
        #: A password can be a word such as `postgres`, so Airflow's secrets leave names alone.
        self.cover_names = bool(self._detectors)
        if known.of_airflow:
            self._detectors.append((_OF_AIRFLOW, _finder_of(known.of_airflow)))
        self._remembered = lru_cache(_REMEMBERED_TEXTS)(self._search)
        #: The regexes that ran out of time, each with the length of the first text that this cost.
        self.too_slow: dict[str, int] = {}

    def find(self, text: str) -> list[Found]:
        return self._remembered(text) if len(text) <= _REMEMBERED_LENGTH else self._search(text)

    def find_in_field(self, text: str, field: Field, values: list[Span]) -> list[Found]:
        """In lineage, only a dataset's name is searched, and the `values` in a URI or a type."""
        is_maskable_name = self.cover_names and field.role == "dataset name"
        if field.kinds == LINEAGE.kinds and not (values or is_maskable_name):
            return []
        finds = [found for found in self.find(text) if _applies_in(field, found) or found.overlaps(values)]
        if values and values[0][1] < len(text):  # only a login has more after it
            start, end = values[0]
            # The end of a password and the host look like an address, which then ends with the login.
            finds = [
                hit._replace(end=end) if hit.mask == "emails" and hit.start < end else hit for hit in finds
            ]
            if self._is_secret("password", _USER.sub("", text[start:end]).removesuffix("@")):
                finds.append(Found(start, end, "secrets"))
        return finds

    def masked(self, text: str) -> str:
        return edited(text, (found.edit for found in self.find(text)))

    def masked_field(self, text: str, field: Field, *, withholds_values: bool = False) -> str | None:
        """The values in a URI or a type all go, if they are withheld or hold a find."""
        values = field.values_in(text) if field.values_in else []
        finds = self.find_in_field(text, field, values)
        if not (finds or values):
            return text
        edits = [found.edit for found in finds if _applies_in(field, found)]
        if withholds_values or any(found.overlaps(values) for found in finds):
            edits += [(start, end, "") for start, end in values]
        if field.role == "document" and not all(found.overlaps(values) for found in finds):
            return None
        return edited(text, edits) or REDACTED

    def is_secret_part(self, node: object, key: str, value: object) -> bool:
        """Whether a value stands under a secret key. That of a name/value pair is called by that name."""
        if key in _PAIR_VALUES:
            key = next(filter(None, (tree.text_at(node, name) for name in _PAIR_NAMES)), key)
        return self._is_secret(key, value)

    def is_secret_item(self, previous: object, item: object, items: Collection[object]) -> bool:
        """Whether an item of a list is the value of a secret flag before it, or of a secret pair."""
        if type(previous) is not str or (isinstance(item, str) and item.startswith("--")):
            return False
        is_flag = previous.startswith("-") and not previous.startswith("--no-") and "=" not in previous
        return (is_flag or (len(items) == 2 and previous.isidentifier())) and self._is_secret(previous, item)

    def with_masked_keys(self, node: Any, field: Field) -> Any:
        """Keys that are masked alike get a number, so that no value is lost."""
        if not (self._detectors and isinstance(node, dict)) or node.keys() <= field.parts.keys():
            return node
        new_keys = {key: self.masked(key) for key in node if is_maskable(key, field) and self.find(key)}
        if not new_keys:
            return node
        result = {}
        for number, (key, value) in enumerate(node.items(), 1):
            new = new_keys.get(key, key)
            is_taken = key in new_keys and (new in result or new in node)
            result[f"{new} ({number})" if is_taken else new] = value
        return result

    def _is_secret(self, name: str, value: object) -> bool:
        if not (self._masks_secrets and secrets.is_secret_key(name, self._secret_names)):
            return False
        if isinstance(value, str):
            return value != "[]" and secrets.can_be_secret(name, value)
        return not isinstance(value, bool) and not (isinstance(value, (dict, list)) and not value)

    def _search(self, text: str) -> list[Found]:
        return [Found(*span, name) for name, detector in self._detectors for span in detector(text)]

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


def edited(text: str, edits: Iterable[Edit]) -> str:
    """The text without the union of the edits' spans. An edit that lies within another has no effect."""
    parts: list[str] = []
    done = 0
    for start, end, replacement in sorted(edits, key=lambda edit: (edit[0], -edit[1], edit[2])):
        if not parts or start > done or (start == done and replacement != parts[-1]):
            parts += [text[done:start], replacement]
        elif end > done and replacement != parts[-1]:
            parts[-1] = REDACTED
        done = max(done, end)
    return "".join(parts) + text[done:]


def spellings(value: str) -> set[str]:
    """A value, and how it stands in a list or in JSON that has been turned into text."""
    beside_both_quotes = repr(f'{value}"')[1:-2]
    return {value, repr(value)[1:-1], beside_both_quotes, json.dumps(value)[1:-1]}


def is_maskable(key: str, parent: Field) -> bool:
    """The table's own keys stay, and so do those that name a task or a column."""
    return key not in parent.parts and key not in ENVELOPE and parent.entry_for(key).kinds != LINEAGE.kinds


def _applies_in(field: Field, found: Found) -> bool:
    return field.kinds != LINEAGE.kinds or (field.role == "dataset name" and found.mask != _OF_AIRFLOW)


def _finder_of(values: Iterable[str]) -> Detector:
    forms = {form for value in values if value for form in spellings(value)}

    def spans(text: str) -> Iterator[Span]:
        for form in filter(text.__contains__, forms):
            yield from (found.span() for found in re.finditer(re.escape(form), text))

    return spans

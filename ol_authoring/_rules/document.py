"""What a reader of rule text hands on, and the limits that every reader keeps."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from ol_authoring._core.errors import UnreadableError, brief

MAX_BYTES = 5_000_000
MAX_DEPTH = 32
TOO_LARGE = "the rules are larger than 5 MB. Use regex rules to cover many DAGs at once."
TOO_DEEP = f"the rules are nested more than {MAX_DEPTH} deep. Check the brackets: a rule needs four levels."
CODE_FENCE = "``` is a code fence, as Markdown has around an example. Remove that line and the closing one."
CURLY_QUOTES = "\u2018\u2019\u201c\u201d\u201e"
_CONFLICT_MARKER = re.compile(r"^(?:<{7,}|={7,}|>{7,}|\|{7,})(?= |\r?$)", re.MULTILINE)


class Document(NamedTuple):
    #: The rules as they were written, not yet checked.
    entries: Sequence[object]
    #: The line on which each one starts, where the reader was asked for it.
    lines: Sequence[int] = ()
    #: Whether JSON text had to be respelt.
    lenient: bool = False
    #: A line and a message for each value that is read otherwise than it looks.
    warnings: Sequence[tuple[int, str]] = ()
    #: Whether the text would still parse without its end, as YAML does outside brackets.
    may_be_cut_off: bool = False


class WithDuplicate(dict[str, object]):
    """A mapping in whose text some keys stood twice. It has the last value of each."""

    duplicates: list[str]

    @property
    def duplicate(self) -> str:
        """The one that messages name."""
        return self.duplicates[-1]


def mapping_of(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping = dict(pairs)
    if len(mapping) == len(pairs):
        return mapping
    marked = WithDuplicate(mapping)
    marked.duplicates = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
    return marked


def curly_quote_cause(quote: str) -> str:
    return f'{quote} is a curly quote, as word processors type them. Replace it with a straight one (").'


def check_no_conflict(text: str) -> None:
    """Raise UnreadableError at the first marker of a merge conflict."""
    if marker := _CONFLICT_MARKER.search(text):
        raise UnreadableError(
            f"{marker[0]} marks a merge conflict. Keep the lines that you want, and remove the markers.",
            text.count("\n", 0, marker.start()) + 1,
        )


def entries_of(value: object) -> Sequence[object]:
    """The rules in a parsed text. A wrong outer shape is unreadable: skipping it would lose every rule."""
    if value is None:
        return []
    if isinstance(value, dict):
        if isinstance(value, WithDuplicate):
            raise UnreadableError(f"the key {brief(value.duplicate)} stands twice. Put the rules in a list.")
        if "scope" in value or "controls" in value:
            return [value]
        raise UnreadableError(
            f"the text is an object with the keys {brief(list(value))}. Write the list of rules alone."
        )
    if isinstance(value, list):
        if any(isinstance(entry, list) for entry in value):
            raise UnreadableError("the list of rules holds another list. Remove the inner brackets.")
        return value
    fix = "Write [] for none."
    if str(value).lstrip().startswith(("[", "{")):
        fix = "Remove the quotes around it."
    raise UnreadableError(f"the text is {brief(value)}, not a list of rules. {fix}")


def as_json(value: date | Mapping[str, object] | set[str]) -> object:
    """The `default` of `json.dumps`, for what a rule in YAML or Python can hold and JSON lacks."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    return sorted(value)

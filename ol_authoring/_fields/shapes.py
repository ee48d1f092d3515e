"""Tells a name, a time or a schedule from the other text that can stand in its place."""

from __future__ import annotations

import re
from collections.abc import Callable

_PART = r"""(?:[\w$#@](?:[\w$#@]|-(?!-))*|"[^"]+"|`[^`]+`|\[[^\]]+\])"""
_NAME = re.compile(rf"/?(?:{_PART}(?:[.:/]{{1,3}}| ))*{_PART}/?")
#: With these, mere words and numbers make an expression.
_CLAUSE = re.compile(r" (?:where|when|between|like|join|limit) |^select ", re.IGNORECASE)
_IDS = re.compile(r"[\w.-]*|\[(?:'[\w.-]+'(?:, )?)*\]")
_TIME = re.compile(r"[\d\s:.,+TZ\[\]'-]*(?:UTC)?")
_TIME_FORMAT = re.compile(r"(?:%-?[A-Za-z]|[^\w%]|[_TWQZ])*")
_RUN_ID = re.compile(
    r"(?:manual|scheduled|backfill|(?:asset|dataset|operator)_triggered|asset_materialization)"
    r"__\d{4}-\d\d-\d\dT[\d:.]{8,15}(?:[+-]\d\d:\d\d)?(?:__?[A-Za-z0-9]{8})?"
)
_LETTERS = re.compile(r"[^\W\d_]+")
#: The words of cron, of Python's durations, and of the summaries that Airflow's timetables give.
_OF_SCHEDULES = re.compile(
    r"""
      jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun|[hlrw]|lw
    | once|continuous|hourly|daily|midnight|weekly|monthly|quarterly|yearly|annually
    | relativedelta|(?:year|month|week|day|leapday|weekday|hour|minute|second|microsecond)s?
    | mo|tu|we|th|fr|sa|su|duration
    | none|no|events|asset|dataset|partitioned|partitionedatruntime|or|and
    """,
    re.IGNORECASE | re.VERBOSE,
)
#: A timetable that gives no summary is called by its class.
_TIMETABLE = re.compile(r"[A-Z][A-Za-z]*Timetable")

_SIGNS = re.compile(r"\W+", re.ASCII)
_FIRST_WORD = re.compile(r"\w*")


def is_name(text: str) -> bool:
    """Such as `hr.pay`, `"Net pay"` or `no negative pay`, and not `lower(name)`."""
    return not text or bool(_NAME.fullmatch(text) and not _CLAUSE.search(text))


def is_ids(text: str) -> bool:
    """One id of a DAG, a task or a group, or a list of them that the provider has turned into text."""
    return bool(_IDS.fullmatch(text))


def is_time(text: str) -> bool:
    return bool(_TIME.fullmatch(text))


def is_time_format(text: str) -> bool:
    return bool(_TIME_FORMAT.fullmatch(text))


def is_generated_run_id(text: str) -> bool:
    return bool(_RUN_ID.fullmatch(text))


def is_schedule(text: str) -> bool:
    return all(_OF_SCHEDULES.fullmatch(word) or _TIMETABLE.fullmatch(word) for word in _LETTERS.findall(text))


def values_in_type(text: str) -> list[tuple[int, int]]:
    """A column's type can quote an enum's values, a default or a comment. Its name is then its first word."""
    if "'" not in text and '"' not in text:
        return []
    word = _FIRST_WORD.match(text)
    assert word  # it matches the empty string
    return [(word.end(), len(text))]


def is_named_after_arguments(assertion: object) -> bool:
    """dbt names a test `<type>_<model>_<column>`, and adds its other arguments, such as accepted values."""
    name, sort, column = (_text(assertion, key) for key in ("name", "assertion", "column"))
    if not sort or f"_{sort.rpartition('.')[2]}_" not in f"_{name}":
        return False
    if not column or not is_name(column):
        return True
    ending = _SIGNS.sub("_", column)
    return not name.endswith(f"_{ending}") or name.endswith(f"__{column}")


def has(key: str, *texts: str) -> Callable[[object], bool]:
    """Tells whether an object has one of these texts under a key."""
    return lambda node: _text(node, key) in texts


def _text(node: object, key: str) -> str:
    found = node.get(key) if isinstance(node, dict) else getattr(node, key, None)
    return found if isinstance(found, str) else ""

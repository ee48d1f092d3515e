"""The last day of a rule."""

from __future__ import annotations

import re
from datetime import date, datetime, timezone

from ol_authoring._core.errors import brief

ISO_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_FORM = "Write it as YYYY-MM-DD, as in 2027-01-31."
_WITH_TIME = re.compile(rf"({ISO_DATE})[Tt ]\s*[0-9].*", re.DOTALL)
_YEAR_FIRST = re.compile(r"([0-9]{4})(?:\W([0-9]{1,2})\W([0-9]{1,2})|([0-9]{2})([0-9]{2}))")
_YEAR_LAST = re.compile(r"[0-9]{1,2}\W[0-9]{1,2}\W[0-9]{2,4}")
_START = re.compile("[0-9]{1,4}|[0-9]{4}-[0-9]{0,2}|[0-9]{4}-[0-9]{2}-[0-9]?")


def today() -> date:
    return datetime.now(timezone.utc).date()


def clean(written: object) -> date:
    """The day that `expires` names, or ValueError with cause and fix."""
    if written is None:
        raise ValueError(f"'expires' has no value. {_FORM} For a rule without an end, remove it.")
    if not isinstance(written, (str, int, date)):
        raise ValueError(f"'expires' must be a date, not {brief(written)}. {_FORM}")
    text = str(written).strip()
    if not re.fullmatch(ISO_DATE, text):
        raise ValueError(f"'expires' is {brief(text)}, {_why_no_date(text)}")
    try:
        return date.fromisoformat(text)
    except ValueError as error:
        raise ValueError(f"'expires' is {text!r}, and there is no such day: {error}. {_FORM}") from None


def _why_no_date(text: str) -> str:
    if found := _WITH_TIME.fullmatch(text):
        return f"which has a time. A rule lasts through a whole day in UTC: write {found[1]}."
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day = filter(None, found.groups())
        iso = f"{year}-{month:0>2}-{day:0>2}"
        try:
            date.fromisoformat(iso)
        except ValueError:
            return f"and there is no such day. {_FORM}"
        return f"but ISO form has plain hyphens, and two digits each for month and day. Write {iso}."
    if _YEAR_LAST.fullmatch(text):
        return f"in which the order of day, month and year depends on the country. {_FORM}"
    if _START.fullmatch(text):
        return f"which names no whole day. {_FORM}"
    return f"which is no date in digits. {_FORM} For a rule without an end, remove it."

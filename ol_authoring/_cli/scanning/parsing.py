"""Finds the events in one text: in lines, an array, a backend's export or a log."""

from __future__ import annotations

import json
import re
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple, TextIO

from ol_authoring._core.places import Place
from ol_authoring._redaction import tree

Event = dict[str, Any]

MAX_CHARACTERS = 10_000_000

#: How an array of events starts, or an event that is indented over several lines.
_DOCUMENT = re.compile(r"\s*(?:\[\s*[{\]]|\{[ \t]*\n)")
_BETWEEN = re.compile(r"[\s,\[\]\ufeff\x1a]*")
#: What a cut can leave of a word, a number or an escape.
_PART_OF_A_VALUE = re.compile(r"[\w\\.+-]{0,12}\s*")
#: An export has its events under this key, as Marquez's API gives them.
_EVENTS = re.compile(r'"events"\s*:\s*\[')
_KEY = re.compile(r'[\s,]*"[^"\\]*"\s*:\s*')
_HEAD_OF_AN_EXPORT = 10_000
#: The console transport logs an event with sorted keys. The client's debug lines put theirs in quotes.
_IN_A_LOG = re.compile(r"""(?<![`'"])\{"(?:eventTime|eventType|dataset)": """)
_START_OF_JSON = re.compile(r"[\s\[]*\{")
_SIGN_OF_AN_EVENT = re.compile(r'"(?:eventTime|eventType|job|run)"\s*:')
_BLANK = " \t\n\ufeff\x1a"
_DECODER = json.JSONDecoder()
_NO_EVENT = "this is JSON, but no OpenLineage event: it names no job. Remove it, or unwrap the event."
_TOO_LONG = (
    f"this is longer than {MAX_CHARACTERS:,} characters. Write one event on each line, "
    "and keep each below that limit."
)


class Captured(NamedTuple):
    place: Place
    event: Event
    is_from_log: bool = False


class Unreadable(NamedTuple):
    place: Place
    #: The cause and the fix. It never quotes the text.
    message: str
    #: Whether the text shows no sign of an event, as a line of a log does.
    is_foreign: bool = False
    is_from_log: bool = False


def events_in(text: TextIO, name: str) -> Iterator[Captured | Unreadable]:
    start = text.readline(MAX_CHARACTERS + 1)
    number = 1
    while start and not start.strip(_BLANK):
        start, number = text.readline(MAX_CHARACTERS + 1), number + 1
    if start.strip(_BLANK) == "[" or _DOCUMENT.match(start) or _into_export(start, _next_value(start, 0)):
        return _in_document(text, start, Place(name, number))
    return _in_lines(text, start, Place(name, number))


def _in_lines(text: TextIO, line: str, first: Place) -> Iterator[Captured | Unreadable]:
    number = first.line
    while line:
        if len(line) > MAX_CHARACTERS:
            yield Unreadable(Place(first.name, number), _TOO_LONG)
            while line and not line.endswith("\n"):
                line = text.readline(MAX_CHARACTERS)
        elif bare := line.strip(_BLANK):
            yield from _in_line(bare, Place(first.name, number))
        line, number = text.readline(MAX_CHARACTERS + 1), number + 1


def _in_line(line: str, place: Place) -> Iterator[Captured | Unreadable]:
    """Two processes that append to one file can leave two events on a line."""
    at = 0
    while at < len(line):
        value, end, fault = None, len(line), None
        try:
            value, end = _DECODER.raw_decode(line, at)
        except (ValueError, RecursionError) as error:
            fault = error
        if not isinstance(value, (dict, list)):
            logged = None if line[at] == "{" else _in_log(line, place)
            yield logged or Unreadable(place, _cause(fault, line, at), _is_foreign(line, at))
            return
        yield from _in_value(value, place)
        at = _next_value(line, end)


def _in_log(message: str, place: Place) -> Captured | Unreadable | None:
    """The event that the console transport has put into a line of a log, if there is one."""
    found = _IN_A_LOG.search(message)
    if found is None:
        return None
    try:
        value, _ = _DECODER.raw_decode(message, found.start())
    except (ValueError, RecursionError) as error:
        return Unreadable(place, _cause(error, message, found.start()), is_from_log=True)
    return Captured(place, value, is_from_log=True) if _is_event(value) else None


def _is_foreign(text: str, start: int) -> bool:
    if '""eventTime""' in text:  # an event in a cell of a CSV file must not pass for a clean scan
        return False
    return not (_START_OF_JSON.match(text, start) and _SIGN_OF_AN_EVENT.search(text, start))


def _into_export(text: str, start: int) -> int | None:
    """If an export starts here, where its first event can."""
    if not text.startswith("{", start) or not _EVENTS.search(text, start, start + _HEAD_OF_AN_EXPORT):
        return None
    at = _past_members(text, start + 1)
    found = _EVENTS.match(text, _next_value(text, at))
    return found.end() if found else None


def _past_members(text: str, at: int) -> int:
    """The end of an export's other members, such as its count."""
    while (key := _KEY.match(text, at)) and not _EVENTS.match(text, _next_value(text, at)):
        try:
            _, at = _DECODER.raw_decode(text, key.end())
        except (ValueError, RecursionError):
            break
    return at


def _in_document(text: TextIO, held: str, first: Place) -> Iterator[Captured | Unreadable]:
    """For arrays, exports and indented events. More than the longest event is held, so a failure is real."""
    at, number, is_whole, is_in_export = 0, first.line, False, False
    is_in_array = held.lstrip(_BLANK).startswith("[")
    while True:
        while not is_whole and len(held) - at <= MAX_CHARACTERS:
            more = text.read(MAX_CHARACTERS)
            held, at, is_whole = held[at:] + more, 0, not more
        start = _next_value(held, at)
        number += held.count("\n", at, start)
        place = Place(first.name, number)
        if start == len(held) and is_whole:
            if is_in_export or (is_in_array and "]" not in held[at:]):
                yield Unreadable(place, "the list of events has no end, as if cut off. Copy the file again.")
            return
        if len(held) - start <= MAX_CHARACTERS and not is_whole:
            at = start
            continue
        if inside := _into_export(held, start):
            at, is_in_export = inside, True
        elif is_in_export and (end := _past_members(held, start)) > start:
            at = end
        elif is_in_export and held.startswith("}", start):
            at, is_in_export = start + 1, False
        else:
            resumed = yield from _one_value(held, start, place, is_whole=is_whole)
            if resumed is None:
                return
            at = resumed
        number += held.count("\n", start, at)


def _one_value(
    held: str, start: int, place: Place, *, is_whole: bool
) -> Generator[Captured | Unreadable, None, int | None]:
    """Returns where to go on, if anywhere."""
    try:
        value, end = _DECODER.raw_decode(held, start)
    except (ValueError, RecursionError) as error:
        is_too_long = not is_whole and _is_at_the_end(error, held)
        cause = _TOO_LONG if is_too_long else _cause(error, held, start)
        resumed = _next_event(held, start)
        if resumed is None:
            cause += " The rest of the file is not read."
        yield Unreadable(place, cause, not is_too_long and not _SIGN_OF_AN_EVENT.search(held, start))
        return resumed
    yield from _in_value(value, place)
    return end


def _next_value(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    assert between  # it matches the empty string
    return between.end()


def _next_event(held: str, start: int) -> int | None:
    """Where the next line starts that opens an object, and is indented as the broken one is."""
    indent = held[held.rfind("\n", 0, start) + 1 : start]
    found = held.find(f"\n{'' if indent.strip() else indent}{{", start)
    return None if found < 0 else found


def _is_at_the_end(error: Exception, text: str) -> bool:
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.msg.startswith("Unterminated string") or bool(_PART_OF_A_VALUE.fullmatch(text, error.pos))


def _cause(error: Exception | None, text: str, start: int) -> str:
    if error is None or text[start] not in "{[":
        return "this is no JSON event. Remove it, or export the events as JSON."
    if not isinstance(error, json.JSONDecodeError):
        return "this is nested too deep, or holds too long a number. Remove it."
    if _is_at_the_end(error, text):
        return "this event is cut off. If the file is still being written, scan it later."
    return f"this event is damaged ({error.msg}, column {error.colno}). Mend or remove it."


def _in_value(value: object, place: Place) -> Iterator[Captured | Unreadable]:
    if isinstance(value, dict) and isinstance(value.get("events"), list):
        value = value["events"]
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict) and _is_event(item):
            yield Captured(place, item)
        else:
            is_wrapped = any(key == "eventTime" for key, _ in tree.singles_in(item))
            yield _in_json_log(item, place) or Unreadable(place, _NO_EVENT, is_foreign=not is_wrapped)


def _in_json_log(item: object, place: Place) -> Captured | Unreadable | None:
    """Airflow 3 writes a task's log as JSON, with each message under `event`."""
    message = item.get("event") or item.get("message") if isinstance(item, dict) else None
    return _in_log(message, place) if isinstance(message, str) else None


def _is_event(value: Event) -> bool:
    about = value.get("job") or value.get("dataset")
    return isinstance(about, dict) and isinstance(about.get("name"), str)

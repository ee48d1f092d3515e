"""Reads captured events from lines, arrays, exports and logs in constant memory, and tells whose each is."""

import gzip
import json
import os
import re
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import ijson
from dateutil.parser import isoparse

from ol_authoring._cli import paths
from ol_authoring._core.errors import Place, PolicyError
from ol_authoring._core.text import counted, listed, text_stream
from ol_authoring._redaction import masks, tree
from ol_authoring._redaction.facts import is_dag_event

Event = dict[str, Any]

MAX_CHARACTERS = 10_000_000
_CHUNK, _NAMED_FILES, _FOREIGN_LINES = 65_536, 5, 1000
_BLANK = " \t\n\ufeff\x1a"
#: The first bytes of gzip, zip, bzip2, xz, Zstandard, Parquet, Avro and tar.
_PACKED = re.compile(rb"(?s)\x1f\x8b|PK\x03\x04|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|PAR1|Obj\x01|.{256}\0ustar")
#: How an export starts: it has the key `events` before any that an event has.
_EXPORT = re.compile(r'\s*\{(?:(?!"(?:eventTime|job|run)")[\s\S]){0,2000}?"events"\s*:\s*\[')
_ARRAY = re.compile(r"\s*\[\s*(?:[{\]]|$)")
#: The console transport logs an event with sorted keys. The client's debug lines repeat it in quotes.
_IN_A_LOG = re.compile(r'\{"(?:eventTime|eventType|dataset)": ')
_QUOTED = re.compile(r"[`']\{\\*\"")
#: Also where the event is inside a string or a cell of a CSV file, or is written as YAML or Python.
_SIGN_OF_AN_EVENT = re.compile(r"""eventTime[\\"']*\s*:|"(?:job|run)"\s*:\s*\{""")
_BETWEEN = re.compile(r"[\s,\ufeff]*")
_NO_EVENT = "this is no OpenLineage event, or has one wrapped in it. Remove it, or unwrap the event."
_BESIDE = "this has events beside those under `events`. Write them to a file of their own."
_DAMAGED = "this is cut off, damaged or nested too deep. If the file is still being written, scan it later."
_TOO_LONG = f"this line is longer than {MAX_CHARACTERS:,} characters. Write one event on each."
_DECODER = json.JSONDecoder()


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


class Captures:
    """The events of some files and folders, in their order."""

    def __init__(self, given: Sequence[str]) -> None:
        """Raises PolicyError for a wrong path, before anything is read."""
        self._passed_over: list[str] = []
        self._files = list(dict.fromkeys(file for each in given for file in self._files_of(each)))

    def __iter__(self) -> Iterator[Captured | Unreadable]:
        for file in self._files:
            place = Place("standard input" if file == "-" else file)
            try:
                with open(0 if file == "-" else file, "rb", closefd=file != "-") as raw:
                    data = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
                    if _PACKED.match(data.peek(512)):
                        yield Unreadable(place, "this is packed. Unpack it, and scan the JSON in it.")
                    else:
                        yield from self._sifted(_in_text(text_stream(data), place.name), place.name)
            except (EOFError, zlib.error, gzip.BadGzipFile):
                yield Unreadable(place, "this gzip file is cut off or damaged. Copy it again.")
            except OSError as error:
                yield Unreadable(place, f"this cannot be read ({error.strerror}). Check its path and rights.")

    def notes(self) -> Iterator[str]:
        if files := sorted(self._passed_over):
            names = listed(files, _NAMED_FILES)
            yield f"Passed over {counted(len(files), 'file')}, hidden or without events: {names}."

    def _sifted(self, items: Iterator[Captured | Unreadable], name: str) -> Iterator[Captured | Unreadable]:
        """Other text is a fault only in a file of events, and not in a log or a file of another sort."""
        foreign: deque[Unreadable] = deque(maxlen=_FOREIGN_LINES)
        has_any = is_of_events = False
        for item in items:
            if isinstance(item, Unreadable) and item.is_foreign:
                foreign.append(item)
            else:
                has_any = True
                is_of_events |= isinstance(item, Captured) and not item.is_from_log
                yield item
        if is_of_events:
            yield from foreign
        elif not has_any:
            self._passed_over.append(name)

    def _files_of(self, given: str) -> Iterable[str]:
        if given.endswith(".py"):
            raise PolicyError(f"{given}: this is Python, not captured events. Give DAG files to --dags.")
        return [given] if given == "-" else self._walk(paths.existing(given), set())

    def _walk(self, path: Path, seen: set[Path]) -> Iterator[str]:
        """It follows links. A folder that cannot be listed counts as a file, which then cannot be read."""
        if not (os.access(path, os.R_OK | os.X_OK) and path.is_dir()):
            yield str(path)
        elif path.resolve() not in seen:
            seen.add(path.resolve())
            for each in sorted(path.iterdir()):
                if each.name.startswith(".") or (os.access(each, os.R_OK) and each.is_fifo()):
                    self._passed_over.append(str(each))
                else:
                    yield from self._walk(each, seen)


def _in_text(text: TextIO, name: str) -> Iterator[Captured | Unreadable]:
    has_begun = False
    for number, line in enumerate(iter(partial(text.readline, MAX_CHARACTERS + 1), ""), 1):
        bare = line.strip(_BLANK)
        if not has_begun and _starts_document(bare):
            yield from _in_document(line.lstrip(_BLANK) + text.read(_CHUNK), text, Place(name))
            return
        has_begun |= bool(bare)
        if len(line) <= MAX_CHARACTERS:
            yield from _in_line(bare, Place(name, number))
            continue
        yield Unreadable(Place(name, number), _TOO_LONG)
        while line and not line.endswith("\n"):
            line = text.readline(MAX_CHARACTERS)


def _starts_document(line: str) -> bool:
    """Whether a first line opens an array, an export or an indented event, and does not end it."""
    with suppress(ValueError, RecursionError):
        json.loads(line)
        return False
    return bool(line == "{" or _ARRAY.match(line) or _EXPORT.match(line))


def _in_document(head: str, text: TextIO, place: Place) -> Iterator[Captured | Unreadable]:
    prefix = "item" if _ARRAY.match(head) else "events.item" if _EXPORT.match(head) else ""
    chunks = (chunk.rstrip("\x1a").encode() for chunk in chain([head], iter(partial(text.read, _CHUNK), "")))
    beside: set[str] = set()

    def tokens() -> Iterator[tuple[str, str, Any]]:
        for token in ijson.parse(ijson.from_iter(chunks), use_float=True, multiple_values=not prefix):
            if token[2] == "eventTime" and not token[0].startswith(prefix):
                beside.add(_BESIDE)
            yield token

    try:
        for value in ijson.items(tokens(), prefix):
            yield from _in_value(value, place)
        yield from (Unreadable(place, message) for message in beside)
    except (ijson.JSONError, ValueError):
        yield Unreadable(place, f"{_DAMAGED} The rest of it is not read.", not _SIGN_OF_AN_EVENT.search(head))


def _in_line(line: str, place: Place) -> Iterator[Captured | Unreadable]:
    """Two processes that append to one file can leave two events on a line."""
    at = 0
    while at < len(line):
        try:
            value, at = _DECODER.raw_decode(line if line[at] in "{[" else "", at)  # a log's date is no number
        except (ValueError, RecursionError):
            is_json = line[at] == "{"
            yield _unread(line, place, _DAMAGED) if is_json else _in_log(line[at:], place)
            return
        yield from _in_value(value, place)
        at = next(_BETWEEN.finditer(line, at)).end()


def _in_value(value: Any, place: Place) -> Iterator[Captured | Unreadable]:
    items = value.get("events") if isinstance(value, dict) and not _is_event(value) else value
    if isinstance(items, list) and items is not value and '"eventTime"' in json.dumps(value | {"events": 0}):
        yield Unreadable(place, _BESIDE)
    for item in items if isinstance(items, list) else [value]:
        if _is_event(item):
            yield Captured(place, item)
            continue
        # Airflow 3 writes a task's log as JSON, with each message under `event`.
        message = tree.text_at(item, "event") or tree.text_at(item, "message")
        rest = (f'{key}": {each}' for key, each in tree.singles_in(item) if each != message)
        other = _unread(" ".join(rest), place, _NO_EVENT)
        yield _in_log(message, place) if other.is_foreign else other


def _in_log(message: str, place: Place) -> Captured | Unreadable:
    found = _IN_A_LOG.search(message)
    if _QUOTED.search(message, 0, found.end() if found else len(message)):
        return Unreadable(place, _NO_EVENT, is_foreign=True)
    with suppress(ValueError, RecursionError):
        if found and _is_event(value := _DECODER.raw_decode(message, found.start())[0]):
            return Captured(place, value, is_from_log=True)
    return _unread(message, place, _DAMAGED if found else _NO_EVENT)


def _unread(text: str, place: Place, message: str) -> Unreadable:
    return Unreadable(place, message, is_foreign=not _SIGN_OF_AN_EVENT.search(text))


def _is_event(value: Any) -> bool:
    about = tree.get(value, "job") or tree.get(value, "dataset")
    return isinstance(tree.get(about, "name"), str)


NO_JOB = "(no job)"
_OF_A_QUERY = re.compile(r"\.(?:manual_|hll_)?query\.\d+$")


def job_name(event: Event) -> str:
    return str(tree.get(event, "job", "name") or NO_JOB)


def event_time(event: Event) -> datetime | None:
    """In UTC, which a time without a zone is taken to be in."""
    try:
        time = isoparse(tree.text_at(event, "eventTime"))
        return time.replace(tzinfo=time.tzinfo or timezone.utc).astimezone(timezone.utc)
    except (ValueError, OverflowError):
        return None


def is_airflow_event(event: Event) -> bool:
    """False for other producers, such as Spark. An event that names no producer counts as Airflow's."""
    facets = tree.get(event, "run", "facets")
    if any(tree.get(facets, name) for name in ("airflow", "airflowDagRun", "airflowState")):
        return True
    integration = tree.text_at(event, "job", "facets", "jobType", "integration")
    producer = integration or tree.text_at(event, "producer") or "airflow"
    return "job" in event and "airflow" in producer.lower()


def is_query_event(event: Event) -> bool:
    job_type = tree.get(event, "job", "facets", "jobType", "jobType")
    return job_type == "QUERY" or bool(_OF_A_QUERY.search(job_name(event)))


def dag_and_task_of(event: Event) -> tuple[str, str | None]:
    """The ids in Airflow's own facets, or else those in the job's name, which a dot in an id makes unsure."""
    facets = tree.get(event, "run", "facets")
    dag_id, task_id = (tree.get(facets, "airflow", part, f"{part}_id") for part in ("dag", "task"))
    if isinstance(dag_id, str) and isinstance(task_id, str):
        return dag_id, task_id
    name = job_name(event)
    if is_dag_event(event):
        return name, None
    if is_query_event(event):  # its author can choose its name
        name = str(tree.get(facets, "parent", "job", "name") or name)
    dag_id, _, task_id = _OF_A_QUERY.sub("", name).partition(".")
    return dag_id, task_id or None


def addresses_of_owners(event: Event) -> set[str]:
    facets = tree.get(event, "run", "facets")
    holders = [
        tree.get(facets, name, part) for name in ("airflow", "airflowDagRun") for part in ("dag", "task")
    ]
    owners = [tree.get(holder, key) for holder in holders for key in ("owner", "owner_links")]
    for owned in (event.get("job"), *tree.items_at(event, "inputs"), *tree.items_at(event, "outputs")):
        owners.append(tree.get(owned, "facets", "ownership", "owners"))
    text = json.dumps(owners, ensure_ascii=False)
    return {text[start:end].lower() for start, end in masks.find_emails(text)}

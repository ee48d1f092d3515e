"""Cases for `scan` and for the detectors that it shares with the masks."""

import json
import random
import re
import uuid
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from benchmarks.measuring import Numbers, cpu, least_by_turns

_DAGS = 200
_ID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
#: What the detectors look for, and the signs at which their regexes branch.
_PIECES = [
    *("password", "token", "--api-key", "name", "value", "identified by ", "Bearer ", "?sig=", "[redacted]"),
    *("://", "@", "%40", "example.org", "a", "Zoë", "4111", "1111", "eyJ", "-----BEGIN PRIVATE KEY-----"),
    *("<password>", "</", "/", "curl ", "-u ", "auth=(", "sshpass -p"),
    *("SELECT ", "CREATE USER ", "stdin", "format ", "$$", "/*", "--"),
    *" .=:'\"\\,;&?-([{}])$\n",
]


def capture(file: str, events: int) -> Numbers:
    """Writes the nightly DAG's events as those of many DAGs and days. One in a hundred has a secret."""
    from benchmarks import pipeline, worker

    dag = pipeline.nightly()
    texts = [worker.as_text(worker.event_of(worker.instance(dag, task_id))) for task_id in dag.task_dict]
    with Path(file).open("w") as output:
        for number in range(events):
            day = date(2026, 1, 2) + timedelta(days=number // (_DAGS * len(texts)))
            text = texts[number % len(texts)].replace("daily_sales", f"sales_{number // len(texts) % _DAGS}")
            text = _ID.sub(str(uuid.UUID(int=number)), text.replace("2026-01-02", day.isoformat()))
            if number % 100 == 0:
                text = text.replace("Sums the", f"With password=p-{number}, sums the")
            print(text, file=output)
    return {}


def parse(file: str) -> Numbers:
    def parse_lines() -> None:
        with Path(file).open() as lines:
            for line in lines:
                json.loads(line)

    return {"time": cpu(parse_lines)}


def scan(file: str) -> Numbers:
    from ol_authoring._cli import arguments, run

    def scan_file() -> None:
        assert run("scan", arguments.parse(["scan", file])) == 1

    return {"time": cpu(scan_file)}


def redact(file: str, rules: str) -> Numbers:
    from ol_authoring._cli import arguments, run

    assert run("redact", arguments.parse(["redact", file, "--rules", rules])) == 0
    return {}


def worst_growth(texts: int) -> Numbers:
    """The times for 2,000 and 20,000 characters, of the detector and the random text that grow most."""
    from ol_authoring._redaction import sql_literals
    from ol_authoring._redaction.masks import DETECTORS

    searches: list[Callable[[str], object]] = [
        *(lambda text, find=find: list(find(text)) for find in DETECTORS.values()),
        partial(sql_literals.masked, dialects=("postgres",)),
    ]
    trials = [
        {"small": partial(search, short), "large": partial(search, long)}
        for short, long in _repetitive_texts(texts)
        for search in searches
    ]
    suspects = sorted(trials, key=lambda trial: _growth(least_by_turns(trial, 1)))[-40:]
    return max((least_by_turns(trial, 15) for trial in suspects), key=_growth)


def _repetitive_texts(count: int) -> Iterator[tuple[str, str]]:
    """A search that is not linear shows it on a repeat that almost matches."""
    rng = random.Random(1)
    for _ in range(count):
        start, part, end = ("".join(rng.choices(_PIECES, k=rng.randint(least, 4))) for least in (0, 1, 0))
        # With an odd number of quotes, only the short text would be refused early.
        repeats = 1000 // len(part) * 2
        yield start + part * repeats + end, start + part * repeats * 10 + end


def _growth(times: Numbers) -> float:
    return times["large"] / times["small"]

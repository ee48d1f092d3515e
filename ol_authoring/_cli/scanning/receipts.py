"""Holds each event to its own receipt, and counts under which rules events were sent."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from ol_authoring._cli.scanning import jobs
from ol_authoring._cli.scanning.parsing import Event
from ol_authoring._core import receipt
from ol_authoring._fields.paths import Path
from ol_authoring._redaction import inventory, tree


class Sighting(NamedTuple):
    time: datetime
    job: str


@dataclass
class Period:
    """Some events, with the first and the last of those that have a time."""

    events: int = 0
    first: Sighting | None = None
    last: Sighting | None = None
    jobs: set[str] = field(default_factory=set)

    def add(self, event: Event, job: str) -> None:
        self.events += 1
        self.jobs.add(job)
        if time := jobs.time_of(event):
            seen = Sighting(time, job)
            self.first, self.last = min(self.first or seen, seen), max(self.last or seen, seen)


class Receipts:
    def __init__(self) -> None:
        self.by_fingerprint: dict[str, Period] = {}
        self.missing = Period()

    def add(self, event: Event, job: str) -> set[Path]:
        """Count an event, and give the fields that its receipt calls withheld. Raises ReceiptError."""
        facet = tree.get(event, "run", "facets", receipt.FACET)
        if facet is None:
            self.missing.add(event, job)
            return set()
        own = receipt.read(facet)
        self.by_fingerprint.setdefault(own.rules, Period()).add(event, job)
        pieces = inventory.pieces_of(event) if own.withheld else ()
        return {piece.path for piece in pieces if piece.is_content and piece.kinds.intersection(own.withheld)}

"""What the events that were read hold, counted by DAG, job and field."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ol_authoring._cli.scanning import jobs
from ol_authoring._cli.scanning.findings import Hit, hits_in
from ol_authoring._cli.scanning.parsing import Event, Unreadable
from ol_authoring._cli.scanning.receipts import Receipts
from ol_authoring._core.places import Place
from ol_authoring._core.receipt import ReceiptError
from ol_authoring._fields.paths import ANY, Path
from ol_authoring._redaction import inventory
from ol_authoring._redaction.guesses.secret_keys import Secrets
from ol_authoring._redaction.masks import DETECTORS, Masks

FORBIDDEN = "forbidden"
#: The code of a finding, by the mask that stops it.
CODES = {"secrets": "secret", "emails": "email", "cards": "card"}
#: Keys can be data, so there can be any number of paths. Past this many, a job's others are counted as one.
_PATHS_OF_A_JOB = 100
_LISTED_UNREADABLE = 100
#: A key that has these is more likely data, such as a person's name or an id, than a name in code.
_SIGN_OF_DATA = re.compile(r"[^\w.\[\]-]|\d\d", re.ASCII)


class Spot(NamedTuple):
    code: str
    job: str
    path: str


@dataclass
class JobsTally:
    """For the jobs of one DAG, or for one job of another producer."""

    events: int = 0
    events_by_kind: Counter[str] = field(default_factory=Counter)
    bytes_by_kind: Counter[str] = field(default_factory=Counter)
    #: The number of events that have each finding.
    findings: Counter[Spot] = field(default_factory=Counter)
    _paths_by_job: Counter[tuple[str, str]] = field(default_factory=Counter)

    @property
    def masks(self) -> list[str]:
        """Those that would stop what was found."""
        codes = {spot.code for spot in self.findings}
        return [mask for mask, code in CODES.items() if code in codes]

    def count(self, spots: Iterable[Spot]) -> None:
        """Count the findings of one event."""
        counted = set()
        for spot in sorted(spots):
            if spot not in self.findings and spot not in counted:
                self._paths_by_job[spot.code, spot.job] += 1
                if self._paths_by_job[spot.code, spot.job] > _PATHS_OF_A_JOB:
                    spot = spot._replace(path=ANY)
            counted.add(spot)
        self.findings.update(counted)


class Tally:
    def __init__(self, known: Secrets) -> None:
        self.events = 0
        self.dags: dict[str, JobsTally] = {}
        #: By name, the jobs of other producers.
        self.other_jobs: dict[str, JobsTally] = {}
        self.unreadable: list[Unreadable] = []
        #: How many more were unreadable than are listed.
        self.more_unreadable = 0
        self.receipts = Receipts()
        self._masks = Masks(DETECTORS, (), known)

    @property
    def all(self) -> list[JobsTally]:
        return [each for group in (self.dags, self.other_jobs) for _, each in sorted(group.items())]

    @property
    def is_clean(self) -> bool:
        return not self.unreadable and not any(each.findings for each in self.all)

    def add(self, place: Place, event: Event, forbidden: Iterable[Path] = ()) -> None:
        sizes = inventory.bytes_by_kind(event)
        job = self.printable(jobs.name_of(event))
        try:
            forbidden = self.receipts.add(event, job).union(forbidden)
        except ReceiptError as error:
            self.add_unreadable(Unreadable(place, str(error)))
        spots = {Spot(CODES[hit.mask], job, _shown(hit.path)) for hit in self._hits_in(event)}
        spots.update(Spot(FORBIDDEN, job, self.printable(_shown(path))) for path in forbidden)

        if jobs.is_of_airflow(event):
            own = self.dags.setdefault(self.printable(jobs.dag_and_task_of(event)[0]), JobsTally())
        else:
            own = self.other_jobs.setdefault(job, JobsTally())
        self.events += 1
        own.events += 1
        own.events_by_kind.update(sizes.keys())
        own.bytes_by_kind.update(sizes)
        own.count(spots)

    def add_unreadable(self, unreadable: Unreadable) -> None:
        if len(self.unreadable) < _LISTED_UNREADABLE:
            self.unreadable.append(unreadable)
        else:
            self.more_unreadable += 1

    def printable(self, name: str) -> str:
        """A name with all that a detector finds in it masked, as a report never prints that."""
        return self._masks.masked(name)

    def _hits_in(self, event: Event) -> list[Hit]:
        hits = hits_in(event, self._masks)
        if not any(hit.mask == "emails" for hit in hits):
            return hits
        owners = jobs.addresses_of_owners(event)
        return [hit for hit in hits if hit.text.lower() not in owners]


def _shown(path: Path) -> str:
    return ".".join(ANY if _SIGN_OF_DATA.search(key) else key for key in path)

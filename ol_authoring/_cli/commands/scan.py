"""`scan`: what captured events hold, and what of it should not have left."""

import json
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from ol_authoring._cli import captures, paths
from ol_authoring._cli.captures import NO_JOB, Captured, Captures, Unreadable
from ol_authoring._cli.console import Console, Stream
from ol_authoring._core import receipt
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.text import counted, listed
from ol_authoring._fields.field import DATASET_NAME, DATASET_ROLES, ENVELOPE, LINEAGE, Field
from ol_authoring._fields.kinds import KINDS
from ol_authoring._fields.paths import ANY, Path
from ol_authoring._redaction import inventory, tree
from ol_authoring._redaction.datasets import Name
from ol_authoring._redaction.masks import DETECTORS, Masks, is_maskable, spellings
from ol_authoring._redaction.secrets import Secrets

FORBIDDEN, FOUND = "forbidden", "found"
#: The code of a finding, by the mask that stops it.
CODES = {"secrets": "secret", "emails": "email", "cards": "card"}
#: Keys can be data, so there can be any number of paths. Past this many, a job's others are counted as one.
_PATHS_OF_A_JOB = 100
_LISTED_UNREADABLE = 100
#: A key that has these is more likely data, such as a person's name or an id, than a name in code.
_SIGN_OF_DATA = re.compile(r"[^\w.\[\]-]|\d\d", re.ASCII)
#: A path, the mask that finds something there, and what it finds.
Hit = tuple[Path, str, str]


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

    def add(self, sizes: dict[str, int], spots: set[Spot]) -> None:
        self.events += 1
        for kind, size in sizes.items():
            self.events_by_kind[kind] += 1
            self.bytes_by_kind[kind] += size
        for spot in sorted(spots.difference(self.findings)) if spots else ():
            self._paths_by_job[spot.code, spot.job] += 1
            if self._paths_by_job[spot.code, spot.job] > _PATHS_OF_A_JOB:
                spots = spots - {spot} | {spot._replace(path=ANY)}
        self.findings.update(spots)


@dataclass
class Period:
    events: int = 0
    #: Under "first" and "last", the time and the job of that event, among those that have a time.
    ends: dict[str, tuple[datetime, str]] = field(default_factory=dict)

    def add(self, time: datetime | None, job: str) -> None:
        self.events += 1
        if time:
            seen = [(time, job), *self.ends.values()]
            self.ends = {"first": min(seen), "last": max(seen)}


class Tally:
    def __init__(self, known: Secrets, wanted: Sequence[str]) -> None:
        self.events = 0
        self.dags: dict[str, JobsTally] = {}
        #: By name, the jobs of other producers.
        self.other_jobs: dict[str, JobsTally] = {}
        self.unreadable: list[Unreadable] = []
        #: How many more were unreadable than are listed.
        self.more_unreadable = 0
        #: By the fingerprint in their receipts. Events without one are under None.
        self.periods: dict[str | None, Period] = {None: Period()}
        #: A report never prints what these find, not even in a name.
        self.masks = Masks(DETECTORS, (), known)
        self._wanted = {form for text in wanted for form in spellings(text)}

    @property
    def all(self) -> list[JobsTally]:
        return [each for group in (self.dags, self.other_jobs) for _, each in sorted(group.items())]

    @property
    def findings(self) -> int:
        return sum(len(each.findings) for each in self.all) + len(self.unreadable) + self.more_unreadable

    def add(self, item: Captured, forbidden: Iterable[Path]) -> None:
        event, leaves = item.event, inventory.leaves_of(item.event)
        job = self.masks.masked(captures.job_name(event))
        found = [(FORBIDDEN, path) for path in (*forbidden, *self._against_receipt(item, leaves, job))]
        found += [(FOUND, path) for path in self._holding_wanted(event, ())] if self._wanted else ()
        if hits := self._hits_in(leaves):
            owners = captures.addresses_of_owners(event)
            found += [(CODES[mask], path) for path, mask, text in hits if text.lower() not in owners]
        if captures.is_airflow_event(event):
            group, name = self.dags, self.masks.masked(captures.dag_and_task_of(event)[0])
        else:
            group, name = self.other_jobs, job
        if name not in group:
            group[name] = JobsTally()
        group[name].add(
            inventory.bytes_by_kind(leaves), {Spot(code, job, self._shown(path)) for code, path in found}
        )
        self.events += 1

    def add_unreadable(self, unreadable: Unreadable) -> None:
        if len(self.unreadable) < _LISTED_UNREADABLE:
            self.unreadable.append(unreadable)
        else:
            self.more_unreadable += 1

    def _against_receipt(self, item: Captured, leaves: list[inventory.Leaf], job: str) -> list[Path]:
        """Counts an event under its receipt, and gives the fields that this calls withheld."""
        facet = tree.get(item.event, "run", "facets", receipt.FACET)
        try:
            own = None if facet is None else receipt.read(facet)
        except receipt.ReceiptError as error:
            self.add_unreadable(Unreadable(item.place, str(error)))
            return []
        self.periods.setdefault(own and own.rules, Period()).add(captures.event_time(item.event), job)
        pieces = inventory.pieces_of(leaves) if own and own.withheld else ()
        return [
            piece.path
            for piece in pieces
            if own and piece.is_content and piece.kinds.intersection(own.withheld)
        ]

    def _holding_wanted(self, node: Any, path: Path) -> Iterator[Path]:
        if isinstance(node, dict):
            for key, value in node.items():
                yield from self._holding_wanted(key, (*path, ANY))
                yield from self._holding_wanted(value, (*path, key))
        elif isinstance(node, list):
            yield from (each for item in node for each in self._holding_wanted(item, path))
        elif node is not None and any(text in str(node) for text in self._wanted):
            yield path

    def _hits_in(self, leaves: list[inventory.Leaf]) -> list[Hit]:
        hits: list[Hit] = []
        for path, value, entry, _, _, node, key, parent in leaves:
            if key not in parent.parts and is_maskable(key, parent):
                hits += [(path, mask, key[start:end]) for start, end, mask in self.masks.find(key)]
            if type(value) is bool or (key in ENVELOPE and type(value) is str):
                continue
            if key == "uri" and parent.role in DATASET_ROLES and type(value) is str:
                hits += self._hits_in_value(path, Name.parsed(value).name, DATASET_NAME)
            if entry.kinds != LINEAGE.kinds and self.masks.is_secret_part(node, key, value):
                hits.append((path, "secrets", ""))
            else:
                hits += self._hits_in_value(path, value, entry)
        return hits

    def _hits_in_value(self, path: Path, value: Any, entry: Field) -> Iterable[Hit]:
        if isinstance(value, dict):
            return self._hits_in(
                [((*path, k), v, entry, entry.kinds, None, value, k, entry) for k, v in value.items()]
            )
        if isinstance(value, list):
            hits: list[Hit] = []
            for previous, item in zip([None, *value], value, strict=False):
                is_secret = self.masks.is_secret_item(previous, item, value)
                hits += [(path, "secrets", "")] if is_secret else self._hits_in_value(path, item, entry)
            return hits
        if isinstance(value, str):
            finds = self.masks.find_in_field(value, entry, entry.values_in(value) if entry.values_in else [])
        else:
            finds = self.masks.find(str(value)) if entry.text != "fixed" and tree.is_number(value) else []
        return [(path, mask, str(value)[start:end]) for start, end, mask in finds] if finds else ()

    def _shown(self, path: Path) -> str:
        return ".".join(ANY if _SIGN_OF_DATA.search(key) or self.masks.find(key) else key for key in path)


_HOW_TO_CAPTURE = (
    "To capture some, set [openlineage] transport to "
    '{"type": "file", "log_file_path": "/tmp/events.jsonl", "append": true} and run a DAG.'
)
_VERSION = 1
_UNREADABLE = "unreadable-event"
_NAMED = 3
_TITLES = {
    "secret": "Looks like a secret",
    "email": "Looks like an e-mail address",
    "card": "Looks like a card number",
    FORBIDDEN: "The policy forbids",
    FOUND: "Holds the text to find",
}


def run(options: Namespace, console: Console) -> int:
    for flag in ("rules", "backend"):
        if getattr(options, flag) and not options.paths:
            raise PolicyError(f"--{flag} needs --dags, as DAG code has a say too. Add it, with your DAGs.")
    if "" in (options.find or ()):
        raise PolicyError("--find: the text is empty. Give the text to look for.")
    captures, judge, shorten = Captures(options.events), None, paths.from_here()
    if options.paths:  # only this starts Airflow
        from ol_authoring._cli.commands.redact import PolicyReplay

        judge = PolicyReplay(options, console)
    tally = Tally(judge.secrets if judge else Secrets(), options.find or ())
    for item in captures:
        try:
            if isinstance(item, Unreadable):
                tally.add_unreadable(item)
            else:
                tally.add(item, judge.forbidden_in(item.event) if judge else ())
        except RecursionError:
            tally.add_unreadable(Unreadable(item.place, "this is nested too deep. Look at it yourself."))
    notes = [*map(shorten, captures.notes()), *map(tally.masks.masked, judge.notes() if judge else ())]
    if not tally.events:
        notes += [f"{path}: {message}" for path, _, message in _unreadable(tally, shorten)[:1]]
        raise PolicyError(f"no event was read. {' '.join([*notes, _HOW_TO_CAPTURE])}")
    if options.format == "json":
        console.out.raw(_as_json(tally, shorten))
        console.err.notes(notes)
    else:
        _as_text(tally, shorten, console.out)
        console.out.notes(notes)
        sources = {"DAG": len(tally.dags), "other job": len(tally.other_jobs.keys() - {NO_JOB})}
        whose = listed([counted(number, noun) for noun, number in sources.items() if number]) or "no job"
        result = counted(tally.findings, "finding") if tally.findings else "no findings"
        console.out.line(f"Scanned {counted(tally.events, 'event')} of {whose}: {result}.")
    return int(bool(tally.findings or (judge and judge.survey.errors)))


def _as_json(tally: Tally, shorten: Callable[[str], str]) -> str:
    findings = [
        {**spot._asdict(), "count": n} for each in tally.all for spot, n in sorted(each.findings.items())
    ]
    for path, count, message in _unreadable(tally, shorten):
        findings.append({"code": _UNREADABLE, "job": None, "path": path, "count": count, "message": message})
    fingerprints = [{"rules": rules, **_period_as_data(period)} for rules, period in _periods(tally) if rules]
    document = {
        "version": _VERSION,
        "events": tally.events,
        "findings": findings,
        "dags": [{"dag_id": dag_id, **_as_data(dag)} for dag_id, dag in sorted(tally.dags.items())],
        "other_jobs": [{"name": name, **_as_data(job)} for name, job in sorted(tally.other_jobs.items())],
        "receipts": {"fingerprints": fingerprints, "missing": _period_as_data(tally.periods[None])},
    }
    return json.dumps(document, indent=2) + "\n"


def _unreadable(tally: Tally, shorten: Callable[[str], str]) -> list[tuple[str, int, str]]:
    found = [(shorten(str(place)), 1, message) for place, message, _ in tally.unreadable]
    if count := tally.more_unreadable:
        found.append(("*", count, f"{count:,} more cannot be read."))
    return found


def _as_data(dag: JobsTally) -> dict[str, object]:
    held = [kind for kind in KINDS if kind in dag.bytes_by_kind]
    kinds = {kind: {"events": dag.events_by_kind[kind], "bytes": dag.bytes_by_kind[kind]} for kind in held}
    return {"events": dag.events, "kinds": kinds, "policy": {"mask": dag.masks} if dag.masks else {}}


def _period_as_data(period: Period) -> dict[str, object]:
    ends = {end: {"time": time.isoformat(), "job": job} for end, (time, job) in period.ends.items()}
    return {"events": period.events, "first": None, "last": None, **ends}


def _periods(tally: Tally) -> list[tuple[str | None, Period]]:
    return sorted(tally.periods.items(), key=lambda item: (not item[0], item[1].ends.get("first", ())))


def _as_text(tally: Tally, shorten: Callable[[str], str], out: Stream) -> None:
    """What matters most comes last, where a terminal shows it."""
    by_title = dict(tally.dags)
    for name, job in tally.other_jobs.items():
        by_title["Events about datasets" if name == NO_JOB else f"{name}, a job of another producer"] = job
    for title, own in sorted(by_title.items(), key=lambda item: (bool(item[1].findings), item[0])):
        holds = ", ".join(kind for kind, _ in own.bytes_by_kind.most_common()) or "lineage alone"
        out.line(f"{title}: {counted(own.events, 'event')}, holding {holds}", "bold" if own.findings else "")
        _show_findings(own, out)
        if own.masks and title in tally.dags:
            out.line(f"  To mask these: @lineage_policy(mask={json.dumps(own.masks)})", "green")
    for path, _, message in _unreadable(tally, shorten):
        out.line(f"{path}: error: {_UNREADABLE}", "red")
        out.paragraph(message, indent=4)
    for rules, period in _periods(tally):
        if period.events and len(tally.periods) > 1:
            title = f"Under the rules {rules}" if rules else "Without a receipt"
            out.line(f"{title}: {counted(period.events, 'event')}", "bold")
            for end, (time, name) in period.ends.items():
                out.paragraph(f"{end}: {time:%Y-%m-%d %H:%M:%S} UTC, {name}", indent=2, hang=2)
    _show_totals(by_title, tally.dags, out)


def _show_findings(dag: JobsTally, out: Stream) -> None:
    """What many jobs have in one field, such as the run's conf, is told once."""
    for code, title in _TITLES.items():
        by_path: dict[str, dict[str, int]] = {}
        for spot in sorted(spot for spot in dag.findings if spot.code == code):
            by_path.setdefault(spot.path, {})[spot.job] = dag.findings[spot]
        if by_path:
            out.line(f"  {title} ({code})", "red")
        for path, events in by_path.items():
            name = path if path != "*" else "the whole event" if code == FORBIDDEN else "other fields"
            jobs = listed(list(events), None if code == FOUND else _NAMED)
            out.line(f"    {name}")
            out.paragraph(f"in {counted(sum(events.values()), 'event')} of {jobs}", indent=6, hang=2)


def _show_totals(by_title: dict[str, JobsTally], dags: dict[str, JobsTally], out: Stream) -> None:
    sizes = sum((each.bytes_by_kind for each in by_title.values()), Counter[str]())
    out.line()
    out.line("In all, besides lineage" if sizes else "In all, lineage alone", "bold")
    for kind, size in sizes.most_common():
        events = counted(sum(each.events_by_kind[kind] for each in by_title.values()), "event")
        senders = sum(kind in each.events_by_kind for each in dags.values())
        whose = f", from {senders} of {counted(len(dags), 'DAG')}" if dags else ""
        out.line(f"  {kind:8}{size:>14,} bytes in {events}{whose}")
    for code, title in _TITLES.items():
        names = [name for name, each in by_title.items() if any(spot.code == code for spot in each.findings)]
        if names:
            out.paragraph(f"{title}: in {listed(sorted(names), _NAMED)}", "red", indent=2, hang=2)
    if any(each.masks for each in dags.values()):
        out.line('  To send lineage alone from a DAG: @lineage_policy(include_only=["lineage"])', "green")

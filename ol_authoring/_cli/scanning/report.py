"""The results of a scan, for people and for programs."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby

from ol_authoring._cli.console import Stream
from ol_authoring._cli.scanning.receipts import Period
from ol_authoring._cli.scanning.tally import CODES, FORBIDDEN, DagTally, Spot, Tally
from ol_authoring._core.text import counted
from ol_authoring._fields.kinds import KINDS

_VERSION = 1
_UNREADABLE = "unreadable-event"
_NAMED_JOBS = 3
_TITLES = {
    CODES["secrets"]: "Looks like a secret",
    CODES["emails"]: "Looks like an e-mail address",
    CODES["cards"]: "Looks like a card number",
    FORBIDDEN: "The policy forbids",
}


def as_json(tally: Tally, shorten: Callable[[str], str], out: Stream) -> None:
    dags = [_dag_as_data(dag_id, dag) for dag_id, dag in sorted(tally.dags.items())]
    document = {
        "version": _VERSION,
        "events": tally.events,
        "findings": [*_findings(tally, shorten)],
        "dags": dags,
        "receipts": {
            "fingerprints": [
                {"rules": rules, **_period_as_data(period)} for rules, period in _by_time(tally)
            ],
            "missing": _period_as_data(tally.receipts.missing),
        },
    }
    out.raw(json.dumps(document, indent=2) + "\n")


def _findings(tally: Tally, shorten: Callable[[str], str]) -> Iterator[dict[str, object]]:
    for _, dag in sorted(tally.dags.items()):
        for spot, count in sorted(dag.findings.items()):
            yield {**spot._asdict(), "count": count}
    for place, message in tally.unreadable:
        yield {"code": _UNREADABLE, "job": None, "path": shorten(str(place)), "count": 1, "message": message}
    if count := tally.more_unreadable:
        yield {"code": _UNREADABLE, "job": None, "path": "*", "count": count, "message": _more(count)}


def _dag_as_data(dag_id: str, dag: DagTally) -> dict[str, object]:
    kinds = {
        kind: {"events": dag.events_by_kind[kind], "bytes": dag.bytes_by_kind[kind]}
        for kind in KINDS
        if kind in dag.bytes_by_kind
    }
    policy = {"mask": dag.masks} if dag.masks else {}
    return {"dag_id": dag_id, "events": dag.events, "kinds": kinds, "policy": policy}


def _period_as_data(period: Period) -> dict[str, object]:
    ends = {"first": period.first, "last": period.last}
    return {
        "events": period.events,
        **{end: seen and {"time": seen.time.isoformat(), "job": seen.job} for end, seen in ends.items()},
    }


def _by_time(tally: Tally) -> list[tuple[str, Period]]:
    return sorted(
        tally.receipts.by_fingerprint.items(), key=lambda item: (not item[1].first, item[1].first or ())
    )


def as_text(tally: Tally, shorten: Callable[[str], str], out: Stream) -> None:
    """The DAGs with findings come last, where a terminal shows them."""
    for dag_id, dag in sorted(tally.dags.items(), key=lambda item: (bool(item[1].findings), item[0])):
        _show_dag(dag_id, dag, out)
    if tally.receipts.by_fingerprint:
        _show_receipts(tally, out)
    for place, message in tally.unreadable:
        out.line(f"{shorten(str(place))}: error: {_UNREADABLE}", "red")
        out.paragraph(message, indent=4)
    if tally.more_unreadable:
        out.line(_more(tally.more_unreadable), "red")


def _show_dag(dag_id: str, dag: DagTally, out: Stream) -> None:
    out.paragraph(f"{dag_id}: {counted(dag.events, 'event')}", "bold", hang=4)
    if dag.bytes_by_kind:
        out.line("  Holds, besides lineage")
    else:
        out.line("  Holds lineage alone")
    for kind, size in dag.bytes_by_kind.most_common():
        out.line(f"    {kind:8}{size:>12,} bytes in {counted(dag.events_by_kind[kind], 'event')}")
    spots = sorted(dag.findings, key=lambda spot: ([*_TITLES].index(spot.code), spot))
    for code, of_code in groupby(spots, key=lambda spot: spot.code):
        out.line(f"  {_TITLES[code]} ({code})", "red")
        for job, events_by_path in _by_job(list(of_code), dag).items():
            out.line(f"    {job}")
            for path, events in events_by_path.items():
                out.line(f"      {_path_in_words(code, path)}, in {counted(events, 'event')}")
    if dag.masks:
        out.line("  To mask these, put this on the DAG")
        out.line(f"    @lineage_policy(mask={json.dumps(dag.masks)})", "green")
    out.line()


def _show_receipts(tally: Tally, out: Stream) -> None:
    out.line("Receipts", "bold")
    for rules, period in _by_time(tally):
        _show_period(f"Under the rules {rules}", period, "", out)
    if (missing := tally.receipts.missing).events:
        _show_period("Without a receipt", missing, "yellow", out)
        named = ", ".join(sorted(missing.jobs)[:_NAMED_JOBS])
        if len(missing.jobs) > _NAMED_JOBS:
            named += f" and {len(missing.jobs) - _NAMED_JOBS:,} more"
        out.paragraph(
            f"What sent the events of {named} lacks ol-authoring or [ol_authoring] receipts, "
            "or is another producer.",
            indent=4,
        )
    out.line()


def _show_period(title: str, period: Period, style: str, out: Stream) -> None:
    out.line(f"  {title}: {counted(period.events, 'event')}", style)
    for end, seen in (("first", period.first), ("last", period.last)):
        if seen:
            out.paragraph(f"{end}: {seen.time:%Y-%m-%d %H:%M:%S} UTC, {seen.job}", indent=4, hang=2)


def _by_job(spots: list[Spot], dag: DagTally) -> dict[str, Counter[str]]:
    """What many jobs have in one field, such as the run's conf, is told once."""
    jobs_by_path = Counter(spot.path for spot in spots)
    grouped: dict[str, Counter[str]] = {}
    for spot in spots:
        jobs = jobs_by_path[spot.path]
        title = f"{jobs:,} jobs" if jobs > _NAMED_JOBS else spot.job
        grouped.setdefault(title, Counter())[spot.path] += dag.findings[spot]
    return grouped


def _path_in_words(code: str, path: str) -> str:
    if path != "*":
        return path
    return "the whole event" if code == FORBIDDEN else "other fields"


def summary(tally: Tally) -> str:
    extent = f"Scanned {counted(tally.events, 'event')} of {counted(len(tally.dags), 'DAG')}"
    findings = (
        sum(len(dag.findings) for dag in tally.dags.values()) + len(tally.unreadable) + tally.more_unreadable
    )
    return f"{extent}: {counted(findings, 'finding') if findings else 'no findings'}."


def _more(count: int) -> str:
    return f"{count:,} more cannot be read."

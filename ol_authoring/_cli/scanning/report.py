"""The results of a scan, for people and for programs."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from ol_authoring._cli.console import Stream
from ol_authoring._cli.scanning.jobs import NO_JOB
from ol_authoring._cli.scanning.receipts import Period
from ol_authoring._cli.scanning.tally import CODES, FORBIDDEN, JobsTally, Spot, Tally
from ol_authoring._core.text import counted, listed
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
_ADVICE_FOR_A_DAG: Sequence[tuple[str, str]] = (
    ("  To send lineage alone, put this on the DAG", ""),
    ('    @lineage_policy(include_only=["lineage"])', "green"),
    ("  Or, to mask what was found and send the rest", ""),
    ("    @lineage_policy(mask={masks})", "green"),
)
_ADVICE_FOR_OTHERS = (("  No policy or rule reaches these events. Change their producer's settings.", ""),)


def as_json(tally: Tally, shorten: Callable[[str], str], out: Stream) -> None:
    document = {
        "version": _VERSION,
        "events": tally.events,
        "findings": [*_findings(tally, shorten)],
        "dags": [{"dag_id": dag_id, **_as_data(dag)} for dag_id, dag in sorted(tally.dags.items())],
        "other_jobs": [{"name": name, **_as_data(job)} for name, job in sorted(tally.other_jobs.items())],
        "receipts": {
            "fingerprints": [
                {"rules": rules, **_period_as_data(period)} for rules, period in _by_time(tally)
            ],
            "missing": _period_as_data(tally.receipts.missing),
        },
    }
    out.raw(json.dumps(document, indent=2) + "\n")


def _findings(tally: Tally, shorten: Callable[[str], str]) -> Iterator[dict[str, object]]:
    for each in tally.all:
        for spot, count in sorted(each.findings.items()):
            yield {**spot._asdict(), "count": count}
    for place, message, *_ in tally.unreadable:
        yield {"code": _UNREADABLE, "job": None, "path": shorten(str(place)), "count": 1, "message": message}
    if count := tally.more_unreadable:
        yield {"code": _UNREADABLE, "job": None, "path": "*", "count": count, "message": _more(count)}


def _as_data(dag: JobsTally) -> dict[str, object]:
    kinds = {
        kind: {"events": dag.events_by_kind[kind], "bytes": dag.bytes_by_kind[kind]}
        for kind in KINDS
        if kind in dag.bytes_by_kind
    }
    policy = {"mask": dag.masks} if dag.masks else {}
    return {"events": dag.events, "kinds": kinds, "policy": policy}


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
    """Those with findings come last, where a terminal shows them."""
    sections = [(dag_id, dag, _ADVICE_FOR_A_DAG) for dag_id, dag in tally.dags.items()]
    for name, job in tally.other_jobs.items():
        title = "Events about datasets" if name == NO_JOB else f"{name}, a job of another producer"
        sections.append((title, job, _ADVICE_FOR_OTHERS))
    for title, own, advice in sorted(sections, key=lambda section: (bool(section[1].findings), section[0])):
        _show_jobs(title, own, out)
        if own.masks:
            for line, style in advice:
                out.line(line.format(masks=json.dumps(own.masks)), style)
        out.line()
    if tally.receipts.by_fingerprint:
        _show_receipts(tally, out)
    for place, message, *_ in tally.unreadable:
        out.line(f"{shorten(str(place))}: error: {_UNREADABLE}", "red")
        out.paragraph(message, indent=4)
    if tally.more_unreadable:
        out.line(_more(tally.more_unreadable), "red")


def _show_jobs(title: str, dag: JobsTally, out: Stream) -> None:
    out.paragraph(f"{title}: {counted(dag.events, 'event')}", "bold", hang=4)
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


def _show_receipts(tally: Tally, out: Stream) -> None:
    out.line("Receipts", "bold")
    for rules, period in _by_time(tally):
        _show_period(f"Under the rules {rules}", period, "", out)
    if (missing := tally.receipts.missing).events:
        _show_period("Without a receipt", missing, "yellow", out)
        named = listed(sorted(missing.jobs), _NAMED_JOBS)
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


def _by_job(spots: list[Spot], dag: JobsTally) -> dict[str, Counter[str]]:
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
    sources = {"DAG": len(tally.dags), "other job": len(tally.other_jobs.keys() - {NO_JOB})}
    extent = f"Scanned {counted(tally.events, 'event')}"
    if named := [counted(number, noun) for noun, number in sources.items() if number]:
        extent += f" of {listed(named)}"
    findings = sum(len(each.findings) for each in tally.all) + len(tally.unreadable) + tally.more_unreadable
    return f"{extent}: {counted(findings, 'finding') if findings else 'no findings'}."


def _more(count: int) -> str:
    return f"{count:,} more cannot be read."

"""`redact`: captured events as today's policy would let them leave."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Iterator

from ol_authoring._cli import reports
from ol_authoring._cli.console import Console, Stream
from ol_authoring._cli.scanning import comparing, jobs
from ol_authoring._cli.scanning.judge import Judge
from ol_authoring._cli.scanning.parsing import Captured, Event, Unreadable
from ol_authoring._cli.scanning.reading import Captures
from ol_authoring._cli.survey import Survey, rulebook
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.text import counted, listed
from ol_authoring._redaction import tree

_NAMED = 5
_COLOURS = {" ": "dim", "-": "red", "+": "green"}


def run(options: Namespace, console: Console) -> int:
    captures = Captures(options.events)
    survey = Survey(rulebook(options), options.paths, console, options.backend)
    reports.as_text(survey.errors, console.err)
    judge = Judge(survey)
    events = withheld = faults = 0

    def report(fault: Unreadable) -> None:
        console.err.line(f"{survey.from_here(str(fault.place))}: error: {fault.message}", "red")

    for item in captures:
        if isinstance(item, Unreadable):
            faults += 1
            report(item)
            continue
        try:
            sent = judge.redacted(item.event)
        except PolicyError as error:
            sent, faults = None, faults + 1
            report(Unreadable(item.place, f"the event is withheld: {error}"))
        events, withheld = events + 1, withheld + (sent is None)
        if options.diff:
            _show(item, sent, survey.from_here(str(item.place)), console.out)
        elif sent is not None:
            console.out.raw(f"{json.dumps(sent)}\n")

    notes = [
        *survey.gaps,
        *map(survey.from_here, captures.notes()),
        *_about_unknown(judge, has_dags=bool(options.paths)),
    ]
    reports.as_notes([*notes, *survey.notes_on_backends(survey.subjects)], console.err)
    console.err.line(f"Redacted {counted(events, 'event')}: {withheld or 'none'} withheld whole.")
    return int(bool(survey.errors or faults))


def _show(item: Captured, sent: Event | None, place: str, out: Stream) -> None:
    before = item.event
    title = f"{jobs.name_of(before)} {tree.text_at(before, 'eventType')}".strip()
    if sent is None:
        outcome, lines = "withheld whole", comparing.leaves(before, "-")
    else:
        outcome, lines = "unchanged" if sent == before else "changed", comparing.compared(before, sent)
    out.line(f"{title} ({place}): {outcome}", "bold")
    for leaf in lines:
        out.line(str(leaf), _COLOURS[leaf.sign])
    out.line()


def _about_unknown(judge: Judge, *, has_dags: bool) -> Iterator[str]:
    if not judge.not_judged:
        return
    if not has_dags:
        yield "Only the global rules were applied. For policies and other rules, add --dags PATH."
        return
    names = listed([name for name, _ in judge.not_judged.most_common()], _NAMED)
    yield (
        f"No DAG or task under --dags has the job of {counted(judge.not_judged.total(), 'event')}: {names}. "
        "Such an event follows the global rules, or its DAG's policy if only the task is unknown."
    )
    if judge.is_incomplete:
        yield "A DAG file failed to load, so Airflow's events of an unknown DAG are withheld."

"""`scan`: what captured events hold, and what of it should not have left."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ol_authoring._cli import paths, reports
from ol_authoring._cli.console import Console, Stream
from ol_authoring._cli.scanning import report
from ol_authoring._cli.scanning.parsing import Captured, Unreadable
from ol_authoring._cli.scanning.reading import Captures
from ol_authoring._cli.scanning.tally import Tally
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.findings import Finding
from ol_authoring._core.text import counted
from ol_authoring._redaction.guesses.secret_keys import Secrets

if TYPE_CHECKING:
    from ol_authoring._cli.scanning.judge import Judge

_EVENTS_PER_UPDATE, _EVENTS_PER_LINE = 1000, 10_000
_NAMED = 5
_NO_EVENTS = (
    "No event was found. To capture some, set [openlineage] transport to "
    '{"type": "file", "log_file_path": "/tmp/events.jsonl", "append": true} and run a DAG.'
)


def run(options: Namespace, console: Console) -> int:
    for flag in ("rules", "backend"):
        if getattr(options, flag) and not options.paths:
            raise PolicyError(
                f"--{flag} needs --dags, as DAG code has a say too. Add --dags and your DAGs folder."
            )
    captures = Captures(options.events)
    judge, errors, gaps = _load_dags(options, console)
    reports.as_text(errors, console.err)

    tally = Tally(judge.secrets if judge else Secrets())
    for item in _with_progress(captures, console.err):
        if isinstance(item, Unreadable):
            tally.add_unreadable(item)
        else:
            tally.add(item.place, item.event, judge.forbidden_in(item.event) if judge else ())

    notes = [*gaps, *map(paths.from_here(), [*captures.notes(), *_notes(tally, judge)])]
    if options.format == "json":
        report.as_json(tally, paths.from_here(), console.out)
        reports.as_notes(notes, console.err)
    else:
        report.as_text(tally, paths.from_here(), console.out)
        reports.as_notes(notes, console.out)
        console.out.line(report.summary(tally))
    return int(bool(errors) or not tally.is_clean)


def _load_dags(
    options: Namespace, console: Console
) -> tuple[Judge | None, list[Finding], list[Finding | str]]:
    """The judge, and the survey's errors and notes. Only this starts Airflow."""
    if not options.paths:
        return None, [], []
    from ol_authoring._cli.scanning.judge import Judge
    from ol_authoring._cli.survey import Survey, rulebook

    survey = Survey(rulebook(options), options.paths, console, options.backend)
    return Judge(survey), survey.errors, [*survey.gaps, *survey.notes_on_backends(survey.subjects)]


def _with_progress(captures: Captures, err: Stream) -> Iterator[Captured | Unreadable]:
    count = 0
    for count, item in enumerate(captures, 1):
        yield item
        if count % (_EVENTS_PER_UPDATE if err.is_terminal else _EVENTS_PER_LINE):
            continue
        text = f"Scanning events: {count:,}"
        if (share := captures.share_read) is not None:
            text += f" ({share:.0%})"
        err.raw(f"\r{text}" if err.is_terminal else f"{text}\n")
    if err.is_terminal and count >= _EVENTS_PER_UPDATE:
        err.raw("\r\x1b[K")


def _notes(tally: Tally, judge: Judge | None) -> Iterator[str]:
    if not tally.events:
        yield _NO_EVENTS
    if judge is None:
        return
    for dag_id, dag in sorted(tally.dags.items()):
        yield from (f"{dag_id}: {remark}" for remark in judge.remarks_on(dag_id, dag.masks))
    if judge.not_judged:
        dag_ids = [tally.printable(dag_id) for dag_id, _ in judge.not_judged.most_common(_NAMED)]
        yield (
            f"No policy was tried on {counted(judge.not_judged.total(), 'event')}, whose job is not "
            f"under --dags. Most are of: {', '.join(dag_ids)}."
        )

"""`diff`: today's decisions against saved ones."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from itertools import groupby

from ol_authoring._cli import paths, reports
from ol_authoring._cli.console import BOLD, GREEN, RED, Console, Stream, counted
from ol_authoring._cli.survey import Survey, rulebook
from ol_authoring._core import changes, snapshot
from ol_authoring._core.changes import Change
from ol_authoring._core.errors import PolicyError

_SECTIONS = {
    changes.MORE: ("Lets more out", "+", RED),
    changes.LESS: ("Lets less out", "-", GREEN),
    changes.SAME: ("Lets out the same", "~", ""),
}


def run(options: Namespace, console: Console) -> int:
    old = _read(options.old)
    survey = Survey(rulebook(options), options.paths, console)
    errors = reports.shortened(survey.errors, survey.from_here)
    reports.as_text(errors, console.err)
    found = changes.between(old, survey.subjects)
    _show(found, survey.from_here, console.out)
    more = sum(change.direction == changes.MORE for change in found)
    summary = f"{counted(len(found), 'difference')}, {more} letting more out" if found else "no differences"
    console.out.line(f"Compared {survey.extent}: {summary}.")
    if errors:
        console.out.line(f"The comparison is incomplete until you mend {counted(len(errors), 'error')}.", RED)
    return int(bool(found or errors))


def _read(given: str) -> snapshot.Snapshot:
    try:
        return snapshot.read(paths.existing(given).read_bytes())
    except OSError as error:
        cause = f"this cannot be read ({error.strerror}). Give a file saved by `explain --format json` first."
    except snapshot.SnapshotError as error:
        cause = str(error)
    raise PolicyError(f"{given}: {cause}")


def _show(found: Sequence[Change], shorten: paths.Shortener, out: Stream) -> None:
    for direction, section in groupby(found, key=lambda change: change.direction):
        title, sign, colour = _SECTIONS[direction]
        out.line(title, BOLD)
        for subject, own in groupby(section, key=lambda change: change.subject):
            out.paragraph(f"{sign} {subject}", colour, indent=2, hang=2)
            for change in own:
                origin = f", by {shorten(change.where)}" if change.where else ""
                out.paragraph(change.what + origin, indent=6, hang=2)
        out.line()

"""`diff`: today's decisions against saved ones."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Sequence
from itertools import groupby

from ol_authoring._cli import paths, reports
from ol_authoring._cli.analysis import changes, news, snapshot
from ol_authoring._cli.analysis.changes import GONE, NEW, Change, Direction
from ol_authoring._cli.analysis.news import News
from ol_authoring._cli.console import Console, Stream
from ol_authoring._cli.survey import Survey, rulebook
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.target import Target
from ol_authoring._core.text import counted

_SECTIONS = {
    Direction.MORE: ("Lets more out", "+", "red"),
    Direction.LESS: ("Lets less out", "-", "green"),
    Direction.SAME: ("Lets out the same", "~", ""),
}
_AMOUNTS = {Direction.MORE: "more out of", Direction.LESS: "less out of", Direction.SAME: "other changes for"}


def run(options: Namespace, console: Console) -> int:
    old = _read(options.old)
    survey = Survey(rulebook(options), options.paths, console, options.backend or old.backend)
    errors = survey.errors
    reports.as_text(errors, console.err)
    found = changes.between(old, survey.subjects, survey.book, survey.asked.backend)
    if options.details:
        _show_summary("By control", found, lambda change: change.topic, console.out)
        _show_summary("By rule", found, lambda change: survey.from_here(change.cause), console.out)
        _show_details(found, survey.from_here, console.out)
    else:
        _show_news(news.of(found, old, survey.subjects), survey.from_here, console.out)
    notes = [
        *survey.gaps,
        *_about_backend(old.backend, options.backend),
        *survey.notes_on_backends(survey.subjects),
    ]
    reports.as_notes(notes, console.out)
    console.out.line(f"Compared {survey.extent}: {_summary(found)}.")
    if errors:
        console.out.line(
            f"The comparison is incomplete until you mend {counted(len(errors), 'error')}.", "red"
        )
    return int(bool(found or errors))


def _about_backend(saved_for: str | None, asked_for: str | None) -> list[str]:
    if asked_for in (None, saved_for):
        return [f"Both sides are what the backend {saved_for!r} gets."] if saved_for else []
    saved = f"what the backend {saved_for!r} got" if saved_for else "the common decision"
    return [f"The snapshot has {saved}. To follow {asked_for!r} over time, save one with the same --backend."]


def _read(given: str) -> snapshot.Snapshot:
    try:
        return snapshot.read(paths.existing(given).read_bytes())
    except OSError as error:
        cause = f"this cannot be read ({error.strerror}). Give a file saved by `explain --format json` first."
    except snapshot.SnapshotError as error:
        cause = str(error)
    raise PolicyError(f"{given}: {cause}")


def _show_news(told: Sequence[News], shorten: paths.Shortener, out: Stream) -> None:
    for direction, section in groupby(told, key=lambda each: each.direction):
        title, sign, colour = _SECTIONS[direction]
        out.line(title, "bold")
        for _, sentence, tasks in section:
            out.paragraph(f"{sign} {shorten(sentence)}", colour, indent=2, hang=2)
            if tasks:
                out.paragraph(f"tasks: {tasks}", indent=6, hang=2)
        out.line()
    if told:
        out.line("--details lists each difference.")


def _show_summary(title: str, found: Sequence[Change], key: Callable[[Change], str], out: Stream) -> None:
    """`found` has what lets more out first, and so has the summary."""
    if not found:
        return
    affected: dict[str, dict[Direction, set[Target]]] = {}
    for change in found:
        by_direction = affected.setdefault(key(change), {})
        is_counted = any(change.target in targets for targets in by_direction.values())
        if change.direction != Direction.SAME or not is_counted:
            by_direction.setdefault(change.direction, set()).add(change.target)
    out.line(title, "bold")
    for name, by_direction in affected.items():
        parts = [f"{_AMOUNTS[direction]} {_count(targets)}" for direction, targets in by_direction.items()]
        _, _, colour = _SECTIONS[min(by_direction)]
        out.paragraph(f"{name}: {'; '.join(parts)}", colour, indent=2, hang=4)
    out.line()


def _count(targets: set[Target]) -> str:
    dags = sum(target.is_dag for target in targets)
    numbers = {"DAG": dags, "task": len(targets) - dags}
    return " and ".join(counted(number, noun) for noun, number in numbers.items() if number)


def _show_details(found: Sequence[Change], shorten: paths.Shortener, out: Stream) -> None:
    for direction, section in groupby(found, key=lambda change: change.direction):
        title, sign, colour = _SECTIONS[direction]
        out.line(title, "bold")
        for name, own in groupby(section, key=lambda change: change.target.name):
            out.paragraph(f"{sign} {name}", colour, indent=2, hang=2)
            for change in own:
                out.paragraph(shorten(_in_full(change)), indent=6, hang=2)
        out.line()


def _in_full(change: Change) -> str:
    text = change.what if change.topic in (NEW, GONE) else f"{change.topic}: {change.what}"
    if change.lapse and change.lapse.lost:
        names = " and ".join(f"the {key} {name!r}" for key, name in change.lapse.lost)
        text += f" (without {names}, {change.cause} no longer matches)"
    elif change.lapse:
        text += f" ({change.cause} has expired)"
    if change.where:
        text += f", by {change.where}"
    return text


def _summary(found: Sequence[Change]) -> str:
    if not found:
        return "no differences"
    more = sum(change.direction == Direction.MORE for change in found)
    return f"{counted(len(found), 'difference')}, {more} letting more out"

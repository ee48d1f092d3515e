"""`diff`: how today differs from a snapshot: in what, for whom, from when, and because of which rule."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ol_authoring._answers import why, words
from ol_authoring._cli.commands import snapshot
from ol_authoring._cli.commands.snapshot import FOR_ALL, HOOKS, OTHER_TASKS, Entries, Entry, in_force
from ol_authoring._cli.console import Console
from ol_authoring._cli.survey import Survey
from ol_authoring._core.controls import DEFAULTS, TYPES
from ol_authoring._core.text import counted, listed
from ol_authoring._core.values import EVERYTHING, Flag, allows, items_of, spell
from ol_authoring._decisions.sends import sends_of
from ol_authoring._fields.kinds import KINDS

MORE, LESS, SAME = "+", "-", "~"
_SECTIONS = {
    MORE: ("Lets more out", "red"),
    LESS: ("Lets less out", "green"),
    SAME: ("Lets out the same", ""),
}
_NAMED = 3
State = Mapping[str, Entry]


class Difference(NamedTuple):
    sign: str
    what: str
    #: The rules and DAG code that ask for something else now.
    cause: str = ""


#: A snapshot lists only the tasks that differ from the others, so it cannot tell which of those are new.
_MAYBE_RENAMED = Difference(MORE, "is gone. If it has a new id, check that it has kept its protection")


def run(options: Namespace, console: Console) -> int:
    old, out = snapshot.read(options.old), console.out
    options.backend = options.backend or old.backend
    survey = Survey(options, console)
    saved = {each.backend for entries in old.entries.values() for each in entries if each.backend}
    # None stands for the backends that no rule names.
    backends: list[str | None] = [None, *sorted(saved | snapshot.backends_in(survey.book))]
    asked = options.backend and options.backend.lower()
    if old.version == 1 or asked in saved:  # a misspelt name must not pass a difference
        backends = [asked]
    found = _between(old, snapshot.of_today(survey, list(filter(None, backends))), backends)
    sizes = Counter(each.target.dag_id for each in survey.subjects if each.target.task_id)
    for sign in sorted({difference.sign for difference in found}):
        title, colour = _SECTIONS[sign]
        out.line(title, "bold")
        for each in sorted(difference for difference in found if difference.sign == sign):
            out.paragraph(f"{sign} {each.what}", colour, indent=2, hang=2)
            where = found[each] if options.details else [_in_short(found[each], sizes)]
            for line in filter(None, [each.cause, *where]):
                out.paragraph(line.replace("/", ".") if line in where else line, indent=6, hang=2)
        out.line()
    out.notes(survey.gaps if asked in saved else [*survey.gaps, *survey.asked.warnings()])
    if old.version == 1:
        out.notes(["This snapshot has no other backends and no last days. `snapshot` saves those too."])
    more = sum(difference.sign == MORE for difference in found)
    result = f"{counted(len(found), 'difference')}, {more} letting more out" if found else "no differences"
    out.line(f"Compared {survey.extent}: {result}.")
    if survey.show_errors():
        out.line("The comparison is incomplete until you mend the errors.", "red")
    return int(bool(found or survey.errors))


def _in_short(keys: Sequence[str], sizes: Mapping[str, int]) -> str:
    """The first DAGs, each with which of its events are meant, unless all are."""
    ids_by_dag: dict[str, list[str]] = {}
    for dag_id, _, task_id in (key.partition("/") for key in keys):
        ids_by_dag.setdefault(dag_id, []).append(task_id or "its own events")
    names = [
        dag if len(ids) > sizes[dag] else f"{dag} ({listed(ids, _NAMED)})" for dag, ids in ids_by_dag.items()
    ]
    return f"in {listed(names, _NAMED)}"


def _between(
    old: snapshot.Snapshot, today: Entries, backends: Sequence[str | None]
) -> dict[Difference, list[str]]:
    """Each difference with the keys of all that have it."""
    found: dict[Difference, list[str]] = {}
    known: dict[tuple[int, int], list[Difference]] = {}  # most share their entries
    for key in sorted(key for key in today.keys() | old.entries.keys() if not key.endswith(OTHER_TASKS)):
        others = f"{key.partition('/')[0]}/{OTHER_TASKS}"
        before, after = old.entries.get(key, old.entries.get(others)), today.get(key)
        if (id(before), id(after)) not in known:
            known[id(before), id(after)] = list(_of_subject(before, after, backends, old.version))
        differences = known[id(before), id(after)]
        if after is None and old.version > 1 and "/" in key and others in today:
            as_others = _of_subject(before, today[others], backends, old.version)
            differences = [_MAYBE_RENAMED] if any(each.sign == MORE for each in as_others) else differences
        for difference in differences:
            found.setdefault(difference, []).append(key)
    if old.version > 1:
        for difference in _of_subject(old.entries[FOR_ALL], today[FOR_ALL], backends, old.version):
            found.setdefault(difference, ["a new DAG"])
    return found


def _of_subject(
    before: list[Entry] | None, after: list[Entry] | None, backends: Sequence[str | None], version: int
) -> Iterator[Difference]:
    if before is None or after is None:
        kinds = words.for_kinds(_sent(in_force(before or after or [], backends[0], None)))
        sign, what = (LESS, "is gone") if after is None else (MORE, f"is new, and sends {kinds or 'nothing'}")
        yield Difference(sign if kinds else SAME, what)
        return
    ends = sorted({each.after for each in before + after if each.after and version > 1})
    audiences: dict[Difference, list[str | None]] = {}
    for backend in backends:
        periods: dict[Difference, list[int]] = {}
        for number, day in enumerate([None, *ends]):
            for each in _of_states(in_force(before, backend, day), in_force(after, backend, day), version):
                periods.setdefault(each, []).append(number)
        for each, numbers in periods.items():
            when = f"after {ends[numbers[0] - 1]}, " if numbers[0] else ""
            when += f"until {ends[numbers[-1]]}, " if numbers[-1] < len(ends) else ""
            audiences.setdefault(each._replace(what=when + each.what), []).append(backend)
    for each, audience in audiences.items():
        whom = listed([name for name in audience if name])
        if None in audience:
            others = [name for name in backends if name and name not in audience]
            whom = f"every backend but {listed(others)}" if others else "every backend"
        yield each._replace(what=f"to {whom}: {each.what}")


def _of_states(before: State, after: State, version: int) -> Iterator[Difference]:
    for control in (control for control in after if control != HOOKS or version > 1):
        old, new = before[control], after[control]
        gone = listed([name for name, asked in old.by.items() if new.by.get(name) != asked])
        come = listed([name for name, asked in new.by.items() if old.by.get(name) != asked])
        cause = "; ".join(filter(None, [gone and f"before by {gone}", come and f"now by {come}"]))
        if gone == come and new.by:  # the same rules ask for something else, or lock otherwise
            cause = f"by {come or listed([*new.by])}"
        told = []
        for loosens, text in _of_values(control, old.value, new.value):
            looser, stricter = (after, before) if loosens else (before, after)
            sign, verb = (MORE, "now sends") if loosens else (LESS, "now withholds")
            own = [kind for kind in _sent(looser) if control in why.controls_for(kind)]
            if kinds := [kind for kind in own if why.withholds(control, stricter[control].value, kind)]:
                what = f"{verb} {words.for_kinds(kinds)}, as {control} {text}"
            else:
                sign, what = sign if _matters(control, looser, stricter) else SAME, f"{control} {text}"
            told += [(loosens, text)] if sign != SAME else []
            yield Difference(sign, what, cause)
        # Version 1 knows whether there is a lock, but not what that holds.
        if old.floor != new.floor and (version > 1 or None in (old.floor, new.floor)):
            value_type = TYPES[control]
            loosest = not value_type.strict if isinstance(value_type, Flag) else DEFAULTS[control]
            floors = [loosest if floor is None else floor for floor in (old.floor, new.floor)]
            parts = [part for part in _of_values(control, *floors) if part not in told]
            what = "is gone" if new.floor is None else f"is now {spell(new.floor)}"
            if parts or not told:
                sign = MORE if any(loosens for loosens, _ in parts) else SAME
                yield Difference(sign, f"the floor or lock on {control} {what}", cause)
        elif old.locked != new.locked and version > 1:
            what = "a lock that other rules can change" if new.locked else "a floor"
            yield Difference(MORE if new.locked else SAME, f"{control} now has {what}", cause)


def _sent(state: State) -> list[str]:
    sends = sends_of({control: entry.value for control, entry in state.items()})
    return [kind for kind in KINDS if sends[kind] != "withheld"]


def _matters(control: str, looser: State, stricter: State) -> bool:
    """Whether a change that moves no whole kind bears on any event."""
    if control == "hide_silenced_tasks":
        return not stricter["emit"].value
    if not any(control in why.controls_for(kind) for kind in KINDS):
        return bool(looser["emit"].value)
    moved = set(items_of(looser[control].value) or ()) ^ set(items_of(stricter[control].value) or ())
    return bool(looser["emit"].value and moved - {*KINDS, EVERYTHING})  # a path is no kind


def _of_values(control: str, before: Any, after: Any) -> Iterator[tuple[bool, str]]:
    """Each part of a change, after whether it lets more out."""
    old, new = items_of(before), items_of(after)
    if old is None or new is None:
        if before != after:
            yield TYPES[control].withholds_more(before, after), f"goes from {spell(before)} to {spell(after)}"
        return
    is_allow_list = control == "include_only"
    has = allows if is_allow_list else tuple.__contains__
    if lost := tuple(item for item in old if not has(new, item)):
        yield not is_allow_list, f"is now {spell(new)}" if EVERYTHING in lost else f"loses {spell(lost)}"
    if gained := tuple(item for item in new if not has(old, item)):
        yield is_allow_list, f"gains {spell(gained)}"
    # The first rename that matches counts, so another before an older one can send what that one hid.
    kept = tuple(item for item in old if item in new)
    if control == "rename_datasets" and kept != new[: len(kept)]:
        yield True, f"has the order {spell(new)}"

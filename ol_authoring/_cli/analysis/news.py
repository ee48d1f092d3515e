"""The differences from a snapshot as sentences about kinds. Tasks and DAGs with the same change share one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from ol_authoring._answers import summary, words
from ol_authoring._answers.summary import Leaving
from ol_authoring._cli.analysis.changes import BY_AUTHORS, BY_REMOVAL, GONE, NEW, Change, Direction, Lapse
from ol_authoring._cli.analysis.snapshot import Snapshot
from ol_authoring._cli.analysis.subjects import Subject, by_dag
from ol_authoring._core.target import Target
from ol_authoring._core.text import counted, listed
from ol_authoring._core.values.selections import EVERYTHING
from ol_authoring._core.values.spelling import items_of
from ol_authoring._decisions import causes
from ol_authoring._decisions.sends import Values, sends_of
from ol_authoring._fields.kinds import KINDS

_NAMED_DAGS, _NAMED_TASKS = 8, 5


class Verb(NamedTuple):
    of_one: str
    of_several: str


_SENDS = Verb("now sends", "now send")
_STOPS = Verb("no longer sends", "no longer send")
_MASKS = Verb("now masks", "now mask")
_UNMASKS = Verb("no longer masks", "no longer mask")
_CHANGES = Verb("changes", "change")
_IS_NEW = Verb("is new, and sends", "are new, and send")
_IS_GONE = Verb("is gone", "are gone")
_GAINS = Verb("gains tasks that send", "gain tasks that send")
_LOSES = Verb("loses tasks", "lose tasks")


class _Reason(NamedTuple):
    cause: str
    lapse: Lapse | None


class _Statement(NamedTuple):
    """What is said of one task or DAG, without its name."""

    direction: Direction
    verb: Verb
    what: str = ""
    reasons: tuple[_Reason, ...] = ()


class News(NamedTuple):
    direction: Direction
    sentence: str
    #: Where some tasks of one DAG have changed, their ids.
    tasks: str


def of(found: Sequence[Change], old: Snapshot, subjects: Sequence[Subject]) -> list[News]:
    """What lets more out comes first, as in `found`."""
    by_ids = {_ids(subject.target): subject for subject in subjects}
    by_target: dict[Target, list[Change]] = {}
    for change in found:
        by_target.setdefault(_ids(change.target), []).append(change)
    dags = by_dag(subjects)
    had_sent = {each.target.dag_id for each in found if each.direction == Direction.LESS}
    told: dict[_Statement, list[Target]] = {}
    places: dict[_Statement, set[str]] = {}
    for target, own in by_target.items():
        if own[0].topic == NEW:
            statements = _of_new(by_ids[target], old, dags[target.dag_id])
        elif own[0].topic == GONE:
            statements = _of_gone(own[0], dags, had_sent)
        else:
            saved = {control: each.value for control, each in old[target].controls.items()}
            statements = _Told(own, saved, by_ids[target].decisions.values).statements()
        for statement in dict.fromkeys(statements):
            told.setdefault(statement, []).append(target)
            places.setdefault(statement, set()).update(each.where for each in own if each.cause == BY_AUTHORS)
    sizes = Counter(target.dag_id for target in by_ids if not target.is_dag)
    news = [_news(statement, targets, places[statement], sizes) for statement, targets in told.items()]
    return sorted(news, key=lambda each: each.direction)


def _ids(target: Target) -> Target:
    return Target(target.dag_id, target.task_id)


def _of_new(subject: Subject, old: Snapshot, whole_dag: Sequence[Subject]) -> Iterator[_Statement]:
    """The tasks of a new DAG are told with it."""
    if Target(subject.target.dag_id) in old:
        verb, members = _GAINS, [subject]
    elif subject.target.is_dag:
        verb, members = _IS_NEW, list(whole_dag)
    else:
        return
    kinds = {kind for member in members for kind in summary.leaving(member.decisions)}
    yield _Statement(Direction.MORE if kinds else Direction.SAME, verb, _only(kinds))


def _of_gone(change: Change, dag_ids: Container[str], had_sent: Container[str]) -> Iterator[_Statement]:
    dag_id = change.target.dag_id
    if dag_id in dag_ids:
        yield _Statement(change.direction, _LOSES)
    elif change.target.is_dag:
        yield _Statement(Direction.LESS if dag_id in had_sent else Direction.SAME, _IS_GONE)


def _only(kinds: Iterable[str]) -> str:
    kinds = set(kinds)
    lacking = set(KINDS) - kinds
    if not kinds:
        return "nothing"
    if not lacking:
        return "every kind"
    if len(lacking) < len(kinds):
        return f"every kind but {words.for_kinds(lacking)}"
    return f"only {words.for_kinds(kinds)}"


class _Told:
    """The changes of one task or DAG. Those that no sentence about kinds covers get one of their own."""

    def __init__(self, found: Sequence[Change], before: Values, after: Values) -> None:
        self._found = found
        self._before, self._after = before, after
        self._covered: set[tuple[str, Direction]] = set()

    def statements(self) -> Iterator[_Statement]:
        sent, sends = (summary.leaving_under(each, sends_of(each)) for each in (self._before, self._after))
        if bool(sent) != bool(sends):
            direction = Direction.MORE if sends else Direction.LESS
            yield _Statement(direction, _SENDS, _only(sends), self._reasons(["emit"], direction))
            yield from self._others(lambda change: change.direction not in (direction, Direction.SAME))
            return
        yield from self._of_kinds(sends.keys() - sent, self._before, Direction.MORE, sends)
        yield from self._of_kinds(sent.keys() - sends, self._after, Direction.LESS, sends)
        yield from self._of_masks(sent, sends, Direction.MORE, _UNMASKS)
        yield from self._of_masks(sends, sent, Direction.LESS, _MASKS)
        yield from self._others(self._is_untold)

    def _of_kinds(
        self, kinds: set[str], stricter: Values, direction: Direction, sends: Leaving
    ) -> Iterator[_Statement]:
        by_reasons: dict[tuple[_Reason, ...], list[str]] = {}
        for kind in filter(kinds.__contains__, KINDS):
            controls = [
                each for each in causes.controls_for(kind) if causes.withholds(each, stricter[each], kind)
            ]
            if direction == Direction.LESS and "include_only" in controls:
                self._covered.update((control, direction) for control in controls)
                yield _Statement(direction, _SENDS, _only(sends), self._reasons(["include_only"], direction))
            else:
                by_reasons.setdefault(self._reasons(controls, direction), []).append(kind)
        verb = _SENDS if direction == Direction.MORE else _STOPS
        for reasons, alike in by_reasons.items():
            yield _Statement(direction, verb, words.for_kinds(alike), reasons)

    def _of_masks(
        self, more: Leaving, fewer: Leaving, direction: Direction, verb: Verb
    ) -> Iterator[_Statement]:
        """A mask counts on the kinds that are sent both before and after."""
        masks = {mask for kind in more.keys() & fewer for mask in more[kind] if mask not in fewer[kind]}
        if masks := masks - {"mask_patterns"}:  # its regexes are told one by one
            yield _Statement(
                direction, verb, summary.masks_in_words(masks), self._reasons(["mask"], direction)
            )

    def _reasons(self, controls: Sequence[str], direction: Direction) -> tuple[_Reason, ...]:
        """Those of the changes to some controls, which are covered from here on."""
        self._covered.update((control, direction) for control in controls)
        own = [each for each in self._found if each.topic in controls and not each.is_of_lock]
        likely = [each for each in own if each.direction == direction] or own
        return tuple(dict.fromkeys(_Reason(each.cause, each.lapse) for each in likely))

    def _is_untold(self, change: Change) -> bool:
        control = change.topic
        if change.is_of_lock:
            is_loss = change.direction == Direction.MORE and (control, Direction.MORE) not in self._covered
            return is_loss or self._before[control] == self._after[control]
        if (control, change.direction) not in self._covered:
            return True
        if control not in ("include_only", "exclude_fields"):
            return False
        moved = set(items_of(self._before[control]) or ()) ^ set(items_of(self._after[control]) or ())
        return not moved <= {*KINDS, EVERYTHING}  # a path is no kind

    def _others(self, is_wanted: Callable[[Change], bool]) -> Iterator[_Statement]:
        for change in filter(is_wanted, self._found):
            what = f"{change.topic} ({change.what})"
            reasons: tuple[_Reason, ...] = (_Reason(change.cause, change.lapse),)
            if change.is_of_lock and change.cause == BY_REMOVAL:
                reasons = ()
            elif change.direction == Direction.SAME:  # one sentence for each rule is enough
                what = "a setting or a lock"
            yield _Statement(change.direction, _CHANGES, what, reasons)


def _news(statement: _Statement, targets: list[Target], places: set[str], sizes: Counter[str]) -> News:
    direction, verb, what, reasons = statement
    dag_ids = sorted({target.dag_id for target in targets})
    task_ids = [target.task_id for target in targets if target.task_id]
    is_one = len(dag_ids) == 1
    parts = [f"{listed(dag_ids, _NAMED_DAGS)} {verb.of_one if is_one else verb.of_several} {what}".strip()]
    all_tasks = sum(sizes[dag_id] for dag_id in dag_ids)
    if verb == _LOSES:
        parts.append(f"{len(task_ids)} in all")
    elif task_ids:
        parts.append(f"in {len(task_ids)} of {counted(all_tasks, 'task')}")
    elif verb not in (_IS_NEW, _IS_GONE):
        parts.append(f"in {'its' if is_one else 'their'} own events")
    if reasons:
        parts.append(listed(list(dict.fromkeys(_in_words(each, places, is_one=is_one) for each in reasons))))
    is_named = is_one and (verb == _LOSES or len(task_ids) < all_tasks)
    return News(direction, ", ".join(parts), listed(task_ids, _NAMED_TASKS) if is_named else "")


def _in_words(reason: _Reason, places: set[str], *, is_one: bool) -> str:
    cause, lapse = reason
    if lapse and lapse.lost:
        names = listed([f"the {key} {name}" for key, name in lapse.lost])
        return f"as {'it' if is_one else 'they'} lost {names}"
    if lapse:
        return f"as {cause} has expired"
    if cause == BY_REMOVAL:
        return "as a rule or policy no longer asks otherwise"
    if cause == BY_AUTHORS and len(places) == 1 and all(places):
        return f"by {min(places)}"
    return f"by {cause}"

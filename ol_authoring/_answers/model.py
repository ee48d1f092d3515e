"""The one model of an explanation. `explain()`, the commands, the CSV and both pages only lay it out."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from ol_authoring._answers import words
from ol_authoring._core.caching import cached_property
from ol_authoring._core.controls import DEFAULTS
from ol_authoring._core.text import counted
from ol_authoring._core.values import keys_of, spell, without
from ol_authoring._decisions.decision import LACKS_BASES, Decision, Decisions, Origin
from ol_authoring._decisions.sends import Fate, masks_on
from ol_authoring._fields.kinds import KINDS
from ol_authoring._rules.rule import Rule

_CACHE_SIZE = 4096


class Row(NamedTuple):
    """A control's value and who has decided it."""

    title: str
    #: Each of several settings that make up the value, and each that has lost.
    details: tuple[str, ...]


@dataclass(frozen=True)
class Answer:
    """What the events of one task or DAG may hold. Two are equal if a reader would be told the same."""

    #: Each kind that may leave, with its masks. "Masked" alone would promise more than one mask does.
    leaving: tuple[tuple[str, tuple[str, ...]], ...]
    #: For the controls that someone has set.
    rows: tuple[Row, ...]
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    decisions: Decisions = field(compare=False)

    @cached_property
    def masks_by_kind(self) -> dict[str, tuple[str, ...]]:
        return dict(self.leaving)

    @property
    def rules(self) -> dict[Rule, str]:
        """Those that the rows name by their place, each with its text. A broken one has none."""
        rules = {each.rule for decision in self.decisions.in_effect.values() for each in decision.asked}
        return {
            rule: f"{rule.position.short}: {json.dumps(rule.as_written(), ensure_ascii=False)}"
            for rule in sorted(filter(None, rules), key=lambda rule: rule.position)
        }

    def summary(self) -> list[str]:
        fates = {kind: f"may be sent{_with(masks)}" for kind, masks in self.leaving}
        return _by_kinds(fates | {kind: "withheld" for kind in KINDS if kind not in fates}, bool(fates))


@lru_cache(_CACHE_SIZE)
def answer_for(decisions: Decisions) -> Answer:
    values = DEFAULTS if decisions.lacks_bases else decisions.values
    leaving = [(kind, masks_on(kind, values)) for kind, fate in decisions.sends.items() if fate != "withheld"]
    are_set = [control for control, decision in decisions.in_effect.items() if decision.origins]
    blocked = (each.in_words(_where(each.setting.origin)) for each in decisions.blocked)
    warnings = [f"Blocked override: {text}" for text in blocked]
    warnings += [f"Contradiction: {each}" for each in decisions.contradictions]
    notes = words.about_hooks([decisions])
    if decisions.lacks_bases:
        notes.append(f"{LACKS_BASES} Until then, every kind is shown as sent.")
    rows = tuple(row_for(control, decisions[control]) for control in are_set)
    return Answer(tuple(leaving), rows, tuple(warnings), tuple(notes), decisions)


def row_for(control: str, decision: Decision) -> Row:
    source: str = decision.source
    if decision.exception or decision.locked:
        source += ", exception" if decision.exception else ", floor" if decision.floor else ", locked"
    title, details = f"{control} = {spell(decision.value)} ({source})", []
    if len(decision.origins) == 1:
        title += f" from {_where(decision.origins[0])}"
    else:
        details = [f"{spell(each.value)} from {_where(each.origin)}" for each in decision.applied]
    if decision.lock and decision.lock not in [origin.rule for origin in decision.origins]:
        details.append(f"locked by {decision.lock.position.short}")
    for lost in decision.overruled:
        value, status = lost.value, "blocked by the lock" if lost in decision.blocked else "overruled"
        if lost in decision.lifted:
            value, status = without(value, keys_of(decision.value)) or value, "lifted by an exception"
        details.append(f"{spell(value)} from {_where(lost.origin)} is {status}")
    return Row(title, tuple(dict.fromkeys(details)))


class Senders(NamedTuple):
    """Who in one DAG may send one kind."""

    dag: bool
    tasks: int
    all_tasks: int
    fate: Fate
    #: Those that every sender applies.
    masks: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.fate != "withheld"

    def __str__(self) -> str:
        senders = [f"{self.tasks} of {counted(self.all_tasks, 'task')}"] if self.tasks else []
        senders += ["the DAG itself"] if self.dag else []
        return f"may be sent by {' and '.join(senders)}{_with(self.masks)}" if self else "never sent"


class DagAnswer:
    """The answer for a DAG's own events, and for those of its tasks."""

    def __init__(self, own: Decisions, tasks: Iterable[tuple[str, Decisions]] = ()) -> None:
        ids_by_decisions: dict[Decisions, list[str]] = {}
        for task_id, decisions in tasks:
            ids_by_decisions.setdefault(decisions, []).append(task_id)
        self.own = answer_for(own)
        self.decided = [own, *ids_by_decisions]
        alike: dict[Answer, list[str]] = {}
        for decisions, ids in ids_by_decisions.items():
            alike.setdefault(answer_for(decisions), []).extend(ids)
        #: The ids that share each answer. Those that send most come first, and the few before the bulk.
        self.tasks = dict(sorted(alike.items(), key=lambda item: (-len(item[0].leaving), len(item[1]))))
        self.senders = _senders(self.own, tuple((answer, len(ids)) for answer, ids in self.tasks.items()))

    @property
    def sends(self) -> dict[str, Fate]:
        return {kind: senders.fate for kind, senders in self.senders.items()}

    @cached_property
    def masks(self) -> dict[str, bool]:
        """Each mask that is in use, and whether all who send more than lineage apply it."""
        sending = [answer.leaving for answer in (self.own, *self.tasks) if len(answer.leaving) > 1]
        used = [{mask for _, masks in leaving for mask in masks} for leaving in sending]
        return {mask: all(mask in each for each in used) for mask in sorted(set().union(*used))}

    @cached_property
    def rules(self) -> list[Rule]:
        """The valid rules that match the DAG or a task."""
        rules = {rule for decisions in self.decided for rule in decisions.rules if not rule.fault}
        return sorted(rules, key=lambda rule: rule.position)

    @cached_property
    def next_to_end(self) -> Rule | None:
        return min((rule for rule in self.rules if rule.expires), key=lambda r: str(r.expires), default=None)

    @cached_property
    def broken(self) -> list[Rule]:
        """What stands for each broken rule that withholds events, from all backends or from one."""
        return [rule for each in self.decided for rule in each.rules + each.backend_rules if rule.fault]

    def summary(self) -> list[str]:
        in_order = sorted(self.senders, key=lambda kind: not self.senders[kind])
        return _by_kinds({kind: str(self.senders[kind]) for kind in in_order}, any(self.senders.values()))


@lru_cache(_CACHE_SIZE)
def _senders(own: Answer, tasks: tuple[tuple[Answer, int], ...]) -> Mapping[str, Senders]:
    found: dict[str, Senders] = {}
    for kind in KINDS:
        sending = [(answer, number) for answer, number in ((own, 0), *tasks) if kind in answer.masks_by_kind]
        masks = [answer.masks_by_kind[kind] for answer, _ in sending]
        fate: Fate = "withheld" if not sending else "masked" if all(masks) else "sent"
        shared = tuple(mask for mask in words.MASKS if all(mask in each for each in masks))
        numbers = sum(number for _, number in sending), sum(number for _, number in tasks)
        found[kind] = Senders(kind in own.masks_by_kind, *numbers, fate, shared if sending else ())
    return found


def as_lines(rows: Iterable[Row]) -> Iterator[tuple[int, str]]:
    """Each line of text, after its indent."""
    for title, details in rows:
        yield 0, title
        yield from ((4, detail) for detail in details)


def _where(origin: Origin) -> str:
    if origin.rule:
        return origin.rule.position.short
    return origin.where if origin.place.line else words.for_origin(origin)


def _with(masks: tuple[str, ...]) -> str:
    return f", with {words.for_masks(masks)} masked" if masks else ""


def _by_kinds(words_by_kind: Mapping[str, str], sends_any: bool) -> list[str]:
    """Kinds of which the same is said share a line."""
    alike: dict[str, list[str]] = {}
    for kind, text in words_by_kind.items():
        alike.setdefault(text, []).append(kind)
    if len(alike) == 1:
        return [f"{text}: every kind" if sends_any else "sends nothing" for text in alike]
    return [f"{text}: {', '.join(kinds)}" for text, kinds in alike.items()]

"""The one function that decides: matching rules and an author's layers in, decisions out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from ol_authoring._core import controls as table
from ol_authoring._core.controls import CONTROLS, Control, Value
from ol_authoring._core.index import Matched
from ol_authoring._core.policy import Layers
from ol_authoring._core.rules import DAG, TASK, Rule

Source = Literal["default", "legacy", "admin", "author"]
OPT_IN = "enable_lineage()"


class Setting(NamedTuple):
    """What one rule or layer says about one control."""

    value: Value
    source: Source
    where: str
    rule: Rule | None = None


@dataclass(frozen=True, slots=True)
class Decision:
    """A control's value for one task or DAG, and where it comes from."""

    value: Value
    source: Source = "default"
    #: `file:line`, or a rule's position and text. For a list, those of all that add to it.
    where: str | None = None
    locked: bool = False
    #: The settings that lost and would have given another value.
    overruled: tuple[Setting, ...] = ()
    #: The author's settings that would have applied but for a lock.
    blocked: tuple[Setting, ...] = field(default=(), repr=False)
    #: The strongest rule that locks the control.
    lock: Rule | None = field(default=None, repr=False, compare=False)
    #: The rule that gave the value, if one did.
    rule: Rule | None = field(default=None, repr=False, compare=False)

    def __bool__(self) -> bool:
        """That of its value, or `assert explain(task)["emit"]` could never fail."""
        return bool(self.value)


_DEFAULTS = {name: Decision(control.default) for name, control in CONTROLS.items()}


class Contradiction(NamedTuple):
    control: str
    earlier: Rule
    later: Rule

    def __str__(self) -> str:
        return (
            f"{self.earlier.position.label} and {self.later.position.label} both match, in one tier, and "
            f"disagree on {self.control!r}. The later one wins. Remove one, or narrow its scope."
        )


class Outcome:
    """Every decision for one task or DAG. Objects with the same rules and layers share one."""

    def __init__(self, decisions: Mapping[str, Decision], rules: Matched, events: str) -> None:
        self.decisions = decisions
        self.rules = rules
        #: Which of the two specific controls `emit` stands for.
        self.events = events
        self._flags: dict[tuple[str, ...], tuple[bool, ...]] = {}

    def flags(self, controls: tuple[str, ...]) -> tuple[bool, ...]:
        if controls not in self._flags:
            self._flags[controls] = tuple(map(self.flag, controls))
        return self._flags[controls]

    def flag(self, control: str) -> bool:
        return bool(self.decisions[control].value)

    def names(self, control: str) -> tuple[str, ...]:
        value = self.decisions[control].value
        return value if isinstance(value, tuple) else ()

    @cached_property
    def in_effect(self) -> Mapping[str, Decision]:
        """The decisions that bear on the object's own events."""
        on_task = self.events == table.TASK_EVENTS
        return {name: d for name, d in self.decisions.items() if on_task or CONTROLS[name].on_dag_events}

    @cached_property
    def changed(self) -> Mapping[str, Decision]:
        """Those of them that are not at their default."""
        return {name: d for name, d in self.in_effect.items() if d.value != CONTROLS[name].default}

    @cached_property
    def blocked(self) -> tuple[tuple[str, Decision, Setting], ...]:
        return tuple((name, d, setting) for name, d in self.in_effect.items() for setting in d.blocked)

    @cached_property
    def hidden(self) -> bool:
        return self.flag("hide_silenced_tasks") and not self.flag("emit")

    @cached_property
    def contradictions(self) -> tuple[Contradiction, ...]:
        return tuple(found for name in self.in_effect for found in self._contradictions(name))

    def _contradictions(self, name: str) -> Iterator[Contradiction]:
        key = self.events if name == "emit" else name
        winners: dict[int, Rule] = {}
        for rule in self.rules:
            if isinstance(rule.get(key), bool):
                winner = winners.setdefault(rule.tier, rule)
                if winner.get(key) != rule.get(key):
                    yield Contradiction(name, rule, winner)

    def silenced(self, why: str) -> Outcome:
        """This outcome with no events, for a reason that beats rules and authors alike."""
        emit = self.decisions["emit"]
        lost = (Setting(True, emit.source, emit.where),) if emit.value and emit.where else ()
        off = Decision(False, "admin", why, locked=True, overruled=lost)
        return Outcome({**self.decisions, "emit": off}, self.rules, self.events)


def merge(events: str, rules: Matched, layers: Layers, opted_in: bool = False) -> Outcome:
    """Decide every control. `events` says whether `emit` is about a task's events or a DAG's."""
    decisions = dict(_DEFAULTS)
    named = {"emit"}.union(*(rule.controls for rule in rules), *(layer.policy.controls for layer in layers))
    for name in named.intersection(CONTROLS):
        control, key = CONTROLS[name], events if name == "emit" else name
        admins = [Setting(v, r.source, r.where, r) for r in rules if (v := r.get(key)) is not None]
        authors = [Setting(v, "author", la.where) for la in layers if (v := la.get(key)) is not None]
        lock = next((s.rule for s in admins if s.rule and s.rule.locked), None)
        if control.strict is None:
            decision = _add_up(admins, authors, lock)
        elif name == "emit" and opted_in:
            decision = _with_opt_in(control, admins, authors, lock, events)
        else:
            decision = _choose(control, admins, authors, lock)
        decisions[name] = decision
    return Outcome(decisions, rules, events)


def _choose(control: Control, admins: list[Setting], authors: list[Setting], lock: Rule | None) -> Decision:
    ranked = admins if lock else authors + admins
    if not ranked:
        return Decision(control.default)
    value, source, where, rule = ranked[0]
    overruled = tuple(dict.fromkeys(s for s in authors + admins if s.value != value))
    blocked = tuple(s for s in authors[:1] if s.value != value)
    return Decision(value, source, where, lock is not None, overruled, blocked, lock, rule)


def _with_opt_in(
    control: Control, admins: list[Setting], authors: list[Setting], lock: Rule | None, events: str
) -> Decision:
    """As in the provider, an opt-in loses to rules of the object's own tier. Unlike there, locks hold."""
    opt_in = Setting(True, "author", OPT_IN)
    if lock:
        return _choose(control, admins, [*authors, opt_in], lock)
    own_tier = TASK if events == table.TASK_EVENTS else DAG
    stronger = sum(1 for s in admins if s.rule and s.rule.tier == own_tier)
    return _choose(control, [*admins[:stronger], opt_in, *admins[stronger:]], authors, None)


def _add_up(admins: list[Setting], authors: list[Setting], lock: Rule | None) -> Decision:
    adding = [s for s in (admins if lock else authors + admins) if s.value]
    value = table.union(*(_names(s) for s in adding))
    blocked = tuple(dict.fromkeys(s for s in authors if not set(_names(s)) <= set(value)))
    decision = Decision(value, locked=lock is not None, overruled=blocked, blocked=blocked, lock=lock)
    if not (origins := adding or (admins if lock else [])):
        return decision
    where = "; ".join(dict.fromkeys(s.where for s in origins))
    return replace(decision, source=origins[0].source, where=where, rule=origins[0].rule)


def _names(setting: Setting) -> tuple[str, ...]:
    return setting.value if isinstance(setting.value, tuple) else ()


def blocked_message(control: str, decision: Decision, setting: Setting) -> str:
    """Both sides of an override that a lock blocks, and the way out."""
    assert decision.lock is not None
    lock, rule = decision.lock, decision.rule
    held = f"{lock.position.label} locks it to {table.spell(decision.value)}"
    if rule is not None and rule is not lock and isinstance(decision.value, bool):
        held = f"{lock.position.label} locks it, and {rule.position.label} sets {table.spell(decision.value)}"
    shown = list(setting.value) if isinstance(setting.value, tuple) else setting.value
    return (
        f"{control}={shown} ({setting.where}) has no effect: {held}. "
        "Remove the override, or ask an admin to narrow the rule."
    )

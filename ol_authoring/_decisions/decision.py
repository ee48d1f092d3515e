"""The decision on one control, where it comes from, and all decisions for one task or DAG."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Literal, NamedTuple, cast

from ol_authoring._core import controls as table
from ol_authoring._core.caching import cached_property
from ol_authoring._core.controls import CONTROLS, TASK_EVENTS
from ol_authoring._core.errors import Finding, Place
from ol_authoring._core.patterns import compiled
from ol_authoring._core.policy import Level
from ol_authoring._core.values import Renames, Value, as_code, items_of, keys_of, spell
from ol_authoring._decisions.sends import Sends, sends_of
from ol_authoring._rules.rule import Matched, Rule
from ol_authoring._rules.scopes import HOOK

Source = Literal["default", "legacy", "admin", "author"]


class Origin(NamedTuple):
    """A rule, an author's layer, or neither: the provider's opt-in, or a reason to send nothing."""

    source: Source
    place: Place
    rule: Rule | None = None
    #: For a layer, what its policy was put on.
    level: Level | None = None

    @classmethod
    def of_rule(cls, rule: Rule) -> Origin:
        return cls(rule.source, rule.position.place, rule=rule)

    @property
    def where(self) -> str:
        """`file:line`, or a rule's position and text."""
        if self.rule:
            return self.rule.where
        return str(self.place)


_REMOVE = "Remove the override, or ask an admin to narrow the rule."
_LETS_MORE_OUT = (
    "So the lock lets more out than the author wants. "
    "An admin can write `locked: floor`, which lets authors be stricter."
)
LACKS_BASES = (
    "The stored DAG does not list this operator's base classes, so every rule with `subclasses` applies "
    "where it is stricter. They are listed when the DAG's file is next parsed with such a rule in force."
)


class Setting(NamedTuple):
    """The value that one rule or layer asks for."""

    value: Value
    source: Source
    where: str
    rule: Rule | None
    origin: Origin

    @classmethod
    def at(cls, origin: Origin, value: Value) -> Setting:
        return cls(value, origin.source, origin.where, origin.rule, origin)


@dataclass(frozen=True, slots=True)
class Decision:
    """A control's value for one task or DAG, and where it comes from. `explain()` makes these.

    A decision is true if its value is, so that a test can assert on it directly.

    Attributes:
        value: True or False, a tuple of strings for a list, a read-only dict for `rename_datasets`,
            and a number or None for `max_event_bytes`.
        source: Who decided: "default", "legacy", "admin" or "author".
        where: `file:line`, or a rule's position and text. A list has those of all that add to it.
        locked: Whether an admin's rule locks the control against authors, wholly or as a floor.
        floor: Whether that lock is a floor, which lets authors be stricter.
        overruled: The settings that lost and asked for another value, each with its `value`,
            `source` and `where`.
        blocked: Those of them that an author made, and that would have applied but for a lock.

    Example:
        >>> load = BashOperator(task_id="load", bash_command="./load", lineage_policy={"emit": True})
        >>> lock = {"scope": {}, "controls": {"emit": False}, "locked": True}
        >>> decision = explain(load, rules=[lock])["emit"]
        >>> decision.value, decision.source, decision.locked
        (False, 'admin', True)
        >>> [(lost.value, lost.source) for lost in decision.overruled]
        [(True, 'author')]
    """

    value: Value
    source: Source = "default"
    where: str | None = None
    locked: bool = False
    overruled: tuple[Setting, ...] = ()
    blocked: tuple[Setting, ...] = field(default=(), repr=False)
    floor: bool = field(default=False, repr=False)
    #: The strongest rule that locks the control.
    lock: Rule | None = field(default=None, repr=False, compare=False)
    #: What `source`, `where` and `rule` are rendered from. A default has none.
    origins: tuple[Origin, ...] = field(default=(), repr=False, compare=False)
    #: The settings that make up the value.
    applied: tuple[Setting, ...] = field(default=(), repr=False, compare=False)
    #: Every setting of the control, also those that lost or only agree.
    asked: tuple[Setting, ...] = field(default=(), repr=False, compare=False)
    #: The exception among those that apply, and the settings that exceptions have set aside or shortened.
    exception: Rule | None = field(default=None, repr=False, compare=False)
    lifted: tuple[Setting, ...] = field(default=(), repr=False, compare=False)

    @property
    def rule(self) -> Rule | None:
        """The rule that gave the value, if one did."""
        return self.origins[0].rule if self.origins else None

    def __bool__(self) -> bool:
        return bool(self.value)


class BlockedOverride(NamedTuple):
    """An author's setting that a lock keeps from applying."""

    control: str
    decision: Decision
    setting: Setting

    def __str__(self) -> str:
        return self.in_words(self.setting.where)

    def in_words(self, where: str) -> str:
        """The warning, with `where` for the place of the setting."""
        value_type = table.TYPES[self.control]
        asked = f"{self.control}={as_code(self.setting.value)} ({where})"
        cause = self._cause()
        if self.decision.floor:
            return f"{asked} is looser than the floor: {cause}. {_REMOVE}"
        if value_type.withholds_more(self.setting.value, self.decision.value):
            return f"{asked} has no effect: {cause}. {_LETS_MORE_OUT}"
        return f"{asked} has no effect: {cause}. {_REMOVE}"

    def _cause(self) -> str:
        lock, rule = self.decision.lock, self.decision.rule
        assert lock is not None
        value = spell(self.decision.value)
        if rule is not None and rule is not lock and not table.TYPES[self.control].adds_up:
            return f"{lock.label} locks it, and {rule.label} sets {value}"
        return f"{lock.label} locks it to {value}"


class Contradiction(NamedTuple):
    control: str
    earlier: Rule
    later: Rule

    def __str__(self) -> str:
        return (
            f"{self.earlier.label} and {self.later.label} both match, in one tier, and "
            f"disagree on {self.control!r}. The later one wins. Remove one, or narrow its scope."
        )


@dataclass(eq=False)
class Decisions:
    """Every decision for one task or DAG. Targets with the same rules and layers share one object."""

    by_control: Mapping[str, Decision]
    #: The strongest first. Those with a `hook` are among them, though they decide no control.
    rules: Matched
    #: TASK_EVENTS or DAG_EVENTS: which of the two `emit` stands for.
    events: str
    #: The rules with a `backend` whose other keys match. `backends.tightened` applies them.
    backend_rules: Matched = ()
    #: Whether rules with `subclasses` were applied that may not match, so that a worker could allow more.
    lacks_bases: bool = False

    def __getstate__(self) -> dict[str, object]:
        """A permit takes them into a pool, without what is cached."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __getitem__(self, control: str) -> Decision:
        return self.by_control[control]

    def flag(self, control: str) -> bool:
        return bool(self.by_control[control].value)

    def flags(self, controls: tuple[str, ...]) -> tuple[bool, ...]:
        return tuple(map(self.flag, controls))

    def names(self, control: str) -> tuple[str, ...]:
        return items_of(self.by_control[control].value) or ()

    @property
    def renames(self) -> Renames:
        return cast("Renames", self["rename_datasets"].value)

    @property
    def max_bytes(self) -> int | None:
        return cast("int | None", self["max_event_bytes"].value)

    def asked_by(self, rule: Rule, control: str) -> Value | None:
        """What a rule sets a control to, for this kind of target."""
        return rule.expanded.get(table.expanded_name(control, self.events))

    def asked_by_rules(self, control: str) -> dict[Rule, Value]:
        """What each rule of the common decision that sets a control sets it to, the strongest first."""
        asked = {rule: self.asked_by(rule, control) for rule in self.rules if rule.backend is None}
        return {rule: value for rule, value in asked.items() if value is not None}

    @cached_property
    def values(self) -> Mapping[str, Value]:
        return {name: decision.value for name, decision in self.by_control.items()}

    @cached_property
    def sends(self) -> Sends:
        return sends_of(table.DEFAULTS if self.lacks_bases else self.values)

    @cached_property
    def in_effect(self) -> Mapping[str, Decision]:
        """The decisions that bear on the target's own events."""
        if self.events == table.TASK_EVENTS:
            return self.by_control
        return {name: self[name] for name in self.by_control if CONTROLS[name].on_dag_events}

    @cached_property
    def changed(self) -> Mapping[str, Decision]:
        """Those of them that are not at their default."""
        return {name: self[name] for name in self.in_effect if self[name].value != CONTROLS[name].default}

    @cached_property
    def hidden(self) -> bool:
        return self.flag("hide_silenced_tasks") and not self.flag("emit")

    @property
    def fault(self) -> Finding | None:
        """That of the broken rule which withholds the events, if one does."""
        rule = self["emit"].rule
        return rule.fault if rule else None

    @cached_property
    def blocked(self) -> tuple[BlockedOverride, ...]:
        return tuple(
            BlockedOverride(name, decision, setting)
            for name, decision in self.in_effect.items()
            for setting in decision.blocked
        )

    @cached_property
    def contradictions(self) -> tuple[Contradiction, ...]:
        return tuple(found for name in self.in_effect for found in self._contradictions_on(name))

    def _contradictions_on(self, control: str) -> Iterator[Contradiction]:
        if table.TYPES[control].adds_up:
            return
        winners: dict[int, Rule] = {}
        for rule, value in self.asked_by_rules(control).items():
            winner = winners.setdefault(rule.tier, rule)
            if self.asked_by(winner, control) != value and not rule.is_floor(control):
                yield Contradiction(control, rule, winner)
            if rule.exception:  # it is meant to differ from those before it
                return

    def silenced(self, reason: str) -> Decisions:
        """These decisions with no events, for a reason that beats rules and authors alike."""
        return self._forced(Origin("admin", Place(reason)), emit=False)

    def unless_broken(self) -> Decisions:
        """What cannot be decided is withheld. A broken rule may have hidden its tasks, so it hides them."""
        broken = next((rule for rule in self.rules if rule.fault), None)
        return self._forced(Origin.of_rule(broken), emit=False, hide_silenced_tasks=True) if broken else self

    def _forced(self, origin: Origin, **flags: bool) -> Decisions:
        by_control = dict(self.by_control)
        for control, value in flags.items():
            lost = tuple(setting for setting in self[control].applied if setting.value != value)
            by_control[control] = Decision(
                value,
                origin.source,
                origin.where,
                locked=True,
                overruled=lost,
                lock=origin.rule,
                origins=(origin,),
            )
        return replace(self, by_control=by_control, lacks_bases=False)


class HookFilter(NamedTuple):
    """As for a backend's rule, no author and no exception loosens it."""

    rule: Rule

    @property
    def drops_all(self) -> bool:
        return self.rule.controls.get("hook_lineage") is False

    @property
    def datasets(self) -> tuple[str, ...]:
        return keys_of(self.rule.controls.get("exclude_datasets"))

    def covers(self, hook: str) -> bool:
        """`hook` is a class's full name."""
        text = self.rule.scope[HOOK]
        return compiled((text,))[0].matches(hook) if self.rule.regex else text == hook


def hook_filters(decisions: Decisions) -> list[HookFilter]:
    """One for each rule with a `hook` that withholds anything."""
    filters = (HookFilter(rule) for rule in decisions.rules if HOOK in rule.scope)
    return [each for each in filters if (each.drops_all or each.datasets) and decisions.events == TASK_EVENTS]

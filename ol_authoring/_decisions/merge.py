"""The one function that decides: matching rules and an author's layers in, decisions out."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from itertools import pairwise

from ol_authoring._core import controls as table
from ol_authoring._core.controls import CONTROLS, Control
from ol_authoring._core.places import Place
from ol_authoring._core.policy import Layers
from ol_authoring._core.values import Value
from ol_authoring._decisions.decision import Decision, Decisions, Setting
from ol_authoring._decisions.origin import Origin, where_of
from ol_authoring._rules.rule import Matched, Rule
from ol_authoring._rules.scopes import SCOPE_KEYS

_DEFAULTS = {name: Decision(control.default) for name, control in CONTROLS.items()}
_OPT_IN = Setting.at(Origin("author", Place("enable_lineage()")), True)
#: The tier of a rule that names the very task, or the very DAG.
_OWN_TIER = {table.TASK_EVENTS: SCOPE_KEYS["task_id"].tier, table.DAG_EVENTS: SCOPE_KEYS["dag_id"].tier}


def merge(events: str, rules: Matched, layers: Layers, opted_in: bool = False) -> Decisions:
    """Decide every control. `events` says whether `emit` is about a task's events or a DAG's."""
    backend_rules = tuple(rule for rule in rules if rule.backend is not None)
    rules = tuple(rule for rule in rules if rule.backend is None)
    by_control, layers = dict(_DEFAULTS), _without_echoes(layers)
    for name, control in CONTROLS.items():
        key = table.expanded_name(name, events)
        admins, authors = _set_by_rules(key, rules), _set_by_layers(key, layers)
        if name == "emit" and opted_in:
            _add_opt_in(admins, authors, _OWN_TIER[events])
        if admins or authors:
            by_control[name] = _decide(control, admins, authors)
    return Decisions(by_control, rules, events, backend_rules=backend_rules)


def _without_echoes(layers: Layers) -> Layers:
    """A decorator on a DAG or a group makes two layers: its own, and a block just outside. It counts once."""
    kept = list(layers[:1])
    for inner, outer in pairwise(layers):
        is_echo = inner.level in ("DAG", "group") and outer.level == "block" and inner.policy == outer.policy
        if not is_echo:
            kept.append(outer)
    return tuple(kept)


def _set_by_rules(key: str, rules: Matched) -> list[Setting]:
    return [Setting.at(Origin.of_rule(rule), rule.expanded[key]) for rule in rules if key in rule.expanded]


def _set_by_layers(key: str, layers: Layers) -> list[Setting]:
    return [
        Setting.at(Origin.of_layer(layer), layer.expanded[key]) for layer in layers if key in layer.expanded
    ]


def _add_opt_in(admins: list[Setting], authors: list[Setting], own_tier: int) -> None:
    """As in the provider, an opt-in loses to rules of the target's own tier. Unlike there, locks hold."""
    if _lock_among(admins):
        authors.append(_OPT_IN)
        return
    stronger = [setting for setting in admins if setting.rule and setting.rule.tier >= own_tier]
    admins.insert(len(stronger), _OPT_IN)


def _lock_among(admins: list[Setting]) -> Rule | None:
    """The strongest rule that locks the control. A floor counts only where no other lock does."""
    locks = [setting.rule for setting in admins if setting.rule and setting.rule.locked]
    return min(locks, key=lambda rule: rule.floor, default=None)


def _decide(control: Control, admins: list[Setting], authors: list[Setting]) -> Decision:
    """Both lists have the strongest setting first. Authors beat admins, unless a rule locks the control."""
    lock = _lock_among(admins)
    standing, replaced = _split_at_exception(admins)
    if lock:
        winners = _counting(control, standing) or standing  # a lock on an empty list is an origin too
    else:
        winners = _counting(control, authors + standing)
    if not winners:
        return _DEFAULTS[control.name]

    value = _combined(control, winners)
    if lock and lock.floor:
        value, winners = _above_floor(control, value, winners, _counting(control, authors))

    def unfulfilled(settings: list[Setting]) -> tuple[Setting, ...]:
        lost = [setting for setting in settings if not control.type.fulfils(value, setting.value)]
        return tuple(dict.fromkeys(lost))

    origins = _distinct_origins(winners)
    exception = next((setting.rule for setting in winners if _is_exception(setting)), None)
    return Decision(
        value,
        source=origins[0].source,
        where=where_of(origins),
        locked=lock is not None,
        overruled=unfulfilled(authors + admins),
        blocked=unfulfilled(_winning_among(control, authors)),
        lock=lock,
        rule=origins[0].rule,
        origins=origins,
        applied=tuple(winners),
        asked=tuple(authors + admins),
        exception=exception,
        lifted=unfulfilled(replaced) if exception else (),
    )


def _is_exception(setting: Setting) -> bool:
    return setting.rule is not None and setting.rule.exception


def _split_at_exception(admins: list[Setting]) -> tuple[list[Setting], list[Setting]]:
    """The settings down to the strongest exception, and those that it replaces. Their locks still hold."""
    for count, setting in enumerate(admins, 1):
        if _is_exception(setting):
            return admins[:count], admins[count:]
    return admins, []


def _combined(control: Control, settings: list[Setting]) -> Value:
    return reduce(control.type.combine, [setting.value for setting in settings])


def _above_floor(
    control: Control, floor: Value, admins: list[Setting], authors: list[Setting]
) -> tuple[Value, list[Setting]]:
    """The value with what authors withhold beyond the floor, and the settings that make it up."""
    stricter = [setting for setting in authors if control.type.withholds_more(setting.value, floor)]
    if not stricter:
        return floor, admins
    asked = _combined(control, stricter)
    value = control.type.tightened(asked, floor)
    if value == asked and not control.type.adds_up:
        return value, stricter
    return value, stricter + admins


def _counting(control: Control, settings: list[Setting]) -> list[Setting]:
    """The settings that would make up the value if there were no others."""
    if control.type.adds_up:
        return [each for each in settings if _is_exception(each) or not control.type.is_empty(each.value)]
    return settings[:1]


def _winning_among(control: Control, authors: list[Setting]) -> list[Setting]:
    """Those that no other author overrules, as a nearer rename with the same regex does."""
    counting = _counting(control, authors)
    if len(counting) < 2:
        return counting
    value = _combined(control, counting)
    return [setting for setting in counting if control.type.fulfils(value, setting.value)]


def _distinct_origins(settings: Iterable[Setting]) -> tuple[Origin, ...]:
    """One line of code can make several layers, as a shared decorator does. It counts once."""
    first: dict[str, Origin] = {}
    for setting in settings:
        first.setdefault(setting.where, setting.origin)
    return tuple(first.values())

"""The one function that decides: matching rules and an author's layers in, decisions out."""

from dataclasses import replace
from functools import lru_cache, reduce
from itertools import pairwise

from ol_authoring._core import controls as table
from ol_authoring._core.controls import CONTROLS, Control
from ol_authoring._core.errors import Place
from ol_authoring._core.policy import Layers
from ol_authoring._core.values import Value, keys_of, without
from ol_authoring._decisions.decision import Decision, Decisions, Origin, Setting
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
    by_control, layers = dict(_DEFAULTS), _drop_duplicate_decorator_layers(layers)
    for name, control in CONTROLS.items():
        key = table.expanded_name(name, events)
        admins, authors = _set_by_rules(control, key, rules), _set_by_layers(key, layers)
        locks = [rule for rule in rules if rule.locked and key in rule.expanded]
        if name == "emit" and opted_in:
            # As in the provider, an opt-in loses to rules of the target's own tier. Unlike there, locks hold.
            stronger = sum(rule.tier >= _OWN_TIER[events] for rule in rules if key in rule.expanded)
            if locks:
                authors.append(_OPT_IN)
            else:
                admins.insert(stronger, _OPT_IN)
        if admins or authors:
            by_control[name] = _decide(control, admins, authors, locks)
    return Decisions(by_control, rules, events, backend_rules=backend_rules)


@lru_cache(1024)
def tightened_by(decisions: Decisions, rules: Matched) -> Decisions:
    """The decisions with what more rules withhold, as a backend's do. No lock or exception counts here."""
    if not rules:
        return decisions
    by_control = dict(decisions.by_control)
    for name, control in CONTROLS.items():
        for setting in _set_by_rules(control, table.expanded_name(name, decisions.events), rules):
            old = by_control[name]
            value, applied = _with_stricter(control, old.value, list(old.applied), [setting])
            if applied:  # a setting that asks for nothing new counts: it would withhold without the others
                applied = list(dict.fromkeys([*applied, setting]))
                by_control[name] = _decision_from(control, old, value, applied, [setting, *old.asked])
    rules = tuple(dict.fromkeys(rules + decisions.rules))
    return replace(decisions, by_control=by_control, rules=rules).unless_broken()


def with_possible(decisions: Decisions, possible: Matched) -> Decisions:
    """The decisions that hold whichever of some more rules match. None of those lets more out."""
    unsure = [rule for rule in possible if rule not in decisions.rules + decisions.backend_rules]
    # A lock would also keep authors from loosening what the sure rules set.
    locked = {key for rule in unsure if rule.locked for key in rule.expanded}
    binding = [rule for rule in decisions.rules if locked.intersection(rule.expanded)]
    result = tightened_by(decisions, tuple(rule for rule in unsure + binding if rule.backend is None))
    return replace(result, backend_rules=(*result.backend_rules, *(rule for rule in unsure if rule.backend)))


def _drop_duplicate_decorator_layers(layers: Layers) -> Layers:
    """A decorator on a DAG or a group makes two layers: its own, and a block just outside. It counts once."""
    kept = list(layers[:1])
    for inner, outer in pairwise(layers):
        is_echo = inner.level in ("DAG", "group") and outer.level == "block" and inner.policy == outer.policy
        if not is_echo:
            kept.append(outer)
    return tuple(kept)


def _set_by_rules(control: Control, key: str, rules: Matched) -> list[Setting]:
    """An exception that only lifts items of a list counts as setting it to none."""
    return [
        Setting.at(Origin.of_rule(rule), rule.expanded.get(key, control.default))
        for rule in rules
        if key in rule.expanded or key in rule.lifts
    ]


def _set_by_layers(key: str, layers: Layers) -> list[Setting]:
    setting = [layer for layer in layers if key in layer.expanded]
    return [
        Setting.at(Origin("author", each.place, level=each.level), each.expanded[key]) for each in setting
    ]


def _decide(control: Control, admins: list[Setting], authors: list[Setting], locks: list[Rule]) -> Decision:
    """Each list has the strongest first. Authors beat admins, unless a rule locks the control."""
    floors = [rule for rule in locks if rule.is_floor(control.name)]
    lock = min(locks, key=lambda rule: rule in floors, default=None)  # any other lock binds authors more
    standing, exceptions = _after_exceptions(control, admins)
    lifted = [setting for setting in admins if setting not in standing]
    holding = [setting for setting in standing if setting.rule in floors]
    if control.type.adds_up:
        # The broadest floor comes first, so that no other rule's rename can stand before its own.
        ranked = holding[::-1] + [each for each in standing if each not in holding]
        counting = ranked if lock else authors + ranked
        winners = [each for each in counting if each.value or each in exceptions]
        winners = winners or [each for each in ranked if each.rule in locks]  # an empty lock is an origin too
    else:
        winners = (standing if lock else authors + standing)[:1]
        if any(setting.rule in floors for setting in lifted):  # the exception's value takes a floor's place
            holding += exceptions
    if not winners:
        return replace(_DEFAULTS[control.name], asked=tuple(authors + admins))

    value = _combined(control, winners)
    for floor in holding:
        value, winners = _with_stricter(control, value, winners, [floor])
    nearest = authors if control.type.adds_up else authors[:1]
    if lock in floors:
        value, winners = _with_stricter(control, value, winners, nearest)
    # A setting that a nearer one overrules, as a rename with the same regex does, is not the lock's doing.
    wanted = [each for each in nearest if control.type.fulfils(_combined(control, nearest), each.value)]
    return replace(
        _decision_from(control, _DEFAULTS[control.name], value, winners, authors + admins),
        locked=lock is not None,
        floor=lock in floors,
        lock=lock,
        blocked=_unfulfilled(control, value, wanted),
        exception=next((setting.rule for setting in exceptions if setting in winners), None),
        lifted=tuple(lifted),
    )


def _after_exceptions(control: Control, admins: list[Setting]) -> tuple[list[Setting], list[Setting]]:
    """What is left of the rules' settings, and those of the exceptions that account for the difference."""
    if not control.type.adds_up:
        for count, setting in enumerate(admins, 1):
            if setting.rule and setting.rule.exception:
                return admins[:count], [setting]
        return admins, []
    standing: list[Setting] = []
    lifted_by: dict[str, Setting] = {}
    exceptions: list[Setting] = []
    for setting in admins:
        exceptions += [lifted_by[item] for item in keys_of(setting.value) if item in lifted_by]
        standing.append(Setting.at(setting.origin, without(setting.value, lifted_by)))
        for item in setting.rule.lifts.get(control.name, ()) if setting.rule else ():
            lifted_by.setdefault(item, standing[-1])
    return standing, exceptions


def _with_stricter(
    control: Control, value: Value, winners: list[Setting], others: list[Setting]
) -> tuple[Value, list[Setting]]:
    """The value with what the others withhold beyond it, and the settings that then make it up."""
    stricter = [setting for setting in others if control.type.withholds_more(setting.value, value)]
    if not stricter:
        return value, winners
    asked = _combined(control, stricter)
    value = control.type.tightened(asked, value)
    if value == asked and not control.type.adds_up:
        return value, stricter
    return value, stricter + winners


def _decision_from(
    control: Control, decision: Decision, value: Value, applied: list[Setting], asked: list[Setting]
) -> Decision:
    # One line of code can make several layers, as a shared decorator does. It counts once.
    first: dict[str, Origin] = {}
    for setting in applied:
        first.setdefault(setting.where, setting.origin)
    return replace(
        decision,
        value=value,
        source=applied[0].source,
        where="; ".join(first),
        origins=tuple(first.values()),
        applied=tuple(applied),
        asked=tuple(asked),
        overruled=_unfulfilled(control, value, asked),
    )


def _combined(control: Control, settings: list[Setting]) -> Value:
    return reduce(control.type.combine, [setting.value for setting in settings])


def _unfulfilled(control: Control, value: Value, settings: list[Setting]) -> tuple[Setting, ...]:
    return tuple(dict.fromkeys(each for each in settings if not control.type.fulfils(value, each.value)))

"""Settings that change the events of nothing that they cover, and what wins over them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from ol_authoring._cli.analysis.subjects import Shared, Subject, by_dag
from ol_authoring._core import controls as table
from ol_authoring._core.findings import Finding
from ol_authoring._core.places import Place
from ol_authoring._core.values import Value
from ol_authoring._core.values.selections import EVERYTHING, allows
from ol_authoring._core.values.spelling import items_of, spell
from ol_authoring._decisions import causes
from ol_authoring._decisions.causes import Cause
from ol_authoring._decisions.decision import Decision, Decisions
from ol_authoring._decisions.origin import Origin
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._decisions.sends import SWITCHES
from ol_authoring._fields import paths
from ol_authoring._fields.below import kinds_below
from ol_authoring._fields.field import LINEAGE
from ol_authoring._fields.kinds import KINDS
from ol_authoring._rules.rule import Rule

_HIDE = "hide_silenced_tasks"
_REPLACES_NOTHING = (
    "no less specific or earlier rule asks for more in the controls that this one sets. "
    "Set the same control as the rule to be lifted, with a scope at least as specific, and after it."
)


class _Wish(NamedTuple):
    """What one setting asks for, as it fares for one task or DAG."""

    origin: Origin
    #: The subject of the message "... has no effect".
    what: str
    #: The cause and the fix, if it has none here.
    why_idle: str | None


def settings(shared: Shared) -> Iterator[Finding]:
    idle: dict[tuple[Place, str], str] = {}
    working = set()
    for decisions, subjects in shared.items():
        for judge in (_turned_on, _allowed, _allowed_for_backend, _exceptions, _lifted, _shorter_lists):
            for wish in judge(decisions):
                key = subjects[0].place_of(wish.origin), wish.what
                if wish.why_idle and not decisions.fault:
                    idle.setdefault(key, wish.why_idle)
                else:
                    working.add(key)
    for (place, what), cause in idle.items():
        if (place, what) not in working:
            yield Finding("no-effect", place, f"{what} has no effect: {cause}")


def opt_ins(book: Rulebook, subjects: Sequence[Subject]) -> Iterator[Finding]:
    if book.selective:
        return
    for dag_id, opted_in in by_dag(subject for subject in subjects if subject.opted_in).items():
        yield Finding(
            "no-effect",
            Place(opted_in[0].file),
            f"{dag_id}: enable_lineage() has no effect, as [openlineage] selective_enable is off. "
            "Give the DAG or task a policy with emit=True instead.",
        )


def _turned_on(decisions: Decisions) -> Iterator[_Wish]:
    for control, decision in decisions.in_effect.items():
        if _is_turned_on_for_effect(control, decision):
            yield _Wish(decision.origins[0], f"turning {control!r} on", _why_idle(control, decisions))


def _is_turned_on_for_effect(control: str, decision: Decision) -> bool:
    if decision.value is not True or control == "emit":
        return False
    if decision.source == "admin":
        return control != _HIDE  # an admin may turn that on before any task is silenced
    return decision.source == "author"


def _why_idle(control: str, decisions: Decisions) -> str | None:
    emits = decisions.flag("emit")
    if control == _HIDE and emits:
        return "every task that it covers emits. Turn 'emit' off too, or remove it."
    if control != _HIDE and not emits:
        return "'emit' is off where it applies. Turn that on too, or remove it."
    if control == "hook_lineage" and not decisions.flag("extract_operator_metadata"):
        return "'extract_operator_metadata' is off where it applies. Turn that on too, or remove it."
    if control in SWITCHES:
        return _what_wins(SWITCHES[control], causes.withholding(decisions, SWITCHES[control]))
    return None


def _allowed(decisions: Decisions) -> Iterator[_Wish]:
    """Items of `include_only`, which every other control beats."""
    for item in set(decisions.names("include_only")) - {"lineage", EVERYTHING}:
        why_idle = _what_wins(item, _beating(item, decisions))
        for _, origin in causes.listing(decisions, "include_only", item):
            yield _Wish(origin, f"allowing {item!r} in 'include_only'", why_idle)


def _allowed_for_backend(decisions: Decisions) -> Iterator[_Wish]:
    """Kinds that a backend's rule lists, as if it could let more out than the common decision."""
    for rule in decisions.rules:
        listed = items_of(rule.controls.get("include_only")) if rule.backend else None
        for kind in set(listed or ()).intersection(KINDS).difference(decisions.names("include_only")):
            why_idle = _what_wins(kind, causes.withholding(decisions, kind))
            yield _Wish(Origin.of_rule(rule), f"allowing {kind!r} in 'include_only'", why_idle)


def _beating(item: str, decisions: Decisions) -> list[Cause]:
    if item in KINDS:
        return causes.denying(decisions, item)
    for excluded in decisions.names("exclude_fields"):
        if allows((excluded,), item):
            return causes.listing(decisions, "exclude_fields", excluded)
    kinds = kinds_below(paths.parsed(item), unlisted=LINEAGE) - LINEAGE.kinds  # names are allowed anyway
    by_kind = [causes.denying(decisions, kind) for kind in kinds]
    return [cause for found in by_kind for cause in found] if all(by_kind) else []


def _exceptions(decisions: Decisions) -> Iterator[_Wish]:
    for rule in decisions.rules:
        if rule.exception:
            replaces = any(_replaces_another(rule, control, decisions) for control in decisions.by_control)
            yield _Wish(Origin.of_rule(rule), "`exception: true`", None if replaces else _REPLACES_NOTHING)


def _replaces_another(exception: Rule, control: str, decisions: Decisions) -> bool:
    asked = decisions.asked_by_rules(control)
    if exception not in asked:
        return False
    weaker = list(asked.values())[list(asked).index(exception) + 1 :]
    return any(not table.TYPES[control].fulfils(asked[exception], value) for value in weaker)


def _lifted(decisions: Decisions) -> Iterator[_Wish]:
    """Kinds that an exception takes out of `exclude_fields`."""
    decision = decisions["exclude_fields"]
    if decision.exception is None:
        return
    lifted = {item for setting in decision.lifted for item in items_of(setting.value) or ()}
    for kind in lifted.intersection(KINDS).difference(decisions.names("exclude_fields")):
        why_idle = _what_wins(kind, causes.withholding(decisions, kind))
        yield _Wish(Origin.of_rule(decision.exception), f"lifting {kind!r} from 'exclude_fields'", why_idle)


def _what_wins(item: str, winners: Iterable[Cause]) -> str | None:
    names = sorted({f"{control!r} in {_name_of(origin)}" for control, origin in winners})
    if not names:
        return None
    return f"{item!r} is withheld by {' and by '.join(names)}. Change that too, or remove this."


def _name_of(origin: Origin) -> str:
    return origin.rule.label if origin.rule else origin.where


def _shorter_lists(decisions: Decisions) -> Iterator[_Wish]:
    """Rules that seem to take something out of a list, as only an exception can."""
    for control, decision in decisions.by_control.items():
        if not table.TYPES[control].adds_up:
            continue
        weaker = {setting.rule: setting.value for setting in decision.applied if setting.rule}
        for rule, asked in decisions.asked_by_rules(control).items():
            if rule.exception:
                break
            weaker.pop(rule, None)
            what = f"setting {control!r} to {spell(asked)}"
            yield _Wish(Origin.of_rule(rule), what, _why_not_shorter(control, rule, asked, weaker))


def _why_not_shorter(control: str, rule: Rule, asked: Value, weaker: dict[Rule, Value]) -> str | None:
    value_type = table.TYPES[control]
    if not weaker:
        if value_type.is_empty(asked) and (rule.floor or not rule.locked):
            return "lists add up, and this one adds nothing. Remove it."
        return None
    if rule.locked and not value_type.is_empty(asked):  # it keeps authors from changing that much
        return None
    standing = reduce(value_type.combine, weaker.values())
    if standing == asked or not value_type.fulfils(standing, asked):
        return None
    names = " and ".join(other.label for other in weaker)
    return (
        f"lists add up, so {spell(standing)} of {names} still applies. "
        "To replace that, give this rule `exception: true` and a description."
    )

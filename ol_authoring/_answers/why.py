"""Why a kind is sent, masked or withheld: the settings that cause it, and plain sentences about them.

The sentences name every setting that stands behind the kind's fate, so that without all of those it is
another. They name no line of DAG code, and so are the same for a live DAG and a stored one.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ol_authoring._answers import words
from ol_authoring._core.controls import DAG_EVENTS, TYPES
from ol_authoring._core.errors import PolicyError, brief, did_you_mean
from ol_authoring._core.text import listed
from ol_authoring._core.values import Value, as_code, items_of, keys_of, without
from ol_authoring._decisions import sends
from ol_authoring._decisions.decision import Decision, Decisions, Origin, Setting
from ol_authoring._fields.kinds import KINDS

MASKING = ("mask", "mask_patterns")


class Cause(NamedTuple):
    control: str
    origin: Origin


def controls_for(kind: str) -> Iterator[str]:
    """Those that can withhold it."""
    yield from ("emit", "include_only", "exclude_fields")
    yield from (control for control, switched in sends.SWITCHES.items() if switched == kind)


def withholds(control: str, value: Value, kind: str) -> bool:
    """Whether a value of one of `controls_for(kind)` withholds it."""
    if control == "include_only":
        return kind in sends.left_out(items_of(value) or ())
    if control == "exclude_fields":
        return kind in (items_of(value) or ())
    return not value


def masks_in(control: str, value: Value, kind: str) -> tuple[str, ...]:
    """Those that a value of one of MASKING puts on a kind."""
    return sends.masks_on(kind, {**dict.fromkeys(MASKING, ()), control: value})


def _causes_of_withholding(decisions: Decisions, kind: str) -> list[Cause]:
    """All that withhold it from events which are sent."""
    causes = []
    for control in controls_for(kind):
        decision = decisions[control]
        if control != "emit" and withholds(control, decision.value, kind):
            own = [each for each in decision.applied if withholds(control, each.value, kind)]
            # Under a floor, two lists can each name a part of the kind that the other lacks.
            causes += [Cause(control, setting.origin) for setting in own or decision.applied]
    return causes


def causes_of_item(decisions: Decisions, control: str, item: str) -> list[Cause]:
    """Those that add an item to a list."""
    settings = decisions[control].applied
    return [Cause(control, each.origin) for each in settings if item in (items_of(each.value) or ())]


_OWNERS = {"task": "The task's", "DAG": "The DAG's", "group": "Its group's", "class": "Its operator class's"}


def checked_kind(kind: object) -> str:
    if kind not in KINDS:
        raise PolicyError(f"{brief(kind)} is no kind. {did_you_mean(str(kind), KINDS)}")
    return str(kind)


def sentences_for(decisions: Decisions, kind: str, told_of: Sequence[str] = ()) -> str:
    """With `told_of`, the reasons for `kind` are given as those of these kinds."""
    kinds = told_of or [kind]
    subject = words.for_kinds(kinds)
    is_plural = len(kinds) < len(KINDS) and (len(kinds) > 1 or words.KINDS[kinds[0]].is_plural)
    if decisions.sends[kind] == "withheld":
        start, rest = f"{'are' if is_plural else 'is'} withheld", _why_withheld(decisions, kind)
    else:
        start, rest = "may be sent", _why_sent(decisions, kind, "them" if is_plural else "it")
    return f"{subject[0].upper()}{subject[1:]} {start}{' '.join(dict.fromkeys(rest))}"


def sentences_for_all(decisions: Decisions) -> list[str]:
    """Kinds that have the same reasons are told together, and those that are withheld first."""
    if decisions.sends["lineage"] == "withheld":  # without what else would withhold each kind
        return [sentences_for(decisions, "lineage", KINDS)]
    alike: dict[str, list[str]] = {}
    for kind in sorted(KINDS, key=lambda kind: decisions.sends[kind] != "withheld"):
        alike.setdefault(sentences_for(decisions, kind, KINDS), []).append(kind)
    return [sentences_for(decisions, kinds[0], kinds) for kinds in alike.values()]


def _why_withheld(decisions: Decisions, kind: str) -> Iterator[str]:
    """The end of the first sentence, and the others."""
    emit = decisions["emit"]
    if not emit.value and not emit.applied:  # it is forced, whatever is set
        cause = "it may be protected by " if decisions.fault else ""
        yield f", as no event is sent: {cause}{_names(emit.origins)}."
        return
    deciding = (
        [cause.origin for cause in _causes_of_withholding(decisions, kind)] if emit.value else emit.origins
    )
    events = "the DAG's own events" if decisions.events == DAG_EVENTS else "the task's events"
    yield f" by {_names(deciding)}." if emit.value else f", as {events} are turned off by {_names(deciding)}."
    controls = [control for control in controls_for(kind) if control != "emit" or not emit.value]
    asked = [(control, setting) for control in controls for setting in decisions[control].asked]
    agreeing = [each.origin for control, each in asked if withholds(control, each.value, kind)]
    if others := _names(agreeing, besides=deciding):
        yield f"The same is asked for by {others}."
    for control, setting in asked:
        can_allow = control == "emit" or (kind != "lineage" and control != "exclude_fields")
        if setting.rule and kind in setting.rule.lifts.get(control, ()):
            yield f"That {setting.rule.label} lifts it has no effect."
        elif can_allow and not withholds(control, setting.value, kind):
            yield f"{_setting(control, setting.value, setting.origin)} has no effect on this."


def _why_sent(decisions: Decisions, kind: str, it: str) -> Iterator[str]:
    """The end of the first sentence, and the others."""
    if decisions.lacks_bases and sends.sends_of(decisions.values)[kind] != decisions.sends[kind]:
        yield ", as the stored DAG does not show whether a rule with subclasses applies."
        return
    allowing: list[Origin] = []
    overruled = []
    for control in controls_for(kind):
        lost = [each for each in decisions[control].asked if withholds(control, each.value, kind)]
        for setting in lost:
            allowing += _overruling(control, decisions[control], setting, lost)
            value = (kind,) if control == "exclude_fields" else setting.value  # its other items may apply
            overruled.append(f"{_setting(control, value, setting.origin)} is overruled.")
    parts = [*_parts_withheld(decisions, kind), *words.about_hooks([decisions])]
    if allowing:
        yield f", as allowed by {_names(allowing)}."
    else:
        yield f", because no rule or policy withholds {'all of ' if parts else ''}{it}."
    yield from (*_masks(decisions, kind, it), *parts, *overruled)


def _overruling(
    control: str, decision: Decision, setting: Setting, lost: Collection[Setting]
) -> list[Origin]:
    """Of a list that adds up, only an exception takes out a rule's item, and only a lock an author's."""
    others = [each for each in (*decision.applied, *decision.asked) if each not in lost]
    if TYPES[control].adds_up and setting.rule:
        items = set(keys_of(setting.value))
        others = [each for each in others if each.rule and items & set(each.rule.lifts.get(control, ()))]
    elif TYPES[control].adds_up:
        locks = [each for each in others if each.rule and each.rule.locked and control in each.rule.controls]
        others = [each for each in locks if each.rule and not each.rule.is_floor(control)]
    return [each.origin for each in others] or list(decision.origins)


def _parts_withheld(decisions: Decisions, kind: str) -> Iterator[str]:
    if kind in sends.unlisted(decisions.values):
        yield f"Only the paths that are listed by {_names(decisions['include_only'].origins)} are sent."
    for control in ("exclude_facets", "exclude_fields", "exclude_datasets"):
        for setting in decisions[control].applied:
            if value := without(setting.value, KINDS if control == "exclude_fields" else ()):
                yield f"{_setting(control, value, setting.origin)} withholds what it names."


def _masks(decisions: Decisions, kind: str, it: str) -> Iterator[str]:
    for control in MASKING:
        decision = decisions[control]
        for setting in (*decision.applied, *decision.asked):
            lost = without(setting.value, decisions.names(control))
            if masks := masks_in(control, without(setting.value, keys_of(lost)), kind):
                yield f"In {it}, {words.for_masks(masks)} are masked by {words.for_origin(setting.origin)}."
            if masks_in(control, lost, kind):
                verb = "lifted" if setting in decision.lifted else "overruled"
                winners = _names(_overruling(control, decision, setting, ()))
                yield f"{_setting(control, lost, setting.origin)} is {verb} by {winners}."


def _setting(control: str, value: Value, origin: Origin) -> str:
    code = f"`{control}={as_code(value)}`"
    if origin.level in _OWNERS:
        return f"{_OWNERS[origin.level]} {code}"
    return f"The setting {code} of {words.for_origin(origin)}"


def _names(origins: Iterable[Origin], besides: Iterable[Origin] = ()) -> str:
    known = set(map(words.for_origin, besides))
    return listed([name for name in dict.fromkeys(map(words.for_origin, origins)) if name not in known])

"""Turns a written entry into a rule, or says why it is invalid."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

from ol_authoring._core import controls as table
from ol_authoring._core.errors import brief, closest, did_you_mean
from ol_authoring._core.values import Value, check_text, clean_flag
from ol_authoring._rules import expiry
from ol_authoring._rules.document import WithDuplicate
from ol_authoring._rules.rule import FLOOR, Rule, RulePosition
from ol_authoring._rules.scopes import SCOPE_KEYS

RULE_KEYS = ("scope", "controls", "match_mode", "locked", "subclasses", "description", "expires", "exception")
MATCH_MODES = ("exact", "regex")
#: What people write for a key, where that is no near spelling of it or may stand at the wrong level.
OTHER_WORDS = {
    "description": ("reason", "comment", "comments", "remarks", "note", "notes", "why", "name", "desc"),
    "expires": ("until", "valid_until", "expiry", "expiration", "expires_at", "expires_on", "end_date"),
    "subclasses": ("subclass", "include_subclasses", "match_subclasses", "inherit"),
    "exception": ("exempt", "exemption", "waiver", "override", "replace"),
    "tag": ("tags", "dag_tag", "dag_tags"),
    "owner": ("owners", "team"),
    "group": ("groups", "group_id", "task_group", "task_group_id", "taskgroup"),
    "backend": ("backends", "transport", "transports", "transport_name", "destination"),
}

#: Gives the names of the controls that the installed provider knows.
ProviderControls = Callable[[], Collection[str]]


def rule_of(entry: object, position: RulePosition, provider_controls: ProviderControls = tuple) -> Rule:
    """The rule that an entry spells, or ValueError with cause and fix."""
    written = _mapping("a rule", entry, if_doubled="Keep one, or start a new rule there.")
    _check_keys("a rule", written, RULE_KEYS)
    rule = scope_of(written, position)
    rule.controls = _controls(written.get("controls", {}), provider_controls)
    if table.DAG_EVENTS in rule.controls and any(SCOPE_KEYS[key].tasks_only for key in rule.scope):
        raise ValueError(f"{table.DAG_EVENTS!r} means nothing for a task. Move it to a DAG's rule.")
    if "locked" in written:
        rule.locked, rule.floor = _lock(written["locked"])
    if "description" in written:
        rule.description = _description(written["description"])
    if "expires" in written:
        rule.expires = expiry.clean(written["expires"])
    if "exception" in written:
        rule.exception = _exception(written["exception"], rule.description)
    if rule.backend is not None:
        _check_only_tightens(rule, _mapping("'controls'", written["controls"]))
    return rule


def scope_of(written: Mapping[str, object], position: RulePosition) -> Rule:
    """A rule that matches what the written one does and sets nothing, or ValueError."""
    if "scope" not in written:
        raise ValueError("it has no 'scope'. Write \"scope\": {} for a rule that covers everything.")
    mode = written.get("match_mode", "exact")
    if mode not in MATCH_MODES:
        raise ValueError(f"'match_mode' is {brief(mode)}. {did_you_mean(mode, MATCH_MODES)}")
    regex = mode == "regex"
    rule = Rule(_scope(written["scope"], regex=regex), {}, position, regex)
    if "subclasses" in written:
        rule.subclasses = _subclasses(written["subclasses"], rule.scope)
    return rule


def _check_only_tightens(rule: Rule, names: Collection[str]) -> None:
    instead = "To let more go to one backend, loosen the common rules and tighten the other backends."
    if rule.exception:
        raise ValueError(f"a rule with a 'backend' only withholds more, and is no exception. {instead}")
    for name in names:
        control = table.CONTROLS.get("emit" if name in (table.TASK_EVENTS, table.DAG_EVENTS) else name)
        if control is None or control.acts_on_building:
            raise ValueError(
                f"{name!r} acts while an event is built, which is once for all backends. "
                "Move it to a rule without 'backend', or withhold fields with 'include_only'."
            )
        if not control.type.withholds_more(rule.controls[name], control.default):
            raise ValueError(
                f"a rule with a 'backend' only withholds more, and this value of {name!r} withholds nothing. "
                f"Remove it. {instead}"
            )


def _exception(written: object, description: str) -> bool:
    is_exception = clean_flag("exception", written)
    if is_exception and not description:
        raise ValueError("an exception needs a 'description'. Say there who needs it, and why.")
    return is_exception


def _lock(written: object) -> tuple[bool, bool]:
    """Whether the rule locks, and whether as a floor."""
    if isinstance(written, bool):
        return written, False
    if written == FLOOR:
        return True, True
    fix = "Write one of the three."
    if isinstance(written, str) and written.strip().lower() in ("true", "false"):
        fix = "Drop the quotes."
    elif closest(written, [FLOOR]):
        fix = f"Did you mean {FLOOR!r}?"
    raise ValueError(f"'locked' must be true or false, or {FLOOR!r}, not {brief(written)}. {fix}")


def _subclasses(written: object, scope: Mapping[str, str]) -> bool:
    subclasses = clean_flag("subclasses", written)
    if subclasses and "operator" not in scope:
        raise ValueError("'subclasses' needs an 'operator' in 'scope'. Add one, or remove 'subclasses'.")
    return subclasses


def _description(written: object) -> str:
    """A description as text. An empty one or a bare number is valid, so the rule keeps its lock."""
    if written is None:
        return ""
    if not isinstance(written, (str, int)):
        raise ValueError(f"'description' must be a string, not {brief(written)}. Put it in quotes.")
    return str(written).strip()


def _scope(value: object, *, regex: bool) -> dict[str, str]:
    written = _mapping("'scope'", value)
    _check_keys("'scope'", written, SCOPE_KEYS)
    scope = {}
    for key, text in written.items():
        if isinstance(text, list):
            raise ValueError(f'{key!r} is a list. Use a regex such as "a|b", with "match_mode": "regex".')
        if text is None:
            raise ValueError(f"{key!r} has no value. Give it one, or remove it.")
        if not isinstance(text, str):
            raise ValueError(f"{key!r} must be a string, not {brief(text)}. Put it in quotes.")
        check_text(key, text, regex=regex)
        scope[key] = text
    _check_combination(tuple(scope))
    return scope


def _check_combination(names: tuple[str, ...]) -> None:
    """Raise ValueError if keys clash, or else if one lacks another. Adding a key mends no clash."""
    keys = [SCOPE_KEYS[name] for name in names]
    for key in keys:
        if any(other in names for other in key.excludes):
            others = " or ".join(map(repr, key.excludes))
            raise ValueError(f"{key.name!r} cannot be combined with {others}. Keep one of them.")
    for key in keys:
        if key.needs and key.needs not in names:
            noun = SCOPE_KEYS[key.needs].noun
            raise ValueError(f'{key.name!r} needs a {key.needs!r}. For any {noun}, use the regex ".*".')


def _controls(value: object, provider_controls: ProviderControls) -> dict[str, Value]:
    written = _mapping("'controls'", value)
    if not written:
        raise ValueError('it sets no control. Write for example "controls": {"emit": false}.')
    for name in written:
        if name not in table.TYPES and (fix := _right_spelling(name, table.TYPES)):
            raise ValueError(f"{name!r} is no control. {fix}")
    controls = {}
    for name, given in written.items():
        if name in table.TYPES or name not in provider_controls():
            controls[name] = table.clean(name, given)
    return controls


def _mapping(what: str, value: object, if_doubled: str = "Keep one.") -> Mapping[str, object]:
    if not isinstance(value, Mapping):
        raise ValueError(f"{what} must be an object in braces, not {brief(value)}.")
    if isinstance(value, WithDuplicate):
        raise ValueError(f"the key {brief(value.duplicate)} stands twice in {what}. {if_doubled}")
    return value


def _check_keys(what: str, written: Mapping[str, object], known: Collection[str]) -> None:
    for key in written:
        if key not in known:
            fix = _right_spelling(key, known) or did_you_mean(key, known)
            raise ValueError(f"unknown key {brief(key)} in {what}. {fix}")


def _right_spelling(key: str, known: Collection[str]) -> str | None:
    """The fix for a key that stands for one of ours. `known` has those of the level at which it stands."""
    name, colon, _ = str(key).partition(":")
    if colon and _right_level(name):
        return "Put a space after the colon."
    if key == FLOOR:
        return f"Write \"locked\": \"{FLOOR}\", beside 'scope' and 'controls'."
    for meant, words in OTHER_WORDS.items():
        if str(key).lower() not in words:
            continue
        if key == "name" and "dag_id" in known:  # moving it out would leave a rule that covers everything
            return None
        if meant in known:
            return f"Did you mean {meant!r}?"
        return f"Did you mean {meant!r}? {_right_level(meant)}"
    return _right_level(key)


def _right_level(key: str) -> str | None:
    if key in RULE_KEYS:
        return "Move it out, beside 'scope' and 'controls'."
    if key == "owner":
        return "To match a task's owner, move it into 'scope'. To say who keeps the rule, use 'description'."
    if key in SCOPE_KEYS:
        return "Move it into 'scope'."
    if key in table.TYPES:
        return "Move it into 'controls'."
    return None

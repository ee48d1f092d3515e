"""Turns what was written into rules. An invalid one withholds the events of its scope.

pydantic checks rules by the model here, and makes their JSON Schema of it.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, StrictBool, TypeAdapter, ValidationError, with_config
from pydantic_core import ErrorDetails
from typing_extensions import Required, TypedDict

from ol_authoring._core import controls as table
from ol_authoring._core.errors import Finding, brief, did_you_mean
from ol_authoring._core.patterns import pattern_fault
from ol_authoring._core.values import EVERYTHING, MASKS, Exclusions, check_text, keys_of
from ol_authoring._fields.kinds import KINDS
from ol_authoring._rules.parsing import Document, Doubled, Folded
from ol_authoring._rules.rule import FLOOR, OPTION, Rule, RulePosition
from ol_authoring._rules.scopes import HOOK, SCOPE_KEYS

#: The controls that a rule with a `hook` may set.
HOOK_CONTROLS = ("exclude_datasets", "hook_lineage")
#: By the key, or else by the type of pydantic's error.
_FIXES = {
    "locked": 'Write "floor", or true or false without quotes.',
    "bool_type": "Write true or false, without quotes.",
    "string_type": 'Put one text in quotes. For several, write "a|b" with "match_mode": "regex".',
    "dict_type": "Write its keys in braces, or in YAML indent them below it.",
}


def _day(written: object) -> date:
    text = str(written).strip()
    with suppress(ValueError):
        if re.fullmatch("[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
            return date.fromisoformat(text)
    raise ValueError(f"'expires' is {brief(text)}, which is no day. Write YYYY-MM-DD, as in 2027-01-31.")


def _description(written: object) -> object:
    """An empty one or a bare number is valid."""
    return str(written or "").strip() if isinstance(written, (str, int, type(None))) else written


def _lifted_items(name: str, written: object) -> tuple[str, ...]:
    if name == "rename_datasets" and isinstance(written, Mapping):
        raise ValueError(f"'lifts' names a rename by its regex alone. Write {brief(list(written))}.")
    return (Exclusions(regex=True) if name == "rename_datasets" else table.TYPES[name]).clean(name, written)


LIFTABLE = tuple(name for name in table.NAMES if table.TYPES[name].adds_up)
# These keys come from tables. A control's own type checks its value, as it does an author's.
_ScopeKey: Any = Literal[tuple(SCOPE_KEYS)]
_Control: Any = Literal[table.NAMES]
_List: Any = Literal[LIFTABLE]


@with_config(ConfigDict(extra="forbid"))
class WrittenRule(TypedDict, total=False):
    """An admin's rule.

    Attributes:
        scope: What the rule covers. Every key must match, and {} covers everything.
        controls: What the rule sets.
        lifts: The items that an exception takes out of the lists of less specific and earlier rules.
        match_mode: With regex, each value of the scope must match a whole name.
        locked: With floor, authors and other rules can only be stricter. True also can force sending.
        subclasses: Whether operator also matches a base class.
        description: Free text, shown wherever the rule is.
        expires: The last day on which the rule applies, in UTC, as YYYY-MM-DD.
        exception: Whether it sets less specific and earlier rules aside, floors too.
    """

    scope: Required[dict[_ScopeKey, str]]
    controls: dict[_Control, Any]
    lifts: dict[_List, Any]
    match_mode: Literal["exact", "regex"]
    locked: StrictBool | Literal["floor"]
    subclasses: StrictBool
    description: Annotated[str, BeforeValidator(_description)]
    expires: Annotated[date, BeforeValidator(_day)]
    exception: StrictBool


ADAPTER = TypeAdapter(WrittenRule)
RULE_KEYS = tuple(WrittenRule.__annotations__)
_KEYS_IN: Mapping[object, Collection[str]] = {"scope": SCOPE_KEYS, "controls": table.NAMES, "lifts": LIFTABLE}


def rule_of(entry: object, position: RulePosition) -> Rule:
    """The rule that an entry spells, or ValueError with cause and fix."""
    try:
        rule = Rule(position, **ADAPTER.validate_python(entry))
    except ValidationError as failure:
        # A misspelt key also makes the right one missing.
        error = min(failure.errors(), key=lambda error: error["type"] == "missing")
        raise ValueError(_cause_and_fix(error)) from None
    rule.controls = {name: table.clean(name, value) for name, value in rule.controls.items()}
    rule.lifts = {name: _lifted_items(name, items) for name, items in rule.lifts.items()}
    for key, text in rule.scope.items():
        check_text(key, text, regex=rule.regex)
    for conflict in _conflicts(rule):
        raise ValueError(conflict)
    return rule


def _cause_and_fix(error: ErrorDetails) -> str:
    kind, path = error["type"], error["loc"] or ("the rule",)
    if kind == "value_error":
        return str(error["ctx"]["error"])
    if kind == "missing":
        return "it has no 'scope'. Write \"scope\": {} for a rule that covers everything."
    if kind == "extra_forbidden":
        return _about_key(path[0], RULE_KEYS)
    if kind == "invalid_key" or path[-1] == "[key]":
        return _about_key(error["input"], _KEYS_IN.get(path[0], RULE_KEYS))
    key = path[-1] if path[0] == "scope" else path[0]
    fix = _FIXES.get(str(key)) or _FIXES.get(kind, f"{error['msg']}.")
    return f"{key!r} is {brief(error['input'])}. {fix}"


def _about_key(key: object, known: Collection[str]) -> str:
    if isinstance(key, Doubled):
        return f"the key {brief(key.key)} stands twice. Keep one, or start a new rule there."
    fix = did_you_mean(key, known)
    if ":" in str(key):
        fix = "Put a space after the colon."
    elif key in RULE_KEYS:
        fix = "Move it out, beside 'scope' and 'controls'."
    elif part := next((part for part, keys in _KEYS_IN.items() if key in keys), None):
        fix = f"Move it into {part!r}."
    return f"unknown key {brief(key)}. {fix}"


def _conflicts(rule: Rule) -> Iterator[str]:
    """Cause and fix for each way in which keys that are valid by themselves do not go together."""
    for key in map(SCOPE_KEYS.__getitem__, rule.scope):
        if any(other in rule.scope for other in key.excludes):
            yield f"{key.name!r} cannot be combined with {' or '.join(map(repr, key.excludes))}. Keep one."
        if key.needs and key.needs not in rule.scope:
            yield f'{key.name!r} needs a {key.needs!r}. To match any, use the regex ".*".'
        if key.tasks_only and table.DAG_EVENTS in rule.controls:
            yield f"{table.DAG_EVENTS!r} means nothing for a task. Move it to a DAG's rule."
        if key.names_of is None and rule.exception:
            yield f"a rule with a {key.name!r} only withholds more, and is no exception. Keep one."
    if rule.subclasses and "operator" not in rule.scope:
        yield "'subclasses' needs an 'operator' in 'scope'. Add one, or remove 'subclasses'."
    if rule.lifts and not rule.exception:
        yield "only an exception has 'lifts'. Add \"exception\": true and a 'description'."
    if rule.exception and not rule.description:
        yield "an exception needs a 'description'. Say there who needs it, and why."
    if HOOK in rule.scope:
        for name in rule.controls.keys() - HOOK_CONTROLS:
            yield f"a rule with a 'hook' sets only {' and '.join(HOOK_CONTROLS)}. Move {name!r} to another."
    elif rule.backend is not None:
        yield from _unfit_for_backend(rule.controls)


def _unfit_for_backend(controls: Mapping[str, Any]) -> Iterator[str]:
    for name, value in controls.items():
        if table.CONTROLS.get(name, table.CONTROLS["emit"]).acts_on_building:
            yield (
                f"{name!r} acts while an event is built, which is once for all backends. "
                "Move it to a rule without 'backend', or withhold fields with 'include_only'."
            )
        if not table.withholds(name, value):
            yield (
                f"a rule with a 'backend' only withholds more, and this value of {name!r} withholds nothing. "
                "Remove it. To let more go to one backend, loosen the common rules and tighten the others."
            )


#: Gives the names of the controls that the installed provider knows.
ProviderControls = Callable[[], Collection[str]]

_PROVIDER_KEYS = {"scope", "controls", "match_mode", "locked", "dag_id", "task_id", "operator"}
#: What provider 2.20 does not know.
_OWN_KEYS = {*RULE_KEYS, *SCOPE_KEYS, *table.NAMES, FLOOR} - _PROVIDER_KEYS - table.OF_PROVIDER
_OWN_VALUES = (FLOOR, EVERYTHING, *KINDS, *MASKS)
_VERBOSE_REGEX = re.compile(r"\(\?[a-z]*x")


def rules_in(
    document: Document, holder: str, provider_controls: ProviderControls, report: Callable[[Finding], None]
) -> Iterator[Rule]:
    lines = document.lines or [0] * len(document.entries)
    for number, (entry, line) in enumerate(zip(document.entries, lines, strict=True), 1):
        position = RulePosition(holder, number, line)
        try:
            rule = rule_of(_without_newer_controls(entry, provider_controls), position)
            if not (rule.lifts or _as_mapping(entry).get("controls")):
                raise ValueError('it sets no control. Write for example "controls": {"emit": false}.')
        except ValueError as error:
            report(fault := Finding("invalid-rule", position.place, f"rule {number} is invalid: {error}"))
            if holder != OPTION or _is_beyond_provider(entry):  # any other, the provider skips too
                yield from _broken_rules_for(_as_mapping(entry), Rule(position, {}, fault=fault))
        else:
            for message in _warnings_about(rule, _as_mapping(entry)):
                report(rule.finding("no-effect", message))
            yield rule


def _without_newer_controls(entry: object, provider_controls: ProviderControls) -> object:
    """A control that only a newer provider knows is valid, and the provider's to decide."""
    controls = _as_mapping(_as_mapping(entry).get("controls"))
    if controls.keys() <= table.TYPES.keys():
        return entry
    newer = set(provider_controls()) - table.TYPES.keys()
    return {**_as_mapping(entry), "controls": {key: controls[key] for key in controls if key not in newer}}


def _as_mapping(node: object) -> Mapping[Any, Any]:
    return node if isinstance(node, Mapping) else {}


def _is_beyond_provider(node: object) -> bool:
    """Whether it has a key or value that only we know, or a key twice, which the provider does not skip."""
    if isinstance(node, list):
        return any(map(_is_beyond_provider, node))
    for key, value in _as_mapping(node).items():
        is_own_value = key not in SCOPE_KEYS and _is_beyond_provider(value)  # an id can be any word
        if is_own_value or key in _OWN_KEYS or isinstance(key, Doubled):
            return True
    return node in _OWN_VALUES


def _broken_rules_for(entry: Mapping[Any, object], broken: Rule) -> list[Rule]:
    """`broken` with the entry's scope, as names and as regexes. A key that cannot be read matches everything.

    The scope covers all that `match_mode` and `subclasses` could add, as either may be what is misspelt.
    """
    written = {} if Doubled("scope") in entry else _as_mapping(entry.get("scope"))
    scope, is_regex = {}, entry.get("match_mode") == "regex"
    for key, text in written.items():
        with suppress(ValueError):
            # No event is that of one hook.
            if key in SCOPE_KEYS and key != HOOK and isinstance(text, str) and Doubled(key) not in written:
                check_text(key, text, regex=is_regex)
                scope[key] = text
    as_names = replace(broken, scope=scope, subclasses="operator" in scope)
    regexes = {key: re.escape(text) if pattern_fault(text) else text for key, text in scope.items()}
    as_regexes = replace(as_names, scope=regexes, match_mode="regex")
    return [as_regexes] if is_regex else [as_names, as_regexes]


def _warnings_about(rule: Rule, entry: Mapping[str, Any]) -> Iterator[str]:
    yield from table.warnings_about(rule.controls)
    items = [item for value in rule.controls.values() for item in keys_of(value)]
    for text in (*entry["scope"].values(), *items):
        if not text.isprintable() or not unicodedata.is_normalized("NFC", text):
            yield f"{text!a} is not what it looks like. Type it anew, and in YAML use single quotes."
        elif isinstance(text, Folded) and not _VERBOSE_REGEX.match(text):
            yield f"YAML joins several lines to {text!r}. Write it on one line, and line up a list's items."
